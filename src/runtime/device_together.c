/* Supersteps on a device, as in together.c. The rows stay in order of id, and each pass copies them to the other
 * buffer, so that any launch can be repeated. */
#include <stdio.h>

#include "runtime/device_state.h"

/* Delivers what the strands printed, and tells whether one failed. */
static diderot_status finish_pass(DeviceWorld *d, diderot_status status)
{
    SWAP(d->buffers[BUFFER_ROWS], d->buffers[BUFFER_NEXT_ROWS]);
    prints_flush(d->world);
    return status ? status : failure_status(d->world);
}

static diderot_status run_pass(DeviceWorld *d, KernelKind kind)
{
    const diderot_status status = reserve_rows(d, BUFFER_NEXT_ROWS, (size_t)d->run.rows, 0);
    return finish_pass(d, status ? status : launch_all(d, kind, 0, d->run.rows));
}

void finish_device_service(Worker *global, diderot_status status)
{
    DeviceRun *run = &global->world->device->run;
    if (status != DIDEROT_OK && failed_id(global->world) == ID_NONE) {
        run->service_status = status;
        snprintf(run->service_message, sizeof run->service_message, "%s", error_message());
        worker_fail(global, 0, (Span){0}, "the device failed");
    }
    finish_global_pass(global);
}

static void stop_all(Worker *global, StrandStatus status)
{
    World *world = global->world;
    DeviceWorld *d = world->device;
    if (global->failed)
        return;
    *device_value(d, VALUE_STOP_STATUS) = status;
    const diderot_status sent = send_globals(d);
    finish_device_service(global, sent ? sent : run_pass(d, KERNEL_STOP_ALL));
    world->stable += status == STRAND_STABLE ? world->active : 0;
    world->active = 0;
}

static void serve_stabilize_all_on_device(Context *context, uint32_t site, uint32_t mask)
{
    (void)site, (void)mask;
    stop_all(worker_of(context), STRAND_STABLE);
}

static void serve_kill_all_on_device(Context *context, uint32_t site, uint32_t mask)
{
    (void)site, (void)mask;
    stop_all(worker_of(context), STRAND_DEAD);
}

static diderot_status run_global_block(DeviceWorld *d, EntryKind entry)
{
    if (!has_entry(d->world, entry))
        return DIDEROT_OK;
    const diderot_status status = run_global(d->world, entry);
    if (d->run.service_status != DIDEROT_OK)
        return fail(d->run.service_status, "%s", d->run.service_message);
    return status ? status : send_globals(d);
}

diderot_status create_on_device(DeviceWorld *d)
{
    World *world = d->world;
    Service **services = global_worker(world)->context.services;
    services[SERVICE_REDUCE] = serve_reduce_on_device;
    services[SERVICE_STABILIZE_ALL] = serve_stabilize_all_on_device;
    services[SERVICE_KILL_ALL] = serve_kill_all_on_device;
    d->run.rows = (int32_t)world->tiling.strands;
    diderot_status status = run_pass(d, KERNEL_CREATE);
    /* The global start block can run stabilize methods, which can look for neighbours. */
    if (status == DIDEROT_OK && world->module->sphere_dim && has_entry(world, ENTRY_GLOBAL_START))
        status = arrange_on_device(d);
    return status ? status : run_global_block(d, ENTRY_GLOBAL_START);
}

diderot_status start_newcomers_on_device(DeviceWorld *d)
{
    if (!has_kernel(d, KERNEL_START) || (uint64_t)d->run.started == d->world->created)
        return DIDEROT_OK;
    *device_value(d, VALUE_ID_LIMIT) = d->run.started;
    d->run.started = (int32_t)d->world->created;
    return run_pass(d, KERNEL_START);
}

/* A parent's children are logged in their order of birth, so a stable sort by parent numbers them as the host does. */
static diderot_status add_births(DeviceWorld *d)
{
    World *world = d->world;
    DeviceRun *run = &d->run;
    const int32_t count = run->counters.births;
    if (!count)
        return DIDEROT_OK;
    if (count > MOST_DEVICE_STRANDS - run->rows || world->created + (uint64_t)count >= INT32_MAX)
        return fail(DIDEROT_ERR_MEMORY, "%s: too many strands for a device, where %d can live and %d can be made",
                    world->module->source.name, MOST_DEVICE_STRANDS, INT32_MAX - 1);
    diderot_status status = reserve_rows(d, BUFFER_ROWS, (size_t)run->rows + (size_t)count, (size_t)run->rows);
    status = status ? status : sort_rows(d, BUFFER_BIRTHS, count, KEY_ID);
    status = status ? status : gather_sorted(d, BUFFER_BIRTHS, BUFFER_ROWS, count, run->rows, (int32_t)world->created);
    run->rows += count;
    run->counters.births = 0;
    world->created += (uint64_t)count;
    world->active += (uint64_t)count;
    return status;
}

static diderot_status begin_step(DeviceWorld *d)
{
    DeviceRun *run = &d->run;
    *device_value(d, VALUE_PUBLISHED) = 0;
    diderot_status status = collect_on_device_if_crowded(d);
    status = status ? status : arrange_on_device(d);
    run->age = d->world->steps;
    run->is_in_pass = true;
    run->next_item = 0;
    status = status ? status : start_newcomers_on_device(d);
    return status ? status : reserve_rows(d, BUFFER_NEXT_ROWS, (size_t)run->rows, 0);
}

static diderot_status end_step(DeviceWorld *d)
{
    d->run.is_in_pass = false;
    diderot_status status = finish_pass(d, DIDEROT_OK);
    if (status != DIDEROT_OK)
        return status;
    count_stopped(d);
    d->world->steps++;
    status = add_births(d);
    return status ? status : run_global_block(d, ENTRY_GLOBAL_UPDATE);
}

diderot_status run_together_on_device(DeviceWorld *d)
{
    World *world = d->world;
    DeviceRun *run = &d->run;
    while (world->active && world->steps < world->last_step && !is_cancelled(world)) {
        diderot_status status = run->is_in_pass ? DIDEROT_OK : begin_step(d);
        while (status == DIDEROT_OK && run->next_item < run->rows && !is_cancelled(world))
            status = launch_some(d, KERNEL_UPDATE, &run->next_item, run->rows);
        if (status == DIDEROT_OK && run->next_item == run->rows)
            status = end_step(d);
        if (status != DIDEROT_OK)
            return status;
        report_progress(world, together_fraction_done(world), world->steps);
    }
    return DIDEROT_OK;
}
