#include "geometry/points/points.h"

#include <inttypes.h>
#include <math.h>

static diderot_status check_shape(const Array *array, const PointRules *rules)
{
    if (array->rank != 2)
        return fail(DIDEROT_ERR_ARGUMENT, "%s need two axes, with a row of coordinates for each; found %u", rules->name,
                    array->rank);
    const int64_t dim = array->shape[1];
    if (rules->least_dim == rules->most_dim && dim != rules->least_dim)
        return fail(DIDEROT_ERR_ARGUMENT, "%s need %u coordinates each, found %" PRId64, rules->name, rules->least_dim,
                    dim);
    if (dim < rules->least_dim || dim > rules->most_dim)
        return fail(DIDEROT_ERR_ARGUMENT, "%s need from %u to %u coordinates each, found %" PRId64, rules->name,
                    rules->least_dim, rules->most_dim, dim);
    if (array->shape[0] > INT32_MAX)
        return fail(DIDEROT_ERR_ARGUMENT, "there can be %d %s at most, found %" PRId64, INT32_MAX, rules->name,
                    array->shape[0]);
    return DIDEROT_OK;
}

/* Returns false if some coordinate is not finite. */
ALWAYS_INLINE bool find_bounds(Points *points, uint32_t dim)
{
    double low[MAX_POINT_DIM], high[MAX_POINT_DIM];
    load_point(points, 0, dim, low);
    load_point(points, 0, dim, high);
    bool is_finite = true;
    for (int64_t id = 0; id < points->count; id++)
#pragma GCC unroll 3
        for (uint32_t axis = 0; axis < dim; axis++) {
            const double x = real_at(points->array, (id * dim) + axis);
            low[axis] = lesser(low[axis], x);
            high[axis] = greater(high[axis], x);
            is_finite &= isfinite(x) != 0;
        }
    for (uint32_t axis = 0; axis < dim; axis++) {
        points->low[axis] = low[axis];
        points->high[axis] = high[axis];
    }
    return is_finite;
}

diderot_status points_open(Array *array, const PointRules *rules, Points *points)
{
    *points = (Points){0};
    diderot_status status = check_shape(array, rules);
    if (!status)
        status = array_packed_as(array, array->sample == SAMPLE_F32 ? SAMPLE_F32 : SAMPLE_F64, &points->array);
    if (status)
        return status;
    points->count = array->shape[0];
    points->dim = (uint32_t)array->shape[1];
    if (!points->count || WITH_DIM(points->dim, find_bounds, points))
        return DIDEROT_OK;
    for (int64_t i = 0; i < points->count * points->dim; i++) {
        const double x = real_at(points->array, i);
        if (isnan(x) || (isinf(x) && !rules->may_be_infinite))
            return fail(DIDEROT_ERR_ARGUMENT, "coordinate %" PRId64 " in row %" PRId64 " of the %s is %s",
                        i % points->dim, i / points->dim, rules->name, isnan(x) ? "NaN" : "infinite");
    }
    return DIDEROT_OK;
}

void points_close(Points *points) { array_release(points->array); }
