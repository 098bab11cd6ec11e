/* Boxes in the space of `pos`, faces included. Fewer than three dimensions are padded with zeros. */
#pragma once

#include <math.h>

#include "runtime/pack.h"

typedef struct {
    double low[3], high[3];
} Box;

static inline Box box_empty(void) { return (Box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}}; }
static inline bool box_is_empty(const Box *box) { return box->low[0] > box->high[0]; }

static inline void box_include(Box *box, const Box *other)
{
    for (int axis = 0; axis < 3; axis++) {
        box->low[axis] = MIN(box->low[axis], other->low[axis]);
        box->high[axis] = MAX(box->high[axis], other->high[axis]);
    }
}

static inline int box_widest_axis(const Box *box)
{
    const double x = box->high[0] - box->low[0], y = box->high[1] - box->low[1], z = box->high[2] - box->low[2];
    return x >= y && x >= z ? 0 : y >= z ? 1 : 2;
}
