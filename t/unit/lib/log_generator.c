/* Generates random logs of all_reduce_perf. */
#include "t/unit/lib/log_generator.h"

#include <stdio.h>
#include <string.h>

#define PICK(choices) ((choices)[draw_index(random, COUNT_OF(choices))])

static const struct layout {
    const char *header_start;
    const char *result_headings; /* printed once for each placement */
    const char *operation;       /* a row's fields after the type */
    const char *check_fields;    /* a row's fields after each busbw */
    const char *suffix;
    double time_units_per_second;
} layouts[] = {
    {"bytes N type op", "time algbw busbw res", "sum", "1e-06", "", 1e3},
    {"size count type redop", "time algbw busbw error", "sum", "5e-07", "", 1e6},
    {"size count type redop", "time algbw busbw error", "sum", "N/A", "", 1e6},
    {"size count type redop root", "time algbw busbw #wrong", "sum      -1", "0", "", 1e6},
    {"size count type redop root", "cputime algbw busbw #wrong", "sum      -1", "N/A",
     "  2026-03-01 10:20:30", 1e6},
    {"size count type redop root", "time algbw busbw #wrong i_min i_max i_p99 i_cv%", "sum      -1",
     "0    11.50    19.25    18.00     2.50", "", 1e6},
};

static const char *pick_message(struct random *random)
{
    static const char *const messages[] = {
        "n1:41:52 [0] NCCL INFO Channel 00/0 : 3[3] -> 4[0] [send] via NET/IB/0/GDRDMA",
        "n2:7:7 [1] NCCL INFO Channel 01/04 :    0   1   2   3   4   5   6   7   8   9  10  11",
        "n1:41:41 [0] NCCL INFO AllReduce: 1048576 Bytes -> Algo 1 proto 2 time 45.120000",
        "[2026-03-01 10:20:30] n2:7:9 [1] NCCL INFO 8 coll channels, 8 p2p channels",
        "3f2a9c:41:52 [0] NCCL INFO Connected all trees",
    };
    return PICK(messages);
}

/* nccl-tests prints a row in fragments, and a message can follow any of them. */
static void end_fragment(struct generated_run *run, char **line, struct random *random)
{
    if (draw_index(random, 8))
        return;
    xappend(line, "%s", pick_message(random));
    strings_add(&run->lines, *line);
    *line = xstrdup("");
}

static double append_result(char **line, const struct generated_run *run,
                            const struct layout *layout, uint64_t bytes, struct random *random)
{
    double seconds = 2e-5 + (double)bytes / draw_uniform(random, 1e9, 250e9);
    double algbw = (double)bytes / seconds / 1e9;
    char busbw[32];
    snprintf(busbw, sizeof busbw, "%.2f", algbw * 2 * (run->rank_count - 1) / run->rank_count);
    xappend(line, "  %7.*f  %6.2f  %6s  %6s", layout->time_units_per_second < 1e6 ? 3 : 1,
            seconds * layout->time_units_per_second, algbw, busbw, layout->check_fields);
    return strtod(busbw, nullptr);
}

static void add_row(struct generated_run *run, const struct layout *layout, uint64_t bytes,
                    struct random *random)
{
    char *line = xformat("%12llu  %12llu     float     %s", (unsigned long long)bytes,
                         (unsigned long long)bytes / 4, layout->operation);
    end_fragment(run, &line, random);
    run->rows[run->row_count++] =
        (struct generated_row){bytes, append_result(&line, run, layout, bytes, random)};
    end_fragment(run, &line, random);
    append_result(&line, run, layout, bytes, random);
    xappend(&line, "%s", layout->suffix);
    strings_add(&run->lines, line);
    if (!draw_index(random, 4))
        strings_add(&run->lines, xstrdup(pick_message(random)));
}

struct generated_run generate_run(struct random *random)
{
    const struct layout *layout = &PICK(layouts);
    int node_count = 1 + draw_index(random, 3), gpu_count = 2 + draw_index(random, 7);
    struct generated_run run = {node_count, node_count * gpu_count};
    struct strings *lines = &run.lines;
    strings_add(lines, xstrdup("# nThread 1 nGpus 1 minBytes 8 maxBytes 1024 step: 4(factor)"));
    strings_add(lines, xstrdup("# Using devices"));
    const char *group = draw_index(random, 2) ? " Group  0" : "";
    for (int rank = 0; rank < run.rank_count; rank++)
        strings_add(lines, xformat("#  Rank %2d%s Pid %6d on n%d device %2d [0x1b] NVIDIA H100",
                                   rank, group, 100 + rank, rank / gpu_count, rank % gpu_count));
    strings_add(lines, xstrdup("#                  out-of-place            in-place"));
    strings_add(lines, xformat("#  %s  %s  %s", layout->header_start, layout->result_headings,
                               layout->result_headings));
    uint64_t bytes = UINT64_C(8) << draw_index(random, 10);
    for (int rows = 1 + draw_index(random, MAX_GENERATED_ROW_COUNT); rows > 0; rows--, bytes *= 4)
        add_row(&run, layout, bytes, random);
    strings_add(lines, xstrdup("# Out of bounds values : 0 OK"));
    strings_add(lines, xstrdup("# Avg bus bandwidth    : 12.5"));
    return run;
}

char *format_log_lines(const struct strings *lines, struct random *random)
{
    static const char *const prefixes[] = {
        "",
        " 0: ",
        "[1,0]<stdout>:",
        "[prterun-n0-77@1,0]<stdout>: ",
        "n0: ",
        "> ",
        "\033[32m",
        "2026-03-01T10:20:30.123456Z ",
        "    ",
        "[pod/a] ",
        "Mar 01 10:20:30 n0 job[77]: ",
    };
    static const char *const blanks[] = {" ", " ", "\u00A0", "\t"};
    static const char *const suffixes[] = {"\n", "\r\n", "\r", "\r\r\n", "   \n", "\033[0m\n"};
    const char *prefix = PICK(prefixes), *blank = PICK(blanks), *suffix = PICK(suffixes);
    bool collapses_blanks = !draw_index(random, 3), drops_hashes = !draw_index(random, 4);
    char *text = nullptr;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (int i = 0; i < lines->count; i++) {
        fputs(prefix, stream);
        const char *line = lines->items[i];
        for (const char *cursor = line + (drops_hashes && *line == '#'); *cursor; cursor++)
            if (*cursor != ' ')
                fputc(*cursor, stream);
            else if (!collapses_blanks || cursor[1] != ' ')
                fputs(blank, stream);
        fputs(suffix, stream);
    }
    fclose(stream);
    return text;
}
