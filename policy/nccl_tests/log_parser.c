/* Classifies each line of a log, and assigns it to a run. */
#include "policy/nccl_tests/log_parser.h"

#include <string.h>
#include <sys/param.h>

#include "common/name_index.h"
#include "policy/nccl_tests/line_reader.h"
#include "policy/nccl_tests/termination.h"

enum { MAX_EXCERPT_LENGTH = 240 };
/* Outside a table, a line needs this many valid fields to count as a row. */
enum { MIN_HEADERLESS_ROW_FIELD_COUNT = 5 };

/* A host name or a line's label as a terminated string, truncated to fit. */
struct lookup_key {
    char text[128];
};

/* The sections of a run, in order. Any may be missing. One that is out of order starts a new run.
 */
enum section {
    SECTION_NONE,
    SECTION_VERSION,
    SECTION_NAME,
    SECTION_PARAMETERS,
    SECTION_DEVICES,
    SECTION_RANKS,
    SECTION_HEADER,
    SECTION_ROWS,
    SECTION_BOUNDS, /* this and the following are the footer */
    SECTION_AVERAGE,
    SECTION_CONCLUSION,
};

/* The parser's state for one run. */
struct run_state {
    enum section section;
    bool has_rank_zero;
    struct name_index node_index_by_name;
    struct perf_layout layout;
    struct partial_row partial_row;
};

struct perf_parser {
    struct line_reader line_reader;
    uint64_t total_bytes;
    int total_row_count, total_rank_count;
    bool has_nccl_messages;
    unsigned table_title;         /* the latest, as parse_table_title() returns it */
    struct run_state *run_states; /* one for each run */
    int run_state_count;
    struct name_index run_index_by_label;
    bool has_failed;
    struct error error; /* the first */

    /* The current line, and the run that it belongs to or NO_INDEX. */
    const char *line;
    struct token_list tokens;
    int run_index;
};

/* Makes parsing fail with the formatted message, unless it has failed already. */
#define REJECT_LOG(parser, ...)                                                                    \
    do {                                                                                           \
        if (!(parser)->has_failed)                                                                 \
            error_format(&(parser)->error, __VA_ARGS__);                                           \
        (parser)->has_failed = true;                                                               \
    } while (false)

static void enforce_limit(struct perf_parser *parser, int count, int max_count,
                          const char *item_name)
{
    if (count > max_count)
        REJECT_LOG(parser, "a log may have at most %d %s: split it", max_count, item_name);
}

static struct perf_run *get_current_run(const struct perf_log *log)
{
    return &log->runs[log->parser->run_index];
}

static struct run_state *get_run_state(const struct perf_log *log)
{
    return &log->parser->run_states[log->parser->run_index];
}

static enum section get_section(const struct perf_log *log)
{
    return log->parser->run_index == NO_INDEX ? SECTION_NONE : get_run_state(log)->section;
}

/* Returns true if the current line is in a run whose footer has not started. */
static bool is_in_run(const struct perf_log *log)
{
    return log->parser->run_index != NO_INDEX && get_section(log) < SECTION_BOUNDS;
}

static struct lookup_key create_lookup_key(struct log_token token)
{
    struct lookup_key key = {};
    memcpy(key.text, token.text, MIN(token.length, sizeof key.text - 1));
    return key;
}

/* Returns the prefix that srun -l, mpirun or pdsh gives `line`, up to its colon, or "". Labels
 * separate runs that print concurrently. */
static struct lookup_key get_label(const char *line)
{
    const char *start = line + strspn(line, " >");
    size_t length = strcspn(start, ": ");
    return create_lookup_key((struct log_token){start, start[length] == ':' ? length : 0});
}

/* Assigns the current line to the latest run with its label, or else to the latest run. */
static void select_run(struct perf_log *log)
{
    struct perf_parser *parser = log->parser;
    int labelled_index = NO_INDEX;
    if (name_index_count(&parser->run_index_by_label) > 1)
        labelled_index = name_index_find(&parser->run_index_by_label, get_label(parser->line).text);
    parser->run_index = labelled_index >= 0 ? labelled_index : log->run_count - 1;
}

/* The new run gets the messages since the last footer, as other ranks may print before rank 0. */
static void start_run(struct perf_log *log)
{
    struct perf_parser *parser = log->parser;
    parser->run_index = log->run_count;
    *PUSH(log->runs, log->run_count) = STEAL(log->unassigned_messages);
    *PUSH(parser->run_states, parser->run_state_count) = (struct run_state){};
    get_current_run(log)->first_line_number = parser->line_reader.line_number;
    enforce_limit(parser, log->run_count, MAX_PERF_RUN_COUNT, "runs");
}

static void enter_section(struct perf_log *log, enum section section)
{
    struct perf_parser *parser = log->parser;
    bool has_several_lines = section == SECTION_RANKS || section == SECTION_ROWS;
    if (parser->run_index == NO_INDEX || section < get_section(log) ||
        (section == get_section(log) && !has_several_lines))
        start_run(log);
    if (get_section(log) == SECTION_NONE)
        name_index_set(&parser->run_index_by_label, get_label(parser->line).text,
                       parser->run_index);
    get_run_state(log)->section = section;
}

static struct log_excerpt create_excerpt(const struct perf_parser *parser, symptom_set symptoms)
{
    const char *text = parser->line + strspn(parser->line, " ");
    return (struct log_excerpt){parser->line_reader.line_number, xstrndup(text, MAX_EXCERPT_LENGTH),
                                symptoms};
}

static void record_symptoms(struct perf_log *log)
{
    struct perf_run *run = is_in_run(log) ? get_current_run(log) : &log->unassigned_messages;
    symptom_set old_symptoms = run->nccl.symptoms;
    nccl_log_parse_line(&run->nccl, log->parser->line);
    if (!symptom_set_equals(run->nccl.symptoms, old_symptoms))
        *PUSH(run->evidence, run->evidence_count) =
            create_excerpt(log->parser, symptom_set_difference(run->nccl.symptoms, old_symptoms));
}

static void record_termination(struct perf_log *log)
{
    enum termination_type type = classify_termination(log->parser->line);
    if (type == TERMINATION_TEST_ERROR && !is_in_run(log))
        start_run(log);
    if (type == TERMINATION_NONE || !is_in_run(log) || get_current_run(log)->termination.text)
        return;
    get_current_run(log)->termination = create_excerpt(log->parser, (symptom_set){});
    get_current_run(log)->was_timed_out = type == TERMINATION_TIMEOUT;
}

/* Each handle_ function returns true if the current line is of its type. */

static bool handle_rank_line(struct perf_log *log)
{
    struct rank_line line;
    if (!parse_rank_line(&log->parser->tokens, &line))
        return false;
    if (line.rank == 0 && get_section(log) == SECTION_RANKS && get_run_state(log)->has_rank_zero)
        start_run(log);
    enter_section(log, SECTION_RANKS);
    struct run_state *state = get_run_state(log);
    struct perf_run *run = get_current_run(log);
    state->has_rank_zero |= line.rank == 0;
    run->rank_count = MAX(run->rank_count, line.rank + 1);
    run->listed_rank_count++;
    run->is_split |= line.group > 0;

    struct lookup_key host_name = create_lookup_key(line.host_name);
    int node_index = name_index_find(&state->node_index_by_name, host_name.text);
    if (node_index < 0)
        name_index_set(&state->node_index_by_name, host_name.text, run->node_count);
    struct perf_node *node =
        node_index < 0 ? PUSH(run->nodes, run->node_count) : &run->nodes[node_index];
    node->gpu_count++;
    node->max_device_index = MAX(node->max_device_index, line.device_index);
    if (!*node->gpu_model)
        memcpy(node->gpu_model, line.gpu_model, sizeof line.gpu_model);
    /* A truncated line has only a prefix of the model's name. */
    run->has_mixed_models |= !starts_with(run->nodes[0].gpu_model, line.gpu_model);
    enforce_limit(log->parser, ++log->parser->total_rank_count, MAX_PERF_RANK_COUNT, "ranks");
    return true;
}

/* Adds the partial row to the run if it is complete, and discards it if it is malformed. */
static void process_partial_row(struct perf_log *log)
{
    struct run_state *state = get_run_state(log);
    struct perf_run *run = get_current_run(log);
    struct perf_row row;
    enum row_state row_state = parse_partial_row(&state->partial_row, &state->layout, &row);
    if (row_state != ROW_INCOMPLETE)
        *state->partial_row.fields = '\0';
    if (row_state != ROW_COMPLETE)
        return;
    run->malformed_row_count--;
    run->has_wrong_values |= row_has_wrong_values(&row);
    *PUSH(run->rows, run->row_count) = row;
    enforce_limit(log->parser, ++log->parser->total_row_count, MAX_PERF_ROW_COUNT, "rows");
}

/* A row counts as malformed from its start until it is complete. */
static bool handle_row_line(struct perf_log *log)
{
    const struct token_list *tokens = &log->parser->tokens;
    int start_index = find_row_start(tokens, 0);
    if (start_index < 0) {
        if (get_section(log) != SECTION_ROWS || !*get_run_state(log)->partial_row.fields ||
            !extend_partial_row(&get_run_state(log)->partial_row, tokens))
            return false;
        process_partial_row(log);
        return true;
    }
    bool is_in_table = is_in_run(log) && get_section(log) >= SECTION_HEADER;
    if (!is_in_table && !are_row_fields(tokens, start_index, MIN_HEADERLESS_ROW_FIELD_COUNT))
        return false;
    for (; start_index >= 0; start_index = find_row_start(tokens, start_index + 1)) {
        enter_section(log, SECTION_ROWS);
        get_current_run(log)->malformed_row_count++;
        begin_partial_row(&get_run_state(log)->partial_row, tokens, start_index);
        process_partial_row(log);
    }
    return true;
}

static bool handle_header_line(struct perf_log *log)
{
    struct perf_parser *parser = log->parser;
    struct perf_layout layout;
    if (!parse_table_header(&layout, &parser->tokens, parser->table_title)) {
        unsigned title = parse_table_title(&parser->tokens);
        parser->table_title = title ? title : parser->table_title;
        return false;
    }
    enter_section(log, SECTION_HEADER);
    get_run_state(log)->layout = layout;
    return true;
}

static void record_program_name(struct perf_run *run, struct log_token name)
{
    if (run->collective == COLLECTIVE_UNKNOWN &&
        memmem(name.text, name.length, "perf", strlen("perf")))
        run->collective = find_collective(name.text, name.length);
}

static void record_wrong_value_count(struct perf_run *run, struct log_token token)
{
    uint64_t count;
    run->has_wrong_values |= parse_token_count(token, &count) && count > 0;
}

/* Handles the sections of one line, which are above and below the table. */
static bool handle_marker_line(struct perf_log *log)
{
    static const struct {
        const char *pattern;
        enum section section;
        int value_offset; /* from the match to the token that `record_value` gets */
        void (*record_value)(struct perf_run *run, struct log_token token);
    } markers[] = {
        {"nccl-tests version", SECTION_VERSION},
        {"Collective test starting", SECTION_NAME, 3, record_program_name},
        {"nThread % nGpus", SECTION_PARAMETERS},
        {"Using devices", SECTION_DEVICES},
        {"Out of bounds values %", SECTION_BOUNDS, 4, record_wrong_value_count},
        {"Avg bus bandwidth", SECTION_AVERAGE},
        {"Collective test concluded", SECTION_CONCLUSION, 3, record_program_name},
    };
    const struct token_list *tokens = &log->parser->tokens;
    for (size_t i = 0; i < COUNT_OF(markers); i++) {
        int match_index = find_tokens(tokens, markers[i].pattern);
        if (match_index < 0)
            continue;
        /* Scripts and users repeat the lines of a footer, which must not start a new run. */
        bool is_footer = markers[i].section >= SECTION_BOUNDS;
        if (!is_footer || markers[i].section > get_section(log))
            enter_section(log, markers[i].section);
        get_current_run(log)->has_footer |= is_footer;
        if (markers[i].record_value)
            markers[i].record_value(get_current_run(log),
                                    get_token(tokens, match_index + markers[i].value_offset));
        return true;
    }
    return false;
}

/* Returns the position of "NCCL INFO" or "NCCL WARN" in `line`, or null. */
static const char *find_nccl_message(const char *line)
{
    const char *match = line;
    while ((match = strstr(match, "NCCL ")) != nullptr && !starts_with(match, "NCCL INFO") &&
           !starts_with(match, "NCCL WARN"))
        match++;
    return match;
}

static void parse_line(struct perf_log *log, const char *line)
{
    struct perf_parser *parser = log->parser;
    parser->line = line;
    select_run(log);
    /* Most of a large log is NCCL's messages, so their text is not tokenized. The exception is a
     * message with the padding of a row, which has been printed on the same line. */
    const char *message = find_nccl_message(line);
    bool is_only_message = message && !strstr(message, "   ");
    tokenize_line(&parser->tokens, line, is_only_message ? message : strchr(line, '\0'));
    parser->has_nccl_messages |= message != nullptr;
    /* Only the first tokens are parsed, so such a run would be reported as a hang. */
    if (parser->tokens.count == MAX_LINE_TOKEN_COUNT && strstr(line, "Out of bounds values"))
        REJECT_LOG(parser,
                   "line %ld contains a complete run: copy the log again, with its line ends",
                   parser->line_reader.line_number);
    bool is_handled = handle_row_line(log) ||
                      (!is_only_message && (handle_rank_line(log) || handle_marker_line(log) ||
                                            handle_header_line(log)));
    /* Other output may follow a row's fragment on the same line. */
    if (is_handled && !message && get_section(log) != SECTION_ROWS)
        return;
    if (!message)
        record_termination(log);
    record_symptoms(log);
}

[[nodiscard]] static bool parse_bytes(struct perf_log *log, const char *bytes, size_t size,
                                      struct error *error)
{
    if (!log->parser)
        log->parser = xcalloc(1, sizeof *log->parser);
    struct perf_parser *parser = log->parser;
    const char *end = bytes + size, *line;
    while (!parser->has_failed &&
           (line = line_reader_read_line(&parser->line_reader, &bytes, end)) != nullptr)
        parse_line(log, line);
    if (parser->line_reader.is_too_long)
        REJECT_LOG(parser, "line %ld is too long: a line may be at most %d MiB",
                   parser->line_reader.line_number, MAX_LOG_LINE_BYTES >> 20);
    if (parser->has_failed)
        *error = parser->error;
    return !parser->has_failed;
}

bool validate_perf_log_size(uint64_t size, struct error *error)
{
    return size <= MAX_PERF_LOG_BYTES ||
           error_set(error, "a log may be at most %d GiB: split it, or omit NCCL's INFO lines",
                     MAX_PERF_LOG_BYTES >> 30);
}

bool perf_log_feed(struct perf_log *log, const char *bytes, size_t size, struct error *error)
{
    if (!parse_bytes(log, bytes, size, error))
        return false;
    log->parser->total_bytes += size;
    return validate_perf_log_size(log->parser->total_bytes, error);
}

bool perf_log_finish(struct perf_log *log, struct error *error)
{
    if (!parse_bytes(log, "\n", 1, error) ||
        !validate_perf_log_size(log->parser->total_bytes, error))
        return false;
    /* A launcher may forward the output of other ranks after the footer. */
    if (log->run_count > 0)
        move_run_messages(&log->runs[log->run_count - 1], &log->unassigned_messages);
    if (log->run_count > 0 || log->parser->has_nccl_messages)
        return true;
    if (log->parser->total_bytes == 0)
        return error_set(error, "the log is empty");
    if (log->parser->line_reader.has_nul)
        return error_set(error, "the log has NUL bytes: unpack it, or save it as UTF-8 text");
    return error_set(error, "the log has no output of nccl-tests or NCCL: give the text that a "
                            "program such as all_reduce_perf printed");
}

void perf_log_free(struct perf_log *log)
{
    for (int i = 0; i < log->run_count; i++) {
        perf_run_free(&log->runs[i]);
        name_index_free(&log->parser->run_states[i].node_index_by_name);
    }
    if (log->parser) {
        line_reader_free(&log->parser->line_reader);
        name_index_free(&log->parser->run_index_by_label);
        free(log->parser->run_states);
    }
    perf_run_free(&log->unassigned_messages);
    free(log->parser);
    free(log->runs);
    *log = (struct perf_log){};
}
