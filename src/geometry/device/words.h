/* What the builders of the kernels share. */
#pragma once

#include "geometry/device/kernels.h"
#include "scalar/kernels/shorthand.h"

static inline Ref own_item(ScalarFunction *f) { return add(f, int_value(f, FIRST_ITEM), kernel_item(f)); }
static inline Ref has_work(ScalarFunction *f) { return below(f, own_item(f), int_value(f, END_ITEM)); }
static inline ScalarKernel finished(ScalarFunction *f) { return (ScalarKernel){f, {BUFFER_COUNT, VALUE_COUNT}}; }

static inline Ref flag_value(ScalarFunction *f, uint32_t number) { return kernel_value(f, SCALAR_BOOL, number); }
static inline Ref size_of(ScalarFunction *f, uint32_t axis) { return int_value(f, SIZE_X + axis); }
static inline Ref is_nonzero(ScalarFunction *f, Ref a) { return negation(f, is(f, a, 0)); }
static inline Ref or_zero(ScalarFunction *f, Ref condition, Ref a)
{
    return scalar_select(f, condition, a, like(f, a, 0));
}

static inline Ref read_int(ScalarFunction *f, BufferRole buffer, Ref index)
{
    return read_as(f, SCALAR_I32, buffer, item_at(f, index, sizeof(int32_t)));
}

static inline void store_int(ScalarFunction *f, BufferRole buffer, Ref index, Ref value)
{
    store(f, buffer, item_at(f, index, sizeof(int32_t)), value);
}

/* Returns what it was. */
static inline Ref advance(ScalarFunction *f, Local counter, Ref amount)
{
    const Ref old = kernel_get(f, counter);
    kernel_put(f, counter, add(f, old, amount));
    return old;
}

/* ---- Bits ---- */

/* Drivers know this for the one instruction that it is. */
static inline Ref bit_count(ScalarFunction *f, Ref bits)
{
    const Ref twos = sub(f, bits, masked(f, shift_down(f, bits, 1), 0x55555555));
    const Ref fours = add(f, masked(f, twos, 0x33333333), masked(f, shift_down(f, twos, 2), 0x33333333));
    return shift_down(f, times(f, masked(f, add(f, fours, shift_down(f, fours, 4)), 0x0F0F0F0F), 0x01010101), 24);
}

/* `bit` has one bit set. */
static inline Ref bits_below(ScalarFunction *f, Ref bits, Ref bit)
{
    return bit_count(f, both(f, bits, plus(f, bit, -1)));
}
static inline Ref place_of(ScalarFunction *f, Ref bit) { return bit_count(f, plus(f, bit, -1)); }
static inline Ref has_bit(ScalarFunction *f, Ref bits, Ref bit) { return is_nonzero(f, both(f, bits, bit)); }

/* Builds its block in a loop over the set bits, lowest first. `bit` has only that one. */
#define each_bit(f, bit, bits)                                                                                         \
    for (Ref bit##_left = begin_bits(f, bits), bit = both(f, bit##_left, scalar_unary(f, OP_NEG, bit##_left)); bit;    \
         end_bits(f, bit##_left, bit), bit = 0)

static inline Ref begin_bits(ScalarFunction *f, Ref bits)
{
    return scalar_carry(f, scalar_loop(f, is_nonzero(f, bits)), bits);
}

static inline void end_bits(ScalarFunction *f, Ref left, Ref bit)
{
    const Ref next = differing(f, left, bit);
    scalar_set_next(f, left, next);
    scalar_end_loop(f, scalar_node(f, left).args[0], is_nonzero(f, next));
}

/* ---- Words ---- */

typedef struct {
    Ref number, row, in_row;
    Ref at[3]; /* its first sample */
} Word;

static inline Word word_numbered(ScalarFunction *f, Ref number)
{
    const Ref words = int_value(f, ROW_WORDS), row = quotient(f, number, words), z = quotient(f, row, size_of(f, 1));
    const Ref in_row = sub(f, number, mul(f, row, words));
    return (Word){number, row, in_row, {times(f, in_row, WORD_SAMPLES), sub(f, row, mul(f, z, size_of(f, 1))), z}};
}

/* Its bits for the first `count` samples of the row. */
static inline Ref leading_bits(ScalarFunction *f, Word word, Ref count)
{
    const Ref left = greater(f, sub(f, count, word.at[0]), i32(f, 0));
    const Ref some = plus(f, scalar_binary(f, OP_SHL, i32(f, 1), masked(f, left, WORD_SAMPLES - 1)), -1);
    return scalar_select(f, below(f, left, i32(f, WORD_SAMPLES)), some, i32(f, -1));
}

/* Its bits that have a neighbour along x. */
static inline Ref inner_bits(ScalarFunction *f, Word word) { return leading_bits(f, word, plus(f, size_of(f, 0), -1)); }

static inline Ref has_next(ScalarFunction *f, Word word, uint32_t axis)
{
    return below(f, plus(f, word.at[axis], 1), size_of(f, axis));
}

static inline Ref has_cells(ScalarFunction *f, Word word, uint32_t dim)
{
    return dim == 2 ? has_next(f, word, 1) : both(f, has_next(f, word, 1), has_next(f, word, 2));
}

/* How many rows further on that corner of a cell is. Past the grid, a row stands in for its neighbour. */
static inline Ref rows_to(ScalarFunction *f, Word word, unsigned corner)
{
    return add(f, corner & 2 ? or_zero(f, has_next(f, word, 1), i32(f, 1)) : i32(f, 0),
               corner & 4 ? or_zero(f, has_next(f, word, 2), size_of(f, 1)) : i32(f, 0));
}

static inline Ref word_at_corner(ScalarFunction *f, Word word, unsigned corner)
{
    return add(f, word.number, mul(f, rows_to(f, word, corner), int_value(f, ROW_WORDS)));
}

/* For each of the word's cells, the bit of that corner. */
static inline Ref corner_bits(ScalarFunction *f, BufferRole buffer, Word word, unsigned corner)
{
    const Ref number = word_at_corner(f, word, corner), own = read_int(f, buffer, number);
    if (!(corner & 1))
        return own;
    return either(f, shift_down(f, own, 1), shift_up(f, read_int(f, buffer, plus(f, number, 1)), WORD_SAMPLES - 1));
}

/* `op` of those of all corners. */
static inline Ref fold_corners(ScalarFunction *f, Op op, BufferRole buffer, Word word, uint32_t dim)
{
    Ref bits = corner_bits(f, buffer, word, 0);
    for (unsigned corner = 1; corner < 1U << dim; corner++)
        bits = scalar_binary(f, op, bits, corner_bits(f, buffer, word, corner));
    return bits;
}

/* Stores a site for each of `bits`, as the points from `first` on. */
static inline void list_sites(ScalarFunction *f, Word word, Ref bits, unsigned step, Ref first)
{
    const Local next = kernel_local(f, sub(f, first, int_value(f, FIRST_POINT)));
    each_bit (f, bit, bits) {
        const Ref site[] = {add(f, word.at[0], place_of(f, bit)), word.at[1], word.at[2], i32(f, step)};
        const Ref start = times(f, wide(f, advance(f, next, i32(f, 1))), COUNT_OF(site));
        for (uint32_t i = 0; i < COUNT_OF(site); i++)
            store_int(f, SITES, plus(f, start, i), site[i]);
    }
}

/* The number in SUBJECT of sample `x` of a row. */
static inline Ref sample_number(ScalarFunction *f, Ref row, Ref x)
{
    const Ref number = add(f, mul(f, wide(f, row), wide(f, size_of(f, 0))), wide(f, x));
    return sub(f, number, kernel_value(f, SCALAR_I64, WINDOW));
}

static inline Ref read_sample(ScalarFunction *f, ScalarType type, SampleType sample, Ref number)
{
    return kernel_read(f, type, SUBJECT, sample, times(f, number, sample_bytes(sample)));
}
