/* Vectors of three doubles. */
#pragma once

#include <math.h>
#include <stdbool.h>

static inline double dot_product(const double a[3], const double b[3])
{
    return (a[0] * b[0]) + (a[1] * b[1]) + (a[2] * b[2]);
}

static inline void cross_product(const double a[3], const double b[3], double out[3])
{
    out[0] = (a[1] * b[2]) - (a[2] * b[1]);
    out[1] = (a[2] * b[0]) - (a[0] * b[2]);
    out[2] = (a[0] * b[1]) - (a[1] * b[0]);
}

/* Makes its length 1, however large or small it was. Returns false if it has no direction. */
static inline bool normalize(double vector[3])
{
    const double largest = fmax(fabs(vector[0]), fmax(fabs(vector[1]), fabs(vector[2])));
    if (largest == 0 || !isfinite(vector[0]) || !isfinite(vector[1]) || !isfinite(vector[2]))
        return false;
    for (int axis = 0; axis < 3; axis++)
        vector[axis] /= largest;
    const double length = sqrt(dot_product(vector, vector));
    for (int axis = 0; axis < 3; axis++)
        vector[axis] /= length;
    return true;
}

/* How far from `from` to `to` a straight line meets `level`; in [0, 1] even for infinite or huge values. */
static inline double crossing_share(double from, double to, double level)
{
    const double span = to - from, share = (level - from) / span;
    if (__builtin_expect(share > 0 && share <= 1, 1))
        return share;
    if (isinf(from) || isinf(to))
        return isinf(from) && isinf(to) ? 0.5 : isinf(from) ? 1 : 0;
    const double halved = ((level / 2) - (from / 2)) / ((to / 2) - (from / 2));
    return halved > 0 ? fmin(halved, 1) : 0;
}

/* Exact at both ends, whatever the other end holds. */
static inline double blend(double from, double to, double share)
{
    return share == 0 ? from : share == 1 ? to : ((1 - share) * from) + (share * to);
}
