/* Sends and receives a worker's messages. No call has a deadline: the runner enforces those. */
#include "runner/worker/runner_channel.h"

#include <errno.h>
#include <math.h>

#include "common/framing.h"
#include "common/subprocess.h"

/* This file uses _Exit(), because NCCL's exit handlers may wait for peers that are gone. */

void send_to_runner(const struct worker_message *message)
{
    struct error error;
    if (!send_message(PARENT_FD, &worker_message_schema, message, nullptr, INFINITY, &error))
        _Exit(EXIT_FAILURE);
}

void send_progress(double timeout_extension)
{
    send_to_runner(&(struct worker_message){
        .type = WORKER_MESSAGE_PROGRESS,
        .timeout_extension = timeout_extension,
    });
}

bool receive_from_runner(struct worker_request *request, struct error *error)
{
    if (receive_message(PARENT_FD, &worker_request_schema, request, nullptr, INFINITY, error))
        return true;
    if (error->code != EBADMSG)
        _Exit(EXIT_SUCCESS);
    return error_wrap(error, "cannot decode the runner's request");
}
