/* An unbounded first-in, first-out queue that threads share. */
#include "t/mocks/verbs/fifo.h"

#include <string.h>

#include "common/alloc.h"

struct fifo_entry {
    STAILQ_ENTRY(fifo_entry) link;
    char item[];
};

void fifo_init(struct fifo *fifo, size_t item_size)
{
    *fifo =
        (struct fifo){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .item_size = item_size};
    STAILQ_INIT(&fifo->entries);
}

void fifo_free(struct fifo *fifo)
{
    for (struct fifo_entry *entry; (entry = STAILQ_FIRST(&fifo->entries)) != nullptr; free(entry))
        STAILQ_REMOVE_HEAD(&fifo->entries, link);
}

void fifo_push(struct fifo *fifo, const void *item)
{
    struct fifo_entry *entry = xcalloc(1, sizeof *entry + fifo->item_size);
    memcpy(entry->item, item, fifo->item_size);
    pthread_mutex_lock(&fifo->mutex);
    STAILQ_INSERT_TAIL(&fifo->entries, entry, link);
    pthread_cond_signal(&fifo->changed);
    pthread_mutex_unlock(&fifo->mutex);
}

static bool pop_item(struct fifo *fifo, void *item, bool is_blocking)
{
    pthread_mutex_lock(&fifo->mutex);
    while (is_blocking && !fifo->is_closed && STAILQ_EMPTY(&fifo->entries))
        pthread_cond_wait(&fifo->changed, &fifo->mutex);
    AUTO_FREE struct fifo_entry *entry = fifo->is_closed ? nullptr : STAILQ_FIRST(&fifo->entries);
    if (entry) {
        STAILQ_REMOVE_HEAD(&fifo->entries, link);
        memcpy(item, entry->item, fifo->item_size);
    }
    pthread_mutex_unlock(&fifo->mutex);
    return entry != nullptr;
}

bool fifo_try_pop(struct fifo *fifo, void *item)
{
    return pop_item(fifo, item, false);
}

bool fifo_pop(struct fifo *fifo, void *item)
{
    return pop_item(fifo, item, true);
}

void fifo_close(struct fifo *fifo)
{
    pthread_mutex_lock(&fifo->mutex);
    fifo->is_closed = true;
    pthread_cond_broadcast(&fifo->changed);
    pthread_mutex_unlock(&fifo->mutex);
}
