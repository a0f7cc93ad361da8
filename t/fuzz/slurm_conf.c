/* Fuzzes the reader of slurm.conf and its includes, and the directives in them. */
#include "policy/config/directives.h"
#include "t/fuzz/fuzz.h"

static void assert_settings_valid(const struct slurm_conf *conf, const char *partition)
{
    CLEANUP(settings_free) struct settings settings = config_resolve_settings(conf, partition, 4);
    assert(settings.timeout_seconds > 0 && settings.tolerance > 0 && settings.tolerance < 1);
    assert(*settings.state_dir == '/');
    for (int i = 0; i < settings.thresholds.count; i++) {
        const struct threshold *threshold = &settings.thresholds.items[i];
        assert(threshold->test < TEST_COUNT && threshold->min_value >= 0);
        assert(threshold->node_count.low <= threshold->node_count.high);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    set_mock_files(data, size);
    CLEANUP(slurm_conf_free) struct slurm_conf conf = {};
    config_load(&conf, "slurm.conf");
    for (int i = 0; i < conf.errors.count; i++)
        assert_one_line(conf.errors.items[i]);
    for (int i = 0; i < conf.partitions.count; i++)
        assert_settings_valid(&conf, conf.partitions.items[i]);
    assert_settings_valid(&conf, "");
    return 0;
}
