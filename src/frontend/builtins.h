/* Every operator and builtin function, one row for each overload.
 *
 * A name lists spellings, and `||` among them stands for the bars of a norm.
 *
 * A signature is in the types of version 1, with variables:
 * - S and T are any number of dimensions, m and n are one dimension, and t is the type of an element.
 * - d and e are dimensions of space. They may be 1, and then vanish from shapes.
 * - k is any continuity, and in a result the lowest among the operands.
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
    BUILTIN_EXACT = 2,  /* its operands are not coerced */
    BUILTIN_FIRST_CONTINUITY =
        4,               /* the result claims the continuity of the first field, as in the reference compiler */
    BUILTIN_SPATIAL = 8, /* a field operand has as many dimensions as its vectors have components */
    BUILTIN_CONSTANT_EXPONENT = 16, /* when lifted, its second operand is a constant */
    BUILTIN_IMPURE = 32,            /* its value changes during a run */
};

extern const Builtin builtins[];
extern const size_t builtin_count;
