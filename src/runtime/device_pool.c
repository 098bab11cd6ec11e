/* Dynamic sequences on a device. The pool starts with a copy of the host's heap, so that the offsets in the globals
 * hold as they are. Strands' blocks follow, and are collected by copying the live ones to a fresh pool. */
#include "runtime/device_state.h"

enum { LEAST_UNITS = 1 << 16, LEAST_THRESHOLD = 1 << 20 };
static const char *const what = "dynamic sequences and the results of queries";

static size_t pool_bytes(int64_t units) { return (size_t)units * POOL_UNIT; }

static diderot_status fail_too_large(const DeviceWorld *d)
{
    return fail(DIDEROT_ERR_MEMORY, "the device '%s' is out of memory for %s", d->info->name, what);
}

diderot_status grow_pool(DeviceWorld *d, size_t units)
{
    const size_t most = MIN(d->info->largest_buffer / POOL_UNIT, INT32_MAX);
    if (d->buffers[BUFFER_POOL].size / POOL_UNIT >= most)
        return fail_too_large(d);
    const size_t ample = MIN(MAX((units < most / 16 ? 4 : 2) * units, LEAST_UNITS), most);
    return device_reserve(d->queue, &d->buffers[BUFFER_POOL], ample * POOL_UNIT, pool_bytes(d->run.counters.pool_top),
                          what);
}

typedef struct {
    DeviceWorld *d;
    DeviceBuffer fresh; /* empty while sequences are only measured */
    int64_t host_end;   /* sequences below it stay where they are */
    diderot_status status;
} Moving;

/* With a stride of 0 the owners are rows. */
static void move_sequences(Moving *m, const Variable *variable, StrandBuffer owners, int64_t first, int64_t end,
                           int64_t stride, int64_t word)
{
    const KernelValue values[TOOL_VALUES] = {
        [TOOL_ITEMS] = {end - first},
        [COLLECT_FIRST_OWNER] = {first},
        [COLLECT_ROW_WORDS] = {stride ? 0 : row_words(m->d->world->module)},
        [COLLECT_STRIDE] = {stride},
        [COLLECT_WORD] = {word},
        [COLLECT_ELEMENT_WORDS] = {value_words(&variable->type)},
        [COLLECT_HOST_END] = {m->host_end},
        [COLLECT_MOVES] = {m->fresh.handle != NULL},
    };
    if (m->status == DIDEROT_OK && first < end)
        m->status =
            launch_tool(m->d, KERNEL_COLLECT, m->d->buffers[BUFFER_POOL], m->fresh, m->d->buffers[owners], values);
}

static void move_variable(Moving *m, uint32_t index)
{
    const World *world = m->d->world;
    const DeviceRun *run = &m->d->run;
    const StateVariable *state = &world->module->state.items[index];
    const Variable *variable = &state->variable;
    const int64_t word = variable->offset / WORD_BYTES, strands = (int64_t)world->tiling.strands;
    move_sequences(m, variable, BUFFER_ROWS, run->is_in_pass ? run->next_item : 0, run->rows, 0, word);
    move_sequences(m, variable, BUFFER_NEXT_ROWS, 0, run->counters.survivors, 0, word);
    move_sequences(m, variable, BUFFER_BIRTHS, 0, run->counters.births, 0, word);
    if (state->shared_offset >= 0)
        move_sequences(m, variable, BUFFER_NEIGHBOURS, 0, run->values[VALUE_PUBLISHED].i64,
                       world->module->shared_bytes / WORD_BYTES, state->shared_offset / WORD_BYTES);
    if (state->is_output && !world->uses_store)
        move_sequences(m, variable, BUFFER_RESULTS, 0, strands, variable_words(variable),
                       column_start(world->module, index) * strands);
}

/* Places the live sequences from `floor` on, and gives the unit after the last. */
static diderot_status move_all(Moving *m, int32_t floor, int32_t *top)
{
    DeviceWorld *d = m->d;
    const Module *module = d->world->module;
    Counters counters = {.pool_top = floor};
    m->status = device_write(d->queue, d->buffers[BUFFER_COUNTERS], 0, &counters, sizeof counters);
    for (uint32_t n = 0; n < module->state.count; n++)
        if (module->state.items[n].variable.type.dynamic)
            move_variable(m, n);
    if (m->status == DIDEROT_OK)
        m->status = device_read(d->queue, d->buffers[BUFFER_COUNTERS], 0, &counters, sizeof counters);
    *top = counters.pool_top;
    return m->status == DIDEROT_OK && counters.overflows ? fail_too_large(d) : m->status;
}

static diderot_status send(DeviceWorld *d, bool with_heap)
{
    const World *world = d->world;
    d->run.host_collections = world->heap.collections;
    const diderot_status status =
        device_write(d->queue, d->buffers[BUFFER_GLOBALS], 0, world->globals, world->module->globals_bytes);
    return status
               ? status
               : device_write(d->queue, d->buffers[BUFFER_POOL], 0, world->heap.base, with_heap ? world->heap.top : 0);
}

/* Makes a fresh pool, with `host_end` units for the host's heap, which is not yet there. */
static diderot_status collect(DeviceWorld *d, int32_t host_end, bool leaves_hosts)
{
    Moving m = {d, .host_end = leaves_hosts ? *device_value(d, VALUE_HOST_END) : 0};
    int32_t top = host_end;
    diderot_status status = has_kernel(d, KERNEL_COLLECT) ? move_all(&m, host_end, &top) : DIDEROT_OK;
    /* The next collection waits for as much allocation as this one's work, which keeps the cost amortized. */
    const int64_t threshold = 2 * (int64_t)top - host_end + LEAST_THRESHOLD + (int64_t)d->world->tiling.strands;
    const size_t ample = MIN(MIN(d->buffers[BUFFER_POOL].size, pool_bytes(4 * threshold)), d->info->memory_bytes / 4);
    status = status ? status : device_reserve(d->queue, &m.fresh, MAX(pool_bytes(top), ample), 0, what);
    if (status == DIDEROT_OK && top > host_end)
        status = move_all(&m, host_end, &top);
    if (status == DIDEROT_OK) {
        SWAP(m.fresh, d->buffers[BUFFER_POOL]);
        *device_value(d, VALUE_HOST_END) = host_end;
        d->run.counters.pool_top = top;
        d->run.pool_threshold = threshold;
    }
    device_release(d->queue, &m.fresh);
    return status;
}

diderot_status start_pool(DeviceWorld *d)
{
    collect_if_crowded(d->world);
    const uint64_t units = divide_up(d->world->heap.top, POOL_UNIT);
    if (units > INT32_MAX)
        return fail_too_large(d);
    *device_value(d, VALUE_HOST_END) = d->run.counters.pool_top = (int32_t)units;
    d->run.pool_threshold = (int64_t)units + LEAST_THRESHOLD;
    const diderot_status status = device_reserve(d->queue, &d->buffers[BUFFER_POOL], units * POOL_UNIT, 0, what);
    return status ? status : send(d, true);
}

/* Once the host has moved its sequences, strands that share them take copies from the old pool. */
static diderot_status refresh(DeviceWorld *d, bool is_crowded)
{
    const Heap *heap = &d->world->heap;
    const int64_t units = (int64_t)divide_up(heap->top, POOL_UNIT), room = *device_value(d, VALUE_HOST_END);
    const bool has_moved = heap->collections != d->run.host_collections;
    if (!is_crowded && !has_moved && units <= room)
        return send(d, d->code->host_grows_heap);
    if (units > MAX(room, INT32_MAX / 2))
        return fail_too_large(d);
    const diderot_status status = collect(d, (int32_t)(units <= room ? room : 2 * units), !has_moved);
    return status ? status : send(d, true);
}

diderot_status send_globals(DeviceWorld *d) { return refresh(d, false); }

diderot_status collect_on_device_if_crowded(DeviceWorld *d)
{
    collect_if_crowded(d->world);
    const bool is_crowded = d->run.counters.pool_top > d->run.pool_threshold;
    return is_crowded || d->world->heap.collections != d->run.host_collections ? refresh(d, is_crowded) : DIDEROT_OK;
}
