/* Repeats some calls with observed code: random ones for the lines, and those of chosen strands for their accesses. */
#include <errno.h>
#include <math.h>

#include "runtime/watching/recording.h"

enum {
    WHOLLY_SAMPLED_PACKS = 1024,
    LONGEST_PERIOD = 64,
    UPDATES_PER_PERIOD = 1 << 16, /* a worker samples so many vector updates before its period doubles */
    SAMPLE_BUDGET = 1 << 20,      /* updates with accesses, unless the user chose the strands */
};

static void report_probes(Scribe *scribe, const Context *context, uint32_t site, uint32_t mask)
{
    const Module *module = scribe->recorder->world->module;
    const uint32_t dim = module->images.items[module->probes.items[site].image].type.dim, size = module->real_bytes;
    float positions[MAX_LANES * MAX_DIM];
    size_t count = 0;
    each_bit (lane, mask)
        for (uint32_t axis = 0; axis < dim; axis++)
            positions[count++] = (float)load_real(cell_at(context, axis, size, lane), size);
    trace_put(&scribe->stream, TRACE_PROBES, &(TraceProbes){{0}, site, mask}, sizeof(TraceProbes), positions,
              count * sizeof(float));
}

static void serve_report(Context *context, uint32_t site, uint32_t mask)
{
    Scribe *scribe = (Scribe *)watch_of(context);
    const uint32_t kind = site & low_bits(REPORT_BITS), number = site >> REPORT_BITS;
    if (kind != REPORT_REGION) {
        const uint32_t told = kind == REPORT_PROBE_AGAIN ? scribe->probed[number] : 0;
        scribe->probed[number] = told | mask;
        if (mask & scribe->chosen & ~told)
            report_probes(scribe, context, number, mask & scribe->chosen & ~told);
    } else if (scribe->is_first_step ||
               !scribe->recorder->recording.observation->regions.items[number].is_once_a_call) {
        scribe->regions[number].executions += scribe->weight;
        scribe->regions[number].live_lanes += (uint64_t)scribe->weight * count_bits(mask);
    }
}

diderot_status sampler_prepare(Recorder *recorder)
{
    World *world = recorder->world;
    const Recording *recording = &recorder->recording;
    recorder->choice = choice_of_sample(world);
    recorder->budget = recording->detail < TRACE_DETAIL_ACCESSES ? 0 : recording->strands ? INT64_MAX : SAMPLE_BUDGET;
    diderot_status status =
        recording->strands ? choice_read(world, recording->strands, true, &recorder->choice) : DIDEROT_OK;
    if (status != DIDEROT_OK)
        return fail(status, "option 'trace-strands': %s", error_message());
    uint32_t period = 1;
    while (period < LONGEST_PERIOD && world->tiling.count / period > WHOLLY_SAMPLED_PACKS)
        period *= 2;
    for (uint32_t n = 0; n < recorder->scribe_count && status == DIDEROT_OK; n++) {
        Scribe *scribe = &recorder->scribes[n];
        scribe->random = n + 1;
        scribe->period = period;
        scribe->slow_down_at = UPDATES_PER_PERIOD;
        scribe->regions = calloc(recording->observation->regions.count + 1, sizeof(RegionCounts));
        scribe->before = allocate_aligned(world->pack_bytes);
        scribe->probed = calloc(world->module->probes.count + 1, sizeof(uint32_t));
        status = scribe->regions && scribe->before && scribe->probed
                     ? watch_prepare(&scribe->watch, world, recording->observed, serve_report)
                     : fail_out_of_memory();
    }
    return status;
}

/* ---- Accesses ---- */

/* The step to which the first repeat of a call belongs. */
static uint64_t first_step_of(const World *world, uint32_t entry, char *pack, uint32_t lane)
{
    if (entry == ENTRY_CREATE || entry == ENTRY_START)
        return entry == ENTRY_START ? world->steps + 1 : 0;
    if (world->uses_store)
        return world->steps + world->store.is_in_step;
    return MAX(team_of_pack(pack)->ages[lane] + (entry == ENTRY_UPDATE), 1);
}

static void put_vector(Scribe *scribe, uint32_t entry, char *pack, const uint64_t *ids, uint32_t step, uint64_t time)
{
    TraceLane lanes[MAX_LANES];
    TraceVector vector = {.time = time, .method = entry - ENTRY_CREATE};
    each_bit (lane, scribe->chosen) {
        const uint64_t own = first_step_of(scribe->recorder->world, entry, pack, lane) + step;
        lanes[vector.count++] = (TraceLane){ids[lane], (uint32_t)MIN(own, UINT32_MAX), lane};
    }
    trace_put(&scribe->stream, TRACE_VECTOR, &vector, sizeof vector, lanes, vector.count * sizeof(TraceLane));
}

static float brief_value(const Variable *variable, char *pack, uint32_t lanes, uint32_t lane)
{
    const ValueType *type = &variable->type;
    if (type->dynamic)
        return (float)load_int(lane_at(pack, lanes, slot_of(variable, 1), lane), 4);
    double scalar = 0, squares = 0;
    for (uint32_t n = 0; n < type->width; n++) {
        const char *at = lane_at(pack, lanes, slot_of(variable, n), lane);
        scalar =
            type->kind == VALUE_REAL ? load_real(at, type->scalar_bytes) : (double)load_int(at, type->scalar_bytes);
        squares += scalar * scalar;
    }
    return (float)(type->width == 1 ? scalar : sqrt(squares));
}

static void put_stores(Scribe *scribe, uint32_t entry)
{
    const World *world = scribe->recorder->world;
    const Observation *observation = scribe->recorder->recording.observation;
    const uint32_t lanes = world->code->lanes;
    list_each (store, observation->stores) {
        if (store->entry != entry)
            continue;
        const Variable *variable = &world->module->state.items[store->variable].variable;
        const TraceStores stores = {
            {0},
            (uint32_t)(store - observation->stores.items),
            entry == ENTRY_CREATE ? scribe->chosen
                                  : lanes_changed(variable, lanes, scribe->before, scribe->watch.pack, scribe->chosen)};
        float values[MAX_LANES];
        size_t count = 0;
        each_bit (lane, stores.lanes)
            values[count++] = brief_value(variable, scribe->watch.pack, lanes, lane);
        if (count)
            trace_put(&scribe->stream, TRACE_STORES, &stores, sizeof stores, values, count * sizeof(float));
    }
}

/* ---- Repeating ---- */

static bool draws_line_sample(Scribe *scribe)
{
    scribe->random = (scribe->random * 6364136223846793005U) + 1442695040888963407U;
    return !(scribe->random >> 40 & (scribe->period - 1));
}

/* The steps of the real call get even shares of its time. */
static void repeat_call(Worker *worker, uint32_t entry, char *pack, uint32_t mask, uint32_t chosen, uint64_t began,
                        uint64_t ended)
{
    Scribe *scribe = (Scribe *)worker->watch;
    const World *world = worker->world;
    const uint32_t *taken = (const uint32_t *)(pack + ((size_t)ROW_STEPS * world->code->lanes));
    uint32_t steps = 1;
    each_bit (lane, entry == ENTRY_UPDATE ? mask : 0)
        steps = MAX(steps, taken[lane]);
    uint64_t accessed = 0;
    for (uint32_t step = 0; step < steps; step++) {
        each_bit (lane, step ? mask : 0)
            mask &= ~((uint32_t)(taken[lane] <= step) << lane);
        scribe->is_first_step = step == 0;
        scribe->chosen = chosen & mask;
        if (scribe->chosen) {
            put_vector(scribe, entry, pack, worker->ids, step, began + ((ended - began) * step / steps));
            memcpy(scribe->before, scribe->watch.pack, world->pack_bytes);
            memset(scribe->probed, 0, world->module->probes.count * sizeof(uint32_t));
        }
        watch_repeat(worker, entry, mask);
        if (scribe->chosen)
            put_stores(scribe, entry);
        accessed += count_bits(scribe->chosen);
    }
    if (entry != ENTRY_UPDATE)
        return;
    scribe->accessed += accessed;
    if (accessed)
        atomic_fetch_sub_explicit(&scribe->recorder->budget, (int64_t)accessed, memory_order_relaxed);
    scribe->sampled += scribe->weight ? steps : 0;
    scribe->weighted += (uint64_t)scribe->weight * steps;
    if (scribe->sampled >= scribe->slow_down_at && scribe->period < LONGEST_PERIOD) {
        scribe->period *= 2;
        scribe->slow_down_at += UPDATES_PER_PERIOD;
    }
}

void sampler_enter(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids)
{
    Scribe *scribe = (Scribe *)worker->watch;
    Recorder *recorder = scribe->recorder;
    const bool has_budget = atomic_load_explicit(&recorder->budget, memory_order_relaxed) > 0;
    const uint32_t chosen = has_budget ? choice_lanes(&recorder->choice, worker->world, mask, ids) : 0;
    scribe->weight = draws_line_sample(scribe) ? scribe->period : 0;
    if (!chosen && !scribe->weight) {
        worker_enter(worker, entry, pack, mask, ids);
        return;
    }
    const uint64_t began = recorder_clock(recorder);
    watch_enter(worker, entry, pack, mask, ids);
    const uint64_t ended = recorder_clock(recorder);
    repeat_call(worker, entry, pack, mask, chosen, began, ended);
    scribe->block.recording += recorder_clock(recorder) - ended;
}

/* ---- The summary ---- */

typedef struct {
    double executions, live_lanes, cost;
    double dearest; /* the cost in the region whose counts those are */
    bool has_code;
} LineSums;

static void add_region(const Recorder *recorder, uint32_t region, LineSums *lines)
{
    double executions = 0, live_lanes = 0;
    for (const Scribe *scribe = recorder->scribes; scribe < recorder->scribes + recorder->scribe_count; scribe++) {
        executions += scribe->regions ? (double)scribe->regions[region].executions : 0;
        live_lanes += scribe->regions ? (double)scribe->regions[region].live_lanes : 0;
    }
    list_each (part, recorder->recording.observation->regions.items[region].costs) {
        const double cost = (executions * part->cost) + (live_lanes * part->cost_per_lane);
        LineSums *line = &lines[part->line];
        if (cost >= line->dearest)
            *line = (LineSums){executions, live_lanes, line->cost, cost};
        line->cost += cost;
        line->has_code = true;
    }
}

void sampler_summarize(Recorder *recorder)
{
    const Recording *recording = &recorder->recording;
    if (!recording->observed)
        return;
    TraceSampling sampling = {.is_chosen = recording->strands != NULL,
                              .is_clipped = recording->detail == TRACE_DETAIL_ACCESSES && recorder->budget <= 0};
    uint64_t weighted = 0;
    for (const Scribe *scribe = recorder->scribes; scribe < recorder->scribes + recorder->scribe_count; scribe++) {
        sampling.line_vector_updates += scribe->sampled;
        sampling.access_updates += scribe->accessed;
        weighted += scribe->weighted;
    }
    trace_put(&recorder->host, TRACE_SAMPLING, &sampling, sizeof sampling, NULL, 0);

    const Source *source = &recorder->world->module->source;
    const uint32_t count = source_place(source, source->length).line + 2;
    LineSums *lines = calloc(count, sizeof(LineSums));
    if (!lines) {
        trace_file_give_up(recorder->file, ENOMEM);
        return;
    }
    for (uint32_t region = 0; region < recording->observation->regions.count; region++)
        add_region(recorder, region, lines);
    const double scale = weighted ? (double)sampling.line_vector_updates / (double)weighted : 1;
    for (uint32_t n = 0; n < count; n++) {
        /* Rounding keeps the share of live lanes. */
        const double executions = ceil(lines[n].executions * scale);
        const double live = executions ? lines[n].live_lanes / lines[n].executions * executions : 0;
        const TraceLine line = {
            {0}, n, 0, (uint64_t)executions, (uint64_t)llround(live), (uint64_t)llround(lines[n].cost * scale)};
        if (lines[n].has_code)
            trace_put(&recorder->host, TRACE_LINE, &line, sizeof line, NULL, 0);
    }
    free(lines);
}
