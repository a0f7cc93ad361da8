/* Sends the supervisor a deadline. */
#include "spank/gate/watchdog.h"

#include <sys/socket.h>

#include "common/subprocess.h"

void set_watchdog_deadline(double deadline)
{
    send(PARENT_FD, &deadline, sizeof deadline, MSG_NOSIGNAL);
}
