# These need the headers of libibverbs, so `make check` leaves them out.
VERBS_MOCK = t/mocks/verbs/libibverbs.so.1
VERBS_TEST = t/mocks/verbs/verbs.test
EXTRA_PROGRAMS = $(VERBS_MOCK) $(VERBS_TEST)
CLEANFILES += $(VERBS_MOCK) $(VERBS_TEST)
EXTRA_DIST += t/mocks/verbs/exports.map

VERBS_FILES = \
	t/mocks/verbs/completion_queue.c t/mocks/verbs/completion_queue.h \
	t/mocks/verbs/device.c \
	t/mocks/verbs/fifo.c t/mocks/verbs/fifo.h \
	t/mocks/verbs/gpu_memory.c t/mocks/verbs/gpu_memory.h \
	t/mocks/verbs/memory_region.c t/mocks/verbs/memory_region.h \
	t/mocks/verbs/port.c t/mocks/verbs/port.h \
	t/mocks/verbs/queue_pair.c t/mocks/verbs/queue_pair.h \
	t/mocks/verbs/transport.c t/mocks/verbs/transport.h

t_mocks_verbs_libibverbs_so_1_SOURCES = $(VERBS_FILES) common/alloc.c common/clock.c
t_mocks_verbs_libibverbs_so_1_CFLAGS = $(MOCK_CFLAGS)
t_mocks_verbs_libibverbs_so_1_LDFLAGS = -shared -Wl,-z,defs,-soname,libibverbs.so.1 \
	-Wl,--version-script=$(srcdir)/t/mocks/verbs/exports.map
t_mocks_verbs_libibverbs_so_1_LDADD = -lm

t_mocks_verbs_verbs_test_SOURCES = $(VERBS_FILES) t/mocks/verbs/verbs_test.c
t_mocks_verbs_verbs_test_CFLAGS = $(AM_CFLAGS) -Wno-unused-parameter

programs: $(VERBS_MOCK) $(VERBS_TEST)
