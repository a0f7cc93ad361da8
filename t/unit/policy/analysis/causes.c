/* The verdict and the cause for each kind of failure that sites have reported. */
#include "t/unit/lib/fixture.h"

#include <string.h>

#include "common/string_util.h"

static void inject_hang(unsigned stages, int node)
{
    inject_fault((struct fault){stages, node, .outcome = OUTCOME_HANG});
}

static void inject_error(unsigned stages, int node, const char *lines)
{
    inject_fault((struct fault){stages, node, .outcome = OUTCOME_ERROR});
    inject_nccl_log(node, lines);
}

static void assert_check_result(int job_size, const char *expected_verdict,
                                const char *expected_cause)
{
    fixture_run_check(job_size);
    assert_verdict(expected_verdict);
    assert_cause(expected_cause);
}

static void add_active_rdma_port(int, struct node *node)
{
    symptom_set_add(&node->symptoms, SYMPTOM_RDMA_PORT_ACTIVE);
}

#define SHARP_LINE "SHArP Job init error: No resource"
#define GDR_LINE "NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0/GDRDMA"
#define NO_GDR_LINE "NCCL INFO NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'"
#define SOCKET_LINES "NCCL INFO NET/IB : No device found.\nNCCL INFO Using network Socket"
#define COMPLETION_LINE(status)                                                                    \
    "NCCL WARN NET/IB : Got completion from peer 192.0.2.7<4000> with error " #status              \
    ", opcode 0, len 0"

static void sharp_without_resources_warns_on_a_pass(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 8);
    inject_nccl_log(ANY_NODE, SHARP_LINE);
    assert_check_result(4, "pass", "sharp-no-resource");
}

static void sharp_without_resources_explains_a_slow_allreduce(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 8);
    inject_nccl_log(3, SHARP_LINE);
    inject_fault((struct fault){STAGE_MASK(WORLD), .test = TEST_ALLREDUCE, .busbw = 30});
    fixture_run_check(4);
    assert_report_lines(
        "nccl-check: FAIL n[1-4]: allreduce 30 GB/s (min 40)\n"
        "nccl-check: SHARP has no resources, so NCCL runs without it: see sharp_am's log "
        "for jobs that hold its trees");
    assert_verdict("fail/site");
}

static void alternate_gpu_models(int number, struct node *node)
{
    replace_text(&node->gpu_model, number % 2 ? "H100" : "H800");
}

static void mixed_models_hang_at_one_size_and_ring_simple_works(void **)
{
    for (int job_size = 2; job_size <= 4; job_size++) {
        fixture_init(TOPOLOGY_KNOWN, 8);
        fixture.customize_node = alternate_gpu_models;
        fixture.cluster.level = LEVEL_FULL;
        inject_fault((struct fault){COLLECTIVE_STAGES, .test = TEST_REDUCE_SCATTER,
                                    .bytes = 64 << 20, .required_feature = FEATURE_TUNING,
                                    .outcome = OUTCOME_HANG});
        assert_check_result(job_size, "fail/site", "mixed-models-tuning");
        assert_string_equal(fixture.report.summary, "reduce_scatter hangs at 64M");
    }
}

static void mixed_models_that_work_only_warn(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 8);
    fixture.customize_node = alternate_gpu_models;
    assert_check_result(4, "pass", "mixed-models");
}

static void wrong_interface_drains_no_node(void **)
{
    static const char *const lines[] = {
        "NCCL INFO Bootstrap: Using docker0:172.17.0.1<0>",
        "NCCL INFO NET/Socket : Using [0]eth0:192.0.2.7<0> [1]veth12ab:fe80::1%veth12ab<0>",
        "NCCL INFO Bootstrap : Using usb0:169.254.3.1<0>",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        for (int job_size = 2; job_size <= 4; job_size++) {
            fixture_init(TOPOLOGY_KNOWN, 2);
            inject_hang(NETWORK_STAGES, ANY_NODE);
            inject_nccl_log(ANY_NODE, lines[i]);
            assert_check_result(job_size, "fail/site", "wrong-interface");
        }
}

static void wrong_interface_on_one_node_is_a_site_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_error(NETWORK_STAGES, 2, "NCCL INFO Bootstrap: Using docker0:172.17.0.1<0>");
    assert_check_result(4, "fail/site", "wrong-interface");
}

static void sockets_on_all_nodes_are_a_site_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    fixture.customize_node = add_active_rdma_port;
    inject_nccl_log(ANY_NODE, SOCKET_LINES);
    inject_fault((struct fault){NETWORK_STAGES, .min_node_count = 2, .busbw = 3});
    assert_check_result(2, "fail/site", "sockets");
    assert_check_result(8, "fail/site", "sockets");
    fixture_run_check(1);
    assert_verdict("pass");
    assert_null(get_primary_cause());
}

static void sockets_on_one_node_are_a_node_fault(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 2);
    fixture.customize_node = add_active_rdma_port;
    inject_nccl_log(3, SOCKET_LINES);
    assert_check_result(4, "fail/node culprits=n3", "alone-on-sockets");
}

static void sockets_on_passed_peers_do_not_explain_a_slow_node(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    fixture.customize_node = add_active_rdma_port;
    inject_nccl_log(ANY_NODE, SOCKET_LINES);
    inject_fault((struct fault){NETWORK_STAGES, 3, .busbw = 20});
    assert_check_result(4, "fail/node culprits=n3", "rail-slow");
}

static void nvls_fails_after_a_fabric_manager_restart(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_fault((struct fault){STAGE_MASK(NODE), 2, .required_feature = FEATURE_NVLS,
                                .outcome = OUTCOME_ERROR});
    assert_check_result(4, "fail/node culprits=n2", "nvls");
    assert_non_null(strstr(get_primary_cause()->remediation, "reset the GPUs"));
}

static void nvls_is_not_suspected_with_two_gpus(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 2);
    inject_fault((struct fault){STAGE_MASK(NODE), 2, .required_feature = FEATURE_NVLS,
                                .outcome = OUTCOME_ERROR});
    assert_check_result(4, "fail/node culprits=n2", "gpu-link-broken");
}

static void nvls_failure_is_detected_in_the_log(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_error(STAGE_MASK(NODE), 2,
                 "transport/nvls.cc:1 NCCL WARN Cuda failure 1 'invalid argument'");
    assert_check_result(4, "fail/node culprits=n2", "nvls");
}

static void enable_iommu(int, struct node *node)
{
    symptom_set_add(&node->symptoms, SYMPTOM_IOMMU);
}

static void peer_to_peer_hangs_under_an_iommu(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 4);
    inject_nccl_log(1,
                    "NCCL WARN Failed to find CUDA library\nNCCL INFO NET/IB : No device found.");
    inject_fault((struct fault){STAGE_MASK(NODE), 1, .required_feature = FEATURE_P2P,
                                .outcome = OUTCOME_HANG});
    assert_check_result(3, "fail/node culprits=n1", "p2p");
    fixture.customize_node = enable_iommu;
    assert_check_result(3, "fail/node culprits=n1", "iommu-p2p");
    assert_check_result(1, "fail/unresolved suspects=n1", "iommu-p2p");
    fixture.faults[0].node = ANY_NODE;
    assert_check_result(3, "fail/site", "iommu-p2p");
}

static void acs_drains_the_node_with_the_local_error(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_error(NETWORK_STAGES, 2, COMPLETION_LINE(4));
    inject_nccl_log(1, COMPLETION_LINE(12));
    assert_check_result(4, "fail/node culprits=n2", "acs");
}

static void acs_on_all_nodes_is_confirmed_without_gpudirect(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_nccl_log(ANY_NODE, GDR_LINE);
    inject_fault(
        (struct fault){NETWORK_STAGES, .required_feature = FEATURE_GDR, .outcome = OUTCOME_ERROR});
    assert_check_result(4, "fail/site", "acs");
    assert_int_equal(fixture.report.findings[0].owner, OWNER_SITE);
}

static void slow_pairs_without_symptoms_are_a_site_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_fault((struct fault){NETWORK_STAGES, .busbw = 27});
    assert_check_result(4, "fail/site", "floor-too-high");
}

static void gpudirect_off_on_all_nodes_is_a_site_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_nccl_log(ANY_NODE, NO_GDR_LINE);
    inject_fault((struct fault){NETWORK_STAGES, .busbw = 10});
    assert_check_result(4, "fail/site", "gdr-off");
}

static void gpudirect_off_on_one_node_is_a_node_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    for (int node = 1; node <= 4; node++)
        inject_nccl_log(node, node == 2 ? NO_GDR_LINE : GDR_LINE);
    inject_fault((struct fault){NETWORK_STAGES, 2, .busbw = 10});
    assert_check_result(4, "fail/node culprits=n2", "gdr-off");
}

static void wrong_gid_or_mtu_on_all_nodes_is_a_site_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_error(NETWORK_STAGES, ANY_NODE, COMPLETION_LINE(12));
    assert_check_result(4, "fail/site", "ib-timeout");
    inject_nccl_log(ANY_NODE, "NCCL WARN Call to ibv_modify_qp failed with 22 Invalid argument");
    assert_check_result(4, "fail/site", "roce-gid");
}

static void wrong_mtu_on_one_node_is_a_node_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_fault((struct fault){NETWORK_STAGES, 4, .outcome = OUTCOME_ERROR});
    inject_nccl_log(ANY_NODE, COMPLETION_LINE(12));
    assert_check_result(4, "fail/node culprits=n4", "rail-broken");
}

static void nic_that_cannot_be_opened_is_a_node_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_hang(NETWORK_STAGES, 1);
    inject_nccl_log(1, "NCCL WARN NET/IB : Unable to open device mlx5_1");
    assert_check_result(4, "fail/node culprits=n1", "nic-unopened");
}

static void flapping_port_is_a_node_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_error(NETWORK_STAGES, 1, "NCCL WARN NET/IB : Got async event : port error");
    assert_check_result(4, "fail/node culprits=n1", "link-flap");
}

static void one_slow_pair_flags_no_node(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_fault((struct fault){NETWORK_STAGES, 1, .peer = 2, .busbw = 25});
    assert_check_result(4, "fail/fabric", "fabric-slow");
}

static void stopped_fabric_manager_is_a_node_fault(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_error(STAGE_MASK(START), 3, "cuInit: system not yet initialized");
    assert_check_result(4, "fail/node culprits=n3", "fabric-manager");
}

static void late_fabric_manager_gets_a_delayed_restart(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_nccl_log(3, "cuInit: system not yet initialized");
    inject_fault(
        (struct fault){STAGE_MASK(START), 3, .occurrence_count = 1, .outcome = OUTCOME_ERROR});
    fixture_run_check(4);
    assert_verdict("pass");
    assert_true(fixture.elapsed_seconds > 10);
}

static void unusable_gpu_is_a_node_fault(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_fault((struct fault){STAGE_MASK(START), 3, .outcome = OUTCOME_ERROR});
    inject_symptoms(3, SYMPTOM_SET(SYMPTOM_GPU_FAULT));
    assert_check_result(4, "fail/node culprits=n3", "gpu-unusable");
    assert_check_result(3, "fail/node culprits=n3", "gpu-unusable");
}

static void installation_error_at_the_start_is_unknown(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_error(STAGE_MASK(START), 3,
                 "cuModuleLoadData: PTX JIT compiler library not found (CUDA error 221)");
    assert_check_result(4, "unknown", "start-failed");
}

static void unusable_gpus_on_all_nodes_are_a_site_fault(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_fault((struct fault){STAGE_MASK(START), ANY_NODE, .outcome = OUTCOME_ERROR});
    inject_symptoms(ANY_NODE, SYMPTOM_SET(SYMPTOM_GPU_FAULT));
    assert_check_result(4, "fail/site", "gpu-unusable");
}

static void gpu_in_reset_gets_a_delayed_restart(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_symptoms(3, SYMPTOM_SET(SYMPTOM_GPU_FAULT));
    inject_fault(
        (struct fault){STAGE_MASK(START), 3, .occurrence_count = 1, .outcome = OUTCOME_ERROR});
    fixture_run_check(4);
    assert_verdict("pass");
    assert_true(fixture.elapsed_seconds > 10);
}

static void nvlink_fault_is_a_node_fault_with_or_without_a_message(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_hang(STAGE_MASK(NODE), 4);
    assert_check_result(4, "fail/node culprits=n4", "gpu-link-broken");
    inject_nccl_log(4, "NCCL's kernel: uncorrectable NVLink error detected during the execution");
    assert_check_result(4, "fail/node culprits=n4", "nvlink-error");
}

static void locked_memory_limit_drains_no_node(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_error(NETWORK_STAGES, 2,
                 "NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory");
    assert_check_result(4, "fail/site", "memlock");
    assert_check_result(2, "fail/site", "memlock");
}

static void missing_imex_channel_is_a_site_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_error(
        NETWORK_STAGES, 2,
        "NCCL WARN MNNVL (cliqueSize 2) is available but not working on this system. Check "
        "the IMEX channel configuration");
    assert_check_result(4, "fail/site", "imex");
    assert_check_result(2, "fail/site", "imex");
}

static void resource_exhaustion_flags_neither_node_of_a_pair(void **)
{
    static const char *const cases[][2] = {
        {"NCCL WARN Error: failed to extend /dev/shm/nccl-x to 9637892 bytes", "host-resources"},
        {"NCCL WARN Call to accept failed: Cannot allocate memory", "host-resources"},
        {"NCCL WARN Call to socket failed: Too many open files", "host-resources"},
        {"NCCL WARN Cuda failure 2 'out of memory'\nNCCL WARN Failed to CUDA calloc", "gpu-memory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fixture_init(TOPOLOGY_KNOWN, 2);
        inject_error(NETWORK_STAGES, 2, cases[i][0]);
        assert_check_result(4, "unknown", cases[i][1]);
        assert_check_result(2, "unknown", cases[i][1]);
    }
}

static void downgrade_nccl_on_n2(int number, struct node *node)
{
    if (number == 2)
        replace_text(&node->nccl_version, "2.19.3");
}

static void different_nccl_version_is_a_fault_only_with_a_hard_failure(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    fixture.customize_node = downgrade_nccl_on_n2;
    assert_check_result(4, "pass", "mixed-versions");
    inject_error(NETWORK_STAGES, 2, "NCCL WARN Mismatched NCCL version detected");
    assert_check_result(4, "fail/node culprits=n2", "nccl-version");
    assert_check_result(2, "fail/site", "nccl-version");
}

static void wrong_topology_file_is_a_site_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 8);
    inject_nccl_log(ANY_NODE, "NCCL INFO NCCL_TOPO_FILE set by environment to /etc/topo.xml");
    inject_fault((struct fault){STAGE_MASK(NODE), .busbw = 15});
    assert_check_result(4, "fail/site", "topology-file");
}

static void two_noisy_trials_drain_no_node(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 8);
    inject_fault((struct fault){STAGE_MASK(NODE), 2, .bytes = 256 << 20, .occurrence_count = 2,
                                .busbw = 200});
    fixture_run_check(4);
    assert_verdict("pass");
}

static void missing_library_is_unknown(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 8);
    inject_fault((struct fault){STAGE_MASK(START), .outcome = OUTCOME_INCONCLUSIVE});
    inject_symptoms(ANY_NODE, SYMPTOM_SET(SYMPTOM_NO_LIBRARY));
    assert_check_result(4, "unknown", "no-library");
}

static void driver_mismatch_or_lost_gpu_is_a_node_fault(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    inject_error(STAGE_MASK(START), 1, "NVML: GPU is lost");
    assert_check_result(2, "fail/node culprits=n1", "gpu-missing");
    inject_nccl_log(1, "NVML: Driver/library version mismatch");
    assert_check_result(2, "fail/node culprits=n1", "driver-mismatch");
}

static void throttle_n2(int number, struct node *node)
{
    if (number == 2)
        symptom_set_add(&node->symptoms, SYMPTOM_THROTTLED);
}

static void throttling_only_explains_a_failed_test(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    fixture.customize_node = throttle_n2;
    fixture_run_check(4);
    assert_verdict("pass");
    inject_fault((struct fault){STAGE_MASK(NODE), 2, .busbw = 300});
    assert_check_result(4, "fail/node culprits=n2", "throttled");
}

static void occupy_gpu_of_n2(int number, struct node *node)
{
    if (number == 2)
        symptom_set_add(&node->symptoms, SYMPTOM_GPU_IN_USE);
}

static void gpu_used_by_another_process_flags_no_node(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 8);
    fixture.customize_node = occupy_gpu_of_n2;
    inject_fault((struct fault){STAGE_MASK(NODE), 2, .busbw = 300});
    assert_check_result(4, "unknown", "gpu-in-use");
}

static void no_cause_is_hidden_by_an_earlier_row(void **)
{
    for (size_t i = 0; i < cause_count; i++)
        assert_ptr_equal(find_cause(get_required_symptoms(&causes[i])), &causes[i]);
}

#define IMEX_FAILURE_LINE                                                                          \
    "NCCL WARN MNNVL (cliqueSize 2) is available but not working on this system. Check the IMEX "  \
    "configuration"
#define IMEX_SUCCESS_LINE "NCCL INFO MNNVL 1 cliqueId 7ffe cliqueSize 2 cliqueRank 0"
#define FABRIC_DOMAIN_LINE "NCCL WARN NET/OFI Couldn't open a fabric access domain. RC: -38"

static void imex_failure_belongs_to_the_node_if_imex_works_on_its_peers(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_nccl_log(ANY_NODE, IMEX_SUCCESS_LINE);
    inject_error(COLLECTIVE_STAGES, 2, IMEX_FAILURE_LINE);
    assert_check_result(4, "fail/node culprits=n2", "imex");
    assert_check_result(2, "fail/unresolved suspects=n2", "imex");
}

static void imex_failure_on_all_nodes_belongs_to_the_site(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_error(COLLECTIVE_STAGES, ANY_NODE, IMEX_FAILURE_LINE);
    assert_check_result(4, "fail/site", "imex");
}

static void nvlink_round_that_used_the_nics_flags_no_node(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    fixture.nodes_per_clique = FIXTURE_NODES_PER_SWITCH;
    inject_fault((struct fault){STAGE_MASK(NVLINK), 2, .busbw = HEALTHY_RAIL_BUSBW / 4.0});
    inject_symptoms(2, SYMPTOM_SET(SYMPTOM_NVLINK_UNUSED));
    assert_check_result(4, "pass", "nvlink-unused");
    assert_true(count_report_rounds(STAGE_NVLINK) > 0);
}

static void missing_cxi_service_flags_no_node(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_symptoms(ANY_NODE, SYMPTOM_SET(SYMPTOM_CXI_NIC));
    inject_error(NETWORK_STAGES, ANY_NODE, FABRIC_DOMAIN_LINE);
    assert_check_result(2, "fail/site", "cxi-service");
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_symptoms(ANY_NODE, SYMPTOM_SET(SYMPTOM_CXI_NIC));
    inject_nccl_log(2, FABRIC_DOMAIN_LINE "\n" SOCKET_LINES);
    assert_check_result(4, "pass", "cxi-service");
}

static void failure_while_the_fabric_starts_flags_no_node(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_symptoms(2, SYMPTOM_SET(SYMPTOM_FABRIC_STARTING));
    inject_hang(STAGE_MASK(NODE), 2);
    assert_check_result(4, "unknown", "fabric-starting");
}

static void nvls_bind_without_memory_is_an_nvls_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 4);
    inject_error(STAGE_MASK(NODE), 2,
                 "NCCL WARN Failed to bind NVLink SHARP (NVLS) Multicast memory of size 8 : CUDA "
                 "error 2 'out of memory'.");
    assert_check_result(4, "fail/node culprits=n2", "nvls");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(sharp_without_resources_warns_on_a_pass),
        FIXTURE_TEST(sharp_without_resources_explains_a_slow_allreduce),
        FIXTURE_TEST(mixed_models_hang_at_one_size_and_ring_simple_works),
        FIXTURE_TEST(mixed_models_that_work_only_warn),
        FIXTURE_TEST(imex_failure_belongs_to_the_node_if_imex_works_on_its_peers),
        FIXTURE_TEST(imex_failure_on_all_nodes_belongs_to_the_site),
        FIXTURE_TEST(nvlink_round_that_used_the_nics_flags_no_node),
        FIXTURE_TEST(missing_cxi_service_flags_no_node),
        FIXTURE_TEST(failure_while_the_fabric_starts_flags_no_node),
        FIXTURE_TEST(nvls_bind_without_memory_is_an_nvls_fault),
        FIXTURE_TEST(wrong_interface_drains_no_node),
        FIXTURE_TEST(wrong_interface_on_one_node_is_a_site_fault),
        FIXTURE_TEST(sockets_on_all_nodes_are_a_site_fault),
        FIXTURE_TEST(sockets_on_one_node_are_a_node_fault),
        FIXTURE_TEST(sockets_on_passed_peers_do_not_explain_a_slow_node),
        FIXTURE_TEST(nvls_fails_after_a_fabric_manager_restart),
        FIXTURE_TEST(nvls_is_not_suspected_with_two_gpus),
        FIXTURE_TEST(nvls_failure_is_detected_in_the_log),
        FIXTURE_TEST(peer_to_peer_hangs_under_an_iommu),
        FIXTURE_TEST(acs_drains_the_node_with_the_local_error),
        FIXTURE_TEST(acs_on_all_nodes_is_confirmed_without_gpudirect),
        FIXTURE_TEST(slow_pairs_without_symptoms_are_a_site_fault),
        FIXTURE_TEST(gpudirect_off_on_all_nodes_is_a_site_fault),
        FIXTURE_TEST(gpudirect_off_on_one_node_is_a_node_fault),
        FIXTURE_TEST(wrong_gid_or_mtu_on_all_nodes_is_a_site_fault),
        FIXTURE_TEST(wrong_mtu_on_one_node_is_a_node_fault),
        FIXTURE_TEST(nic_that_cannot_be_opened_is_a_node_fault),
        FIXTURE_TEST(flapping_port_is_a_node_fault),
        FIXTURE_TEST(one_slow_pair_flags_no_node),
        FIXTURE_TEST(stopped_fabric_manager_is_a_node_fault),
        FIXTURE_TEST(late_fabric_manager_gets_a_delayed_restart),
        FIXTURE_TEST(unusable_gpu_is_a_node_fault),
        FIXTURE_TEST(installation_error_at_the_start_is_unknown),
        FIXTURE_TEST(unusable_gpus_on_all_nodes_are_a_site_fault),
        FIXTURE_TEST(gpu_in_reset_gets_a_delayed_restart),
        FIXTURE_TEST(nvlink_fault_is_a_node_fault_with_or_without_a_message),
        FIXTURE_TEST(missing_imex_channel_is_a_site_fault),
        FIXTURE_TEST(resource_exhaustion_flags_neither_node_of_a_pair),
        FIXTURE_TEST(locked_memory_limit_drains_no_node),
        FIXTURE_TEST(different_nccl_version_is_a_fault_only_with_a_hard_failure),
        FIXTURE_TEST(wrong_topology_file_is_a_site_fault),
        FIXTURE_TEST(two_noisy_trials_drain_no_node),
        FIXTURE_TEST(missing_library_is_unknown),
        FIXTURE_TEST(driver_mismatch_or_lost_gpu_is_a_node_fault),
        FIXTURE_TEST(throttling_only_explains_a_failed_test),
        FIXTURE_TEST(gpu_used_by_another_process_flags_no_node),
        FIXTURE_TEST(no_cause_is_hidden_by_an_earlier_row),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
