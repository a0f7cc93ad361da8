# Each NAME.test is built from NAME.c, with the default LDADD. None needs root or a cluster.
UNIT_TESTS = \
	t/unit/common/schema.test \
	t/unit/common/subprocess.test \
	t/unit/policy/action/busy_cluster.test \
	t/unit/policy/action/drain_record.test \
	t/unit/policy/action/evidence_review.test \
	t/unit/policy/action/job_procedure.test \
	t/unit/policy/action/job_response.test \
	t/unit/policy/action/node_drain.test \
	t/unit/policy/action/retest.test \
	t/unit/policy/action/retest_procedure.test \
	t/unit/policy/action/simulated_cluster.test \
	t/unit/policy/analysis/causes.test \
	t/unit/policy/analysis/concurrent_rails.test \
	t/unit/policy/analysis/fault_isolation.test \
	t/unit/policy/analysis/inventory_diff.test \
	t/unit/policy/analysis/isolation_rule.test \
	t/unit/policy/analysis/nccl_log.test \
	t/unit/policy/analysis/nic_finding.test \
	t/unit/policy/analysis/regression.test \
	t/unit/policy/analysis/small_job.test \
	t/unit/policy/analysis/start_analysis.test \
	t/unit/policy/analysis/threshold_attainment.test \
	t/unit/policy/analysis/timeout_rules.test \
	t/unit/policy/analysis/uplink_analysis.test \
	t/unit/policy/config/directives.test \
	t/unit/policy/config/env_file.test \
	t/unit/policy/config/job_options.test \
	t/unit/policy/config/properties.test \
	t/unit/policy/config/settings.test \
	t/unit/policy/history/health_record.test \
	t/unit/policy/history/store.test \
	t/unit/policy/model/init_timings.test \
	t/unit/policy/model/symptom.test \
	t/unit/policy/model/test.test \
	t/unit/policy/model/threshold.test \
	t/unit/policy/model/topology.test \
	t/unit/policy/model/values.test \
	t/unit/policy/nccl_tests/log_parser.test \
	t/unit/policy/nccl_tests/properties.test \
	t/unit/policy/plan/planner.test \
	t/unit/policy/plan/round_steps.test \
	t/unit/policy/plan/sampling.test \
	t/unit/policy/plan/timeouts.test \
	t/unit/policy/report/calibration.test \
	t/unit/policy/report/inventory_failures.test \
	t/unit/policy/report/report.test \
	t/unit/policy/report/stage_failures.test \
	t/unit/policy/report/state_format_1_json.test \
	t/unit/runner/baseline_loader.test \
	t/unit/runner/communicator_reuse.test \
	t/unit/runner/device_files.test \
	t/unit/runner/exchange.test \
	t/unit/runner/inventory_record.test \
	t/unit/runner/leader.test \
	t/unit/runner/nic_annotation.test \
	t/unit/runner/protocol/contention.test \
	t/unit/runner/protocol/gate_messages.test \
	t/unit/runner/protocol/jit_cache.test \
	t/unit/runner/protocol/job_state.test \
	t/unit/runner/protocol/messages.test \
	t/unit/runner/protocol/switch_cache.test \
	t/unit/runner/protocol/worker_environment.test \
	t/unit/runner/worker/node_inventory.test \
	t/unit/runner/worker_pool.test \
	t/unit/simulator/scheduler.test \
	t/unit/spank/gate/check_queue.test \
	t/unit/spank/gate/switch_store.test \
	t/unit/spank/gate/tree.test \
	t/unit/spank/gate/verdict_message.test

check_PROGRAMS += $(UNIT_TESTS)
check_LIBRARIES += t/unit/libsupport.a
AM_DEFAULT_SOURCE_EXT = .c
AM_CPPFLAGS += $(CMOCKA_CFLAGS) -DSAMPLES='"$(abs_top_srcdir)/t/unit/samples"'
LDADD = t/unit/libsupport.a libsimulator.a librunner.a $(CORE_LIBS) $(CMOCKA_LIBS)
EXTRA_DIST += t/unit/samples

t_unit_libsupport_a_SOURCES = \
	t/unit/lib/action_fixture.c t/unit/lib/action_fixture.h \
	t/unit/lib/fixture.c t/unit/lib/fixture.h \
	t/unit/lib/log_generator.c t/unit/lib/log_generator.h \
	t/unit/lib/support.c t/unit/lib/support.h \
	t/unit/lib/timed_check.c t/unit/lib/timed_check.h

# The worker's code is in no library.
t_unit_runner_worker_node_inventory_test_SOURCES = \
	t/unit/runner/worker/node_inventory.c runner/worker/node_inventory.c

check-local: $(UNIT_TESTS)
	prove --exec '' $(addprefix ./,$^)
