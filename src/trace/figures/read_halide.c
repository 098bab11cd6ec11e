/* Halide's binary traces: packets laid out as `halide_trace_packet_t` in HalideRuntime.h, with no file header. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "trace/figures/events.h"
#include "trace/figures/input.h"

/* Then `dimensions` coordinates, the values of the lanes, and two texts: the function's name and a tag. */
typedef struct {
    uint32_t size;
    int32_t id;
    uint8_t type, bits;
    uint16_t lanes;
    uint32_t event;
    int32_t parent;
    uint32_t value_index, dimensions;
} Packet;

enum { LOAD, STORE, BEGIN_REALIZATION, END_REALIZATION };
enum { BEGIN_PIPELINE = 8, END_PIPELINE, TAG };
enum { TYPE_INT, TYPE_UINT, TYPE_FLOAT, TYPE_HANDLE, TYPE_BFLOAT };
enum { MOST_PACKET_BYTES = 1 << 20 /* Halide's own buffer */, KNOWN_NAMES = 256 };

typedef struct {
    TraceInput *input;
    Figures *figures;
    Map functions; /* from a hash of name, tuple element and axes, to an index plus 1 */
    struct KnownName {
        uint64_t key;
        TracedFunction *function;
    } known[KNOWN_NAMES]; /* in front of that map */
    EventLane *lanes;
    uint32_t lane_room;
    Event access;                   /* reused, since clearing one for each packet shows in the profile */
    LIST(uint32_t) loads;           /* in the window, since the last store */
    uint64_t stores;                /* so far */
    uint64_t loaded[MAX_FUNCTIONS]; /* `stores` plus 1 at each function's last load */
    int64_t open_pipelines;
    bool has_many_axes;
} Halide;

static size_t value_bytes(const Packet *packet) { return (packet->bits + 7U) / 8; }

static size_t name_offset(const Packet *packet)
{
    return sizeof *packet + 4 * (size_t)packet->dimensions + packet->lanes * value_bytes(packet);
}

/* What is wrong with a packet's header, or NULL. */
static const char *header_fault(const Packet *packet)
{
    if (packet->size % 4 || packet->size <= sizeof *packet || packet->size > MOST_PACKET_BYTES)
        return "a packet has an impossible size";
    if (packet->event > TAG || packet->type > TYPE_BFLOAT || packet->bits > 64)
        return "a packet has an unknown event or type";
    if (name_offset(packet) >= packet->size)
        return "a packet has more coordinates and lanes than fit in it";
    if (packet->event <= STORE &&
        (!packet->lanes || !packet->bits || (packet->lanes > 1 && packet->dimensions % packet->lanes)))
        return "a packet's coordinates do not suit its lanes";
    if ((packet->event == BEGIN_REALIZATION || packet->event == END_REALIZATION) && packet->dimensions % 2)
        return "a realization has a minimum with no extent";
    return NULL;
}

static double half_to_real(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    if (exponent == 31)
        return NAN;
    const double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

static double lane_value(const Packet *packet, uint32_t lane)
{
    const size_t bytes = value_bytes(packet);
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } value = {0};
    memcpy(&value, (const char *)(packet + 1) + 4 * (size_t)packet->dimensions + lane * bytes, bytes);
    switch (packet->type) {
    case TYPE_INT: return (double)((int64_t)(value.bits << (64 - packet->bits)) >> (64 - packet->bits));
    case TYPE_UINT: return (double)value.bits;
    case TYPE_BFLOAT: value.bits <<= 16; return value.narrow;
    case TYPE_FLOAT:
        if (packet->bits == 16)
            return half_to_real((uint16_t)value.bits);
        return packet->bits == 32 ? value.narrow : value.wide;
    default: return NAN;
    }
}

/* Every packet repeats its function's name. */
static inline uint64_t function_key(const Halide *halide, const Packet *packet, uint32_t element, uint32_t axes)
{
    const uint8_t *next = (const uint8_t *)packet + name_offset(packet), *end = (const uint8_t *)packet + packet->size;
    uint64_t hash = hash_mix(1, (uint64_t)element << 32 | axes), word = 0;
    for (; next < end && *next; next++) {
        if (word >> 56) {
            hash = hash_mix(hash, word);
            word = 0;
        }
        word = word << 8 | *next;
    }
    if (next == end)
        input_damaged(halide->input, "a function's name has no end");
    return hash_mix(hash, word);
}

/* Each element of a Tuple is a function of its own. Returns NULL for a new one unless `may_add`. */
static TracedFunction *find_function(Halide *halide, const Packet *packet, uint32_t element, uint32_t axes,
                                     bool may_add)
{
    Figures *figures = halide->figures;
    const char *name = (const char *)packet + name_offset(packet);
    const uint64_t key = function_key(halide, packet, element, axes);
    const uint32_t known = map_get(&halide->functions, key);
    if (known || !may_add)
        return known ? figures->functions.items[known - 1] : NULL;
    if (figures->functions.count == MAX_FUNCTIONS)
        figures_fail(figures,
                     fail(DIDEROT_ERR_FILE, "%s: the trace has more than %d functions", figures->path, MAX_FUNCTIONS));
    if (element)
        name = arena_printf(&figures->arena, "%.180s[%u]", name, element);
    map_put(&figures->arena, &halide->functions, key, figures->functions.count + 1);
    halide->has_many_axes |= axes > MAX_AXES;
    return events_add_function(figures, name, FUNCTION_FUNC, axes > MAX_AXES ? MAX_AXES : axes + !axes);
}

static void read_access(Halide *halide, const Packet *packet)
{
    const uint32_t lanes = packet->lanes, axes = lanes == 1 ? packet->dimensions : packet->dimensions / lanes;
    const uint64_t key = function_key(halide, packet, packet->value_index, axes);
    struct KnownName *known = &halide->known[key % KNOWN_NAMES];
    if (known->key != key || !known->function)
        *known = (struct KnownName){key, find_function(halide, packet, packet->value_index, axes, true)};
    const int32_t *coordinates = (const int32_t *)(packet + 1);
    Event *event = &halide->access;
    if (lanes > halide->lane_room) {
        halide->lane_room = 2 * lanes;
        event->lanes = halide->lanes = arena_array(&halide->figures->arena, EventLane, halide->lane_room);
    }
    event->kind = packet->event == LOAD ? EVENT_LOAD : EVENT_STORE;
    event->function = known->function;
    event->lane_count = lanes;
    event->has_values = window_is_open(halide->figures);
    event->parents = halide->loads.items;
    event->parent_count = halide->loads.count;
    event->function->element_bytes = (uint32_t)value_bytes(packet);
    for (uint32_t i = 0; i < lanes; i++) {
        EventLane *lane = &halide->lanes[i];
        *lane = (EventLane){.value = event->has_values ? lane_value(packet, i) : 0};
        for (uint32_t axis = 0; axis < axes; axis++) {
            if (axis < MAX_AXES)
                lane->at[axis] = coordinates[axis * lanes + i];
            else
                lane->beyond = lane->beyond * 0x9E3779B1U + (uint32_t)coordinates[axis * lanes + i];
        }
    }

    const uint32_t place = events_add(halide->figures, event);
    uint64_t *loaded = &halide->loaded[event->function->index];
    if (event->kind == EVENT_STORE) {
        event->function->updates += *loaded == ++halide->stores ? lanes : 0;
        halide->loads.count = 0;
        return;
    }
    *loaded = halide->stores + 1;
    if (place != NOT_IN_WINDOW)
        list_push(&halide->figures->arena, halide->loads, place);
}

static void read_realization(Halide *halide, const Packet *packet)
{
    const uint32_t axes = packet->dimensions / 2;
    const int32_t *bounds = (const int32_t *)(packet + 1);
    EventLane corner = {0};
    Event event = {.kind = packet->event == BEGIN_REALIZATION ? EVENT_ALLOCATE : EVENT_FREE,
                   .lanes = &corner,
                   .lane_count = 1,
                   .size = {1, 1, 1, 1}};
    for (size_t axis = 0; axis < axes && axis < MAX_AXES; axis++) {
        corner.at[axis] = bounds[2 * axis];
        event.size[axis] = bounds[2 * axis + 1];
        if (event.size[axis] <= 0)
            return;
    }
    for (uint32_t element = 0; (event.function = find_function(halide, packet, element, axes, !element)); element++)
        events_add(halide->figures, &event);
}

static _Noreturn void refuse(const TraceInput *input)
{
    figures_fail(input->figures, fail(DIDEROT_ERR_FILE,
                                      "%s: not a trace; record one with 'diderot run --trace=FILE', or in Halide with "
                                      "HL_TRACE_FILE",
                                      input->figures->path));
}

void read_halide_trace(TraceInput *input)
{
    Figures *figures = input->figures;
    if (input_fill(input, sizeof(Packet)) < sizeof(Packet) || header_fault(input_next(input)))
        refuse(input);
    Halide halide = {input, figures, .access.size = {1, 1, 1, 1}};
    while (input_fill(input, sizeof(Packet)) == sizeof(Packet)) {
        const Packet *packet = input_next(input);
        const char *fault = header_fault(packet);
        if (fault)
            input_damaged(input, "%s", fault);
        const uint32_t size = packet->size;
        if (input_fill(input, size) < size)
            break;
        packet = input_next(input);
        if (packet->event <= STORE)
            read_access(&halide, packet);
        else if (packet->event <= END_REALIZATION)
            read_realization(&halide, packet);
        halide.open_pipelines += (packet->event == BEGIN_PIPELINE) - (packet->event == END_PIPELINE);
        input_skip(input, size);
    }
    figures->is_complete = !input_fill(input, 1) && halide.open_pipelines <= 0;
    if (halide.has_many_axes)
        figures_note(figures, "cells", "Grids and events show only the first %d axes of a function.", MAX_AXES);
}
