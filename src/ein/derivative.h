/* The rules of differentiation, as memoized rewrites of single components. Because a component is a scalar node, the
 * same rules serve lifted operators, compositions, and functions that branch and loop. */
#pragma once

#include "ein/variation.h"

/* Derivatives with respect to the coordinates of one probe. */
typedef struct {
    Lowering *l;
    ScalarFunction *f;
    uint32_t dim;
    Ref variables[MAX_DIM];
    Variation variation;
    bool met_foreign_sequence; /* some derivative is wrong: it needs the twin of a sequence that was made elsewhere */
    uint32_t met_extern;       /* 1 + the export of an extern function whose derivative was wanted, or 0 */

    Map results; /* node and axis → its derivative + 1 */
    Map origins; /* a derivative → the node it is of, times MAX_DIM, plus the axis */
    LIST(uint64_t) wanted, carries;
    uint32_t closed_carries; /* how many of those have their next values */
} Derivatives;

/* Makes the variables, which stand for `position`. */
void derivatives_start(Derivatives *d, Lowering *l, const Ref *position, uint32_t dim);

/* 0 stands for a derivative that vanishes identically. */
Ref derivative(Derivatives *d, Ref value, uint32_t axis);
