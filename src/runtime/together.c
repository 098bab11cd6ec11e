/* Supersteps with a barrier, for strands that can observe each other. */
#include "runtime/state.h"
#include "runtime/watching/recorder.h"

static const uint64_t *enter_pack(Worker *worker, size_t pack)
{
    worker->first_row = pack * worker->world->code->lanes;
    return worker->world->store.rows.ids + worker->first_row;
}

/* Delivers what the strands printed, and tells whether one failed. */
static diderot_status finish_pass(World *world)
{
    diderot_status status = DIDEROT_OK;
    if (world->ranks)
        status = division_take_census(world, &(bool){true});
    else
        prints_flush(world);
    return status == DIDEROT_OK ? failure_status(world) : status;
}

/* Runs a method on all packs, to the end. */
static diderot_status run_packs(World *world, RangeTask *task)
{
    if (world->ranks && world->module->sphere_dim)
        return halo_run(world, task);
    workers_for(world, store_pack_count(world), 1, task, NULL);
    return DIDEROT_OK;
}

diderot_status together_arrange(World *world)
{
    if (!world->module->sphere_dim && !store_is_sparse(world))
        return DIDEROT_OK;
    const uint64_t began = recorder_now(world);
    const diderot_status status = (world->module->sphere_dim ? neighbours_publish : store_compact)(world);
    recorder_phase(world, TRACE_PHASE_NEIGHBOURS, began);
    return status;
}

static void create_packs(Worker *worker, size_t begin, size_t end, void *data)
{
    (void)data;
    World *world = worker->world;
    for (size_t pack = begin; pack < end; pack++) {
        uint64_t *ids = world->store.rows.ids + pack * world->code->lanes;
        const uint32_t mask = tiling_locate(&world->tiling, pack, &worker->context, ids);
        world->store.rows.members[pack] = (Members){.active = (uint16_t)mask};
        worker_call(worker, ENTRY_CREATE, memset(store_pack(world, pack), 0, world->pack_bytes), mask, ids);
        if (worker->failed)
            worker_report(worker, 0);
    }
}

diderot_status together_create(World *world)
{
    diderot_status status = store_reserve(world, world->tiling.own_strands);
    if (status != DIDEROT_OK)
        return status;
    world->store.count = world->tiling.own_strands;
    workers_for(world, world->tiling.count, 1, create_packs, NULL);
    status = finish_pass(world);
    /* The global start block can run stabilize methods, which can look for neighbours. */
    if (status == DIDEROT_OK && world->module->sphere_dim && has_entry(world, ENTRY_GLOBAL_START))
        status = (world->ranks ? division_arrange : neighbours_publish)(world);
    return status == DIDEROT_OK ? run_global(world, ENTRY_GLOBAL_START) : status;
}

static void run_method(Worker *worker, EntryKind method, size_t pack, uint32_t mask)
{
    World *world = worker->world;
    if (!mask)
        return;
    uint32_t stable = 0, dead = 0;
    worker_call(worker, method, store_pack(world, pack), mask, enter_pack(worker, pack));
    worker_settle(worker, store_pack(world, pack), mask, &stable, &dead);
    if (stable | dead) {
        Members *members = &world->store.rows.members[pack];
        members->active &= ~(stable | dead);
        members->stable |= stable;
    }
    if (worker->failed)
        worker_report(worker, world->steps + 1);
}

static void start_packs(Worker *worker, size_t begin, size_t end, void *data)
{
    (void)data;
    const Store *store = &worker->world->store;
    for (size_t pack = begin; pack < end; pack++) {
        const uint64_t *ids = enter_pack(worker, pack);
        uint32_t newcomers = 0;
        each_bit (lane, store_members(store, pack, SET_ACTIVE))
            newcomers |= (uint32_t)(ids[lane] >= store->started) << lane;
        run_method(worker, ENTRY_START, pack, newcomers);
    }
}

diderot_status together_start_newcomers(World *world)
{
    if (!has_entry(world, ENTRY_START) || world->store.started == world->created)
        return DIDEROT_OK;
    const diderot_status status = run_packs(world, start_packs);
    world->store.started = world->created;
    return status == DIDEROT_OK ? finish_pass(world) : status;
}

static void update_packs(Worker *worker, size_t begin, size_t end, void *data)
{
    (void)data;
    for (size_t pack = begin; pack < end; pack++)
        run_method(worker, ENTRY_UPDATE, pack, store_members(&worker->world->store, pack, SET_ACTIVE));
}

static diderot_status begin_step(World *world)
{
    collect_if_crowded(world);
    const diderot_status status = (world->ranks ? division_arrange : together_arrange)(world);
    worker_burn(&world->workers[0], world->store.count); /* a step with few calls may still pass over many rows */
    world->store.is_in_step = true;
    world->store.next_pack = 0;
    return status == DIDEROT_OK ? together_start_newcomers(world) : status;
}

static diderot_status end_step(World *world)
{
    world->store.is_in_step = false;
    workers_count(world);
    diderot_status status = finish_pass(world);
    if (status != DIDEROT_OK)
        return status;
    world->steps++;
    if (!world->module->has_new && !has_entry(world, ENTRY_GLOBAL_UPDATE))
        return DIDEROT_OK;
    const uint64_t began = recorder_now(world);
    status = store_add_births(world);
    if (status == DIDEROT_OK)
        status = run_global(world, ENTRY_GLOBAL_UPDATE);
    recorder_phase(world, TRACE_PHASE_GLOBAL, began);
    return status;
}

/* If it is cancelled, the store stays in the step. Ranks finish theirs. */
static diderot_status take_step(World *world)
{
    Store *store = &world->store;
    diderot_status status = store->is_in_step ? DIDEROT_OK : begin_step(world);
    if (status != DIDEROT_OK)
        return status;
    if (world->ranks) {
        status = run_packs(world, update_packs);
        return status == DIDEROT_OK ? end_step(world) : status;
    }
    const size_t packs = store_pack_count(world);
    store->next_pack = workers_for_until_cancelled(world, store->next_pack, packs, update_packs, NULL);
    return store->next_pack < packs && !is_halted(world) ? DIDEROT_OK : end_step(world);
}

diderot_status together_finish_step(World *world)
{
    if (!world->store.is_in_step)
        return DIDEROT_OK;
    const bool pauses = world->pauses;
    world->pauses = true;
    const diderot_status status = take_step(world);
    world->pauses = pauses;
    return status;
}

double together_fraction_done(const World *world)
{
    const double of_strands = 1 - (double)world->active / (double)world->created;
    const double of_steps = (double)(world->steps - world->first_step) / (double)(world->last_step - world->first_step);
    return MAX(of_strands, of_steps);
}

diderot_status together_run(World *world)
{
    while (world->active && world->steps < world->last_step && !must_pause(world)) {
        const uint64_t began = recorder_now(world);
        const diderot_status status = take_step(world);
        recorder_phase(world, TRACE_PHASE_SUPERSTEP, began);
        if (status != DIDEROT_OK || world->store.is_in_step)
            return status;
        report_progress(world, together_fraction_done(world), world->steps);
    }
    return DIDEROT_OK;
}

/* ---- Services ---- */

void serve_count(Context *context, uint32_t site, uint32_t mask)
{
    (void)site;
    const World *world = worker_of(context)->world;
    each_bit (lane, mask) {
        memcpy(cell_at(context, 0, 8, lane), &world->active, 8);
        memcpy(cell_at(context, 1, 8, lane), &world->stable, 8);
    }
}

static void stabilize_packs(Worker *worker, size_t begin, size_t end, void *data)
{
    (void)data;
    World *world = worker->world;
    for (size_t pack = begin; pack < end; pack++) {
        Members *members = &world->store.rows.members[pack];
        const uint32_t mask = members->active;
        if (!mask)
            continue;
        *members = (Members){.stable = (uint16_t)(members->stable | mask)};
        neighbours_restore(world, pack, mask);
        if (has_entry(world, ENTRY_STABILIZE))
            worker_call(worker, ENTRY_STABILIZE, store_pack(world, pack), mask, enter_pack(worker, pack));
        if (worker->failed)
            worker_report(worker, world->steps);
    }
}

void serve_stabilize_all(Context *context, uint32_t site, uint32_t mask)
{
    (void)site, (void)mask;
    Worker *worker = worker_of(context);
    World *world = worker->world;
    if (worker->failed)
        return;
    if (run_packs(world, stabilize_packs) != DIDEROT_OK) {
        worker_out_of_memory(worker, 0);
        return;
    }
    world->stable += world->active;
    world->active = 0;
    finish_global_pass(worker);
}

void serve_kill_all(Context *context, uint32_t site, uint32_t mask)
{
    (void)site, (void)mask;
    World *world = worker_of(context)->world;
    for (size_t pack = 0; pack < store_pack_count(world); pack++)
        world->store.rows.members[pack].active = 0;
    world->active = 0;
    worker_burn(worker_of(context), store_pack_count(world));
}

void finish_global_pass(Worker *global)
{
    if (finish_pass(global->world) == DIDEROT_ERR_MEMORY)
        worker_out_of_memory(global, 0);
    worker_burn(global, FUEL_PER_CALL + global->world->store.count);
    if (failed_id(global->world) != ID_NONE) /* the strand's failure comes first, so this one only ends the prints */
        worker_fail(global, 0, (Span){0}, "a strand failed");
}
