#include "api/operators.h"

#include <string.h>

#include "api/fields.h"
#include "base/parallel.h"

typedef struct {
    Arena arena;
    const diderot_field *field;
    const char *const *list;
    Options options;
} OptionReading;

diderot_status apply_field_options(Arena *arena, const diderot_field *field, const char *const *list, Options *options)
{
    diderot_status status = DIDEROT_OK;
    for (uint32_t i = 0; field && i < field->options.count && !status; i++)
        status = options_apply(arena, options, FOR_PROGRAM, (const char *[]){field->options.items[i], NULL});
    return status ? status : options_apply(arena, options, FOR_PROGRAM, list);
}

void operator_guard_begin(const diderot_field *field, const char *const *list, Guard *guard)
{
    *guard = (Guard){options_limits((Limits){0}, list)};
    for (uint32_t i = 0; field && i < field->options.count; i++)
        guard->limits = options_limits(guard->limits, (const char *[]){field->options.items[i], NULL});
    guard_begin(guard);
}

static diderot_status read_options(void *job)
{
    OptionReading *reading = job;
    return apply_field_options(&reading->arena, reading->field, reading->list, &reading->options);
}

diderot_status field_options(const diderot_field *field, const char *const *list, OperatorOptions *options)
{
    OptionReading reading = {.field = field, .list = list};
    const diderot_status status = with_arena(&reading.arena, read_options, &reading);
    const char *cpu = reading.options.cpu;
    *options = (OperatorOptions){
        .threads = parallel_threads(reading.options.threads),
        .real = reading.options.double_real ? SAMPLE_F64 : SAMPLE_F32,
        .space = reading.options.space,
        .maps_files = reading.options.maps_files,
        .is_portable = cpu && (strcmp(cpu, "x86-64") == 0 || strcmp(cpu, "x86-64-v2") == 0),
        .device = reading.options.device,
    };
    arena_free(&reading.arena);
    return status;
}

diderot_status operator_options(const char *const *list, OperatorOptions *options)
{
    return field_options(NULL, list, options);
}

diderot_status require_cpu(const OperatorOptions *options, const char *what)
{
    if (options->device.is_opencl)
        return fail(DIDEROT_ERR_ARGUMENT, "%s have no form for an OpenCL device; use device=cpu", what);
    return DIDEROT_OK;
}
