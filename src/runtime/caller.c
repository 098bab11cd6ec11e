#include "runtime/caller.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"

bool caller_run(Caller *caller, uint32_t count)
{
    for (uint32_t first = 0; first < count; first += caller->lanes)
        caller_run_pack(caller, first, count);
    return worker_burn(caller->worker, FUEL_PER_CALL) && !is_cancelled(caller->worker->world);
}

#define GATHER(From, To)                                                                                               \
    _Pragma("GCC unroll 4") for (uint32_t n = 0; n < count; n++)                                                       \
    {                                                                                                                  \
        From value;                                                                                                    \
        memcpy(&value, from + n * stride, sizeof value);                                                               \
        ((To *)column)[n] = (To)value;                                                                                 \
    }

void operand_gather(const Operand *operand, uint32_t scalar, size_t first, uint32_t count, uint32_t bytes, void *column)
{
    const int64_t stride = operand->stride;
    const char *from = operand->data + (int64_t)first * stride + operand->offsets[scalar];
    if (operand->sample == SAMPLE_F32 && bytes == 8)
        GATHER(float, double)
    else if (operand->sample == SAMPLE_F32)
        GATHER(float, float)
    else if (bytes == 8)
        GATHER(uint64_t, uint64_t)
    else if (operand->sample == SAMPLE_F64)
        GATHER(double, float)
    else
        GATHER(int64_t, int32_t)
}

#define SCATTER(From, To)                                                                                              \
    _Pragma("GCC unroll 4") for (uint32_t n = 0; n < count; n++)                                                       \
    {                                                                                                                  \
        ((To *)values)[caller->ids[n] * width + s] = (To)((const From *)column)[n];                                    \
    }

void caller_scatter(const Caller *caller, const Variable *result, uint32_t count, char *values)
{
    const ValueType *type = &result->type;
    const size_t width = type->width;
    for (uint32_t s = 0; s < width; s++) {
        const void *column = caller_column(caller, result->offset + s);
        if (type->kind == VALUE_BOOL && caller->scalar_bytes == 4)
            SCATTER(int32_t, uint8_t)
        else if (type->kind == VALUE_BOOL)
            SCATTER(int64_t, uint8_t)
        else if (caller->scalar_bytes == 4)
            SCATTER(uint32_t, uint32_t)
        else if (type->scalar_bytes == 8)
            SCATTER(uint64_t, uint64_t)
        else if (type->kind == VALUE_REAL)
            SCATTER(double, float)
        else
            SCATTER(int64_t, int32_t)
    }
}

typedef struct {
    alignas(CACHE_LINE) atomic_size_t next;
    alignas(CACHE_LINE) World *world;
    const Callee *callee;
    const CallJob *job;
} Round;

/* Ranges are taken in order and finished, so the failure with the lowest id is always found. */
static bool must_stop(World *world) { return is_cancelled(world) || failed_id(world) != ID_NONE; }

/* Only on the calling thread. */
static void inform_host(void *data)
{
    Round *round = data;
    report_progress(round->world, (double)round->next / (double)round->job->count, round->world->steps);
}

static void work_on_calls(void *data, uint32_t seat)
{
    Round *round = data;
    World *world = round->world;
    const CallJob *job = round->job;
    Caller caller;
    caller.worker = &world->workers[seat];
    caller.worker->entry = ENTRY_CALL;
    caller.entry = world->code->entries[ENTRY_CALL];
    caller.lanes = world->code->lanes;
    caller.capacity = block_capacity(round->callee);
    caller.scalar_bytes = call_scalar_bytes(world->module);
    caller.scratch = NULL;
    const size_t bytes = (size_t)round->callee->callable->columns * caller.capacity * caller.scalar_bytes;
    caller.columns = allocate_aligned(bytes);
    if (!caller.columns) {
        report_out_of_memory(world);
        return;
    }
    memset(caller.columns, 0, bytes);
    while (!must_stop(world)) {
        const size_t begin = atomic_fetch_add_explicit(&round->next, job->grain, memory_order_relaxed);
        if (begin >= job->count)
            break;
        job->task(&caller, begin, MIN(begin + job->grain, job->count), job->data);
        if (!worker_poll(caller.worker) || atomic_load(&world->heap.is_crowded))
            break;
        if (seat == 0 && begin + job->grain < job->count)
            inform_host(round);
    }
    free(caller.columns);
    memory_free(caller.scratch);
}

static diderot_status take_failure(World *world, const CallJob *job)
{
    Failure *failure = &world->failure;
    const size_t length = strlen(failure->message);
    if (failure->status == DIDEROT_ERR_RUN && job->noun)
        snprintf(failure->message + length, sizeof failure->message - length, ", at %s %" PRIu64, job->noun,
                 failure->id);
    failure->entry = ENTRY_GLOBALS; /* so that no strand is named */
    const diderot_status status = failure_status(world);
    failure->id = ID_NONE;
    atomic_store(&world->failed_id, ID_NONE);
    return status;
}

/* What a world puts aside while it runs a callee. */
typedef struct {
    const Module *module;
    const Code *code;
    Worker *workers;
    Prints prints;
} Role;

static void swap_role(World *world, Role *role)
{
    SWAP(world->module, role->module);
    SWAP(world->code, role->code);
    SWAP(world->workers, role->workers);
    SWAP(world->prints, role->prints);
}

/* Goes on until the job is done or stopped, or it is time to collect garbage. */
static diderot_status run_round_of_calls(Round *round)
{
    World *world = round->world;
    const CallJob *job = round->job;
    Role role = {round->callee->module, round->callee->code};
    swap_role(world, &role);
    diderot_status status = workers_new(world);
    if (status == DIDEROT_OK) {
        const uint32_t seats = (uint32_t)MIN(world->options.threads, divide_up(job->count - round->next, job->grain));
        for (uint32_t seat = 0; seat < seats; seat++)
            worker_refresh(&world->workers[seat]);
        pool_run(&(PoolJob){work_on_calls, inform_host, round}, seats);
        for (uint32_t seat = 0; seat < seats; seat++)
            heap_close(&world->heap, &world->workers[seat].cursor);
        prints_flush(world);
        warn_of_clamping(world);
        status = take_failure(world, job);
    }
    workers_free(world);
    swap_role(world, &role);
    prints_free(&role.prints);
    collect_if_crowded(world);
    return status;
}

diderot_status run_calls(World *world, const Callee *callee, const CallJob *job)
{
    Round round = {0, world, callee, job};
    world->progress = (diderot_progress){0, world->steps};
    diderot_status status = DIDEROT_OK;
    while (status == DIDEROT_OK && round.next < job->count && !is_cancelled(world))
        status = run_round_of_calls(&round);
    const bool was_cancelled = atomic_exchange(&world->is_cancelled, false);
    return was_cancelled ? fail(DIDEROT_CANCELLED, "the call was cancelled") : status;
}
