#include "runtime/world.h"

#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/facts.h"
#include "runtime/device_world.h"
#include "runtime/state.h"
#include "runtime/watching/recorder.h"

diderot_status world_new(const Module *module, const WorldOptions *options, World **world)
{
    World *made = calloc(1, sizeof(World));
    *world = NULL;
    if (!made)
        return fail_out_of_memory();
    made->module = module;
    made->options = *options;
    made->options.threads = options->threads ? MIN(options->threads, POOL_MAX_THREADS) : pool_default_threads();
    made->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    heap_init(&made->heap);
    const diderot_status status = inputs_new(made);
    if (status == DIDEROT_OK)
        *world = made;
    else
        world_free(made);
    return status;
}

static void drop_strands(World *world)
{
    world->is_started = false;
    workers_free(world);
    store_free(&world->store);
    neighbours_free(&world->neighbours);
    independent_free(&world->independent);
    tiling_free(&world->tiling);
    division_free(&world->division);
    prints_free(&world->prints);
    heap_clear(&world->heap);
    world->active = world->stable = world->created = world->steps = 0;
    world->has_warned = world->pauses = false;
    world->printed = 0;
    world->failure.id = ID_NONE;
    atomic_store(&world->failed_id, ID_NONE);
}

void world_free(World *world)
{
    if (!world)
        return;
    drop_strands(world);
    device_world_free(world->device);
    grids_free(world);
    inputs_free(world);
    heap_free(&world->heap);
    free(world);
}

void world_order_prints_by_step(World *world) { world->options.prints_by_step = true; }

void world_divide(World *world, const Ranks *ranks, uint64_t options_hash)
{
    world->ranks = ranks;
    world->options_hash = options_hash;
    world_order_prints_by_step(world); /* in order of id, they could not come out before the run ends */
}

const RankStats *world_rank_stats(const World *world, uint32_t *count)
{
    *count = (uint32_t)(world->division.all_stats.size / sizeof(RankStats));
    return world->division.all_stats.items;
}

diderot_status world_set_threads(World *world, uint32_t threads)
{
    if (world->workers)
        return fail(DIDEROT_ERR_STATE, "the number of threads cannot change once the strands are created");
    world->options.threads = MIN(threads, POOL_MAX_THREADS);
    return DIDEROT_OK;
}

void world_set_callbacks(World *world, const WorldCallbacks *callbacks) { world->callbacks = *callbacks; }
void world_cancel(World *world) { atomic_store(&world->is_cancelled, true); }
atomic_bool *world_cancellation(World *world) { return &world->is_cancelled; }
bool world_pauses(const World *world) { return world->pauses; }
void world_repeat_progress(World *world) { report_progress(world, world->progress.fraction, world->progress.steps); }
bool world_is_started(const World *world) { return world->is_started; }

WorldStats world_stats(const World *world)
{
    return (WorldStats){world->active,          world->stable,       world->created,    world->steps,
                        world->options.threads, world->load_seconds, world->run_seconds};
}

typedef struct {
    double began;
    bool was_cancelled;
} Visit;

static Visit enter(World *world)
{
    Visit visit = {.began = clock_seconds(), .was_cancelled = is_cancelled(world)};
    world->next_progress = visit.began;
    world->progress = (diderot_progress){0, world->steps};
    return visit;
}

/* A failure ends the world's run. */
static diderot_status leave(World *world, const Visit *visit, diderot_status status)
{
    if (status == DIDEROT_OK && world->ranks)
        status = division_end_call(world, world->run_seconds + (clock_seconds() - visit->began));
    world->is_started = status == DIDEROT_OK;
    world->run_seconds += clock_seconds() - visit->began;
    if (status == DIDEROT_OK)
        warn_of_clamping(world);
    return status;
}

/* Outside a run, cancelling is how the host's functions fail, so what they gave is worthless. */
static diderot_status heed_host(World *world, const Visit *visit, diderot_status status)
{
    if (world->host_functions && !visit->was_cancelled && atomic_exchange(&world->is_cancelled, false))
        return fail(DIDEROT_CANCELLED, "the start was cancelled");
    return status;
}

/* What they print has been printed, if the run resumes. */
static diderot_status compute_globals(World *world, bool resumes)
{
    const WorldCallbacks callbacks = world->callbacks;
    world->callbacks.print = resumes ? NULL : callbacks.print;
    const diderot_status status = run_global(world, ENTRY_GLOBALS);
    world->callbacks = callbacks;
    return status;
}

/* `checkpoint` is NULL for new strands. */
static diderot_status start(World *world, const Checkpoint *checkpoint)
{
    inputs_bind_images(world);
    paging_prepare(world);
    diderot_status status = workers_new(world);
    if (status == DIDEROT_OK)
        status = inputs_store(world);
    if (status == DIDEROT_OK)
        status = compute_globals(world, checkpoint);
    if (!world->module->strand_name)
        return status;
    if (status == DIDEROT_OK)
        status = tiling_init(&world->tiling, world->module, world->globals, world->code->lanes);
    if (status == DIDEROT_OK && world->ranks)
        tiling_deal(&world->tiling, world->ranks);
    if (status == DIDEROT_OK && world->observer)
        status = world->observer->see_strands(world->observer);
    if (status == DIDEROT_OK && world->code->device)
        return device_world_start(world);
    if (status == DIDEROT_OK)
        status = grids_prepare(world);
    if (status != DIDEROT_OK)
        return status;
    if (checkpoint)
        return checkpoint_restore(world, checkpoint);
    world->active = world->created = world->tiling.strands;
    world->uses_store = world->module->steps_together || !independent_is_lazy(world);
    return world->uses_store ? together_create(world) : independent_start(world);
}

diderot_status world_start(World *world, const Code *code) { return world_resume(world, code, NULL); }

diderot_status world_resume(World *world, const Code *code, const Checkpoint *checkpoint)
{
    const diderot_status likeness = world->ranks ? division_check_alike(world, code) : DIDEROT_OK;
    if (likeness != DIDEROT_OK)
        return likeness;
    const Visit visit = enter(world);
    drop_strands(world);
    if (world->ranks)
        world->division.traffic_at_start = world->ranks->traffic();
    world->code = code;
    world->pack_bytes = divide_up((size_t)world->module->row_bytes * code->lanes, PACK_ALIGNMENT) * PACK_ALIGNMENT;
    world->run_seconds = world->view_seconds;
    world->view_seconds = 0;
    const uint64_t began = recorder_now(world);
    const diderot_status status = heed_host(world, &visit, start(world, checkpoint));
    recorder_phase(world, TRACE_PHASE_START, began);
    return leave(world, &visit, status);
}

static diderot_status check_started(const World *world)
{
    return world->is_started ? DIDEROT_OK : fail(DIDEROT_ERR_STATE, "the world has not been started, or has failed");
}

static diderot_status run(World *world)
{
    if (!world->device && world->module->steps_together)
        return together_run(world);
    const uint64_t began = recorder_now(world);
    const diderot_status status = (world->device ? device_world_run : independent_run)(world);
    recorder_phase(world, TRACE_PHASE_SUPERSTEP, began);
    return status;
}

diderot_status world_run(World *world, uint64_t max_steps, uint64_t *steps)
{
    world->first_step = world->steps;
    diderot_status status = check_started(world);
    if (status == DIDEROT_OK) {
        const Visit visit = enter(world);
        world->last_step = max_steps && max_steps < UINT64_MAX - world->steps ? world->steps + max_steps : UINT64_MAX;
        status = leave(world, &visit, run(world));
    }
    if (steps)
        *steps = world->steps - world->first_step;
    const bool was_cancelled = must_pause(world) && atomic_exchange(&world->is_cancelled, false);
    world->division.is_cancelled = false;
    return status == DIDEROT_OK && was_cancelled ? fail(DIDEROT_CANCELLED, "the run was cancelled") : status;
}

RunPosition world_position(const World *world)
{
    return (RunPosition){world->steps, MAX(world->steps, world->independent.longest), world->printed};
}

diderot_status world_expect_checkpoints(World *world)
{
    world->pauses = true;
    return facts_sum_images(world);
}

diderot_status world_checkpoint(World *world, const Checkpoint *checkpoint)
{
    if (world->has_new_inputs)
        return fail(DIDEROT_ERR_STATE, "an input has been set since the start, so the run's own is no longer known");
    const Visit visit = enter(world);
    const diderot_status status = leave(world, &visit, together_finish_step(world));
    if (status != DIDEROT_OK)
        return status;
    /* Strands after one that has failed are dropped, while those before it may still run into an earlier failure. */
    if (failed_id(world) != ID_NONE)
        return fail(DIDEROT_ERR_STATE, "a strand has failed, and the run will end with its error");
    return checkpoint_save(world, checkpoint);
}

static diderot_status fetch_output(World *world, uint32_t variable, StrandSet set, diderot_array **array)
{
    *array = NULL;
    diderot_status status = check_started(world);
    if (status == DIDEROT_OK && !world->uses_store) {
        const Visit visit = enter(world);
        status = (world->device ? device_world_create_all : independent_create_all)(world);
        status = leave(world, &visit, heed_host(world, &visit, status));
    }
    if (status != DIDEROT_OK)
        return status;
    const double began = clock_seconds();
    status = (world->device ? device_world_output : gather_output)(world, variable, set, array);
    world->run_seconds += clock_seconds() - began;
    return status;
}

diderot_status world_output(World *world, uint32_t variable, StrandSet set, diderot_array **array)
{
    const uint64_t began = recorder_now(world);
    const diderot_status status = fetch_output(world, variable, set, array);
    recorder_phase(world, TRACE_PHASE_OUTPUT, began);
    return status;
}

diderot_status world_output_into(World *world, uint32_t variable, StrandSet set, void *memory, size_t size)
{
    const Variable *output = &world->module->state.items[variable].variable;
    if (output->type.dynamic)
        return fail(DIDEROT_ERR_ARGUMENT, "the output '%s' is a dynamic sequence, so it has no fixed size",
                    output->name);
    Array *array = NULL;
    diderot_status status = world_output(world, variable, set, &array);
    if (status != DIDEROT_OK)
        return status;
    const size_t bytes = (size_t)array_sample_count(array) * sample_bytes(array->sample);
    if (bytes > size)
        status = fail(DIDEROT_ERR_ARGUMENT, "the output '%s' needs %zu bytes, but there is room for %zu", output->name,
                      bytes, size);
    else if (bytes)
        memcpy(memory, array->data, bytes);
    array_release(array);
    return status;
}
