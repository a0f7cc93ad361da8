/* Start-up of the subcommands that submit probe jobs. */
#include "cli/admin/context.h"

#include <signal.h>
#include <unistd.h>

#include "cli/admin/configless.h"
#include "common/suggestion.h"

static volatile sig_atomic_t is_interrupted;

static void handle_interrupt(int)
{
    is_interrupted = true;
}

/* The command must not die at once, as it may have to restore a drain or end a reservation. */
static void install_interrupt_handlers(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    struct sigaction action = {.sa_handler = handle_interrupt, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &action, nullptr);
}

bool is_command_interrupted(void)
{
    return is_interrupted;
}

[[nodiscard]] static bool check_preconditions(const struct slurm_conf *conf, const char *partition,
                                              struct error *error)
{
    if (conf->errors.count > 0)
        return error_set(error, "%s", conf->errors.items[0]);
    if (partition && !strings_contain(&conf->partitions, partition)) {
        AUTO_FREE char *message = format_unknown_name("partition", partition, &conf->partitions);
        return error_set(error, "%s", message);
    }
    return geteuid() == 0 ||
           error_set(error, "run this as root, as it manages nodes and submits jobs as JobUser");
}

bool check_partition_is_up(const struct admin_context *context, const char *partition,
                           struct error *error)
{
    return get_partition_max_nodes(&context->table, partition) > 0 ||
           error_set(error, "the partition %s is not up", partition);
}

enum exit_status load_admin_context(struct admin_context *context, const char *partition)
{
    fetch_missing_slurm_conf();
    config_load(&context->conf, slurm_conf_get_default_path());
    struct error error;
    if (!check_preconditions(&context->conf, partition, &error)) {
        log_error("%s", error.message);
        return EXIT_STATUS_BAD_INPUT;
    }
    slurm_init(slurm_conf_get_default_path());
    if (!load_node_table(&context->table, &error) ||
        (partition && !check_partition_is_up(context, partition, &error))) {
        log_error("%s", error.message);
        return EXIT_STATUS_UNKNOWN;
    }
    install_interrupt_handlers();
    return EXIT_STATUS_PASS;
}

void admin_context_free(struct admin_context *context)
{
    node_table_free(&context->table);
    slurm_conf_free(&context->conf);
}
