/* Parses the lines in which nccl-tests lists its ranks. */
#pragma once

#include "policy/model/threshold.h"
#include "policy/nccl_tests/tokenizer.h"

/* The limit of Rank lines in a log, and of each number in such a line. */
enum { MAX_PERF_RANK_COUNT = 1000000 };

struct rank_line {
    int rank;
    int group; /* of NCCL_TESTS_SPLIT; 0 if the line has none */
    struct log_token host_name;
    int device_index;
    char gpu_model[GPU_MODEL_BUFFER_SIZE]; /* truncated or empty if the line is */
};

/* Returns true and fills `line` if `tokens` have the form
 * "Rank 3 Group 0 Pid 41 on node7 device 3 [0x4e] NVIDIA H100". Old releases print no group and no
 * pid. The host name points into the same text as `tokens`. */
bool parse_rank_line(const struct token_list *tokens, struct rank_line *line);
