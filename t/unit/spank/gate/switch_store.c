/* The switches that nodes publish under StateDir, which is the working directory here. */
#include "t/unit/lib/support.h"

/* The gate is a program, so there is no library to link. */
#include "spank/gate/switch_store.c" // NOLINT(bugprone-suspicious-include)

/* `entries` is a list such as "mlx5_0=a eth0=b". */
static void publish_entries(const char *node_name, const char *entries)
{
    CLEANUP(strings_free) struct strings words = strings_split(entries, " =");
    CLEANUP(switch_cache_free) struct switch_cache cache = {};
    for (int i = 0; i < words.count; i += 2)
        add_nic_switch(&cache, words.items[i], starts_with(words.items[i], "mlx5"),
                       xstrdup(words.items[i + 1]));
    struct error error;
    assert_true(publish_switches(".", node_name, &cache, &error));
}

/* Returns the number of switches that the nodes n1 and n2 share. */
static int count_published_shared_switches(void)
{
    CLEANUP(strings_free) struct strings names = strings_split("n1 n2", " ");
    struct node_topology topologies[] = {create_node_topology(UNKNOWN_SWITCH),
                                         create_node_topology(UNKNOWN_SWITCH)};
    struct error error;
    assert_true(read_topologies(&(struct topology_request){".", &names, topologies}, &error));
    return count_shared_switches(&topologies[0], &topologies[1]);
}

TEST(nics_are_matched_by_name)
{
    publish_entries("n1", "mlx5_0=a mlx5_1=b mlx5_2=c");
    publish_entries("n2", "mlx5_1=b mlx5_2=c");
    assert_int_equal(count_published_shared_switches(), 2);
}

TEST(interfaces_count_only_without_rdma_devices)
{
    publish_entries("n1", "mlx5_0=a eth0=m");
    publish_entries("n2", "mlx5_0=b eth0=m");
    assert_int_equal(count_published_shared_switches(), 0);
    publish_entries("n1", "eth0=m");
    publish_entries("n2", "eth0=m");
    assert_int_equal(count_published_shared_switches(), 1);
}

TEST(empty_cache_or_damaged_file_gives_no_switch)
{
    publish_entries("n1", "mlx5_0=a");
    publish_entries("n2", "mlx5_0=a");
    publish_entries("n2", "");
    assert_int_equal(count_published_shared_switches(), 0);
    write_file("switches/n2.json", "{\"nics\":[{\"nic\":\"mlx5_0\",\"switch\":\"a\"");
    assert_int_equal(count_published_shared_switches(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nics_are_matched_by_name),
        cmocka_unit_test(interfaces_count_only_without_rdma_devices),
        cmocka_unit_test(empty_cache_or_damaged_file_gives_no_switch),
    };
    return RUN_TESTS(tests);
}
