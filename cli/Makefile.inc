bin_PROGRAMS = cli/nccl-check
# Each library precedes those that it uses.
CLI_LIBS = \
	libcli_doctor.a libcli_admin.a libcli_config.a libcli_history.a libcli_judge.a \
	libcli_run.a libcli_show.a libcli_state.a libcli_render.a
noinst_LIBRARIES += $(CLI_LIBS)

cli_nccl_check_LDADD = $(CLI_LIBS) libclient.a $(CORE_LIBS) $(SLURM_LIBS)
cli_nccl_check_SOURCES = \
	cli/command.c cli/command.h \
	cli/main.c

libcli_admin_a_SOURCES = \
	cli/admin/calibrate.c \
	cli/admin/calibrate_nodes.c cli/admin/calibrate_nodes.h \
	cli/admin/calibrate_output.c cli/admin/calibrate_output.h \
	cli/admin/configless.c cli/admin/configless.h \
	cli/admin/context.c cli/admin/context.h \
	cli/admin/node_groups.c cli/admin/node_groups.h \
	cli/admin/probe_job.c cli/admin/probe_job.h \
	cli/admin/recheck.c \
	cli/admin/recheck_node.c cli/admin/recheck_node.h \
	cli/admin/recheck_plan.c cli/admin/recheck_plan.h \
	cli/admin/scan.c

libcli_config_a_SOURCES = \
	cli/config/command.c \
	cli/config/output.c cli/config/output.h \
	cli/config/summary.c cli/config/summary.h \
	cli/config/summary_json.c

libcli_doctor_a_SOURCES = \
	cli/doctor/checks.h \
	cli/doctor/command.c \
	cli/doctor/findings.c cli/doctor/findings.h \
	cli/doctor/job_checks.c \
	cli/doctor/node_checks.c \
	cli/doctor/partition_checks.c \
	cli/doctor/plugin_checks.c \
	cli/doctor/slurm_checks.c

libcli_history_a_SOURCES = \
	cli/history/cluster_page.c cli/history/cluster_page.h \
	cli/history/cluster_summary.c cli/history/cluster_summary.h \
	cli/history/command.c \
	cli/history/degradation.c cli/history/degradation.h \
	cli/history/node_page.c cli/history/node_page.h \
	cli/history/time_series.c cli/history/time_series.h

libcli_judge_a_SOURCES = \
	cli/judge/command.c \
	cli/judge/output.c cli/judge/output.h \
	cli/judge/threshold_loader.c cli/judge/threshold_loader.h

libcli_render_a_SOURCES = \
	cli/render/chart.c cli/render/chart.h \
	cli/render/html.c \
	cli/render/html_text.c cli/render/html_text.h \
	cli/render/renderer.c cli/render/renderer.h \
	cli/render/svg_chart.c cli/render/svg_chart.h \
	cli/render/table.c cli/render/table.h \
	cli/render/terminal.c \
	cli/render/test_label.c cli/render/test_label.h

libcli_run_a_SOURCES = \
	cli/run/command.c \
	cli/run/step_task.c cli/run/step_task.h \
	cli/run/sweep.c cli/run/sweep.h \
	cli/run/sweep_output.c cli/run/sweep_output.h

libcli_show_a_SOURCES = \
	cli/show/bandwidth_matrix.c cli/show/bandwidth_matrix.h \
	cli/show/command.c \
	cli/show/evidence_section.c \
	cli/show/heat_map_section.c \
	cli/show/inventory_section.c \
	cli/show/loaded_report.c cli/show/loaded_report.h \
	cli/show/node_lookup.c cli/show/node_lookup.h \
	cli/show/report_lookup.c cli/show/report_lookup.h \
	cli/show/report_page.c cli/show/report_page.h \
	cli/show/sections.c cli/show/sections.h \
	cli/show/sweep_section.c

libcli_state_a_SOURCES = \
	cli/state/query_options.c cli/state/query_options.h \
	cli/state/report_file.h \
	cli/state/report_file_json.c \
	cli/state/state_files.c cli/state/state_files.h
