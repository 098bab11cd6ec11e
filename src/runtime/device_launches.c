/* Launching strand kernels: in pieces that take a few hundredths of a second, each repeated until all that it writes
 * has fitted. What only the host can do comes back as a log of calls, which are then made. */
#include <math.h>

#include "base/memory.h"
#include "runtime/device_state.h"

enum {
    MOST_ITEMS = 1 << 22,
    LEAST_LOG_BYTES = 1 << 16,
    ROOMY_BYTES = 1 << 28, /* beyond this, a launch that overflows is halved before its buffer is grown */
};
static const double launch_seconds = 0.05;

diderot_status reserve_rows(DeviceWorld *d, StrandBuffer buffer, size_t rows, size_t kept)
{
    const Module *module = d->world->module;
    const size_t needed = bytes_of_rows(module, rows), ample = MAX(needed, d->buffers[buffer].size / 2 * 3);
    if (needed <= d->buffers[buffer].size)
        return DIDEROT_OK;
    return device_reserve(d->queue, &d->buffers[buffer], ample <= d->info->largest_buffer ? ample : needed,
                          bytes_of_rows(module, kept), buffer == BUFFER_BIRTHS ? "new strands" : "the strands' state");
}

diderot_status download(DeviceWorld *d, DeviceBuffer buffer, size_t offset, size_t size, void **copy)
{
    *copy = NULL;
    if (memory_check((double)size, "a copy of the device's data"))
        return DIDEROT_ERR_MEMORY;
    *copy = size < ROOMY_BYTES ? malloc(size + 1) : memory_new((int64_t)size, 1, "a copy of the device's data");
    if (!*copy)
        return size < ROOMY_BYTES ? fail_out_of_memory() : DIDEROT_ERR_MEMORY;
    return device_read(d->queue, buffer, offset, *copy, size);
}

diderot_status launch_tool(DeviceWorld *d, KernelKind tool, DeviceBuffer from, DeviceBuffer to, DeviceBuffer extra,
                           const KernelValue *values)
{
    const DeviceBuffer buffers[TOOL_BUFFERS] = {from, to, extra, d->buffers[BUFFER_COUNTERS]};
    return device_launch(d->queue, d->code->kernels[tool], (size_t)values[TOOL_ITEMS].i64, buffers, values);
}

void count_stopped(DeviceWorld *d)
{
    Counters *counters = &d->run.counters;
    d->world->active -= (uint64_t)counters->stable + (uint64_t)counters->dead;
    d->world->stable += (uint64_t)counters->stable;
    counters->stable = counters->dead = 0;
}

/* ---- The log ---- */

static void play_record(DeviceWorld *d, uint32_t kind, const LogRecord *record)
{
    World *world = d->world;
    Worker *worker = &world->workers[0];
    const uint64_t id = (uint64_t)record->id, step = d->run.age + (uint64_t)record->step;
    worker->ids = &id;
    worker->entry = (uint32_t)record->entry;
    for (int32_t n = 0; n < record->argument_count; n++)
        memcpy(cell_at(&worker->context, (uint32_t)n, 0, 0), (const char *)(record + 1) + 8 * (size_t)n, 8);
    worker->context.services[record->service](&worker->context, (uint32_t)record->site, 1);
    if (record->service == SERVICE_FOOTPRINT && !worker->failed)
        worker_fail(worker, 0, world->module->probes.items[record->site].span, "this probe reaches outside its image");
    if (kind == KERNEL_RUN && world->options.prints_by_step)
        prints_date(&worker->prints, 1, &id, &step);
    if (worker->failed)
        worker_report(worker, kind == KERNEL_STOP_ALL || kind >= KERNEL_COUNT ? world->steps : step);
    worker->ids = NULL;
}

/* A GPU that its watchdog has reset may return anything, and report no error. */
static diderot_status fail_garbled(const DeviceWorld *d)
{
    return fail(DIDEROT_ERR_RUN, "the device '%s' returned damaged results; it may have been reset", d->info->name);
}

static bool is_whole_record(const Module *module, const LogRecord *record, size_t room)
{
    if (room < sizeof *record || (uint32_t)record->argument_count > (room - sizeof *record) / 8)
        return false;
    const uint32_t sites = record->service == SERVICE_PRINT       ? module->prints.count
                           : record->service == SERVICE_FAIL      ? module->failures.count
                           : record->service == SERVICE_FOOTPRINT ? module->probes.count
                                                                  : 0;
    return (uint32_t)record->site < sites && (uint32_t)record->argument_count <= module->cell_count;
}

static diderot_status play_log(DeviceWorld *d, uint32_t kind)
{
    World *world = d->world;
    const size_t size = (size_t)d->run.counters.log_top * WORD_BYTES;
    if (!size)
        return DIDEROT_OK;
    char *log = NULL, *pool = NULL;
    diderot_status status = download(d, d->buffers[BUFFER_LOG], 0, size, (void **)&log);
    for (size_t at = 0; at < size && status == DIDEROT_OK;) {
        const LogRecord *record = (const LogRecord *)(log + at);
        if (!is_whole_record(world->module, record, size - at)) {
            status = fail_garbled(d);
            break;
        }
        if (!pool && record->service == SERVICE_PRINT &&
            strstr(world->module->prints.items[record->site].template, "%{"))
            status =
                download(d, d->buffers[BUFFER_POOL], 0, (size_t)d->run.counters.pool_top * POOL_UNIT, (void **)&pool);
        world->workers[0].context.pool = pool;
        if (status == DIDEROT_OK)
            play_record(d, kind, record);
        at += sizeof *record + 8 * (size_t)record->argument_count;
    }
    prints_publish(world, &world->workers[0].prints);
    free(log);
    free(pool);
    return status;
}

/* ---- Launches ---- */

static bool is_gpu(const DeviceWorld *d) { return strcmp(d->info->kind, "CPU") != 0; }

/* Enough to fill the device once. */
static int32_t resident_items(const DeviceWorld *d)
{
    enum { ITEMS_PER_GPU_UNIT = 1024, GROUPS_PER_CORE = 4 };
    const uint64_t each = is_gpu(d) ? ITEMS_PER_GPU_UNIT : GROUPS_PER_CORE * d->info->target.group_size;
    return (int32_t)MIN(MAX(d->info->compute_units, 1) * each, MOST_ITEMS);
}

static int32_t whole_groups(const DeviceWorld *d, double items)
{
    const int32_t group = (int32_t)d->info->target.group_size;
    return MAX((int32_t)MIN(items, MOST_ITEMS) / group * group, group);
}

static int64_t capacity_of(const DeviceWorld *d, StrandBuffer buffer, size_t unit)
{
    return (int64_t)MIN(d->buffers[buffer].size / unit, INT32_MAX);
}

/* The host sizes its loops and its next launches by these. */
static bool are_plausible(DeviceWorld *d, const Counters *after, int32_t count)
{
    const int64_t survivors = (int64_t)after->survivors - d->run.counters.survivors;
    if (after->overflows)
        return !(after->overflows & ~(FULL_POOL | FULL_LOG | FULL_BIRTHS | OUT_OF_FUEL));
    return survivors >= 0 && survivors <= count && (uint32_t)after->log_top <= *device_value(d, VALUE_LOG_END) &&
           (uint32_t)after->pool_top <= *device_value(d, VALUE_POOL_END) &&
           (uint32_t)after->births <= *device_value(d, VALUE_BIRTHS_END) &&
           (after->clamped_site == INT32_MAX || (uint32_t)after->clamped_site < d->world->module->probes.count);
}

/* ---- Fuel ---- */

/* A patience of 1 is a few tenths of a second. Returns the patience that it grants, which ends with the time limit. */
static double give_fuel(DeviceWorld *d)
{
    enum { TANKS_ON_A_CORE = 8192, TANKS_ON_A_GPU = 512, LANES_OF_A_GPU_UNIT = 128 };
    const DeviceRun *run = &d->run;
    double patience = MAX(run->patience, 1);
    if (run->seconds_per_patience > 0)
        patience = MIN(patience, MAX(guard_seconds_left(), launch_seconds) / run->seconds_per_patience);
    const double each = 1 + patience * (is_gpu(d) ? TANKS_ON_A_GPU : TANKS_ON_A_CORE);
    const double all = each * MAX(d->info->compute_units, 1) * (is_gpu(d) ? LANES_OF_A_GPU_UNIT : 1);
    *device_value(d, VALUE_ITEM_TANKS) = (int64_t)MIN(each, INT32_MAX);
    *device_value(d, VALUE_LAUNCH_TANKS) = (int64_t)MIN(all, INT32_MAX);
    return patience;
}

/* After a launch that ran out of fuel. A slow one is repeated with less work if it can be, or else with more fuel. */
static diderot_status refuel(DeviceWorld *d, int32_t *size, int32_t count, bool can_shorten, double patience,
                             double seconds)
{
    enum { FACTOR = 4 };
    DeviceRun *run = &d->run;
    const bool is_slow = seconds > 2 * launch_seconds;
    run->seconds_per_patience = seconds / patience;
    if (is_slow && count > resident_items(d))
        *size = whole_groups(d, MAX(count / FACTOR, resident_items(d)));
    else if (is_slow && can_shorten)
        run->steps_per_pass = (int32_t)(*device_value(d, VALUE_STEPS) = 1);
    else if (is_slow && is_cancelled(d->world))
        return guard_stop(DIDEROT_CANCELLED);
    else
        run->patience = MAX(run->patience, patience * (is_slow ? 2 : FACTOR));
    return DIDEROT_OK;
}

/* ---- Trying until it fits ---- */

static diderot_status try_launch(DeviceWorld *d, uint32_t kind, int32_t first, int32_t count, Counters *after)
{
    const World *world = d->world;
    *device_value(d, VALUE_FIRST_ITEM) = first;
    *device_value(d, VALUE_END_ITEM) = first + count;
    *device_value(d, VALUE_ACTIVE) = (int64_t)world->active;
    *device_value(d, VALUE_STABLE) = (int64_t)world->stable;
    *device_value(d, VALUE_POOL_FLOOR) = d->run.counters.pool_top;
    *device_value(d, VALUE_POOL_END) = capacity_of(d, BUFFER_POOL, POOL_UNIT);
    *device_value(d, VALUE_LOG_END) = capacity_of(d, BUFFER_LOG, WORD_BYTES);
    *device_value(d, VALUE_BIRTHS_END) = capacity_of(d, BUFFER_BIRTHS, bytes_of_rows(world->module, 1)) * BLOCK_ROWS;
    *after = d->run.counters;
    after->next_item = first;
    after->log_top = after->tanks = 0;
    const bool draws = d->code->uses_queue && (kind == KERNEL_RUN || kind == KERNEL_UPDATE);
    const size_t items = (size_t)(draws ? MIN(count, resident_items(d)) : count);
    diderot_status status = device_write(d->queue, d->buffers[BUFFER_COUNTERS], 0, after, sizeof *after);
    status = status ? status : device_launch(d->queue, d->code->kernels[kind], items, d->buffers, d->run.values);
    status = status ? status : device_read(d->queue, d->buffers[BUFFER_COUNTERS], 0, after, sizeof *after);
    return status || are_plausible(d, after, count) ? status : fail_garbled(d);
}

/* A strand stops asking once it has been refused, so the counters say only that at least so much is needed. */
static diderot_status make_room(DeviceWorld *d, const Counters *after)
{
    diderot_status status = DIDEROT_OK;
    if (after->overflows & FULL_LOG) {
        const size_t asked = (size_t)MAX(after->log_top, 0) * WORD_BYTES;
        const size_t size = MAX(2 * MAX(asked, d->buffers[BUFFER_LOG].size), LEAST_LOG_BYTES);
        status = device_reserve(d->queue, &d->buffers[BUFFER_LOG], size, 0, "what strands print");
    }
    if (after->overflows & FULL_BIRTHS && status == DIDEROT_OK) {
        const size_t asked = MAX((size_t)MAX(after->births, 0), (size_t)*device_value(d, VALUE_BIRTHS_END));
        status = reserve_rows(d, BUFFER_BIRTHS, 2 * asked, (size_t)d->run.counters.births);
    }
    if (after->overflows & FULL_POOL && status == DIDEROT_OK)
        status = grow_pool(d, (size_t)MAX(after->pool_top, *device_value(d, VALUE_POOL_END) + 1));
    return status;
}

static size_t roomy_bytes(const DeviceWorld *d) { return MIN(ROOMY_BYTES, d->info->largest_buffer / 4); }

static bool should_halve(const DeviceWorld *d, const Counters *after)
{
    const size_t roomy = roomy_bytes(d);
    const size_t free_pool = d->buffers[BUFFER_POOL].size - (size_t)d->run.counters.pool_top * POOL_UNIT;
    return (after->overflows & FULL_LOG && d->buffers[BUFFER_LOG].size >= roomy) ||
           (after->overflows & FULL_POOL && free_pool >= roomy);
}

/* Strands may turn heavy at any moment, so under a time limit no launch trusts the speed of the last too far. */
static int32_t most_items(const DeviceWorld *d)
{
    enum { MOST_FILLS = 256 };
    return isinf(guard_seconds_left()) ? MOST_ITEMS : whole_groups(d, (double)MOST_FILLS * resident_items(d));
}

/* The next launch is sized by this one's speed, but a smaller one than fills the device would be no quicker. */
static void adapt(DeviceWorld *d, int32_t *size, int32_t count, double seconds)
{
    enum { MOST_GROWTH = 4 };
    const double fitting = count * launch_seconds / MAX(seconds, 1e-9);
    d->run.was_heavy |= seconds > 2 * launch_seconds && count <= resident_items(d);
    if (count == *size || fitting < *size)
        *size = whole_groups(d, MIN(MAX(fitting, resident_items(d)), (double)MOST_GROWTH * *size));
}

/* For this launch; or for all that is left of the pass, if that is little enough, which saves growing step by step. */
static diderot_status reserve_survivors(DeviceWorld *d, int32_t count, int32_t left)
{
    const size_t kept = (size_t)d->run.counters.survivors;
    const bool is_little = bytes_of_rows(d->world->module, kept + (size_t)left) <= roomy_bytes(d) / 4;
    return reserve_rows(d, BUFFER_NEXT_ROWS, kept + (size_t)(is_little ? left : count), kept);
}

diderot_status launch_some(DeviceWorld *d, uint32_t kind, int32_t *next, int32_t end)
{
    DeviceRun *run = &d->run;
    int32_t *size = &d->launch_items[MIN(kind, KERNEL_COUNT)];
    *size = *size ? *size : resident_items(d);
    Counters after = {0};
    int32_t count = 0;
    do {
        diderot_status status = guard_check();
        if (status != DIDEROT_OK)
            return status;
        const bool can_shorten = kind == KERNEL_RUN && !*next && *device_value(d, VALUE_STEPS) > 1;
        if (should_halve(d, &after) && count > (int32_t)d->info->target.group_size)
            *size = whole_groups(d, count / 2.0);
        else if (should_halve(d, &after) && can_shorten)
            run->steps_per_pass = (int32_t)(*device_value(d, VALUE_STEPS) /= 2);
        else
            status = make_room(d, &after);
        count = MIN(MIN(*size, most_items(d)), end - *next);
        if (status == DIDEROT_OK && kind == KERNEL_RUN && *device_value(d, VALUE_STEPS))
            status = reserve_survivors(d, count, end - *next);
        const double patience = give_fuel(d), began = clock_seconds();
        status = status ? status : try_launch(d, kind, *next, count, &after);
        if (status == DIDEROT_OK && after.overflows & OUT_OF_FUEL)
            status = refuel(d, size, count, can_shorten, patience, clock_seconds() - began);
        if (status != DIDEROT_OK)
            return status;
        if (!after.overflows)
            adapt(d, size, count, clock_seconds() - began);
    } while (after.overflows);

    *next += count;
    run->was_heavy |= after.pool_top - run->counters.pool_top > ROOMY_BYTES / POOL_UNIT && count <= resident_items(d);
    run->counters = after;
    if (after.clamped_site != INT32_MAX)
        d->world->workers[0].clamped_site = (uint32_t)after.clamped_site;
    const diderot_status status = play_log(d, kind);
    if (!has_kernel(d, KERNEL_COLLECT)) /* then no sequence outlives its launch */
        run->counters.pool_top = (int32_t)*device_value(d, VALUE_HOST_END);
    return status;
}

diderot_status launch_all(DeviceWorld *d, uint32_t kind, int32_t first, int32_t end)
{
    diderot_status status = DIDEROT_OK;
    while (first < end && status == DIDEROT_OK)
        status = launch_some(d, kind, &first, end);
    return status;
}
