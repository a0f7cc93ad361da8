/* nccl-check run: the check or a sweep as a job step, under Slurm's PMIx. It runs as the user and
 * with the user's environment, so it drains no node. */
#include "cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "cli/run/step_task.h"
#include "cli/run/sweep_output.h"
#include "common/clock.h"
#include "common/framing.h"
#include "common/log.h"
#include "policy/action/job_response.h"
#include "policy/config/job_options.h"
#include "policy/report/report_builder.h"
#include "policy/report/report_text.h"
#include "policy/report/report_update.h"
#include "spank/client/compat.h"
#include "spank/client/job_nodes.h"
#include "spank/client/topology.h"

static const char usage[] =
    "Usage: srun --mpi=pmix --ntasks-per-node=1 nccl-check run [quick|full] [--json]\n"
    "   or: srun --mpi=pmix --ntasks-per-node=1 nccl-check run --collective NAME [OPTION]...\n"
    "Checks the step's GPUs, or times one collective over them and prints nccl-tests' table.\n"
    "It needs no MPI, and drains nothing.\n\n"
    "      --collective=NAME      allreduce, alltoall, all_gather, reduce_scatter, broadcast\n"
    "                             or sendrecv\n"
    "  -b, --minbytes=SIZE        The first size (32M)\n"
    "  -e, --maxbytes=SIZE        The last size (32M)\n"
    "  -f, --stepfactor=N         Multiply the size by N,\n"
    "  -i, --stepbytes=SIZE       or else add this to it (1M)\n"
    "  -n, --iters=N              Timed operations at each size (20)\n"
    "  -w, --warmup_iters=N       Operations before those (1)\n"
    "  -g N                       Ignored: each task uses all its GPUs\n"
    "      --json                 Print JSON\n"
    "  -h, --help                 Print this text\n\n"
    "Exit status: 0 pass, 1 fail, 2 invalid usage or input, 3 unknown.\n";

/* The time that the leader's runner has after Timeout to send its report, and again to exit. */
static constexpr double RUNNER_GRACE_SECONDS = 10;
/* The same for another runner, which can exit only after the leader's. */
static constexpr double FOLLOWER_GRACE_SECONDS = 3 * RUNNER_GRACE_SECONDS;
/* A user's step that waits for the check has been created already, and cannot start once its
 * credential has expired. The check may use this fraction of the credential's lifetime. */
static constexpr double CREDENTIAL_LIFETIME_FRACTION = 0.6;

struct run_request {
    struct job_options options;
    struct sweep_options sweep;
    bool as_json;
    /* The plugin in srun has started this check before a user's step: see
     * spank/plugin/step_check.c. Standard output is then the reply to the plugin. */
    bool is_before_step;
    double start_time; /* a clock_now() value */
};

static bool is_sweep(const struct run_request *request)
{
    return request->sweep.collective != COLLECTIVE_UNKNOWN;
}

/* Fills `parameters`, which the caller frees. Fails if slurmctld cannot describe the nodes. */
[[nodiscard]] static bool load_check_parameters(const struct run_request *request,
                                                const struct job_step_task *task,
                                                struct check_parameters *parameters,
                                                struct error *error)
{
    slurm_init(nullptr);
    AUTO_FREE struct job_node *nodes = nullptr;
    CLEANUP(leaf_switch_map_free) struct leaf_switch_map switches = {};
    bool needs_topology = !is_sweep(request) && task->node_names.count > 1;
    if ((needs_topology &&
         !load_leaf_switch_map(getenv("SLURM_JOB_PARTITION"), &switches, error)) ||
        !load_job_nodes(&task->node_names, &task->configured_gres, &nodes, error))
        return false;
    *parameters = create_check_parameters(&task->settings, request->options.level,
                                          request->options.min_busbw);
    add_check_nodes(parameters, &task->node_names, nodes, &switches);
    if (is_sweep(request))
        sweep_add_steps(&request->sweep, parameters);
    return true;
}

static void write_user_report(const char *path, const struct report *report)
{
    AUTO_FREE char *text = format_report_file(report);
    FILE *file = fopen(path, "we");
    bool is_written = file && fputs(text, file) >= 0;
    if ((file && fclose(file) != 0) || !is_written)
        log_error("cannot write the report to %s: %s", path, strerror(errno));
}

/* Prints the verdict if the user's step may start, and otherwise "stop". */
static void reply_to_plugin(const struct job_options *options, const struct report *report)
{
    struct job_decision decision = decide_job_response(&(struct response_inputs){
        .verdict = report->verdict,
        .fault_domain = report->fault_domain,
        .has_hard_failure = report->has_hard_failure,
        .missed_user_threshold = report->is_below_user_threshold,
        .is_check_requested = true,
        .action_mode = ACTION_MODE_REPORT, /* this command takes no node out of service */
        .has_unflagged_node = report_count_flagged(report) < report->node_count,
        .on_fail = options->on_fail,
    });
    bool may_start = decision.response == JOB_RESPONSE_START;
    if (decision.note && may_start)
        log_warning("your step starts anyway");
    else if (decision.note)
        log_error("your step did not start");
    if (options->report_path)
        write_user_report(options->report_path, report);
    puts(may_start ? verdict_names[report->verdict] : "stop");
}

/* Adds the header to `report`, prints it, and returns the command's exit status. */
static enum exit_status print_report(const struct run_request *request, struct report *report)
{
    struct report_header header = {
        .job_id = (uint32_t)strtoul(or_empty(getenv("SLURM_JOB_ID")), nullptr, 10),
        .nodelist = getenv("SLURM_STEP_NODELIST"),
        .level = request->options.level,
    };
    report_set_header(report, &header, request->start_time);
    if (request->as_json) {
        print_json(&report_schema, report);
    } else {
        AUTO_FREE char *lines = format_report_lines(report);
        fprintf(request->is_before_step ? stderr : stdout, "%s\n", lines);
    }
    if (!request->is_before_step)
        return get_verdict_exit_status(report->verdict);
    reply_to_plugin(&request->options, report);
    return EXIT_STATUS_PASS;
}

static enum exit_status print_empty_report(const struct run_request *request,
                                           enum verdict_kind verdict, const char *summary)
{
    CLEANUP(report_free) struct report report = create_empty_report(verdict, summary);
    return print_report(request, &report);
}

/* Receives the runner's report or sweep, prints it, and sets `*status`. Fails, without any output,
 * if the runner sends neither. */
[[nodiscard]] static bool print_runner_results(const struct run_request *request,
                                               const struct job_step_task *task,
                                               const struct check_parameters *parameters,
                                               enum exit_status *status, struct error *error)
{
    int fd = task->runner.socket_fd;
    double deadline = clock_now() + task->settings.timeout_seconds + RUNNER_GRACE_SECONDS;
    CLEANUP(sweep_header_free) struct sweep_header header = {};
    if (is_sweep(request) &&
        !receive_message(fd, &sweep_header_schema, &header, nullptr, deadline, error))
        return error_wrap(error, "cannot receive the runner's sweep header");
    if (header.have_all_workers_started) {
        *status = print_sweep_results(&request->sweep, parameters, &header, fd, request->as_json);
        return true;
    }
    CLEANUP(report_free) struct report report = {};
    if (!receive_message(fd, &report_schema, &report, nullptr, deadline, error))
        return error_wrap(error, "cannot receive the runner's report");
    *status = print_report(request, &report);
    return true;
}

static enum exit_status run_leader_task(const struct run_request *request,
                                        struct job_step_task *task)
{
    CLEANUP(check_parameters_free) struct check_parameters parameters = {};
    struct error error;
    if (!load_check_parameters(request, task, &parameters, &error) ||
        !step_task_start_runner(task, &parameters, is_sweep(request), &error))
        return print_empty_report(request, VERDICT_UNKNOWN, error.message);
    enum exit_status status = EXIT_STATUS_UNKNOWN;
    bool has_results = print_runner_results(request, task, &parameters, &status, &error);
    /* The runner's wait status explains missing results better, so it may replace `error`. */
    bool has_exited_normally =
        step_task_wait_for_runner(task, clock_now() + RUNNER_GRACE_SECONDS, &error);
    if (!has_results)
        return print_empty_report(request, VERDICT_UNKNOWN, error.message);
    if (!has_exited_normally)
        log_error("%s", error.message);
    return status;
}

static enum exit_status run_follower_task(const struct run_request *request,
                                          struct job_step_task *task)
{
    double timeout = is_sweep(request) ? INFINITY : task->settings.timeout_seconds;
    struct error error;
    if (step_task_start_runner(task, nullptr, is_sweep(request), &error) &&
        step_task_wait_for_runner(task, clock_now() + timeout + FOLLOWER_GRACE_SECONDS, &error))
        return EXIT_STATUS_PASS;
    log_error("%s", error.message);
    return EXIT_STATUS_UNKNOWN;
}

/* The `reason` most likely applies to every task, so only rank 0 reports it. */
static enum exit_status report_check_not_run(const struct run_request *request, int rank,
                                             enum verdict_kind verdict, const char *reason)
{
    if (request->is_before_step)
        return rank == 0 ? print_empty_report(request, verdict, reason) : EXIT_STATUS_PASS;
    if (rank == 0)
        log_error("%s", reason);
    return EXIT_STATUS_BAD_INPUT;
}

static enum exit_status run_task(const struct run_request *request)
{
    CLEANUP(step_task_free) struct job_step_task task = {};
    struct error error;
    if (!step_task_load(&task, &error))
        return report_check_not_run(request, task.rank, VERDICT_UNKNOWN, error.message);
    if (task.gpu_indexes.count == 0)
        return report_check_not_run(request, task.rank, VERDICT_SKIPPED,
                                    "the step has no GPUs; request them with --gres");
    if (request->is_before_step)
        task.settings.timeout_seconds =
            MIN(task.settings.timeout_seconds,
                CREDENTIAL_LIFETIME_FRACTION * task.credential_lifetime_seconds);
    return task.rank == 0 ? run_leader_task(request, &task) : run_follower_task(request, &task);
}

/* Parses the arguments after the options into `request`, and validates the whole of it. */
[[nodiscard]] static bool parse_operands(struct run_request *request, bool has_sweep_options,
                                         int operand_count, char **operands, struct error *error)
{
    if (has_sweep_options && !is_sweep(request))
        return error_set(error, "a sweep needs --collective, such as --collective allreduce");
    if (operand_count > 1 ||
        (operand_count == 1 &&
         (has_sweep_options || !parse_level(operands[0], &request->options.level, error) ||
          request->options.level == LEVEL_OFF)))
        return error_set(error, "give either quick, full or --collective");
    return sweep_validate(&request->sweep, error);
}

static enum exit_status execute_run_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"collective", required_argument, nullptr, 'C'},
        {"minbytes", required_argument, nullptr, 'b'},
        {"maxbytes", required_argument, nullptr, 'e'},
        {"stepfactor", required_argument, nullptr, 'f'},
        {"stepbytes", required_argument, nullptr, 'i'},
        {"iters", required_argument, nullptr, 'n'},
        {"warmup_iters", required_argument, nullptr, 'w'},
        {"before-step", no_argument, nullptr, 'S'},
        {"json", no_argument, nullptr, 'j'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    struct run_request request = {DEFAULT_JOB_OPTIONS, DEFAULT_SWEEP, .start_time = clock_now()};
    bool has_sweep_options = false;
    struct error error;
    for (int option;
         (option = getopt_long(argc, argv, "b:e:f:g:i:n:w:h", options, nullptr)) != -1;) {
        if (option == 'h' || option == '?')
            return handle_help_option(option, usage, argv[0]);
        if (option == 'j') {
            request.as_json = true;
        } else if (option == 'S') {
            request.is_before_step = true;
            request.options = job_options_read_environment();
        } else if (option != 'g') {
            has_sweep_options = true;
            if (!sweep_parse_option(&request.sweep, option, optarg, &error))
                return report_usage_error(argv[0], "%s: %s", optarg, error.message);
        }
    }
    if (!parse_operands(&request, has_sweep_options, argc - optind, argv + optind, &error))
        return report_usage_error(argv[0], "%s", error.message);
    return run_task(&request);
}

const struct command run_command = {
    .name = "run",
    .summary = "Under srun --mpi=pmix: the check, or a sweep with nccl-tests' table",
    .run = execute_run_command,
};
