/* Dividing the store's strands between ranks. Space is cut in two again and again, at the quantiles of a sample, and
 * ids break ties; so strands without a position are divided by id. Results never depend on the cuts, only speed does.
 */
#include <math.h>

#include "base/ranks.h"
#include "runtime/records.h"
#include "runtime/state.h"

enum {
    ACTIVE_WEIGHT = 4, /* a stable strand takes as much memory, but no time */
    SAMPLES_IN_ALL = 4096,
    LEAST_SAMPLES = 128,
    TRIFLING_LOAD = 16 * ACTIVE_WEIGHT,
};
static const double most_imbalance = 0.1, most_straying = 0.05;

typedef struct {
    double at[3];
    uint64_t id;
} Spot;

typedef struct {
    Spot spot;
    double weight;
} Sample;

/* Cut n parts the ranks below n from the others of its range. Those get the strands that come before `first`. */
typedef struct {
    int axis;
    Spot first;
} Cut;

static Spot spot_of(const World *world, size_t pack, uint32_t lane)
{
    const Module *module = world->module;
    const uint32_t lanes = world->code->lanes;
    Spot spot = {.id = world->store.rows.ids[pack * lanes + lane]};
    for (uint32_t axis = 0; axis < module->sphere_dim; axis++) {
        const Slot slot = slot_of(&module->state.items[module->position].variable, axis);
        const double at = load_real(lane_at(store_pack(world, pack), lanes, slot, lane), slot.size);
        spot.at[axis] = isfinite(at) ? at : 0;
    }
    return spot;
}

static int compare_spots(const void *first, const void *second, void *along)
{
    const Spot *a = first, *b = second;
    const int axis = *(const int *)along;
    if (a->at[axis] != b->at[axis])
        return a->at[axis] < b->at[axis] ? -1 : 1;
    return a->id < b->id ? -1 : a->id > b->id;
}

static uint32_t middle_of(uint32_t first_rank, uint32_t end_rank) { return first_rank + (end_rank - first_rank) / 2; }

/* ---- Choosing the cuts ---- */

static uint64_t own_load(const World *world)
{
    return ACTIVE_WEIGHT * store_count_members(world, SET_ACTIVE) + store_count_members(world, SET_STABLE);
}

/* Evenly spaced through the store, which is sorted in space. Samples that stay zero have no weight. */
static void take_samples(const World *world, Sample *samples, size_t count)
{
    const double weight = (double)own_load(world) / (double)count;
    size_t taken = 0;
    uint64_t passed = 0;
    for (size_t pack = 0; pack < store_pack_count(world); pack++) {
        each_bit (lane, store_members(&world->store, pack, SET_ALL)) {
            passed += store_members(&world->store, pack, SET_ACTIVE) >> lane & 1 ? ACTIVE_WEIGHT : 1;
            for (; taken < count && ((double)taken + 0.5) * weight < (double)passed; taken++)
                samples[taken] = (Sample){spot_of(world, pack, lane), weight};
        }
    }
}

static void choose_cuts(Sample *samples, size_t count, uint32_t first_rank, uint32_t end_rank, Cut *cuts)
{
    const uint32_t middle = middle_of(first_rank, end_rank);
    if (middle == first_rank)
        return;
    Box box = box_empty();
    double weight = 0;
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        const double *at = sample->spot.at;
        box_include(&box, &(Box){{at[0], at[1], at[2]}, {at[0], at[1], at[2]}});
        weight += sample->weight;
    }
    int axis = box_widest_axis(&box);
    qsort_r(samples, count, sizeof(Sample), compare_spots, &axis);
    double wanted = weight * (middle - first_rank) / (end_rank - first_rank);
    size_t below = 0;
    for (; below + 1 < count && wanted > samples[below].weight / 2; below++)
        wanted -= samples[below].weight;
    cuts[middle] = (Cut){.axis = axis};
    if (count)
        cuts[middle].first = samples[below].spot;
    choose_cuts(samples, below, first_rank, middle, cuts);
    choose_cuts(samples + below, count - below, middle, end_rank, cuts);
}

/* All ranks see the same samples, so they choose the same cuts. */
static diderot_status cut_space(World *world)
{
    const Ranks *ranks = world->ranks;
    const size_t each = MAX(SAMPLES_IN_ALL / ranks->count, LEAST_SAMPLES);
    world->division.cuts.size = 0;
    Cut *cuts = buffer_extend(&world->division.cuts, ranks->count * sizeof(Cut));
    Sample *own = cuts ? calloc(each * (ranks->count + 1), sizeof(Sample)) : NULL;
    if (!own)
        return fail_out_of_memory();
    Sample *all = own + each;
    take_samples(world, own, each);
    ranks->all_gather(own, each * sizeof(Sample), all);
    size_t count = 0;
    for (size_t n = 0; n < each * ranks->count; n++)
        if (all[n].weight > 0)
            all[count++] = all[n];
    choose_cuts(all, count, 0, ranks->count, cuts);
    free(own);
    return DIDEROT_OK;
}

/* ---- Moving ---- */

static uint32_t owner_of(const World *world, Spot spot)
{
    uint32_t first = 0, end = world->ranks->count;
    while (end - first > 1) {
        const uint32_t middle = middle_of(first, end);
        Cut *cut = (Cut *)world->division.cuts.items + middle;
        *(compare_spots(&spot, &cut->first, &cut->axis) < 0 ? &end : &first) = middle;
    }
    return first;
}

/* Their rows stay behind, as those of the dead do. */
static bool pack_emigrants(World *world, Buffer *records)
{
    for (size_t pack = 0; pack < store_pack_count(world); pack++) {
        Members *members = &world->store.rows.members[pack];
        each_bit (lane, store_members(&world->store, pack, SET_ALL)) {
            const uint32_t owner = owner_of(world, spot_of(world, pack, lane));
            if (owner == world->ranks->rank)
                continue;
            if (!record_append_row(world, &records[owner], pack * world->code->lanes + lane))
                return false;
            members->active &= ~(1U << lane);
            members->stable &= ~(1U << lane);
            world->division.stats.moved_strands++;
        }
    }
    return true;
}

static diderot_status migrate(World *world)
{
    const uint32_t count = world->ranks->count;
    Buffer *records = calloc(count, sizeof(Buffer));
    Parcel *parcels = calloc(count, sizeof(Parcel));
    const bool is_packed = records && parcels && pack_emigrants(world, records);
    for (uint32_t rank = 0; is_packed && rank < count; rank++)
        parcels[rank] = (Parcel){rank, records[rank].items, records[rank].size};
    Mail mail = {0};
    diderot_status status = is_packed ? ranks_exchange(world->ranks, parcels, count, &mail) : fail_out_of_memory();
    for (uint32_t rank = 0; records && rank < count; rank++)
        buffer_free(&records[rank]);
    free(records);
    free(parcels);
    if (status == DIDEROT_OK)
        status = store_compact(world);
    if (status == DIDEROT_OK)
        status = record_read_rows(world, unread(mail.bytes, mail.size));
    mail_free(&mail);
    neighbours_forget_order(&world->neighbours);
    return status;
}

/* ---- Deciding when ---- */

/* Whether this rank's strands have spread so far over the cuts that halos grow. */
static bool has_strayed(const World *world)
{
    const Halo *halo = &world->division.halo;
    if (!world->module->sphere_dim || box_is_empty(&halo->own))
        return false;
    if (!world->division.cuts.size)
        return true;
    const int widest = box_widest_axis(&halo->own);
    const double slack = MAX(halo->margin, most_straying * (halo->own.high[widest] - halo->own.low[widest]));
    for (uint32_t first = 0, end = world->ranks->count; end - first > 1;) {
        const uint32_t middle = middle_of(first, end);
        const Cut *cut = (const Cut *)world->division.cuts.items + middle;
        const bool is_below = world->ranks->rank < middle;
        const double at = cut->first.at[cut->axis];
        if ((is_below ? halo->own.high[cut->axis] - at : at - halo->own.low[cut->axis]) > slack)
            return true;
        *(is_below ? &end : &first) = middle;
    }
    return false;
}

diderot_status division_survey(World *world)
{
    Division *division = &world->division;
    division->outlines.size = 0;
    Outline *outlines = buffer_extend(&division->outlines, world->ranks->count * sizeof(Outline));
    if (!outlines)
        return fail_out_of_memory();
    const Outline own = {division->halo.covered, division->halo.own, own_load(world), has_strayed(world)};
    world->ranks->all_gather(&own, sizeof own, outlines);
    return DIDEROT_OK;
}

typedef struct {
    uint64_t mean, excess; /* of the loads */
    bool has_strays;
} Balance;

static diderot_status publish_and_weigh(World *world, Balance *balance)
{
    diderot_status status = together_arrange(world);
    if (status == DIDEROT_OK && world->module->sphere_dim)
        status = halo_plan(world);
    if (status == DIDEROT_OK)
        status = division_survey(world);
    const Outline *outlines = world->division.outlines.items;
    uint64_t total = 0, highest = 0;
    *balance = (Balance){0};
    for (uint32_t rank = 0; status == DIDEROT_OK && rank < world->ranks->count; rank++) {
        total += outlines[rank].load;
        highest = MAX(highest, outlines[rank].load);
        balance->has_strays |= outlines[rank].has_strayed != 0;
    }
    balance->mean = total / MAX(world->ranks->count, 1);
    balance->excess = highest - balance->mean;
    return status;
}

diderot_status division_arrange(World *world)
{
    Division *division = &world->division;
    Balance balance;
    diderot_status status = publish_and_weigh(world, &balance);
    const uint64_t tolerated = (uint64_t)(most_imbalance * (double)balance.mean) + division->excess + TRIFLING_LOAD;
    if (status == DIDEROT_OK && (balance.has_strays || balance.excess > tolerated)) {
        status = cut_space(world);
        if (status == DIDEROT_OK)
            status = migrate(world);
        if (status == DIDEROT_OK)
            status = publish_and_weigh(world, &balance);
        division->excess = balance.excess;
        division->stats.divisions++;
    }
    halo_forget_reach(&division->halo);
    return status == DIDEROT_OK && world->module->sphere_dim ? halo_fetch(world) : status;
}
