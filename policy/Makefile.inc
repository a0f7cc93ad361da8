# Each library precedes those that it uses.
POLICY_LIBS = \
	libpolicy_history.a libpolicy_nccl_tests.a libpolicy_action.a libpolicy_report.a \
	libpolicy_plan.a libpolicy_analysis.a libpolicy_config.a libpolicy_model.a
noinst_LIBRARIES += $(POLICY_LIBS)

libpolicy_action_a_SOURCES = \
	policy/action/action.c policy/action/action.h \
	policy/action/contention.c policy/action/contention.h \
	policy/action/decide.c policy/action/decide.h \
	policy/action/drain_record.c policy/action/drain_record.h \
	policy/action/drain_record_json.c \
	policy/action/evidence_review.c policy/action/evidence_review.h \
	policy/action/failure_signature.c policy/action/failure_signature.h \
	policy/action/job_comment.c policy/action/job_comment.h \
	policy/action/job_exclusions.c policy/action/job_exclusions.h \
	policy/action/job_procedure.c policy/action/job_procedure.h \
	policy/action/job_response.c policy/action/job_response.h \
	policy/action/node_drain.c policy/action/node_drain.h \
	policy/action/node_removal.c policy/action/node_removal.h \
	policy/action/peer_candidates.c policy/action/peer_candidates.h \
	policy/action/procedure_context.h \
	policy/action/retest.c policy/action/retest.h \
	policy/action/retest_evidence.c policy/action/retest_evidence.h \
	policy/action/retest_findings.c policy/action/retest_findings.h \
	policy/action/retest_json.c \
	policy/action/retest_procedure.c policy/action/retest_procedure.h \
	policy/action/retest_state.c policy/action/retest_state.h \
	policy/action/slurm_comment.h \
	policy/action/slurm_comment_json.c \
	policy/action/snapshot.c policy/action/snapshot.h

libpolicy_analysis_a_SOURCES = \
	policy/analysis/baseline_guards.c policy/analysis/baseline_guards.h \
	policy/analysis/baseline_limits.c policy/analysis/baseline_limits.h \
	policy/analysis/causes.c policy/analysis/causes.h \
	policy/analysis/check_analysis.c policy/analysis/check_analysis.h \
	policy/analysis/collective_analysis.c policy/analysis/collective_analysis.h \
	policy/analysis/concurrent_rails.c policy/analysis/concurrent_rails.h \
	policy/analysis/inventory_diff.c policy/analysis/inventory_diff.h \
	policy/analysis/isolation_rule.c policy/analysis/isolation_rule.h \
	policy/analysis/nccl_log.c policy/analysis/nccl_log.h \
	policy/analysis/nic_defect.c policy/analysis/nic_defect.h \
	policy/analysis/nic_finding.c policy/analysis/nic_finding.h \
	policy/analysis/node_evaluation.c policy/analysis/node_evaluation.h \
	policy/analysis/peer_statistics.c policy/analysis/peer_statistics.h \
	policy/analysis/regression.c policy/analysis/regression.h \
	policy/analysis/retest_mode.h \
	policy/analysis/small_job.c policy/analysis/small_job.h \
	policy/analysis/stage_analysis.c policy/analysis/stage_analysis.h \
	policy/analysis/stage_evaluation.c policy/analysis/stage_evaluation.h \
	policy/analysis/stage_rules.c policy/analysis/stage_rules.h \
	policy/analysis/start_analysis.c policy/analysis/start_analysis.h \
	policy/analysis/switch_outage.c policy/analysis/switch_outage.h \
	policy/analysis/threshold_attainment.c policy/analysis/threshold_attainment.h \
	policy/analysis/timeout_rules.c policy/analysis/timeout_rules.h \
	policy/analysis/trial_evaluation.c policy/analysis/trial_evaluation.h \
	policy/analysis/uplink_analysis.c policy/analysis/uplink_analysis.h

libpolicy_config_a_SOURCES = \
	policy/config/deadlines.c policy/config/deadlines.h \
	policy/config/directive.c policy/config/directive.h \
	policy/config/directive_keys.c policy/config/directive_keys.h \
	policy/config/directives.h \
	policy/config/env_file.c policy/config/env_file.h \
	policy/config/job_options.c policy/config/job_options.h \
	policy/config/job_options_environment.c \
	policy/config/lexer.c policy/config/lexer.h \
	policy/config/resolution.c \
	policy/config/settings.c policy/config/settings.h \
	policy/config/slurm_conf.c policy/config/slurm_conf.h \
	policy/config/slurm_conf_reader.c \
	policy/config/validation.c

libpolicy_history_a_SOURCES = \
	policy/history/baseline_summary.c policy/history/baseline_summary.h \
	policy/history/baseline_update.c policy/history/baseline_update.h \
	policy/history/entries.c policy/history/entries.h \
	policy/history/health_record.c policy/history/health_record.h \
	policy/history/history.c policy/history/history.h \
	policy/history/history_file.h \
	policy/history/history_file_json.c \
	policy/history/history_json.c \
	policy/history/prometheus.c policy/history/prometheus.h \
	policy/history/store.c policy/history/store.h

libpolicy_model_a_SOURCES = \
	policy/model/check.c policy/model/check.h \
	policy/model/init_timings.c policy/model/init_timings.h \
	policy/model/nic.c policy/model/nic.h \
	policy/model/node.c policy/model/node.h \
	policy/model/prior_results.c policy/model/prior_results.h \
	policy/model/stage.c policy/model/stage.h \
	policy/model/symptom.c policy/model/symptom.h \
	policy/model/symptom_json.c \
	policy/model/test.c policy/model/test.h \
	policy/model/threshold.c policy/model/threshold.h \
	policy/model/topology.c policy/model/topology.h \
	policy/model/values.c policy/model/values.h

libpolicy_nccl_tests_a_SOURCES = \
	policy/nccl_tests/findings.c policy/nccl_tests/findings.h \
	policy/nccl_tests/line_reader.c policy/nccl_tests/line_reader.h \
	policy/nccl_tests/log_parser.c policy/nccl_tests/log_parser.h \
	policy/nccl_tests/perf_report.c policy/nccl_tests/perf_report.h \
	policy/nccl_tests/perf_report_json.c \
	policy/nccl_tests/rank_parser.c policy/nccl_tests/rank_parser.h \
	policy/nccl_tests/row_parser.c policy/nccl_tests/row_parser.h \
	policy/nccl_tests/run.c policy/nccl_tests/run.h \
	policy/nccl_tests/termination.c policy/nccl_tests/termination.h \
	policy/nccl_tests/threshold_check.c policy/nccl_tests/threshold_check.h \
	policy/nccl_tests/tokenizer.c policy/nccl_tests/tokenizer.h

libpolicy_plan_a_SOURCES = \
	policy/plan/collective_rounds.c policy/plan/collective_rounds.h \
	policy/plan/feature_retry.c policy/plan/feature_retry.h \
	policy/plan/pair_rounds.c policy/plan/pair_rounds.h \
	policy/plan/pairing.c policy/plan/pairing.h \
	policy/plan/planner.c policy/plan/planner.h \
	policy/plan/round_steps.c policy/plan/round_steps.h \
	policy/plan/sampling.c policy/plan/sampling.h \
	policy/plan/start_rounds.c policy/plan/start_rounds.h \
	policy/plan/timeouts.c policy/plan/timeouts.h \
	policy/plan/uplink_rounds.c policy/plan/uplink_rounds.h

libpolicy_report_a_SOURCES = \
	policy/report/calibration.c policy/report/calibration.h \
	policy/report/fabric_failures.c policy/report/fabric_failures.h \
	policy/report/inventory_failures.c policy/report/inventory_failures.h \
	policy/report/node_entries.c policy/report/node_entries.h \
	policy/report/report.c policy/report/report.h \
	policy/report/report_builder.c policy/report/report_builder.h \
	policy/report/report_json.c \
	policy/report/report_text.c policy/report/report_text.h \
	policy/report/report_update.c policy/report/report_update.h \
	policy/report/result_text.c policy/report/result_text.h \
	policy/report/stage_failures.c policy/report/stage_failures.h \
	policy/report/start_failures.c policy/report/start_failures.h \
	policy/report/test_results.c policy/report/test_results.h \
	policy/report/timeout_failures.c policy/report/timeout_failures.h \
	policy/report/verdict.c policy/report/verdict.h \
	policy/report/verdict_builder.c policy/report/verdict_builder.h \
	policy/report/verdict_evaluation.c policy/report/verdict_evaluation.h \
	policy/report/verdict_rules.c policy/report/verdict_rules.h
