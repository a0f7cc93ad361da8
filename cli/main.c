/* The entry point of the nccl-check command, which dispatches to a subcommand. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "common/suggestion.h"

#define PROGRAM_NAME "nccl-check"

/* In the order of the help text. */
static const struct command *const commands[] = {
    &doctor_command, &config_command,  &calibrate_command, &scan_command,  &recheck_command,
    &show_command,   &history_command, &run_command,       &judge_command,
};

static void print_usage(FILE *stream)
{
    fputs("Usage: nccl-check COMMAND [OPTION]...\n"
          "Administers the GPU and NCCL health check that runs before Slurm jobs.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nOptions:\n"
          "  -h, --help     Print this text; after COMMAND, print the help for that command\n"
          "  -V, --version  Print the version\n\n"
          "Exit status: 0 pass or valid, 1 fail, 2 invalid usage or input, 3 unknown.\n",
          stream);
}

static enum exit_status run_subcommand(const struct command *command, int argc, char **argv)
{
    AUTO_FREE char *program = xformat(PROGRAM_NAME " %s", command->name);
    argv[0] = program;
    return command->run(argc, argv);
}

static enum exit_status report_unknown_argument(const char *argument)
{
    CLEANUP(strings_free) struct strings names = {};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        strings_add(&names, xstrdup(commands[i]->name));
    AUTO_FREE char *message =
        format_unknown_name(*argument == '-' ? "option" : "command", argument, &names);
    log_error("%s", message);
    return print_help_hint(PROGRAM_NAME);
}

static enum exit_status dispatch_command(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_STATUS_BAD_INPUT;
    }
    const char *argument = argv[1];
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0 ||
        strcmp(argument, "help") == 0) {
        print_usage(stdout);
        return EXIT_STATUS_PASS;
    }
    if (strcmp(argument, "--version") == 0 || strcmp(argument, "-V") == 0) {
        puts(PACKAGE_STRING);
        return EXIT_STATUS_PASS;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argument, commands[i]->name) == 0)
            return run_subcommand(commands[i], argc - 1, argv + 1);
    return report_unknown_argument(argument);
}

int main(int argc, char **argv)
{
    log_set_program(PROGRAM_NAME);
    enum exit_status status = dispatch_command(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return (int)status;
    log_error("cannot write the output: %s", strerror(errno));
    return EXIT_STATUS_UNKNOWN;
}
