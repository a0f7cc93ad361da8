/* Tests the resolution of directives into the settings of one job, and the table of keys. */
#include "t/unit/lib/support.h"

/* Returns the resolved settings without their strings and lists, so they need not be freed. */
static struct settings resolve_scalar_settings(const char *lines, const char *partition,
                                               int node_count)
{
    struct settings scalars = resolve_conf_lines(lines, partition, node_count);
    settings_free(&scalars);
    return scalars;
}

static int get_max_drain_count(const char *lines, int partition_node_count)
{
    CLEANUP(settings_free) struct settings settings = resolve_scalar_settings(lines, "gpu", 0);
    return settings_get_max_drain_count(&settings, partition_node_count);
}

TEST(defaults_disable_checks_and_draining)
{
    CLEANUP(settings_free) struct settings settings = resolve_scalar_settings("", "gpu", 2);
    assert_int_equal(settings.prolog_level, LEVEL_OFF);
    assert_int_equal(settings.action, ACTION_MODE_REPORT);
    assert_false(settings.allow_off);
    assert_doubles_equal(settings.tolerance, 0.15);
    assert_doubles_equal(settings.timeout_seconds, 60);
}

TEST(threshold_enables_draining_unless_action_is_set)
{
    const char *lines = "#NcclCheck PartitionName=gpu Test=rail MinBusBW=1";
    assert_int_equal(resolve_scalar_settings(lines, "gpu", 2).action, ACTION_MODE_DRAIN);
    assert_int_equal(resolve_scalar_settings(lines, "debug", 2).action, ACTION_MODE_REPORT);
    lines = "#NcclCheck Action=report\n#NcclCheck Test=rail MinBusBW=1";
    assert_int_equal(resolve_scalar_settings(lines, "gpu", 2).action, ACTION_MODE_REPORT);
    assert_int_equal(resolve_scalar_settings("#NcclCheck Test=rail MinBusBW=0", "gpu", 2).action,
                     ACTION_MODE_REPORT);
}

TEST(precedence_is_by_specificity_and_then_by_order)
{
    const char *lines = "#NcclCheck PartitionName=gpu NodeCount=8- Timeout=50\n"
                        "#NcclCheck PartitionName=gpu Timeout=30\n"
                        "#NcclCheck NodeCount=4- Timeout=40\n"
                        "#NcclCheck Timeout=10\n"
                        "#NcclCheck PartitionName=default Timeout=20\n";
    assert_doubles_equal(resolve_scalar_settings(lines, "debug", 2).timeout_seconds, 20);
    assert_doubles_equal(resolve_scalar_settings(lines, "gpu", 0).timeout_seconds, 30);
    assert_doubles_equal(resolve_scalar_settings(lines, "gpu", 3).timeout_seconds, 30);
    assert_doubles_equal(resolve_scalar_settings(lines, "gpu", 4).timeout_seconds, 40);
    assert_doubles_equal(resolve_scalar_settings(lines, "gpu", 8).timeout_seconds, 50);
}

TEST(partition_list_matches_whole_names)
{
    const char *lines = "#NcclCheck PartitionName=gpu,debug AllowOff=YES";
    assert_true(resolve_scalar_settings(lines, "gpu", 1).allow_off);
    assert_true(resolve_scalar_settings(lines, "debug", 1).allow_off);
    assert_false(resolve_scalar_settings(lines, "gpu2", 1).allow_off);
    assert_false(resolve_scalar_settings(lines, "de", 1).allow_off);
}

TEST(environment_is_ordered_from_general_to_specific)
{
    CLEANUP(settings_free)
    struct settings settings =
        resolve_conf_lines("#NcclCheck PartitionName=gpu Env=A=2\n"
                           "#NcclCheck Env=A=1 EnvFile=/etc/x Env=B==mlx5_%g",
                           "gpu", 1);
    assert_strings(&settings.environment, "A=1|/etc/x|B==mlx5_%g|A=2");
}

TEST(max_drain_is_a_count_or_a_percentage_of_at_least_one_node)
{
    assert_int_equal(get_max_drain_count("", 4), 1);
    assert_int_equal(get_max_drain_count("", 128), 12);
    assert_int_equal(get_max_drain_count("#NcclCheck MaxDrain=29%", 100), 29);
    assert_int_equal(get_max_drain_count("#NcclCheck MaxDrain=3", 128), 3);
    assert_int_equal(get_max_drain_count("#NcclCheck MaxDrain=0", 128), 0);
    assert_int_equal(get_max_drain_count("#NcclCheck MaxDrain=0%", 128), 0);
}

TEST(valid_pairs_apply_beside_an_invalid_one)
{
    CLEANUP(slurm_conf_free)
    struct slurm_conf conf = load_conf_lines("#NcclCheck Prolog=quick Timeout=soon");
    CLEANUP(settings_free) struct settings settings = config_resolve_settings(&conf, "gpu", 1);
    assert_int_equal(conf.errors.count, 1);
    assert_int_equal(settings.prolog_level, LEVEL_QUICK);
    assert_doubles_equal(settings.timeout_seconds, 60);
}

TEST(job_credentials_depend_on_partition_and_not_on_node_count)
{
    const char *lines = "#NcclCheck JobUser=checker\n"
                        "#NcclCheck PartitionName=gpu JobAccount=ops JobQOS=health";
    CLEANUP(settings_free) struct settings gpu = resolve_conf_lines(lines, "gpu", 2);
    CLEANUP(settings_free) struct settings debug = resolve_conf_lines(lines, "debug", 2);
    assert_string_equal(gpu.job_qos, "health");
    assert_string_equal(debug.job_user, "checker");
    assert_null(debug.job_account);

    CLEANUP(slurm_conf_free)
    struct slurm_conf conf =
        load_conf_lines("#NcclCheck NodeCount=2 JobUser=a\n#NcclCheck JobQOS=a,b");
    assert_int_equal(conf.errors.count, 2);
    assert_contains(conf.errors.items[0], "NodeCount cannot restrict JobUser");
    assert_contains(conf.errors.items[1], "give one name");
}

static void collect_node_line(const char *hostlist, const char *value, void *lines)
{
    strings_add(lines, xformat("%s=%s", hostlist, value));
}

TEST(node_line_inherits_from_the_latest_default)
{
    CLEANUP(slurm_conf_free)
    struct slurm_conf conf = load_conf_lines("NodeName=a CPUs=2\n"
                                             "NodeName=DEFAULT Gres=gpu:8\n"
                                             "NodeName=DEFAULT CPUs=64\n"
                                             "NodeName=b[1-2] \\\n CPUs=8 # Gres=gpu:1\n"
                                             "nodename=c gres=\"gpu:h100:4,nic:1\"");
    CLEANUP(strings_free) struct strings lines = {};
    slurm_conf_visit_nodes(&conf, "Gres", collect_node_line, &lines);
    assert_strings(&lines, "a=|b[1-2]=gpu:8|c=gpu:h100:4,nic:1");
}

static bool has_valid_prolog_flags(const char *lines)
{
    CLEANUP(slurm_conf_free) struct slurm_conf conf = load_conf_lines(lines);
    struct error error;
    bool is_valid = slurm_conf_validate_prolog_flags(&conf, &error);
    if (!is_valid)
        assert_contains(error.message, "needs PrologFlags=Alloc");
    return is_valid;
}

TEST(prolog_flags_must_have_or_imply_alloc)
{
    assert_true(has_valid_prolog_flags("prologflags = serial,alloc"));
    assert_true(has_valid_prolog_flags("PrologFlags=Contain"));
    assert_true(has_valid_prolog_flags("PrologFlags=NoHold"));
    assert_true(has_valid_prolog_flags("PrologFlags=DeferBatch"));
    assert_false(has_valid_prolog_flags("#PrologFlags=Alloc"));
    assert_false(has_valid_prolog_flags("PrologFlags=Serial"));
    assert_true(has_valid_prolog_flags("PrologFlags=RunInJob"));
}

TEST(prolog_timeout_overrides_prolog_epilog_timeout)
{
    CLEANUP(slurm_conf_free)
    struct slurm_conf conf = load_conf_lines("PrologTimeout=30\nPrologEpilogTimeout=90");
    assert_int_equal(slurm_conf_get_script_timeout(&conf, "PrologTimeout"), 30);
    assert_int_equal(slurm_conf_get_script_timeout(&conf, "EpilogTimeout"), 90);
    CLEANUP(slurm_conf_free) struct slurm_conf general = load_conf_lines("PrologEpilogTimeout=90");
    assert_int_equal(slurm_conf_get_script_timeout(&general, "PrologTimeout"), 90);
}

TEST(each_default_is_valid)
{
    CLEANUP(settings_free) struct settings settings = {};
    for (const struct directive_key *key = directive_keys; key->name; key++) {
        struct error error;
        if (key->default_text &&
            !key->type->parse(key->default_text, (char *)&settings + key->offset, &error))
            fail_msg("%s=%s: %s", key->name, key->default_text, error.message);
    }
    assert_true(settings.uses_baselines && settings.writes_comments);
}

TEST(each_key_is_unique_and_each_setting_can_be_printed)
{
    for (const struct directive_key *key = directive_keys; key->name; key++) {
        assert_ptr_equal(find_directive_key(key->name), key);
        assert_null(find_metric_by_threshold_key(key->name));
        assert_true(key->role != KEY_ROLE_SETTING || (key->json_key && key->type->format));
    }
}

TEST(each_scheduled_test_accepts_the_threshold_key_of_its_metric)
{
    for (enum test test = 0; test < TEST_COUNT; test++) {
        const struct test_descriptor *descriptor = get_test(test);
        if (descriptor->schedule == SCHEDULE_NEVER)
            continue;
        AUTO_FREE char *line =
            xformat("#NcclCheck Test=%s %s=7", descriptor->name, descriptor->metric->threshold_key);
        CLEANUP(settings_free) struct settings settings = resolve_conf_lines(line, "gpu", 2);
        assert_int_equal(settings.thresholds.count, 1);
        assert_int_equal(settings.thresholds.items[0].test, test);
        assert_doubles_equal(settings.thresholds.items[0].min_value, 7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_disable_checks_and_draining),
        cmocka_unit_test(threshold_enables_draining_unless_action_is_set),
        cmocka_unit_test(precedence_is_by_specificity_and_then_by_order),
        cmocka_unit_test(partition_list_matches_whole_names),
        cmocka_unit_test(environment_is_ordered_from_general_to_specific),
        cmocka_unit_test(max_drain_is_a_count_or_a_percentage_of_at_least_one_node),
        cmocka_unit_test(valid_pairs_apply_beside_an_invalid_one),
        cmocka_unit_test(job_credentials_depend_on_partition_and_not_on_node_count),
        cmocka_unit_test(node_line_inherits_from_the_latest_default),
        cmocka_unit_test(prolog_flags_must_have_or_imply_alloc),
        cmocka_unit_test(prolog_timeout_overrides_prolog_epilog_timeout),
        cmocka_unit_test(each_default_is_valid),
        cmocka_unit_test(each_key_is_unique_and_each_setting_can_be_printed),
        cmocka_unit_test(each_scheduled_test_accepts_the_threshold_key_of_its_metric),
    };
    return RUN_TESTS(tests);
}
