/* The gate's side of the deadline that spank/supervisor.c enforces. */
#pragma once

/* Tells the supervisor to kill this gate at `deadline`, a clock_now() value, instead of at the
 * previous deadline. */
void set_watchdog_deadline(double deadline);
