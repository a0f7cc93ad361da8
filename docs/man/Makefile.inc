PAGES = docs/man/nccl-check.1 docs/man/nccl-check-directives.5 docs/man/nccl-check-options.7
if HAVE_SCDOC
man_MANS = $(PAGES)
endif

$(PAGES): %: %.scd
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SCDOC) <$< >$@ || { rm -f $@; false; }

CLEANFILES += $(PAGES)
EXTRA_DIST += $(addsuffix .scd,$(PAGES))
