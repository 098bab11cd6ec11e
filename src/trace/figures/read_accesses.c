/* Our own traces: probes become loads of their footprints, and a vector loads the state that its stores depend on. */
#include <math.h>
#include <string.h>

#include "trace/figures/reading.h"

enum { MOST_PENDING = 64, LAST_PROBES = 1 << 17 };
/* A step of this many voxels can pass over all that one sample shows. */
#define LONG_MOVE 1.5

typedef struct {
    uint32_t site, lanes;
    float values[MOST_LANES];
} PendingStore;

typedef struct {
    uint32_t source; /* a probe site, or a function */
    uint32_t place;  /* in the window */
    bool is_state;
} ShownLoad;

typedef struct Vector {
    uint32_t worker, lanes;
    TraceLane by_lane[MOST_LANES];
    PendingStore stores[MOST_PENDING];
    uint32_t store_count;
    LIST(ShownLoad) loads;
    LIST(uint32_t) parents;
} Vector;

/* A strand's latest probe at one site. The table forgets, which loses a move but invents none. */
typedef struct LastProbe {
    uint64_t strand;
    uint32_t site; /* plus 1 */
    uint32_t step;
    float at[MAX_AXES];
} LastProbe;

static void add_load(Figures *figures, Vector *vector, const Event *event, uint32_t source, bool is_state)
{
    const uint32_t place = events_add(figures, event);
    if (place != NOT_IN_WINDOW)
        list_push(&figures->arena, vector->loads, (ShownLoad){source, place, is_state});
}

/* An access by `mask` to their own cells of a state variable. */
static Event state_event(const Reading *reading, const Vector *vector, uint32_t function, uint32_t mask,
                         EventLane *lanes)
{
    Event event = {.function = reading->figures->functions.items[function],
                   .lanes = lanes,
                   .size = {1, 1, 1, 1},
                   .worker = vector->worker};
    for (; mask; mask &= mask - 1) {
        const int lane = __builtin_ctz(mask);
        EventLane *next = &lanes[event.lane_count++];
        *next = (EventLane){.step = vector->by_lane[lane].step, .strand = vector->by_lane[lane].strand};
        uint64_t id = next->strand;
        for (uint32_t axis = 0; axis + 1 < event.function->axes; axis++) {
            next->at[axis] = (int64_t)(id % reading->sizes[function][axis]);
            id /= reading->sizes[function][axis];
        }
        next->at[event.function->axes - 1] = (int64_t)id;
    }
    return event;
}

static void load_state(Reading *reading, Vector *vector)
{
    uint32_t masks[MAX_FUNCTIONS];
    const uint32_t count = reading->figures->functions.count;
    memset(masks, 0, count * sizeof *masks);
    for (const PendingStore *store = vector->stores; store < vector->stores + vector->store_count; store++) {
        const StoreSite *site = &reading->store_sites.items[store->site];
        for (uint32_t i = 0; i < site->site.state_count; i++)
            masks[site->states[i]] |= store->lanes;
    }
    for (uint32_t function = 0; function < count; function++) {
        if (!masks[function])
            continue;
        EventLane lanes[MOST_LANES];
        const Event event = state_event(reading, vector, function, masks[function], lanes);
        add_load(reading->figures, vector, &event, function, true);
    }
}

static void find_parents(Figures *figures, Vector *vector, const StoreSite *site)
{
    vector->parents.count = 0;
    if (!window_is_open(figures))
        return;
    list_each (load, vector->loads) {
        const uint32_t *sources = load->is_state ? site->states : site->probes;
        const uint32_t count = load->is_state ? site->site.state_count : site->site.probe_count;
        uint32_t i = 0;
        while (i < count && sources[i] != load->source)
            i++;
        if (i < count)
            list_push(&figures->arena, vector->parents, load->place);
    }
}

/* Stores wait for the end of their vector, since all of them read the state as it was before any. */
static void flush_stores(Reading *reading, Vector *vector)
{
    if (vector->store_count)
        load_state(reading, vector);
    for (const PendingStore *store = vector->stores; store < vector->stores + vector->store_count; store++) {
        const StoreSite *site = &reading->store_sites.items[store->site];
        EventLane lanes[MOST_LANES];
        Event event = state_event(reading, vector, site->site.function, store->lanes, lanes);
        for (uint32_t i = 0; i < event.lane_count; i++)
            lanes[i].value = store->values[i];
        find_parents(reading->figures, vector, site);
        event.kind = EVENT_STORE;
        event.has_values = true;
        event.line = site->site.line;
        event.parents = vector->parents.items;
        event.parent_count = vector->parents.count;
        events_add(reading->figures, &event);
    }
    vector->store_count = 0;
}

void finish_vectors(Reading *reading)
{
    for (uint32_t worker = 0; worker < reading->program.threads; worker++)
        if (reading->vectors[worker])
            flush_stores(reading, reading->vectors[worker]);
}

static Vector *current_vector(Reading *reading)
{
    reading_check_index(reading, reading->thread, reading->program.threads, "an access's worker");
    Vector **vector = &reading->vectors[reading->thread];
    if (!*vector) {
        *vector = arena_new(&reading->figures->arena, Vector);
        (*vector)->worker = reading->thread;
    }
    return *vector;
}

void read_vector(Reading *reading)
{
    const TraceVector *record = reading_record(reading, sizeof *record, 0, 1);
    reading_record(reading, sizeof *record, record->count, sizeof(TraceLane));
    Vector *vector = current_vector(reading);
    flush_stores(reading, vector);
    vector->lanes = vector->loads.count = 0;
    const TraceLane *lanes = (const TraceLane *)(record + 1);
    for (const TraceLane *lane = lanes; lane < lanes + record->count; lane++) {
        reading_check_index(reading, lane->lane, reading->program.lanes, "a lane");
        reading_check_index(reading, lane->strand, MOST_CELLS, "a strand");
        vector->lanes |= 1U << lane->lane;
        vector->by_lane[lane->lane] = *lane;
    }
}

/* Checks that `lanes` are in the vector, and that the record has `floats` for each after `fixed` bytes. */
static const float *lane_floats(const Reading *reading, const Vector *vector, uint32_t lanes, size_t fixed,
                                size_t floats)
{
    if (lanes & ~vector->lanes)
        input_damaged(reading->input, "an access is by a lane that is not running");
    return (const float *)((const char *)reading_record(reading, fixed, (uint64_t)__builtin_popcount(lanes),
                                                        floats * sizeof(float)) +
                           fixed);
}

void read_stores(Reading *reading)
{
    const TraceStores *record = reading_record(reading, sizeof *record, 0, 1);
    reading_check_index(reading, record->site, reading->store_sites.count, "a store's site");
    Vector *vector = current_vector(reading);
    const float *values = lane_floats(reading, vector, record->lanes, sizeof *record, 1);
    if (!record->lanes)
        return;
    if (vector->store_count == MOST_PENDING)
        flush_stores(reading, vector);
    PendingStore *store = &vector->stores[vector->store_count++];
    store->site = record->site;
    store->lanes = record->lanes;
    memcpy(store->values, values, (size_t)__builtin_popcount(record->lanes) * sizeof *values);
}

static void measure_move(Reading *reading, uint32_t site, const TraceLane *lane, const float *at, uint32_t axes)
{
    const ProbeSite *probe = &reading->probe_sites.items[site];
    LineFigures *line = &reading->figures->lines.items[probe->line];
    LastProbe *last = &reading->last_probes[hash_mix(hash_mix(0, lane->strand), site) % LAST_PROBES];
    line->probes++;
    if (last->site == site + 1 && last->strand == lane->strand) {
        double squared = 0;
        for (uint32_t axis = 0; axis < axes; axis++)
            squared += ((double)at[axis] - last->at[axis]) * ((double)at[axis] - last->at[axis]);
        line->repeated += squared == 0;
        /* A line may also look up a colour map, in which a long move is no fault. */
        if (!line->moves || axes > reading->figures->functions.items[line->function]->axes) {
            line->moves = line->long_moves = 0;
            line->voxels = 0;
            line->function = probe->site.function;
        }
        if (lane->step == last->step + 1 && isfinite(squared) && line->function == probe->site.function) {
            line->moves++;
            line->long_moves += squared > LONG_MOVE * LONG_MOVE;
            line->voxels += sqrt(squared);
        }
    }
    *last = (LastProbe){lane->strand, site + 1, lane->step};
    memcpy(last->at, at, axes * sizeof *at);
}

/* The distinct samples that a footprint reads along one axis. Only wrapping gives two runs. */
typedef struct {
    int64_t first[2], length[2];
    uint32_t count;
} Runs;

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return value < low ? low : value > high ? high : value;
}

static int64_t modulo(int64_t value, int64_t size) { return (value % size + size) % size; }

static Runs footprint_runs(float position, const TraceProbeSite *site, int64_t size)
{
    const int64_t width = 2 * (int64_t)site->support;
    const double cell = isnan(position) ? 0 : fmin(fmax(floor((double)position), -0x1p52), 0x1p52);
    int64_t first = (int64_t)cell - site->support + 1, last = first + width - 1;
    if (first >= 0 && last < size)
        return (Runs){{first}, {width}, 1};
    if (site->border == TRACE_BORDER_ZERO && (last < 0 || first >= size))
        return (Runs){0};
    if (site->border == TRACE_BORDER_WRAP) {
        if (width >= size)
            return (Runs){{0}, {size}, 1};
        first = modulo(first, size);
        return first + width <= size ? (Runs){{first}, {width}, 1}
                                     : (Runs){{first, 0}, {size - first, first + width - size}, 2};
    }
    int64_t low = clamp(first, 0, size - 1), high = clamp(last, 0, size - 1);
    if (site->border == TRACE_BORDER_MIRROR) {
        low = size;
        high = 0;
        for (int64_t index = first; index <= last; index++) {
            const int64_t turn = modulo(index, 2 * size), sample = turn < size ? turn : 2 * size - 1 - turn;
            low = sample < low ? sample : low;
            high = sample > high ? sample : high;
        }
    }
    return (Runs){{low}, {high - low + 1}, 1};
}

/* An event's boxes have one size, so a border may split a probe into several events. */
typedef struct {
    Event event;
    EventLane lanes[MOST_LANES];
    uint32_t site;
} Footprints;

static void flush_footprints(Reading *reading, Vector *vector, Footprints *footprints)
{
    if (footprints->event.lane_count)
        add_load(reading->figures, vector, &footprints->event, footprints->site, false);
    footprints->event.lane_count = 0;
}

static void add_footprint(Reading *reading, Vector *vector, Footprints *footprints, const TraceLane *lane,
                          const Runs *runs)
{
    Event *event = &footprints->event;
    const uint32_t axes = event->function->axes;
    uint32_t boxes = 1;
    for (uint32_t axis = 0; axis < axes; axis++)
        boxes *= runs[axis].count;
    for (uint32_t box = 0; box < boxes; box++) {
        EventLane corner = {.step = lane->step, .strand = lane->strand};
        int64_t size[MAX_AXES] = {1, 1, 1, 1};
        for (uint32_t axis = 0, choice = box; axis < axes; choice /= runs[axis++].count) {
            corner.at[axis] = runs[axis].first[choice % runs[axis].count];
            size[axis] = runs[axis].length[choice % runs[axis].count];
        }
        if (event->lane_count == MOST_LANES || memcmp(size, event->size, sizeof size) != 0)
            flush_footprints(reading, vector, footprints);
        memcpy(event->size, size, sizeof size);
        footprints->lanes[event->lane_count++] = corner;
    }
}

void read_probes(Reading *reading)
{
    Figures *figures = reading->figures;
    const TraceProbes *record = reading_record(reading, sizeof *record, 0, 1);
    reading_check_index(reading, record->site, reading->probe_sites.count, "a probe's site");
    const TraceProbeSite *site = &reading->probe_sites.items[record->site].site;
    TracedFunction *image = figures->functions.items[site->function];
    Vector *vector = current_vector(reading);
    const float *at = lane_floats(reading, vector, record->lanes, sizeof *record, image->axes);
    if (!reading->last_probes)
        reading->last_probes = arena_array(&figures->arena, LastProbe, LAST_PROBES);

    Footprints footprints = {{EVENT_LOAD, image, footprints.lanes, .worker = vector->worker, .line = site->line},
                             .site = record->site};
    for (uint32_t mask = record->lanes; mask; mask &= mask - 1) {
        const int lane = __builtin_ctz(mask);
        measure_move(reading, record->site, &vector->by_lane[lane], at, image->axes);
        Runs runs[MAX_AXES] = {0};
        for (uint32_t axis = 0; axis < image->axes; axis++)
            runs[axis] = footprint_runs(*at++, site, (int64_t)reading->sizes[site->function][axis]);
        add_footprint(reading, vector, &footprints, &vector->by_lane[lane], runs);
    }
    flush_footprints(reading, vector, &footprints);
}
