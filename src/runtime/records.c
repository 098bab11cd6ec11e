#include "runtime/records.h"

#include "image/layout.h"
#include "runtime/state.h"

_Static_assert(!HOST_IS_BIG_ENDIAN, "scalars are copied as they lie in memory");

/* ---- Bytes ---- */

const char *take_bytes(Unread *from, uint64_t count)
{
    const char *bytes = from->next;
    from->is_short |= count > (uint64_t)(from->end - from->next);
    from->next = from->is_short ? from->end : bytes + count;
    return from->is_short ? NULL : bytes;
}

uint64_t take_number(Unread *from, uint32_t bytes)
{
    uint64_t number = 0;
    const char *place = take_bytes(from, bytes);
    if (place)
        memcpy(&number, place, bytes);
    return number;
}

Unread take_text(Unread *from)
{
    const uint64_t length = take_number(from, 4);
    const char *text = take_bytes(from, length);
    return text ? unread(text, length) : unread("", 0);
}

bool text_is(Unread text, const char *wanted)
{
    const size_t length = (size_t)(text.end - text.next);
    return strlen(wanted) == length && memcmp(text.next, wanted, length) == 0;
}

bool append_number(Buffer *out, uint64_t number, uint32_t bytes) { return buffer_append(out, &number, bytes); }

bool append_text(Buffer *out, const char *text, size_t length)
{
    return length <= UINT32_MAX && append_number(out, length, 4) && buffer_append(out, text, length);
}

diderot_status fail_damaged(const char *what) { return fail(DIDEROT_ERR_FILE, "it is damaged: %s", what); }

/* ---- Scalars, `stride` bytes apart in memory ---- */

static bool is_number(const ValueType *type) { return type->kind == VALUE_INT || type->kind == VALUE_REAL; }

static bool append_scalars(const World *world, Buffer *out, const ValueType *type, const char *from, size_t stride,
                           size_t count)
{
    if (is_number(type)) {
        char *to = buffer_extend(out, count * type->scalar_bytes);
        for (size_t n = 0; to && n < count; n++)
            copy_scalar(to + (n * type->scalar_bytes), from + (n * stride), type->scalar_bytes);
        return to != NULL;
    }
    bool has_memory = true;
    for (size_t n = 0; has_memory && n < count; n++) {
        const int32_t number = (int32_t)load_int(from + (n * stride), 4);
        const char *text = type->kind == VALUE_STRING ? world_string(world, number) : NULL;
        has_memory = text ? append_text(out, text, strlen(text)) : append_number(out, number != 0, 1);
    }
    return has_memory;
}

/* A program makes no strings, so it has each one from its text or its inputs. */
static int32_t find_string(const World *world, Unread text)
{
    const int32_t count = (int32_t)(world->module->strings.count + (world->strings.size / sizeof(char *)));
    for (int32_t number = 0; number < count; number++)
        if (text_is(text, world_string(world, number)))
            return number;
    return text_is(text, "") ? count : -1;
}

static diderot_status read_scalars(const World *world, Unread *from, const ValueType *type, char *to, size_t stride,
                                   size_t count)
{
    const char *numbers = is_number(type) ? take_bytes(from, count * type->scalar_bytes) : NULL;
    for (size_t n = 0; n < count && !from->is_short; n++) {
        if (numbers) {
            copy_scalar(to + (n * stride), numbers + (n * type->scalar_bytes), type->scalar_bytes);
            continue;
        }
        const int32_t value =
            type->kind == VALUE_BOOL ? take_number(from, 1) != 0 : find_string(world, take_text(from));
        if (value < 0)
            return fail_damaged("it holds a string that neither the program nor its inputs have");
        memcpy(to + (n * stride), &value, sizeof value);
    }
    return from->is_short ? fail_damaged("a value is cut short") : DIDEROT_OK;
}

/* ---- Values ---- */

bool value_append(const World *world, Buffer *out, const Variable *variable, char *pack, uint32_t lanes, uint32_t lane)
{
    const ValueType *type = &variable->type;
    const char *first = lane_at(pack, lanes, slot_of(variable, 0), lane);
    if (!type->dynamic)
        return append_scalars(world, out, type, first, (size_t)lanes * type->scalar_bytes, type->width);
    const uint64_t length = (uint64_t)load_int(lane_at(pack, lanes, slot_of(variable, 1), lane), 4);
    return append_number(out, length, 4) &&
           (!length || append_scalars(world, out, type, world->heap.base + load_int(first, 8), type->scalar_bytes,
                                      length * type->width));
}

static diderot_status read_sequence(World *world, Unread *from, const ValueType *type, Sequence *sequence)
{
    const uint64_t length = take_number(from, 4), count = length * type->width;
    if (from->is_short || length > INT32_MAX || count > (uint64_t)(from->end - from->next))
        return fail_damaged("a sequence is cut short");
    if (!length)
        return DIDEROT_OK;
    char *elements = heap_extend(&world->heap, &global_worker(world)->cursor, sequence, SIDE_BACK, (int32_t)length,
                                 type->width * type->scalar_bytes);
    return elements ? read_scalars(world, from, type, elements, type->scalar_bytes, count) : fail_out_of_memory();
}

diderot_status value_read(World *world, Unread *from, const Variable *variable, char *pack, uint32_t lanes,
                          uint32_t lane)
{
    const ValueType *type = &variable->type;
    char *first = lane_at(pack, lanes, slot_of(variable, 0), lane);
    if (!type->dynamic)
        return read_scalars(world, from, type, first, (size_t)lanes * type->scalar_bytes, type->width);
    Sequence sequence = {0};
    const diderot_status status = read_sequence(world, from, type, &sequence);
    memcpy(first, &sequence.offset, 8);
    memcpy(lane_at(pack, lanes, slot_of(variable, 1), lane), &sequence.length, 4);
    memcpy(lane_at(pack, lanes, slot_of(variable, 2), lane), &sequence.tag, 4);
    return status;
}

void value_skip(Unread *from, const ValueType *type)
{
    const uint64_t count = (type->dynamic ? take_number(from, 4) : 1) * type->width;
    if (type->kind == VALUE_STRING) {
        for (uint64_t n = 0; n < count && !from->is_short; n++)
            take_text(from);
        return;
    }
    for (uint32_t byte = 0; byte < (is_number(type) ? type->scalar_bytes : 1); byte++) /* a product could overflow */
        take_bytes(from, count);
}

/* ---- Strands ---- */

bool record_append_head(Buffer *out, RecordHead head)
{
    return append_number(out, head.id, 8) && append_number(out, head.stage, 1);
}

diderot_status record_read_head(Unread *from, RecordHead *head)
{
    head->id = take_number(from, 8);
    const uint64_t stage = take_number(from, 1);
    head->stage = (Stage)MIN(stage, STAGE_DEAD);
    return from->is_short || stage > STAGE_DEAD ? fail_damaged("a strand has no valid stage") : DIDEROT_OK;
}

bool record_append_state(const World *world, Buffer *out, char *pack, uint32_t lane)
{
    list_each (state, world->module->state)
        if (!value_append(world, out, &state->variable, pack, world->code->lanes, lane))
            return false;
    return true;
}

diderot_status record_read_state(World *world, Unread *from, char *pack, uint32_t lane)
{
    diderot_status status = DIDEROT_OK;
    list_each (state, world->module->state)
        if (status == DIDEROT_OK)
            status = value_read(world, from, &state->variable, pack, world->code->lanes, lane);
    return status;
}

bool record_append_row(const World *world, Buffer *out, size_t row)
{
    const Store *store = &world->store;
    const size_t pack = row / world->code->lanes;
    const uint32_t lane = (uint32_t)(row % world->code->lanes);
    RecordHead head = {store->rows.ids[row], STAGE_STABLE};
    if (store_members(store, pack, SET_ACTIVE) >> lane & 1)
        head.stage = has_entry(world, ENTRY_START) && head.id >= store->started ? STAGE_NEW : STAGE_ACTIVE;
    return record_append_head(out, head) && record_append_state(world, out, store_pack(world, pack), lane);
}

diderot_status record_add_row(World *world, RecordHead head, char **pack, uint32_t *lane)
{
    Store *store = &world->store;
    const diderot_status status = store_reserve(world, store->count + 1);
    if (status != DIDEROT_OK)
        return status;
    store->is_shuffled |= store->count && store->rows.ids[store->count - 1] >= head.id;
    *lane = (uint32_t)(store->count % world->code->lanes);
    *pack = store_add_row(world, head.id, head.stage == STAGE_STABLE);
    return DIDEROT_OK;
}

diderot_status record_read_rows(World *world, Unread from)
{
    diderot_status status = DIDEROT_OK;
    while (status == DIDEROT_OK && has_unread(&from)) {
        RecordHead head;
        char *pack = NULL;
        uint32_t lane = 0;
        status = record_read_head(&from, &head);
        if (status == DIDEROT_OK)
            status = record_add_row(world, head, &pack, &lane);
        if (status == DIDEROT_OK)
            status = record_read_state(world, &from, pack, lane);
    }
    return status;
}
