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
    buffer_free(&neighbours->ids);
    buffer_free(&neighbours->own.leaves);
    buffer_free(&neighbours->own.nodes);
    buffer_free(&neighbours->foreign.leaves);
    buffer_free(&neighbours->foreign.nodes);
    buffer_free(&neighbours->spreads);
    *neighbours = (Neighbours){0};
}

char *neighbour_row(const World *world, size_t row)
{
    return (char *)world->neighbours.rows.items + row * world->module->shared_bytes;
}

/* Copies one variable of some lanes from a pack to its shared rows, or back. */
static inline void exchange(const World *world, const StateVariable *state, size_t pack, uint32_t mask, bool publishes)
{
    const uint32_t lanes = world->code->lanes;
    const size_t row_bytes = world->module->shared_bytes;
    char *rows = neighbour_row(world, pack * lanes) + state->shared_offset;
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
    if (first >= world->neighbours.own.count)
        return;
    mask &= low_bits(MIN(world->neighbours.own.count - first, MAX_LANES));
    list_each (state, world->module->state)
        if (state->is_assigned && state->shared_offset >= 0)
            exchange(world, state, pack, mask, false);
}

static void fit_node(World *world, uint32_t level, size_t node)
{
    const Tree *tree = &world->neighbours.own;
    Spread *spreads = world->neighbours.spreads.items;
    spreads[tree->first[level] + node].now = space_of(world)->fit(tree, level, node);
}

static void publish_twigs(Worker *worker, size_t begin, size_t end, void *data)
{
    (void)data;
    World *world = worker->world;
    const size_t packs_per_twig = ROWS_PER_TWIG / world->code->lanes, packs = store_pack_count(world);
    const uint32_t all = low_bits(world->code->lanes);
    for (size_t twig = begin; twig < end; twig++) {
        space_of(world)->read_leaves(world, twig);
        fit_node(world, 0, twig);
        list_each (state, world->module->state)
            if (state->shared_offset >= 0)
                for (size_t pack = twig * packs_per_twig; pack < MIN((twig + 1) * packs_per_twig, packs); pack++)
                    exchange(world, state, pack, all, true);
    }
}

static void refit(World *world)
{
    const Tree *tree = &world->neighbours.own;
    workers_for(world, tree->first[1], LEAST_TWIGS, publish_twigs, NULL);
    for (uint32_t level = 1; level < tree->levels; level++)
        for (size_t node = 0; node < tree->first[level + 1] - tree->first[level]; node++)
            fit_node(world, level, node);
}

/* Boxes that have grown overlap, and those that have shrunk may hide that they do. */
static bool is_distorted(const Neighbours *neighbours)
{
    const Spread *spreads = neighbours->spreads.items;
    const Tree *tree = &neighbours->own;
    for (uint32_t level = 0; level < tree->levels; level++) {
        double distortion = 0;
        for (size_t node = tree->first[level]; node < tree->first[level + 1]; node++) {
            const double now = spreads[node].now, then = spreads[node].when_sorted;
            const double ratio = now == then ? 1 : MAX(now, then) / MIN(now, then);
            distortion += ratio * ratio;
        }
        if (distortion > most_distortion * (double)(tree->first[level + 1] - tree->first[level]))
            return true;
    }
    return false;
}

static bool make_room(Buffer *buffer, size_t bytes)
{
    buffer->size = 0;
    return buffer_extend(buffer, bytes) != NULL;
}

/* Numbers the nodes above the tree's rows, and makes room for them. */
static bool lay_out_nodes(Tree *tree, const Space *space)
{
    tree->levels = 0;
    for (size_t nodes = divide_up(MAX(tree->count, 1), ROWS_PER_TWIG);; nodes = divide_up(nodes, FANOUT)) {
        tree->first[tree->levels + 1] = tree->first[tree->levels] + nodes;
        tree->levels++;
        if (nodes == 1)
            return make_room(&tree->nodes, tree->first[tree->levels] * space->node_bytes);
    }
}

static diderot_status lay_out(World *world)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_bits);
    Neighbours *neighbours = &world->neighbours;
    Tree *tree = &neighbours->own;
    const Space *space = space_of(world);
    tree->count = world->store.count;
    const bool has_nodes = lay_out_nodes(tree, space);
    const size_t rows = neighbours->foreign.first_row = tree->first[1] * ROWS_PER_TWIG;
    if (!has_nodes || !make_room(&neighbours->rows, rows * world->module->shared_bytes) ||
        !make_room(&neighbours->ids, rows * sizeof(uint64_t)) ||
        !make_room(&tree->leaves, rows / FANOUT * space->leaf_bytes) ||
        !make_room(&neighbours->spreads, tree->first[tree->levels] * sizeof(Spread)))
        return fail_out_of_memory();
    if (tree->count)
        memcpy(neighbours->ids.items, world->store.rows.ids, tree->count * sizeof(uint64_t));
    return DIDEROT_OK;
}

static diderot_status sort_store(World *world)
{
    Buffer rows = {0};
    diderot_status status = store_list(world, SET_ALL, &rows);
    if (status == DIDEROT_OK && rows.size)
        status = space_of(world)->sort(world, &rows);
    if (status == DIDEROT_OK)
        status = store_rearrange(world, &rows);
    buffer_free(&rows);
    return status;
}

diderot_status neighbours_publish(World *world)
{
    Neighbours *neighbours = &world->neighbours;
    const Tree *tree = &neighbours->own;
    if (tree->levels && tree->count == world->store.count && !store_is_sparse(world)) {
        refit(world);
        if (!is_distorted(neighbours))
            return DIDEROT_OK;
    }
    diderot_status status = sort_store(world);
    if (status == DIDEROT_OK)
        status = lay_out(world);
    if (status != DIDEROT_OK)
        return status;
    refit(world);
    Spread *spreads = neighbours->spreads.items;
    for (size_t node = 0; node < tree->first[tree->levels]; node++)
        spreads[node].when_sorted = spreads[node].now;
    return DIDEROT_OK;
}

/* ---- The strands of other ranks ---- */

void neighbours_drop_foreign(World *world)
{
    Neighbours *neighbours = &world->neighbours;
    Tree *tree = &neighbours->foreign;
    tree->count = tree->leaves.size = tree->levels = 0;
    neighbours->rows.size = tree->first_row * world->module->shared_bytes;
    neighbours->ids.size = tree->first_row * sizeof(uint64_t);
}

char *neighbours_add_foreign(World *world, uint64_t id, const char *position)
{
    Neighbours *neighbours = &world->neighbours;
    Tree *tree = &neighbours->foreign;
    const Module *module = world->module;
    if (tree->count % ROWS_PER_TWIG == 0) {
        const size_t bytes = FANOUT * space_of(world)->leaf_bytes;
        void *leaves =
            tree->first_row + tree->count < INT32_MAX - ROWS_PER_TWIG ? buffer_extend(&tree->leaves, bytes) : NULL;
        if (!leaves)
            return NULL;
        memset(leaves, 0xFF, bytes); /* NaN */
    }
    for (uint32_t axis = 0; axis < 3; axis++)
        copy_scalar(tree_coordinate(tree, module->real_bytes, tree->count, axis),
                    axis < module->sphere_dim ? position + axis * module->real_bytes : (const void *)&(double){0},
                    module->real_bytes);
    tree->count++;
    return buffer_append(&neighbours->ids, &id, sizeof id) ? buffer_extend(&neighbours->rows, module->shared_bytes)
                                                           : NULL;
}

diderot_status neighbours_fit_foreign(World *world)
{
    Tree *tree = &world->neighbours.foreign;
    if (tree->count && !lay_out_nodes(tree, space_of(world)))
        return fail_out_of_memory();
    for (uint32_t level = 0; level < tree->levels; level++)
        for (size_t node = 0; node < tree->first[level + 1] - tree->first[level]; node++)
            space_of(world)->fit(tree, level, node);
    return DIDEROT_OK;
}
