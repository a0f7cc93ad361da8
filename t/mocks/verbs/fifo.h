/* An unbounded first-in, first-out queue that threads share. */
#pragma once

#include <pthread.h>
#include <stddef.h>
#include <sys/queue.h>

struct fifo {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    STAILQ_HEAD(, fifo_entry) entries;
    size_t item_size;
    bool is_closed;
};

/* Initializes `fifo` for items of `item_size` bytes. */
void fifo_init(struct fifo *fifo, size_t item_size);

/* Frees the items that remain in `fifo`. */
void fifo_free(struct fifo *fifo);

/* Appends a copy of `item` to `fifo`. */
void fifo_push(struct fifo *fifo, const void *item);

/* Moves the oldest item of `fifo` to `item`. Returns false if there is none. */
bool fifo_try_pop(struct fifo *fifo, void *item);

/* Like fifo_try_pop(), but waits for an item. Returns false once `fifo` is closed. */
bool fifo_pop(struct fifo *fifo, void *item);

/* Ends all current and future waits for `fifo`. */
void fifo_close(struct fifo *fifo);
