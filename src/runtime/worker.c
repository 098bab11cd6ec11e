#include "runtime/worker.h"

#include "runtime/watching/recorder.h"
#include "runtime/watching/watch.h"

enum { RANGES_PER_THREAD = 16, MAX_RANGE = 32 };
static const double patience_seconds = 0.1;

/* Generated code may read an element of an empty sequence in a lane that has failed. */
static const char no_heap[4096];

static void serve_fail(Context *context, uint32_t site, uint32_t mask)
{
    Worker *worker = worker_of(context);
    const FailureSite *failure = &worker->world->module->failures.items[site];
    each_bit (lane, mask) {
        const long long subscript = load_int(cell_at(context, 0, 8, lane), 8);
        const long long length = load_int(cell_at(context, 1, 8, lane), 8);
        if (failure->kind == FAILURE_DIVISION)
            worker_fail(worker, lane, failure->span, "integer division by zero");
        else if (failure->kind == FAILURE_SUBSCRIPT)
            worker_fail(worker, lane, failure->span, "subscript %lld is out of range for a sequence of length %lld",
                        subscript, length);
        else
            worker_fail(worker, lane, failure->span, "NaN is stored in the output '%s'", failure->name);
    }
}

bool worker_poll(Worker *worker)
{
    World *world = worker->world;
    Context *context = &worker->context;
    const diderot_status status = is_halted(world) ? DIDEROT_OK : guard_check();
    if (status)
        report_halt(world, status);
    context->yield |= is_cancelled(world);
    context->is_halted = is_halted(world);
    context->fuel = context->is_halted ? -1 : FULL_FUEL;
    if (!context->is_halted)
        return true;
    if (!worker->failed) { /* the cause is not its to report */
        worker->failure.id = ID_NONE;
        worker->failure_lane = 0;
    }
    worker->failed = low_bits(MAX_LANES);
    return false;
}

static void serve_poll(Context *context, uint32_t site, uint32_t mask)
{
    (void)site, (void)mask;
    worker_poll(worker_of(context));
}

static size_t footprint_bytes(const World *world)
{
    size_t most = 0;
    list_each (probe, world->module->probes) {
        const ValueType *type = &world->module->images.items[probe->image].type;
        size_t bytes = (size_t)type->width * sample_bytes(world->images[probe->image].current.format.sample);
        for (uint32_t axis = 0; axis < type->dim; axis++)
            bytes *= 2 * (size_t)probe->kernel->support;
        most = MAX(most, bytes);
    }
    return most * world->code->lanes + FOOTPRINT_SLACK;
}

diderot_status workers_new(World *world)
{
    const Context context = {
        .globals = world->globals,
        .images = world->views,
        .max_steps = 1,
        .min_live = 1,
        .fuel = FULL_FUEL,
        .services =
            {
                [SERVICE_PRINT] = serve_print,
                [SERVICE_FAIL] = serve_fail,
                [SERVICE_FOOTPRINT] = serve_footprint,
                [SERVICE_APPEND_32] = serve_append_32,
                [SERVICE_APPEND_64] = serve_append_64,
                [SERVICE_PREPEND_32] = serve_prepend_32,
                [SERVICE_PREPEND_64] = serve_prepend_64,
                [SERVICE_CONCATENATE] = serve_concatenate,
                [SERVICE_SPHERE] = world->ranks ? serve_sphere_in_halo : space_of(world)->query,
                [SERVICE_NEW] = serve_new,
                [SERVICE_COUNT] = serve_count,
                [SERVICE_REDUCE] = serve_reduce,
                [SERVICE_STABILIZE_ALL] = serve_stabilize_all,
                [SERVICE_KILL_ALL] = serve_kill_all,
                [SERVICE_BOUND_BLOCK] = serve_bound_block,
                [SERVICE_SET_VERDICT] = serve_set_verdict,
                [SERVICE_EXTERN] = serve_extern,
                [SERVICE_POLL] = serve_poll,
            },
    };
    const uint32_t count = world->options.threads + 1;
    world->workers = allocate_aligned(count * sizeof(Worker));
    if (!world->workers)
        return fail_out_of_memory();
    for (uint32_t n = 0; n < count; n++)
        world->workers[n] = (Worker){.context = context, .world = world, .clamped_site = UINT32_MAX};

    /* The runtime itself writes one cell for each iterator, and up to three for a result. */
    const Module *module = world->module;
    const size_t cell_bytes = (size_t)MAX(module->cell_count, module->iterators.count + 3) * CELL_BYTES;
    const size_t bytes = cell_bytes + footprint_bytes(world);
    for (uint32_t n = 0; n < count; n++) {
        char *cells = charge_set(&world->workers[n].charge, bytes) ? allocate_aligned(bytes) : NULL;
        if (!cells)
            return fail_out_of_memory();
        world->workers[n].context.cells = memset(cells, 0, bytes);
        world->workers[n].context.footprints = cells + cell_bytes;
    }
    return DIDEROT_OK;
}

void workers_free(World *world)
{
    for (uint32_t n = 0; world->workers && n <= world->options.threads; n++) {
        Worker *worker = &world->workers[n];
        free(worker->context.cells);
        charge_drop(&worker->charge);
        prints_free(&worker->prints);
        buffer_free(&worker->births);
        for (uint32_t lane = 0; lane < MAX_LANES; lane++)
            buffer_free(&worker->found[lane]);
    }
    free(world->workers);
    world->workers = NULL;
}

void workers_count(World *world)
{
    for (uint32_t n = 0; n < world->options.threads; n++) {
        Tally *tally = &world->workers[n].tally;
        world->active -= tally->stable + tally->dead;
        world->stable += tally->stable;
        world->division.tally.stable += tally->stable;
        world->division.tally.dead += tally->dead;
        *tally = (Tally){0};
    }
}

void worker_refresh(Worker *worker)
{
    const char *base = worker->world->heap.base;
    worker->context.pool = base ? base : no_heap;
    worker->context.neighbours = worker->world->neighbours.rows.items;
}

void worker_enter(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids)
{
    worker->entry = entry;
    worker->ids = ids;
    worker->context.yield = 0;
    worker->world->code->entries[entry](&worker->context, pack, mask);
    heap_drop_brief(&worker->cursor);
    if (worker->world->paging.allowance)
        paging_trim(worker->world);
    worker_burn(worker, FUEL_PER_CALL);
}

void worker_call(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids)
{
    if (worker->watch)
        worker->watch->call(worker, entry, pack, mask, ids);
    else
        worker_enter(worker, entry, pack, mask, ids);
}

void worker_settle(Worker *worker, char *pack, uint32_t mask, uint32_t *stable, uint32_t *dead)
{
    const uint32_t lanes = worker->world->code->lanes;
    const int32_t *statuses = (const int32_t *)(pack + (size_t)ROW_STATUS * lanes);
    FourInts stopped = {0}, bits = {1, 2, 4, 8}; /* the bits of the dead go above those of the stable */
    for (uint32_t lane = 0; lane < lanes; lane += 4, bits <<= 4) {
        const FourInts status = *(const FourInts *)(statuses + lane);
        stopped |=
            ((FourInts)(status == STRAND_STABLE) & bits) | ((FourInts)(status == STRAND_DEAD) & bits << MAX_LANES);
    }
    const uint32_t all = stopped[0] | stopped[1] | stopped[2] | stopped[3];
    *stable = all & mask & ~worker->failed;
    *dead = all >> MAX_LANES & mask & ~worker->failed;
    if (*dead)
        worker->tally.dead += count_bits(*dead);
    if (*stable)
        worker->tally.stable += count_bits(*stable);
    if (*stable && has_entry(worker->world, ENTRY_STABILIZE))
        worker_call(worker, ENTRY_STABILIZE, pack, *stable, worker->ids);
}

diderot_status run_global(World *world, EntryKind entry)
{
    static const uint64_t ids[1] = {ID_GLOBAL};
    if (!has_entry(world, entry))
        return DIDEROT_OK;
    Worker *worker = global_worker(world);
    worker_refresh(worker);
    worker_call(worker, entry, NULL, 1, ids);
    if (worker->failed)
        worker_report(worker, world->steps);
    return failure_status(world);
}

typedef struct {
    alignas(CACHE_LINE) atomic_size_t next;
    alignas(CACHE_LINE) World *world;
    size_t count, grain;
    double give_up_at; /* 0 for never */
    RangeTask *task;
    void *data;
} Loop;

static void work_on_loop(void *data, uint32_t seat)
{
    Loop *loop = data;
    Worker *worker = &loop->world->workers[seat];
    while (!(loop->give_up_at && is_cancelled(loop->world) && clock_seconds() > loop->give_up_at)) {
        const size_t begin = atomic_fetch_add_explicit(&loop->next, loop->grain, memory_order_relaxed);
        if (begin >= loop->count || worker->context.is_halted)
            return;
        loop->task(worker, begin, MIN(begin + loop->grain, loop->count), loop->data);
    }
}

static void run_loop(Loop *loop, size_t least)
{
    World *world = loop->world;
    const size_t items = loop->count - loop->next, threads = world->options.threads;
    loop->grain = MAX(least, MIN(items / (threads * RANGES_PER_THREAD), MAX_RANGE));
    const uint32_t seats = (uint32_t)MIN(threads, divide_up(items, loop->grain));
    for (uint32_t seat = 0; seat < seats; seat++)
        worker_refresh(&world->workers[seat]);
    run_on_workers(world, &(PoolJob){.work = work_on_loop, .data = loop}, seats);
}

void workers_for(World *world, size_t count, size_t least, RangeTask *task, void *data)
{
    run_loop(&(Loop){.world = world, .count = count, .task = task, .data = data}, least);
}

size_t workers_for_until_cancelled(World *world, size_t begin, size_t count, RangeTask *task, void *data)
{
    Loop loop = {begin,        world,       count, .give_up_at = world->pauses ? 0 : clock_seconds() + patience_seconds,
                 .task = task, .data = data};
    run_loop(&loop, 1);
    const size_t reached = loop.next;
    return MIN(reached, count);
}
