#include "api/operators.h"

#include "api/handles.h"
#include "base/parallel.h"

typedef struct {
    Arena arena;
    const char *const *list;
    Options options;
} OptionReading;

static diderot_status read_options(void *job)
{
    OptionReading *reading = job;
    return options_apply(&reading->arena, &reading->options, FOR_PROGRAM, reading->list);
}

diderot_status operator_options(const char *const *list, OperatorOptions *options)
{
    OptionReading reading = {.list = list};
    const diderot_status status = with_arena(&reading.arena, read_options, &reading);
    *options = (OperatorOptions){
        .threads = parallel_threads(reading.options.threads),
        .real = reading.options.double_real ? SAMPLE_F64 : SAMPLE_F32,
        .space = reading.options.space,
    };
    arena_free(&reading.arena);
    return status;
}
