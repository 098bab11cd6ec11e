/* Interval arithmetic, built as code. Rounding is monotonic, so the same operation on the right corners bounds its
 * rounded result exactly, as long as no NaN arises on the way. */
#pragma once

#include "scalar/function.h"

/* For a bool, `low` says that it is surely true and `high` that it is surely false. */
typedef struct {
    Ref low, high;
} Interval;

typedef struct {
    ScalarFunction *f;
    Ref widths; /* their sum is finite unless some interval is not */
    Ref in_domain;
} IntervalBuilder;

bool interval_supports(const Node *node);
/* A value that is known. */
Interval interval_of(ScalarFunction *f, Ref value);
/* Adds "x is finite" to the validity. Operands need that, unless they are known or only compared. */
Interval interval_watch(IntervalBuilder *b, Interval x);
/* `x` has an interval for each operand. */
Interval interval_apply(IntervalBuilder *b, const Node *node, const Interval *x);
/* Whether all intervals so far hold. */
Ref interval_validity(const IntervalBuilder *b);
