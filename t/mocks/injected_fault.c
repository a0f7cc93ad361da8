/* Reads the file of injected faults, anew for each lookup, so that a test may change it. */
#include "t/mocks/injected_fault.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *get_injected_fault(const char *fault)
{
    static thread_local char token[128];
    const char *path = getenv("MOCK_FAULT_FILE"), *value = nullptr;
    FILE *file = path ? fopen(path, "re") : nullptr;
    size_t length = strlen(fault);
    while (file && !value && fscanf(file, "%127s", token) == 1)
        if (strncmp(token, fault, length) == 0 && (!token[length] || token[length] == '='))
            value = token + length + (token[length] == '=');
    if (file)
        fclose(file);
    return value;
}

int get_injected_number(const char *fault, int default_value)
{
    const char *value = get_injected_fault(fault);
    return value ? (int)strtol(value, nullptr, 10) : default_value;
}

bool is_variable_equal(const char *name, const char *value)
{
    const char *actual_value = getenv(name);
    return actual_value && strcmp(actual_value, value) == 0;
}

void block_forever(void)
{
    for (;;)
        pause();
}
