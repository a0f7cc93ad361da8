/* The parser of NCCL's `Init timings` line. */
#include "policy/analysis/nccl_log.h"
#include "t/unit/lib/support.h"

TEST(each_phase_is_read_from_the_log)
{
    CLEANUP(nccl_log_free) struct nccl_log log = {};
    nccl_log_parse_text(
        &log, "n1:7:7 [0] NCCL INFO Init timings - ncclCommInitRank: rank 1 nranks 8 total 2.46 "
              "(kernels 0.10, alloc 0.20, bootstrap 0.30, allgathers 0.40, topo 0.52, graphs 0.60, "
              "connections 0.25, rest 0.09)\n"
              "n1:7:7 [0] NCCL INFO Connected all rings, total 9\n");
    struct init_timings expected = {2.46, 0.10, 0.20, 0.30, 0.40, 0.52, 0.60, 0.25, 0.09};
    assert_memory_equal(&log.init_timings, &expected, sizeof expected);
}

TEST(a_missing_or_invalid_phase_is_zero)
{
    struct init_timings timings = {.alloc = 1};
    parse_init_timings("Init timings: total 0.50 (kernels inf, topo nan, rest -0.01)", &timings);
    assert_memory_equal(&timings, &(struct init_timings){.total = 0.5}, sizeof timings);
}

TEST(the_timings_with_the_highest_total_are_kept_whole)
{
    struct init_timings slowest = {.total = 1, .kernels = 0.9};
    keep_slowest_init_timings(&slowest, &(struct init_timings){.total = 2, .kernels = 0.1});
    keep_slowest_init_timings(&slowest, &(struct init_timings){.total = 1.5, .kernels = 1});
    assert_doubles_equal(slowest.kernels, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_phase_is_read_from_the_log),
        cmocka_unit_test(a_missing_or_invalid_phase_is_zero),
        cmocka_unit_test(the_timings_with_the_highest_total_are_kept_whole),
    };
    return RUN_TESTS(tests);
}
