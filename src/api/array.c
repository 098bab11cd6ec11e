/* The public face of arrays. */
#include <math.h>

#include "api/handles.h"
#include "api/internal.h"
#include "api/operators.h"
#include "base/mode.h"
#include "image/file.h"
#include "image/like.h"
#include "image/space.h"

_Static_assert((int)DIDEROT_INT8 == SAMPLE_I8 && (int)DIDEROT_UINT32 == SAMPLE_U32 &&
                   (int)DIDEROT_FLOAT64 == SAMPLE_F64,
               "sample types convert by a cast");

diderot_status diderot_array_wrap(const void *data, diderot_sample_type type, size_t rank, const int64_t *shape,
                                  const int64_t *strides, void (*release)(void *context), void *context,
                                  diderot_array **array)
{
    IN_OWN_MODE;
    REQUIRE(array);
    *array = NULL;
    ENSURE_STACK(diderot_array_wrap, data, type, rank, shape, strides, release, context, array);
    if ((unsigned)type > DIDEROT_FLOAT64)
        return fail(DIDEROT_ERR_ARGUMENT, "%d is not a sample type", (int)type);
    if (rank > ARRAY_MAX_AXES)
        return fail(DIDEROT_ERR_ARGUMENT, "an array has at most %d axes, found %zu", ARRAY_MAX_AXES, rank);
    if (rank)
        REQUIRE(shape);
    bool has_samples = true;
    for (size_t axis = 0; axis < rank; axis++)
        has_samples &= shape[axis] != 0;
    if (has_samples)
        REQUIRE(data);
    return array_wrap((SampleType)type, (uint32_t)rank, shape, strides, (void *)data, release, context, array);
}

diderot_status diderot_array_load(const char *path, diderot_array **array)
{
    IN_OWN_MODE;
    REQUIRE(array);
    *array = NULL;
    REQUIRE(path);
    ENSURE_STACK(diderot_array_load, path, array);
    return diderot_array_load_with_options(path, NULL, array);
}

diderot_status diderot_array_load_with_options(const char *path, const char *const *options, diderot_array **array)
{
    IN_OWN_MODE;
    REQUIRE(array);
    *array = NULL;
    REQUIRE(path);
    ENSURE_STACK(diderot_array_load_with_options, path, options, array);
    OperatorOptions chosen;
    diderot_status status = operator_options(options, &chosen);
    Array *loaded = NULL;
    Guard guard;
    operator_guard_begin(NULL, options, &guard);
    if (!status)
        status = (chosen.maps_files ? array_map : array_load)(path, &loaded);
    if (!status)
        status = array_in_space(loaded, chosen.space, array);
    array_release(loaded);
    return guard_end(&guard, status);
}

diderot_status diderot_array_save(const diderot_array *array, const char *path)
{
    IN_OWN_MODE;
    REQUIRE(array);
    REQUIRE(path);
    ENSURE_STACK(diderot_array_save, array, path);
    return array_save(array, path);
}

diderot_status diderot_internal_save(const diderot_array *array, const char *path, const char *suffix)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_save, array, path, suffix);
    return array_save_with_suffix(array, path, suffix);
}

/* Where a column of the public matrix lies in a row of an Affine. */
static size_t affine_column(size_t dim, size_t column) { return column == dim ? MAX_DIM : column; }

diderot_status diderot_array_set_affine(diderot_array *array, size_t dim, const double *affine)
{
    IN_OWN_MODE;
    REQUIRE(array);
    REQUIRE(affine);
    ENSURE_STACK(diderot_array_set_affine, array, dim, affine);
    if (dim < 1 || dim > MAX_DIM || dim > array->rank)
        return fail(DIDEROT_ERR_ARGUMENT,
                    "an affine has 1 to %d spatial axes, and no more than its array's %u; found %zu", MAX_DIM,
                    array->rank, dim);
    Affine placed = {.dim = (uint32_t)dim};
    for (size_t row = 0; row <= dim; row++) {
        for (size_t column = 0; column <= dim; column++) {
            const double entry = affine[(row * (dim + 1)) + column];
            if (!isfinite(entry))
                return fail(DIDEROT_ERR_ARGUMENT, "entry (%zu, %zu) of the affine is %g", row, column, entry);
            if (row < dim)
                placed.rows[row][affine_column(dim, column)] = entry;
            else if (entry != (column == dim))
                return fail(DIDEROT_ERR_ARGUMENT,
                            "the affine's last row must be (0, ..., 0, 1), found %g in column %zu", entry, column);
        }
    }
    array->affine = placed;
    array_changed(array);
    return DIDEROT_OK;
}

size_t diderot_array_affine(const diderot_array *array, double *affine)
{
    const size_t dim = array ? array->affine.dim : 0;
    for (size_t row = 0; affine && dim && row <= dim; row++)
        for (size_t column = 0; column <= dim; column++)
            *affine++ = row < dim ? array->affine.rows[row][affine_column(dim, column)] : column == dim;
    return dim;
}

diderot_status diderot_array_set_space(diderot_array *array, const char *space)
{
    IN_OWN_MODE;
    REQUIRE(array);
    ENSURE_STACK(diderot_array_set_space, array, space);
    const AnatomicalSpace named = space_named(space);
    if (space && !named)
        return fail(DIDEROT_ERR_ARGUMENT, "expected the space RAS, LPS or LAS, found '%s'", space);
    if (space && array->affine.dim < 2)
        return fail(DIDEROT_ERR_ARGUMENT, "an array needs an affine with 2 or more axes before it can have a space");
    array->space = space_word(named, array->affine.dim);
    array_changed(array);
    return DIDEROT_OK;
}

const char *diderot_array_space(const diderot_array *array)
{
    return array ? space_abbreviation(array_space(array)) : NULL;
}

diderot_status diderot_array_like(diderot_array *output, const diderot_array *image, diderot_array **array)
{
    IN_OWN_MODE;
    REQUIRE(array);
    *array = NULL;
    REQUIRE(output);
    REQUIRE(image);
    ENSURE_STACK(diderot_array_like, output, image, array);
    return array_like(output, image, array);
}

const void *diderot_array_data(const diderot_array *array) { return array ? array->data : NULL; }

diderot_sample_type diderot_array_sample_type(const diderot_array *array)
{
    return array ? (diderot_sample_type)array->sample : DIDEROT_INT8;
}

size_t diderot_array_rank(const diderot_array *array) { return array ? array->rank : 0; }

const int64_t *diderot_array_shape(const diderot_array *array) { return array ? array->shape : NULL; }

const int64_t *diderot_array_strides(const diderot_array *array) { return array ? array->strides : NULL; }

const int64_t *diderot_array_offsets(const diderot_array *array, size_t *rank, const int64_t **shape)
{
    const Ragged *ragged = array && array->ragged.offsets ? &array->ragged : NULL;
    if (rank)
        *rank = ragged ? ragged->rank : 0;
    if (shape)
        *shape = ragged ? ragged->shape : NULL;
    return ragged ? ragged->offsets : NULL;
}

void diderot_array_changed(diderot_array *array)
{
    if (array)
        array_changed(array);
}

diderot_array *diderot_array_retain(diderot_array *array) { return array ? array_retain(array) : NULL; }

void diderot_array_free(diderot_array *array) { array_release(array); }
