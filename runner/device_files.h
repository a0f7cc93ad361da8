/* Keeps the GPUs initialized while their workers restart.
 *
 * Without nvidia-persistenced, the driver initializes a GPU when its device file is first opened,
 * which takes seconds, and undoes that when the file is last closed. An open file creates no CUDA
 * context and reserves no memory. The gate waits for the runner's exit, which closes the files,
 * before the job starts. */
#pragma once

#include "common/string_list.h"

#define GPU_DEVICE_PREFIX "/dev/nvidia"

/* Opens the file that is named by `prefix` and each of `gpu_indexes`, and never closes it. Copies
 * both arguments, and returns at once: the files are opened in a thread, because a hung driver
 * blocks open(). A file that does not exist yet is opened once it does. Other errors are ignored,
 * as the workers report them. */
void hold_device_files(const char *prefix, const struct strings *gpu_indexes);
