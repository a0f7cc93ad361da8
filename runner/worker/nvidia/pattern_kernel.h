/* The GPU kernel that writes and verifies a data pattern. */
#pragma once

/* The entry point in pattern_kernel_ptx. */
#define PATTERN_KERNEL_NAME "pattern"

/* PTX, which the driver compiles for the GPU that it has. The kernel's parameters are those of
 * enqueue_pattern_kernel() in struct backend, with the members of the pattern one by one. */
extern const char pattern_kernel_ptx[];
