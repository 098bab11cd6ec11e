#include "image/array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/guard.h"
#include "base/memory.h"
#include "base/stack.h"
#include "image/layout.h"

enum { DATA_ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

const char *sample_name(SampleType sample)
{
    static const char *const names[] = {"int8",   "uint8", "int16",  "uint16",  "int32",
                                        "uint32", "int64", "uint64", "float32", "float64"};
    return names[sample];
}

/* Also makes sure that no product of sizes overflows, whichever of them are 0. */
static diderot_status check_shape(SampleType sample, uint32_t rank, const int64_t *shape)
{
    if ((unsigned)sample > SAMPLE_F64)
        return fail(DIDEROT_ERR_ARGUMENT, "%d is not a sample type", (int)sample);
    if (rank > ARRAY_MAX_AXES)
        return fail(DIDEROT_ERR_ARGUMENT, "an array has at most %d axes, not %u", ARRAY_MAX_AXES, rank);
    int64_t bytes = sample_bytes(sample);
    for (uint32_t axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            return fail(DIDEROT_ERR_ARGUMENT, "axis %u has the negative size %" PRId64, axis, shape[axis]);
        if (shape[axis] > 0 && __builtin_mul_overflow(bytes, shape[axis], &bytes))
            return fail(DIDEROT_ERR_ARGUMENT, "the sizes of the axes multiply to more than 2^63 bytes");
    }
    return DIDEROT_OK;
}

static diderot_status check_strides(uint32_t rank, const int64_t *shape, const int64_t *strides)
{
    int64_t extent = sizeof(double);
    for (uint32_t axis = 0; axis < rank; axis++) {
        int64_t reach = 0;
        if (strides[axis] == INT64_MIN || __builtin_mul_overflow(shape[axis], imaxabs(strides[axis]), &reach) ||
            __builtin_add_overflow(extent, reach, &extent))
            return fail(DIDEROT_ERR_ARGUMENT, "the stride %" PRId64 " of axis %u is too large", strides[axis], axis);
    }
    return DIDEROT_OK;
}

diderot_status array_wrap(SampleType sample, uint32_t rank, const int64_t *shape, const int64_t *strides, void *data,
                          void (*release)(void *owner), void *owner, Array **array)
{
    diderot_status status = check_shape(sample, rank, shape);
    if (status == DIDEROT_OK && strides)
        status = check_strides(rank, shape, strides);
    if (status != DIDEROT_OK)
        return status;
    Array *made = malloc(sizeof *made);
    if (!made)
        return fail_out_of_memory();
    *made = (Array){.references = 1,
                    .sample = sample,
                    .rank = rank,
                    .data = data,
                    .release = release,
                    .owner = owner,
                    .tensor_rank = TENSOR_RANK_UNKNOWN};
    int64_t packed = sample_bytes(sample);
    for (uint32_t axis = rank; axis-- > 0;) {
        made->shape[axis] = shape[axis];
        made->strides[axis] = strides ? strides[axis] : packed;
        packed *= shape[axis];
    }
    *array = made;
    return DIDEROT_OK;
}

/* Probes jump about in a volume, so huge pages save them many misses of the TLB. */
static void *allocate_samples(size_t bytes)
{
    bool is_large = bytes >= 2 * (size_t)HUGE_PAGE;
    void *data = NULL;
    if (posix_memalign(&data, is_large ? HUGE_PAGE : DATA_ALIGNMENT, bytes ? bytes : 1) != 0)
        return NULL;
    if (is_large)
        (void)madvise(data, bytes, MADV_HUGEPAGE);
    return data;
}

diderot_status array_allocate(Array *array) { return array_allocate_after(array, 0); }

diderot_status array_allocate_after(Array *array, size_t lead)
{
    lead = (lead + DATA_ALIGNMENT - 1) / DATA_ALIGNMENT * DATA_ALIGNMENT;
    size_t bytes = (size_t)array_sample_count(array) * sample_bytes(array->sample);
    const bool fits = !memory_check((double)(lead + bytes), "an array") && charge_set(&array->charge, lead + bytes);
    array->owner = fits ? allocate_samples(lead + bytes) : NULL;
    array->data = array->owner ? (char *)array->owner + lead : NULL;
    array->release = free;
    return array->data ? DIDEROT_OK : fail(DIDEROT_ERR_MEMORY, "out of memory for an array of %zu bytes", bytes);
}

/* Stores `made` if `status` is DIDEROT_OK, and otherwise releases it. */
static diderot_status hand_over(Array *made, diderot_status status, Array **array)
{
    if (status == DIDEROT_OK)
        *array = made;
    else
        array_release(made);
    return status;
}

diderot_status array_new(SampleType sample, uint32_t rank, const int64_t *shape, Array **array)
{
    Array *made = NULL;
    diderot_status status = array_wrap(sample, rank, shape, NULL, NULL, NULL, NULL, &made);
    return hand_over(made, status == DIDEROT_OK ? array_allocate(made) : status, array);
}

static diderot_status copy_description(const Array *source, Array *array)
{
    array->role = source->role;
    array->tensor_rank = source->tensor_rank;
    array->component_kind = source->component_kind;
    array->is_bool = source->is_bool && array->sample == SAMPLE_U8;
    array->affine = source->affine;
    array->space = source->space;
    array->format = source->format;
    array->has_frame = source->has_frame;
    array->frame = source->frame;
    array->has_loose_axes = source->has_loose_axes;
    array->has_space = source->has_space;
    array->tensor_axis_is_guess = source->tensor_axis_is_guess;
    array->name = source->name ? strdup(source->name) : NULL;
    array->not_an_image = source->not_an_image ? strdup(source->not_an_image) : NULL;
    array->warning = source->warning ? strdup(source->warning) : NULL;
    bool is_whole = !array->name == !source->name && !array->warning == !source->warning &&
                    !array->not_an_image == !source->not_an_image;
    return is_whole ? DIDEROT_OK : fail_out_of_memory();
}

static void release_source(void *source) { array_release(source); }

const Array *array_origin(const Array *array)
{
    return array->release == release_source ? array_origin(array->owner) : array;
}

diderot_status array_share_samples(Array *source, Array **array)
{
    const diderot_status status = array_wrap(source->sample, source->rank, source->shape, source->strides, source->data,
                                             release_source, source, array);
    if (status == DIDEROT_OK)
        array_retain(source);
    return status;
}

diderot_status array_share(Array *source, Array **array)
{
    Array *made = NULL;
    const diderot_status status = array_share_samples(source, &made);
    return status == DIDEROT_OK ? hand_over(made, copy_description(source, made), array) : status;
}

diderot_status array_new_alike(const Array *source, SampleType sample, const int64_t *shape, uint32_t spatial_rank,
                               Array **array)
{
    Array *made = NULL;
    diderot_status status = array_new(sample, source->rank, shape, &made);
    if (status != DIDEROT_OK)
        return status;
    int64_t stride = array_count_from(made, spatial_rank) * sample_bytes(sample);
    for (uint32_t axis = 0; axis < spatial_rank; stride *= shape[axis++])
        made->strides[axis] = stride;
    return hand_over(made, copy_description(source, made), array);
}

diderot_status array_describe_file(SampleType sample, uint32_t rank, const int64_t *sizes, bool has_tensor_axis,
                                   Array **array)
{
    diderot_status status = array_wrap(sample, rank, sizes, NULL, NULL, NULL, NULL, array);
    if (status != DIDEROT_OK)
        return status;
    int64_t stride = sample_bytes(sample);
    for (uint32_t in_file = 0; in_file < rank; in_file++) {
        uint32_t axis = has_tensor_axis ? (in_file + rank - 1) % rank : in_file;
        (*array)->shape[axis] = sizes[in_file];
        (*array)->strides[axis] = stride;
        stride *= sizes[in_file];
    }
    (*array)->tensor_rank = has_tensor_axis;
    return DIDEROT_OK;
}

SampleType value_sample(const ValueType *type)
{
    if (type->kind == VALUE_BOOL)
        return SAMPLE_U8;
    if (type->kind == VALUE_INT)
        return type->scalar_bytes == 8 ? SAMPLE_I64 : SAMPLE_I32;
    return type->scalar_bytes == 8 ? SAMPLE_F64 : SAMPLE_F32;
}

static diderot_status add_sequences(Array *array, uint32_t strand_rank, const int64_t *strand_shape)
{
    diderot_status status = check_shape(SAMPLE_I64, strand_rank, strand_shape);
    if (status != DIDEROT_OK)
        return status;
    Ragged *ragged = &array->ragged;
    ragged->rank = strand_rank;
    ragged->count = 1;
    for (uint32_t axis = 0; axis < strand_rank; axis++) {
        ragged->shape[axis] = strand_shape[axis];
        ragged->count *= strand_shape[axis];
    }
    ragged->offsets = calloc((size_t)ragged->count + 1, sizeof(int64_t));
    return ragged->offsets ? DIDEROT_OK : fail_out_of_memory();
}

diderot_status array_new_output(const ValueType *type, ArrayRole role, uint32_t strand_rank,
                                const int64_t *strand_shape, int64_t element_count, Array **array)
{
    uint32_t tensor_rank = type->lengths.rank + type->shape.rank;
    if (strand_rank + tensor_rank + type->dynamic > ARRAY_MAX_AXES)
        return fail(DIDEROT_ERR_ARGUMENT, "the output would have more than %d axes", ARRAY_MAX_AXES);
    int64_t shape[ARRAY_MAX_AXES] = {0};
    uint32_t rank = 0;
    if (type->dynamic)
        shape[rank++] = element_count;
    for (uint32_t axis = 0; !type->dynamic && axis < strand_rank; axis++)
        shape[rank++] = strand_shape[axis];
    for (uint32_t axis = 0; axis < type->lengths.rank; axis++)
        shape[rank++] = type->lengths.sizes[axis];
    for (uint32_t axis = 0; axis < type->shape.rank; axis++)
        shape[rank++] = type->shape.sizes[axis];

    Array *made = NULL;
    diderot_status status = array_new(value_sample(type), rank, shape, &made);
    if (status == DIDEROT_OK && type->dynamic)
        status = add_sequences(made, strand_rank, strand_shape);
    if (status != DIDEROT_OK) {
        array_release(made);
        return status;
    }
    made->role = role;
    made->tensor_rank = (int32_t)tensor_rank;
    made->component_kind = shape_size(&type->lengths) > 1 ? "list" : NULL;
    made->is_bool = type->kind == VALUE_BOOL;
    *array = made;
    return DIDEROT_OK;
}

Array *array_retain(Array *array)
{
    atomic_fetch_add_explicit(&array->references, 1, memory_order_relaxed);
    return array;
}

void array_release(Array *array)
{
    if (!array || atomic_fetch_sub_explicit(&array->references, 1, memory_order_acq_rel) > 1)
        return;
    Guard *guard = guard_swap(NULL); /* the function may be the host's */
    if (array->release)
        CALL_HOST(array->release, array->owner);
    guard_swap(guard);
    charge_drop(&array->charge);
    free(array->ragged.offsets);
    free(array->name);
    free(array->warning);
    free(array->not_an_image);
    free(array);
}

void array_changed(Array *array) { atomic_fetch_add(&array->version, 1); }

int64_t array_count_from(const Array *array, uint32_t axis)
{
    int64_t count = 1;
    for (; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

int64_t array_sample_count(const Array *array) { return array_count_from(array, 0); }

void array_copy_as(const Array *array, SampleType sample, void *out)
{
    Layout layout = layout_of(array);
    layout_copy(&layout, 0, layout_count(&layout), sample, out);
}
