/* Room on the stack, whatever thread the host calls from.
 *
 * A public function that finds less than STACK_ROOM left calls itself again on a stack of the library's own, on the
 * same thread. Runtimes such as the JVM check where their frames lie, so calls of the host go back to the host's stack.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/size_limits.h"

/* The first line of each fallible function, after those that clear its results. It takes the function and its
 * parameters. */
#define ENSURE_STACK(function, ...)                                                                                    \
    do {                                                                                                               \
        diderot_status detoured = DIDEROT_OK;                                                                          \
        if (stack_is_short())                                                                                          \
            return stack_call_on_own(&STACK_CALL(function, __VA_ARGS__), &detoured) ? detoured : fail_out_of_memory(); \
    } while (0)

/* The same for a function that frees, and so cannot fail. */
#define ENSURE_STACK_TO_FREE(function, handle)                                                                         \
    do {                                                                                                               \
        if (stack_is_short() && stack_call_on_own(&STACK_CALL(function, handle), NULL))                                \
            return;                                                                                                    \
    } while (0)

/* Calls a function that runs the host's code, and returns nothing. */
#define CALL_HOST(function, ...)                                                                                       \
    (stack_is_own() ? stack_call_on_host(&STACK_CALL(function, __VA_ARGS__)) : (function)(__VA_ARGS__))

/* ---- What those are made of ---- */

enum { MAX_STACK_ARGUMENTS = 10 };

typedef struct {
    enum { ARGUMENT_NONE, ARGUMENT_WORD, ARGUMENT_REAL } kind;
    uintptr_t word; /* a pointer or an integer */
    double real;
} StackArgument;

typedef struct {
    void (*function)(void);
    StackArgument arguments[MAX_STACK_ARGUMENTS];
} StackCall;

bool stack_is_short(void);
bool stack_is_own(void);
/* False if there is no memory for a stack. `status` is NULL for a function that returns nothing. */
bool stack_call_on_own(StackCall *call, diderot_status *status);
void stack_call_on_host(StackCall *call);

// clang-format off
#define STACK_CALL(function, ...)                                                                                      \
    (StackCall){(void (*)(void))(function),                                                                            \
                {STACK_EACH(__VA_ARGS__, STACK_10, STACK_9, STACK_8, STACK_7, STACK_6, STACK_5, STACK_4, STACK_3,      \
                            STACK_2, STACK_1, )(__VA_ARGS__)}}
#define STACK_EACH(a, b, c, d, e, f, g, h, i, j, each, ...) each
#define STACK_1(x)                                                                                                     \
    {_Generic((x), double: ARGUMENT_REAL, default: ARGUMENT_WORD), (uintptr_t)_Generic((x), double: 0, default: (x)),  \
     _Generic((x), double: (x), default: 0)}
// clang-format on
#define STACK_2(x, ...) STACK_1(x), STACK_1(__VA_ARGS__)
#define STACK_3(x, ...) STACK_1(x), STACK_2(__VA_ARGS__)
#define STACK_4(x, ...) STACK_1(x), STACK_3(__VA_ARGS__)
#define STACK_5(x, ...) STACK_1(x), STACK_4(__VA_ARGS__)
#define STACK_6(x, ...) STACK_1(x), STACK_5(__VA_ARGS__)
#define STACK_7(x, ...) STACK_1(x), STACK_6(__VA_ARGS__)
#define STACK_8(x, ...) STACK_1(x), STACK_7(__VA_ARGS__)
#define STACK_9(x, ...) STACK_1(x), STACK_8(__VA_ARGS__)
#define STACK_10(x, ...) STACK_1(x), STACK_9(__VA_ARGS__)
