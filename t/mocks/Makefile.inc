MOCKS = t/mocks/libcuda.so.1 t/mocks/libnccl.so.2 t/mocks/libnvidia-ml.so.1
check_PROGRAMS += $(MOCKS)
# Sanitizers would slow their loops enough to show in the bandwidth.
MOCK_CFLAGS = $(filter-out $(SANITIZERS),$(AM_CFLAGS)) -fPIC -fvect-cost-model=dynamic -Wno-unused-parameter
MOCK_COMMON = t/mocks/injected_fault.c t/mocks/injected_fault.h common/clock.c

t_mocks_libcuda_so_1_SOURCES = t/mocks/cuda.c t/mocks/stream.c t/mocks/stream.h \
	common/alloc.c $(MOCK_COMMON)
t_mocks_libcuda_so_1_CFLAGS = $(MOCK_CFLAGS)
t_mocks_libcuda_so_1_LDFLAGS = -shared -Wl,-soname,libcuda.so.1
t_mocks_libcuda_so_1_LDADD =

t_mocks_libnccl_so_2_SOURCES = t/mocks/nccl.c t/mocks/mesh.c t/mocks/mesh.h \
	t/mocks/network.c t/mocks/network.h \
	common/alloc.c $(MOCK_COMMON)
t_mocks_libnccl_so_2_CFLAGS = $(MOCK_CFLAGS)
t_mocks_libnccl_so_2_LDFLAGS = -shared
t_mocks_libnccl_so_2_LDADD = t/mocks/libcuda.so.1 -lm

t_mocks_libnvidia_ml_so_1_SOURCES = t/mocks/nvml.c $(MOCK_COMMON)
t_mocks_libnvidia_ml_so_1_CFLAGS = $(MOCK_CFLAGS)
t_mocks_libnvidia_ml_so_1_LDFLAGS = -shared
t_mocks_libnvidia_ml_so_1_LDADD =

MOCK_OBJS = $(t_mocks_libcuda_so_1_OBJECTS) $(t_mocks_libnccl_so_2_OBJECTS) \
	$(t_mocks_libnvidia_ml_so_1_OBJECTS)
EXTRA_DIST += t/mocks/.clang-tidy

mocks: $(MOCKS)
.PHONY: mocks
