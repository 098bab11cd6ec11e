/* The `trace` option. */
#include <stdlib.h>
#include <string.h>

#include "api/internal.h"
#include "api/watching.h"
#include "base/clock.h"
#include "base/host.h"
#include "base/mode.h"
#include "image/writer.h"
#include "llvm-backend/backend.h"
#include "runtime/watching/recorder.h"
#include "trace/writer.h"

diderot_status observed_compile(const diderot_world *world, const ImageFormat *formats, ObservationKind kind,
                                ObservedCode *observed)
{
    const ScalarProgram *whole = world->program->scalar;
    ScalarFunction *methods[ENTRY_COUNT] = {0};
    for (EntryKind entry = ENTRY_CREATE; entry < ENTRY_COUNT; entry++)
        methods[entry] = whole->entries.items[entry];
    const ScalarProgram program = {whole->module, {methods, ENTRY_COUNT}};
    observed->observation = (Observation){kind, &observed->arena};
    BackendOptions options = backend_options(&world->options);
    options.cache = "off";
    options.skips &= kind != OBSERVE_VALUES;
    options.observation = &observed->observation;
    return backend_compile(&program, formats, &options, &observed->code, &(bool){false});
}

void observed_free(ObservedCode *observed)
{
    backend_free(observed->code);
    arena_free(&observed->arena);
    *observed = (ObservedCode){0};
}

static bool wants_trace(const diderot_world *world)
{
    const char *path = world->options.trace;
    return path && strcmp(path, "off") != 0 && program_module(world->program)->strand_name;
}

static TraceDetail detail_of(const Options *options)
{
    if (options->trace_detail)
        return (TraceDetail)options->trace_detail;
    return options->device.is_opencl ? TRACE_DETAIL_TIMELINE : TRACE_DETAIL_ACCESSES;
}

diderot_status trace_check_options(const diderot_world *world)
{
    const Options *options = &world->options;
    if (!options->trace && (options->trace_detail || options->trace_strands))
        return fail(DIDEROT_ERR_ARGUMENT, "option '%s' needs trace=FILE",
                    options->trace_detail ? "trace-detail" : "trace-strands");
    if (!wants_trace(world))
        return DIDEROT_OK;
    if (options->device.is_opencl && (detail_of(options) != TRACE_DETAIL_TIMELINE || options->trace_strands))
        return fail(DIDEROT_ERR_ARGUMENT, "option '%s': with device=opencl a trace has only the host's timeline",
                    options->trace_strands ? "trace-strands" : "trace-detail");
    if (options->trace_strands && detail_of(options) != TRACE_DETAIL_ACCESSES)
        return fail(DIDEROT_ERR_ARGUMENT, "option 'trace-strands' needs trace-detail=accesses");
    if (strcmp(options->trace, "-") == 0)
        return fail(DIDEROT_ERR_ARGUMENT, "option 'trace' needs a file, and cannot write to standard output");
    const diderot_status status = writer_check(options->trace);
    return status ? fail(status, "%s: %s", options->trace, error_message())
                  : trace_file_check_replaceable(options->trace);
}

static void describe_options(const diderot_world *world, const Code *code, Text *out)
{
    const Options *options = &world->options;
    text_printf(out, "threads=%u lanes=%u order=%s skip=%s", world_stats(world->runtime).threads, code->lanes,
                options->morton ? "morton" : "rows", options->keeps_empty_space ? "off" : "on");
    if (options->tile.width)
        text_printf(out, " tile=%ux%u", options->tile.width, options->tile.height);
    if (options->cpu)
        text_printf(out, " cpu=%s", options->cpu);
    text_printf(out, "%s%s%s%s", options->device.is_opencl ? " device=opencl" : "",
                options->double_real ? " double=on" : "", options->long_int ? " long-int=on" : "",
                options->check ? " check=on" : "");
    list_each (constant, options->constants)
        text_printf(out, " const=%s", *constant);
}

static uint32_t list_passes(const diderot_world *world, const Code *code, bool was_ready, TimedPass *passes)
{
    const diderot_program *program = world->program;
    const double generating = world->stats.compile_seconds - program->compile_seconds;
    const bool was_generated = !was_ready && !code->device;
    uint32_t count = 0;
    passes[count++] = (TimedPass){"parse and check", program->check_seconds};
    passes[count++] = (TimedPass){"lower to scalars", program->compile_seconds - program->check_seconds};
    passes[count++] = (TimedPass){"read files", world_stats(world->runtime).load_seconds};
    if (was_generated) {
        passes[count++] = (TimedPass){"specialize and vectorize", code->ir_seconds};
        passes[count++] = (TimedPass){"generate machine code", code->machine_seconds};
    } else {
        passes[count++] = (TimedPass){was_ready ? "reuse compiled code" : "compile for the device", generating};
    }
    return count;
}

diderot_status diderot_internal_finish_trace(diderot_world *world)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_finish_trace, world);
    const diderot_status status = recorder_finish(world->runtime, "");
    if (world->observed)
        observed_free(world->observed);
    free(world->observed);
    world->observed = NULL;
    return status;
}

void diderot_internal_hold_trace(diderot_world *world) { world->holds_trace = true; }

/* An error would cost the host its outputs. */
static void warn_of_trace(diderot_world *world, diderot_status status)
{
    if (!status || world->has_warned_of_trace || !world->on_warning)
        return;
    world->has_warned_of_trace = true;
    Text warning = {0};
    text_printf(&warning, "warning: %s", error_message());
    CALL_BACK(world->on_warning, world->warning_context, text_string(&warning), warning.length);
    text_free(&warning);
}

diderot_status trace_begin(diderot_world *world, const ImageFormat *formats, const Code *code, bool was_ready)
{
    if (!wants_trace(world))
        return DIDEROT_OK;
    warn_of_trace(world, diderot_internal_finish_trace(world));
    world->has_warned_of_trace = false;
    TimedPass passes[8];
    Recording recording = {world->options.trace,       NULL,
                           detail_of(&world->options), world->options.trace_strands,
                           .passes = passes,           .pass_count = list_passes(world, code, was_ready, passes)};
    if (recording.detail != TRACE_DETAIL_TIMELINE) {
        const double began = clock_seconds();
        const ObservationKind kind = recording.detail == TRACE_DETAIL_LINES ? OBSERVE_LINES : OBSERVE_ACCESSES;
        world->observed = calloc(1, sizeof(ObservedCode));
        const diderot_status status =
            world->observed ? observed_compile(world, formats, kind, world->observed) : fail_out_of_memory();
        if (status)
            return status;
        recording.observed = world->observed->code;
        recording.observation = &world->observed->observation;
        passes[recording.pass_count++] = (TimedPass){"compile for the trace", clock_seconds() - began};
        world->stats.compile_seconds += clock_seconds() - began;
    }
    Text options = {0};
    describe_options(world, code, &options);
    recording.options = text_string(&options);
    const diderot_status status =
        options.failed ? fail_out_of_memory() : recorder_begin(world->runtime, code, &recording);
    text_free(&options);
    return status;
}

diderot_status after_running(diderot_world *world, diderot_status status)
{
    if (status == DIDEROT_ERR_RUN)
        explain_nan(world);
    if (!wants_trace(world))
        return status;
    Text error = {0};
    text_printf(&error, "%s", status ? error_message() : "");
    const bool has_failed = status && !world_is_started(world->runtime);
    const bool is_over = has_failed || (!world_stats(world->runtime).active && !world->holds_trace);
    const diderot_status written = is_over ? recorder_finish(world->runtime, has_failed ? text_string(&error) : "")
                                           : recorder_flush(world->runtime);
    if (is_over || !world->holds_trace)
        warn_of_trace(world, written);
    if (status)
        error_set("%s", text_string(&error));
    text_free(&error);
    return status;
}
