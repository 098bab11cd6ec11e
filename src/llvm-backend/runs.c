/* Bringing runs of adjacent scalars across to the lanes. */
#include "llvm-backend/loads.h"

Value concatenate(Emitter *e, Value *parts, uint32_t count)
{
    if (count > 1 && element_count(parts[0]) == 1) {
        Value whole = LLVMGetPoison(vector_of(LLVMTypeOf(parts[0]), count));
        for (uint32_t i = 0; i < count; i++)
            whole = insert(e, whole, parts[i], i);
        return whole;
    }
    static const uint32_t in_order[MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    for (; count > 1; count /= 2)
        for (size_t i = 0; i < count / 2; i++)
            parts[i] = shuffle(e, parts[2 * i], parts[2 * i + 1], in_order, 2 * element_count(parts[2 * i]));
    return parts[0];
}

/* Swaps bit `bit` of the vector's number with the same bit of the element's. */
static void swap_bit(Emitter *e, Value *vectors, uint32_t run, uint32_t bit)
{
    uint32_t low[MAX_LANES], high[MAX_LANES];
    for (uint32_t i = 0; i < e->lanes; i++) {
        low[i] = i & bit ? e->lanes + i - bit : i;
        high[i] = low[i] + bit;
    }
    for (uint32_t i = 0; i < run; i++) {
        if (i & bit)
            continue;
        Value a = vectors[i], b = vectors[i + bit];
        vectors[i] = shuffle(e, a, b, low, e->lanes);
        vectors[i + bit] = shuffle(e, a, b, high, e->lanes);
    }
}

/* A 4×4 block takes two rounds of interleaving, each a single instruction on every CPU. */
static void transpose_fours(Emitter *e, Value *v)
{
    static const uint32_t patterns[4][4] = {{0, 4, 1, 5}, {2, 6, 3, 7}, {0, 1, 4, 5}, {2, 3, 6, 7}};
    uint32_t picks[4][MAX_LANES];
    for (uint32_t n = 0; n < 4; n++)
        for (uint32_t i = 0; i < e->lanes; i++)
            picks[n][i] = i / 4 * 4 + patterns[n][i % 4] % 4 + patterns[n][i % 4] / 4 * e->lanes;
    Value pairs[4];
    for (size_t n = 0; n < 4; n++)
        pairs[n] = shuffle(e, v[n % 2 * 2], v[n % 2 * 2 + 1], picks[n / 2], e->lanes);
    for (size_t n = 0; n < 4; n++)
        v[n] = shuffle(e, pairs[n / 2 * 2], pairs[n / 2 * 2 + 1], picks[2 + n % 2], e->lanes);
}

void transpose(Emitter *e, Value *vectors, uint32_t run)
{
    const bool by_fours = run >= 4 && LLVMGetTypeKind(LLVMGetElementType(LLVMTypeOf(vectors[0]))) == LLVMFloatTypeKind;
    for (uint32_t bit = run / 2; bit >= (by_fours ? 4 : 1); bit /= 2)
        swap_bit(e, vectors, run, bit);
    for (uint32_t i = 0; by_fours && i < run; i += 4)
        transpose_fours(e, vectors + i);
}

Value lane_offset(Emitter *e, Value offsets, uint32_t lane)
{
    if (e->lanes == 1 || LLVMGetElementType(LLVMTypeOf(offsets)) == e->i64)
        return LLVMBuildSExtOrBitCast(e->builder, extract(e, offsets, lane), e->i64, "");
    /* Two at a time: this measured faster than single extractions, and than a trip through memory. */
    Value pair = extract(e, LLVMBuildBitCast(e->builder, offsets, vector_of(e->i64, e->lanes / 2), ""), lane / 2);
    return lane % 2 ? LLVMBuildAShr(e->builder, pair, int64(e, 32), "")
                    : LLVMBuildSExt(e->builder, LLVMBuildTrunc(e->builder, pair, e->i32, ""), e->i64, "");
}

void load_words(Emitter *e, LLVMTypeRef word, uint32_t run, Value start, const Value *offsets, Value *words)
{
    /* LLVM moves a pair of floats best as one double. */
    const bool is_pair = run == 2 && LLVMGetTypeKind(word) == LLVMFloatTypeKind;
    LLVMTypeRef type = is_pair ? element_type(e, SCALAR_F64) : vector_of(word, run);
    for (uint32_t i = 0; i < run; i++) {
        Value runs[MAX_LANES] = {0};
        for (uint32_t group = 0; group < e->lanes / run; group++)
            runs[group] = load_at(e, type, offset_by(e, start, offsets[i + group * run]), 0);
        words[i] = LLVMBuildBitCast(e->builder, concatenate(e, runs, e->lanes / run), vector_of(word, e->lanes), "");
    }
    transpose(e, words, run);
}
