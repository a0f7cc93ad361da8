noinst_LIBRARIES += libsimulator.a

libsimulator_a_SOURCES = \
	t/simulator/busy_experiment.c t/simulator/busy_experiment.h \
	t/simulator/cluster.c t/simulator/cluster.h \
	t/simulator/congestion.c t/simulator/congestion.h \
	t/simulator/executor.c t/simulator/executor.h \
	t/simulator/experiment.c t/simulator/experiment.h \
	t/simulator/gate.c t/simulator/gate.h \
	t/simulator/history_scenarios.c t/simulator/history_scenarios.h \
	t/simulator/model.c t/simulator/model.h \
	t/simulator/pairs.c t/simulator/pairs.h \
	t/simulator/random.c t/simulator/random.h \
	t/simulator/replay.c t/simulator/replay.h \
	t/simulator/replay_json.c t/simulator/replay_json.h \
	t/simulator/scenarios.c t/simulator/scenarios.h \
	t/simulator/scheduler.c t/simulator/scheduler.h \
	t/simulator/trace.c t/simulator/trace.h \
	t/simulator/workload.c t/simulator/workload.h

noinst_PROGRAMS += t/sim
t_sim_SOURCES = t/simulator/main.c
t_sim_LDADD = libsimulator.a $(CORE_LIBS)

check_PROGRAMS += t/generate-state
t_generate_state_SOURCES = t/simulator/generate_state.c
t_generate_state_LDADD = libsimulator.a $(CORE_LIBS)
