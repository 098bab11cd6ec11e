#include "topology/grid.h"

#include <math.h>

#include "image/layout.h"

diderot_status grid_check(const Grid *grid)
{
    int64_t count = 1;
    for (uint32_t axis = 0; axis < grid->dim; axis++) {
        if (grid->shape[axis] < 1)
            return fail(DIDEROT_ERR_INPUT, "an extremum graph needs samples, but axis %u has none", axis);
        if (__builtin_mul_overflow(count, grid->shape[axis], &count) || count > INT64_MAX / 64)
            return fail(DIDEROT_ERR_INPUT, "the grid has too many points for an extremum graph");
    }
    return DIDEROT_OK;
}

void grid_position(const Grid *grid, const int64_t *indices, double *position)
{
    const Affine *affine = &grid->affine;
    for (uint32_t axis = 0; axis < grid->dim; axis++)
        position[axis] = (double)indices[axis];
    for (uint32_t row = 0; row < affine->dim; row++) {
        position[row] = affine->rows[row][MAX_DIM];
        for (uint32_t column = 0; column < affine->dim; column++)
            position[row] += affine->rows[row][column] * (double)indices[column];
    }
}

KeyCode key_code(const Grid *grid)
{
    KeyCode code = {.bytes = sample_bytes(grid->sample), .is_real = sample_is_real(grid->sample)};
    code.least = (int64_t)(UINT64_MAX << ((8 * code.bytes) - 1));
    code.flip = code.is_real || sample_is_signed_int(grid->sample) ? 0 : code.least;
    if (grid->of_minima)
        code.flip = ~code.flip;
    return code;
}

double real_of_key(const KeyCode *code, int64_t key)
{
    const int64_t bits = bits_of_key(code, key);
    if (code->bytes == sizeof(float)) {
        float real = 0;
        memcpy(&real, &(int32_t){(int32_t)bits}, sizeof real);
        return real;
    }
    double real = 0;
    memcpy(&real, &bits, sizeof real);
    return real;
}

double key_distance(const KeyCode *code, int64_t high, int64_t low)
{
    /* Two infinities of one sign are 0 apart. */
    if (!code->is_real || high == low)
        return (double)((uint64_t)high - (uint64_t)low);
    return fabs(real_of_key(code, high) - real_of_key(code, low));
}
