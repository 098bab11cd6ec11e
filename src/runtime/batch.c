/* Calls whose arguments come from arrays. */
#include <inttypes.h>
#include <math.h>

#include "image/layout.h"
#include "runtime/bins.h"

enum { BLOCKS_PER_RANGE = 8 };

typedef struct {
    const Callable *callable;
    Operand *operands;
    uint32_t rank;
    const int64_t *shape; /* of the batch */
    Array *result;
} Batch;

/* ---- Shapes ---- */

static uint32_t value_rank(const ValueType *type) { return type->lengths.rank + type->shape.rank; }

static int64_t value_size(const ValueType *type, uint32_t axis)
{
    return axis < type->lengths.rank ? type->lengths.sizes[axis] : type->shape.sizes[axis - type->lengths.rank];
}

static void append_shape(Text *text, uint32_t rank, const int64_t *shape)
{
    text_printf(text, "(");
    for (uint32_t axis = 0; axis < rank; axis++)
        text_printf(text, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    text_printf(text, ")");
}

static diderot_status fail_argument(const Batch *batch, const Variable *parameter, Text *problem)
{
    error_set("argument '%s' of '%s' (%s): %s", parameter->name, batch->callable->name, parameter->type.text,
              text_string(problem));
    text_free(problem);
    return DIDEROT_ERR_ARGUMENT;
}

static diderot_status join_batch(Batch *batch, const Variable *parameter, const Array *array)
{
    const uint32_t own = value_rank(&parameter->type), rank = array->rank - MIN(own, array->rank);
    bool fits = array->rank >= own && !array->ragged.offsets;
    for (uint32_t axis = 0; fits && axis < own; axis++)
        fits = array->shape[rank + axis] == value_size(&parameter->type, axis);
    Text problem = {0};
    if (!fits) {
        text_printf(&problem, "expected an array of shape (...");
        for (uint32_t axis = 0; axis < own; axis++)
            text_printf(&problem, ", %" PRId64, value_size(&parameter->type, axis));
        text_printf(&problem, "), found %s", array->ragged.offsets ? "dynamic sequences " : "");
        append_shape(&problem, array->rank, array->shape);
        return fail_argument(batch, parameter, &problem);
    }
    if (rank && batch->rank &&
        (rank != batch->rank || memcmp(array->shape, batch->shape, rank * sizeof(int64_t)) != 0)) {
        text_printf(&problem, "its batch has the shape ");
        append_shape(&problem, rank, array->shape);
        text_printf(&problem, ", but an earlier argument's has ");
        append_shape(&problem, batch->rank, batch->shape);
        return fail_argument(batch, parameter, &problem);
    }
    if (rank) {
        batch->rank = rank;
        batch->shape = array->shape;
    }
    return DIDEROT_OK;
}

/* ---- Operands ---- */

/* Whether one stride leads through the first `rank` axes in C order. */
static bool find_stride(const Array *array, uint32_t rank, int64_t *stride)
{
    int64_t inner = 1;
    *stride = 0;
    for (uint32_t axis = rank; axis--; inner *= array->shape[axis]) {
        if (inner == 1)
            *stride = array->strides[axis];
        else if (array->shape[axis] > 1 && array->strides[axis] != *stride * inner)
            return false;
    }
    return true;
}

/* Leaves 0 or 1 for a bool, and refuses a number that is not one of the program's ints. */
static diderot_status check_integers(const Batch *batch, const Variable *parameter, const Array *given, int64_t *copy)
{
    const Layout layout = layout_of(given);
    const bool is_narrow = parameter->type.scalar_bytes == 4;
    double reals[256];
    for (int64_t n = 0, count = layout_count(&layout); n < count; n++) {
        const int64_t place = n % (int64_t)COUNT_OF(reals);
        if (!place)
            layout_copy(&layout, n, MIN(count - n, (int64_t)COUNT_OF(reals)), SAMPLE_F64, reals);
        const double real = reals[place];
        if (parameter->type.kind == VALUE_BOOL) {
            copy[n] = real != 0;
        } else if ((double)copy[n] != real || (real >= 0x1p63 && given->sample != SAMPLE_I64) ||
                   (is_narrow && copy[n] != (int32_t)copy[n])) {
            Text problem = {0};
            text_printf(&problem, "expected an integer that fits in %d bits, found %.17g", is_narrow ? 32 : 64, real);
            return fail_argument(batch, parameter, &problem);
        }
    }
    return DIDEROT_OK;
}

static diderot_status make_operand(const Batch *batch, const Variable *parameter, const Array *array, Operand *operand)
{
    const uint32_t rank = array->rank - value_rank(&parameter->type);
    const bool is_real = parameter->type.kind == VALUE_REAL;
    *operand = (Operand){parameter, .offsets = calloc(parameter->type.width + 1, sizeof(int64_t))};
    if (!operand->offsets)
        return fail_out_of_memory();
    if (!is_real || !sample_is_real(array->sample) || !find_stride(array, rank, &operand->stride)) {
        const SampleType sample = is_real ? value_sample(&parameter->type) : SAMPLE_I64;
        diderot_status status = array_new(sample, array->rank, array->shape, &operand->copy);
        if (status != DIDEROT_OK)
            return status;
        array_copy_as(array, sample, operand->copy->data);
        if (!is_real)
            status = check_integers(batch, parameter, array, (int64_t *)operand->copy->data);
        if (status != DIDEROT_OK)
            return status;
        array = operand->copy;
        find_stride(array, rank, &operand->stride);
    }
    operand->sample = array->sample;
    operand->data = array->data;
    for (uint32_t s = 0; s < parameter->type.width; s++)
        for (int64_t axis = array->rank, rest = s; axis-- > rank; rest /= array->shape[axis])
            operand->offsets[s] += rest % array->shape[axis] * array->strides[axis];
    return DIDEROT_OK;
}

/* ---- Running ---- */

static void call_in_order(Caller *caller, size_t begin, size_t end, const void *data)
{
    const Batch *batch = data;
    for (size_t first = begin; first < end; first += caller->capacity) {
        const uint32_t count = (uint32_t)MIN(end - first, caller->capacity);
        for (uint32_t n = 0; n < count; n++)
            caller->ids[n] = first + n;
        for (uint32_t i = 0; i < batch->callable->parameters.count; i++)
            caller_gather(caller, &batch->operands[i], first, count);
        if (!caller_run(caller, count))
            return;
        caller_scatter(caller, &batch->callable->result, count, batch->result->data);
    }
}

static diderot_status run_job(World *world, const Callee *callee, const Batch *batch)
{
    const Callable *callable = callee->callable;
    const size_t count = (size_t)array_sample_count(batch->result) / callable->result.type.width;
    const char *noun = callable->is_field ? "point" : "call";
    CallJob job = {count, (size_t)BLOCKS_PER_RANGE * block_capacity(callee), call_in_order, batch,
                   batch->rank ? noun : NULL};
    Binning binning;
    if (callable->is_field)
        bin_if_scattered(world, callee, batch->operands, batch->result, &binning, &job);
    return run_calls(world, callee, &job);
}

static diderot_status run_batch(World *world, const Callee *callee, Array *const *arguments, Batch *batch)
{
    const Callable *callable = callee->callable;
    diderot_status status = DIDEROT_OK;
    for (uint32_t i = 0; i < callable->parameters.count && status == DIDEROT_OK; i++)
        status = join_batch(batch, &callable->parameters.items[i], arguments[i]);
    if (status == DIDEROT_OK)
        status = array_new_output(&callable->result.type, batch->rank == 1 ? ARRAY_COLLECTION : ARRAY_GRID, batch->rank,
                                  batch->shape, 0, &batch->result);
    if (status != DIDEROT_OK || !array_sample_count(batch->result))
        return status;
    for (uint32_t i = 0; i < callable->parameters.count && status == DIDEROT_OK; i++)
        status = make_operand(batch, &callable->parameters.items[i], arguments[i], &batch->operands[i]);
    return status == DIDEROT_OK ? run_job(world, callee, batch) : status;
}

diderot_status world_call(World *world, const Callee *callee, Array *const *arguments, Array **result)
{
    const uint32_t count = callee->callable->parameters.count;
    Batch batch = {callee->callable, calloc(count + 1, sizeof(Operand))};
    if (!batch.operands)
        return fail_out_of_memory();
    const diderot_status status = run_batch(world, callee, arguments, &batch);
    for (uint32_t i = 0; i < count; i++) {
        free(batch.operands[i].offsets);
        array_release(batch.operands[i].copy);
    }
    free(batch.operands);
    if (status == DIDEROT_OK)
        *result = batch.result;
    else
        array_release(batch.result);
    return status;
}
