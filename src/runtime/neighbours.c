#include "runtime/neighbours.h"

#include "runtime/state.h"

enum { LEAST_TWIGS = 8 };
static const double most_distortion = 1.5;

struct BitLists bit_lists;

static void list_bits(void)
{
    for (uint32_t bits = 0; bits < COUNT_OF(bit_lists.counts); bits++)
        each_bit (place, bits)
            bit_lists.places[bits][bit_lists.counts[bits]++] = (int32_t)place;
}

const Space *space_of(const World *world)
{
    const bool has_floats = world->module->real_bytes == 4;
#if defined(__x86_64__)
    if (world->code->lanes >= 8 && __builtin_cpu_supports("avx2"))
        return has_floats ? &avx2_space_of_floats : &avx2_space_of_doubles;
#endif
    return has_floats ? &space_of_floats : &space_of_doubles;
}

void neighbours_free(Neighbours *neighbours)
{
    buffer_free(&neighbours->rows);
    buffer_free(&neighbours->leaves);
    buffer_free(&neighbours->nodes);
    buffer_free(&neighbours->spreads);
    *neighbours = (Neighbours){0};
}

/* Copies one variable of some lanes from a pack to its shared rows, or back. */
static inline void exchange(const World *world, const StateVariable *state, size_t pack, uint32_t mask, bool publishes)
{
    const uint32_t lanes = world->code->lanes;
    const size_t row_bytes = world->module->shared_bytes;
    char *rows = (char *)world->neighbours.rows.items + pack * lanes * row_bytes + state->shared_offset;
    for (uint32_t n = 0; n < slot_count(&state->variable); n++) {
        const Slot slot = slot_of(&state->variable, n);
        char *own = lane_at(store_pack(world, pack), lanes, slot, 0);
        char *shared = rows + (slot.offset - state->variable.offset);
        each_bit (lane, mask) {
            if (publishes)
                copy_scalar(shared + lane * row_bytes, own + (size_t)lane * slot.size, slot.size);
            else
                copy_scalar(own + (size_t)lane * slot.size, shared + lane * row_bytes, slot.size);
        }
    }
}

void neighbours_restore(const World *world, size_t pack, uint32_t mask)
{
    const size_t first = pack * world->code->lanes;
    if (first >= world->neighbours.count)
        return;
    mask &= low_bits(MIN(world->neighbours.count - first, MAX_LANES));
    list_each (state, world->module->state)
        if (state->is_assigned && state->shared_offset >= 0)
            exchange(world, state, pack, mask, false);
}

static void fit_node(World *world, uint32_t level, size_t node)
{
    Spread *spreads = world->neighbours.spreads.items;
    spreads[world->neighbours.first[level] + node].now = space_of(world)->fit(world, level, node);
}

static void publish_twigs(Worker *worker, size_t begin, size_t end, void *data)
{
    (void)data;
    World *world = worker->world;
    const size_t packs_per_twig = ROWS_PER_TWIG / world->code->lanes, packs = store_pack_count(world);
    const uint32_t all = low_bits(world->code->lanes);
    for (size_t twig = begin; twig < end; twig++) {
        fit_node(world, 0, twig);
        list_each (state, world->module->state)
            if (state->shared_offset >= 0)
                for (size_t pack = twig * packs_per_twig; pack < MIN((twig + 1) * packs_per_twig, packs); pack++)
                    exchange(world, state, pack, all, true);
    }
}

static void refit(World *world)
{
    const Neighbours *neighbours = &world->neighbours;
    workers_for(world, neighbours->first[1], LEAST_TWIGS, publish_twigs, NULL);
    for (uint32_t level = 1; level < neighbours->levels; level++)
        for (size_t node = 0; node < neighbours->first[level + 1] - neighbours->first[level]; node++)
            fit_node(world, level, node);
}

/* Boxes that have grown overlap, and those that have shrunk may hide that they do. */
static bool is_distorted(const Neighbours *neighbours)
{
    const Spread *spreads = neighbours->spreads.items;
    for (uint32_t level = 0; level < neighbours->levels; level++) {
        double distortion = 0;
        for (size_t node = neighbours->first[level]; node < neighbours->first[level + 1]; node++) {
            const double now = spreads[node].now, then = spreads[node].when_sorted;
            const double ratio = now == then ? 1 : MAX(now, then) / MIN(now, then);
            distortion += ratio * ratio;
        }
        if (distortion > most_distortion * (double)(neighbours->first[level + 1] - neighbours->first[level]))
            return true;
    }
    return false;
}

static bool make_room(Buffer *buffer, size_t bytes)
{
    buffer->size = 0;
    return buffer_reserve(buffer, bytes);
}

static diderot_status lay_out(World *world)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_bits);
    Neighbours *neighbours = &world->neighbours;
    const Space *space = space_of(world);
    const size_t twigs = divide_up(MAX(world->store.count, 1), ROWS_PER_TWIG);
    neighbours->levels = 0;
    for (size_t nodes = twigs;; nodes = divide_up(nodes, FANOUT)) {
        neighbours->first[neighbours->levels + 1] = neighbours->first[neighbours->levels] + nodes;
        neighbours->levels++;
        if (nodes == 1)
            break;
    }
    const size_t nodes = neighbours->first[neighbours->levels];
    if (!make_room(&neighbours->rows, twigs * ROWS_PER_TWIG * world->module->shared_bytes) ||
        !make_room(&neighbours->leaves, twigs * FANOUT * space->leaf_bytes) ||
        !make_room(&neighbours->nodes, nodes * space->node_bytes) ||
        !make_room(&neighbours->spreads, nodes * sizeof(Spread)))
        return fail_out_of_memory();
    neighbours->count = world->store.count;
    return DIDEROT_OK;
}

static diderot_status sort_store(World *world)
{
    Buffer rows = {0};
    diderot_status status = store_list(world, SET_ALL, &rows);
    if (status == DIDEROT_OK)
        status = space_of(world)->sort(world, &rows);
    if (status == DIDEROT_OK)
        status = store_rearrange(world, &rows);
    buffer_free(&rows);
    return status;
}

diderot_status neighbours_publish(World *world)
{
    Neighbours *neighbours = &world->neighbours;
    const bool are_few = world->active + world->stable <= MOST_IN_ID_ORDER;
    if (neighbours->levels && neighbours->count == world->store.count && !store_is_sparse(world) &&
        !(are_few && world->store.is_shuffled)) {
        refit(world);
        if (are_few || !is_distorted(neighbours))
            return DIDEROT_OK;
    }
    diderot_status status = are_few ? store_compact(world) : sort_store(world);
    if (status == DIDEROT_OK)
        status = lay_out(world);
    if (status != DIDEROT_OK)
        return status;
    refit(world);
    Spread *spreads = neighbours->spreads.items;
    for (size_t node = 0; node < neighbours->first[neighbours->levels]; node++)
        spreads[node].when_sorted = spreads[node].now;
    return DIDEROT_OK;
}
