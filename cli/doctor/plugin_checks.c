/* Doctor's checks of plugstack.conf, of the files that it refers to, and of how the gate starts. */
#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "common/file.h"
#include "common/subprocess.h"
#include "policy/config/lexer.h"
#include "runner/protocol/job_state.h"

#define CHECK_NAME "plugstack"
#define PLUGIN_FILE "nccl_check.so"
#define GATE_FILE "nccl-check-gate"

enum { MAX_FILE_BYTES = 1 << 20, MAX_INCLUDE_DEPTH = 8 };

/* The lines that load the plugin, in plugstack.conf and its includes. */
struct plugin_lines {
    int count;
    /* From the last of them. */
    char *plugin_path;
    bool is_required, has_gate_in_script;
};

static void plugin_lines_free(struct plugin_lines *lines)
{
    free(lines->plugin_path);
}

/* Returns `path`, resolved against the directory of `base_file`. The caller frees it. */
static char *resolve_path(const char *base_file, const char *path)
{
    AUTO_FREE char *base_copy = xstrdup(base_file);
    return *path == '/' ? xstrdup(path) : xformat("%s/%s", dirname(base_copy), path);
}

/* Returns the content of the file at `path`, or null if it cannot be read. The caller frees it. */
static char *read_optional_file(const char *path)
{
    char *text = nullptr;
    struct error ignored_error;
    return read_file(path, MAX_FILE_BYTES, &text, nullptr, &ignored_error) ? text : nullptr;
}

static void parse_plugstack_file(struct plugin_lines *lines, const char *path, int depth);

/* A line is "include PATTERN", or "required|optional PLUGIN [ARGUMENT]...". */
static void parse_plugstack_line(struct plugin_lines *lines, const char *path, char *line,
                                 int depth)
{
    line[strcspn(line, "#")] = '\0';
    CLEANUP(strings_free) struct strings tokens = strings_split(line, BLANK_CHARACTERS);
    if (tokens.count < 2)
        return;
    if (strcasecmp(tokens.items[0], "include") == 0) {
        AUTO_FREE char *pattern = resolve_path(path, tokens.items[1]);
        CLEANUP(globfree) glob_t files = {};
        glob(pattern, 0, nullptr, &files);
        for (size_t i = 0; i < files.gl_pathc; i++)
            parse_plugstack_file(lines, files.gl_pathv[i], depth + 1);
    } else if (strstr(tokens.items[1], PLUGIN_FILE)) {
        lines->count++;
        replace_text(&lines->plugin_path, tokens.items[1]);
        lines->is_required = strcasecmp(tokens.items[0], "required") == 0;
        lines->has_gate_in_script = false;
        for (int i = 2; i < tokens.count; i++)
            lines->has_gate_in_script |= strcasecmp(tokens.items[i], GATE_IN_SCRIPT) == 0;
    }
}

static void parse_plugstack_file(struct plugin_lines *lines, const char *path, int depth)
{
    AUTO_FREE char *text = depth < MAX_INCLUDE_DEPTH ? read_optional_file(path) : nullptr;
    CLEANUP(strings_free) struct strings file_lines = strings_split(or_empty(text), "\n");
    for (int i = 0; i < file_lines.count; i++)
        parse_plugstack_line(lines, path, file_lines.items[i], depth);
}

/* Fails if the plugin at `plugin_path`, or one of the programs in its directory, is missing. */
[[nodiscard]] static bool check_installed_files(const char *plugin_path, struct error *error)
{
    static const char *const programs[] = {GATE_FILE, "nccl-check-pmix", "nccl-check-runner",
                                           "nccl-check-worker", "nccl-check-discover"};
    /* Slurm looks for a relative path in its plugin directory, which doctor may not know. */
    if (*plugin_path != '/')
        return true;
    char path[PATH_MAX];
    if (access(get_sibling_path(plugin_path, PLUGIN_FILE, path), R_OK) != 0)
        return error_set_code(error, errno, "%s", plugin_path);
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (access(get_sibling_path(plugin_path, programs[i], path), X_OK) != 0)
            return error_set(error, "%s is not in the directory of %s", programs[i], plugin_path);
    return true;
}

/* Exactly one of the plugin and the site's Prolog script must start the gate. */
static void check_gate_start(struct doctor_context *context, const struct plugin_lines *lines)
{
    struct doctor_findings *findings = &context->findings;
    const char *prolog = slurm_conf_get_setting(&context->conf, "Prolog");
    const char *flags = slurm_conf_get_setting(&context->conf, "PrologFlags");
    AUTO_FREE char *script = read_optional_file(prolog);
    bool prolog_runs_gate = strstr(prolog, GATE_FILE) || (script && strstr(script, GATE_FILE));
    if (strcasestr(flags, "RunInJob") && !lines->has_gate_in_script)
        add_error_finding(findings, CHECK_NAME,
                          "add " GATE_IN_SCRIPT ", and run " GATE_FILE " last in Prolog and Epilog",
                          "under RunInJob, Slurm skips the plugin's prolog");
    else if (lines->has_gate_in_script && !*prolog)
        add_error_finding(findings, CHECK_NAME,
                          "run " GATE_FILE " last in a Prolog, or remove " GATE_IN_SCRIPT,
                          GATE_IN_SCRIPT " is set, but there is no Prolog");
    else if (lines->has_gate_in_script && script && !prolog_runs_gate)
        add_warning_finding(findings, CHECK_NAME,
                            "with " GATE_IN_SCRIPT ", no job is checked unless the Prolog runs it",
                            "%s does not mention " GATE_FILE, prolog);
    else if (!lines->has_gate_in_script && prolog_runs_gate)
        add_warning_finding(findings, CHECK_NAME, "add " GATE_IN_SCRIPT " to the plugin's line",
                            "both the plugin and %s start the gate", prolog);
    else
        add_ok_finding(findings, CHECK_NAME, "%s", lines->plugin_path);
}

static void report_missing_plugin_line(struct doctor_findings *findings, const char *plugstack_path)
{
    char path[PATH_MAX];
    const char *plugin_path = get_sibling_path(nullptr, BIN_TO_PRIVATE "/" PLUGIN_FILE, path);
    AUTO_FREE char *real_path = realpath(plugin_path, nullptr);
    AUTO_FREE char *remediation =
        xformat("add the line: optional %s", real_path ? real_path : plugin_path);
    add_error_finding(findings, CHECK_NAME, remediation, "%s does not load the plugin",
                      plugstack_path);
}

void check_plugin(struct doctor_context *context)
{
    struct doctor_findings *findings = &context->findings;
    const char *setting = slurm_conf_get_setting(&context->conf, "PlugStackConfig");
    AUTO_FREE char *path = resolve_path(context->conf_path, *setting ? setting : "plugstack.conf");
    CLEANUP(plugin_lines_free) struct plugin_lines lines = {};
    parse_plugstack_file(&lines, path, 0);
    struct error error;
    if (lines.count == 0)
        report_missing_plugin_line(findings, path);
    else if (lines.count > 1)
        add_error_finding(findings, CHECK_NAME,
                          "keep one line; the package installs one in plugstack.conf.d",
                          "%s loads the plugin %d times", path, lines.count);
    else if (!check_installed_files(lines.plugin_path, &error))
        add_error_finding(findings, CHECK_NAME,
                          "install nccl-check on this machine, or correct the path", "%s",
                          error.message);
    else
        check_gate_start(context, &lines);
    if (lines.is_required)
        add_warning_finding(
            findings, CHECK_NAME,
            "make it optional, so that Slurm works where it is missing or out of date",
            "the plugin is required");
}
