#include "image/contents.h"

#include <inttypes.h>

static uint32_t find_outer_rank(const Array *array, uint32_t most_outer)
{
    if (array->ragged.offsets)
        return 1;
    if (array->tensor_rank != TENSOR_RANK_UNKNOWN)
        return array->rank - (uint32_t)array->tensor_rank;
    if (array->affine.dim != 0 && array->affine.dim <= array->rank)
        return array->affine.dim;
    return array->rank < most_outer ? array->rank : most_outer;
}

Contents contents_of(const Array *array, uint32_t most_outer)
{
    Contents contents = {.array = array,
                         .layout = layout_of(array),
                         .role = array->ragged.offsets ? ARRAY_COLLECTION : array->role,
                         .outer_rank = find_outer_rank(array, most_outer)};
    contents.width = array_count_from(array, contents.outer_rank);
    if (contents.role == ARRAY_IMAGE)
        layout_reverse(&contents.layout, contents.outer_rank);
    return contents;
}

Affine contents_affine(const Contents *contents)
{
    const Affine *given = &contents->array->affine;
    Affine affine = given->dim == contents->outer_rank ? *given : (Affine){0};
    for (uint32_t row = 0; contents->role == ARRAY_GRID && row < affine.dim; row++)
        for (uint32_t axis = 0; axis < affine.dim; axis++)
            affine.rows[row][axis] = given->rows[row][affine.dim - 1 - axis];
    return affine;
}

const char *contents_kind(const Contents *contents)
{
    const Layout *layout = &contents->layout;
    if (contents->array->component_kind && contents->outer_rank < layout->rank)
        return contents->array->component_kind;
    uint32_t axis = contents->outer_rank;
    while (axis < layout->rank && layout->shape[axis] == 1)
        axis++;
    uint32_t rank = layout->rank - axis;
    if (rank == 0)
        return NULL;
    static const char *const vectors[] = {[2] = "2-vector", [3] = "3-vector", [4] = "4-vector"};
    static const char *const matrices[] = {[2] = "2D-matrix", [3] = "3D-matrix"};
    int64_t size = layout->shape[axis];
    if (rank == 1 && size >= 2 && size <= 4)
        return vectors[size];
    if (rank == 2 && size >= 2 && size <= 3 && layout->shape[axis + 1] == size)
        return matrices[size];
    return "list";
}

diderot_status array_new_lengths(const Array *array, Array **lengths)
{
    const Ragged *ragged = &array->ragged;
    if (ragged->offsets[ragged->count] > INT32_MAX)
        return fail(DIDEROT_ERR_FILE, "%" PRId64 " elements are too many for 32-bit offsets",
                    ragged->offsets[ragged->count]);
    ValueType pair = {.kind = VALUE_INT, .shape = {1, {2}}, .width = 2, .scalar_bytes = sizeof(int32_t)};
    diderot_status status = array_new_output(&pair, array->role, ragged->rank, ragged->shape, 0, lengths);
    if (status != DIDEROT_OK)
        return status;
    int32_t *out = (int32_t *)(*lengths)->data;
    for (int64_t n = 0; n < ragged->count; n++) {
        *out++ = (int32_t)ragged->offsets[n];
        *out++ = (int32_t)(ragged->offsets[n + 1] - ragged->offsets[n]);
    }
    return DIDEROT_OK;
}
