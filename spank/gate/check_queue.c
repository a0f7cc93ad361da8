/* A check locks the byte whose offset has its ticket in the high bits and its job id in the low
 * ones, so all that precede it lie below that offset. */
#include "spank/gate/check_queue.h"

#include <fcntl.h>
#include <sys/param.h>

#include "common/file.h"

enum { JOB_ID_BITS = 32 };
static_assert(sizeof(off_t) == sizeof(int64_t));

static off_t compute_offset(int ticket, uint32_t job_id)
{
    return (off_t)ticket << JOB_ID_BITS | job_id;
}

/* A `length` of 0 extends the range without limit. */
static bool set_lock(int fd, short lock_type, off_t offset, off_t length)
{
    struct flock lock = {.l_type = lock_type, .l_start = offset, .l_len = length};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

/* Returns the offset of any other check's entry from `start` to before `end`, or -1. */
static off_t find_entry(int fd, off_t start, off_t end)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = end - start};
    if (start >= end || fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return -1;
    return MAX(lock.l_start, start);
}

/* Returns the offset of the last such entry, or -1. */
static off_t find_last_entry(int fd, off_t end)
{
    off_t last_offset = -1;
    for (off_t offset; (offset = find_entry(fd, last_offset + 1, end)) >= 0;)
        last_offset = offset;
    return last_offset;
}

struct check_queue enter_check_queue(const char *directory, uint32_t job_id)
{
    struct check_queue queue = {open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC), job_id};
    if (!set_lock(queue.fd, F_RDLCK, compute_offset(NO_TICKET, job_id), 1)) {
        close_fd(&queue.fd);
        return NO_CHECK_QUEUE;
    }
    off_t last_offset = find_last_entry(queue.fd, compute_offset(MAX_TICKET, 0));
    queue.max_ticket = (int)(MAX(last_offset, 0) >> JOB_ID_BITS);
    return queue;
}

void set_check_ticket(struct check_queue *queue, int ticket)
{
    if (queue->ticket != NO_TICKET)
        return;
    queue->ticket = ticket;
    /* In this order, so that the check is never absent from the queue. */
    set_lock(queue->fd, F_RDLCK, compute_offset(ticket, queue->job_id), 1);
    set_lock(queue->fd, F_UNLCK, compute_offset(NO_TICKET, queue->job_id), 1);
}

int visit_preceding_checks(const struct check_queue *queue, void (*visit)(uint32_t job_id))
{
    int check_count = 0;
    off_t offset = compute_offset(queue->ticket, queue->job_id);
    while ((offset = find_last_entry(queue->fd, offset)) >= 0) {
        check_count++;
        if (visit)
            visit((uint32_t)offset);
    }
    return check_count;
}

void leave_check_queue(struct check_queue *queue)
{
    /* A forked child may share the descriptor, so closing it does not suffice. */
    set_lock(queue->fd, F_UNLCK, 0, 0);
    close_fd(&queue->fd);
}
