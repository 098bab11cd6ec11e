/* The services that make dynamic sequences, and the search for those that are still in use. */
#include "runtime/state.h"

/* Returns the place for the new elements. If there is none, the lane has failed and the sequence is empty. */
static char *extend(Worker *worker, uint32_t lane, Sequence *sequence, Side side, int32_t more, uint32_t size)
{
    Heap *heap = &worker->world->heap;
    char *place = worker->failed >> lane & 1 ? NULL : heap_extend(heap, &worker->cursor, sequence, side, more, size);
    if (!place) {
        worker_out_of_memory(worker, lane);
        *sequence = (Sequence){0};
        return NULL;
    }
    worker->context.pool = heap->base;
    worker->context.yield |= atomic_load_explicit(&heap->is_crowded, memory_order_relaxed);
    return place;
}

static inline void add_element(Context *context, uint32_t size, uint32_t mask, Side side, uint32_t scalar_bytes)
{
    each_bit (lane, mask) {
        Sequence sequence = load_sequence(context, 0, lane);
        char *place = extend(worker_of(context), lane, &sequence, side, 1, size);
        for (uint32_t n = 0; place && n < size / scalar_bytes; n++)
            copy_scalar(place + (size_t)n * scalar_bytes, cell_at(context, 3 + n, scalar_bytes, lane), scalar_bytes);
        return_sequence(context, lane, sequence);
    }
}

void serve_append_32(Context *context, uint32_t site, uint32_t mask) { add_element(context, site, mask, SIDE_BACK, 4); }
void serve_append_64(Context *context, uint32_t site, uint32_t mask) { add_element(context, site, mask, SIDE_BACK, 8); }

void serve_prepend_32(Context *context, uint32_t site, uint32_t mask)
{
    add_element(context, site, mask, SIDE_FRONT, 4);
}

void serve_prepend_64(Context *context, uint32_t site, uint32_t mask)
{
    add_element(context, site, mask, SIDE_FRONT, 8);
}

/* The longer sequence grows, so adding a few elements at either end takes amortized constant time too. */
void serve_concatenate(Context *context, uint32_t site, uint32_t mask)
{
    each_bit (lane, mask) {
        Sequence longer = load_sequence(context, 0, lane), shorter = load_sequence(context, 3, lane);
        const Side side = longer.length >= shorter.length ? SIDE_BACK : SIDE_FRONT;
        if (side == SIDE_FRONT)
            SWAP(longer, shorter);
        char *place = shorter.length ? extend(worker_of(context), lane, &longer, side, shorter.length, site) : NULL;
        if (place)
            memcpy(place, context->pool + shorter.offset, (size_t)shorter.length * site);
        return_sequence(context, lane, longer);
        worker_burn(worker_of(context), (uint64_t)shorter.length * site / sizeof(uint64_t));
    }
}

void trace_pack(const World *world, Collection *collection, char *pack, uint32_t mask)
{
    const uint32_t lanes = world->code->lanes;
    list_each (state, world->module->state) {
        if (!state->variable.type.dynamic)
            continue;
        each_bit (lane, mask)
            heap_trace(collection, lane_at(pack, lanes, slot_of(&state->variable, 0), lane),
                       (int32_t)load_int(lane_at(pack, lanes, slot_of(&state->variable, 2), lane), 4));
    }
}

static void trace_world(Collection *collection, void *data)
{
    World *world = data;
    list_each (global, world->module->global_sequences) {
        char *sequence = world->globals + global->offset;
        heap_trace(collection, sequence, (int32_t)load_int(sequence + offsetof(Sequence, tag), 4));
    }
    if (!world->uses_store) {
        independent_trace(world, collection);
        return;
    }
    for (size_t pack = 0; pack < store_pack_count(world); pack++)
        trace_pack(world, collection, store_pack(world, pack), store_members(&world->store, pack, SET_ALL));
}

void collect_if_crowded(World *world)
{
    if (!atomic_load(&world->heap.is_crowded))
        return;
    for (uint32_t n = 0; n <= world->options.threads; n++)
        heap_close(&world->heap, &world->workers[n].cursor);
    heap_collect(&world->heap, trace_world, world);
}
