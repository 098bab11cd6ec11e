/* From samples to bits, and from counts to their sums. */
#include "geometry/device/words.h"

/* Reals are compared as ints, which needs no doubles and which no device flushes to zero. */
static Ref key_of(ScalarFunction *f, SampleType sample, Ref number, Ref *is_nan)
{
    const bool is_wide = sample_bytes(sample) == 8;
    const ScalarType type = is_wide ? SCALAR_I64 : SCALAR_I32;
    *is_nan = scalar_bool(f, false);
    if (sample < SAMPLE_F32)
        return read_sample(f, type, sample, number);
    const Ref bits = read_sample(f, type, kernel_stored_type(type), number);
    const Ref size = masked(f, bits, is_wide ? INT64_MAX : INT32_MAX);
    *is_nan = below(f, like(f, bits, is_wide ? 0x7FF0000000000000 : 0x7F800000), size);
    return scalar_select(f, is_negative(f, bits), scalar_unary(f, OP_NEG, size), size);
}

static Ref is_in_range(ScalarFunction *f, Ref key)
{
    const ScalarType type = scalar_type(f, key);
    const Ref sign = like(f, key, type == SCALAR_I64 ? INT64_MIN : INT32_MIN);
    return at_most(f, differing(f, sub(f, key, kernel_value(f, type, LEAST_KEY)), sign),
                   differing(f, kernel_value(f, type, KEY_SPAN), sign));
}

/* Neighbouring work-items read neighbouring runs of eight samples, so a warp uses all of each line that it fetches. */
ScalarKernel classify_kernel(Arena *arena, KernelForm form)
{
    ScalarFunction *f = scalar_function_new(arena, "classify");
    kernel_when (f, has_work(f)) {
        const Ref item = own_item(f), row_bytes = times(f, int_value(f, ROW_WORDS), sizeof(int32_t));
        const Ref row = quotient(f, item, row_bytes), first = times(f, sub(f, item, mul(f, row, row_bytes)), 8);
        const Ref last = plus(f, size_of(f, 0), -1);
        Ref bits = i32(f, 0), gaps = i32(f, 0);
        for (int i = 0; i < 8; i++) {
            const Ref x = plus(f, first, i), bit = or_zero(f, at_most(f, x, last), i32(f, 1 << i));
            Ref is_nan = 0;
            const Ref key = key_of(f, form.sample, sample_number(f, row, lesser(f, x, last)), &is_nan);
            bits = either(f, bits, or_zero(f, is_in_range(f, key), bit));
            gaps = either(f, gaps, or_zero(f, is_nan, bit));
        }
        kernel_store(f, BITS, SAMPLE_U8, item, or_zero(f, negation(f, flag_value(f, IS_EMPTY)), bits));
        kernel_when (f, both(f, flag_value(f, MARKS_GAPS), is_nonzero(f, gaps))) {
            kernel_store(f, GAPS, SAMPLE_U8, item, gaps);
            const Ref flag = mul(f, mul(f, size_of(f, 1), size_of(f, 2)), row_bytes);
            kernel_when (f, is(f, load_as(f, SCALAR_I32, GAPS, flag), 0))
                kernel_atomic(f, ATOMIC_OR, GAPS, flag, i32(f, 1));
        }
    }
    return finished(f);
}

/* A level has its counts and then their total, and the level above follows it. */
ScalarKernel scan_kernel(Arena *arena, KernelForm form)
{
    (void)form;
    ScalarFunction *f = scalar_function_new(arena, "scan");
    kernel_when (f, has_work(f)) {
        const Ref start = kernel_value(f, SCALAR_I64, LEVEL_START), count = int_value(f, LEVEL_COUNT);
        const Ref spreads = flag_value(f, SPREADS), end = plus(f, count, 1), first = times(f, own_item(f), SCAN_RADIX);
        const Ref upper = item_at(f, add(f, add(f, start, wide(f, end)), wide(f, own_item(f))), sizeof(int32_t));
        const Local sum = kernel_local(f, i32(f, 0));
        kernel_when (f, both(f, spreads, flag_value(f, HAS_UPPER_LEVEL)))
            kernel_put(f, sum, load_as(f, SCALAR_I32, SUBJECT, upper));
        kernel_for (f, i, first, lesser(f, plus(f, first, SCAN_RADIX), end)) {
            const Ref at = item_at(f, add(f, start, wide(f, i)), sizeof(int32_t)), before = kernel_get(f, sum);
            const Ref own = or_zero(f, below(f, i, count), load_as(f, SCALAR_I32, SUBJECT, at));
            kernel_when (f, spreads)
                store(f, SUBJECT, at, before);
            kernel_put(f, sum, add(f, before, lesser(f, own, sub(f, i32(f, INT32_MAX), before))));
        }
        kernel_when (f, negation(f, spreads))
            store(f, SUBJECT, upper, kernel_get(f, sum));
    }
    return (ScalarKernel){f, {SUBJECT + 1, VALUE_COUNT}};
}
