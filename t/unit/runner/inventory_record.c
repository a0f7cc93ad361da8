/* How the leader records inventories, and whole checks in which the NICs of a rail become known
 * only when it runs. Each node has two GPUs and two NICs of 200 Gb/s on one PCIe switch. As in
 * NCCL, a rail uses both NICs, unless either of its nodes has only one. */
#include "runner/inventory_record.h"

#include "common/clock.h"
#include "policy/report/verdict_evaluation.h"
#include "runner/leader.h"
#include "t/unit/lib/support.h"

enum { GPU_COUNT = 2, MAX_NODE_COUNT = 7, NIC_GBPS = 200, NIC_BUSBW = 23 };

static int faulty_node_index; /* its mlx5_0 is down */

static struct round_response create_response(int node_index)
{
    struct round_response response = {.node_inventory.gpu_model = xstrdup("H100")};
    struct node_inventory *inventory = &response.node_inventory;
    for (int i = 0; i < GPU_COUNT; i++) {
        bool is_down = node_index == faulty_node_index && i == 0;
        *PUSH(inventory->nics, inventory->nic_count) = (struct nic){
            .name = xformat("mlx5_%d", i),
            .rate_gbps = is_down ? 0 : NIC_GBPS,
            .is_down = is_down,
            .pci_address = xformat("0000:1%d:00.0", i),
            .switch_name = xformat("leaf%d", i),
        };
        *PUSH(response.gpus, response.gpu_count) =
            (struct gpu_inventory){.slurm_index = i, .communicator_id = xstrdup("aa")};
    }
    return response;
}

static void add_result(struct round_response *response, const struct round_request *request,
                       int rank_count, double busbw)
{
    struct trial_result *result = PUSH(response->results, response->result_count);
    for (int i = 0; i < request->step_count; i++) {
        const struct step *step = &request->steps[i];
        double seconds = compute_test_value(step->test, step->bytes, rank_count, 1) / busbw;
        *PUSH(result->steps, result->step_count) = (struct step_samples){{seconds}, 1};
    }
}

static struct round_response run_round(const struct round_request *request,
                                       const struct group_request *group, int node_index)
{
    struct round_response response = create_response(node_index);
    const struct stage_descriptor *stage = get_stage(request->stage);
    if (stage->scope != SCOPE_RAIL) {
        add_result(&response, request, GPU_COUNT * group->node_count, 2 * NIC_BUSBW);
        return response;
    }
    bool has_one_channel =
        group->node_indexes[0] == faulty_node_index || group->node_indexes[1] == faulty_node_index;
    for (int i = 0; i < GPU_COUNT; i++) {
        char **nic_name = &response.gpus[i].nic_name;
        *nic_name = xformat("mlx5_%d", node_index == faulty_node_index ? 1 : i);
        if (!has_one_channel)
            xappend(nic_name, "+mlx5_%d", 1 - i);
        int busbw = (has_one_channel ? 1 : 2) * NIC_BUSBW;
        add_result(&response, request, 2, stage->is_concurrent ? busbw / 2.0 : busbw);
    }
    return response;
}

static void free_responses(struct round_response responses[MAX_NODE_COUNT])
{
    for (int i = 0; i < MAX_NODE_COUNT; i++)
        round_response_free(&responses[i]);
}

/* Returns the leader of `node_count` nodes whose workers have started. */
static struct leader create_leader(int node_count)
{
    CLEANUP(check_parameters_free)
    struct check_parameters parameters = {.level = LEVEL_QUICK, .tolerance = 0.1, .timeout = 60};
    struct round_response responses[MAX_NODE_COUNT] = {};
    for (int i = 0; i < node_count; i++) {
        *PUSH(parameters.nodes, parameters.node_count) =
            (struct check_node){xformat("n%d", i + 1), nullptr, GPU_COUNT};
        responses[i] = create_response(i);
        add_result(&responses[i], &(struct round_request){}, 1, 1);
    }
    struct leader leader;
    leader_init(&leader, &parameters, responses, clock_now());
    free_responses(responses);
    return leader;
}

/* The caller frees the verdict. */
static struct verdict run_check(struct leader *leader)
{
    struct round_request request;
    while (leader_plan_round(leader, &request)) {
        struct round_response responses[MAX_NODE_COUNT] = {};
        for (const struct group_request *group = request.groups;
             group < request.groups + request.group_count; group++)
            for (int i = 0; i < group->node_count; i++)
                responses[group->node_indexes[i]] =
                    run_round(&request, group, group->node_indexes[i]);
        leader_record_responses(leader, responses);
        free_responses(responses);
        round_request_free(&request);
    }
    CLEANUP(check_analysis_free) struct check_analysis analysis;
    analyze_check(&analysis, &leader->check);
    return compute_verdict(&analysis);
}

TEST(rails_that_share_both_nics_pass)
{
    faulty_node_index = NO_INDEX;
    CLEANUP(leader_free) struct leader leader = create_leader(4);
    CLEANUP(verdict_free) struct verdict verdict = run_check(&leader);
    assert_int_equal(verdict.kind, VERDICT_PASS);
}

TEST(only_the_node_with_the_dead_port_is_flagged)
{
    for (int node_count = 2; node_count <= MAX_NODE_COUNT; node_count++)
        for (faulty_node_index = 0; faulty_node_index < node_count; faulty_node_index++) {
            CLEANUP(leader_free) struct leader leader = create_leader(node_count);
            CLEANUP(verdict_free) struct verdict verdict = run_check(&leader);
            assert_int_equal(verdict.flagged_node_count, 1);
            assert_int_equal(verdict.flagged_nodes[0].node_index, faulty_node_index);
            assert_int_equal(verdict.flagged_nodes[0].is_faulty, node_count > 2);
            assert_string_equal(verdict.flagged_nodes[0].reason, "port mlx5_0 is down");
        }
}

static const char *get_rail_switch_name(const struct check *check, int rail_index)
{
    return get_switch_name(&check->switches, get_switch_id(&check->nodes[0].topology, rail_index));
}

TEST(a_rail_has_the_switches_of_all_fast_nics_until_its_nic_is_known)
{
    faulty_node_index = NO_INDEX;
    CLEANUP(leader_free) struct leader leader = create_leader(1);
    assert_string_equal(get_rail_switch_name(&leader.check, 1), "leaf0+leaf1");
    struct gpu_inventory gpus[GPU_COUNT] = {{.nic_name = "mlx5_0"}, {1, .nic_name = "mlx5_1"}};
    record_node_inventory(&leader.check, 0, STAGE_RAIL,
                          &(struct round_response){.gpus = gpus, .gpu_count = GPU_COUNT});
    assert_string_equal(get_rail_switch_name(&leader.check, 0), "leaf0");
    assert_string_equal(get_rail_switch_name(&leader.check, 1), "leaf1");
}

/* Records `reading` for a round of `stage`, and returns the count that the node then has. */
static int record_nvlink_count(struct check *check, enum stage stage, int reading)
{
    struct gpu_inventory gpus[GPU_COUNT] = {{.active_nvlink_count = reading}};
    record_node_inventory(check, 0, stage,
                          &(struct round_response){.gpus = gpus, .gpu_count = GPU_COUNT});
    return check->nodes[0].gpus[0].active_nvlink_count;
}

TEST(nvlinks_count_only_after_a_test_and_at_their_highest)
{
    CLEANUP(leader_free) struct leader leader = create_leader(1);
    assert_int_equal(record_nvlink_count(&leader.check, STAGE_START, 12), 0);
    assert_int_equal(record_nvlink_count(&leader.check, STAGE_NODE, 18), 18);
    assert_int_equal(record_nvlink_count(&leader.check, STAGE_RAIL, 12), 18);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rails_that_share_both_nics_pass),
        cmocka_unit_test(only_the_node_with_the_dead_port_is_flagged),
        cmocka_unit_test(a_rail_has_the_switches_of_all_fast_nics_until_its_nic_is_known),
        cmocka_unit_test(nvlinks_count_only_after_a_test_and_at_their_highest),
    };
    return RUN_TESTS(tests);
}
