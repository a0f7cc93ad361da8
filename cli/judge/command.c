/* `nccl-check judge`: checks a log of nccl-tests against the thresholds, and explains NCCL's
 * messages in it. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/judge/output.h"
#include "cli/judge/threshold_loader.h"

enum { READ_BUFFER_BYTES = 1 << 16 };

static const char usage[] =
    "Usage: nccl-check judge [-f FILE] [-p PARTITION] [--collective NAME] [--json] LOG\n"
    "Checks the output of nccl-tests against the thresholds in slurm.conf, and explains\n"
    "NCCL's messages. LOG may be - for standard input. It needs no Slurm and no GPU.\n\n"
    "  -f, --file=FILE            Read thresholds from FILE (default: $SLURM_CONF, else\n"
    "                             " DEFAULT_SLURM_CONF ", else no thresholds)\n"
    "  -p, --partition=PARTITION  Use this partition's thresholds\n"
    "      --collective=NAME      The collective of runs that do not name theirs\n"
    "      --json                 Print JSON\n"
    "  -h, --help                 Print this text\n\n"
    "Exit status: 0 pass, 1 fail, 2 invalid usage or input, 3 unknown.\n";

struct judge_options {
    const char *conf_path; /* null for the default */
    const char *partition; /* null if it is not given */
    enum collective collective;
    bool as_json;
    const char *log_path; /* "-" for standard input */
};

[[nodiscard]] static bool parse_log_stream(struct perf_log *log, FILE *stream, struct error *error)
{
    struct stat file_status;
    if (fstat(fileno(stream), &file_status) == 0 && S_ISREG(file_status.st_mode) &&
        !validate_perf_log_size((uint64_t)file_status.st_size, error))
        return false;
    char buffer[READ_BUFFER_BYTES];
    while (!feof(stream)) {
        size_t size = fread(buffer, 1, sizeof buffer, stream);
        if (ferror(stream))
            return error_set(error, "%s", strerror(errno));
        if (!perf_log_feed(log, buffer, size, error))
            return false;
    }
    return perf_log_finish(log, error);
}

[[nodiscard]] static bool load_log(struct perf_log *log, const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return parse_log_stream(log, stdin, error) || error_wrap(error, "standard input");
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set_code(error, errno, "%s", path);
    bool is_parsed = parse_log_stream(log, file, error);
    fclose(file);
    return is_parsed || error_wrap(error, "%s", path);
}

static enum exit_status evaluate_log(const struct judge_options *options)
{
    CLEANUP(perf_parameters_free)
    struct perf_parameters parameters = {.default_collective = options->collective};
    CLEANUP(perf_log_free) struct perf_log log = {};
    struct error error;
    if (!load_site_thresholds(&parameters, options->conf_path, options->partition, &error) ||
        !load_log(&log, options->log_path, &error)) {
        log_error("%s", sanitize_text(error.message));
        return EXIT_STATUS_BAD_INPUT;
    }
    CLEANUP(perf_report_free) struct perf_report report = create_perf_report(&log, &parameters);
    if (options->as_json)
        print_json(&perf_report_schema, &report);
    else
        print_perf_report(&report);
    return get_verdict_exit_status(report.verdict);
}

[[nodiscard]] static bool parse_collective_option(const char *name, enum collective *collective,
                                                  struct error *error)
{
    *collective = find_collective(name, strlen(name));
    if (*collective != COLLECTIVE_UNKNOWN)
        return true;
    AUTO_FREE char *valid_names = nullptr;
    for (int i = COLLECTIVE_UNKNOWN + 1; collective_names[i]; i++)
        xappend(&valid_names, "%s%s", valid_names ? ", " : "", collective_names[i]);
    return error_set(error, "%s: no such collective; give one of %s", name, or_empty(valid_names));
}

static enum exit_status run_judge(int argc, char **argv)
{
    static const struct option long_options[] = {
        {"file", required_argument, nullptr, 'f'},
        {"partition", required_argument, nullptr, 'p'},
        {"collective", required_argument, nullptr, 'c'},
        {"json", no_argument, nullptr, 'j'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    struct judge_options options = {};
    struct error error;
    for (int option; (option = getopt_long(argc, argv, "f:p:h", long_options, nullptr)) != -1;) {
        if (option == 'f')
            options.conf_path = optarg;
        else if (option == 'p')
            options.partition = optarg;
        else if (option == 'j')
            options.as_json = true;
        else if (option != 'c')
            return handle_help_option(option, usage, argv[0]);
        else if (!parse_collective_option(optarg, &options.collective, &error))
            return report_usage_error(argv[0], "%s", error.message);
    }
    if (argc - optind != 1)
        return report_usage_error(argv[0], "give one log, or - for standard input");
    options.log_path = argv[optind];
    return evaluate_log(&options);
}

const struct command judge_command = {
    "judge", "Check an nccl-tests log against the thresholds, and explain NCCL's messages",
    run_judge};
