private_PROGRAMS += spank/nccl-check-discover spank/nccl-check-gate spank/nccl-check-pmix
noinst_LIBRARIES += libclient.a libsupervisor.a

AM_CPPFLAGS += $(IBMAD_CFLAGS)
spank_nccl_check_discover_LDADD = $(CORE_LIBS) $(IBMAD_LIBS)
spank_nccl_check_discover_SOURCES = \
	spank/discover/ethernet.c spank/discover/ethernet.h \
	spank/discover/infiniband.c spank/discover/infiniband.h \
	spank/discover/lldp_neighbors.c spank/discover/lldp_neighbors.h \
	spank/discover/main.c

spank_nccl_check_gate_LDADD = libsupervisor.a libclient.a $(CORE_LIBS) $(SLURM_LIBS)
spank_nccl_check_gate_SOURCES = \
	spank/gate/check_preparation.c spank/gate/check_preparation.h \
	spank/gate/check_queue.c spank/gate/check_queue.h \
	spank/gate/check_setup.c spank/gate/check_setup.h \
	spank/gate/child_processes.c spank/gate/child_processes.h \
	spank/gate/confinement.c spank/gate/confinement.h \
	spank/gate/controller_state.c spank/gate/controller_state.h \
	spank/gate/drain_hook.c spank/gate/drain_hook.h \
	spank/gate/executor.h \
	spank/gate/finalize.c spank/gate/finalize.h \
	spank/gate/job_actions.c spank/gate/job_actions.h \
	spank/gate/job_context.h \
	spank/gate/job_loader.c spank/gate/job_loader.h \
	spank/gate/job_monitor.c spank/gate/job_monitor.h \
	spank/gate/main.c \
	spank/gate/node_actions.c spank/gate/node_actions.h \
	spank/gate/node_check.c spank/gate/node_check.h \
	spank/gate/pass_cache.c spank/gate/pass_cache.h \
	spank/gate/relay.c spank/gate/relay.h \
	spank/gate/relay_fence.c spank/gate/relay_fence.h \
	spank/gate/relay_liveness.c spank/gate/relay_liveness.h \
	spank/gate/relay_startup.c spank/gate/relay_startup.h \
	spank/gate/relay_state.c spank/gate/relay_state.h \
	spank/gate/result_publisher.c spank/gate/result_publisher.h \
	spank/gate/result_writer.c spank/gate/result_writer.h \
	spank/gate/retest_jobs.c spank/gate/retest_jobs.h \
	spank/gate/snapshot_loader.c spank/gate/snapshot_loader.h \
	spank/gate/switch_discovery.c spank/gate/switch_discovery.h \
	spank/gate/switch_store.c spank/gate/switch_store.h \
	spank/gate/transport.c spank/gate/transport.h \
	spank/gate/tree.c spank/gate/tree.h \
	spank/gate/verdict_message.c spank/gate/verdict_message.h \
	spank/gate/watchdog.c spank/gate/watchdog.h

spank_nccl_check_pmix_LDADD = $(CORE_LIBS) $(PMIX_LIBS)
spank_nccl_check_pmix_SOURCES = \
	spank/pmix/main.c

libclient_a_SOURCES = \
	spank/client/accounting_limits.c spank/client/accounting_limits.h \
	spank/client/compat.h \
	spank/client/controller.c spank/client/controller.h \
	spank/client/drain.c spank/client/drain.h \
	spank/client/hostlist.c spank/client/hostlist.h \
	spank/client/job.c spank/client/job.h \
	spank/client/job_nodes.c spank/client/job_nodes.h \
	spank/client/job_policy.c spank/client/job_policy.h \
	spank/client/node_record.c spank/client/node_record.h \
	spank/client/node_table.c spank/client/node_table.h \
	spank/client/own_job.c spank/client/own_job.h \
	spank/client/preemption.c spank/client/preemption.h \
	spank/client/query.c spank/client/query.h \
	spank/client/reservation.c spank/client/reservation.h \
	spank/client/retest_queue.c spank/client/retest_queue.h \
	spank/client/specialization.c spank/client/specialization.h \
	spank/client/topology.c spank/client/topology.h

libsupervisor_a_SOURCES = \
	spank/supervisor.c spank/supervisor.h
