/* How long strands ran: counts by step, the map of steps, and the thumbnail that goes beside it. */
#include <errno.h>
#include <math.h>

#include "runtime/watching/recording.h"

enum { MAP_SIDE = 512, QUICK_MAP_SIDE = 128 }; /* the second is for a timeline, which must cost next to nothing */

diderot_status step_map_prepare(Recorder *recorder)
{
    const World *world = recorder->world;
    const Tiling *tiling = &world->tiling;
    const uint64_t side = recorder->recording.detail == TRACE_DETAIL_TIMELINE ? QUICK_MAP_SIDE : MAP_SIDE;
    StepMap *map = &recorder->map;
    if (!tiling->strands)
        return DIDEROT_OK;
    if (world->module->is_grid && tiling->rank >= 2) {
        const uint64_t columns = (uint64_t)tiling->sizes[tiling->rank - 1],
                       rows = (uint64_t)tiling->sizes[tiling->rank - 2];
        while (divide_up(MAX(columns, rows), 1ULL << map->column_shift) > side)
            map->column_shift++;
        const uint64_t stride = 1ULL << map->column_shift;
        for (uint32_t axis = 0; axis + 2 < tiling->rank; axis++)
            map->shape.first = (map->shape.first * (uint64_t)tiling->sizes[axis]) + ((uint64_t)tiling->sizes[axis] / 2);
        map->shape = (TraceStepMap){{0},
                                    (uint32_t)divide_up(columns, stride),
                                    (uint32_t)divide_up(rows, stride),
                                    map->shape.first * columns * rows,
                                    columns * stride,
                                    stride};
    } else {
        while (divide_up(tiling->strands, 1ULL << map->column_shift) > side * side)
            map->column_shift++;
        const uint64_t stride = 1ULL << map->column_shift, cells = divide_up(tiling->strands, stride);
        const uint32_t width = (uint32_t)ceil(sqrt((double)cells));
        map->shape = (TraceStepMap){{0}, width, (uint32_t)divide_up(cells, width), 0, width * stride, stride};
    }
    map->per_row = 1 / (double)map->shape.row_stride;
    map->cells = calloc((size_t)map->shape.width * map->shape.height, sizeof(uint32_t));
    return map->cells ? DIDEROT_OK : fail_out_of_memory();
}

static void widen_bins(Lifetimes *lifetimes)
{
    for (size_t n = 2; n < LIFETIME_BINS; n++) {
        for (int is_dead = 0; is_dead < 2; is_dead++) {
            lifetimes->bins[(n + 1) / 2][is_dead] += lifetimes->bins[n][is_dead];
            lifetimes->bins[n][is_dead] = 0;
        }
    }
    lifetimes->shift++;
}

static uint64_t bin_of(const Lifetimes *lifetimes, uint64_t age)
{
    return (age - 2 + (1ULL << lifetimes->shift)) >> lifetimes->shift;
}

void note_stops(Scribe *scribe, const Team *team, uint32_t stopped)
{
    const StepMap map = scribe->recorder->map;
    const uint32_t *statuses = (const uint32_t *)team->pack, *steps = statuses + scribe->recorder->world->code->lanes;
    Lifetimes *lifetimes = &scribe->lifetimes;
    each_bit (lane, stopped) {
        const uint64_t age = team->ages[lane] + steps[lane];
        step_map_set(&map, team->ids[lane], age);
        while (bin_of(lifetimes, age) >= LIFETIME_BINS)
            widen_bins(lifetimes);
        lifetimes->bins[bin_of(lifetimes, age)][statuses[lane] == STRAND_DEAD]++;
    }
}

/* ---- The summary ---- */

static void put_counts(Recorder *recorder)
{
    const World *world = recorder->world;
    Lifetimes *all = &recorder->scribes[0].lifetimes;
    for (uint32_t n = 1; n < recorder->scribe_count; n++) {
        Lifetimes *own = &recorder->scribes[n].lifetimes;
        while (own->shift != all->shift)
            widen_bins(own->shift < all->shift ? own : all);
        for (size_t bin = 1; bin < LIFETIME_BINS; bin++) {
            all->bins[bin][false] += own->bins[bin][false];
            all->bins[bin][true] += own->bins[bin][true];
        }
    }
    TraceStrands counts = {.step = 1, .stable = world->stable, .dead = world->created - world->active - world->stable};
    const TraceStrands last = {{0}, 0, world->steps, world->active, counts.stable, counts.dead};
    for (size_t bin = 1; bin < LIFETIME_BINS; bin++) {
        counts.stable -= all->bins[bin][false];
        counts.dead -= all->bins[bin][true];
    }
    for (size_t bin = 1; bin < LIFETIME_BINS && counts.step < world->steps; bin++) {
        counts.active = world->created - counts.stable - counts.dead;
        trace_put(&recorder->host, TRACE_STRANDS, &counts, sizeof counts, NULL, 0);
        counts.step += 1ULL << all->shift;
        counts.stable += all->bins[bin][false];
        counts.dead += all->bins[bin][true];
    }
    trace_put(&recorder->host, TRACE_STRANDS, &last, sizeof last, NULL, 0);
}

static uint64_t strand_at(const TraceStepMap *shape, size_t cell)
{
    return shape->first + (cell / shape->width * shape->row_stride) + (cell % shape->width * shape->column_stride);
}

static void put_step_map(Recorder *recorder)
{
    const World *world = recorder->world;
    const StepMap *map = &recorder->map;
    const Parked *parked = world->independent.parked.items;
    for (size_t n = 0; n < world->independent.parked.size / sizeof(Parked); n++)
        each_bit (lane, parked[n].team->mask)
            step_map_set(map, parked[n].team->ids[lane], parked[n].team->ages[lane]);
    const uint32_t usual = world->module->steps_together ? (uint32_t)MIN(world->steps, UINT32_MAX) : 1;
    size_t count = (size_t)map->shape.width * map->shape.height;
    while (strand_at(&map->shape, count - 1) >= world->tiling.strands)
        map->cells[--count] = 0;
    for (size_t cell = 0; cell < count; cell++)
        map->cells[cell] = map->cells[cell] ? map->cells[cell] : usual;
    trace_put(&recorder->host, TRACE_STEP_MAP, &map->shape, sizeof map->shape, map->cells,
              (size_t)map->shape.width * map->shape.height * sizeof(uint32_t));
}

/* Three or four scalars are a colour. Any other number of them is grey, by its value or its norm. */
static void read_colour(const Array *array, uint32_t width, uint64_t strand, float *colour)
{
    const uint32_t size = sample_bytes(array->sample);
    const char *at = array->data + (strand * width * size);
    double squares = 0;
    colour[3] = 1;
    for (uint32_t n = 0; n < width; n++, at += size) {
        const double scalar = array->sample >= SAMPLE_F32 ? load_real(at, size)
                              : size == 1                 ? *at
                                                          : (double)load_int(at, size);
        colour[MIN(n, 3)] = (float)scalar;
        squares += scalar * scalar;
    }
    if (width != 3 && width != 4) {
        colour[0] = colour[1] = colour[2] = width == 1 ? colour[0] : (float)sqrt(squares);
        colour[3] = 1;
    }
}

static uint8_t to_byte(float share) { return share > 0 ? (uint8_t)lrintf(MIN(share, 1) * 255) : 0; }

static void paint(Recorder *recorder, const Variable *output, const Array *array, float (*colours)[4], uint8_t *bytes)
{
    const TraceStepMap *shape = &recorder->map.shape;
    const size_t count = (size_t)shape->width * shape->height;
    float low = INFINITY, high = -INFINITY;
    for (size_t cell = 0; cell < count && strand_at(shape, cell) < recorder->world->tiling.strands; cell++) {
        read_colour(array, output->type.width, strand_at(shape, cell), colours[cell]);
        for (const float *value = colours[cell]; value < colours[cell] + 3; value++) {
            low = isfinite(*value) ? MIN(low, *value) : low;
            high = isfinite(*value) ? MAX(high, *value) : high;
        }
    }
    const bool is_colour = output->type.width == 3 || output->type.width == 4;
    if (low > high || (is_colour && low >= 0 && high <= 1)) {
        low = 0;
        high = 1;
    }
    const float scale = high > low ? 1 / (high - low) : 0;
    for (size_t n = 0; n < 4 * count; n++)
        bytes[n] = to_byte(n % 4 == 3 ? colours[n / 4][3] : (colours[n / 4][n % 4] - low) * scale);
    const size_t name_bytes = strlen(output->name) + 1;
    memcpy(bytes + (4 * count), output->name, name_bytes);
    const TraceThumbnail thumbnail = {{0}, shape->width, shape->height, low, high};
    trace_put(&recorder->host, TRACE_THUMBNAIL, &thumbnail, sizeof thumbnail, bytes, (4 * count) + name_bytes);
}

static const StateVariable *output_to_show(const Module *module)
{
    list_each (state, module->state)
        if (module->is_grid && state->is_output && !state->variable.type.dynamic && state->variable.type.width)
            return state;
    return NULL;
}

static void put_thumbnail(Recorder *recorder, const Variable *output, const Array *array)
{
    const size_t count = (size_t)recorder->map.shape.width * recorder->map.shape.height;
    float (*colours)[4] = calloc(count, sizeof *colours);
    uint8_t *bytes = malloc((4 * count) + strlen(output->name) + 1);
    if (colours && bytes)
        paint(recorder, output, array, colours, bytes);
    else
        trace_file_give_up(recorder->file, ENOMEM);
    free(colours);
    free(bytes);
}

void summarize_strands(Recorder *recorder)
{
    World *world = recorder->world;
    const Module *module = world->module;
    /* A run that failed or was cancelled leaves independent strands at all ages. */
    const bool is_whole = world->is_started && !world->code->device && recorder->map.cells && world->steps &&
                          (world->uses_store || world->independent.longest <= world->steps);
    const StateVariable *output = is_whole ? output_to_show(module) : NULL;
    Array *array = NULL;
    const uint64_t began = recorder_now(world);
    if (output && gather_output(world, (uint32_t)(output - module->state.items), SET_ALL, &array) != DIDEROT_OK)
        trace_file_give_up(recorder->file, ENOMEM);
    if (output && world->uses_store)
        recorder_phase(world, TRACE_PHASE_OUTPUT, began);
    if (is_whole && !module->steps_together)
        put_counts(recorder);

    TraceTotals totals = {{0}, world->created, world->active, world->stable, world->steps};
    for (Scribe *scribe = recorder->scribes; scribe < recorder->scribes + recorder->scribe_count; scribe++) {
        totals.updates += scribe->updates;
        totals.vector_updates += scribe->vector_updates;
        trace_stream_flush(&scribe->stream);
    }
    trace_put(&recorder->host, TRACE_TOTALS, &totals, sizeof totals, NULL, 0);
    if (is_whole)
        put_step_map(recorder);
    if (array)
        put_thumbnail(recorder, &output->variable, array);
    array_release(array);
}
