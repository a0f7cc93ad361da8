/* The precedence and the placeholders in a worker's environment. */
#include "runner/protocol/worker_environment.h"
#include "common/string_util.h"
#include "t/unit/lib/support.h"

/* Returns the environment of the second of the GPUs 2 and 5. `settings` are separated by blanks. */
static struct strings build_environment(const char *settings, bool is_confined,
                                        enum nccl_feature disabled_feature)
{
    CLEANUP(strings_free) struct strings gpu_indexes = strings_split("2 5", " ");
    CLEANUP(strings_free) struct strings site_settings = strings_split(settings, " ");
    return build_worker_environment(
        &(struct worker_config){"n1", gpu_indexes, site_settings, is_confined}, 1,
        (struct start_options){disabled_feature});
}

static const char *find_value(const struct strings *environment, const char *prefix)
{
    for (int i = 0; environment->items[i]; i++)
        if (starts_with(environment->items[i], prefix))
            return environment->items[i] + strlen(prefix);
    return nullptr;
}

TEST(env_overrides_defaults_but_not_required_settings)
{
    CLEANUP(strings_free)
    struct strings environment = build_environment(
        "NCCL_RAS_ENABLE=1 NCCL_DEBUG=WARN NCCL_COMM_ID=a NCCL_ALGO=Tree", false, FEATURE_TUNING);
    assert_string_equal(find_value(&environment, "NCCL_RAS_ENABLE="), "1");
    assert_string_equal(find_value(&environment, "NCCL_DEBUG="), "INFO");
    assert_string_equal(find_value(&environment, "NCCL_ALGO="), "Ring");
    assert_null(find_value(&environment, "NCCL_COMM_ID"));
}

TEST(placeholders_name_the_node_and_the_gpu)
{
    CLEANUP(strings_free)
    struct strings environment = build_environment("A=%n/%g/%%n/%x/%", false, FEATURE_NONE);
    assert_string_equal(find_value(&environment, "A="), "n1/5/%n/%x/%");
}

TEST(a_cgroup_renumbers_the_visible_gpus)
{
    CLEANUP(strings_free) struct strings unconfined = build_environment("", false, FEATURE_NONE);
    CLEANUP(strings_free) struct strings confined = build_environment("", true, FEATURE_NONE);
    assert_string_equal(find_value(&unconfined, "CUDA_VISIBLE_DEVICES="), "2,5");
    assert_string_equal(find_value(&confined, "CUDA_VISIBLE_DEVICES="), "0,1");
    assert_int_equal(get_worker_device_index(&confined, 1), 1);
}

TEST(a_single_visible_gpu_is_device_0)
{
    CLEANUP(strings_free)
    struct strings environment = build_environment("CUDA_VISIBLE_DEVICES=%g", false, FEATURE_NONE);
    assert_int_equal(get_worker_device_index(&environment, 1), 0);
}

TEST(multi_node_nvlink_is_off_unless_the_start_uses_it)
{
    struct worker_config config = {
        "n1", {(char *[]){"0"}, 1}, {(char *[]){"NCCL_MNNVL_ENABLE=1"}, 1}};
    CLEANUP(strings_free)
    struct strings for_rails = build_worker_environment(&config, 0, (struct start_options){});
    CLEANUP(strings_free)
    struct strings for_nvlink = build_worker_environment(
        &config, 0, (struct start_options){.uses_multi_node_nvlink = true});
    assert_string_equal(find_value(&for_rails, "NCCL_MNNVL_ENABLE="), "0");
    assert_string_equal(find_value(&for_nvlink, "NCCL_MNNVL_ENABLE="), "1");
}

static bool disables_multi_node_nvlink(const char *settings)
{
    CLEANUP(strings_free) struct strings environment = strings_split(settings, " ");
    return is_multi_node_nvlink_disabled(&(struct worker_config){.environment = environment});
}

TEST(the_last_setting_of_env_can_disable_multi_node_nvlink)
{
    assert_false(disables_multi_node_nvlink("A=1"));
    assert_true(disables_multi_node_nvlink("NCCL_MNNVL_ENABLE=0"));
    assert_true(disables_multi_node_nvlink("NCCL_P2P_DISABLE=1"));
    assert_false(disables_multi_node_nvlink("NCCL_MNNVL_ENABLE=0 NCCL_MNNVL_ENABLE"));
}

TEST(only_the_retry_without_gpudirect_shortens_the_infiniband_timeout)
{
    CLEANUP(strings_free)
    struct strings first = build_environment("NCCL_IB_TIMEOUT=22", false, FEATURE_NONE);
    CLEANUP(strings_free)
    struct strings retry = build_environment("NCCL_IB_TIMEOUT=22", false, FEATURE_GDR);
    assert_string_equal(find_value(&first, "NCCL_IB_TIMEOUT="), "22");
    assert_string_equal(find_value(&retry, "NCCL_IB_TIMEOUT="), "16");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(env_overrides_defaults_but_not_required_settings),
        cmocka_unit_test(placeholders_name_the_node_and_the_gpu),
        cmocka_unit_test(a_cgroup_renumbers_the_visible_gpus),
        cmocka_unit_test(a_single_visible_gpu_is_device_0),
        cmocka_unit_test(multi_node_nvlink_is_off_unless_the_start_uses_it),
        cmocka_unit_test(the_last_setting_of_env_can_disable_multi_node_nvlink),
        cmocka_unit_test(only_the_retry_without_gpudirect_shortens_the_infiniband_timeout),
    };
    return RUN_TESTS(tests);
}
