/* The task queue and the thread of the mock stream. */
#include "t/mocks/stream.h"

#include <pthread.h>
#include <sys/queue.h>

#include "common/alloc.h"
#include "common/clock.h"

struct task {
    stream_callback *callback;
    void *argument;
    STAILQ_ENTRY(task) link;
};

static STAILQ_HEAD(, task) tasks = STAILQ_HEAD_INITIALIZER(tasks);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_changed = PTHREAD_COND_INITIALIZER;

/* By how much the stream's clock is behind the host's. */
static double host_delay_seconds;

double stream_get_time(void)
{
    return clock_now() - host_delay_seconds;
}

void stream_run_until(double end_time)
{
    sleep_seconds(end_time - stream_get_time());
    host_delay_seconds = clock_now() - end_time;
}

static void *run_tasks(void *)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        while (STAILQ_EMPTY(&tasks))
            pthread_cond_wait(&queue_changed, &lock);
        struct task *task = STAILQ_FIRST(&tasks);
        pthread_mutex_unlock(&lock);
        task->callback(task->argument);
        pthread_mutex_lock(&lock);
        STAILQ_REMOVE_HEAD(&tasks, link);
        free(task->argument);
        free(task);
        pthread_cond_broadcast(&queue_changed);
    }
    return nullptr;
}

void stream_enqueue(stream_callback *callback, const void *argument, size_t size)
{
    static pthread_t thread;
    if (!thread && pthread_create(&thread, nullptr, run_tasks, nullptr) != 0)
        abort();
    struct task *task = xmemdup(&(struct task){callback, xmemdup(argument, size)}, sizeof *task);
    pthread_mutex_lock(&lock);
    STAILQ_INSERT_TAIL(&tasks, task, link);
    pthread_cond_broadcast(&queue_changed);
    pthread_mutex_unlock(&lock);
}

void stream_synchronize(void)
{
    pthread_mutex_lock(&lock);
    while (!STAILQ_EMPTY(&tasks))
        pthread_cond_wait(&queue_changed, &lock);
    pthread_mutex_unlock(&lock);
}
