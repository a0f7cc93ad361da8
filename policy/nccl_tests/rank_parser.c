/* Parses the lines in which nccl-tests lists its ranks. */
#include "policy/nccl_tests/rank_parser.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* The number of tokens in a keyword with its value, such as "Rank 3". */
enum { PAIR_TOKEN_COUNT = 2 };

/* Returns the count that follows the keyword at `keyword_index`. */
static int get_count_after(const struct token_list *tokens, int keyword_index)
{
    uint64_t count = 0;
    parse_token_count(get_token(tokens, keyword_index + 1), &count);
    return (int)MIN(count, MAX_PERF_RANK_COUNT);
}

/* Joins the tokens after the bus address, which is in brackets and starts at `address_index`. */
static void parse_gpu_model(const struct token_list *tokens, int address_index,
                            struct rank_line *line)
{
    const char *closing_bracket = strchr(get_token(tokens, address_index).text, ']');
    for (int i = address_index; closing_bracket && i < tokens->count; i++) {
        size_t length = strlen(line->gpu_model);
        if (tokens->items[i].text > closing_bracket)
            snprintf(line->gpu_model + length, sizeof line->gpu_model - length, "%s%.*s",
                     length > 0 ? " " : "", (int)tokens->items[i].length, tokens->items[i].text);
    }
}

bool parse_rank_line(const struct token_list *tokens, struct rank_line *line)
{
    int index = find_tokens(tokens, "Rank %");
    if (index < 0)
        return false;
    *line = (struct rank_line){.rank = get_count_after(tokens, index)};
    index += PAIR_TOKEN_COUNT;
    if (match_tokens(tokens, index, "Group %")) {
        line->group = get_count_after(tokens, index);
        index += PAIR_TOKEN_COUNT;
    }
    if (match_tokens(tokens, index, "Pid %"))
        index += PAIR_TOKEN_COUNT;
    int device_keyword_index = index + PAIR_TOKEN_COUNT;
    if (!match_tokens(tokens, index, "on") ||
        !match_tokens(tokens, device_keyword_index, "device %"))
        return false;
    line->host_name = tokens->items[index + 1];
    line->device_index = get_count_after(tokens, device_keyword_index);
    parse_gpu_model(tokens, device_keyword_index + PAIR_TOKEN_COUNT, line);
    return true;
}
