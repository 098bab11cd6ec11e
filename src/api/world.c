/* A world's life: made, started, run and freed. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/calls.h"
#include "api/checkpoint.h"
#include "api/devices.h"
#include "api/internal.h"
#include "api/watching.h"
#include "base/clock.h"
#include "base/host.h"
#include "base/mode.h"

/* ---- Callbacks ---- */

static void forward_print(void *user, const char *text, size_t length)
{
    const diderot_world *world = user;
    if (world->on_print) {
        CALL_BACK(world->on_print, world->print_context, text, length);
        return;
    }
    fwrite(text, 1, length, stdout);
    fflush(stdout);
}

static void forward_warning(void *user, const char *message)
{
    const diderot_world *world = user;
    const size_t length = strlen(message);
    if (world->on_warning)
        CALL_BACK(world->on_warning, world->warning_context, message, length);
}

static void forward_progress(void *user, double fraction, uint64_t steps)
{
    const diderot_world *world = user;
    /* Strands that step together reach a step limit all at once, so their number says nothing of it. */
    if (program_module(world->program)->steps_together && world->max_steps)
        fraction = fmax(fraction, (double)(steps - world->first_step) / (double)world->max_steps);
    const diderot_progress progress = {fraction, steps};
    if (world->on_progress)
        CALL_BACK(world->on_progress, world->progress_context, &progress);
}

void diderot_world_on_progress(diderot_world *world, diderot_progress_callback *callback, void *context)
{
    if (world) {
        world->on_progress = callback;
        world->progress_context = context;
    }
}

void diderot_world_on_print(diderot_world *world, diderot_text_callback *callback, void *context)
{
    if (world) {
        world->on_print = callback;
        world->print_context = context;
    }
}

void diderot_internal_print_by_step(diderot_world *world) { world_order_prints_by_step(world->runtime); }

void diderot_world_on_warning(diderot_world *world, diderot_text_callback *callback, void *context)
{
    if (world) {
        world->on_warning = callback;
        world->warning_context = context;
    }
}

/* ---- Making and freeing ---- */

typedef struct {
    diderot_world *world;
    const char *const *options;
} WorldSetup;

static diderot_status set_up(void *job)
{
    const WorldSetup *setup = job;
    diderot_world *world = setup->world;
    Options *options = &world->options;
    diderot_status status = options_apply(&world->arena, options, FOR_WORLD, setup->options);
    if (!status)
        status = stats_check_file(world);
    if (!status)
        status = trace_check_options(world);
    if (status)
        return status;
    world->budget = options->limits.bytes ? budget_new() : NULL;
    if (options->limits.bytes && !world->budget)
        return fail_out_of_memory();
    world->formats = arena_array(&world->arena, ImageFormat, program_module(world->program)->images.count);
    const WorldOptions running = {
        .threads = options->threads,
        .tile_width = options->tile.width,
        .tile_height = options->tile.height,
        .morton = options->morton,
        .check = options->check,
        .space = options->space,
        .maps_files = options->maps_files,
    };
    status = world_new(program_module(world->program), &running, &world->runtime);
    if (!status)
        world_set_callbacks(world->runtime,
                            &(WorldCallbacks){forward_print, world, forward_warning, world, forward_progress, world});
    return status;
}

diderot_status diderot_world_new(diderot_program *program, const char *const *options, diderot_world **world)
{
    IN_OWN_MODE;
    REQUIRE(world);
    *world = NULL;
    REQUIRE(program);
    ENSURE_STACK(diderot_world_new, program, options, world);
    diderot_world *made = malloc(sizeof *made);
    if (!made)
        return fail_out_of_memory();
    atomic_fetch_add(&program->references, 1);
    *made = (diderot_world){.program = program, .options = program->options, .stats.device = "cpu"};
    const diderot_status status = with_arena(&made->arena, set_up, &(WorldSetup){made, options});
    if (status)
        diderot_world_free(made);
    else
        *world = made;
    return status;
}

void diderot_world_free(diderot_world *world)
{
    IN_OWN_MODE;
    if (!world)
        return;
    ENSURE_STACK_TO_FREE(diderot_world_free, world);
    if (world->runtime) {
        diderot_internal_save_stats(world);
        diderot_internal_finish_trace(world);
        world_free(world->runtime);
    }
    externs_free(world);
    diderot_program_free(world->program);
    budget_release(world->budget);
    arena_free(&world->arena);
    free(world);
}

/* ---- Guards ---- */

static Guard guard_of(const diderot_world *world)
{
    const atomic_bool *cancel = world_pauses(world->runtime) ? NULL : world_cancellation(world->runtime);
    return (Guard){world->options.limits, .budget = world->budget, .cancel = cancel};
}

static void repeat_progress(void *runtime) { world_repeat_progress(runtime); }

void world_guard_begin(diderot_world *world, Guard *guard)
{
    *guard = guard_of(world);
    guard_begin(guard);
}

void world_guard_tell_progress(diderot_world *world, Guard *guard)
{
    guard->tick = repeat_progress;
    guard->user = world->runtime;
}

diderot_status world_guard_end(diderot_world *world, Guard *guard, diderot_status status)
{
    status = guard_end(guard, status);
    if (status == DIDEROT_CANCELLED) /* the request is met */
        atomic_store(world_cancellation(world->runtime), false);
    return status;
}

void diderot_internal_spend(diderot_world *world, double seconds) { world->spent_seconds += seconds; }

/* ---- Running ---- */

diderot_status require_idle(const diderot_world *world)
{
    return world->is_busy ? fail(DIDEROT_ERR_STATE, "a callback cannot use the world that called it") : DIDEROT_OK;
}

diderot_status require_started(const diderot_world *world)
{
    if (!world->is_busy && !world_is_started(world->runtime))
        return fail(DIDEROT_ERR_STATE, "the world has not started, or has failed since; start it first");
    return require_idle(world);
}

/* From the checkpoint at `path`, unless that is NULL. */
static diderot_status start(diderot_world *world, const char *path, bool *has_run)
{
    const ImageFormat *formats = NULL;
    const size_t format_bytes = program_module(world->program)->images.count * sizeof *formats;
    diderot_status status = externs_check(world);
    if (!status)
        status = world_load(world->runtime, &formats);
    if (status)
        return status;
    const double began = clock_seconds();
    const Code *code = NULL;
    bool was_ready = false;
    status = specialize(world->program, &world->options, formats, &code, &was_ready);
    if (status)
        return status;
    world->stats.compile_seconds = world->program->compile_seconds + (clock_seconds() - began);
    world->stats.lanes = code->lanes;
    world->stats.device = code->device ? device_info(code->device->device)->label : "cpu";
    world->stats.cache_hit = was_ready;
    world->has_unsaved_stats = true;
    status = trace_begin(world, formats, code, was_ready);
    if (status)
        return status;
    externs_take_up(world);
    if (format_bytes)
        memcpy(world->formats, formats, format_bytes);
    *has_run = true;
    return path ? resume_world(world, code, path) : world_start(world->runtime, code);
}

static diderot_status start_if_idle(diderot_world *world, const char *path)
{
    diderot_status status = require_idle(world);
    if (status)
        return status;
    world->is_busy = true;
    const double began = clock_seconds();
    bool has_run = false;
    Guard guard;
    world_guard_begin(world, &guard);
    status = world_guard_end(world, &guard, start(world, path, &has_run));
    if (has_run) {
        world->spent_seconds = clock_seconds() - began;
        status = after_running(world, status);
    }
    world->is_busy = false;
    return status;
}

diderot_status diderot_world_start(diderot_world *world)
{
    IN_OWN_MODE;
    REQUIRE(world);
    ENSURE_STACK(diderot_world_start, world);
    return start_if_idle(world, NULL);
}

diderot_status diderot_world_resume(diderot_world *world, const char *path)
{
    IN_OWN_MODE;
    REQUIRE(world);
    REQUIRE(path);
    ENSURE_STACK(diderot_world_resume, world, path);
    const diderot_status status = diderot_internal_check_checkpoints(world);
    return status ? status : start_if_idle(world, path);
}

diderot_status diderot_world_run(diderot_world *world, uint64_t max_steps, uint64_t *steps)
{
    IN_OWN_MODE;
    uint64_t unwanted = 0;
    if (!steps)
        steps = &unwanted;
    *steps = 0;
    REQUIRE(world);
    ENSURE_STACK(diderot_world_run, world, max_steps, steps);
    if (!program_module(world->program)->strand_name)
        return fail(DIDEROT_ERR_STATE, "%s has no strand to run, only declarations for a host to use",
                    program_module(world->program)->source.name);
    diderot_status status = require_started(world);
    if (status)
        return status;
    world->is_busy = true;
    world->first_step = world_stats(world->runtime).steps;
    world->max_steps = max_steps;
    const double began = clock_seconds();
    Guard guard = guard_of(world);
    guard.spent_seconds = world->spent_seconds;
    guard_begin(&guard);
    world_guard_tell_progress(world, &guard);
    status = guard_check(); /* a run of one short step would never look at the clock */
    status = world_guard_end(world, &guard, status ? status : world_run(world->runtime, max_steps, steps));
    world->spent_seconds += clock_seconds() - began;
    if (status == DIDEROT_CANCELLED && !world_is_started(world->runtime))
        error_set("the run was cancelled in the middle of a long update, so the world must start again");
    status = after_running(world, status);
    world->is_busy = false;
    return status;
}

void diderot_world_cancel(diderot_world *world)
{
    if (world)
        world_cancel(world->runtime);
}
