UNITS_TO_FILL = contrib/package/nccl-check-recheck.service contrib/package/nccl-check-scan.service
DROP_IN = contrib/package/plugstack/nccl-check.conf

unit_DATA = $(UNITS_TO_FILL)
dist_unit_DATA = contrib/package/nccl-check-recheck.timer contrib/package/nccl-check-scan.timer
sysusersdir = $(prefix)/lib/sysusers.d
dist_sysusers_DATA = contrib/package/sysusers/nccl-check.conf
tmpfilesdir = $(prefix)/lib/tmpfiles.d
dist_tmpfiles_DATA = contrib/package/tmpfiles/nccl-check.conf
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = contrib/package/completion/nccl-check
if HAVE_PLUGSTACK_DIR
plugstack_DATA = $(DROP_IN)
endif

$(UNITS_TO_FILL) $(DROP_IN): %: %.in build-aux/flags
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	sed -e 's|[@]bindir@|$(bindir)|' -e 's|[@]privatedir@|$(privatedir)|' $< >$@

CLEANFILES += $(UNITS_TO_FILL) $(DROP_IN)
EXTRA_DIST += \
	$(addsuffix .in,$(UNITS_TO_FILL) $(DROP_IN)) contrib/package/nccl-check.spec \
	contrib/package/trial debian/changelog debian/control debian/copyright debian/docs debian/install \
	debian/postinst debian/postrm debian/rules debian/source/format

# The packages state the version for themselves.
dist-hook:
	head -n 1 $(distdir)/debian/changelog | grep -qF '($(VERSION))'
	grep -qx 'Version: *$(VERSION)' $(distdir)/contrib/package/nccl-check.spec
