/* Updates a batch script's SLURM_* variables after its job has released nodes. Before 26.11, Slurm
 * sets them before the prolog. From 26.11 it sets them afterwards, but keeps the job's totals. */
#include "spank/plugin/plugin.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"

enum { VALUE_MAX_BYTES = 1 << 16 };

struct node_mask {
    const char *digits; /* for each original node, '1' if the job still has it */
    long original_count, remaining_count;
};

static char value_buffer[VALUE_MAX_BYTES];

/* Reads the variable `name` into `value_buffer`. Returns false if it is not set. */
static bool read_variable(spank_t spank, const char *name)
{
    return spank_getenv(spank, name, value_buffer, sizeof value_buffer) == ESPANK_SUCCESS;
}

static long read_number(spank_t spank, const char *name, long default_value)
{
    return read_variable(spank, name) ? strtol(value_buffer, nullptr, 10) : default_value;
}

/* Leaves an unset variable unset: a new SLURM_NTASKS, for one, would change what srun does. */
static void replace_variable(spank_t spank, const char *name, const char *value)
{
    if (read_variable(spank, name))
        spank_setenv(spank, name, value, true);
}

static void replace_number(spank_t spank, const char *name, long number)
{
    char text[32];
    snprintf(text, sizeof text, "%ld", number);
    replace_variable(spank, name, text);
}

/* Parses the variable `name`, a list such as "8(x3),4", into one item of `counts` for each
 * remaining node. The list covers the original nodes if `lists_original_nodes`, or else the
 * remaining ones. */
static void read_per_node_counts(spank_t spank, const char *name, struct node_mask mask,
                                 bool lists_original_nodes, long *counts)
{
    long node_index = 0, stored_count = 0;
    char *list = read_variable(spank, name) ? value_buffer : nullptr;
    for (char *item, *suffix; (item = strsep(&list, ",")) != nullptr;) {
        long count = strtol(item, &suffix, 10);
        long repeat_count = strncmp(suffix, "(x", 2) == 0 ? strtol(suffix + 2, nullptr, 10) : 1;
        for (; repeat_count > 0 && node_index < mask.original_count &&
               stored_count < mask.remaining_count;
             repeat_count--, node_index++)
            if (!lists_original_nodes || mask.digits[node_index] == '1')
                counts[stored_count++] = count;
    }
}

/* Replaces the variable `name` with the `node_count` items of `counts`, in the format
 * that read_per_node_counts() parses. */
static void write_per_node_counts(spank_t spank, const char *name, const long *counts,
                                  long node_count)
{
    AUTO_FREE char *text = nullptr;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return;
    for (long first_index = 0, end_index = 0; first_index < node_count; first_index = end_index) {
        while (end_index < node_count && counts[end_index] == counts[first_index])
            end_index++;
        fprintf(stream, end_index - first_index > 1 ? "%s%ld(x%ld)" : "%s%ld",
                first_index ? "," : "", counts[first_index], end_index - first_index);
    }
    if (fclose(stream) == 0)
        replace_variable(spank, name, text);
}

/* Slurm 26.11 distributes all of --ntasks over the remaining nodes. This removes the tasks of the
 * released nodes from `task_counts`. */
static void remove_redistributed_tasks(spank_t spank, struct node_mask mask, const long *cpu_counts,
                                       long *task_counts)
{
    long total_task_count = read_number(spank, "SLURM_NTASKS", 0);
    if (total_task_count == 0 || read_variable(spank, "SLURM_NTASKS_PER_NODE"))
        return;
    bool was_uniform = total_task_count % mask.original_count == 0;
    for (long i = 0; i < mask.remaining_count; i++)
        was_uniform &= cpu_counts[i] == cpu_counts[0];
    long cpus_per_task = MAX(read_number(spank, "SLURM_CPUS_PER_TASK", 1), 1);
    for (long i = 0; i < mask.remaining_count; i++)
        task_counts[i] = was_uniform ? total_task_count / mask.original_count
                                     : MIN(task_counts[i], MAX(cpu_counts[i] / cpus_per_task, 1));
}

static void update_task_variables(spank_t spank, struct node_mask mask)
{
    long *cpu_counts = calloc(2 * (size_t)mask.original_count, sizeof *cpu_counts);
    if (!cpu_counts)
        return;
    long *task_counts = cpu_counts + mask.original_count;
    bool lists_original_nodes =
        read_number(spank, "SLURM_JOB_NUM_NODES", 0) != mask.remaining_count;
    read_per_node_counts(spank, "SLURM_JOB_CPUS_PER_NODE", mask, lists_original_nodes, cpu_counts);
    read_per_node_counts(spank, "SLURM_TASKS_PER_NODE", mask, lists_original_nodes, task_counts);
    if (!lists_original_nodes)
        remove_redistributed_tasks(spank, mask, cpu_counts, task_counts);
    write_per_node_counts(spank, "SLURM_JOB_CPUS_PER_NODE", cpu_counts, mask.remaining_count);
    write_per_node_counts(spank, "SLURM_TASKS_PER_NODE", task_counts, mask.remaining_count);
    long total_task_count = 0;
    for (long i = 0; i < mask.remaining_count; i++)
        total_task_count += task_counts[i];
    replace_number(spank, "SLURM_NTASKS", total_task_count);
    replace_number(spank, "SLURM_NPROCS", total_task_count);
    free(cpu_counts);
}

/* --gpus requests a total, such as "40" or "h100:40", and each srun would request it again. */
static void update_gpu_total(spank_t spank, struct node_mask mask)
{
    if (!read_variable(spank, "SLURM_GPUS") || strchr(value_buffer, ','))
        return;
    char *colon = strrchr(value_buffer, ':'), *number = colon ? colon + 1 : value_buffer;
    long gpus_per_node = strtol(number, nullptr, 10) / mask.original_count;
    snprintf(number, sizeof value_buffer - (size_t)(number - value_buffer), "%ld",
             gpus_per_node * mask.remaining_count);
    spank_setenv(spank, "SLURM_GPUS", value_buffer, true);
}

void update_job_environment(spank_t spank, const char *remaining_nodes)
{
    const char *space = strchr(remaining_nodes, ' ');
    if (!space || space == remaining_nodes)
        return;
    struct node_mask mask = {remaining_nodes, space - remaining_nodes};
    for (long i = 0; i < mask.original_count; i++)
        mask.remaining_count += mask.digits[i] == '1';
    update_task_variables(spank, mask);
    const char *hostlist = space + 1;
    spank_setenv(spank, "SLURM_JOB_NODELIST", hostlist, true);
    spank_setenv(spank, "SLURM_NODELIST", hostlist, true);
    replace_number(spank, "SLURM_JOB_NUM_NODES", mask.remaining_count);
    replace_number(spank, "SLURM_NNODES", mask.remaining_count);
    update_gpu_total(spank, mask);
}
