/* Calling back the host. */
#pragma once

#include "base/guard.h"
#include "base/mode.h"
#include "base/stack.h"

/* Calls a function of the host that returns nothing: in the host's mode, on its stack, and under no guard of ours. */
#define CALL_BACK(function, ...)                                                                                       \
    do {                                                                                                               \
        IN_HOST_MODE;                                                                                                  \
        Guard *guard_of_call = guard_swap(NULL);                                                                       \
        CALL_HOST(function, __VA_ARGS__);                                                                              \
        guard_swap(guard_of_call);                                                                                     \
    } while (0)
