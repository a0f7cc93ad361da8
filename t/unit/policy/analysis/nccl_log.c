/* The parser of NCCL's log. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/string_util.h"
#include "policy/analysis/nccl_log.h"

#define INFO "n1:41:52 [0] NCCL INFO "
#define WARN "[2027-01-04 10:12:03] n1:41:52 [0] net.cc:7 (poll) NCCL WARN "

static symptom_set parse_symptoms(const char *text)
{
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_text(&log, text);
    return log.symptoms;
}

static void assert_names(const struct strings *names, const char *expected)
{
    AUTO_FREE char *joined = strings_join(names, " ");
    assert_string_equal(joined, expected);
}

static void network_and_used_nics_are_parsed(void **)
{
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_text(
        &log,
        INFO "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_4:1/IB [RO]; OOB eth0:192.0.2.7<0>\r\n" INFO
             "Using network IB\r\n");
    nccl_log_parse_text(&log, INFO "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/1/GDRDMA\n" INFO
                                   "Channel 01/0 : 0[0] -> 1[0] [send] via NET/IB/1/GDRDMA\n");
    assert_string_equal(log.network, "IB");
    assert_names(&log.devices, "mlx5_0 mlx5_4");
    assert_names(&log.used_nics, "mlx5_4");
    assert_true(symptom_set_equals(log.symptoms, SYMPTOM_SET(SYMPTOM_GDR_IN_USE)));
}

static void fused_device_is_not_a_physical_nic(void **)
{
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_text(&log, INFO
                        "NET/IB : Using [0]mlx5_0:1/RoCE [1]mlx5_1:1/RoCE [RO]\n" INFO
                        "NET/IB : Made virtual device [2] name=mlx5_0+mlx5_1 speed=400000\n" INFO
                        "Channel 00/0 : 1[0] -> 0[0] [receive] via NET/IB/2\n");
    assert_names(&log.physical_nics, "mlx5_0 mlx5_1");
    assert_names(&log.used_nics, "mlx5_0+mlx5_1");
}

static void fused_device_of_older_releases_is_parsed(void **)
{
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_text(
        &log,
        INFO "NET/IB : Using [0]={[0] mlx5_0:1/RoCE, [1] mlx5_1:1/RoCE} [2]mlx5_2:1/IB [RO]\n" INFO
             "Channel 00/0 : 1[0] -> 0[0] [receive] via NET/IB/0\n" INFO
             "Channel 01/0 : 1[0] -> 0[0] [receive] via NET/IB/1\n");
    assert_names(&log.physical_nics, "mlx5_0 mlx5_1 mlx5_2");
    assert_names(&log.used_nics, "mlx5_0+mlx5_1 mlx5_2");
}

static void later_list_without_devices_keeps_the_socket_interface(void **)
{
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_text(&log, INFO "NET/Socket : Using [0]fab0:192.0.2.7<0>\n" INFO
                                   "Using network Socket\n" INFO
                                   "NET/IB : Using [RO]; OOB fab0:192.0.2.7<0>\n" INFO
                                   "Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0\n");
    assert_names(&log.used_nics, "fab0");
}

static void devices_of_any_plugin_are_named(void **)
{
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_text(&log, INFO "NET/IB : Using [0]mlx5_0:1/IB [RO]\n" INFO
                                   "Using network AWS Libfabric\n");
    for (int communicator_index = 0; communicator_index < 2; communicator_index++)
        nccl_log_parse_text(
            &log, INFO "NET/GIN_IB_PROXY : GPU Direct RDMA Enabled for HCA 0 'mlx5_0'\n" INFO
                       "NET/AWS Libfabric : GPU Direct RDMA Enabled for HCA 0 'rdmap79s0'\n" INFO
                       "NET/AWS Libfabric : GPU Direct RDMA Enabled for HCA 1 'rdmap96s0'\n");
    nccl_log_parse_text(&log, INFO
                        "Channel 00/0 : 0[0] -> 1[0] [send] via NET/AWS Libfabric/1(2)/GDRDMA\n");
    assert_names(&log.physical_nics, "rdmap79s0 rdmap96s0");
    assert_names(&log.used_nics, "rdmap96s0");
}

static void data_direct_devices_have_their_sysfs_names(void **)
{
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_text(
        &log, INFO
        "NET/IB : Using [0]mlx5_0_dma:1/IB [1]mlx5_1_dma:1/IB [2]my_dma0:1/IB [RO]\n" INFO
        "Using network IB\n" INFO "NET/IB : GPU Direct RDMA Enabled for HCA 0 'mlx5_0_dma'\n" INFO
        "NET/IB : Made virtual device [3] name=mlx5_0_dma+mlx5_1_dma speed=800000\n" INFO
        "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/3/GDRDMA\n");
    assert_names(&log.physical_nics, "mlx5_0 mlx5_1 my_dma0");
    assert_names(&log.used_nics, "mlx5_0+mlx5_1");
}

static void completion_error_or_error_of_a_used_port_names_the_nic(void **)
{
    static const char *const cases[][2] = {
        {WARN "NET/IB: Got completion from peer x with status=12 opcode=1 (Recv) hca mlx5_1",
         "mlx5_1"},
        {WARN "NET/IB : mlx5_1:1 Got non-fatal async event: port error(10)", "mlx5_1"},
        {WARN "NET/IB : mlx5_0:1 Got non-fatal async event: port error(10)", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(nccl_log_free) struct nccl_log log = {};
        nccl_log_parse_text(&log, INFO "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]\n" INFO
                                       "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/1\n");
        nccl_log_parse_line(&log, cases[i][0]);
        assert_string_equal(or_empty(log.failed_nic), cases[i][1]);
    }
}

static void hca_filter_has_the_syntax_of_nccl(void **)
{
    static const struct {
        const char *filter;
        bool expects_exclusion;
    } cases[] = {
        {"", false},       {"mlx5", false},       {"mlx5_0,mlx5_1:1", false},
        {"=mlx5_1", true}, {"=mlx5_10:1", false}, {"mlx5_2", true},
        {"^mlx5_1", true}, {"^=mlx5_1", false},   {"^=mlx5_2,mlx5_10", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(nccl_log_free) struct nccl_log log = {};
        AUTO_FREE char *line = xformat(INFO "NCCL_IB_HCA set to %s", cases[i].filter);
        nccl_log_parse_line(&log, line);
        assert_int_equal(is_nic_excluded(&log, "mlx5_10"), cases[i].expects_exclusion);
    }
}

static void messages_of_all_releases_give_their_symptom(void **)
{
    static const struct {
        const char *line;
        enum symptom expected_symptom;
    } cases[] = {
        {WARN "NET/IB : Got completion with error 12, opcode 0, len 0", SYMPTOM_IB_TIMEOUT},
        {WARN "NET/IB : Got completion from peer x with status=12 opcode=0", SYMPTOM_IB_TIMEOUT},
        {WARN "NET/IB: Got completion from peer x with status=IBV_WC_RETRY_EXC_ERR(12)",
         SYMPTOM_IB_TIMEOUT},
        {WARN "NET/IB : Got completion from peer x with error 4, opcode 0", SYMPTOM_IB_LOCAL_ERROR},
        {WARN "NET/IB : Got completion from peer x with status=4 opcode=0", SYMPTOM_IB_LOCAL_ERROR},
        {WARN "NET/IB: Got completion from peer x with status=IBV_WC_LOC_PROT_ERR(4)",
         SYMPTOM_IB_LOCAL_ERROR},
        {"n1 transport/nvls.cc:9 NCCL WARN Cuda failure 1 'invalid argument'", SYMPTOM_NVLS_ERROR},
        {"n1 transport/multicast.cc:9 NCCL WARN Cuda failure 1 'invalid argument'",
         SYMPTOM_NVLS_ERROR},
        {WARN "NET/IB : mlx5_0:1 Got async error event: port error", SYMPTOM_IB_PORT_EVENT},
        {WARN "NET/IB : mlx5_0:1 Got non-fatal async event: port error(10)", SYMPTOM_IB_PORT_EVENT},
        {WARN "Failed to bind NVLink SHARP (NVLS) Multicast memory of size 8", SYMPTOM_NVLS_ERROR},
        {WARN "Failed to bind NVLink SHARP (NVLS) Multicast memory of size 8 : CUDA error 2 'out "
              "of memory'.",
         SYMPTOM_NVLS_ERROR},
        {WARN "Cuda failure 2 'out of memory'", SYMPTOM_OUT_OF_MEMORY},
        {WARN "NET/OFI Couldn't open a fabric access domain. RC: -38", SYMPTOM_NO_FABRIC_DOMAIN},
        {INFO "MNNVL 1 cliqueId 7ffe cliqueSize 2 cliqueRank 0", SYMPTOM_IMEX_IN_USE},
        {INFO "NCCL_TOPO_FILE set by environment to /etc/topology.xml", SYMPTOM_TOPOLOGY_FILE},
        {INFO "Bootstrap : Using docker0:172.17.0.1<0>", SYMPTOM_VIRTUAL_INTERFACE},
        {INFO "Bootstrap: Using br-12ab:172.18.0.1<0>", SYMPTOM_VIRTUAL_INTERFACE},
        {INFO "24 coll channels, 16 nvls channels, 32 p2p channels", SYMPTOM_NVLS_IN_USE},
        {INFO "Using network Socket", SYMPTOM_SOCKETS},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_true(symptom_set_equals(parse_symptoms(cases[i].line),
                                       SYMPTOM_SET(cases[i].expected_symptom)));
}

static void similar_lines_give_no_symptom(void **)
{
    static const char *const lines[] = {
        WARN "NET/IB : Got completion with error 5, opcode 4, len 12",
        INFO "Bootstrap: Using eth0:192.0.2.7<0>",
        INFO "NCCL_TOPO_FILE set by environment to /proc/self/fd/61",
        INFO
        "NCCL_TOPO_FILE set by environment to /opt/amazon/ofi-nccl/share/aws-ofi-nccl/xml/p4d.xml",
        INFO "Bootstrap: Using long0:192.0.2.7<0>",
        INFO "24 coll channels, 0 nvls channels, 32 p2p channels",
        INFO "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0",
        INFO "Using network IB\n" INFO "NET/Socket : Using [0]veth12:fe80::1<0>",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_true(symptom_set_is_empty(parse_symptoms(lines[i])));
}

static void truncated_lines_give_no_nic(void **)
{
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_text(
        &log, "NET/IB : Using [0\nvia NET/\nvia NET/IB/\nvia NET/IB/99999999999999999999\n"
              "Made virtual device [\nBootstrap: Using \n");
    assert_names(&log.devices, "");
    assert_names(&log.used_nics, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(network_and_used_nics_are_parsed),
        cmocka_unit_test(fused_device_is_not_a_physical_nic),
        cmocka_unit_test(fused_device_of_older_releases_is_parsed),
        cmocka_unit_test(later_list_without_devices_keeps_the_socket_interface),
        cmocka_unit_test(devices_of_any_plugin_are_named),
        cmocka_unit_test(data_direct_devices_have_their_sysfs_names),
        cmocka_unit_test(completion_error_or_error_of_a_used_port_names_the_nic),
        cmocka_unit_test(hca_filter_has_the_syntax_of_nccl),
        cmocka_unit_test(messages_of_all_releases_give_their_symptom),
        cmocka_unit_test(similar_lines_give_no_symptom),
        cmocka_unit_test(truncated_lines_give_no_nic),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
