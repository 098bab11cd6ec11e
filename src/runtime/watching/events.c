/* A followed strand's events, as numbers and in words. They wait in a queue for the calling thread. */
#include <inttypes.h>

#include "base/host.h"
#include "runtime/watching/follower.h"

enum { MOST_SCALARS_IN_WORDS = 32 };

/* Then the name and the text. */
typedef struct {
    diderot_follow_event event;
    int64_t shape[2 * MAX_RANK];
    double numbers[];
} Queued;

/* With room for `count` numbers, which start as the values. NULL when memory runs out. */
static Queued *queue(Follower *follower, diderot_follow_kind kind, Span span, const char *name, const Text *text,
                     size_t count)
{
    const size_t name_bytes = strlen(name) + 1;
    Queued *queued = malloc(sizeof(Queued) + (count * sizeof(double)) + name_bytes + text->length + 1);
    if (!queued || text->failed || !buffer_append(&follower->events, (const void *)&queued, sizeof(Queued *))) {
        follower->is_out_of_memory = true;
        free(queued);
        return NULL;
    }
    char *words = memcpy(queued->numbers + count, name, name_bytes);
    memcpy(words + name_bytes, text_string(text), text->length + 1);
    const Place place = span.end ? source_place(&follower->world->module->source, span.begin) : (Place){0};
    queued->event = (diderot_follow_event){kind,
                                           place.line,
                                           place.column,
                                           follower->step,
                                           words,
                                           words + name_bytes,
                                           count ? queued->numbers : NULL,
                                           .shape = queued->shape,
                                           .value_kind = DIDEROT_KIND_REAL};
    return queued;
}

void queue_words(Follower *follower, diderot_follow_kind kind, Span span, const char *name, const char *text)
{
    Text words = {0};
    text_printf(&words, "%s", text);
    queue(follower, kind, span, name, &words, 0);
    text_free(&words);
}

void deliver_events(Follower *follower)
{
    Queued **events = (Queued **)follower->events.items;
    for (size_t n = 0; n < follower->events.size / sizeof(Queued *); n++) {
        if (follower->replay->callback)
            CALL_BACK(follower->replay->callback, follower->replay->context, &events[n]->event);
        free(events[n]);
    }
    follower->events.size = 0;
}

/* ---- Values in words ---- */

typedef struct {
    uint32_t rank, sequence_rank; /* the first axes are fixed sequences */
    int64_t sizes[2 * MAX_RANK];
} Nesting;

static Nesting nesting_of(const ValueType *type)
{
    Nesting nesting = {.sequence_rank = type->lengths.rank};
    for (uint32_t axis = 0; axis < type->lengths.rank; axis++)
        nesting.sizes[nesting.rank++] = type->lengths.sizes[axis];
    for (uint32_t axis = 0; axis < type->shape.rank; axis++)
        nesting.sizes[nesting.rank++] = type->shape.sizes[axis];
    return nesting;
}

/* Scalars that lie `stride` bytes apart. */
typedef struct {
    const World *world;
    ValueKind kind;
    const char *first;
    size_t stride;
    uint32_t size, next;
} Scalars;

static void append_scalar(Text *out, Scalars *from)
{
    const char *at = from->first + (from->next++ * from->stride);
    const double real = from->kind == VALUE_REAL ? load_real(at, from->size) : 0;
    if (from->kind == VALUE_REAL)
        text_printf(out, real == real ? "%g" : "nan", real);
    else if (from->kind == VALUE_INT)
        text_printf(out, "%" PRId64, load_int(at, from->size));
    else if (from->kind == VALUE_BOOL)
        text_printf(out, "%s", load_int(at, from->size) ? "true" : "false");
    else
        text_printf(out, "\"%s\"", world_string(from->world, (int32_t)load_int(at, from->size)));
}

static void append_value(Text *out, Scalars *from, const Nesting *nesting, uint32_t axis)
{
    if (axis == nesting->rank) {
        append_scalar(out, from);
        return;
    }
    text_printf(out, axis < nesting->sequence_rank ? "{" : "[");
    int64_t n = 0;
    for (; n < nesting->sizes[axis] && from->next < MOST_SCALARS_IN_WORDS; n++) {
        text_printf(out, "%s", n ? ", " : "");
        append_value(out, from, nesting, axis + 1);
    }
    text_printf(out, "%s%s", n < nesting->sizes[axis] ? ", ..." : "", axis < nesting->sequence_rank ? "}" : "]");
}

static void append_reals(Text *out, const char *before, const double *reals, const Nesting *nesting)
{
    text_printf(out, "%s", before);
    append_value(out, &(Scalars){NULL, VALUE_REAL, (const char *)reals, sizeof(double), sizeof(double)}, nesting, 0);
}

/* ---- State ---- */

static void queue_sequence(Follower *follower, const Variable *variable, Span span, char *pack, uint32_t lane)
{
    const World *world = follower->world;
    const ValueType *type = &variable->type;
    const int64_t offset = load_int(lane_at(pack, world->code->lanes, slot_of(variable, 0), lane), 8);
    const int64_t length = load_int(lane_at(pack, world->code->lanes, slot_of(variable, 1), lane), 4);
    const Nesting nesting = nesting_of(type);
    Text text = {0};
    text_printf(&text, "%s = {%s", variable->name, length > 1 ? "..., " : "");
    if (length) {
        const char *last = world->heap.base + offset + ((length - 1) * type->width * type->scalar_bytes);
        append_value(&text, &(Scalars){world, type->kind, last, type->scalar_bytes, type->scalar_bytes}, &nesting, 0);
    }
    text_printf(&text, length > 1 ? "} (%" PRId64 " elements)" : "}", length);
    Queued *queued = queue(follower, DIDEROT_FOLLOW_STATE, span, variable->name, &text, 1);
    text_free(&text);
    if (queued) {
        queued->numbers[0] = (double)length;
        queued->event.value_kind = DIDEROT_KIND_INT;
    }
}

void queue_state(Follower *follower, const Variable *variable, Span span, char *pack, uint32_t lane)
{
    static const diderot_kind kinds[] = {[VALUE_BOOL] = DIDEROT_KIND_BOOL,
                                         [VALUE_INT] = DIDEROT_KIND_INT,
                                         [VALUE_REAL] = DIDEROT_KIND_REAL,
                                         [VALUE_STRING] = DIDEROT_KIND_STRING};
    const ValueType *type = &variable->type;
    if (!follower->replay->callback)
        return;
    if (type->dynamic) {
        queue_sequence(follower, variable, span, pack, lane);
        return;
    }
    const uint32_t lanes = follower->world->code->lanes, size = type->scalar_bytes;
    const Nesting nesting = nesting_of(type);
    Scalars scalars = {follower->world, type->kind, lane_at(pack, lanes, slot_of(variable, 0), lane),
                       (size_t)size * lanes, size};
    Text text = {0};
    text_printf(&text, "%s = ", variable->name);
    append_value(&text, &scalars, &nesting, 0);
    const size_t count = type->kind == VALUE_STRING ? 0 : type->width;
    Queued *queued = queue(follower, DIDEROT_FOLLOW_STATE, span, variable->name, &text, count);
    text_free(&text);
    if (!queued)
        return;
    for (size_t n = 0; n < count; n++) {
        const char *at = scalars.first + (n * scalars.stride);
        queued->numbers[n] = type->kind == VALUE_REAL ? load_real(at, size) : (double)load_int(at, size);
    }
    memcpy(queued->shape, nesting.sizes, sizeof queued->shape);
    queued->event.rank = nesting.rank;
    queued->event.value_kind = kinds[type->kind];
}

/* ---- Probes ---- */

typedef struct {
    double values[MAX_REPORTED_COMPONENTS], gradient[MAX_REPORTED_COMPONENTS * MAX_DIM];
    double position[MAX_DIM], index[MAX_DIM];
} Reading;

static Reading read_probe(const World *world, const Context *context, uint32_t image, bool is_sloped, uint32_t lane)
{
    const ValueType *type = &world->module->images.items[image].type;
    const Image *viewed = &world->images[image].current;
    const uint32_t dim = type->dim, size = world->module->real_bytes, count = MIN(type->width, MAX_REPORTED_COMPONENTS);
    const Affine to_world = image_to_world(viewed, dim);
    Reading reading = {0};
    for (uint32_t axis = 0; axis < dim; axis++)
        reading.index[axis] = load_real(cell_at(context, axis, size, lane), size);
    for (uint32_t row = 0; row < dim; row++) {
        reading.position[row] = to_world.rows[row][MAX_DIM];
        for (uint32_t axis = 0; axis < dim; axis++)
            reading.position[row] += to_world.rows[row][axis] ? to_world.rows[row][axis] * reading.index[axis] : 0;
    }
    for (uint32_t n = 0; n < count; n++)
        reading.values[n] = load_real(cell_at(context, dim + n, size, lane), size);
    for (uint32_t n = 0; is_sloped && n < count * dim; n++) {
        const double slope = load_real(cell_at(context, dim + count + n, size, lane), size);
        for (uint32_t column = 0; column < dim; column++)
            reading.gradient[(n / dim * dim) + column] += slope * viewed->to_index[n % dim][column];
    }
    return reading;
}

void queue_probe(Follower *follower, const Context *context, uint32_t site, bool is_sloped, uint32_t lane)
{
    const Module *module = follower->world->module;
    const ProbeSite *probe = &module->probes.items[site];
    const ValueType *type = &module->images.items[probe->image].type;
    if (!follower->replay->callback)
        return;
    const Reading reading = read_probe(follower->world, context, probe->image, is_sloped, lane);
    const char *name = image_slot_name(module, probe->image);
    const Nesting point = {type->dim > 1, 0, {type->dim}};
    const Nesting value =
        type->width > MAX_REPORTED_COMPONENTS ? (Nesting){1, 0, {MAX_REPORTED_COMPONENTS}} : nesting_of(type);
    Nesting gradient = value;
    gradient.sizes[gradient.rank] = type->dim;
    gradient.rank += point.rank;
    Text text = {0};
    text_printf(&text, "probe %s", name);
    append_reals(&text, " at ", reading.position, &point);
    if (memcmp((const char *)reading.position, (const char *)reading.index, sizeof reading.index) != 0)
        append_reals(&text, ", index ", reading.index, &point);
    append_reals(&text, ": ", reading.values, &value);
    if (is_sloped)
        append_reals(&text, ", gradient ", reading.gradient, &gradient);
    Queued *queued = queue(follower, DIDEROT_FOLLOW_PROBE, probe->span, name, &text, sizeof reading / sizeof(double));
    text_free(&text);
    if (!queued)
        return;
    const Reading *kept = memcpy(queued->numbers, &reading, sizeof reading);
    memcpy(queued->shape, value.sizes, sizeof queued->shape);
    queued->event.rank = value.rank;
    queued->event.dim = type->dim;
    queued->event.position = kept->position;
    queued->event.index = kept->index;
    queued->event.gradient = is_sloped ? kept->gradient : NULL;
}
