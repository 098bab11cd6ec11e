/* Paths cross a cut in both directions, any number of times. Going forwards, each slab settles those that dip into the
 * slabs before it, so that a path is left waiting only at the first layer of the next. Going backwards, that layer's
 * ends are known and settle the slab before. Memory never holds more than a slab and a few layers. */
#include "topology/sweep.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/guard.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "topology/stitch.h"

enum {
    GRAIN = 1 << 15,
    POINTS_PER_THREAD = 1 << 20, /* in a slab, unless that is too thin */
    FEWEST_LAYERS = 16,
    MOST_POINTS = 1 << 30, /* labels have 32 bits */
    BUFFER_SHARE = 16,     /* of a budget, for a batch of the tables, and again for a window on a mapped file */
};

typedef struct {
    const GridSource *source;
    const SweepPlan *plan;
    Link link;
    KeyCode code;
    const Loops *loops;
    Share own;                 /* of the layers */
    int64_t depth, slab_count; /* layers in a slab; the last may have fewer */

    Classifier classifier;
    int buffers; /* two if devices work on the next slab while this one is traced */
    char *key_memory[2];
    Slab slabs[2];
    uint8_t *parts;   /* NULL, or where all slabs' go */
    KeyRange *ranges; /* for each seat */
    char *encoding;   /* the samples that are being turned into keys */
} Sweep;

static int64_t layer_count(const Sweep *sweep) { return sweep->link.shape[sweep->link.dim - 1]; }
static int64_t key_margin(const Sweep *sweep) { return (2 * sweep->link.layer) + WIDEST_VECTOR; }

static diderot_status choose_depth(Sweep *sweep)
{
    const int64_t layer = sweep->link.layer, budget = sweep->plan->memory;
    const int64_t owned = sweep->own.end - sweep->own.first;
    const int64_t fewest = source_has_layers(sweep->source) ? 1 : layer_count(sweep);
    if (layer * fewest > MOST_POINTS)
        return fail(DIDEROT_ERR_INPUT, "a layer of the last axis has %" PRId64 " points, but at most %d fit in a slab",
                    layer * fewest, MOST_POINTS);
    int64_t depth = (int64_t)POINTS_PER_THREAD * sweep->plan->threads / layer;
    depth = MIN(depth > FEWEST_LAYERS ? depth : FEWEST_LAYERS, MOST_POINTS / layer);

    /* Beside a slab's own layers: four of keys in each buffer, two of labels, three of Targets and two of flags. On
     * several ranks, four more are for the borders, and stitching needs eight once the slab has gone. */
    const int64_t key_bytes = (int64_t)sweep->buffers * sweep->code.bytes;
    const int64_t each = layer * (key_bytes + (2 * (int64_t)sweep->buffers) + 4);
    const int64_t beside = layer * ((4 * key_bytes) + 8 + 24 + 2 + (sweep->plan->ranks ? 64 : 0));
    if (budget) {
        const int64_t least = beside + (fewest * each), usable = budget - (budget / BUFFER_SHARE * 2);
        if (usable < least)
            return fail(DIDEROT_ERR_MEMORY, "the thinnest slab needs a budget of %" PRId64 " bytes, but it is %" PRId64,
                        least + (least / ((BUFFER_SHARE / 2) - 1)) + 2, budget);
        depth = MIN(depth, (usable - beside) / each);
    }
    sweep->depth = MIN(depth > fewest ? depth : fewest, owned ? owned : 1);
    sweep->slab_count = (owned + sweep->depth - 1) / sweep->depth;
    return memory_check((double)(beside + (sweep->depth * each)), "a slab");
}

static diderot_status allocate_slab(Sweep *sweep, int buffer)
{
    const int64_t points = sweep->depth * sweep->link.layer, margin = key_margin(sweep) * sweep->code.bytes;
    Slab *slab = &sweep->slabs[buffer];
    *slab = (Slab){.link = &sweep->link, .key_bytes = sweep->code.bytes};
    char *memory = sweep->key_memory[buffer] =
        memory_new(points + (2 * key_margin(sweep)), sweep->code.bytes, "a slab");
    slab->up = memory_new(points, 2, "a slab");
    if (!memory || !slab->up)
        return DIDEROT_ERR_MEMORY;
    slab->parts = slab->up + points;
    slab->keys = memory + margin;
    memset(memory, 0, (size_t)margin);
    memset(memory + margin + (points * sweep->code.bytes), 0, (size_t)margin);
    return DIDEROT_OK;
}

static diderot_status sweep_open(Sweep *sweep, const GridSource *source, const SweepPlan *plan)
{
    *sweep = (Sweep){.source = source, .plan = plan, .code = key_code(&source->grid)};
    sweep->buffers = plan->devices.count ? 2 : 1;
    link_init(&sweep->link, &source->grid);
    sweep->own = ranks_share(plan->ranks, layer_count(sweep));
    sweep->loops = loops_for(sweep->code.bytes, plan->is_portable);
    diderot_status status = choose_depth(sweep);
    for (int buffer = 0; !status && buffer < MIN(sweep->buffers, sweep->slab_count); buffer++)
        status = allocate_slab(sweep, buffer);
    if (status)
        return status;
    sweep->ranges = memory_new(plan->threads, sizeof(KeyRange), "a slab");
    if (!sweep->ranges)
        return DIDEROT_ERR_MEMORY;
    for (uint32_t seat = 0; seat < plan->threads; seat++)
        sweep->ranges[seat] = (KeyRange){INT64_MAX, INT64_MIN};
    if (plan->devices.count)
        return device_classifier_open(&plan->devices, &sweep->link, sweep->code.bytes, &sweep->classifier);
    sweep->classifier = cpu_classifier(sweep->loops);
    return DIDEROT_OK;
}

static void sweep_close(Sweep *sweep)
{
    if (sweep->plan->devices.count)
        device_classifier_close(sweep->classifier);
    for (int buffer = 0; buffer < 2; buffer++) {
        memory_free(sweep->key_memory[buffer]);
        memory_free(sweep->slabs[buffer].up);
    }
    memory_free(sweep->ranges);
}

static Slab *slab_of(Sweep *sweep, int64_t number) { return &sweep->slabs[number % sweep->buffers]; }

/* ---- Keys and classes ---- */

static void encode_range(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    const Sweep *sweep = data;
    sweep->loops->encode(&sweep->code, sweep->encoding + (begin * sweep->code.bytes), end - begin,
                         &sweep->ranges[seat]);
}

static KeyRange range_so_far(const Sweep *sweep)
{
    KeyRange all = sweep->ranges[0];
    for (const KeyRange *range = sweep->ranges; range < sweep->ranges + sweep->plan->threads; range++)
        all = (KeyRange){MIN(all.least, range->least), all.most > range->most ? all.most : range->most};
    return all;
}

/* The keys of NaNs lie beyond those of the infinities. */
static diderot_status refuse_nan(const Sweep *sweep, int64_t first_point)
{
    const KeyCode *code = &sweep->code;
    const KeyRange range = range_so_far(sweep);
    if (!code->is_real || (!isnan(real_of_key(code, range.least)) && !isnan(real_of_key(code, range.most))))
        return DIDEROT_OK;
    int64_t point = 0, indices[GRID_MAX_DIM];
    while (!isnan(real_of_key(code, load_signed(sweep->encoding, point, code->bytes))))
        point++;
    grid_indices(&sweep->source->grid, first_point + point, indices);
    Text place = {0};
    for (uint32_t axis = 0; axis < sweep->source->grid.dim; axis++)
        text_printf(&place, "%s%" PRId64, axis ? ", " : "", indices[axis]);
    error_set("the %s at index (%s) is NaN, which is neither above nor below its neighbours",
              sweep->source->array ? "sample" : "field", text_string(&place));
    text_free(&place);
    return DIDEROT_ERR_INPUT;
}

/* Slabs must come in order, since each takes two layers of keys from the one before. */
static diderot_status read_slab(Sweep *sweep, int64_t number)
{
    Slab *slab = slab_of(sweep, number);
    const SweepPlan *plan = sweep->plan;
    const int64_t layer = sweep->link.layer, layer_bytes = layer * sweep->code.bytes;
    const int64_t first = sweep->own.first + (number * sweep->depth), end = MIN(first + sweep->depth, sweep->own.end);
    slab->first_layer = first;
    slab->point_count = (end - first) * layer;
    if (sweep->parts)
        slab->parts = sweep->parts + (first * layer);

    char *keys = sweep->key_memory[number % sweep->buffers] + (key_margin(sweep) * sweep->code.bytes);
    if (number)
        memmove(keys - layer_bytes, (const char *)slab_of(sweep, number - 1)->keys + ((sweep->depth - 1) * layer_bytes),
                (size_t)(2 * layer_bytes));
    const int64_t from = number ? first + 1 : first - (first > 0), count = MIN(end + 1, layer_count(sweep)) - from;
    sweep->encoding = keys + ((from - first) * layer_bytes);
    diderot_status status = DIDEROT_OK;
    if (count)
        status = source_read(sweep->source, &sweep->link, from, count, plan->memory / BUFFER_SHARE, plan->threads,
                             sweep->encoding);
    if (status)
        return status;
    parallel_for(count * layer, GRAIN, plan->threads, encode_range, sweep);
    return refuse_nan(sweep, from * layer);
}

/* Slabs must come in order. Devices are left at work on the next. */
static diderot_status classify_slab(Sweep *sweep, int64_t number)
{
    const Classifier stage = sweep->classifier;
    const bool starts_own = !stage.wait || number == 0, starts_next = stage.wait && number + 1 < sweep->slab_count;
    diderot_status status = starts_own ? read_slab(sweep, number) : DIDEROT_OK;
    if (!status && starts_own)
        status = stage.classify(stage.context, slab_of(sweep, number), sweep->plan->threads);
    if (!status && starts_next)
        status = read_slab(sweep, number + 1);
    if (!status && stage.wait)
        status = stage.wait(stage.context);
    if (!status && starts_next)
        status = stage.classify(stage.context, slab_of(sweep, number + 1), sweep->plan->threads);
    return status;
}

diderot_status sweep_classify(const GridSource *source, const SweepPlan *plan, uint8_t *parts)
{
    Sweep sweep;
    diderot_status status = sweep_open(&sweep, source, plan);
    sweep.parts = parts;
    for (int64_t number = 0; !status && number < sweep.slab_count; number++)
        status = classify_slab(&sweep, number);
    sweep_close(&sweep);
    return status;
}

/* ---- Joining the slabs ---- */

typedef struct {
    Tracing tracing;
    Column first_layers; /* Targets, of every slab but the first */
    Target *layers[2];
    uint8_t *wanted;     /* two layers */
    int64_t *first_arcs; /* of each slab, and one more */
    Seams seams;         /* with other ranks */
} Cuts;

static diderot_status cuts_open(Cuts *cuts, const Sweep *sweep, Tables *tables)
{
    const SweepPlan *plan = sweep->plan;
    const int64_t layer = sweep->link.layer, points = sweep->depth * layer;
    Tracing *tracing = &cuts->tracing;
    *tracing = (Tracing){.tables = tables, .threads = plan->threads};
    tracing->batch_bytes = plan->memory ? plan->memory / BUFFER_SHARE : 1 << 26;
    tracing->labels = memory_new(points + (2 * layer), sizeof(uint32_t), "a slab");
    tracing->counts = memory_new((points / TRACE_PIECE) + 2, sizeof(Counts), "a slab");
    cuts->layers[0] = memory_new(2 * layer, sizeof(Target), "a slab");
    cuts->wanted = memory_new(2 * layer, 1, "a slab");
    cuts->first_arcs = memory_new(sweep->slab_count + 1, sizeof(int64_t), "the list of slabs");
    if (!tracing->labels || !tracing->counts || !cuts->layers[0] || !cuts->wanted || !cuts->first_arcs)
        return DIDEROT_ERR_MEMORY;
    cuts->layers[1] = cuts->layers[0] + layer;
    cuts->first_arcs[0] = 0;
    diderot_status status = plan->folder ? column_use_disk(&cuts->first_layers, plan->folder) : DIDEROT_OK;
    for (int name = 0; plan->folder && !status && name < COLUMN_COUNT; name++)
        status = column_use_disk(&tables->columns[name], plan->folder);
    return status;
}

static void fill_with_ghosts(Target *targets, int64_t first, int64_t count)
{
    for (int64_t n = 0; n < count; n++)
        targets[n] = ghost_target(first + n);
}

/* The rank before is like a slab whose paths have all ended, at ghosts, and which wants all of our first layer. */
static diderot_status open_seams(Cuts *cuts, const Sweep *sweep)
{
    const int64_t layer = sweep->link.layer;
    cuts->seams = (Seams){layer, layer_count(sweep), sweep->own, memory_new(4 * layer, sizeof(Target), "a slab")};
    if (!cuts->seams.borders)
        return DIDEROT_ERR_MEMORY;
    memset(cuts->seams.borders, 0, (size_t)(2 * layer) * sizeof(Target));
    if (sweep->own.first) {
        fill_with_ghosts(cuts->tracing.last_layer = cuts->layers[1], 0, layer);
        cuts->tracing.wanted_ahead = memset(cuts->wanted + layer, 1, (size_t)layer);
    }
    return DIDEROT_OK;
}

static void cuts_close(Cuts *cuts)
{
    memory_free(cuts->tracing.labels);
    memory_free(cuts->tracing.counts);
    memory_free(cuts->layers[0]);
    memory_free(cuts->wanted);
    memory_free(cuts->first_arcs);
    column_close(&cuts->first_layers);
}

static diderot_status go_forwards(Sweep *sweep, Cuts *cuts, int64_t number, Ascent *ascent)
{
    const int64_t layer = sweep->link.layer;
    Tracing *tracing = &cuts->tracing;
    const Slab *slab = tracing->slab = slab_of(sweep, number);
    tracing->behind = tracing->last_layer;
    tracing->wanted = tracing->wanted_ahead;
    tracing->wanted_ahead = cuts->wanted + (number % 2 * layer);
    tracing->last_layer = number + 1 < sweep->slab_count ? cuts->layers[number % 2] : NULL;
    if (!tracing->last_layer && sweep->own.end < layer_count(sweep))
        tracing->last_layer = cuts->seams.borders + layer;
    tracing->first_layer = sweep->own.first ? cuts->seams.borders : NULL;
    diderot_status status = guard_check();
    if (!status)
        status = classify_slab(sweep, number);
    if (!status && number)
        status = column_room(&cuts->first_layers, (number - 1) * layer, layer, (void **)&tracing->first_layer);
    if (!status)
        status = trace_slab(tracing);
    if (!status && number)
        status = column_keep(&cuts->first_layers, (number - 1) * layer, layer);
    if (!status && ascent)
        memcpy(ascent->up + ((slab->first_layer - sweep->own.first) * layer), slab->up, (size_t)slab->point_count);
    cuts->first_arcs[number + 1] = arc_count(tracing->tables);
    return status;
}

typedef struct {
    const Target *from, *ahead;
    Target *to;
} Settling;

static void settle(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Settling *job = data;
    for (int64_t n = begin; n < end; n++)
        job->to[n] = job->from[n] < 0 ? job->ahead[~job->from[n]] : job->from[n];
}

/* `ahead` has the ends for the first layer after the slab. */
static diderot_status settle_arcs(const Sweep *sweep, Cuts *cuts, int64_t number, const Target *ahead)
{
    const int64_t batch = (cuts->tracing.batch_bytes / 8) + TRACE_PIECE;
    const uint32_t threads = sweep->plan->threads;
    Target *targets = NULL;
    diderot_status status = DIDEROT_OK;
    Column *ends = &cuts->tracing.tables->columns[ARC_ENDS];
    for (int64_t arc = cuts->first_arcs[number]; !status && arc < cuts->first_arcs[number + 1]; arc += batch) {
        const int64_t count = MIN(batch, cuts->first_arcs[number + 1] - arc);
        status = column_read(ends, arc, count, (void **)&targets);
        if (status)
            break;
        parallel_for(count, GRAIN, threads, settle, &(Settling){targets, ahead, targets});
        status = column_keep(ends, arc, count);
    }
    return status;
}

static void settle_layer(const Sweep *sweep, const Settling *job)
{
    parallel_for(sweep->link.layer, GRAIN, sweep->plan->threads, settle, (void *)job);
}

/* Each slab settles the first layer of the one after it, and with that its own arcs. */
static diderot_status go_backwards(const Sweep *sweep, Cuts *cuts)
{
    const int64_t layer = sweep->link.layer, last = sweep->slab_count - 1;
    Target *borders = cuts->seams.borders;
    diderot_status status = DIDEROT_OK;
    if (sweep->own.end < layer_count(sweep)) {
        fill_with_ghosts(cuts->layers[last % 2], layer, layer);
        settle_layer(sweep, &(Settling){borders + layer, cuts->layers[last % 2], borders + layer});
        status = settle_arcs(sweep, cuts, last, cuts->layers[last % 2]);
    }
    for (int64_t number = last; !status && number-- > 0;) {
        Target *targets = NULL, *ahead = cuts->layers[number % 2];
        status = guard_check();
        if (!status)
            status = column_read(&cuts->first_layers, number * layer, layer, (void **)&targets);
        if (status)
            break;
        settle_layer(sweep, &(Settling){targets, cuts->layers[(number + 1) % 2], ahead});
        status = settle_arcs(sweep, cuts, number, ahead);
    }
    if (!status && sweep->own.first)
        settle_layer(sweep, &(Settling){borders, cuts->layers[0], borders});
    return status;
}

/* Rank 0 has room for all. */
static diderot_status open_ascent(const Sweep *sweep, Ascent *ascent)
{
    const int64_t layers = ranks_is_first(sweep->plan->ranks) ? layer_count(sweep) : sweep->own.end - sweep->own.first;
    ascent->starts.item_bytes = 1;
    ascent->up = memory_new(layers * sweep->link.layer, 1, "keeping paths");
    return ascent->up ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
}

diderot_status sweep_graph(const GridSource *source, const SweepPlan *plan, Tables *tables, Ascent *ascent)
{
    tables_init(tables, &source->grid);
    Sweep state;
    Cuts cuts = {.first_layers.item_bytes = sizeof(Target)};
    diderot_status status = sweep_open(&state, source, plan);
    if (!status)
        status = cuts_open(&cuts, &state, tables);
    if (!status && plan->ranks)
        status = open_seams(&cuts, &state);
    if (!status && ascent) {
        cuts.tracing.starts = &ascent->starts;
        status = open_ascent(&state, ascent);
    }
    for (int64_t number = 0; !status && number < state.slab_count; number++)
        status = go_forwards(&state, &cuts, number, ascent);
    if (!status && state.slab_count)
        status = go_backwards(&state, &cuts);
    if (!status)
        tables->range = range_so_far(&state);
    cuts_close(&cuts);
    sweep_close(&state);
    if (!status && plan->ranks)
        status = stitch_graphs(plan, &cuts.seams, tables, ascent);
    memory_free(cuts.seams.borders);
    return status;
}
