/* Parses the header and the rows of a table of nccl-tests. */
#include "policy/nccl_tests/row_parser.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"

enum { TIME_COLUMN, ALGBW_COLUMN, BUSBW_COLUMN, DEFAULT_CHECK_COLUMN };
enum { SIZE_FIELD, COUNT_FIELD, TYPE_FIELD, FIRST_OPTIONAL_FIELD };
/* The reduction operator and the root. */
enum { MAX_OPTIONAL_FIELD_COUNT = 2 };
/* A row without an out-of-place result has this many blanks in its place. */
enum { BLANK_RESULT_LENGTH = 32 };
enum { MAX_NUMBER_LENGTH = 24 };

/* Upper limits of rounding errors. A time has at least two significant digits, and a bandwidth has
 * two decimals of GB/s. */
static constexpr double TIME_RELATIVE_ERROR = 0.06;
static constexpr double BANDWIDTH_ROUNDING_ERROR = 0.006;
static constexpr double RATIO_RELATIVE_ERROR = 1e-3;
static constexpr double RATIO_ABSOLUTE_ERROR = 1e-4;

static constexpr double BYTES_PER_MICROSECOND_AT_1_GBS = 1e3;
static constexpr double BYTES_PER_MILLISECOND_AT_1_GBS = 1e6;

/* A lower algbw, in GB/s, has too few digits to confirm a row's size. */
static constexpr double MIN_PRECISE_ALGBW = 1;

/* The non-numeric fields of a row. No keyword precedes a longer one that starts with it. */
static const struct keyword {
    const char *text;
    enum { KEYWORD_TYPE, KEYWORD_REDUCTION, KEYWORD_NO_REDUCTION, KEYWORD_NO_VALUE } category;
    unsigned element_bytes; /* of a type */
} keywords[] = {
    {"float", KEYWORD_TYPE, 4},    {"double", KEYWORD_TYPE, 8},   {"half", KEYWORD_TYPE, 2},
    {"bfloat16", KEYWORD_TYPE, 2}, {"int8", KEYWORD_TYPE, 1},     {"uint8", KEYWORD_TYPE, 1},
    {"int32", KEYWORD_TYPE, 4},    {"uint32", KEYWORD_TYPE, 4},   {"int64", KEYWORD_TYPE, 8},
    {"uint64", KEYWORD_TYPE, 8},   {"f8e4m3", KEYWORD_TYPE, 1},   {"f8e5m2", KEYWORD_TYPE, 1},
    {"char", KEYWORD_TYPE, 1},     {"int", KEYWORD_TYPE, 4},      {"sum", KEYWORD_REDUCTION},
    {"prod", KEYWORD_REDUCTION},   {"max", KEYWORD_REDUCTION},    {"min", KEYWORD_REDUCTION},
    {"avg", KEYWORD_REDUCTION},    {"mulsum", KEYWORD_REDUCTION}, {"none", KEYWORD_NO_REDUCTION},
    {"N/A", KEYWORD_NO_VALUE},     {"inf", KEYWORD_NO_VALUE},     {"nan", KEYWORD_NO_VALUE},
    {"-nan", KEYWORD_NO_VALUE},
};

static const struct keyword *find_leading_keyword(struct log_token token)
{
    for (size_t i = 0; token.length && i < COUNT_OF(keywords); i++)
        if (*token.text == *keywords[i].text && token.length >= strlen(keywords[i].text) &&
            memcmp(token.text, keywords[i].text, strlen(keywords[i].text)) == 0)
            return &keywords[i];
    return nullptr;
}

static size_t skip_digits(struct log_token token, size_t offset)
{
    while (offset < token.length && isdigit((unsigned char)token.text[offset]))
        offset++;
    return offset;
}

static bool has_text_at(struct log_token token, size_t offset, const char *text)
{
    return offset + strlen(text) <= token.length &&
           memcmp(token.text + offset, text, strlen(text)) == 0;
}

/* Returns the length of the number, as printf() writes one, at the start of `token`, or 0. */
static size_t get_number_length(struct log_token token)
{
    size_t sign_length = has_text_at(token, 0, "-"), length = skip_digits(token, sign_length);
    if (length == sign_length)
        return 0;
    if (has_text_at(token, length, "."))
        length = skip_digits(token, length + 1);
    if (has_text_at(token, length, "e+") || has_text_at(token, length, "e-"))
        length = skip_digits(token, length + 2);
    return length <= MAX_NUMBER_LENGTH ? length : 0;
}

static size_t get_field_length(struct log_token token)
{
    const struct keyword *keyword = find_leading_keyword(token);
    return keyword ? strlen(keyword->text) : get_number_length(token);
}

static bool is_field(struct log_token token)
{
    return token.length > 0 && get_field_length(token) == token.length;
}

/* Returns the field at the start of `token` if other output follows it without a blank, as in
 * "-1node7:41:52 [0] NCCL". Otherwise returns an empty token. */
static struct log_token get_leading_field(struct log_token token)
{
    size_t length = get_field_length(token);
    char next_character = token.text[length];
    if (!isalnum((unsigned char)next_character) && next_character != '[')
        return (struct log_token){token.text, 0};
    /* nccl-tests prints two decimals, so further digits are the start of a host name. */
    const char *decimal_point = memchr(token.text, '.', length);
    if (decimal_point && !memchr(token.text, 'e', length))
        length = MIN(length, (size_t)(decimal_point - token.text) + sizeof "00");
    return (struct log_token){token.text, length};
}

static bool is_type_keyword(struct log_token token)
{
    const struct keyword *keyword = find_leading_keyword(token);
    return keyword && keyword->category == KEYWORD_TYPE;
}

static bool starts_row(const struct token_list *tokens, int index)
{
    return match_tokens(tokens, index, "% %") &&
           is_type_keyword(get_token(tokens, index + TYPE_FIELD));
}

int find_row_start(const struct token_list *tokens, int start_index)
{
    for (int i = start_index; i + TYPE_FIELD < tokens->count; i++)
        if (isalpha((unsigned char)*tokens->items[i + TYPE_FIELD].text) && starts_row(tokens, i))
            return i;
    return -1;
}

bool are_row_fields(const struct token_list *tokens, int start_index, int count)
{
    for (int i = start_index; i < start_index + count; i++)
        if (get_field_length(get_token(tokens, i)) == 0)
            return false;
    return true;
}

static void add_field(struct partial_row *partial_row, struct log_token field)
{
    size_t used_length = strlen(partial_row->fields);
    snprintf(partial_row->fields + used_length, sizeof partial_row->fields - used_length, "%.*s ",
             (int)field.length, field.text);
}

static void add_fields(struct partial_row *partial_row, const struct token_list *tokens,
                       int start_index)
{
    for (int i = start_index; i < tokens->count && (i == start_index || !starts_row(tokens, i));
         i++) {
        if (!is_field(tokens->items[i])) {
            add_field(partial_row, get_leading_field(tokens->items[i]));
            return;
        }
        add_field(partial_row, tokens->items[i]);
    }
}

static bool has_blank_result(const struct token_list *tokens, int start_index)
{
    /* The gap follows the type, the reduction or the root. */
    for (int i = start_index + TYPE_FIELD;
         i <= start_index + TYPE_FIELD + MAX_OPTIONAL_FIELD_COUNT && i + 1 < tokens->count; i++)
        if (strspn(tokens->items[i].text + tokens->items[i].length, " ") >= BLANK_RESULT_LENGTH)
            return true;
    return false;
}

void begin_partial_row(struct partial_row *partial_row, const struct token_list *tokens,
                       int start_index)
{
    *partial_row = (struct partial_row){
        .prefix_token_count = start_index,
        .prefix_is_number = is_field(tokens->items[0]),
        .skips_out_of_place = has_blank_result(tokens, start_index),
    };
    add_fields(partial_row, tokens, start_index);
}

/* Returns true for a positive integer that no field follows. The end of any wrapped line can be
 * one, and must not be parsed as a count of wrong values. */
static bool is_isolated_count(const struct token_list *tokens, int index)
{
    uint64_t count;
    return parse_token_count(get_token(tokens, index), &count) && count > 0 &&
           !is_field(get_token(tokens, index + 1));
}

bool extend_partial_row(struct partial_row *partial_row, const struct token_list *tokens)
{
    bool lacks_prefix = is_field(get_token(tokens, 0)) && !partial_row->prefix_is_number;
    int start_index = lacks_prefix ? 0 : partial_row->prefix_token_count;
    if (!is_field(get_token(tokens, start_index)) || is_isolated_count(tokens, start_index))
        return false;
    partial_row->is_fragmented = true;
    add_fields(partial_row, tokens, start_index);
    return true;
}

static bool is_plain_decimal(struct log_token token)
{
    return memchr(token.text, '.', token.length) && !memchr(token.text, 'e', token.length);
}

static bool is_no_value_keyword(struct log_token token)
{
    const struct keyword *keyword = find_leading_keyword(token);
    return keyword && keyword->category == KEYWORD_NO_VALUE;
}

/* `token` is a field of a partial row, so a blank follows it and stops strtod(). */
static bool parse_number_field(struct log_token token, double *value)
{
    *value = get_number_length(token) ? strtod(token.text, nullptr) : 0;
    return is_no_value_keyword(token) || (isdigit((unsigned char)*token.text) && isfinite(*value));
}

static bool parse_result(const struct token_list *fields, int start_index,
                         const struct perf_layout *layout, struct perf_result *result)
{
    const struct log_token *columns = &fields->items[start_index];
    struct log_token check_field = columns[layout->check_column];
    double wrong_count;
    if (!parse_number_field(columns[TIME_COLUMN], &result->time) ||
        !parse_number_field(columns[ALGBW_COLUMN], &result->algbw) ||
        !parse_number_field(columns[BUSBW_COLUMN], &result->busbw) ||
        !parse_number_field(check_field, &wrong_count) || is_plain_decimal(check_field))
        return false;
    result->is_measured = !is_no_value_keyword(columns[BUSBW_COLUMN]);
    result->is_checked = !is_no_value_keyword(check_field);
    /* "07" is a 0 and the first character of a host name. */
    result->has_wrong_values =
        layout->has_wrong_count && wrong_count >= 1 && *check_field.text != '0';
    return true;
}

/* Returns true if `bytes` divided by the time of `result` is its algbw, within the rounding of
 * both. The time is in microseconds, or in milliseconds in old releases. */
static bool is_algbw_consistent(uint64_t bytes, const struct perf_result *result)
{
    double product = result->algbw * result->time;
    double max_error = TIME_RELATIVE_ERROR * product + BANDWIDTH_ROUNDING_ERROR * result->time;
    return !result->is_measured ||
           fabs((double)bytes / BYTES_PER_MICROSECOND_AT_1_GBS - product) <= max_error ||
           fabs((double)bytes / BYTES_PER_MILLISECOND_AT_1_GBS - product) <= max_error;
}

/* Fragments belong to one row only if each result is consistent, and both have the same ratio of
 * busbw to algbw. The ratios are compared by cross-multiplication. */
static bool are_fragments_consistent(const struct perf_row *row)
{
    const struct perf_result *out_of_place = &row->results[OUT_OF_PLACE],
                             *in_place = &row->results[IN_PLACE];
    double max_error = BANDWIDTH_ROUNDING_ERROR * (out_of_place->algbw + out_of_place->busbw +
                                                   in_place->algbw + in_place->busbw) +
                       RATIO_RELATIVE_ERROR * out_of_place->busbw * in_place->algbw;
    return is_algbw_consistent(row->bytes, out_of_place) &&
           is_algbw_consistent(row->bytes, in_place) &&
           fabs(out_of_place->busbw * in_place->algbw - in_place->busbw * out_of_place->algbw) <=
               max_error + RATIO_ABSOLUTE_ERROR;
}

/* Returns false if the size has lost its leading digits. Only in alltoallv is a valid size not a
 * multiple of the element count. */
static bool parse_size_fields(const struct token_list *fields, struct perf_row *row)
{
    const struct keyword *type = find_leading_keyword(fields->items[TYPE_FIELD]);
    uint64_t count;
    if (!type || !parse_token_count(fields->items[SIZE_FIELD], &row->bytes) ||
        !parse_token_count(fields->items[COUNT_FIELD], &count))
        return false;
    uint64_t chunk_bytes = count * type->element_bytes;
    row->is_chunked = row->bytes > chunk_bytes;
    if (row->bytes < chunk_bytes)
        return false;
    if (chunk_bytes ? row->bytes % chunk_bytes == 0 : row->bytes == 0)
        return true;
    return get_evaluated_result(row)->algbw >= MIN_PRECISE_ALGBW &&
           is_algbw_consistent(row->bytes, get_evaluated_result(row));
}

/* Parses the reduction operator and the root. Returns the index of the first result's first field.
 * If the table had no header, infers `layout` from the fields. */
static int parse_operation_fields(const struct token_list *fields, struct perf_layout *layout,
                                  struct perf_row *row)
{
    int field_index = FIRST_OPTIONAL_FIELD;
    const struct keyword *keyword = find_leading_keyword(get_token(fields, field_index));
    row->is_reduced = keyword && keyword->category == KEYWORD_REDUCTION;
    bool has_reduction = row->is_reduced || (keyword && keyword->category == KEYWORD_NO_REDUCTION);
    field_index += has_reduction;
    struct log_token root = get_token(fields, field_index);
    if (!layout->is_known) {
        layout->check_column = DEFAULT_CHECK_COLUMN;
        layout->has_root = token_equals(root, "-1") ||
                           is_plain_decimal(get_token(fields, field_index + DEFAULT_CHECK_COLUMN));
        layout->has_wrong_count = has_reduction && layout->has_root;
    }
    row->is_rooted = layout->has_root && *root.text != '-';
    return field_index + layout->has_root;
}

enum row_state parse_partial_row(const struct partial_row *partial_row,
                                 const struct perf_layout *header_layout, struct perf_row *row)
{
    struct token_list fields;
    tokenize_line(&fields, partial_row->fields, strchr(partial_row->fields, '\0'));
    struct perf_layout layout = *header_layout;
    *row = (struct perf_row){};
    int field_index = parse_operation_fields(&fields, &layout, row);
    int result_column_count = layout.check_column + 1 + layout.extra_column_count;
    int first_placement =
        layout.is_in_place || partial_row->skips_out_of_place ? IN_PLACE : OUT_OF_PLACE;
    int last_placement = layout.has_single_result ? first_placement : IN_PLACE;
    int expected_field_count =
        field_index + (last_placement - first_placement + 1) * result_column_count;
    if (fields.count != expected_field_count)
        return fields.count < expected_field_count ? ROW_INCOMPLETE : ROW_MALFORMED;
    for (int placement = first_placement; placement <= last_placement;
         placement++, field_index += result_column_count)
        if (!parse_result(&fields, field_index, &layout, &row->results[placement]))
            return ROW_MALFORMED;
    bool is_valid = get_evaluated_result(row)->is_measured && parse_size_fields(&fields, row) &&
                    (!partial_row->is_fragmented || are_fragments_consistent(row));
    return is_valid ? ROW_COMPLETE : ROW_MALFORMED;
}

const struct perf_result *get_evaluated_result(const struct perf_row *row)
{
    return &row->results[row->results[OUT_OF_PLACE].is_measured ? OUT_OF_PLACE : IN_PLACE];
}

bool row_has_wrong_values(const struct perf_row *row)
{
    return row->results[OUT_OF_PLACE].has_wrong_values || row->results[IN_PLACE].has_wrong_values;
}

unsigned parse_table_title(const struct token_list *tokens)
{
    return (find_tokens(tokens, "out-of-place") >= 0 ? TITLE_OUT_OF_PLACE : 0U) |
           (find_tokens(tokens, "in-place") >= 0 ? TITLE_IN_PLACE : 0U);
}

static bool is_check_heading(struct log_token token)
{
    return token_equals(token, "wrong") || token_equals(token, "error") ||
           token_equals(token, "res");
}

bool parse_table_header(struct perf_layout *layout, const struct token_list *tokens, unsigned title)
{
    if (find_tokens(tokens, "size count type") < 0 && find_tokens(tokens, "bytes N type") < 0)
        return false;
    *layout = (struct perf_layout){};
    int algbw_index = find_tokens(tokens, "algbw busbw"), check_index = algbw_index + 1;
    while (check_index < tokens->count && !is_check_heading(tokens->items[check_index]))
        check_index++;
    /* A truncated or wrapped header leaves the layout unknown. */
    if (algbw_index < 0 || check_index == tokens->count)
        return true;
    int second_algbw_index = check_index;
    while (second_algbw_index < tokens->count && !match_tokens(tokens, second_algbw_index, "algbw"))
        second_algbw_index++;
    bool has_second_result = second_algbw_index < tokens->count;
    bool has_single_result = !has_second_result && title != (TITLE_OUT_OF_PLACE | TITLE_IN_PLACE);
    *layout = (struct perf_layout){
        .is_known = true,
        .has_root = find_tokens(tokens, "root") >= 0,
        .has_wrong_count = token_equals(tokens->items[check_index], "wrong"),
        .has_single_result = has_single_result,
        .is_in_place = has_single_result && title == TITLE_IN_PLACE,
        .check_column = check_index - algbw_index + ALGBW_COLUMN,
        .extra_column_count =
            has_second_result ? MAX(0, second_algbw_index - ALGBW_COLUMN - check_index - 1) : 0,
    };
    return true;
}
