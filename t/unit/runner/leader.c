/* How the leader records complete and incomplete responses. */
#include "runner/leader.h"
#include "common/clock.h"
#include "t/unit/lib/support.h"

enum { GPU_COUNT = 2, MAX_STEP_COUNT = 16 };

static struct gpu_inventory gpus[GPU_COUNT] = {{.slurm_index = 0, .communicator_id = "aa"},
                                               {.slurm_index = 1, .communicator_id = "bb"}};

static struct round_response create_response(struct trial_result *result)
{
    return (struct round_response){
        .gpus = gpus, .gpu_count = GPU_COUNT, .results = result, .result_count = result ? 1 : 0};
}

/* Returns the leader of one node whose workers have started. */
static struct leader create_leader(void)
{
    struct check_parameters parameters = {
        .level = LEVEL_QUICK,
        .timeout = 60,
        .nodes = &(struct check_node){"n1", nullptr, GPU_COUNT},
        .node_count = 1,
    };
    struct round_response response = create_response(&(struct trial_result){});
    struct leader leader;
    leader_init(&leader, &parameters, &response, clock_now());
    return leader;
}

/* Records for the first round a response that claims success, but lacks `missing_step_count` steps,
 * has `gpu_count` GPUs and `result_count` results. Returns the outcome of the first trial. */
static enum outcome record_first_round(int missing_step_count, int gpu_count, int result_count)
{
    CLEANUP(leader_free) struct leader leader = create_leader();
    CLEANUP(round_request_free) struct round_request request = {};
    assert_true(leader_plan_round(&leader, &request));
    assert_true(request.step_count >= 1 && request.step_count <= MAX_STEP_COUNT);
    struct step_samples steps[MAX_STEP_COUNT];
    for (int i = 0; i < MAX_STEP_COUNT; i++)
        steps[i] = (struct step_samples){{0.001}, 1};
    struct trial_result result = {.steps = steps,
                                  .step_count = request.step_count - missing_step_count};
    struct round_response response = create_response(&result);
    response.gpu_count = gpu_count;
    response.result_count = result_count;
    int trial_index = leader.check.trial_count;
    leader_record_responses(&leader, &response);
    return leader.check.trials[trial_index].outcome;
}

TEST(a_complete_response_is_recorded_as_it_is)
{
    assert_int_equal(record_first_round(0, GPU_COUNT, 1), OUTCOME_OK);
}

TEST(an_incomplete_response_is_inconclusive)
{
    assert_int_equal(record_first_round(1, GPU_COUNT, 1), OUTCOME_INCONCLUSIVE);
    assert_int_equal(record_first_round(0, GPU_COUNT - 1, 1), OUTCOME_INCONCLUSIVE);
    assert_int_equal(record_first_round(0, GPU_COUNT, 0), OUTCOME_INCONCLUSIVE);
}

TEST(a_sweep_uses_all_gpus_and_the_id_of_the_first)
{
    CLEANUP(leader_free) struct leader leader = create_leader();
    CLEANUP(round_request_free)
    struct round_request request =
        leader_create_sweep_request(&leader, &(struct sweep_step){TEST_ALLREDUCE, 8, 1});
    assert_int_equal(request.groups[0].rank_counts[0], GPU_COUNT);
    assert_strings(&request.groups[0].communicator_ids, "aa");
}

TEST(a_sweep_step_without_a_measurement_is_inconclusive)
{
    CLEANUP(leader_free) struct leader leader = create_leader();
    struct round_response response = create_response(&(struct trial_result){});
    CLEANUP(sweep_result_free)
    struct sweep_result result = leader_merge_sweep_responses(&leader, &response);
    assert_int_equal(result.trial.outcome, OUTCOME_INCONCLUSIVE);
    assert_string_equal(result.node_name, "n1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_complete_response_is_recorded_as_it_is),
        cmocka_unit_test(an_incomplete_response_is_inconclusive),
        cmocka_unit_test(a_sweep_uses_all_gpus_and_the_id_of_the_first),
        cmocka_unit_test(a_sweep_step_without_a_measurement_is_inconclusive),
    };
    return RUN_TESTS(tests);
}
