/* How samples reach the lanes. The unit of loading is a run of adjacent scalars from one row, never a single sample.
 *
 * With runs of length k, one vector holds the runs of lanes i, i + k, i + 2k, ..., so k vectors cover all lanes, and
 * transposing each k×k block gives one vector for each scalar of the run. */
#include <stddef.h>

#include "llvm-backend/emitter.h"
#include "scalar/probe.h"

typedef struct {
    Emitter *e;
    Ref ref;
    const Node *node;
    const Convolution *convolution;
    const ImageFormat *format;
    uint32_t image, sample_size;
    uint32_t run; /* in scalars if rows are summed, otherwise in words */

    /* Lane l's footprint starts at base + spilled_offsets[l]. `steps` are the strides, from the fastest axis on. */
    Value base, steps[MAX_DIM];
    LLVMTypeRef offset_type;
    Value spilled_offsets, spilled_weights;
} Loads;

/* The last run of a long row overlaps the one before it, so only a row shorter than a run is read past its end. */
static uint32_t run_start(uint32_t index, uint32_t run, uint32_t length)
{
    const uint32_t start = index / run * run;
    return start + run > length && length >= run ? length - run : start;
}

/* ---- Where the footprints are ---- */

static Value byte_stride(const Loads *p, uint32_t level)
{
    const size_t offset = offsetof(ImageView, strides) + p->format->axes[level] * sizeof(int64_t);
    return load_fixed(p->e, p->e->i64, image_view(p->e, p->image), (int64_t)offset);
}

static void spill_offsets(Loads *p, Value offsets)
{
    p->offset_type = LLVMTypeOf(extract(p->e, LLVMConstNull(LLVMTypeOf(offsets)), 0));
    p->spilled_offsets = stack_space(p->e, LLVMTypeOf(offsets), 1);
    LLVMBuildStore(p->e->builder, offsets, p->spilled_offsets);
}

/* The runtime copies all footprints, and the same code reads the copies, so the two paths round alike. */
static Value copy_if_unsafe(Loads *p, Value offsets)
{
    Emitter *e = p->e;
    const Convolution *c = p->convolution;
    LLVMBasicBlockRef direct = current_block(e), copy = new_block(e, "border"), ready = new_block(e, "load");
    branch_rarely(e, any_lane(e, LLVMBuildAnd(e->builder, operand(e, p->node, CONVOLVE_UNSAFE), e->mask, "")), copy,
                  ready);
    enter_block(e, copy);
    for (uint32_t axis = 0; axis < c->dim; axis++)
        store_cell(e, axis, operand(e, p->node, CONVOLVE_POSITION + axis));
    call_service(e, SERVICE_FOOTPRINT, c->site);
    Value footprints = load_fixed(e, e->pointer, e->context, offsetof(Context, footprints));
    LLVMBuildBr(e->builder, ready);

    enter_block(e, ready);
    p->base = phi_from(e, p->base, direct);
    phi_add(p->base, footprints, copy);
    int64_t dense = (int64_t)c->row_length * p->sample_size;
    for (uint32_t level = 1; level < c->dim; level++, dense *= c->taps) {
        p->steps[level] = phi_from(e, p->steps[level], direct);
        phi_add(p->steps[level], int64(e, dense), copy);
    }
    Value blocks = LLVMConstNull(LLVMTypeOf(offsets));
    for (uint32_t lane = 0; lane < e->lanes; lane++)
        blocks = insert(e, blocks, ints_like(e, extract(e, blocks, 0), lane * dense), lane);
    offsets = phi_from(e, offsets, direct);
    phi_add(offsets, blocks, copy);
    return offsets;
}

/* Lanes that do not run read the image's first footprint, which exists if any lane's does. */
static void locate(Loads *p)
{
    Emitter *e = p->e;
    p->base = load_fixed(e, e->pointer, image_view(e, p->image), offsetof(ImageView, data));
    for (uint32_t level = 1; level < p->convolution->dim; level++)
        p->steps[level] = byte_stride(p, level);
    Value offsets = keep_where(e, e->mask, operand(e, p->node, CONVOLVE_OFFSET));
    const bool is_safe = scalar_equals(e->schedule.f, p->node->args[CONVOLVE_UNSAFE], false);
    spill_offsets(p, is_safe ? offsets : copy_if_unsafe(p, offsets));
}

/* Through memory, because a load is cheaper than taking a lane out of a register. */
static Value spilled_lane(Emitter *e, LLVMTypeRef type, Value vector, Value lane)
{
    Value load = LLVMBuildLoad2(e->builder, type, LLVMBuildGEP2(e->builder, type, vector, &lane, 1, ""), "");
    LLVMSetVolatile(load, e->lanes > 1 && LLVMIsConstant(lane));
    return load;
}

static Value lane_offset(const Loads *p, Value lane)
{
    Value offset = spilled_lane(p->e, p->offset_type, p->spilled_offsets, lane);
    return LLVMBuildSExtOrBitCast(p->e->builder, offset, p->e->i64, "");
}

static Value step_by(const Loads *p, Value pointer, uint32_t level, uint32_t taps)
{
    Emitter *e = p->e;
    return taps ? offset_by(e, pointer, LLVMBuildMul(e->builder, p->steps[level], int64(e, taps), "")) : pointer;
}

/* ---- Runs ---- */

static Value concatenate(Emitter *e, Value *parts, uint32_t count)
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

static void transpose(Emitter *e, Value *vectors, uint32_t run)
{
    const bool by_fours = run >= 4 && LLVMGetTypeKind(LLVMGetElementType(LLVMTypeOf(vectors[0]))) == LLVMFloatTypeKind;
    for (uint32_t bit = run / 2; bit >= (by_fours ? 4 : 1); bit /= 2)
        swap_bit(e, vectors, run, bit);
    for (uint32_t i = 0; by_fours && i < run; i += 4)
        transpose_fours(e, vectors + i);
}

static LLVMTypeRef sample_type(const Loads *p)
{
    if (p->format->sample >= SAMPLE_F32)
        return element_type(p->e, p->format->sample == SAMPLE_F32 ? SCALAR_F32 : SCALAR_F64);
    return LLVMIntTypeInContext(p->e->llvm, 8 * p->sample_size);
}

static bool is_signed(const Loads *p) { return p->format->sample % 2 == 0; }

static Value to_reals(const Loads *p, Value samples, bool as_signed)
{
    LLVMTypeRef type = vector_of(p->e->real, element_count(samples));
    if (p->format->sample >= SAMPLE_F32)
        return LLVMBuildFPCast(p->e->builder, samples, type, "");
    return (as_signed ? LLVMBuildSIToFP : LLVMBuildUIToFP)(p->e->builder, samples, type, "");
}

/* ---- Whole footprints: rows come across in words, and small samples are unpacked afterwards ---- */

static uint32_t word_size(const Loads *p) { return word_bytes(p->sample_size, p->e->lanes); }

static Value unpack(const Loads *p, Value words, uint32_t place)
{
    Emitter *e = p->e;
    if (word_size(p) == p->sample_size)
        return to_reals(p, LLVMBuildBitCast(e->builder, words, vector_of(sample_type(p), e->lanes), ""), is_signed(p));
    const uint32_t bits = 8 * p->sample_size;
    words = LLVMBuildBitCast(e->builder, words, lanes_of(e, SCALAR_I32), "");
    words = LLVMBuildShl(e->builder, words, ints_like(e, words, 32 - bits * (place + 1)), "");
    words = (is_signed(p) ? LLVMBuildAShr : LLVMBuildLShr)(e->builder, words, ints_like(e, words, 32 - bits), "");
    return to_reals(p, words, true);
}

static void load_words(const Loads *p, Value start, const Value *offsets, Value *words)
{
    Emitter *e = p->e;
    LLVMTypeRef word = e->lanes == 1 ? sample_type(p) : element_type(e, word_size(p) == 8 ? SCALAR_F64 : SCALAR_F32);
    /* LLVM moves a pair of words best as one double. */
    LLVMTypeRef type =
        p->run * word_size(p) == 8 && e->lanes > 1 ? element_type(e, SCALAR_F64) : vector_of(word, p->run);
    for (uint32_t i = 0; i < p->run; i++) {
        Value runs[MAX_LANES] = {0};
        for (uint32_t group = 0; group < e->lanes / p->run; group++)
            runs[group] = load_at(e, type, offset_by(e, start, offsets[i + group * p->run]), 0);
        words[i] = LLVMBuildBitCast(e->builder, concatenate(e, runs, e->lanes / p->run), vector_of(word, e->lanes), "");
    }
    transpose(e, words, p->run);
}

static void load_footprints(Loads *p)
{
    Emitter *e = p->e;
    const Convolution *c = p->convolution;
    const uint32_t per_word = word_size(p) / p->sample_size, row_words = (c->row_length + per_word - 1) / per_word;
    locate(p);
    Value offsets[MAX_LANES];
    for (uint32_t lane = 0; lane < e->lanes; lane++)
        offsets[lane] = lane_offset(p, int32(e, lane));

    uint32_t rows = 1;
    for (uint32_t level = 1; level < c->dim; level++)
        rows *= c->taps;
    Value *words = arena_array(e->arena, Value, (size_t)rows * row_words);
    list_each (result, e->schedule.parts[p->ref]) {
        const uint32_t number = (uint32_t)e->nodes[*result].immediate, row = number / c->row_length;
        const uint32_t scalar = number % c->row_length, first = run_start(scalar / per_word, p->run, row_words);
        Value *row_of_words = words + (size_t)row * row_words;
        if (!row_of_words[scalar / per_word]) {
            Value start = offset_by(e, p->base, int64(e, (int64_t)first * word_size(p))), loaded[MAX_LANES];
            for (uint32_t level = 1, rest = row; level < c->dim; level++, rest /= c->taps)
                start = step_by(p, start, level, rest % c->taps);
            load_words(p, start, offsets, loaded);
            for (uint32_t i = 0; i < p->run && first + i < row_words; i++)
                row_of_words[first + i] = loaded[i];
        }
        e->values[*result] = unpack(p, row_of_words[scalar / per_word], scalar % per_word);
    }
}

/* ---- Sums of rows: contracted while each row is still a short vector, and transposed once ---- */

/* The lanes i, i + run, ... for one i. */
typedef struct {
    const Loads *loads;
    Value lanes[MAX_LANES];
    uint32_t count;
    Value *weights; /* by operand, each lane's repeated along its run */
} Group;

static Value group_weight(const Group *g, uint32_t operand_number)
{
    const Loads *p = g->loads;
    Emitter *e = p->e;
    Value *weight = &g->weights[operand_number];
    if (*weight)
        return *weight;
    Value index = int32(e, operand_number);
    Value vector = LLVMBuildGEP2(e->builder, vector_of(e->real, e->lanes), p->spilled_weights, &index, 1, "");
    for (uint32_t member = 0; member < g->count; member++) {
        Value own = splat(e, spilled_lane(e, e->real, vector, g->lanes[member]), e->lanes);
        uint32_t picks[MAX_LANES];
        for (uint32_t i = 0; i < e->lanes; i++)
            picks[i] = i / p->run == member ? e->lanes + i : i;
        *weight = member ? shuffle(e, *weight, own, picks, e->lanes) : own;
    }
    return *weight;
}

static Value load_runs(const Group *g, const Value *rows)
{
    const Loads *p = g->loads;
    Emitter *e = p->e;
    const uint32_t bytes = p->run * p->sample_size;
    LLVMTypeRef type =
        bytes <= 8 ? element_type(e, bytes == 8 ? SCALAR_F64 : SCALAR_F32) : vector_of(sample_type(p), p->run);
    Value runs[MAX_LANES] = {0};
    for (uint32_t member = 0; member < g->count; member++)
        runs[member] = load_at(e, type, rows[member], 0);
    Value samples =
        LLVMBuildBitCast(e->builder, concatenate(e, runs, g->count), vector_of(sample_type(p), e->lanes), "");
    return to_reals(p, samples, is_signed(p));
}

/* The first sum with the same orders as sum `n` on the axes up to `level`, whose partial sums it therefore shares. */
static uint32_t first_alike(const Loads *p, uint32_t n, uint32_t level)
{
    const Partial *sums = p->convolution->sums.items;
    for (uint32_t other = 0;; other++) {
        bool alike = true;
        for (uint32_t i = 1; i <= level; i++)
            alike &= sums[other].orders[p->format->axes[i]] == sums[n].orders[p->format->axes[i]];
        if (alike)
            return other;
    }
}

/* Contracts the axes from 1 to `level`, for every sum. */
static Value *contract(const Group *g, uint32_t level, const Value *starts)
{
    const Loads *p = g->loads;
    Emitter *e = p->e;
    const Convolution *c = p->convolution;
    const uint32_t axis = p->format->axes[level];
    Value *totals = arena_array(e->arena, Value, c->sums.count);
    for (uint32_t tap = 0; tap < c->taps; tap++) {
        Value rows[MAX_LANES];
        for (uint32_t member = 0; member < g->count; member++)
            rows[member] = step_by(p, starts[member], level, tap);
        Value row = level == 1 ? load_runs(g, rows) : NULL, *inner = row ? NULL : contract(g, level - 1, rows);
        for (uint32_t n = 0; n < c->sums.count; n++) {
            if (first_alike(p, n, level) < n) {
                totals[n] = totals[first_alike(p, n, level)];
                continue;
            }
            Value weight = group_weight(g, convolution_weights(c, axis, c->sums.items[n].orders[axis]) + tap);
            Value term = inner ? inner[n] : row;
            totals[n] = tap ? muladd(e, weight, term, totals[n]) : LLVMBuildFMul(e->builder, weight, term, "");
        }
    }
    return totals;
}

static Value total_address(const Loads *p, Value totals, uint32_t run_number, uint32_t sum, Value group)
{
    Emitter *e = p->e;
    Value first = int32(e, (int64_t)(run_number * p->convolution->sums.count + sum) * p->run);
    LLVMTypeRef type = vector_of(e->real, e->lanes);
    return LLVMBuildGEP2(e->builder, type, LLVMBuildGEP2(e->builder, type, totals, &first, 1, ""), &group, 1, "");
}

static void sum_group(const Loads *p, Value number, const bool *wanted_runs, Value totals)
{
    Emitter *e = p->e;
    const Convolution *c = p->convolution;
    Group g = {p, .count = e->lanes / p->run, .weights = arena_array(e->arena, Value, p->node->count)};
    Value footprints[MAX_LANES];
    for (uint32_t member = 0; member < g.count; member++) {
        g.lanes[member] = LLVMBuildAdd(e->builder, number, int64(e, (int64_t)member * p->run), "");
        footprints[member] = offset_by(e, p->base, lane_offset(p, g.lanes[member]));
    }
    for (uint32_t run = 0; run * p->run < c->row_length; run++) {
        if (!wanted_runs[run])
            continue;
        const int64_t start = run_start(run * p->run, p->run, c->row_length);
        Value starts[MAX_LANES];
        for (uint32_t member = 0; member < g.count; member++)
            starts[member] = offset_by(e, footprints[member], int64(e, start * p->sample_size));
        const Value *sums = contract(&g, c->dim - 1, starts);
        for (uint32_t n = 0; n < c->sums.count; n++)
            LLVMBuildStore(e->builder, sums[n], total_address(p, totals, run, n, number));
    }
}

/* A loop keeps the code small, and leaves out the groups in which no lane runs. */
static void sum_live_groups(const Loads *p, const bool *wanted_runs, Value totals)
{
    Emitter *e = p->e;
    LLVMBuilderRef builder = e->builder;
    Value groups = truth_to_word(e, e->mask);
    for (uint32_t half = e->lanes / 2; half >= p->run; half /= 2)
        groups = LLVMBuildOr(builder, groups, LLVMBuildLShr(builder, groups, int32(e, half), ""), "");
    groups = LLVMBuildZExt(builder, LLVMBuildAnd(builder, groups, int32(e, (1 << p->run) - 1), ""), e->i64, "");
    LLVMBasicBlockRef before = current_block(e), body = new_block(e, "rows"), after = new_block(e, "summed");
    LLVMBuildBr(builder, body);
    enter_block(e, body);
    Value left = phi_from(e, groups, before);
    sum_group(p, intrinsic(e, "llvm.cttz", (Value[]){left, LLVMConstAllOnes(e->i1)}, 2), wanted_runs, totals);
    Value rest = LLVMBuildAnd(builder, left, LLVMBuildSub(builder, left, int64(e, 1), ""), "");
    phi_add(left, rest, body);
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntNE, rest, int64(e, 0), ""), body, after);
    enter_block(e, after);
}

static void sum_rows(Loads *p)
{
    Emitter *e = p->e;
    const Convolution *c = p->convolution;
    const Refs results = e->schedule.parts[p->ref];
    LLVMTypeRef reals = vector_of(e->real, e->lanes);
    locate(p);
    p->spilled_weights = stack_space(e, reals, p->node->count);
    for (uint32_t i = CONVOLVE_POSITION + c->dim; i < p->node->count; i++)
        LLVMBuildStore(e->builder, operand(e, p->node, i),
                       LLVMBuildGEP2(e->builder, reals, p->spilled_weights, (Value[]){int32(e, i)}, 1, ""));

    const uint32_t runs = (c->row_length + p->run - 1) / p->run;
    bool *wanted_runs = arena_array(e->arena, bool, runs);
    list_each (result, results)
        wanted_runs[e->nodes[*result].immediate % c->row_length / p->run] = true;
    Value totals = stack_space(e, reals, runs * c->sums.count * p->run);
    sum_live_groups(p, wanted_runs, totals);

    Value *across = arena_array(e->arena, Value, (size_t)runs * c->sums.count * p->run);
    list_each (result, results) {
        const uint32_t number = (uint32_t)e->nodes[*result].immediate, sum = number / c->row_length;
        const uint32_t scalar = number % c->row_length, run = scalar / p->run;
        Value *block = across + ((size_t)run * c->sums.count + sum) * p->run;
        if (!block[0]) {
            for (uint32_t i = 0; i < p->run; i++)
                block[i] = LLVMBuildLoad2(e->builder, reals, total_address(p, totals, run, sum, int64(e, i)), "");
            transpose(e, block, p->run);
        }
        e->values[*result] = block[scalar - run_start(scalar, p->run, c->row_length)];
    }
}

void emit_convolve(Emitter *e, Ref ref)
{
    const Node *node = &e->nodes[ref];
    const Convolution *convolution = &e->schedule.f->convolutions.items[node->immediate];
    const uint32_t image = e->specialization->module->probes.items[convolution->site].image;
    const ImageFormat *format = &e->specialization->formats[image];
    Loads loads = {e, ref, node, convolution, format, image, sample_bytes(format->sample), convolution->run};
    (convolution->sums.count ? sum_rows : load_footprints)(&loads);
}

/* A block's bounds come across like a row of floats. */
void emit_bounds(Emitter *e, Ref ref)
{
    const Node *node = &e->nodes[ref];
    const uint32_t length = 2 * e->specialization->grids->sites[node->immediate].count;
    const Refs results = e->schedule.parts[ref];
    const ImageFormat floats = {SAMPLE_F32};
    Loads p = {e, .format = &floats, .sample_size = sizeof(float)};
    p.run = run_covering(results.count, e->lanes == 1 ? 1 : 4);
    Value blocks = operand(e, node, 0), offsets[MAX_LANES], words[2 * MAX_BOUNDED] = {0};
    /* In units of 8 bytes, which an address can scale. */
    spill_offsets(&p, LLVMBuildMul(e->builder, blocks, ints_like(e, blocks, length / 2), ""));
    for (uint32_t lane = 0; lane < e->lanes; lane++)
        offsets[lane] = LLVMBuildMul(e->builder, lane_offset(&p, int32(e, lane)), int64(e, 8), "");
    Value grid =
        load_fixed(e, e->pointer, e->context, (int64_t)(offsetof(Context, grids) + node->immediate * sizeof(void *)));
    list_each (result, results) {
        const uint32_t word = (uint32_t)e->nodes[*result].immediate, first = run_start(word, p.run, length);
        if (!words[word])
            load_words(&p, offset_by(e, grid, int64(e, (int64_t)(first * sizeof(float)))), offsets, words + first);
        e->values[*result] = LLVMBuildBitCast(e->builder, words[word], lanes_of(e, SCALAR_I32), "");
    }
}
