#include "runtime/ranks/halo.h"

#include <math.h>

#include "base/ranks.h"
#include "runtime/records.h"
#include "runtime/state.h"

static const double margin_factor = 1.25;

/* One thread's queries. */
typedef struct Seeker {
    alignas(CACHE_LINE) double reach; /* the farthest that they may have gone past the rank's own box, in this step */
    Box missed;                       /* around those that the halo did not cover */
    Buffer repeats;                   /* size_t: the packs that made them */
    Buffer saved_pack;
} Seeker;

void halo_free(Halo *halo)
{
    for (uint32_t n = 0; n < halo->seeker_count; n++) {
        buffer_free(&halo->seekers[n].repeats);
        buffer_free(&halo->seekers[n].saved_pack);
    }
    free(halo->seekers);
    *halo = (Halo){0};
}

static Seeker *seeker_of(const Worker *worker)
{
    return &worker->world->division.halo.seekers[worker - worker->world->workers];
}

/* Makes the halo cover what the queries so far have needed, and a little more. */
static void cover_reach(Halo *halo)
{
    double reach = 0;
    for (Seeker *seeker = halo->seekers; seeker < halo->seekers + halo->seeker_count; seeker++) {
        reach = MAX(reach, seeker->reach);
        box_include(&halo->covered, &seeker->missed);
        seeker->missed = box_empty();
    }
    halo->margin = margin_factor * reach;
    Box around = halo->own;
    for (int axis = 0; axis < 3 && !box_is_empty(&halo->own); axis++) {
        around.low[axis] -= halo->margin;
        around.high[axis] += halo->margin;
    }
    box_include(&halo->covered, &around);
}

diderot_status halo_plan(World *world)
{
    Halo *halo = &world->division.halo;
    if (!halo->seekers) {
        halo->seekers = allocate_aligned(world->options.threads * sizeof(Seeker));
        if (!halo->seekers)
            return fail_out_of_memory();
        while (halo->seeker_count < world->options.threads)
            halo->seekers[halo->seeker_count++] = (Seeker){.missed = box_empty()};
    }
    halo->own = space_of(world)->bounds(&world->neighbours.own);
    halo->covered = box_empty();
    if (store_count_members(world, SET_ACTIVE))
        cover_reach(halo);
    return DIDEROT_OK;
}

void halo_forget_reach(Halo *halo)
{
    for (uint32_t n = 0; n < halo->seeker_count; n++)
        halo->seekers[n].reach = 0;
}

/* ---- Sending and receiving: a strand is its id, its position, its shared row, and the elements of its sequences ----
 */

static Variable as_shared(const StateVariable *state)
{
    return (Variable){state->variable.name, state->variable.type, (uint32_t)state->shared_offset};
}

static bool has_shared_elements(const StateVariable *state)
{
    return state->shared_offset >= 0 && state->variable.type.dynamic;
}

static size_t fixed_bytes(const Module *module)
{
    return sizeof(uint64_t) + (size_t)module->sphere_dim * module->real_bytes + module->shared_bytes;
}

static bool append_strand(const World *world, uint32_t row, Buffer *out)
{
    const Module *module = world->module;
    char *to = buffer_extend(out, fixed_bytes(module)), *shared = neighbour_row(world, row);
    if (!to)
        return false;
    to = mempcpy(to, (const uint64_t *)world->neighbours.ids.items + row, sizeof(uint64_t));
    for (uint32_t axis = 0; axis < module->sphere_dim; axis++, to += module->real_bytes)
        copy_scalar(to, tree_coordinate(&world->neighbours.own, module->real_bytes, row, axis), module->real_bytes);
    memcpy(to, shared, module->shared_bytes);
    list_each (state, module->state) {
        const Variable variable = as_shared(state);
        if (has_shared_elements(state) && !value_append(world, out, &variable, shared, 1, 0))
            return false;
    }
    return true;
}

static diderot_status read_strand(World *world, Unread *from)
{
    const Module *module = world->module;
    const char *id = take_bytes(from, fixed_bytes(module)), *position = id + sizeof(uint64_t);
    char *shared = neighbours_add_foreign(world, (uint64_t)load_int(id, 8), position);
    if (!shared)
        return fail(DIDEROT_ERR_MEMORY, "%s: out of memory for the strands of other ranks that queries reach",
                    module->source.name);
    memcpy(shared, position + (size_t)module->sphere_dim * module->real_bytes, module->shared_bytes);
    diderot_status status = DIDEROT_OK;
    list_each (state, module->state) {
        const Variable variable = as_shared(state);
        if (has_shared_elements(state) && status == DIDEROT_OK)
            status = value_read(world, from, &variable, shared, 1, 0);
    }
    return status;
}

/* The rows leave in the store's order, so they arrive sorted in space. */
static bool fill_parcels(const World *world, Buffer *out, Parcel *parcels)
{
    const Outline *outlines = world->division.outlines.items;
    Buffer rows = {0};
    bool has_memory = true;
    for (uint32_t rank = 0; has_memory && rank < world->ranks->count; rank++) {
        const size_t begin = out->size;
        rows.size = 0;
        has_memory = rank == world->ranks->rank ||
                     space_of(world)->list_inside(&world->neighbours.own, &outlines[rank].wanted, &rows);
        for (size_t n = 0; has_memory && n < rows.size / sizeof(uint32_t); n++)
            has_memory = append_strand(world, ((const uint32_t *)rows.items)[n], out);
        parcels[rank] = (Parcel){rank, NULL, out->size - begin};
    }
    buffer_free(&rows);
    has_memory = has_memory && buffer_reserve(out, 0);
    for (size_t rank = 0, begin = 0; has_memory && rank < world->ranks->count; begin += parcels[rank++].size)
        parcels[rank].bytes = (char *)out->items + begin;
    return has_memory;
}

/* Beyond the outermost strands of the job there is nothing to miss. */
static void open_outer_sides(World *world)
{
    const Outline *outlines = world->division.outlines.items;
    Box all = box_empty(), *covered = &world->division.halo.covered;
    for (uint32_t rank = 0; rank < world->ranks->count; rank++)
        box_include(&all, &outlines[rank].own);
    for (int axis = 0; axis < 3; axis++) {
        if (covered->low[axis] <= all.low[axis])
            covered->low[axis] = -INFINITY;
        if (covered->high[axis] >= all.high[axis])
            covered->high[axis] = INFINITY;
    }
}

diderot_status halo_fetch(World *world)
{
    Buffer out = {0};
    Mail mail = {0};
    Parcel *parcels = calloc(world->ranks->count, sizeof(Parcel));
    diderot_status status = parcels && fill_parcels(world, &out, parcels)
                                ? ranks_exchange(world->ranks, parcels, world->ranks->count, &mail)
                                : fail_out_of_memory();
    free(parcels);
    buffer_free(&out);
    neighbours_drop_foreign(world);
    for (Unread from = unread(mail.bytes ? mail.bytes : "", mail.size); status == DIDEROT_OK && has_unread(&from);) {
        status = read_strand(world, &from);
        world->division.stats.halo_strands++;
    }
    mail_free(&mail);
    open_outer_sides(world);
    return status == DIDEROT_OK ? neighbours_fit_foreign(world) : status;
}

/* ---- Running ---- */

/* Rounding is monotonic, so a query finds nothing that is more than its radius away along an axis. */
static bool check_query(const Halo *halo, Seeker *seeker, const double *centre, double radius)
{
    Box ball;
    double outside = 0;
    bool is_covered = true;
    for (int axis = 0; axis < 3; axis++) {
        ball.low[axis] = centre[axis] - radius;
        ball.high[axis] = centre[axis] + radius;
        is_covered &= ball.low[axis] >= halo->covered.low[axis] && ball.high[axis] <= halo->covered.high[axis];
        outside = MAX(outside, MAX(halo->own.low[axis] - centre[axis], centre[axis] - halo->own.high[axis]));
    }
    seeker->reach = MAX(seeker->reach, radius + (box_is_empty(&halo->own) ? 0 : outside));
    if (!is_covered)
        box_include(&seeker->missed, &ball);
    return is_covered;
}

/* What a pack asks after a miss may rest on a wrong answer, so it does not count. */
void serve_sphere_in_halo(Context *context, uint32_t site, uint32_t mask)
{
    Worker *worker = worker_of(context);
    const World *world = worker->world;
    const uint32_t dim = world->module->sphere_dim, size = world->module->real_bytes;
    each_bit (lane, worker->must_repeat ? 0 : mask & ~worker->failed) {
        const double radius = load_real(cell_at(context, dim, size, lane), size);
        double centre[3] = {0};
        bool can_find = radius > 0;
        for (uint32_t axis = 0; axis < dim; axis++) {
            centre[axis] = load_real(cell_at(context, axis, size, lane), size);
            can_find &= isfinite(centre[axis]) != 0;
        }
        if (can_find && !check_query(&world->division.halo, seeker_of(worker), centre, radius))
            worker->must_repeat = true;
    }
    space_of(world)->query(context, site, mask);
}

static void try_pack(Worker *worker, RangeTask *task, size_t pack)
{
    World *world = worker->world;
    Seeker *seeker = seeker_of(worker);
    seeker->saved_pack.size = 0;
    if (!buffer_append(&seeker->saved_pack, store_pack(world, pack), world->pack_bytes)) {
        report_out_of_memory(world);
        return;
    }
    const Members members = world->store.rows.members[pack];
    const Tally tally = worker->tally;
    const uint32_t clamped_site = worker->clamped_site;
    const size_t births = worker->births.size, records = worker->prints.records.size, text = worker->prints.text.length;
    task(worker, pack, pack + 1, NULL);
    if (!worker->must_repeat)
        return;
    worker->must_repeat = false;
    memcpy(store_pack(world, pack), seeker->saved_pack.items, world->pack_bytes);
    world->store.rows.members[pack] = members;
    worker->tally = tally;
    worker->clamped_site = clamped_site;
    worker->births.size = births;
    worker->prints.records.size = records;
    worker->prints.text.length = text;
    if (!buffer_append(&seeker->repeats, &pack, sizeof pack))
        report_out_of_memory(world);
}

typedef struct {
    RangeTask *task;
    const size_t *packs; /* NULL for all */
} Trial;

static void try_packs(Worker *worker, size_t begin, size_t end, void *data)
{
    const Trial *trial = data;
    for (size_t n = begin; n < end; n++) {
        const size_t pack = trial->packs ? trial->packs[n] : n;
        if (store_members(&worker->world->store, pack, SET_ACTIVE))
            try_pack(worker, trial->task, pack);
    }
}

static diderot_status take_repeats(World *world, Buffer *repeats)
{
    const Halo *halo = &world->division.halo;
    repeats->size = 0;
    for (Seeker *seeker = halo->seekers; seeker < halo->seekers + halo->seeker_count; seeker++) {
        if (!buffer_append(repeats, seeker->repeats.items, seeker->repeats.size))
            return fail_out_of_memory();
        seeker->repeats.size = 0;
    }
    world->division.stats.repeated_packs += repeats->size / sizeof(size_t);
    return has_failed_alone(world) ? failure_status(world) : DIDEROT_OK;
}

diderot_status halo_run(World *world, RangeTask *task)
{
    workers_for(world, store_pack_count(world), 1, try_packs, &(Trial){task});
    Buffer repeats = {0};
    diderot_status status = take_repeats(world, &repeats);
    while (status == DIDEROT_OK) {
        int64_t missed = (int64_t)repeats.size;
        world->ranks->sum(&missed, 1);
        if (!missed)
            break;
        if (repeats.size)
            cover_reach(&world->division.halo);
        status = division_survey(world);
        if (status == DIDEROT_OK)
            status = halo_fetch(world);
        if (status != DIDEROT_OK)
            break;
        workers_for(world, repeats.size / sizeof(size_t), 1, try_packs, &(Trial){task, repeats.items});
        status = take_repeats(world, &repeats);
    }
    buffer_free(&repeats);
    return status;
}
