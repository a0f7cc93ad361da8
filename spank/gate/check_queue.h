/* Serializes the checks of jobs that share a node, with Lamport's bakery algorithm.
 *
 * Each gate enters its node's queue before it joins, and sends the highest ticket there along with
 * its join. The leader gives the check a ticket above all of them. Before the first test, each gate
 * waits for the checks on its node that have a lower ticket or none yet. The order of ticket and
 * job id is the same on all nodes, and a join never waits for a ticket, so there is no deadlock.
 *
 * An entry is a byte-range lock on a directory that only root can open. So it needs no message of
 * its own and no file, and it disappears with a gate that crashes. */
#pragma once

#include <stdint.h>

enum { NO_TICKET = 0, MAX_TICKET = 1 << 30 };

/* One check's entry. With `fd` -1 the check is not in the queue, and never waits. */
struct check_queue {
    int fd;
    uint32_t job_id;
    int ticket;     /* NO_TICKET until set_check_ticket() */
    int max_ticket; /* of the other checks on this node, and on the nodes that have joined it */
};

#define NO_CHECK_QUEUE ((struct check_queue){.fd = -1})

/* Enters the check of `job_id` in the queue at `directory`, with no ticket. Returns NO_CHECK_QUEUE
 * if `directory` cannot be locked. The caller calls leave_check_queue(). */
struct check_queue enter_check_queue(const char *directory, uint32_t job_id);

/* Sets the `ticket` of `queue`, from 1 to MAX_TICKET. Only the first call has an effect. */
void set_check_ticket(struct check_queue *queue, int ticket);

/* Returns the number of checks that the one in `queue` has to wait for. Unless `visit` is null,
 * calls it with the job id of each. */
int visit_preceding_checks(const struct check_queue *queue, void (*visit)(uint32_t job_id));

/* Removes the check from `queue`, which may be NO_CHECK_QUEUE, so that the next can run. */
void leave_check_queue(struct check_queue *queue);
