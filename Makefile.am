WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wno-format-nonliteral \
	-Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef -Wno-missing-field-initializers
AM_CPPFLAGS = -I$(top_srcdir) -D_GNU_SOURCE -DDEFAULT_SLURM_CONF='"$(slurm_conf)"' \
	-DDEFAULT_STATE_DIR='"/var/lib/nccl-check"' -DSRUN='"$(srun)"' \
	-DBIN_TO_PRIVATE='"$(bin_to_private)"' -DPRIVATE_TO_BIN='"$(private_to_bin)"' \
	$(JANSSON_CFLAGS) $(PMIX_CFLAGS) $(SLURM_CFLAGS)
AM_CFLAGS = $(C_STANDARD) -pthread -fstack-protector-strong $(WARNINGS) $(SANITIZERS)
AM_LDFLAGS = -Wl,--as-needed,--build-id,-z,relro
# What every program links. Each library precedes those that it uses.
CORE_LIBS = libprotocol.a $(POLICY_LIBS) libcommon.a $(JANSSON_LIBS) -lm

# Our programs find each other by relative paths, so an installation can be moved as a whole.
privatedir = $(libdir)/nccl-check
bin_to_private = $(shell realpath -ms --relative-to=$(bindir) $(privatedir))
private_to_bin = $(shell realpath -ms --relative-to=$(privatedir) $(bindir))
private_PROGRAMS =
noinst_LIBRARIES =
noinst_PROGRAMS =
check_LIBRARIES =
check_PROGRAMS =
CLEANFILES = build-aux/flags

EXTRA_DIST = \
	.ci/run .clang-format .clang-tidy .shellcheckrc CHANGELOG.md CONTRIBUTING.md LICENSE README.md \
	contrib/cluster contrib/demo contrib/fault contrib/lib contrib/lint-includes \
	contrib/monitoring contrib/soak contrib/test-releases t/lib t/run \
	$(wildcard $(addprefix $(srcdir)/,contrib/bench* docs/*.md docs/*.png t/*.t))

include cli/Makefile.inc
include common/Makefile.inc
include contrib/package/Makefile.inc
include docs/man/Makefile.inc
include policy/Makefile.inc
include runner/Makefile.inc
include spank/Makefile.inc
include spank/plugin/Makefile.inc
include t/fuzz/Makefile.inc
include t/simulator/Makefile.inc
include t/mocks/Makefile.inc
include t/mocks/verbs/Makefile.inc
include t/unit/Makefile.inc

# Paths are compiled in, so all is built again when configure or `make prefix=...` changes one.
FLAGS_IN_USE = $(DEFS) $(AM_CPPFLAGS) $(AM_CFLAGS) $(SLURM_LIBS) $(PMIX_LIBS) $(bindir) $(libdir) \
	@CC@ @CPPFLAGS@ @CFLAGS@ @LDFLAGS@
build-aux/flags: FORCE
	@$(MKDIR_P) $(@D) && flags='$(subst ','\'',$(FLAGS_IN_USE))' && \
	{ test "$$flags" = "$$(cat $@ 2>/dev/null)" || printf '%s\n' "$$flags" >$@; }
$(patsubst %.c,%.$(OBJEXT),$(sort $(filter %.c,$(SOURCES)))): build-aux/flags
$(spank_nccl_check_so_OBJECTS) $(MOCK_OBJS): build-aux/flags
.PHONY: FORCE

# Builds the product and the tests, and runs nothing.
programs: all $(check_LIBRARIES) $(check_PROGRAMS)
.PHONY: programs

# The installed command runs, and finds the plugin by the path that is compiled in.
installcheck-local:
	SLURM_CONF=/dev/null $(DESTDIR)$(bindir)/nccl-check doctor | \
		grep -F "optional $$(realpath $(DESTDIR)$(privatedir)/nccl_check.so)"

# One target for each source, so that make -j runs them side by side. The analyser's usual
# budget for a function is eleven times as large, and would take most of CI's time.
tidy: $(patsubst %.c,%.tidy,$(sort $(filter %.c,$(SOURCES))))
%.tidy: %.c
	@clang-tidy-22 --quiet $< -- $(DEFS) $(AM_CPPFLAGS) $(C_STANDARD) \
		-Xclang -analyzer-config -Xclang max-nodes=20000 2>/dev/null
.PHONY: tidy
