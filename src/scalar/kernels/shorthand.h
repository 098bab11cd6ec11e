/* Short forms for the files of this folder, which write whole algorithms in the scalar IR. */
#pragma once

#include <stddef.h>

#include "base/device_module.h"
#include "scalar/kernels/kernel.h"

static inline Ref i32(ScalarFunction *f, int64_t value) { return scalar_int(f, SCALAR_I32, value); }
static inline Ref i64(ScalarFunction *f, int64_t value) { return scalar_int(f, SCALAR_I64, value); }
static inline Ref like(ScalarFunction *f, Ref other, int64_t value)
{
    return scalar_int(f, scalar_type(f, other), value);
}
static inline Ref wide(ScalarFunction *f, Ref a) { return scalar_convert(f, SCALAR_I64, a); }
static inline Ref narrow(ScalarFunction *f, Ref a) { return scalar_convert(f, SCALAR_I32, a); }

#define BINARY(name, op)                                                                                               \
    static inline Ref name(ScalarFunction *f, Ref a, Ref b) { return scalar_binary(f, op, a, b); }
#define WITH_INT(name, op)                                                                                             \
    static inline Ref name(ScalarFunction *f, Ref a, int64_t b) { return scalar_binary(f, op, a, like(f, a, b)); }
BINARY(add, OP_ADD)
BINARY(sub, OP_SUB)
BINARY(mul, OP_MUL)
BINARY(quotient, OP_DIV)
BINARY(rest, OP_REM)
BINARY(lesser, OP_MIN)
BINARY(greater, OP_MAX)
BINARY(below, OP_LT)
BINARY(at_most, OP_LE)
BINARY(equal, OP_EQ)
BINARY(both, OP_AND)
BINARY(either, OP_OR)
BINARY(differing, OP_XOR)
WITH_INT(plus, OP_ADD)
WITH_INT(times, OP_MUL)
WITH_INT(masked, OP_AND)
WITH_INT(shift_up, OP_SHL)
WITH_INT(shift_down, OP_SHR)
WITH_INT(is, OP_EQ)
#undef BINARY
#undef WITH_INT

static inline Ref negation(ScalarFunction *f, Ref a) { return scalar_unary(f, OP_NOT, a); }
static inline Ref is_positive(ScalarFunction *f, Ref a) { return below(f, scalar_number(f, scalar_type(f, a), 0), a); }
static inline Ref is_negative(ScalarFunction *f, Ref a) { return below(f, a, scalar_number(f, scalar_type(f, a), 0)); }
static inline Ref is_finite(ScalarFunction *f, Ref a)
{
    return below(f, scalar_unary(f, OP_ABS, a), scalar_number(f, scalar_type(f, a), __builtin_inf()));
}

static inline Ref int_value(ScalarFunction *f, uint32_t number) { return kernel_value(f, SCALAR_I32, number); }

/* The byte offset of item `index`. */
static inline Ref item_at(ScalarFunction *f, Ref index, int64_t size) { return times(f, wide(f, index), size); }

static inline Ref read_as(ScalarFunction *f, ScalarType type, uint32_t buffer, Ref offset)
{
    return kernel_read(f, type, buffer, kernel_stored_type(type), offset);
}

static inline Ref load_as(ScalarFunction *f, ScalarType type, uint32_t buffer, Ref offset)
{
    return kernel_load(f, type, buffer, kernel_stored_type(type), offset);
}

static inline void store(ScalarFunction *f, uint32_t buffer, Ref offset, Ref value)
{
    kernel_store(f, buffer, kernel_stored_type(scalar_type(f, value)), offset, value);
}

/* The byte offset of a word of a row. */
static inline Ref row_word_at(ScalarFunction *f, Ref row, Ref words, Ref word)
{
    const Ref lane = masked(f, row, BLOCK_ROWS - 1);
    const Ref first = add(f, mul(f, wide(f, sub(f, row, lane)), wide(f, words)), wide(f, lane));
    return add(f, times(f, first, WORD_BYTES), item_at(f, word, BLOCK_ROWS * WORD_BYTES));
}

/* An 8-byte scalar is moved as two words, since only they are sure to be aligned. */
static inline uint32_t words_of(ScalarType type) { return scalar_bytes(type) / WORD_BYTES; }

static inline Ref word_of(ScalarFunction *f, Ref value, uint32_t n)
{
    const ScalarType type = scalar_type(f, value);
    if (words_of(type) == 1)
        return type == SCALAR_BOOL ? narrow(f, value) : scalar_bitcast(f, SCALAR_I32, value);
    return narrow(f, shift_down(f, scalar_bitcast(f, SCALAR_I64, value), 32 * n));
}

static inline Ref from_words(ScalarFunction *f, ScalarType type, const Ref *words)
{
    if (words_of(type) == 1)
        return type == SCALAR_BOOL ? negation(f, is(f, words[0], 0)) : scalar_bitcast(f, type, words[0]);
    const Ref low = masked(f, wide(f, words[0]), UINT32_MAX);
    return scalar_bitcast(f, type, either(f, shift_up(f, wide(f, words[1]), 32), low));
}

static inline Ref read_words(ScalarFunction *f, ScalarType type, uint32_t buffer, Ref offset, int64_t stride)
{
    Ref words[2] = {0};
    for (uint32_t n = 0; n < words_of(type); n++)
        words[n] = read_as(f, SCALAR_I32, buffer, plus(f, offset, n * stride));
    return from_words(f, type, words);
}

static inline void store_words(ScalarFunction *f, uint32_t buffer, Ref offset, int64_t stride, Ref value)
{
    for (uint32_t n = 0; n < words_of(scalar_type(f, value)); n++)
        store(f, buffer, plus(f, offset, n * stride), word_of(f, value, n));
}

#define COUNTER(f, name) i32(f, offsetof(Counters, name))

static inline Ref is_in_set(ScalarFunction *f, Ref status, Ref set)
{
    return either(f, both(f, is(f, status, STRAND_ACTIVE), negation(f, is(f, set, SET_STABLE))),
                  both(f, is(f, status, STRAND_STABLE), negation(f, is(f, set, SET_ACTIVE))));
}
