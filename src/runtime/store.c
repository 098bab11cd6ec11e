#include "runtime/store.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/ranks.h"
#include "runtime/state.h"

enum { LEAST_PACKS_TO_COPY = 32 };

static void free_rows(Rows *rows)
{
    free(rows->packs);
    free(rows->ids);
    free(rows->members);
    charge_drop(&rows->charge);
    *rows = (Rows){0};
}

void store_free(Store *store)
{
    free_rows(&store->rows);
    free_rows(&store->spare);
    *store = (Store){0};
}

size_t store_pack_count(const World *world) { return divide_up(world->store.count, world->code->lanes); }

uint64_t store_count_members(const World *world, StrandSet set)
{
    if (!world->ranks)
        return set_size(world, set);
    uint64_t count = 0;
    for (size_t pack = 0, packs = store_pack_count(world); pack < packs; pack++)
        count += count_bits(store_members(&world->store, pack, set));
    return count;
}

/* Makes room for `count` rows, and keeps the first `kept` packs. */
static diderot_status reserve(const World *world, Rows *rows, uint64_t count, size_t kept)
{
    const size_t lanes = world->code->lanes, packs = divide_up(count, lanes);
    if (packs <= rows->capacity)
        return DIDEROT_OK;
    Rows larger = {.capacity = MAX(packs, rows->capacity + rows->capacity / 2)};
    const size_t bytes = larger.capacity * (world->pack_bytes + lanes * sizeof(uint64_t) + sizeof(Members));
    if (count <= MAX_STORED_STRANDS && !memory_check((double)bytes, "the strands") &&
        charge_set(&larger.charge, bytes)) {
        larger.packs = allocate_aligned(larger.capacity * world->pack_bytes);
        larger.ids = allocate_aligned(larger.capacity * lanes * sizeof(uint64_t));
        larger.members = allocate_aligned(larger.capacity * sizeof(Members));
    }
    if (!larger.packs || !larger.ids || !larger.members) {
        free_rows(&larger);
        return fail(DIDEROT_ERR_MEMORY, "%s: out of memory for %" PRIu64 " strands", world->module->source.name, count);
    }
    if (kept) {
        memcpy(larger.packs, rows->packs, kept * world->pack_bytes);
        memcpy(larger.ids, rows->ids, kept * lanes * sizeof(uint64_t));
        memcpy(larger.members, rows->members, kept * sizeof(Members));
    }
    free_rows(rows);
    *rows = larger;
    return DIDEROT_OK;
}

diderot_status store_reserve(World *world, uint64_t count)
{
    return reserve(world, &world->store.rows, count, store_pack_count(world));
}

static void clear_pack(const World *world, const Rows *rows, size_t pack)
{
    const size_t lanes = world->code->lanes;
    memset(rows->packs + pack * world->pack_bytes, 0, world->pack_bytes);
    memset(rows->ids + pack * lanes, 0, lanes * sizeof(uint64_t));
    rows->members[pack] = (Members){0};
}

char *store_add_row(World *world, uint64_t id, bool is_stable)
{
    Store *store = &world->store;
    const size_t pack = store->count / world->code->lanes, lane = store->count % world->code->lanes;
    if (lane == 0)
        clear_pack(world, &store->rows, pack);
    Members *members = &store->rows.members[pack];
    *(is_stable ? &members->stable : &members->active) |= 1U << lane;
    store->rows.ids[store->count++] = id;
    return store_pack(world, pack);
}

diderot_status store_list(const World *world, StrandSet set, Buffer *rows)
{
    rows->size = 0;
    if (!buffer_reserve(rows, world->store.count * sizeof(uint32_t)))
        return fail_out_of_memory();
    uint32_t *numbers = rows->items;
    size_t count = 0;
    for (size_t pack = 0, packs = store_pack_count(world); pack < packs; pack++)
        each_bit (lane, store_members(&world->store, pack, set))
            numbers[count++] = (uint32_t)(pack * world->code->lanes + lane);
    rows->size = count * sizeof(uint32_t);
    return DIDEROT_OK;
}

static int compare_ids(const void *first, const void *second, void *ids)
{
    const uint64_t a = ((uint64_t *)ids)[*(const uint32_t *)first], b = ((uint64_t *)ids)[*(const uint32_t *)second];
    return a < b ? -1 : a > b;
}

diderot_status store_list_by_id(const World *world, StrandSet set, Buffer *rows)
{
    const diderot_status status = store_list(world, set, rows);
    if (status == DIDEROT_OK && world->store.is_shuffled)
        qsort_r(rows->items, rows->size / sizeof(uint32_t), sizeof(uint32_t), compare_ids, world->store.rows.ids);
    return status;
}

static void fill_spare_packs(Worker *worker, size_t begin, size_t end, void *data)
{
    const World *world = worker->world;
    const Buffer *list = data;
    const uint32_t *rows = list->items;
    const Rows *from = &world->store.rows, *to = &world->store.spare;
    const uint32_t lanes = world->code->lanes, shift = (uint32_t)__builtin_ctz(lanes);
    for (size_t pack = begin; pack < end; pack++) {
        const size_t count = MIN(list->size / sizeof(uint32_t) - pack * lanes, lanes);
        if (count < lanes)
            clear_pack(world, to, pack);
        uint32_t active = 0;
        for (uint32_t lane = 0; lane < count; lane++) {
            const uint32_t row = rows[pack * lanes + lane], old_lane = row & (lanes - 1);
            copy_lane(world->module, lanes, to->packs + pack * world->pack_bytes, lane, store_pack(world, row >> shift),
                      old_lane);
            to->ids[pack * lanes + lane] = from->ids[row];
            active |= (from->members[row >> shift].active >> old_lane & 1U) << lane;
        }
        to->members[pack] = (Members){(uint16_t)active, (uint16_t)(low_bits(count) & ~active)};
    }
}

diderot_status store_rearrange(World *world, const Buffer *rows)
{
    Store *store = &world->store;
    const size_t count = rows->size / sizeof(uint32_t);
    const diderot_status status = reserve(world, &store->spare, count, 0);
    if (status != DIDEROT_OK)
        return status;
    workers_for(world, divide_up(count, world->code->lanes), LEAST_PACKS_TO_COPY, fill_spare_packs, (void *)rows);
    SWAP(store->rows, store->spare);
    store->count = count;
    store->is_shuffled = true;
    return DIDEROT_OK;
}

diderot_status store_compact(World *world)
{
    Buffer rows = {0};
    diderot_status status = store_list_by_id(world, SET_ALL, &rows);
    if (status == DIDEROT_OK)
        status = store_rearrange(world, &rows);
    if (status == DIDEROT_OK)
        world->store.is_shuffled = false;
    buffer_free(&rows);
    return status;
}

bool store_is_sparse(const World *world)
{
    return world->store.count - store_count_members(world, SET_ALL) > world->store.count / 8;
}

/* ---- Births ---- */

/* In a worker's `births`, each is followed by a row without its header. */
typedef struct {
    uint64_t parent;
    uint64_t order; /* among the parent's children */
} Birth;

static size_t birth_bytes(const Module *module) { return sizeof(Birth) + module->row_bytes - ROW_HEADER_BYTES; }
static char *birth_slot(Birth *birth, Slot slot) { return (char *)(birth + 1) + slot.offset - ROW_HEADER_BYTES; }

void serve_new(Context *context, uint32_t site, uint32_t mask)
{
    (void)site;
    Worker *worker = worker_of(context);
    const Module *module = worker->world->module;
    each_bit (lane, mask & ~worker->failed) {
        Birth *birth = buffer_extend(&worker->births, birth_bytes(module));
        if (!birth) {
            worker_out_of_memory(worker, lane);
            continue;
        }
        /* A parent's start method and its update may run on different workers. */
        *birth = (Birth){worker->ids[lane], (uint64_t)(worker->entry != ENTRY_START) << 63 | worker->births.size};
        for (uint32_t n = 0; n < state_slot_count(module); n++) {
            const Slot slot = state_slots(module)[n];
            copy_scalar(birth_slot(birth, slot), cell_at(context, n, slot.size, lane), slot.size);
        }
    }
}

static int compare_births(const void *first, const void *second)
{
    const Birth *a = *(Birth *const *)first, *b = *(Birth *const *)second;
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    return a->order < b->order ? -1 : a->order > b->order;
}

static void add_newborn(World *world, Birth *birth, uint64_t id)
{
    const uint32_t lanes = world->code->lanes, lane = (uint32_t)(world->store.count % lanes);
    char *pack = store_add_row(world, id, false);
    for (uint32_t n = 0; n < state_slot_count(world->module); n++) {
        const Slot slot = state_slots(world->module)[n];
        copy_scalar(lane_at(pack, lanes, slot, lane), birth_slot(birth, slot), slot.size);
    }
}

/* The births of all ranks are numbered together. */
static diderot_status add_in_order(World *world, Birth **births, size_t count)
{
    uint64_t total = count, *places = world->ranks ? calloc(count + 1, sizeof(uint64_t)) : NULL;
    for (size_t n = 0; places && n < count; n++)
        places[n] = births[n]->parent;
    diderot_status status = DIDEROT_OK;
    if (world->ranks)
        status = places ? ranks_number(world->ranks, places, count, &total) : fail_out_of_memory();
    for (size_t n = 0; status == DIDEROT_OK && n < count; n++)
        add_newborn(world, births[n], world->created + (places ? places[n] : n));
    world->created += total;
    world->active += total;
    free(places);
    return status;
}

diderot_status store_add_births(World *world)
{
    const size_t bytes = birth_bytes(world->module);
    size_t count = 0;
    for (uint32_t n = 0; n < world->options.threads; n++)
        count += world->workers[n].births.size / bytes;
    if (!count && !(world->ranks && world->module->has_new))
        return DIDEROT_OK;
    diderot_status status = store_reserve(world, world->store.count + count);
    if (status != DIDEROT_OK)
        return status;
    Birth **births =
        budget_has_room((double)count * sizeof(Birth *)) ? (Birth **)calloc(count + 1, sizeof(Birth *)) : NULL;
    if (!births)
        return fail_out_of_memory();
    size_t next = 0;
    for (uint32_t n = 0; n < world->options.threads; n++) {
        Buffer *held = &world->workers[n].births;
        for (size_t at = 0; at < held->size && next < count; at += bytes)
            births[next++] = (Birth *)((char *)held->items + at);
        held->size = 0;
    }
    qsort((void *)births, count, sizeof(Birth *), compare_births);
    status = add_in_order(world, births, count);
    free((void *)births);
    return status;
}
