/* Every operator and builtin function, one row for each overload.
 *
 * A definition is in index notation, as in `[i] sum(j,k) eps[i,j,k]*A[j]*B[k]`:
 * - A to E are the operands, and the brackets in front name the result's axes.
 * - A small letter is one index, and S, T and U each stand for any number. `i+1` counts cyclically.
 * - `sum(i)` and `d(i)`, the derivative along axis i of space, reach to the end of the product that follows.
 * - `eps` is the permutation symbol, and other names are scalar operations (see scalar/ops.h).
 * An operation with no such form has the definition `@name`, and a routine of that name in ein/. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;
    const char *signature;
    const char *definition;
    unsigned flags;
    const char *help;
} Builtin;

enum {
    BUILTIN_LIFTED = 1, /* a field may stand for any tensor operand, and makes the result a field */
};

extern const Builtin builtins[];
extern const size_t builtin_count;
