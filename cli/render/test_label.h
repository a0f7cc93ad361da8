/* The names of tests in tables and charts, derived from their descriptors. */
#pragma once

#include "policy/model/test.h"

/* Returns the name of `test`, such as "intra-node test". If the test has a result for each GPU, the
 * name includes `gpu_label`, as in "rail 5"; otherwise that is ignored. The caller frees it. */
char *format_test_label(enum test test, const char *gpu_label);

/* Appends the unit of `test` to `*heading`, an allocated column heading, unless it is GB/s. This is
 * for tables with a column for each test, whose title gives that default unit. */
void append_nondefault_unit(char **heading, enum test test);
