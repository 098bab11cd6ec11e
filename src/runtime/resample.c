/* Probing a field at the points of a grid. A block of calls is a patch of the grid: a run along the axis that moves
 * least in the memory of the first image, by some steps along axis 0, which moves least in that of the result. */
#include <math.h>

#include "base/memory.h"
#include "runtime/caller.h"

enum { PATCH_ACROSS = 16, PATCHES_PER_RANGE = 16 };

typedef double FourDoubles __attribute__((vector_size(32), aligned(8), may_alias));
typedef float FourFloats __attribute__((vector_size(16), aligned(4), may_alias));

typedef struct {
    const Callable *field;
    const Affine *affine;
    int64_t first[MAX_DIM];                 /* the index of the result's first sample */
    int64_t sizes[MAX_DIM], steps[MAX_DIM]; /* a step counts values of the result */
    uint32_t order[MAX_DIM];                /* of the axes, by how far they move in the image */
    int64_t patch[MAX_DIM], patches[MAX_DIM];
    Array *image;
} Resampling;

static double bytes_per_step(const World *world, const Resampling *r, uint32_t axis)
{
    const uint32_t dim = r->affine->dim;
    if (r->sizes[axis] == 1)
        return INFINITY;
    if (!world->module->images.count || world->module->images.items[0].type.dim != dim)
        return axis;
    const Image *image = &world->images[0].current;
    double bytes = 0;
    for (uint32_t row = 0; row < dim; row++) {
        double moved = 0;
        for (uint32_t column = 0; column < dim; column++)
            moved += image->to_index[row][column] * r->affine->rows[column][axis];
        bytes += fabs(moved * (double)image->view.strides[row]);
    }
    return bytes;
}

/* Returns the number of patches. */
static size_t choose_patches(const World *world, uint32_t capacity, Resampling *r)
{
    const uint32_t dim = r->affine->dim;
    for (uint32_t axis = 0; axis < dim; axis++) {
        uint32_t place = axis;
        for (; place && bytes_per_step(world, r, r->order[place - 1]) > bytes_per_step(world, r, axis); place--)
            r->order[place] = r->order[place - 1];
        r->order[place] = axis;
        r->patch[axis] = 1;
    }
    if (r->order[0] != 0)
        r->patch[0] = MIN(r->sizes[0], PATCH_ACROSS);
    r->patch[r->order[0]] = capacity / r->patch[0];
    size_t count = 1;
    for (uint32_t axis = 0; axis < dim; axis++) {
        r->patches[axis] = (int64_t)divide_up(r->sizes[axis], r->patch[axis]);
        count *= r->patches[axis];
    }
    return count;
}

static inline void store_few(char *to, const double *coordinates, int32_t count, uint32_t bytes)
{
    for (int32_t n = 0; n < count; n++) {
        if (bytes == 4)
            ((float *)to)[n] = (float)coordinates[n];
        else
            ((double *)to)[n] = coordinates[n];
    }
}

/* Each coordinate is summed in one order, so that it does not depend on the patches. */
static inline __attribute__((always_inline)) void fill_run(Caller *caller, const Resampling *r, uint32_t dim,
                                                           uint32_t bytes, const int64_t *index, int32_t length,
                                                           uint32_t place)
{
    const uint32_t along = r->order[0];
    uint64_t id = 0;
    for (uint32_t row = 0; row < dim; row++) {
        const double *weights = r->affine->rows[row], slope = weights[along];
        double before = weights[MAX_DIM], after[MAX_DIM] = {0};
#pragma GCC unroll 3
        for (uint32_t axis = 0; axis < dim; axis++) {
            const double term = weights[axis] * (double)(r->first[axis] + index[axis]);
            before += axis < along ? term : 0;
            after[axis] = axis > along ? term : 0;
        }
        char *to = (char *)caller_column(caller, row) + (size_t)place * bytes;
        FourDoubles steps = (FourDoubles){0, 1, 2, 3} + (double)(r->first[along] + index[along]);
        for (int32_t n = 0; n < length; n += 4, steps += 4) {
            FourDoubles x = before + slope * steps + after[1] + after[2];
            if (dim > 3)
                x += after[3];
            const FourFloats narrow = __builtin_convertvector(x, FourFloats);
            if (n + 4 > length)
                store_few(to + (size_t)n * bytes, (double[]){x[0], x[1], x[2]}, length - n, bytes);
            else if (bytes == 4)
                *(FourFloats *)((float *)to + n) = narrow;
            else
                *(FourDoubles *)((double *)to + n) = x;
        }
        id += index[row] * r->steps[row];
    }
    const uint64_t step = r->steps[along];
    FourIds ids = (FourIds){0, step, 2 * step, 3 * step} + id;
    for (int32_t n = 0; n < length; n += 4, ids += 4 * step)
        *(FourIds *)(caller->ids + place + n) = ids;
}

/* Returns how many calls the block has now. */
FOR_EACH_CPU static uint32_t fill_patch(Caller *caller, const Resampling *r, size_t patch, uint32_t count)
{
    const uint32_t along = r->order[0];
    int64_t index[MAX_DIM] = {0};
    for (uint32_t level = 0; level < r->affine->dim; level++) {
        const uint32_t axis = r->order[level];
        index[axis] = (int64_t)patch % r->patches[axis] * r->patch[axis];
        patch /= r->patches[axis];
    }
    const int32_t length = (int32_t)MIN(r->patch[along], r->sizes[along] - index[along]);
    const int64_t runs = along ? MIN(r->patch[0], r->sizes[0] - index[0]) : 1;
    for (int64_t run = 0; run < runs; run++, index[0]++, count += length) {
        if (r->affine->dim == 3 && caller->scalar_bytes == 4)
            fill_run(caller, r, 3, 4, index, length, count);
        else
            fill_run(caller, r, r->affine->dim, caller->scalar_bytes, index, length, count);
    }
    return count;
}

/* The runs of a patch lie side by side in the result, and its rows far apart, so it is stored row by row. */
static void store_patch(const Caller *caller, const Resampling *r, uint32_t runs, uint32_t length)
{
    const Variable *result = &r->field->result;
    const size_t width = result->type.width, bytes = caller->scalar_bytes;
    for (uint32_t n = 0; n < length; n++) {
        for (size_t s = 0; s < width; s++) {
            const char *from = (const char *)caller_column(caller, result->offset + s) + n * bytes;
            char *to = r->image->data + (caller->ids[n] * width + s) * bytes;
            for (size_t run = 0; run < runs; run++)
                copy_scalar(to + run * width * bytes, from + run * length * bytes, bytes);
        }
    }
}

static void resample_patches(Caller *caller, size_t begin, size_t end, const void *data)
{
    const Resampling *r = data;
    const uint32_t along = r->order[0];
    const int64_t most = MIN(r->patch[along], r->sizes[along]) * (along ? r->patch[0] : 1);
    for (size_t patch = begin; patch < end;) {
        const size_t first = patch;
        uint32_t count = 0;
        while (patch < end && count + most <= caller->capacity)
            count = fill_patch(caller, r, patch++, count);
        if (!caller_run(caller, count))
            return;
        const bool is_one_patch = along && patch == first + 1 && count == most;
        if (is_one_patch && caller->scalar_bytes == r->field->result.type.scalar_bytes)
            store_patch(caller, r, (uint32_t)r->patch[0], (uint32_t)(count / r->patch[0]));
        else
            caller_scatter(caller, &r->field->result, count, r->image->data);
    }
}

diderot_status resampled_image_new(const ValueType *type, const int64_t *shape, const Affine *affine, Array **image)
{
    int64_t stride = (int64_t)type->width * type->scalar_bytes;
    double bytes = (double)stride;
    for (uint32_t axis = 0; axis < affine->dim; axis++)
        bytes *= fmax((double)shape[axis], 1);
    if (memory_check(bytes, "the resampled image") != DIDEROT_OK)
        return DIDEROT_ERR_MEMORY;
    const diderot_status status = array_new_output(type, ARRAY_IMAGE, affine->dim, shape, 0, image);
    if (status != DIDEROT_OK)
        return status;
    for (uint32_t axis = 0; axis < affine->dim; stride *= shape[axis++])
        (*image)->strides[axis] = stride;
    (*image)->affine = *affine;
    return DIDEROT_OK;
}

diderot_status world_resample(World *world, const Callee *field, const int64_t *shape, const Affine *affine,
                              int64_t first_layer, Array **image)
{
    Resampling r = {field->callable, affine};
    r.first[affine->dim - 1] = first_layer;
    memcpy(r.sizes, shape, affine->dim * sizeof *shape);
    diderot_status status = resampled_image_new(&r.field->result.type, shape, affine, &r.image);
    if (status == DIDEROT_OK && array_sample_count(r.image)) {
        for (uint32_t axis = 0; axis < affine->dim; axis++)
            r.steps[axis] = axis ? r.steps[axis - 1] * r.sizes[axis - 1] : 1;
        const size_t count = choose_patches(world, block_capacity(field), &r);
        status = run_calls(world, field, &(CallJob){count, PATCHES_PER_RANGE, resample_patches, &r, "sample"});
    }
    if (status == DIDEROT_OK)
        *image = r.image;
    else
        array_release(r.image);
    return status;
}
