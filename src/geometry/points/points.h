/* A set of points, as the operators of this folder read it. */
#pragma once

#include "geometry/mesh.h"
#include "geometry/samples.h"

enum { MAX_POINT_DIM = 64 };

typedef struct {
    Array *array; /* a reference; packed in C order, of SAMPLE_F32 or SAMPLE_F64 */
    int64_t count;
    uint32_t dim;
    double low[MAX_POINT_DIM], high[MAX_POINT_DIM]; /* zeros if there are no points */
} Points;

typedef struct {
    const char *name; /* of the argument, in the plural */
    uint32_t least_dim, most_dim;
    bool may_be_infinite;
} PointRules;

/* Checks `array`, and copies it only if it is not packed reals. Call points_close whatever this returns. */
diderot_status points_open(Array *array, const PointRules *rules, Points *points);
void points_close(Points *points);

ALWAYS_INLINE void load_point(const Points *points, int64_t id, uint32_t dim, double *position)
{
#pragma GCC unroll 3
    for (uint32_t axis = 0; axis < dim; axis++)
        position[axis] = real_at(points->array, (id * dim) + axis);
}

ALWAYS_INLINE void prefetch_point(const Points *points, int64_t id)
{
    const char *row = points->array->data + (id * points->array->strides[0]);
    __builtin_prefetch(row);
    __builtin_prefetch(row + points->array->strides[0] - 1);
}

/* Unlike fmin and fmax, these are one instruction. */
ALWAYS_INLINE double lesser(double a, double b) { return a < b ? a : b; }
ALWAYS_INLINE double greater(double a, double b) { return a > b ? a : b; }

ALWAYS_INLINE double squared_distance(const double *a, const double *b, uint32_t dim)
{
    double sum = 0;
#pragma GCC unroll 3
    for (uint32_t axis = 0; axis < dim; axis++)
        sum += (a[axis] - b[axis]) * (a[axis] - b[axis]);
    return sum;
}

/* A box is its lower corner and then its upper one. Rounding is monotonic, so this never exceeds the squared_distance
 * to a point in the box. */
ALWAYS_INLINE double squared_distance_to_box(const double *position, const double *box, uint32_t dim)
{
    double sum = 0;
#pragma GCC unroll 3
    for (uint32_t axis = 0; axis < dim; axis++) {
        const double gap = position[axis] - lesser(greater(position[axis], box[axis]), box[dim + axis]);
        sum += gap * gap;
    }
    return sum;
}

/* Of `count` points, at least one, that lie `stride` doubles apart. */
ALWAYS_INLINE void bound_points(const double *first, int64_t count, int64_t stride, uint32_t dim, double *restrict box)
{
    for (uint32_t axis = 0; axis < dim; axis++)
        box[axis] = box[dim + axis] = first[axis];
    for (int64_t i = 1; i < count; i++)
#pragma GCC unroll 3
        for (uint32_t axis = 0; axis < dim; axis++) {
            box[axis] = lesser(box[axis], first[(i * stride) + axis]);
            box[dim + axis] = greater(box[dim + axis], first[(i * stride) + axis]);
        }
}

/* Calls an ALWAYS_INLINE function whose last parameter is the dimension, with a constant for the common ones. */
#define WITH_DIM(dim, function, ...)                                                                                   \
    ((dim) == 3 ? function(__VA_ARGS__, 3) : (dim) == 2 ? function(__VA_ARGS__, 2) : function(__VA_ARGS__, dim))
