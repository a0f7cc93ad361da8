/* The threads that carry a queue pair's requests. Each takes a struct queue_pair, and returns once
 * that is being destroyed. */
#pragma once

/* Accepts the peer's connection, and executes and acknowledges its requests. */
void *run_responder(void *argument);

/* Sends the requests that are posted. */
void *run_sender(void *argument);

/* Completes each request when the peer acknowledges it, or when the retry timeout expires. */
void *run_completer(void *argument);
