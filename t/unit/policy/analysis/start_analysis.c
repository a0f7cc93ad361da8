/* Nodes whose workers start late, or not at all. */
#include "t/unit/lib/timed_check.h"

#include <math.h>

/* Published times, in seconds: a driver without persistence mode, NCCL's compilation of its
 * kernels, and a stall of the fabric manager. */
enum { COLD_DRIVER_SECONDS = 30, JIT_SECONDS = 52, FABRIC_STALL_SECONDS = 7 };
/* What Slurm's default launch timeout leaves. */
enum { SHORT_TIMEOUT_SECONDS = 16 };

static const struct timed_node hung_node = {.start_seconds = INFINITY};
static const struct timed_node corrupt_node = {.fault_stages = NETWORK_STAGES,
                                               .outcome = OUTCOME_WRONG_DATA};

static struct timed_node create_unusable_node(enum symptom symptom, int prior_count)
{
    struct timed_node node = {.symptoms = SYMPTOM_SET(symptom),
                              .prior_failed_start_count = prior_count};
    /* A crash occurs only once there is a communicator. */
    if (symptom == SYMPTOM_WORKER_CRASHED) {
        node.fault_stages = ~STAGE_MASK(START);
        node.outcome = OUTCOME_INCONCLUSIVE;
    } else {
        node.start_outcome = OUTCOME_INCONCLUSIVE;
    }
    return node;
}

static const enum symptom unusable_symptoms[] = {SYMPTOM_OUT_OF_MEMORY, SYMPTOM_COMPUTE_PROHIBITED,
                                                 SYMPTOM_WORKER_CRASHED};

static void other_nodes_are_checked_without_the_one_that_cannot_start(void **)
{
    for (size_t i = 0; i < COUNT_OF(unusable_symptoms); i++)
        for (int gpu_count = 1; gpu_count <= 2; gpu_count++) {
            struct timed_node node = create_unusable_node(unusable_symptoms[i], 0);
            run_timed_check(
                &(struct timed_job){4, gpu_count, .nodes = {[2] = &node, [4] = &corrupt_node}});
            assert_verdict("fail/node culprits=n4");
            assert_true(fixture.report.nodes[1].has_failed_start);
        }
}

static void collectives_run_on_the_nodes_that_started(void **)
{
    struct timed_node node = create_unusable_node(SYMPTOM_OUT_OF_MEMORY, 0);
    run_timed_check(&(struct timed_job){5, .nodes[2] = &node});
    assert_verdict("unknown");
    assert_cause("gpu-memory");
    assert_stages("start node rail all_rails world");
    assert_true(fixture.report.nodes[0].is_healthy);
    assert_false(fixture.report.nodes[1].is_healthy);
}

static void repeated_failure_makes_a_suspect_and_then_a_faulty_node(void **)
{
    for (size_t i = 0; i < COUNT_OF(unusable_symptoms); i++) {
        struct timed_node node = create_unusable_node(unusable_symptoms[i], 1);
        run_timed_check(&(struct timed_job){4, .nodes[2] = &node});
        assert_verdict("fail/unresolved suspects=n2");
        assert_flagged_by("start-fails-repeatedly", "start-failed-repeatedly");
        run_timed_check(&(struct timed_job){3, .is_retest_job = true, .nodes[2] = &node});
        assert_verdict("fail/node culprits=n2");
    }
}

static void repeated_failure_of_most_nodes_flags_none(void **)
{
    for (size_t i = 0; i < COUNT_OF(unusable_symptoms); i++)
        for (int gpu_count = 1; gpu_count <= 2; gpu_count++) {
            run_timed_check(
                &(struct timed_job){3, gpu_count, .is_retest_job = true,
                                    .other_nodes = create_unusable_node(unusable_symptoms[i], 5)});
            assert_verdict("unknown");
        }
}

static void repeated_failure_without_a_peer_only_requests_a_retest_job(void **)
{
    static const char *const verdict_by_prior_count[] = {
        "unknown", "unknown suspects=n1", "unknown suspects=n1", "unknown", "unknown suspects=n1"};
    for (int i = 0; i < (int)COUNT_OF(verdict_by_prior_count); i++) {
        run_timed_check(&(struct timed_job){
            1, .other_nodes = create_unusable_node(SYMPTOM_COMPUTE_PROHIBITED, i)});
        assert_verdict(verdict_by_prior_count[i]);
    }
    run_timed_check(
        &(struct timed_job){1, .other_nodes = create_unusable_node(SYMPTOM_NO_LIBRARY, 1)});
    assert_verdict("unknown");
}

static void memory_that_another_job_holds_flags_no_node(void **)
{
    struct timed_node node = create_unusable_node(SYMPTOM_OUT_OF_MEMORY, 3);
    node.is_contended = true;
    run_timed_check(&(struct timed_job){4, .nodes[2] = &node});
    assert_verdict("unknown");
}

static void start_that_nccl_never_finishes_needs_two_retest_jobs(void **)
{
    struct timed_node node = {INFINITY, .is_slow_in_nccl = true, .prior_failed_start_count = 1};
    run_timed_check(&(struct timed_job){3, .nodes[2] = &node});
    assert_verdict("unknown suspects=n2");
    struct timed_job retest_job = {3, .is_retest_job = true, .nodes[2] = &node};
    node.prior_failed_start_count++;
    run_timed_check(&retest_job);
    assert_verdict("unknown");
    node.prior_failed_start_count++;
    run_timed_check(&retest_job);
    assert_verdict("fail/node culprits=n2");
}

static void driver_without_persistence_mode_passes(void **)
{
    struct timed_node node = {COLD_DRIVER_SECONDS, .symptoms = SYMPTOM_SET(SYMPTOM_NO_PERSISTENCE)};
    run_timed_check(&(struct timed_job){4, .setup_seconds = 2.8, .other_nodes = node});
    assert_verdict("pass");
    assert_cause("no-persistence");
    assert_stages("start node rail all_rails world");
    run_timed_check(
        &(struct timed_job){3, .is_retest_job = true, .setup_seconds = 2.8, .nodes[2] = &node});
    assert_verdict("pass");
    assert_stages("start node rail all_rails start node rail all_rails all_rails world");
}

static void slightly_later_start_costs_no_extra_round(void **)
{
    run_timed_check(
        &(struct timed_job){4, .start_seconds = 3.5, .nodes[2] = &(struct timed_node){6}});
    assert_stages("start node rail all_rails world");
}

static void compilation_of_kernels_gets_the_whole_timeout(void **)
{
    run_timed_check(&(struct timed_job){2, .other_nodes = {JIT_SECONDS, .is_slow_in_nccl = true}});
    assert_verdict("pass");
}

static void start_hang_is_confirmed_by_a_retest_job(void **)
{
    run_timed_check(&(struct timed_job){5, .nodes = {[2] = &hung_node, [4] = &corrupt_node}});
    assert_verdict("fail/node culprits=n4 suspects=n2");
    assert_string_equal(fixture.report.suspects[0].evidence,
                        "the start did not finish within 51 s");
    run_timed_check(&(struct timed_job){3, .is_retest_job = true, .nodes[2] = &hung_node});
    assert_verdict("fail/node culprits=n2");
    assert_flagged_by("start-failure", "start-hang");
}

static void start_hang_is_detected_in_a_short_check(void **)
{
    run_timed_check(&(struct timed_job){4, .timeout_seconds = SHORT_TIMEOUT_SECONDS,
                                        .is_shortened = true, .nodes[2] = &hung_node});
    assert_verdict("fail/unresolved suspects=n2");
    assert_flagged_by("shortened-check", "start-hang");
    run_timed_check(&(struct timed_job){4, .soft_timeout_seconds = SHORT_TIMEOUT_SECONDS,
                                        .nodes[2] = &hung_node});
    assert_verdict("fail/unresolved suspects=n2");
    assert_true(fixture.elapsed_seconds <= SHORT_TIMEOUT_SECONDS);
}

static void short_check_stops_no_job_for_a_cold_driver(void **)
{
    struct timed_job job = {4, .timeout_seconds = SHORT_TIMEOUT_SECONDS, .is_shortened = true,
                            .start_seconds = COLD_DRIVER_SECONDS};
    run_timed_check(&job);
    assert_verdict("unknown");
    /* Another job has kept this peer's driver loaded. */
    job.nodes[1] = &(struct timed_node){2, .symptoms = SYMPTOM_SET(SYMPTOM_NO_PERSISTENCE)};
    job.node_count = 2;
    run_timed_check(&job);
    assert_verdict("unknown suspects=n2");
    assert_flagged_by("unfinished-trial", "start-hang");
}

static void late_start_is_seen_although_other_tests_have_used_its_time(void **)
{
    run_timed_check(&(struct timed_job){5, .other_nodes.step_seconds = 9.6,
                                        .nodes[2] = &(struct timed_node){8}});
    assert_verdict("unknown");
    assert_false(fixture.report.nodes[1].has_failed_start);
}

static void late_fabric_is_polled_for_most_of_the_timeout(void **)
{
    struct timed_node node = {.start_outcome = OUTCOME_ERROR,
                              .symptoms = SYMPTOM_SET(SYMPTOM_FABRIC_NOT_READY)};
    struct timed_job job = {4, .nodes[2] = &node};
    run_timed_check(&job);
    assert_verdict("fail/node culprits=n2");
    node.recovery_time = 40;
    run_timed_check(&job);
    assert_verdict("pass");
    node.recovery_time = FABRIC_STALL_SECONDS;
    run_timed_check(&job);
    assert_verdict("pass");
    assert_true(fixture.elapsed_seconds < 3 * FABRIC_STALL_SECONDS);
}

static void shortened_check_drains_no_node_for_a_late_fabric(void **)
{
    struct timed_node node = {.start_outcome = OUTCOME_ERROR,
                              .symptoms = SYMPTOM_SET(SYMPTOM_FABRIC_NOT_READY)};
    run_timed_check(
        &(struct timed_job){4, .timeout_seconds = 8, .is_shortened = true, .nodes[2] = &node});
    assert_verdict("fail/unresolved suspects=n2");
}

static void fabric_that_starts_after_a_boot_flags_no_node(void **)
{
    struct timed_node node = create_unusable_node(SYMPTOM_FABRIC_STARTING, 2);
    run_timed_check(&(struct timed_job){3, .is_retest_job = true, .nodes[2] = &node});
    assert_verdict("unknown");
    assert_cause("fabric-starting");
}

static void missing_gpus_on_most_nodes_are_faults_if_a_peer_starts(void **)
{
    struct timed_job job = {3, .other_nodes = {.start_outcome = OUTCOME_ERROR,
                                               .symptoms = SYMPTOM_SET(SYMPTOM_GPU_MISSING)}};
    run_timed_check(&job);
    assert_verdict("fail/site");
    job.nodes[1] = &(struct timed_node){};
    run_timed_check(&job);
    assert_verdict("fail/node culprits=n2,n3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(other_nodes_are_checked_without_the_one_that_cannot_start),
        FIXTURE_TEST(collectives_run_on_the_nodes_that_started),
        FIXTURE_TEST(repeated_failure_makes_a_suspect_and_then_a_faulty_node),
        FIXTURE_TEST(repeated_failure_of_most_nodes_flags_none),
        FIXTURE_TEST(repeated_failure_without_a_peer_only_requests_a_retest_job),
        FIXTURE_TEST(memory_that_another_job_holds_flags_no_node),
        FIXTURE_TEST(start_that_nccl_never_finishes_needs_two_retest_jobs),
        FIXTURE_TEST(driver_without_persistence_mode_passes),
        FIXTURE_TEST(slightly_later_start_costs_no_extra_round),
        FIXTURE_TEST(compilation_of_kernels_gets_the_whole_timeout),
        FIXTURE_TEST(start_hang_is_confirmed_by_a_retest_job),
        FIXTURE_TEST(start_hang_is_detected_in_a_short_check),
        FIXTURE_TEST(short_check_stops_no_job_for_a_cold_driver),
        FIXTURE_TEST(late_start_is_seen_although_other_tests_have_used_its_time),
        FIXTURE_TEST(late_fabric_is_polled_for_most_of_the_timeout),
        FIXTURE_TEST(shortened_check_drains_no_node_for_a_late_fabric),
        FIXTURE_TEST(fabric_that_starts_after_a_boot_flags_no_node),
        FIXTURE_TEST(missing_gpus_on_most_nodes_are_faults_if_a_peer_starts),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
