private_PROGRAMS += spank/nccl_check.so
EXTRA_DIST += spank/plugin/exports.map

# The plugin links none of our libraries, as they may exit. It compiles its own copies of the few
# files that do not.
spank_nccl_check_so_SOURCES = \
	spank/plugin/hooks.c spank/plugin/job_environment.c spank/plugin/location.c \
	spank/plugin/options.c \
	spank/plugin/plugin.h spank/plugin/step_check.c spank/plugin/task_hooks.c \
	common/clock.c common/error.c common/file.c common/subprocess.c \
	policy/config/job_options.c policy/model/values.c runner/protocol/job_state.c \
	spank/supervisor.c
spank_nccl_check_so_CFLAGS = $(C_STANDARD) -fPIC -fstack-protector-strong $(WARNINGS) \
	$(PLUGIN_SANITIZERS)
spank_nccl_check_so_LDFLAGS = $(AM_LDFLAGS) -shared \
	-Wl,--version-script=$(srcdir)/spank/plugin/exports.map
spank_nccl_check_so_LDADD = -ldl
