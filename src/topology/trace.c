/* Paths are followed only from where an arc or the next slab needs them, and each point that they pass is labelled with
 * their end, so no stretch is followed more than once by a thread. Threads that race store the same label. */
#include "topology/trace.h"

#include "base/parallel.h"

/* A label is 0 until it is known. From 1 on come the points of the layer behind, those of the layer ahead, and then the
 * slab's own extrema. */
typedef struct {
    const Tracing *given;
    const Slab *slab;
    const Link *link;
    KeyCode code;
    uint32_t *labels; /* indexed as the slab is */
    int64_t first_point, first_extremum;

    int64_t first_piece; /* of the batch */
    void *room[COLUMN_COUNT];
    uint8_t *starts;
} Tracer;

static int64_t piece_end(const Slab *slab, int64_t piece)
{
    return (piece + 1) * TRACE_PIECE < slab->point_count ? (piece + 1) * TRACE_PIECE : slab->point_count;
}

static void count_piece(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Tracer *tracer = data;
    const uint8_t *parts = tracer->slab->parts;
    uint16_t extrema = 0, saddles = 0;
    uint32_t all_parts = 0;
    for (int64_t point = begin; point < end; point++) {
        extrema += parts[point] == 0;
        saddles += parts[point] > 1;
        all_parts += parts[point];
    }
    const int64_t regular = end - begin - extrema - saddles;
    tracer->given->counts[(begin / TRACE_PIECE) + 1] = (Counts){extrema, saddles, all_parts - regular};
}

static void label_extrema(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Tracer *tracer = data;
    const uint8_t *parts = tracer->slab->parts;
    memset(tracer->labels + begin, 0, (size_t)(end - begin) * sizeof(uint32_t));
    int64_t label = 1 + (2 * tracer->link->layer) + tracer->given->counts[begin / TRACE_PIECE].extrema;
    for (const uint8_t *at = parts + begin; (at = memchr(at, 0, (size_t)(parts + end - at))); at++)
        tracer->labels[at - parts] = (uint32_t)label++;
}

static void label_ghosts(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Tracer *tracer = data;
    const Target *behind = tracer->given->behind;
    const int64_t layer = tracer->link->layer;
    memset(tracer->given->wanted_ahead + begin, 0, (size_t)(end - begin));
    for (int64_t point = begin; point < end; point++)
        tracer->labels[tracer->slab->point_count + point] = (uint32_t)(1 + layer + point);
    for (int64_t point = begin; behind && point < end; point++)
        tracer->labels[point - layer] = behind[point] < 0 ? 0 : (uint32_t)(1 + point);
}

/* A path that has gone into the slab before may come back. */
static inline int64_t step(const Tracer *tracer, int64_t point)
{
    if (__builtin_expect(point < 0, 0))
        return ~tracer->given->behind[point + tracer->link->layer];
    return point + tracer->link->offsets[tracer->slab->up[point]];
}

static inline Target follow(const Tracer *tracer, int64_t start)
{
    uint32_t *labels = tracer->labels, label = 0;
    int64_t end = start;
    while (!(label = __atomic_load_n(&labels[end], __ATOMIC_RELAXED)))
        end = step(tracer, end);
    for (int64_t point = start; point != end; point = step(tracer, point))
        __atomic_store_n(&labels[point], label, __ATOMIC_RELAXED);

    const int64_t layer = tracer->link->layer, number = (int64_t)label - 1;
    if (number >= 2 * layer)
        return tracer->first_extremum + number - (2 * layer);
    return number >= layer ? ~(number - layer) : tracer->given->behind[number];
}

static inline Target follow_arc(const Tracer *tracer, int64_t start)
{
    const Target target = follow(tracer, start);
    if (target < 0)
        __atomic_store_n(&tracer->given->wanted_ahead[~target], 1, __ATOMIC_RELAXED);
    return target;
}

static SlotSet slots_outside(const Tracer *tracer, int64_t point)
{
    const Link *link = tracer->link;
    SlotSet outside = 0;
    uint32_t rest = (uint32_t)point;
    for (uint32_t axis = 0; axis < link->dim; axis++) {
        int64_t index = tracer->slab->first_layer + rest;
        if (axis + 1 < link->dim) {
            index = rest % (uint32_t)link->shape[axis];
            rest /= (uint32_t)link->shape[axis];
        }
        if (index == 0)
            outside |= link->outside[axis][0];
        if (index == link->shape[axis] - 1)
            outside |= link->outside[axis][1];
    }
    return outside;
}

/* Stores the highest slot of each part of a saddle's upper link. Parts go by their first slots. */
__attribute__((always_inline)) static inline void find_starts(const Tracer *tracer, int64_t point, uint8_t *starts,
                                                              const uint32_t slots, const uint32_t bytes)
{
    const Link *link = tracer->link;
    const char *at = (const char *)tracer->slab->keys + (point * bytes);
    const int64_t centre = load_signed(at, 0, bytes);
    int64_t keys[LINK_MAX_SLOTS];
    SlotSet higher = 0;
#pragma GCC unroll 14
    for (uint32_t slot = 0; slot < slots; slot++) {
        keys[slot] = load_signed(at, link->offsets[slot], bytes);
        higher |= (SlotSet)(slot < slots / 2 ? keys[slot] > centre : keys[slot] >= centre) << slot;
    }
    higher &= ~slots_outside(tracer, point);
    const uint32_t up = tracer->slab->up[point];
    for (uint32_t number = 0, count = tracer->slab->parts[point]; number < count; number++) {
        SlotSet part = 0;
        if (slots <= LINK_TABLE_SLOTS) {
            part = link->table->parts[(uint16_t)higher][number];
        } else {
            part = link_first_part(link, higher);
            higher ^= part;
        }
        /* The part that holds the highest neighbour needs no search. */
        part = part >> up & 1 ? (SlotSet)1 << up : part;
        uint32_t best = first_slot(part);
        while (part &= part - 1) {
            const uint32_t slot = first_slot(part);
            best = keys[slot] >= keys[best] ? slot : best;
        }
        starts[number] = (uint8_t)best;
    }
}

/* Lists the points of a piece that are not regular, with no branch to mispredict. */
static int list_critical(const uint8_t *parts, int count, uint16_t *listed)
{
    int found = 0;
#pragma GCC unroll 8
    for (int n = 0; n < count; n++) {
        listed[found] = (uint16_t)n;
        found += parts[n] != 1;
    }
    return found;
}

__attribute__((always_inline)) static inline void emit_piece(const Tracer *tracer, int64_t piece, const uint32_t bytes)
{
    const Slab *slab = tracer->slab;
    const Link *link = tracer->link;
    const Counts *first = &tracer->given->counts[tracer->first_piece], *own = &tracer->given->counts[piece];
    Counts at = {own->extrema - first->extrema, own->saddles - first->saddles, own->arcs - first->arcs};
    const int64_t begin = piece * TRACE_PIECE, first_arc = at.arcs;
    Target *ends = tracer->room[ARC_ENDS];

    uint16_t listed[TRACE_PIECE] = {0};
    uint8_t scratch[LINK_MAX_SLOTS] = {0};
    const int count = list_critical(slab->parts + begin, (int)(piece_end(slab, piece) - begin), listed);
    for (int n = 0; n < count; n++) {
        const int64_t point = begin + listed[n];
        const int64_t value = bits_of_key(&tracer->code, load_signed(slab->keys, point, bytes));
        const uint8_t degree = slab->parts[point];
        if (!degree) {
            ((int64_t *)tracer->room[EXTREMUM_POINTS])[at.extrema] = tracer->first_point + point;
            store_signed(tracer->room[EXTREMUM_VALUES], at.extrema++, bytes, value);
            continue;
        }
        ((int64_t *)tracer->room[SADDLE_POINTS])[at.saddles] = tracer->first_point + point;
        ((uint8_t *)tracer->room[SADDLE_DEGREES])[at.saddles] = degree;
        store_signed(tracer->room[SADDLE_VALUES], at.saddles++, bytes, value);
        uint8_t *starts = tracer->starts ? tracer->starts + at.arcs : scratch;
        if (link->dim == 2)
            find_starts(tracer, point, starts, 6, bytes);
        else if (link->dim == 3)
            find_starts(tracer, point, starts, 14, bytes);
        else
            find_starts(tracer, point, starts, link->slots, bytes);
        for (uint32_t arc = 0; arc < degree; arc++)
            ends[at.arcs++] = point + link->offsets[starts[arc]];
    }
    for (int64_t arc = first_arc; arc < at.arcs; arc++)
        ends[arc] = follow_arc(tracer, ends[arc]);
}

static void emit_pieces(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Tracer *tracer = data;
    for (int64_t piece = tracer->first_piece + begin; piece < tracer->first_piece + end; piece++) {
        switch (tracer->code.bytes) {
        case 1: emit_piece(tracer, piece, 1); break;
        case 2: emit_piece(tracer, piece, 2); break;
        case 4: emit_piece(tracer, piece, 4); break;
        default: emit_piece(tracer, piece, 8);
        }
    }
}

static diderot_status emit_batch(Tracer *tracer, int64_t end_piece)
{
    const Counts *from = &tracer->given->counts[tracer->first_piece], *to = &tracer->given->counts[end_piece];
    const int64_t extrema = to->extrema - from->extrema, saddles = to->saddles - from->saddles;
    const int64_t added[COLUMN_COUNT] = {extrema, saddles, to->arcs - from->arcs, extrema, saddles, saddles};
    Column *columns = tracer->given->tables->columns, *starts = tracer->given->starts;
    diderot_status status = DIDEROT_OK;
    for (int name = 0; !status && name < COLUMN_COUNT; name++)
        status = column_room(&columns[name], columns[name].count, added[name], &tracer->room[name]);
    if (!status && starts)
        status = column_room(starts, starts->count, added[ARC_ENDS], (void **)&tracer->starts);
    if (status)
        return status;
    parallel_for(end_piece - tracer->first_piece, 2, tracer->given->threads, emit_pieces, tracer);
    for (int name = 0; !status && name < COLUMN_COUNT; name++)
        status = column_keep(&columns[name], columns[name].count, added[name]);
    return status || !starts ? status : column_keep(starts, starts->count, added[ARC_ENDS]);
}

static int64_t table_bytes(const Counts *from, const Counts *to)
{
    return (16 * (to->extrema - from->extrema)) + (17 * (to->saddles - from->saddles)) + (8 * (to->arcs - from->arcs));
}

static void follow_outer_layers(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Tracer *tracer = data;
    const Tracing *given = tracer->given;
    for (int64_t point = begin; given->last_layer && point < end; point++)
        given->last_layer[point] = follow(tracer, tracer->slab->point_count - tracer->link->layer + point);
    for (int64_t point = begin; given->first_layer && point < end; point++)
        given->first_layer[point] = given->wanted[point] ? follow_arc(tracer, point) : 0;
}

diderot_status trace_slab(const Tracing *tracing)
{
    const Slab *slab = tracing->slab;
    const int64_t layer = slab->link->layer, pieces = ((slab->point_count - 1) / TRACE_PIECE) + 1;
    Tracer tracer = {.given = tracing,
                     .slab = slab,
                     .link = slab->link,
                     .code = key_code(&tracing->tables->grid),
                     .labels = tracing->labels + layer,
                     .first_point = slab->first_layer * layer,
                     .first_extremum = extremum_count(tracing->tables)};
    Counts *counts = tracing->counts;
    parallel_for(slab->point_count, TRACE_PIECE, tracing->threads, count_piece, &tracer);
    counts[0] = (Counts){0};
    for (int64_t piece = 0; piece < pieces; piece++) {
        counts[piece + 1].extrema += counts[piece].extrema;
        counts[piece + 1].saddles += counts[piece].saddles;
        counts[piece + 1].arcs += counts[piece].arcs;
    }
    parallel_for(slab->point_count, TRACE_PIECE, tracing->threads, label_extrema, &tracer);
    parallel_for(layer, TRACE_PIECE, tracing->threads, label_ghosts, &tracer);

    for (int64_t end = 1; end <= pieces; end++) {
        if (end < pieces && table_bytes(&counts[tracer.first_piece], &counts[end + 1]) <= tracing->batch_bytes)
            continue;
        const diderot_status status = emit_batch(&tracer, end);
        if (status)
            return status;
        tracer.first_piece = end;
    }
    parallel_for(layer, TRACE_PIECE, tracing->threads, follow_outer_layers, &tracer);
    return DIDEROT_OK;
}
