/* The grid that a graph lies on, and the order of its samples. */
#pragma once

#include <string.h>

#include "image/array.h"

enum { GRID_MAX_DIM = 6 };

/* A point is known by its index with axis 0 fastest. */
typedef struct {
    uint32_t dim;
    int64_t shape[GRID_MAX_DIM];
    Affine affine;     /* of the first axes, or none */
    const char *space; /* as in an Array */
    SampleType sample;
    bool of_minima;
} Grid;

static inline int64_t grid_point_count(const Grid *grid)
{
    int64_t count = 1;
    for (uint32_t axis = 0; axis < grid->dim; axis++)
        count *= grid->shape[axis];
    return count;
}

static inline void grid_indices(const Grid *grid, int64_t point, int64_t *indices)
{
    uint32_t axis = 0;
    for (; axis + 1 < grid->dim && axis + 1 < GRID_MAX_DIM; axis++) {
        indices[axis] = point % grid->shape[axis];
        point /= grid->shape[axis];
    }
    indices[axis] = point;
}

/* Fails if the grid has no points, or too many to count. */
diderot_status grid_check(const Grid *grid);
/* Axes that the affine does not place keep their indices. */
void grid_position(const Grid *grid, const int64_t *indices, double *position);

/* ---- Keys ----
 *
 * A key is a signed integer as wide as its sample. Keys rise with the values, or fall with them in a graph of minima,
 * so all other code seeks maxima and knows only four types. */

static inline int64_t load_signed(const void *array, int64_t index, uint32_t bytes)
{
    switch (bytes) {
    case 1: return ((const int8_t *)array)[index];
    case 2: return ((const int16_t *)array)[index];
    case 4: return ((const int32_t *)array)[index];
    default: return ((const int64_t *)array)[index];
    }
}

static inline void store_signed(void *array, int64_t index, uint32_t bytes, int64_t value)
{
    switch (bytes) {
    case 1: ((int8_t *)array)[index] = (int8_t)value; break;
    case 2: ((int16_t *)array)[index] = (int16_t)value; break;
    case 4: ((int32_t *)array)[index] = (int32_t)value; break;
    default: ((int64_t *)array)[index] = value;
    }
}

typedef struct {
    uint32_t bytes;
    bool is_real;  /* sign and magnitude, which become two's complement; so -0 becomes 0 */
    int64_t least; /* of a signed integer of that width */
    int64_t flip;  /* the bits to invert after that */
} KeyCode;

KeyCode key_code(const Grid *grid);

/* Both take the bits of a sample as load_signed() gives them. */
static inline int64_t key_of_bits(const KeyCode *code, int64_t bits)
{
    return (code->is_real && bits < 0 ? code->least - bits : bits) ^ code->flip;
}

static inline int64_t bits_of_key(const KeyCode *code, int64_t key)
{
    const int64_t value = key ^ code->flip;
    return code->is_real && value < 0 ? code->least - value : value;
}

/* For reals only. */
double real_of_key(const KeyCode *code, int64_t key);
/* How far apart the samples of two keys are. `high` is not below `low`. */
double key_distance(const KeyCode *code, int64_t high, int64_t low);
