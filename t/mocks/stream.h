/* The only CUDA stream of the mocks: a thread that runs enqueued tasks in order, as a GPU would.
 * The mock libcuda exports these functions to the mock libnccl. */
#pragma once

#include <stddef.h>

typedef void stream_callback(void *argument);

/* Enqueues a call of `callback` with a copy of the `size` bytes at `argument`. */
void stream_enqueue(stream_callback *callback, const void *argument, size_t size);

/* Blocks until all enqueued tasks have ended. */
void stream_synchronize(void);

/* Only a task may call the next two functions. */

/* Returns the time of the stream's clock in seconds. */
double stream_get_time(void);

/* Sleeps until `end_time` on the stream's clock. If the task has overrun that, sets the clock back
 * to it, because a busy host does not slow a GPU. */
void stream_run_until(double end_time);
