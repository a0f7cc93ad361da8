/* nccl-check config: validates the directives, and prints what applies to each partition. */
#include "cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "cli/config/output.h"
#include "common/log.h"
#include "common/suggestion.h"
#include "policy/config/env_file.h"

static const char usage[] =
    "Usage: nccl-check config [-f FILE] [-p PARTITION] [--json]\n"
    "Validate the #NcclCheck directives in slurm.conf and its includes, and print each\n"
    "partition's settings, thresholds and missing thresholds. Slurm need not be running.\n\n"
    "  -f, --file=FILE            Read FILE (default: $SLURM_CONF, else " DEFAULT_SLURM_CONF ")\n"
    "  -p, --partition=PARTITION  Show this partition only\n"
    "      --json                 Print JSON\n"
    "  -h, --help                 Print this text\n\n"
    "Exit status: 0 valid, 2 invalid usage or input.\n";

struct config_options {
    const char *path;
    const char *partition; /* null: all */
    bool as_json;
};

static void add_shell_syntax_warnings(const char *location, const struct strings *assignments,
                                      struct strings *warnings)
{
    for (int i = 0; i < assignments->count; i++) {
        const char *assignment = assignments->items[i];
        if (strpbrk(assignment, "$`"))
            strings_add(warnings,
                        xformat("%s: %.*s is taken as written: no shell expands it", location,
                                (int)get_variable_name_length(assignment), assignment));
    }
}

/* Expands one Env or EnvFile `entry` of the directive at `location`, as the gate will. */
static void validate_environment_entry(struct slurm_conf *conf, const char *location, char *entry,
                                       struct strings *warnings)
{
    if (is_env_file(entry) && access(entry, R_OK) != 0) {
        strings_add(warnings,
                    xformat("%s: EnvFile %s is not checked here (%s); every node needs it",
                            location, entry, strerror(errno)));
        return;
    }
    CLEANUP(strings_free) struct strings assignments = {};
    struct error error;
    if (expand_environment(&(struct strings){&entry, 1}, &assignments, &error))
        add_shell_syntax_warnings(is_env_file(entry) ? entry : location, &assignments, warnings);
    else
        slurm_conf_add_error(conf, location, "%s", error.message);
}

/* Finds the errors that would otherwise appear only when a job starts. */
static void validate_runtime_requirements(struct slurm_conf *conf, struct strings *warnings)
{
    for (int i = 0; i < conf->directive_count; i++) {
        const struct directive *directive = &conf->directives[i];
        CLEANUP(strings_free) struct strings entries = directive_get_environment(directive);
        for (int entry_index = 0; entry_index < entries.count; entry_index++)
            validate_environment_entry(conf, directive->location, entries.items[entry_index],
                                       warnings);
    }
    if (conf->partitions.count == 0)
        strings_add(warnings, xstrdup("the file defines no partition: is it a slurm.conf?"));
    struct error error;
    if (!slurm_conf_validate_prolog_flags(conf, &error))
        strings_add(warnings, xstrdup(error.message));
    if (slurm_conf_has_flag(conf, "PrologFlags", "RunInJob"))
        strings_add(warnings, xstrdup("with PrologFlags=RunInJob, the check needs gate=script"));
}

static struct config_summary summarize_config(const struct config_options *options)
{
    struct config_summary summary = {.path = xstrdup(options->path)};
    CLEANUP(slurm_conf_free) struct slurm_conf conf = {};
    config_load(&conf, options->path);
    if (conf.errors.count == 0)
        validate_runtime_requirements(&conf, &summary.warnings);
    const char *partition = options->partition;
    if (conf.errors.count == 0 && partition && !strings_contain(&conf.partitions, partition))
        strings_add(&conf.errors, format_unknown_name("partition", partition, &conf.partitions));
    summary.directive_count = conf.directive_count;
    summary.errors = STEAL(conf.errors);
    summary.is_valid = summary.errors.count == 0;
    for (int i = 0; summary.is_valid && i < conf.partitions.count; i++)
        if (!partition || strcmp(partition, conf.partitions.items[i]) == 0)
            *PUSH(summary.partitions, summary.partition_count) =
                summarize_partition(&conf, conf.partitions.items[i]);
    return summary;
}

static enum exit_status print_config(const struct config_options *options)
{
    CLEANUP(config_summary_free) struct config_summary summary = summarize_config(options);
    if (options->as_json)
        print_json(&config_summary_schema, &summary);
    else if (summary.is_valid)
        print_config_summary(&summary);
    for (int i = 0; i < summary.warnings.count; i++)
        log_warning("%s", summary.warnings.items[i]);
    for (int i = 0; i < summary.errors.count; i++)
        log_error("%s", summary.errors.items[i]);
    if (summary.errors.count == SLURM_CONF_MAX_ERROR_COUNT)
        log_error("stopped after %d errors", SLURM_CONF_MAX_ERROR_COUNT);
    return summary.is_valid ? EXIT_STATUS_PASS : EXIT_STATUS_BAD_INPUT;
}

static enum exit_status run_config(int argc, char **argv)
{
    static const struct option long_options[] = {
        {"file", required_argument, nullptr, 'f'},
        {"partition", required_argument, nullptr, 'p'},
        {"json", no_argument, nullptr, 'j'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    struct config_options options = {.path = slurm_conf_get_default_path()};
    for (int option; (option = getopt_long(argc, argv, "f:p:h", long_options, nullptr)) != -1;) {
        if (option == 'f')
            options.path = optarg;
        else if (option == 'p')
            options.partition = optarg;
        else if (option == 'j')
            options.as_json = true;
        else
            return handle_help_option(option, usage, argv[0]);
    }
    if (optind < argc)
        return report_usage_error(argv[0], "%s: give a file with -f, or a partition with -p",
                                  argv[optind]);
    return print_config(&options);
}

const struct command config_command = {
    "config", "Validate the #NcclCheck directives, and show each partition's settings", run_config};
