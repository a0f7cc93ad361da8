/* The thread that reads the node's baselines. */
#include "runner/baseline_loader.h"

#include <pthread.h>
#include <time.h>

#include "policy/history/store.h"

enum { JOIN_TIMEOUT_SECONDS = 1 };

/* Static, because a thread that has timed out may still use it. */
static struct {
    char *state_dir, *node_name;
    pthread_t thread;
    bool has_thread;
    struct baseline_summary summary; /* valid once the thread has been joined */
} loader;

static void *load_baselines(void *)
{
    loader.summary = read_baseline_summary(loader.state_dir, loader.node_name);
    return nullptr;
}

void start_baseline_loader(const char *state_dir, const char *node_name)
{
    if (!state_dir)
        return;
    loader.state_dir = xstrdup(state_dir);
    loader.node_name = xstrdup(node_name);
    loader.has_thread = pthread_create(&loader.thread, nullptr, load_baselines, nullptr) == 0;
}

struct baseline_summary collect_loaded_baselines(bool uses_baselines)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += JOIN_TIMEOUT_SECONDS;
    if (!loader.has_thread || pthread_timedjoin_np(loader.thread, nullptr, &deadline) != 0)
        return (struct baseline_summary){};
    if (!uses_baselines)
        baseline_summary_free(&(struct baseline_summary){
            .sets = STEAL(loader.summary.sets),
            .set_count = STEAL(loader.summary.set_count),
        });
    return STEAL(loader.summary);
}
