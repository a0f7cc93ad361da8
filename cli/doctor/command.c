/* nccl-check doctor: diagnoses an installation, and says how to fix it. This file has the options
 * and the order of the checks. */
#include <getopt.h>

#include "cli/admin/configless.h"
#include "cli/doctor/checks.h"
#include "common/gpu_devices.h"

static const char usage[] =
    "Usage: nccl-check doctor [-p PARTITION] [--json]\n"
    "Diagnoses slurm.conf and the installation on this machine, and says how to fix them.\n\n"
    "  -p, --partition=PARTITION  As root: also diagnose each idle node of the partition, and run\n"
    "                             a health check there as a dry run, which drains nothing\n"
    "      --json                 Print JSON\n"
    "  -h, --help                 Print this text\n\n"
    "Exit status: 0 no error, 1 an error, 2 invalid usage or input.\n";

/* The undocumented option --this-node, with which check_partition_nodes() runs doctor on each node.
 */
static enum exit_status run_node_checks(struct doctor_context *context)
{
    check_plugin(context);
    check_local_node(context);
    print_node_response(getenv("SLURMD_NODENAME"), &context->findings);
    return EXIT_STATUS_PASS;
}

static enum exit_status run_all_checks(struct doctor_context *context, bool as_json)
{
    check_slurm_conf(context);
    check_plugin(context);
    bool is_controller_up = context->conf.partitions.count > 0 && check_controller(context);
    CLEANUP(strings_free) struct strings local_gpus = list_installed_gpus();
    if (context->partition && is_controller_up && context->conf.errors.count == 0) {
        enum exit_status status = check_partition_nodes(context);
        if (status != EXIT_STATUS_PASS)
            return status;
    } else if (local_gpus.count > 0) {
        check_local_node(context);
    } else if (!context->partition) {
        add_warning_finding(&context->findings, "nodes", "run nccl-check doctor -p PARTITION",
                            "this machine has no GPU, so no GPU node was checked");
    }
    print_doctor_findings(&context->findings, as_json);
    return has_error_finding(&context->findings) ? EXIT_STATUS_FAIL : EXIT_STATUS_PASS;
}

static void doctor_context_free(struct doctor_context *context)
{
    slurm_conf_free(&context->conf);
    doctor_findings_free(&context->findings);
}

static enum exit_status run_doctor(int argc, char **argv)
{
    static const struct option options[] = {
        {"partition", required_argument, nullptr, 'p'},
        {"this-node", no_argument, nullptr, 'T'},
        {"json", no_argument, nullptr, 'j'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    CLEANUP(doctor_context_free) struct doctor_context context = {};
    bool as_json = false, is_this_node_only = false;
    for (int option; (option = getopt_long(argc, argv, "p:h", options, nullptr)) != -1;)
        if (option == 'p')
            context.partition = optarg;
        else if (option == 'j')
            as_json = true;
        else if (option == 'T')
            is_this_node_only = true;
        else
            return handle_help_option(option, usage, argv[0]);
    if (optind < argc)
        return report_usage_error(argv[0], "%s: give a partition with -p", argv[optind]);
    fetch_missing_slurm_conf();
    context.conf_path = slurm_conf_get_default_path();
    config_load(&context.conf, context.conf_path);
    return is_this_node_only ? run_node_checks(&context) : run_all_checks(&context, as_json);
}

const struct command doctor_command = {"doctor", "Diagnose the installation, and say how to fix it",
                                       run_doctor};
