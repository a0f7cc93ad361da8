/* Parses the header and the rows of the table that nccl-tests prints, in the layout of any of its
 * releases. */
#pragma once

#include "policy/nccl_tests/tokenizer.h"

enum placement { OUT_OF_PLACE, IN_PLACE, PLACEMENT_COUNT };

/* The columns of a row for one placement. */
struct perf_result {
    bool is_measured;
    bool is_checked; /* nccl-tests verified the data */
    bool has_wrong_values;
    double time;         /* in microseconds, or in milliseconds in old releases */
    double algbw, busbw; /* in GB/s */
};

struct perf_row {
    uint64_t bytes;
    bool is_chunked; /* its element count is that of one rank, not of the whole size */
    bool is_reduced; /* it names a reduction operator */
    bool is_rooted;  /* it names a root rank */
    struct perf_result results[PLACEMENT_COUNT];
};

/* The columns that a table's header announces. It is zeroed if there was no header. */
struct perf_layout {
    bool is_known;
    bool has_root;
    /* The check column counts wrong values. In old releases it has the largest rounding error. */
    bool has_wrong_count;
    bool has_single_result; /* a row has one placement instead of both */
    bool is_in_place;       /* that single result is the in-place one */
    int check_column;       /* its index within a result */
    int extra_column_count; /* after the check column */
};

/* The placements that the title, the line above the header, names. */
enum { TITLE_OUT_OF_PLACE = 1 << OUT_OF_PLACE, TITLE_IN_PLACE = 1 << IN_PLACE };

/* Returns the TITLE_ bits of the placements that `tokens` name, which are 0 in other lines. */
unsigned parse_table_title(const struct token_list *tokens);

/* Returns true and overwrites `layout` if `tokens` are a table's header. `title` is the latest
 * nonzero result of parse_table_title(), or 0. */
bool parse_table_header(struct perf_layout *layout, const struct token_list *tokens,
                        unsigned title);

enum { PARTIAL_ROW_BUFFER_SIZE = 320 };

/* The fields of a row that have been read so far. nccl-tests prints a row in fragments, and other
 * output may come between them. */
struct partial_row {
    char fields[PARTIAL_ROW_BUFFER_SIZE]; /* each followed by a blank; empty if no row has begun */
    int prefix_token_count;               /* before the first field, such as a launcher's label */
    bool prefix_is_number;
    bool skips_out_of_place; /* the out-of-place columns are blank */
    bool is_fragmented;      /* the fields come from several lines */
};

enum row_state { ROW_COMPLETE, ROW_INCOMPLETE, ROW_MALFORMED };

/* Returns the first index of `tokens`, from `start_index` on, at which a row starts, or -1. */
int find_row_start(const struct token_list *tokens, int start_index);

/* Returns true if each of the `count` `tokens` from `start_index` on starts with a valid field. */
bool are_row_fields(const struct token_list *tokens, int start_index, int count);

/* Overwrites `partial_row` with the row that starts in `tokens` at `start_index`. */
void begin_partial_row(struct partial_row *partial_row, const struct token_list *tokens,
                       int start_index);

/* Returns true and appends `tokens` to `partial_row` if they are further fields of it. */
bool extend_partial_row(struct partial_row *partial_row, const struct token_list *tokens);

/* Parses `partial_row`, from a table with `header_layout`, into `row`. The row is valid only if the
 * result is ROW_COMPLETE. */
enum row_state parse_partial_row(const struct partial_row *partial_row,
                                 const struct perf_layout *header_layout, struct perf_row *row);

/* Returns the result of `row` that is checked against thresholds: the out-of-place one, as in the
 * gate, unless the row lacks it. */
const struct perf_result *get_evaluated_result(const struct perf_row *row);

/* Returns true if either result of `row` has wrong values. */
bool row_has_wrong_values(const struct perf_row *row);
