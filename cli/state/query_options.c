/* Parses the command line of show and history. */
#include "cli/state/query_options.h"

#include <getopt.h>

#include "policy/config/slurm_conf.h"

void log_sanitized(enum log_level level, const char *message)
{
    AUTO_FREE char *sanitized = sanitize_text(xstrdup(message));
    log_message(level, "%s", sanitized);
}

enum exit_status report_input_error(const struct error *error)
{
    log_sanitized(LOG_LEVEL_ERROR, error->message);
    return EXIT_STATUS_BAD_INPUT;
}

enum exit_status run_state_query(int argc, char **argv, const char *usage,
                                 enum exit_status (*handler)(const struct state_query *query))
{
    int is_html = false, is_json = false;
    const struct option long_options[] = {
        {"file", required_argument, nullptr, 'f'}, {"partition", required_argument, nullptr, 'p'},
        {"html", no_argument, &is_html, true},     {"json", no_argument, &is_json, true},
        {"help", no_argument, nullptr, 'h'},       {},
    };
    CLEANUP(state_query_free)
    struct state_query query = {.conf_path = slurm_conf_get_default_path()};
    for (int option; (option = getopt_long(argc, argv, "f:p:h", long_options, nullptr)) != -1;) {
        if (option == 'f') {
            query.conf_path = optarg;
            query.is_conf_path_given = true;
        } else if (option == 'p') {
            query.partition = optarg;
        } else if (option != 0) {
            return handle_help_option(option, usage, argv[0]);
        }
    }
    if (is_html && is_json)
        return report_usage_error(argv[0], "give --html or --json, not both");
    if (argc - optind > 1)
        return report_usage_error(argv[0], "%s: give only one argument", argv[optind + 1]);
    query.argument = argv[optind];
    if (!is_json)
        query.renderer = is_html ? &html_renderer : &terminal_renderer;
    struct error error;
    if (!state_query_resolve_directories(&query, &error))
        return report_input_error(&error);
    return handler(&query);
}
