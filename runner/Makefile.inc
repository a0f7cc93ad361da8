private_PROGRAMS += runner/nccl-check-runner runner/nccl-check-worker
noinst_LIBRARIES += libnvidia.a libprotocol.a librunner.a

runner_nccl_check_runner_SOURCES = runner/main.c
runner_nccl_check_runner_LDADD = librunner.a $(CORE_LIBS) $(PMIX_LIBS)
librunner_a_SOURCES = \
	runner/baseline_loader.c runner/baseline_loader.h \
	runner/communicator_reuse.c runner/communicator_reuse.h \
	runner/device_files.c runner/device_files.h \
	runner/exchange.c runner/exchange.h \
	runner/inventory_record.c runner/inventory_record.h \
	runner/inventory_report.c runner/inventory_report.h \
	runner/leader.c runner/leader.h \
	runner/nic_annotation.c runner/nic_annotation.h \
	runner/response_builder.c runner/response_builder.h \
	runner/roles.c runner/roles.h \
	runner/round_executor.c runner/round_executor.h \
	runner/transport.h \
	runner/transport_pmix.c \
	runner/worker_log.c runner/worker_log.h \
	runner/worker_pool.c runner/worker_pool.h

runner_nccl_check_worker_LDADD = libnvidia.a $(CORE_LIBS) -ldl
runner_nccl_check_worker_SOURCES = \
	runner/worker/backend.h \
	runner/worker/data_pattern.h \
	runner/worker/fatal_error.c runner/worker/fatal_error.h \
	runner/worker/main.c \
	runner/worker/measurement.c runner/worker/measurement.h \
	runner/worker/node_inventory.c runner/worker/node_inventory.h \
	runner/worker/runner_channel.c runner/worker/runner_channel.h \
	runner/worker/verification.c runner/worker/verification.h \
	runner/worker/workload.c runner/worker/workload.h

libnvidia_a_SOURCES = \
	runner/worker/nvidia/api.c runner/worker/nvidia/api.h \
	runner/worker/nvidia/backend.c \
	runner/worker/nvidia/gpu_inventory.c runner/worker/nvidia/gpu_inventory.h \
	runner/worker/nvidia/pattern_kernel.c runner/worker/nvidia/pattern_kernel.h \
	runner/worker/nvidia/result_check.c runner/worker/nvidia/result_check.h

libprotocol_a_SOURCES = \
	runner/protocol/check_parameters.c runner/protocol/check_parameters.h \
	runner/protocol/contention.c runner/protocol/contention.h \
	runner/protocol/epilog_state.c runner/protocol/epilog_state.h \
	runner/protocol/gate_messages.c runner/protocol/gate_messages.h \
	runner/protocol/inventory.c runner/protocol/inventory.h \
	runner/protocol/jit_cache.c runner/protocol/jit_cache.h \
	runner/protocol/job_state.c runner/protocol/job_state.h \
	runner/protocol/probe_request.c runner/protocol/probe_request.h \
	runner/protocol/round_messages.c runner/protocol/round_messages.h \
	runner/protocol/runner_messages.c runner/protocol/runner_messages.h \
	runner/protocol/step_samples_json.c \
	runner/protocol/steps.c runner/protocol/steps.h \
	runner/protocol/switch_cache.c runner/protocol/switch_cache.h \
	runner/protocol/trial_result.c runner/protocol/trial_result.h \
	runner/protocol/version.h \
	runner/protocol/worker_environment.c runner/protocol/worker_environment.h \
	runner/protocol/worker_messages.c runner/protocol/worker_messages.h
