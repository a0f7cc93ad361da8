/* What the mocks of NVIDIA's libraries share. They let the tests run on machines without a GPU, and
 * are never installed. They move real bytes over real sockets, but prove nothing about NCCL.
 *
 * A fault that no network link can cause is injected as a token, such as "ecc" or "model=H800", in
 * the file that MOCK_FAULT_FILE names. contrib/fault lists the tokens. */
#pragma once

#include "runner/worker/nvidia/api.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator
#define AS_PROTOTYPE(result, symbol, parameters) result symbol parameters;
NVIDIA_FUNCTIONS(AS_PROTOTYPE)

/* Returns the value of `fault`, "" if it has none, or null if it is not injected. The text is valid
 * until this thread's next call. */
const char *get_injected_fault(const char *fault);

/* Returns the value of `fault` as an integer, or `default_value` if it is not injected. */
int get_injected_number(const char *fault, int default_value);

/* Returns true if the environment variable `name` is set to `value`. */
bool is_variable_equal(const char *name, const char *value);

/* Simulates a hang of the calling thread. */
[[noreturn]] void block_forever(void);
