/* Independent strands on a device. A pass gives every strand the same number of steps, in registers. Those that stop
 * leave only their outputs, and the others are packed into the rows of the next pass. */
#include "runtime/device_state.h"

enum { FIRST_STEPS_PER_PASS = 256, MOST_STEPS_PER_PASS = 1 << 20, STEPS_FACTOR = 4 };
static const double brief_pass_seconds = 0.01;

static diderot_status make_columns(DeviceWorld *d)
{
    const Module *module = d->world->module;
    const size_t strands = d->world->tiling.strands;
    const size_t bytes = (column_start(module, module->state.count) + 1) * strands * WORD_BYTES;
    *device_value(d, VALUE_STRANDS) = (int64_t)strands;
    d->run.steps_per_pass = FIRST_STEPS_PER_PASS;
    const diderot_status status = device_reserve(d->queue, &d->buffers[BUFFER_RESULTS], bytes, 0, "the outputs");
    if (status != DIDEROT_OK || !has_kernel(d, KERNEL_COLLECT))
        return status;
    return device_clear(d->queue, d->buffers[BUFFER_RESULTS], bytes);
}

/* Prints can come out early only if strands run in order of id. */
diderot_status start_independent_on_device(DeviceWorld *d)
{
    const Tiling *tiling = &d->world->tiling;
    const int64_t group = d->info->target.group_size;
    const bool is_tiled = d->world->module->is_grid && tiling->rank >= 2 && !independent_prints(d->world) &&
                          tiling->sizes[tiling->rank - 1] >= 4 * TILE_WIDTH &&
                          tiling->sizes[tiling->rank - 2] >= 4 * group / TILE_WIDTH;
    *device_value(d, VALUE_IS_FRESH) = true;
    *device_value(d, VALUE_TILE_SHIFT) = __builtin_ctz(is_tiled ? TILE_WIDTH : (unsigned)group);
    *device_value(d, VALUE_TILED_COLUMNS) =
        is_tiled ? tiling->sizes[tiling->rank - 1] : MAX((int64_t)tiling->strands, 1);
    *device_value(d, VALUE_TILED_ROWS) = is_tiled ? tiling->sizes[tiling->rank - 2] : 1;
    return make_columns(d);
}

static int32_t item_count(DeviceWorld *d)
{
    if (!*device_value(d, VALUE_IS_FRESH))
        return d->run.rows;
    const uint64_t columns = *device_value(d, VALUE_TILED_COLUMNS), rows = *device_value(d, VALUE_TILED_ROWS);
    const uint64_t group = d->info->target.group_size, width = 1U << *device_value(d, VALUE_TILE_SHIFT);
    const uint64_t planes = d->world->tiling.strands / (columns * rows);
    return (int32_t)(planes * divide_up(columns, width) * divide_up(rows, group / width) * group);
}

/* Strands after one that has failed no longer matter. */
static void set_limits(DeviceWorld *d, int32_t steps)
{
    *device_value(d, VALUE_STEPS) = steps;
    *device_value(d, VALUE_ID_LIMIT) = d->run.counters.failed_id;
}

diderot_status device_world_create_all(World *world)
{
    DeviceWorld *d = world->device;
    if (d->run.age)
        return DIDEROT_OK;
    const int32_t steps = (int32_t)*device_value(d, VALUE_STEPS);
    set_limits(d, 0);
    const diderot_status status = launch_all(d, KERNEL_RUN, d->run.is_in_pass ? d->run.next_item : 0, item_count(d));
    set_limits(d, steps);
    return status ? status : failure_status(world);
}

static void end_pass(DeviceWorld *d, double seconds)
{
    DeviceRun *run = &d->run;
    run->longest = MAX(run->longest, run->age + (uint64_t)MAX(run->counters.longest, 1));
    run->age += (uint64_t)*device_value(d, VALUE_STEPS);
    run->rows = run->counters.survivors;
    run->counters.survivors = run->counters.longest = 0;
    run->is_in_pass = false;
    *device_value(d, VALUE_IS_FRESH) = false;
    SWAP(d->buffers[BUFFER_ROWS], d->buffers[BUFFER_NEXT_ROWS]);
    if (run->was_heavy)
        run->steps_per_pass = MAX(run->steps_per_pass / STEPS_FACTOR, 1);
    else if (seconds < brief_pass_seconds && *device_value(d, VALUE_STEPS) == run->steps_per_pass)
        run->steps_per_pass = MIN(run->steps_per_pass * STEPS_FACTOR, MOST_STEPS_PER_PASS);
}

/* What is in order of id can come out up to the first strand that may print more. */
static void deliver_prints(DeviceWorld *d)
{
    const DeviceRun *run = &d->run;
    const bool is_at_end = run->next_item == item_count(d);
    if (independent_prints(d->world) && !d->world->options.prints_by_step && (is_at_end || !run->age))
        prints_deliver(d->world, (uint64_t)MIN(run->counters.first_survivor, is_at_end ? INT32_MAX : run->next_item));
}

/* Begins a pass, or goes on with one that was cancelled. */
static diderot_status run_pass(DeviceWorld *d, uint64_t last_step)
{
    World *world = d->world;
    DeviceRun *run = &d->run;
    if (!run->is_in_pass) {
        *device_value(d, VALUE_STEPS) = (int64_t)MIN((uint64_t)run->steps_per_pass, last_step - run->age);
        run->is_in_pass = true;
        run->was_heavy = false;
        run->next_item = 0;
        run->counters.first_survivor = INT32_MAX;
    }
    const double began = clock_seconds();
    while (run->next_item < item_count(d) && !is_cancelled(world)) {
        set_limits(d, (int32_t)*device_value(d, VALUE_STEPS));
        diderot_status status = launch_some(d, KERNEL_RUN, &run->next_item, item_count(d));
        status = status ? status : collect_on_device_if_crowded(d);
        if (status != DIDEROT_OK)
            return status;
        count_stopped(d);
        deliver_prints(d);
        const bool is_last = run->age + (uint64_t)*device_value(d, VALUE_STEPS) >= world->last_step;
        const uint64_t left = world->active - (is_last ? (uint64_t)run->counters.survivors : 0);
        report_progress(world, 1 - (double)left / (double)world->created, run->age + (uint64_t)run->counters.longest);
    }
    if (run->next_item == item_count(d))
        end_pass(d, clock_seconds() - began);
    return DIDEROT_OK;
}

static diderot_status leave_store(DeviceWorld *d)
{
    diderot_status status = start_newcomers_on_device(d);
    count_stopped(d);
    status = status ? status : make_columns(d);
    d->world->uses_store = false;
    return status;
}

diderot_status run_independent_on_device(DeviceWorld *d)
{
    World *world = d->world;
    DeviceRun *run = &d->run;
    if (world->uses_store && !world->active)
        return DIDEROT_OK;
    diderot_status status = world->uses_store ? leave_store(d) : DIDEROT_OK;
    while (status == DIDEROT_OK) {
        const uint64_t last_step = independent_end_of_round(world);
        while (status == DIDEROT_OK && item_count(d) && (run->is_in_pass || run->age < last_step)) {
            if (is_cancelled(world))
                return DIDEROT_OK;
            status = run_pass(d, last_step);
        }
        prints_flush(world);
        world->steps = world->active ? last_step : run->longest;
        if (!world->active || world->steps >= world->last_step || failed_id(world) != ID_NONE)
            break;
    }
    return status ? status : failure_status(world);
}
