#include "image/affine.h"

#include <math.h>

/* Axes whose unit vectors span less volume than this differ from dependent ones only by rounding. */
static const double FLAT_VOLUME = 1e-12;

Affine affine_identity(uint32_t dim)
{
    Affine identity = {.dim = dim};
    for (uint32_t axis = 0; axis < dim; axis++)
        identity.rows[axis][axis] = 1;
    return identity;
}

Affine affine_resized(const Affine *affine, uint32_t dim)
{
    Affine resized = affine_identity(dim);
    uint32_t kept = dim < affine->dim ? dim : affine->dim;
    for (uint32_t row = 0; row < kept; row++) {
        for (uint32_t column = 0; column < kept; column++)
            resized.rows[row][column] = affine->rows[row][column];
        resized.rows[row][MAX_DIM] = affine->rows[row][MAX_DIM];
    }
    bool is_tilted = false;
    for (uint32_t row = kept; row < affine->dim; row++)
        for (uint32_t column = 0; column < kept; column++)
            is_tilted |= fabs(affine->rows[row][column]) > 1e-6 * affine_axis_length(affine, column);
    for (uint32_t row = 0; is_tilted && row < kept; row++)
        for (uint32_t column = 0; column < kept; column++)
            resized.rows[row][column] = row == column ? affine_axis_length(affine, column) : 0;
    return resized;
}

static bool is_finite(const Affine *affine)
{
    for (uint32_t row = 0; row < affine->dim; row++)
        for (uint32_t column = 0; column <= MAX_DIM; column++)
            if ((column < affine->dim || column == MAX_DIM) && !isfinite(affine->rows[row][column]))
                return false;
    return true;
}

double affine_axis_length(const Affine *affine, uint32_t axis)
{
    double length = 0;
    for (uint32_t row = 0; row < affine->dim; row++)
        length = hypot(length, affine->rows[row][axis]);
    return length;
}

static void swap_rows(Affine *affine, uint32_t a, uint32_t b)
{
    for (uint32_t column = 0; column < affine->dim; column++) {
        double kept = affine->rows[a][column];
        affine->rows[a][column] = affine->rows[b][column];
        affine->rows[b][column] = kept;
    }
}

/* One step of Gauss-Jordan elimination on [left | right]. Returns the pivot, and does nothing more if that is 0. */
static double eliminate(Affine *left, Affine *right, uint32_t step)
{
    uint32_t dim = left->dim;
    uint32_t best = step;
    for (uint32_t row = step + 1; row < dim; row++)
        if (fabs(left->rows[row][step]) > fabs(left->rows[best][step]))
            best = row;
    double pivot = left->rows[best][step];
    if (pivot == 0)
        return 0;
    swap_rows(left, step, best);
    swap_rows(right, step, best);
    for (uint32_t column = 0; column < dim; column++) {
        left->rows[step][column] /= pivot;
        right->rows[step][column] /= pivot;
    }
    for (uint32_t row = 0; row < dim; row++) {
        double factor = left->rows[row][step];
        for (uint32_t column = 0; row != step && column < dim; column++) {
            left->rows[row][column] -= factor * left->rows[step][column];
            right->rows[row][column] -= factor * right->rows[step][column];
        }
    }
    return pivot;
}

diderot_status affine_invert(const Affine *affine, Affine *inverse)
{
    if (!is_finite(affine))
        return fail(DIDEROT_ERR_INPUT, "the orientation holds a number that is not finite");
    Affine left = *affine;
    *inverse = affine_identity(affine->dim);
    double volume = 1;
    for (uint32_t axis = 0; axis < affine->dim; axis++) {
        double length = affine_axis_length(affine, axis);
        if (length == 0)
            return fail(DIDEROT_ERR_INPUT, "the orientation is singular: spatial axis %u has length 0", axis);
        volume *= fabs(eliminate(&left, inverse, axis)) / length;
        if (volume < FLAT_VOLUME)
            return fail(DIDEROT_ERR_INPUT,
                        "the orientation is singular: the direction of spatial axis %u depends on those before it",
                        axis);
    }
    for (uint32_t row = 0; row < affine->dim; row++)
        for (uint32_t column = 0; column < affine->dim; column++)
            inverse->rows[row][MAX_DIM] -= inverse->rows[row][column] * affine->rows[column][MAX_DIM];
    if (!is_finite(inverse))
        return fail(DIDEROT_ERR_INPUT, "the orientation has no finite inverse");
    return DIDEROT_OK;
}
