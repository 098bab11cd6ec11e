/* The services that write: the log, births and dynamic sequences. Each takes its room with an atomic counter. A strand
 * that finds none goes on harmlessly, as one that has failed does, and the host repeats the launch with more. */
#include "scalar/kernels/strand.h"

/* Returns where the room starts, in [floor, end). A counter that has wrapped is below the floor. */
static Ref take_room(Strand *s, Ref counter, Ref amount, Ref floor, Ref end, Overflow overflow)
{
    ScalarFunction *f = s->f;
    const Ref start = kernel_atomic(f, ATOMIC_ADD, BUFFER_COUNTERS, counter, amount);
    const Ref fits = both(f, at_most(f, floor, start), at_most(f, amount, sub(f, end, start)));
    kernel_when (f, negation(f, fits)) {
        kernel_atomic(f, ATOMIC_OR, BUFFER_COUNTERS, COUNTER(f, overflows), i32(f, overflow));
        if (overflow == FULL_POOL) /* many large requests could wrap the counter all the way round */
            kernel_when (f, below(f, end, start))
                kernel_atomic(f, ATOMIC_ADD, BUFFER_COUNTERS, counter, scalar_unary(f, OP_NEG, amount));
        kernel_put(f, s->has_failed, scalar_bool(f, true));
    }
    return start;
}

void log_call(Strand *s, ServiceKind kind, uint32_t site, const Ref *arguments, uint32_t count)
{
    ScalarFunction *f = s->f;
    kernel_when (f, is_sound(s)) {
        const Ref words = i32(f, (int64_t)(sizeof(LogRecord) / WORD_BYTES) + 2 * (int64_t)count);
        const Ref start = take_room(s, COUNTER(f, log_top), words, i32(f, 0), int_value(f, VALUE_LOG_END), FULL_LOG);
        kernel_when (f, is_sound(s)) {
            const Ref at = item_at(f, start, WORD_BYTES), step = kernel_get(f, s->step);
            const Ref record[] = {i32(f, kind), i32(f, site), i32(f, s->entry), s->id, step, i32(f, count)};
            _Static_assert(sizeof record == sizeof(LogRecord), "a word for each field");
            for (uint32_t n = 0; n < COUNT_OF(record); n++)
                store(f, BUFFER_LOG, plus(f, at, n * WORD_BYTES), record[n]);
            for (uint32_t n = 0; n < count; n++)
                store_words(f, BUFFER_LOG, plus(f, at, (int64_t)sizeof record + 8 * n), WORD_BYTES, arguments[n]);
        }
    }
}

void log_failure(Strand *s, ServiceKind kind, uint32_t site, const Ref *arguments, uint32_t count)
{
    ScalarFunction *f = s->f;
    kernel_when (f, is_sound(s)) {
        const Ref lowest = kernel_atomic(f, ATOMIC_MIN, BUFFER_COUNTERS, COUNTER(f, failed_id), s->id);
        kernel_when (f, below(f, s->id, lowest))
            log_call(s, kind, site, arguments, count);
        kernel_put(f, s->has_failed, scalar_bool(f, true));
    }
}

void burn_fuel(Strand *s, Ref fuel)
{
    ScalarFunction *f = s->f;
    const Ref left = sub(f, kernel_get(f, s->fuel), fuel);
    kernel_put(f, s->fuel, left);
    kernel_when (f, below(f, left, i32(f, 0))) {
        const Ref emptied = quotient(f, sub(f, i32(f, TANK), left), i32(f, TANK));
        const Ref own = add(f, kernel_get(f, s->tanks), emptied);
        const Ref all = kernel_atomic(f, ATOMIC_ADD, BUFFER_COUNTERS, COUNTER(f, tanks), emptied);
        kernel_put(f, s->fuel, i32(f, TANK));
        kernel_put(f, s->tanks, own);
        const Ref is_over = scalar_binary(f, OP_OR, below(f, int_value(f, VALUE_ITEM_TANKS), own),
                                          below(f, int_value(f, VALUE_LAUNCH_TANKS), all));
        kernel_when (f, both(f, is_over, is_sound(s))) {
            kernel_atomic(f, ATOMIC_OR, BUFFER_COUNTERS, COUNTER(f, overflows), i32(f, OUT_OF_FUEL));
            kernel_put(f, s->has_failed, scalar_bool(f, true));
        }
    }
}

void give_birth(Strand *s, const Ref *slots, uint32_t count)
{
    ScalarFunction *f = s->f;
    const Slot *after_header = s->module->slots.items + s->module->slots.count - count;
    kernel_when (f, is_sound(s)) {
        const Ref end = int_value(f, VALUE_BIRTHS_END), words = i32(f, row_words(s->module));
        const Ref row = take_room(s, COUNTER(f, births), i32(f, 1), i32(f, 0), end, FULL_BIRTHS);
        kernel_when (f, is_sound(s)) {
            store(f, BUFFER_BIRTHS, row_word_at(f, row, words, i32(f, WORD_STATUS)), i32(f, STRAND_ACTIVE));
            store(f, BUFFER_BIRTHS, row_word_at(f, row, words, i32(f, WORD_ID)), s->id);
            for (uint32_t n = 0; n < count; n++) {
                const Ref at = row_word_at(f, row, words, i32(f, after_header[n].offset / WORD_BYTES));
                store_words(f, BUFFER_BIRTHS, at, BLOCK_ROWS * WORD_BYTES, slots[n]);
            }
        }
    }
}

/* ---- Sequences ---- */

Ref pool_allocate(Strand *s, Ref units)
{
    enum { MOST_UNITS = INT32_MAX / UNIT_WORDS };
    ScalarFunction *f = s->f;
    const Ref end = int_value(f, VALUE_POOL_END), is_too_long = below(f, i64(f, MOST_UNITS), units);
    const Ref amount = narrow(f, lesser(f, units, i64(f, MOST_UNITS)));
    const Ref start = take_room(s, COUNTER(f, pool_top), amount, int_value(f, VALUE_POOL_FLOOR),
                                scalar_select(f, is_too_long, i32(f, 0), end), FULL_POOL);
    return item_at(f, start, POOL_UNIT);
}

static void copy_words(ScalarFunction *f, Ref to, Ref from, Ref count)
{
    kernel_for (f, n, i32(f, 0), narrow(f, count)) {
        const Ref at = item_at(f, n, WORD_BYTES);
        store(f, BUFFER_POOL, add(f, to, at), load_as(f, SCALAR_I32, BUFFER_POOL, add(f, from, at)));
    }
}

/* A sequence that is being made longer. Sizes are in words, as int64s. */
typedef struct {
    Local offset, tag; /* of the longer sequence */
    Local other_room;  /* on the side that does not grow */
    Local is_placed;
    Ref at_front, words, more;
} Growth;

static void grow_in_place(Strand *s, const Growth *g, SequenceRefs old)
{
    ScalarFunction *f = s->f;
    const Ref tag = wide(f, old.tag), block = sub(f, old.offset, times(f, tag, WORD_BYTES));
    const Ref end = add(f, tag, g->words), before = plus(f, tag, -UNIT_WORDS);
    const Ref after = sub(f, wide(f, load_as(f, SCALAR_I32, BUFFER_POOL, plus(f, block, HEADER_WORDS_AT))), end);
    kernel_put(f, g->other_room, lesser(f, scalar_select(f, g->at_front, after, before), g->words));
    kernel_when (f, at_most(f, g->more, scalar_select(f, g->at_front, before, after))) {
        const Ref edge = narrow(f, scalar_select(f, g->at_front, tag, end));
        const Ref moved = narrow(f, scalar_select(f, g->at_front, sub(f, tag, g->more), add(f, end, g->more)));
        const Ref at = add(f, block, scalar_select(f, g->at_front, i64(f, HEADER_FRONT), i64(f, HEADER_BACK)));
        kernel_put(f, g->is_placed, equal(f, kernel_replace_if(f, BUFFER_POOL, at, edge, moved), edge));
    }
}

/* The other side keeps its room, or growing at both ends in turn would copy every time. */
static void grow_by_copying(Strand *s, const Growth *g, SequenceRefs old)
{
    enum { LEAST_SPARE_WORDS = 16 };
    ScalarFunction *f = s->f;
    const Ref room = plus(f, add(f, g->more, g->words), LEAST_SPARE_WORDS), other = kernel_get(f, g->other_room);
    const Ref total = plus(f, add(f, add(f, room, other), g->words), 2 * UNIT_WORDS - 1);
    const Ref units = quotient(f, total, i64(f, UNIT_WORDS)), block = pool_allocate(s, units);
    kernel_when (f, is_sound(s)) {
        const Ref position = plus(f, scalar_select(f, g->at_front, room, other), UNIT_WORDS);
        const Ref first = sub(f, position, scalar_select(f, g->at_front, g->more, i64(f, 0)));
        store(f, BUFFER_POOL, plus(f, block, HEADER_FRONT), narrow(f, first));
        store(f, BUFFER_POOL, plus(f, block, HEADER_BACK), narrow(f, add(f, first, add(f, g->words, g->more))));
        store(f, BUFFER_POOL, plus(f, block, HEADER_WORDS_AT), narrow(f, times(f, units, UNIT_WORDS)));
        copy_words(f, add(f, block, times(f, position, WORD_BYTES)), old.offset, g->words);
        kernel_put(f, g->offset, add(f, block, times(f, first, WORD_BYTES)));
        kernel_put(f, g->tag, narrow(f, first));
    }
}

/* Adds `more` elements at one end, and gives the place for them. After a failure the sequence is empty. */
static SequenceRefs extend(Strand *s, SequenceRefs old, Ref at_front, Ref more, uint32_t element_words, Ref *place)
{
    ScalarFunction *f = s->f;
    Growth g = {
        .at_front = at_front, .words = item_at(f, old.length, element_words), .more = item_at(f, more, element_words)};
    const Ref in_front = scalar_select(f, at_front, g.more, i64(f, 0));
    g.offset = kernel_local(f, sub(f, old.offset, times(f, in_front, WORD_BYTES)));
    g.tag = kernel_local(f, sub(f, old.tag, narrow(f, in_front)));
    g.other_room = kernel_local(f, i64(f, 0));
    g.is_placed = kernel_local(f, is(f, more, 0));
    kernel_when (f, both(f, is_sound(s), is_positive(f, more))) {
        const Ref is_ours = at_most(f, item_at(f, int_value(f, VALUE_HOST_END), POOL_UNIT), old.offset);
        kernel_when (f, both(f, is_ours, is_positive(f, old.tag)))
            grow_in_place(s, &g, old);
        kernel_when (f, negation(f, kernel_get(f, g.is_placed)))
            grow_by_copying(s, &g, old);
    }
    const Ref sound = is_sound(s), offset = kernel_get(f, g.offset);
    *place = add(f, offset, scalar_select(f, at_front, i64(f, 0), times(f, g.words, WORD_BYTES)));
    return (SequenceRefs){scalar_select(f, sound, offset, i64(f, 0)),
                          scalar_select(f, sound, add(f, old.length, more), i32(f, 0)),
                          scalar_select(f, sound, kernel_get(f, g.tag), i32(f, 0))};
}

SequenceRefs add_element(Strand *s, SequenceRefs sequence, bool at_front, const Ref *scalars, uint32_t count)
{
    ScalarFunction *f = s->f;
    const uint32_t words = count ? words_of(scalar_type(f, scalars[0])) : 0;
    Ref place = 0;
    const SequenceRefs longer = extend(s, sequence, scalar_bool(f, at_front), i32(f, 1), count * words, &place);
    kernel_when (f, is_sound(s))
        for (uint32_t n = 0; n < count; n++)
            store_words(f, BUFFER_POOL, plus(f, place, n * words * WORD_BYTES), WORD_BYTES, scalars[n]);
    return longer;
}

static SequenceRefs choose(ScalarFunction *f, Ref condition, SequenceRefs a, SequenceRefs b)
{
    return (SequenceRefs){scalar_select(f, condition, a.offset, b.offset),
                          scalar_select(f, condition, a.length, b.length), scalar_select(f, condition, a.tag, b.tag)};
}

/* The longer sequence grows, so adding a few elements at either end takes amortized constant time too. */
SequenceRefs concatenate_sequences(Strand *s, SequenceRefs first, SequenceRefs second, uint32_t element_bytes)
{
    ScalarFunction *f = s->f;
    const Ref at_front = below(f, first.length, second.length);
    const SequenceRefs longer = choose(f, at_front, second, first), shorter = choose(f, at_front, first, second);
    Ref place = 0;
    const SequenceRefs whole = extend(s, longer, at_front, shorter.length, element_bytes / WORD_BYTES, &place);
    kernel_when (f, is_sound(s))
        copy_words(f, place, shorter.offset, item_at(f, shorter.length, element_bytes / WORD_BYTES));
    return whole;
}
