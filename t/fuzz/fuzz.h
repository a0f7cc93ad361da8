/* What the libFuzzer targets share. Each asserts properties that must hold for any input. */
#pragma once

#undef NDEBUG
#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Runs the target on `size` bytes of `data`. Returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Makes read_file() return these `size` bytes of `data` for any path, so that an input cannot reach
 * a file of the host. Form feeds separate the files, which are returned in order. `data` must
 * outlive the last read. */
void set_mock_files(const uint8_t *data, size_t size);

/* Asserts that `text` has no control character. */
void assert_one_line(const char *text);
