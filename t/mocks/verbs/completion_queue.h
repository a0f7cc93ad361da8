/* Completion queues. They never overflow. */
#pragma once

#include <infiniband/verbs.h>

/* Appends a copy of `completion` to `queue`. Any thread may call this. */
void add_completion(struct ibv_cq *queue, const struct ibv_wc *completion);

/* Implements ibv_poll_cq(). */
int poll_completion_queue(struct ibv_cq *queue, int max_count, struct ibv_wc *completions);
