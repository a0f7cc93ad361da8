/* How NCCL's logs complete the NICs of sysfs. */
#include "runner/nic_annotation.h"

#include "t/unit/lib/support.h"

#define USING_IB(list) "NET/IB : Using " list " [RO]\nUsing network IB\n"

/* Annotates mlx5_0 and mlx5_1, which are up, and mlx5_2, which is down, from the logs of two
 * workers. `expected` has each NIC's name, and a suffix unless it is selected and up. */
static void assert_annotation(const char *first_text, const char *second_text, const char *expected)
{
    static const char *const suffixes[] = {
        [NIC_SELECTED] = "", [NIC_NOT_LISTED] = ":not-listed", [NIC_EXCLUDED] = ":excluded"};
    struct node_inventory inventory = {};
    for (int i = 0; i < 3; i++)
        *PUSH(inventory.nics, inventory.nic_count) =
            (struct nic){xformat("mlx5_%d", i), i < 2 ? 400 : 0, .is_down = i == 2};
    CLEANUP(nccl_log_free) struct nccl_log first_log = {};
    CLEANUP(nccl_log_free) struct nccl_log second_log = {};
    nccl_log_parse_text(&first_log, first_text);
    nccl_log_parse_text(&second_log, second_text);
    annotate_nics_from_logs(&inventory, (const struct nccl_log *[]){&first_log, &second_log}, 2);
    CLEANUP(strings_free) struct strings actual = {};
    for (const struct nic *nic = inventory.nics; nic < inventory.nics + inventory.nic_count; nic++)
        strings_add(&actual, xformat("%s%s%s", nic->name, nic->is_down ? ":down" : "",
                                     suffixes[nic->selection]));
    schema_free(&node_inventory_schema, &inventory);
    assert_strings(&actual, expected);
}

TEST(a_nic_that_nccl_omits_is_not_listed)
{
    assert_annotation(USING_IB("[0]mlx5_0:1/IB"), "",
                      "mlx5_0|mlx5_1:not-listed|mlx5_2:down:not-listed");
}

TEST(a_nic_is_excluded_only_if_it_is_for_every_worker)
{
    assert_annotation("NCCL_IB_HCA set to mlx5_0\n" USING_IB("[0]mlx5_0:1/IB"),
                      "NCCL_IB_HCA set to mlx5_1\n" USING_IB("[0]mlx5_1:1/IB"),
                      "mlx5_0|mlx5_1|mlx5_2:down:excluded");
}

TEST(a_port_that_nccl_lists_has_come_up_meanwhile)
{
    assert_annotation(USING_IB("[0]mlx5_0:1/IB [1]mlx5_1:1/IB [2]mlx5_2:1/IB"), "",
                      "mlx5_0|mlx5_1|mlx5_2");
}

TEST(a_list_with_other_names_omits_no_nic)
{
    assert_annotation("NET/Socket : Using [0]eth0:192.0.2.7<0>\nUsing network Socket\n",
                      "NET/Socket : Using [0]eth1:192.0.2.8<0>\nUsing network Socket\n",
                      "mlx5_0|mlx5_1|mlx5_2:down|eth0|eth1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nic_that_nccl_omits_is_not_listed),
        cmocka_unit_test(a_nic_is_excluded_only_if_it_is_for_every_worker),
        cmocka_unit_test(a_port_that_nccl_lists_has_come_up_meanwhile),
        cmocka_unit_test(a_list_with_other_names_omits_no_nic),
    };
    return RUN_TESTS(tests);
}
