# t/fuzz/run links these. They are compiled here so that a change to a parser cannot break them.
check_LIBRARIES += t/fuzz/libtargets.a
EXTRA_DIST += t/fuzz/run t/fuzz/seeds

t_fuzz_libtargets_a_SOURCES = \
	t/fuzz/env_file.c \
	t/fuzz/fuzz.c t/fuzz/fuzz.h \
	t/fuzz/job_result.c \
	t/fuzz/logs.c \
	t/fuzz/message.c \
	t/fuzz/options.c \
	t/fuzz/protocol.c \
	t/fuzz/slurm_conf.c
