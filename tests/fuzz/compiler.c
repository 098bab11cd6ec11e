/* A program, through to machine code and a few steps of running. Its images and sequences are made up here, in a sample
 * type and a layout that follow from their files' names, and end where the sanitizer's memory does. */
#include <string.h>

#include "api/handles.h"
#include "api/internal.h"
#include "compiling.h"
#include "fuzz.h"

enum { STEPS = 3, SIDE = 7, MOST_SAMPLES = 1 << 20, MOST_STRANDS = 1 << 16, MOST_CALLS = 2, MOST_FILES = 64 };

typedef struct {
    const Module *module;
    diderot_array *made[MOST_FILES];
    size_t count;
} Files;

static void fill(void *samples, SampleType sample, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const uint64_t value = i * i % 101;
        if (sample == SAMPLE_F32)
            ((float *)samples)[i] = (float)value;
        else if (sample == SAMPLE_F64)
            ((double *)samples)[i] = (double)value;
        else
            memcpy((char *)samples + i * sample_bytes(sample), &value, sample_bytes(sample));
    }
}

/* `axes` of SIDE items come before those of the type. NULL if it would be large. */
static diderot_array *make_array(const ValueType *type, uint32_t axes, const char *name)
{
    uint32_t choice = 0, rank = 0;
    for (; *name; name++)
        choice += (unsigned char)*name;
    int64_t shape[MAX_DIM + 2 * MAX_RANK], strides[MAX_DIM + 2 * MAX_RANK];
    while (rank < axes)
        shape[rank++] = SIDE;
    for (uint32_t axis = 0; axis < type->lengths.rank; axis++)
        shape[rank++] = type->lengths.sizes[axis];
    for (uint32_t axis = 0; axis < type->shape.rank; axis++)
        shape[rank++] = type->shape.sizes[axis];
    const SampleType sample = type->kind == VALUE_IMAGE || type->kind == VALUE_REAL ? choice % 10 : SAMPLE_I32;
    size_t count = 1;
    for (uint32_t axis = 0; axis < rank; count *= (size_t)shape[axis++])
        strides[axis] = (int64_t)(count * sample_bytes(sample));
    if (!count || count > MOST_SAMPLES)
        return NULL;
    void *samples = malloc(count * sample_bytes(sample));
    PROMISE(samples);
    fill(samples, sample, count);
    diderot_array *array = NULL;
    if (diderot_array_wrap(samples, (diderot_sample_type)sample, rank, shape, choice / 10 % 2 ? strides : NULL, free,
                           samples, &array))
        free(samples);
    return array;
}

static diderot_array *make_file(const ValueType *type, const char *name)
{
    return make_array(type, type->kind == VALUE_IMAGE ? type->dim : 1, name);
}

static diderot_array *supply(void *context, const char *path, bool is_image)
{
    Files *files = context;
    const ValueType *type = NULL;
    list_each (slot, files->module->images)
        type = is_image && slot->file && strcmp(slot->file, path) == 0 ? &slot->type : type;
    list_each (file, files->module->sequence_files)
        type = !is_image && strcmp(file->file, path) == 0 ? &file->variable.type : type;
    return type && files->count < MOST_FILES ? (files->made[files->count++] = make_file(type, path)) : NULL;
}

static void set_arrays(diderot_world *world, const Module *module)
{
    list_each (input, module->inputs) {
        const Variable *variable = &input->variable;
        if (variable->type.kind != VALUE_IMAGE && !input->default_file)
            continue;
        diderot_array *array = make_file(&variable->type, input->default_file ? input->default_file : variable->name);
        succeeded(diderot_world_set_array(world, variable->name, array));
        diderot_array_free(array);
    }
}

static void read_text(void *context, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        *(volatile char *)context = text[i];
}

static void run(diderot_world *world, const diderot_program *program)
{
    if (diderot_world_active_count(world) > MOST_STRANDS || !succeeded(diderot_world_run(world, STEPS, NULL)))
        return;
    for (size_t i = 0; i < diderot_program_output_count(program); i++) {
        diderot_array *output = NULL;
        succeeded(diderot_world_output(world, diderot_program_output(program, i)->name, &output));
        diderot_array_free(output);
    }
}

static void call(diderot_world *world, const Callable *callable)
{
    diderot_array *arguments[MAX_EXTERN_PARAMETERS] = {0}, *result = NULL;
    const uint32_t count = callable->parameters.count;
    if (callable->obstacle || count > COUNT_OF(arguments))
        return;
    for (uint32_t i = 0; i < count; i++)
        arguments[i] = make_array(&callable->parameters.items[i].type, 1, callable->parameters.items[i].name);
    succeeded(diderot_world_call(world, callable->name, count, arguments, &result));
    diderot_array_free(result);
    for (uint32_t i = 0; i < count; i++)
        diderot_array_free(arguments[i]);
}

static void exercise(const Attempt *attempt, diderot_world *world)
{
    const Module *module = program_module(attempt->program);
    char last = 0;
    diderot_world_on_print(world, read_text, &last);
    diderot_world_on_warning(world, read_text, &last);
    set_arrays(world, module);
    Files files = {module};
    if (succeeded(diderot_internal_load_files(world, supply, &files)) && succeeded(diderot_world_start(world))) {
        for (uint32_t i = 0; strstr(attempt->source, "--call") && i < module->callables.count && i < MOST_CALLS; i++)
            call(world, &module->callables.items[module->callables.count - 1 - i]);
        run(world, attempt->program);
        if (strstr(attempt->source, "--spirv"))
            list_stage(world, DIDEROT_STAGE_SPIRV);
        if (strstr(attempt->source, "--ptx"))
            list_stage(world, DIDEROT_STAGE_PTX);
    }
    diderot_world_free(world);
    while (files.count)
        diderot_array_free(files.made[--files.count]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Attempt attempt;
    attempt_begin(&attempt, data, size);
    diderot_world *world = attempt_world(&attempt);
    if (world)
        exercise(&attempt, world);
    attempt_end(&attempt);
    return world ? 0 : -1; /* what the checker refuses is the other fuzzer's business */
}
