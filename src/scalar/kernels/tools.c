/* The kernels that sort, move and reduce rows, whatever they hold. base/device_module.h has their arguments. */
#include "scalar/kernels/strand.h"

/* ---- Sorting ---- */

enum { FLOAT_FRACTION_BITS = 23, FLOAT_BIAS = 127 };

typedef struct {
    Ref words[sizeof(SortItem) / WORD_BYTES];
} Item;

static Item read_item(ScalarFunction *f, Ref index)
{
    Item item;
    for (uint32_t n = 0; n < COUNT_OF(item.words); n++)
        item.words[n] = read_as(f, SCALAR_I32, TOOL_FROM, plus(f, item_at(f, index, sizeof(SortItem)), n * WORD_BYTES));
    return item;
}

static void write_item(ScalarFunction *f, Ref index, Item item)
{
    for (uint32_t n = 0; n < COUNT_OF(item.words); n++)
        store(f, TOOL_TO, plus(f, item_at(f, index, sizeof(SortItem)), n * WORD_BYTES), item.words[n]);
}

static void make_keys(ScalarFunction *f, Ref row, ScalarType real)
{
    const Ref words = int_value(f, KEYS_ROW_WORDS), kind = int_value(f, KEYS_KIND);
    const Ref status = read_as(f, SCALAR_I32, TOOL_FROM, row_word_at(f, row, words, i32(f, WORD_STATUS)));
    const Ref id = read_as(f, SCALAR_I32, TOOL_FROM, row_word_at(f, row, words, i32(f, WORD_ID)));
    Item item = {{[3] = row}};
    for (uint32_t axis = 0; axis < 3; axis++) {
        const Ref branch =
            scalar_if(f, both(f, is(f, kind, KEY_POSITION), below(f, i32(f, axis), int_value(f, KEYS_DIM))));
        const Ref word = plus(f, int_value(f, KEYS_POSITION_WORD), axis * words_of(real));
        const Ref x = read_words(f, real, TOOL_FROM, row_word_at(f, row, words, word), BLOCK_ROWS * WORD_BYTES);
        const Ref bits = word_of(f, scalar_convert(f, SCALAR_F32, x), 0);
        scalar_end_if(f, branch);
        const Ref plain = axis ? i32(f, 0) : scalar_select(f, is(f, kind, KEY_ID), id, i32(f, 0));
        item.words[axis] =
            scalar_select(f, is(f, status, STRAND_DEAD), i32(f, INT32_MAX), scalar_merge(f, branch, bits, plain));
    }
    write_item(f, row, item);
}

/* The place of the highest bit in which two floats differ, if they were written out in fixed point. */
static Ref highest_difference(ScalarFunction *f, Ref a, Ref b)
{
    enum { ABOVE_ALL = 1024 };
    const Ref changes = differing(f, a, b);
    const Ref exponent =
        shift_down(f, greater(f, masked(f, a, INT32_MAX), masked(f, b, INT32_MAX)), FLOAT_FRACTION_BITS);
    const Ref highest = shift_down(f, word_of(f, scalar_convert(f, SCALAR_F32, changes), 0), FLOAT_FRACTION_BITS);
    const Ref in_fraction = add(f, exponent, plus(f, highest, -FLOAT_BIAS - FLOAT_FRACTION_BITS));
    const Ref place = scalar_select(f, below(f, changes, i32(f, 1 << FLOAT_FRACTION_BITS)), in_fraction, exponent);
    return scalar_select(f, is(f, changes, 0), i32(f, -ABOVE_ALL),
                         scalar_select(f, is_negative(f, changes), i32(f, ABOVE_ALL), place));
}

/* The bits of a real, as an int of the same order. It is its own inverse. */
static Ref ordered(ScalarFunction *f, Ref bits)
{
    const Ref sign = scalar_binary(f, OP_SAR, bits, like(f, bits, 8 * scalar_bytes(scalar_type(f, bits)) - 1));
    return differing(f, bits, shift_down(f, sign, 1));
}

/* Along a Z curve, the axis with the highest differing bit decides. That needs no grid, so outliers cannot upset it. */
static Ref comes_before(ScalarFunction *f, Item a, Item b, Ref if_equal)
{
    Ref x = a.words[0], y = b.words[0], highest = highest_difference(f, x, y);
    for (uint32_t axis = 1; axis < 3; axis++) {
        const Ref place = highest_difference(f, a.words[axis], b.words[axis]), decides = below(f, highest, place);
        x = scalar_select(f, decides, a.words[axis], x);
        y = scalar_select(f, decides, b.words[axis], y);
        highest = greater(f, highest, place);
    }
    return either(f, below(f, ordered(f, x), ordered(f, y)), both(f, equal(f, x, y), if_equal));
}

/* An item's place is its rank in its own run plus its rank in the other, which a binary search finds. */
static void merge_runs(ScalarFunction *f, Ref index)
{
    const Ref run = int_value(f, MERGE_RUN), count = int_value(f, TOOL_ITEMS), rank = both(f, index, plus(f, run, -1));
    const Ref own_start = sub(f, index, rank), other_start = differing(f, own_start, run);
    const Item item = read_item(f, index);
    const Ref length = greater(f, lesser(f, run, sub(f, count, other_start)), i32(f, 0));
    const Ref loop = scalar_loop(f, is_positive(f, length));
    const Ref low = scalar_carry(f, loop, i32(f, 0)), high = scalar_carry(f, loop, length);
    const Ref middle = shift_down(f, add(f, low, high), 1);
    const Ref is_before =
        comes_before(f, read_item(f, add(f, other_start, middle)), item, below(f, other_start, index));
    const Ref next_low = scalar_select(f, is_before, plus(f, middle, 1), low);
    const Ref next_high = scalar_select(f, is_before, high, middle);
    scalar_set_next(f, low, next_low);
    scalar_set_next(f, high, next_high);
    scalar_end_loop(f, loop, below(f, next_low, next_high));
    write_item(f, add(f, add(f, lesser(f, own_start, other_start), rank), scalar_final(f, low)), item);
}

static void gather_rows(ScalarFunction *f, Ref index)
{
    const Ref words = int_value(f, GATHER_ROW_WORDS), first_id = int_value(f, GATHER_FIRST_ID);
    const Ref at = plus(f, item_at(f, index, sizeof(SortItem)), offsetof(SortItem, row));
    const Ref from = read_as(f, SCALAR_I32, TOOL_EXTRA, at), to = add(f, int_value(f, GATHER_FIRST_ROW), index);
    kernel_for (f, word, i32(f, 0), words) {
        const Ref value = read_as(f, SCALAR_I32, TOOL_FROM, row_word_at(f, from, words, word));
        const Ref renumbers = both(f, is(f, word, WORD_ID), negation(f, is_negative(f, first_id)));
        store(f, TOOL_TO, row_word_at(f, to, words, word), scalar_select(f, renumbers, add(f, first_id, index), value));
    }
}

/* NaN drops out, since it is always the second operand. */
static void fit_box(ScalarFunction *f, Ref index, ScalarType real)
{
    const int64_t size = scalar_bytes(real);
    const Ref count = int_value(f, TOOL_ITEMS), node = add(f, count, index), first = times(f, index, LEAF_POINTS);
    const Ref is_leaf = equal(f, count, int_value(f, FIT_LEAVES));
    for (uint32_t side = 0; side < 6; side++) {
        const Op op = side < 3 ? OP_MIN : OP_MAX;
        const Local bound = kernel_local(f, scalar_number(f, real, side < 3 ? __builtin_inf() : -__builtin_inf()));
        const Ref branch = scalar_if(f, is_leaf);
        kernel_for (f, point, first, lesser(f, plus(f, first, LEAF_POINTS), int_value(f, FIT_POINTS))) {
            const Ref x = read_as(f, real, TOOL_FROM, plus(f, item_at(f, point, 3 * size), side % 3 * size));
            kernel_put(f, bound, scalar_binary(f, op, kernel_get(f, bound), x));
        }
        scalar_else(f, branch);
        const Ref children = plus(f, item_at(f, node, 12 * size), side * size);
        const Ref left = load_as(f, real, TOOL_TO, children),
                  right = load_as(f, real, TOOL_TO, plus(f, children, 6 * size));
        kernel_put(f, bound, scalar_binary(f, op, left, right));
        scalar_end_if(f, branch);
        store(f, TOOL_TO, plus(f, item_at(f, node, 6 * size), side * size), kernel_get(f, bound));
    }
}

/* ---- Reducing. Reals are taken apart as ints, so sums are exact on a device without doubles too. ---- */

typedef struct {
    Ref exponent, fraction, fraction_bits;
    Ref is_finite, is_nan;
} RealParts;

static RealParts take_apart(ScalarFunction *f, Ref term, Ref is_double)
{
    RealParts parts = {.fraction_bits = scalar_select(f, is_double, i64(f, 52), i64(f, 32 + FLOAT_FRACTION_BITS))};
    parts.exponent = scalar_binary(f, OP_SHR, masked(f, term, INT64_MAX), parts.fraction_bits);
    parts.fraction = both(f, term, plus(f, scalar_binary(f, OP_SHL, i64(f, 1), parts.fraction_bits), -1));
    parts.is_finite = below(f, parts.exponent, scalar_select(f, is_double, i64(f, 0x7FF), i64(f, 0xFF)));
    parts.is_nan = both(f, negation(f, parts.is_finite), is_positive(f, parts.fraction));
    return parts;
}

static Ref partial_at(ScalarFunction *f, Ref item, Ref word)
{
    return times(f, add(f, mul(f, wide(f, word), wide(f, int_value(f, TOOL_ITEMS))), wide(f, item)), 8);
}

/* As exact_add does. */
static void add_exactly(ScalarFunction *f, Ref item, Ref term, RealParts parts, Ref is_double)
{
    enum { FLOAT_POSITION = 1074 - 149 - 32 }; /* of the lowest bit of a float's word, above the least double */
    const Ref is_normal = wide(f, is_positive(f, parts.exponent));
    const Ref mantissa = either(f, parts.fraction, scalar_binary(f, OP_SHL, is_normal, parts.fraction_bits));
    const Ref position =
        add(f, sub(f, parts.exponent, is_normal), scalar_select(f, is_double, i64(f, 0), i64(f, FLOAT_POSITION)));
    const Ref shift = masked(f, position, 31), upper = scalar_binary(f, OP_SHR, mantissa, sub(f, i64(f, 32), shift));
    const Ref digits[] = {masked(f, scalar_binary(f, OP_SHL, mantissa, shift), UINT32_MAX),
                          masked(f, upper, UINT32_MAX), shift_down(f, upper, 32)};
    for (uint32_t n = 0; n < COUNT_OF(digits); n++) {
        const Ref at = partial_at(f, item, plus(f, shift_down(f, position, 5), n));
        const Ref sum = load_as(f, SCALAR_I64, TOOL_TO, at);
        store(f, TOOL_TO, at, scalar_select(f, is_negative(f, term), sub(f, sum, digits[n]), add(f, sum, digits[n])));
    }
}

static Ref combine(ScalarFunction *f, Ref total, Ref term, RealParts parts)
{
    const Ref kind = int_value(f, FOLD_KIND), is_real = is_positive(f, int_value(f, FOLD_REAL_BYTES));
    const Ref a = scalar_select(f, is_real, ordered(f, total), total);
    const Ref b = scalar_select(f, is_real, ordered(f, term), term);
    const Ref wants_least = either(f, is(f, kind, REDUCE_MIN), is(f, kind, REDUCE_ALL));
    const Ref is_better = scalar_select(f, wants_least, below(f, b, a), below(f, a, b));
    const Ref extreme = scalar_select(f, both(f, is_better, negation(f, both(f, is_real, parts.is_nan))), term, total);
    return scalar_select(f, is(f, kind, REDUCE_SUM), add(f, total, term),
                         scalar_select(f, is(f, kind, REDUCE_PRODUCT), mul(f, total, term), extreme));
}

static void fold_terms(ScalarFunction *f, Ref item)
{
    const Ref real_bytes = int_value(f, FOLD_REAL_BYTES), is_double = is(f, real_bytes, 8);
    const Ref is_exact = both(f, is_positive(f, real_bytes), is(f, int_value(f, FOLD_KIND), REDUCE_SUM));
    const Ref digits = scalar_select(f, is_exact, i32(f, FOLD_DIGITS), i32(f, 0)), rows = int_value(f, FOLD_ROWS);
    kernel_for (f, digit, i32(f, 0), digits)
        store(f, TOOL_TO, partial_at(f, item, digit), i64(f, 0));
    const Local total = kernel_local(f, kernel_value(f, SCALAR_I64, FOLD_IDENTITY));

    const Ref loop = scalar_loop(f, below(f, item, rows)), row = scalar_carry(f, loop, item);
    const Ref at = row_word_at(f, row, int_value(f, FOLD_ROW_WORDS), i32(f, WORD_STATUS));
    kernel_when (f, is_in_set(f, read_as(f, SCALAR_I32, TOOL_EXTRA, at), int_value(f, FOLD_SET))) {
        const Ref number = add(f, kernel_value(f, SCALAR_I64, FOLD_FIRST_TERM), wide(f, row));
        const Ref term = read_as(f, SCALAR_I64, TOOL_FROM, times(f, number, 8)), before = kernel_get(f, total);
        const RealParts parts = take_apart(f, term, is_double);
        kernel_when (f, both(f, is_exact, parts.is_finite))
            add_exactly(f, item, term, parts, is_double);
        const Ref infinity = scalar_select(f, is_negative(f, term), i64(f, SAW_MINUS_INFINITY), i64(f, SAW_INFINITY));
        const Ref seen =
            scalar_select(f, parts.is_finite, i64(f, 0), scalar_select(f, parts.is_nan, i64(f, SAW_NAN), infinity));
        kernel_put(f, total, scalar_select(f, is_exact, either(f, before, seen), combine(f, before, term, parts)));
    }
    const Ref next = add(f, row, int_value(f, TOOL_ITEMS));
    scalar_set_next(f, row, next);
    scalar_end_loop(f, loop, below(f, next, rows));
    store(f, TOOL_TO, partial_at(f, item, digits), kernel_get(f, total));
}

/* ---- Collecting garbage ---- */

static void move_sequence(ScalarFunction *f, Ref from, Ref words, Ref start, Ref units)
{
    const Ref block = item_at(f, start, POOL_UNIT), to = plus(f, block, POOL_UNIT);
    store(f, TOOL_TO, plus(f, block, HEADER_FRONT), i32(f, UNIT_WORDS));
    store(f, TOOL_TO, plus(f, block, HEADER_BACK), plus(f, words, UNIT_WORDS));
    store(f, TOOL_TO, plus(f, block, HEADER_WORDS_AT), times(f, units, UNIT_WORDS));
    kernel_for (f, n, i32(f, 0), words) {
        const Ref at = item_at(f, n, WORD_BYTES);
        store(f, TOOL_TO, add(f, to, at), read_as(f, SCALAR_I32, TOOL_FROM, add(f, from, at)));
    }
}

static void collect(ScalarFunction *f, Ref item)
{
    const Ref owner = add(f, int_value(f, COLLECT_FIRST_OWNER), item), row_size = int_value(f, COLLECT_ROW_WORDS);
    const Ref is_row = is_positive(f, row_size), word = kernel_value(f, SCALAR_I64, COLLECT_WORD);
    const Ref moves = kernel_value(f, SCALAR_BOOL, COLLECT_MOVES);
    Ref at[4], fields[4]; /* of the Sequence */
    for (uint32_t n = 0; n < COUNT_OF(at); n++) {
        const Ref plain = add(f, mul(f, wide(f, owner), wide(f, int_value(f, COLLECT_STRIDE))), plus(f, word, n));
        at[n] =
            scalar_select(f, is_row, row_word_at(f, owner, row_size, plus(f, word, n)), times(f, plain, WORD_BYTES));
        fields[n] = load_as(f, SCALAR_I32, TOOL_EXTRA, at[n]);
    }
    const Ref status = load_as(f, SCALAR_I32, TOOL_EXTRA,
                               scalar_select(f, is_row, row_word_at(f, owner, row_size, i32(f, WORD_STATUS)), at[0]));
    const Ref offset = from_words(f, SCALAR_I64, fields),
              words = mul(f, fields[2], int_value(f, COLLECT_ELEMENT_WORDS));
    const Ref is_dropped = either(f, is(f, fields[2], 0), both(f, is_row, is(f, status, STRAND_DEAD)));
    const Ref branch = scalar_if(f, is_dropped);
    for (uint32_t n = 0; n < COUNT_OF(at); n++)
        store(f, TOOL_EXTRA, at[n], i32(f, 0));
    scalar_else(f, branch);
    kernel_when (f, at_most(f, item_at(f, int_value(f, COLLECT_HOST_END), POOL_UNIT), offset)) {
        const Ref units = quotient(f, plus(f, words, 2 * UNIT_WORDS - 1), i32(f, UNIT_WORDS));
        const Ref start = kernel_atomic(f, ATOMIC_ADD, TOOL_COUNTERS, COUNTER(f, pool_top), units);
        kernel_when (f, is_negative(f, add(f, start, units)))
            kernel_atomic(f, ATOMIC_OR, TOOL_COUNTERS, COUNTER(f, overflows), i32(f, FULL_POOL));
        kernel_when (f, moves) {
            move_sequence(f, offset, words, start, units);
            const Ref moved = item_at(f, plus(f, start, 1), POOL_UNIT);
            store(f, TOOL_EXTRA, at[0], word_of(f, moved, 0));
            store(f, TOOL_EXTRA, at[1], word_of(f, moved, 1));
            store(f, TOOL_EXTRA, at[3], i32(f, UNIT_WORDS));
        }
    }
    scalar_end_if(f, branch);
}

ScalarKernel build_tool(ScalarFunction *f, KernelKind kind, ScalarType real)
{
    const Ref item = kernel_item(f);
    kernel_when (f, below(f, item, int_value(f, TOOL_ITEMS))) {
        switch (kind) {
        case KERNEL_KEYS: make_keys(f, item, real); break;
        case KERNEL_MERGE: merge_runs(f, item); break;
        case KERNEL_GATHER: gather_rows(f, item); break;
        case KERNEL_FIT: fit_box(f, item, real); break;
        case KERNEL_FOLD: fold_terms(f, item); break;
        default: collect(f, item);
        }
    }
    return (ScalarKernel){f, {TOOL_BUFFERS, TOOL_VALUES}};
}
