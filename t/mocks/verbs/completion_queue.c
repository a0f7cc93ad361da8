/* The verbs of completion queues. */
#include "t/mocks/verbs/completion_queue.h"

#include "common/alloc.h"
#include "t/mocks/verbs/fifo.h"

struct completion_queue {
    struct ibv_cq base;
    struct fifo completions;
};

static struct fifo *get_completions(struct ibv_cq *queue)
{
    return &((struct completion_queue *)queue)->completions;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    struct completion_queue *queue = xcalloc(1, sizeof *queue);
    queue->base = (struct ibv_cq){.context = context, .cq_context = cq_context, .cqe = cqe};
    fifo_init(&queue->completions, sizeof(struct ibv_wc));
    return &queue->base;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    fifo_free(get_completions(cq));
    free(cq);
    return 0;
}

void add_completion(struct ibv_cq *queue, const struct ibv_wc *completion)
{
    fifo_push(get_completions(queue), completion);
}

int poll_completion_queue(struct ibv_cq *queue, int max_count, struct ibv_wc *completions)
{
    int count = 0;
    while (count < max_count && fifo_try_pop(get_completions(queue), &completions[count]))
        count++;
    return count;
}
