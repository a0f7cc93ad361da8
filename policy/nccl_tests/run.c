/* Derives the outcome, the node count and the collective of a run from its parsed lines. */
#include "policy/nccl_tests/run.h"

#include <ctype.h>
#include <string.h>

#include "common/string_util.h"

const char *const collective_names[] = {
    "unknown", "all_reduce", "alltoall", "all_gather", "reduce_scatter", "broadcast", "sendrecv",
    "reduce",  "gather",     "scatter",  "hypercube",  "alltoallv",      nullptr};

/* Below this algbw, in GB/s, the ratio of busbw to algbw has too few digits to give a rank count.
 */
static constexpr double MIN_RANK_INFERENCE_ALGBW = 5;
/* The rounding error of that ratio. */
static constexpr double MAX_RANK_RATIO_ERROR = 0.003;

/* Returns the letters among the `length` bytes of `name`, in lower case. */
static struct short_string normalize_name(const char *name, size_t length)
{
    struct short_string letters = {};
    for (size_t i = 0, count = 0; i < length && count + 1 < sizeof letters.text; i++)
        if (isalpha((unsigned char)name[i]))
            letters.text[count++] = (char)tolower((unsigned char)name[i]);
    return letters;
}

enum collective find_collective(const char *name, size_t length)
{
    const char *slash = memrchr(name, '/', length);
    size_t directory_length = slash ? (size_t)(slash + 1 - name) : 0;
    struct short_string letters =
        normalize_name(name + directory_length, length - directory_length);
    char *suffix = strstr(letters.text, "perf");
    if (suffix)
        *suffix = '\0';
    for (int i = COLLECTIVE_UNKNOWN + 1; collective_names[i]; i++) {
        const char *candidate = collective_names[i];
        if (strcmp(normalize_name(candidate, strlen(candidate)).text, letters.text) == 0)
            return (enum collective)i;
    }
    return COLLECTIVE_UNKNOWN;
}

enum outcome get_perf_run_outcome(const struct perf_run *run)
{
    if (run->has_wrong_values)
        return OUTCOME_WRONG_DATA;
    if (run->termination.text && !run->was_timed_out)
        return OUTCOME_ERROR;
    return run->has_footer ? OUTCOME_OK : OUTCOME_HANG;
}

/* Returns true if the rows come from more ranks than the log lists. With n ranks, busbw/algbw is
 * (n-1)/n in a chunked collective, and twice that in an allreduce. */
static bool do_rows_imply_more_ranks(const struct perf_run *run)
{
    int precise_row_count = 0;
    for (int i = 0; i < run->row_count; i++) {
        const struct perf_result *result = get_evaluated_result(&run->rows[i]);
        if (result->algbw < MIN_RANK_INFERENCE_ALGBW)
            continue;
        double rank_ratio = result->busbw / result->algbw / (run->rows[i].is_chunked ? 1 : 2);
        if (rank_ratio >= 1 ||
            rank_ratio < (run->rank_count - 1.0) / run->rank_count + MAX_RANK_RATIO_ERROR)
            return false;
        precise_row_count++;
    }
    return precise_row_count > 0;
}

int get_perf_run_node_count(const struct perf_run *run)
{
    /* Users shorten long lists of ranks, in the middle or at the end. */
    bool is_listed = run->rank_count > 0 && run->listed_rank_count == run->rank_count &&
                     (run->rank_count == 1 || !do_rows_imply_more_ranks(run));
    return is_listed ? run->node_count : 0;
}

const struct perf_row *find_largest_row(const struct perf_run *run)
{
    const struct perf_row *largest = nullptr;
    for (int i = 0; i < run->row_count; i++) {
        const struct perf_row *row = &run->rows[i];
        if (!largest || row->bytes > largest->bytes ||
            (row->bytes == largest->bytes &&
             get_evaluated_result(row)->busbw > get_evaluated_result(largest)->busbw))
            largest = row;
    }
    return largest;
}

/* alltoall and sendrecv cannot work in place, so only their out-of-place result is checked. */
static enum collective choose_collective_by_checked_results(const struct perf_row *row,
                                                            enum collective if_both_checked,
                                                            enum collective if_one_checked)
{
    if (row->results[IN_PLACE].is_checked)
        return if_both_checked;
    bool is_one_checked =
        row->results[OUT_OF_PLACE].is_checked && row->results[IN_PLACE].is_measured;
    return is_one_checked ? if_one_checked : COLLECTIVE_UNKNOWN;
}

enum collective infer_collective(const struct perf_run *run)
{
    const struct perf_row *row = find_largest_row(run);
    if (!row || row->bytes == 0 || (row->is_rooted && row->is_chunked))
        return COLLECTIVE_UNKNOWN;
    const struct perf_result *result = get_evaluated_result(row);
    if (row->is_rooted)
        return row->is_reduced ? COLLECTIVE_REDUCE : COLLECTIVE_BROADCAST;
    if (row->is_chunked && row->is_reduced)
        return COLLECTIVE_REDUCE_SCATTER;
    if (row->is_chunked && result->busbw < result->algbw)
        return choose_collective_by_checked_results(row, COLLECTIVE_ALL_GATHER,
                                                    COLLECTIVE_ALLTOALL);
    if (!row->is_reduced)
        return COLLECTIVE_UNKNOWN;
    if (result->busbw > result->algbw)
        return COLLECTIVE_ALL_REDUCE;
    return choose_collective_by_checked_results(row, COLLECTIVE_ALL_REDUCE, COLLECTIVE_SENDRECV);
}

void move_run_messages(struct perf_run *run, struct perf_run *source)
{
    symptom_set_add_all(&run->nccl.symptoms, source->nccl.symptoms);
    if (!run->nccl.network && source->nccl.network)
        run->nccl.network = xstrdup(source->nccl.network);
    for (int i = 0; i < source->evidence_count; i++)
        *PUSH(run->evidence, run->evidence_count) = source->evidence[i];
    source->evidence_count = 0;
}

struct log_excerpt *copy_log_excerpt(const struct log_excerpt *excerpt)
{
    if (!excerpt || !excerpt->text)
        return nullptr;
    struct log_excerpt *copy = xmemdup(excerpt, sizeof *excerpt);
    copy->text = xstrdup(excerpt->text);
    return copy;
}

void perf_run_free(struct perf_run *run)
{
    for (int i = 0; i < run->evidence_count; i++)
        free(run->evidence[i].text);
    free(run->evidence);
    free(run->termination.text);
    free(run->rows);
    free(run->nodes);
    nccl_log_free(&run->nccl);
    *run = (struct perf_run){};
}
