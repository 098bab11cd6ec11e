/* Sums of rows: contracted while each row is still a short vector, and transposed once. */
#include <math.h>

#include "llvm-backend/loads.h"

/* Work is counted in runs that a group loads and adds. */
enum {
    MOST_UNROLLED = 8,     /* a loop over groups would cost as much as its body */
    LEAST_REMEMBERED = 48, /* a comparison with the last position costs next to nothing */
    MOST_IN_ONE_BLOCK = 256,
};

/* The lanes i, i + run, ... for one i, which is a constant or a loop's variable. */
typedef struct {
    const Loads *loads;
    uint32_t count;
    Value number;
    Value footprints[MAX_LANES];
    Value *weights;                        /* by operand, each lane's repeated along its run */
    Value spilled_weights, spilled_totals; /* in a loop */
} Group;

static uint32_t axis_at(const Loads *p, uint32_t level) { return p->format->axes[level % MAX_DIM]; }
static uint32_t first_weight(const Loads *p) { return CONVOLVE_POSITION + p->convolution->dim; }
static uint32_t run_count(const Convolution *c) { return (c->row_length + c->run - 1) / c->run; }

static uint32_t work_of(const Convolution *c)
{
    uint32_t work = run_count(c) * c->sums.count;
    for (uint32_t level = 1; level < c->dim; level++)
        work *= c->taps;
    return work;
}

static LLVMTypeRef reals(const Emitter *e) { return vector_of(e->real, e->lanes); }

static Value item_at(Emitter *e, LLVMTypeRef type, Value array, Value index)
{
    return LLVMBuildGEP2(e->builder, type, array, &index, 1, "");
}

static Value load_item(Emitter *e, LLVMTypeRef type, Value array, Value index)
{
    return LLVMBuildLoad2(e->builder, type, item_at(e, type, array, index), "");
}

/* Element `place` of each run, along that run. */
static Value spread(const Loads *p, Value vector, uint32_t place)
{
    uint32_t picks[MAX_LANES];
    for (uint32_t i = 0; i < p->e->lanes; i++)
        picks[i] = i / p->run * p->run + place;
    return shuffle(p->e, vector, NULL, picks, p->e->lanes);
}

/* A loop's group of several lanes gets a weight by one shuffle if they are transposed first, a run's worth at a time.
 */
static Value spill_weights(const Loads *p)
{
    Emitter *e = p->e;
    const uint32_t count = p->node->count - first_weight(p), block = p->run < e->lanes ? p->run : 1;
    Value spilled = stack_space(e, reals(e), count + block);
    for (uint32_t start = 0; start < count; start += block) {
        Value weights[MAX_LANES] = {0};
        for (uint32_t i = 0; i < block; i++)
            weights[i] = start + i < count ? operand(e, p->node, first_weight(p) + start + i) : LLVMConstNull(reals(e));
        transpose(e, weights, block);
        for (uint32_t i = 0; i < block; i++)
            LLVMBuildStore(e->builder, weights[i], item_at(e, reals(e), spilled, int32(e, start + i)));
    }
    return spilled;
}

static Value make_weight(const Group *g, uint32_t operand_number)
{
    const Loads *p = g->loads;
    Emitter *e = p->e;
    if (!g->spilled_weights)
        return spread(p, operand(e, p->node, operand_number), (uint32_t)LLVMConstIntGetZExtValue(g->number));
    const uint32_t number = operand_number - first_weight(p), place = g->count == 1 ? 0 : number % p->run;
    Value block = item_at(e, reals(e), g->spilled_weights, int32(e, number - place));
    return g->count == 1 ? splat(e, load_item(e, e->real, block, g->number), e->lanes)
                         : spread(p, load_item(e, reals(e), block, g->number), place);
}

static Value group_weight(const Group *g, uint32_t operand_number)
{
    if (!g->weights[operand_number])
        g->weights[operand_number] = make_weight(g, operand_number);
    return g->weights[operand_number];
}

/* Four small samples widen best within the 16 bytes that they will fill, where x86 shuffles are cheap. */
static bool widens_in_place(const Loads *p)
{
    return p->run == 4 && p->e->lanes > 4 && p->sample_size < 4 && p->e->specialization->module->real_bytes == 4;
}

/* Then a signed sample goes to the top of its word, and results are divided by this power of two. */
static uint32_t excess_bits(const Loads *p) { return widens_in_place(p) && is_signed(p) ? 32 - 8 * p->sample_size : 0; }

static Value widen_in_place(const Group *g, Value *runs)
{
    const Loads *p = g->loads;
    Emitter *e = p->e;
    const uint32_t per_word = 4 / p->sample_size, count = e->lanes * per_word;
    for (uint32_t member = 0; member < g->count; member++)
        runs[member] = splat(e, runs[member], per_word);
    Value samples = LLVMBuildBitCast(e->builder, concatenate(e, runs, g->count), vector_of(sample_type(p), count), "");
    uint32_t picks[MOST_SHUFFLED];
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t word = i / per_word;
        picks[i] = i % per_word == (is_signed(p) ? per_word - 1 : 0) ? word / 4 * 4 * per_word + word % 4 : count + i;
    }
    Value words = shuffle(e, samples, LLVMConstNull(LLVMTypeOf(samples)), picks, count);
    return LLVMBuildSIToFP(e->builder, LLVMBuildBitCast(e->builder, words, lanes_of(e, SCALAR_I32), ""), reals(e), "");
}

static Value load_runs(const Group *g, const Value *rows, Value start)
{
    const Loads *p = g->loads;
    Emitter *e = p->e;
    const uint32_t bytes = p->run * p->sample_size;
    if (e->lanes == 1)
        return samples_to_reals(p, p->places ? gather_run(p, rows[0], start) : load_at(e, sample_type(p), rows[0], 0));
    LLVMTypeRef type =
        bytes <= 8 ? element_type(e, bytes == 8 ? SCALAR_F64 : SCALAR_F32) : vector_of(sample_type(p), p->run);
    Value runs[MAX_LANES] = {0};
    for (uint32_t member = 0; member < g->count; member++)
        runs[member] = p->places ? LLVMBuildBitCast(e->builder, gather_run(p, rows[member], start), type, "")
                                 : load_at(e, type, rows[member], 0);
    if (widens_in_place(p))
        return widen_in_place(g, runs);
    Value samples =
        LLVMBuildBitCast(e->builder, concatenate(e, runs, g->count), vector_of(sample_type(p), e->lanes), "");
    return samples_to_reals(p, samples);
}

/* The first sum with the same orders as sum `n` on the axes up to `level`, whose partial sums it therefore shares. */
static uint32_t first_alike(const Loads *p, uint32_t n, uint32_t level)
{
    const Partial *sums = p->convolution->sums.items;
    for (uint32_t other = 0;; other++) {
        bool alike = true;
        for (uint32_t i = 1; i <= level; i++)
            alike &= sums[other].orders[axis_at(p, i)] == sums[n].orders[axis_at(p, i)];
        if (alike)
            return other;
    }
}

/* Contracts the axes from 1 to `level`, for every sum. `start` is the number of the run's first scalar. */
static Value *contract(const Group *g, uint32_t level, const Value *starts, Value start)
{
    const Loads *p = g->loads;
    Emitter *e = p->e;
    const Convolution *c = p->convolution;
    const uint32_t axis = axis_at(p, level);
    Value *totals = arena_array(e->arena, Value, c->sums.count);
    for (uint32_t tap = 0; tap < c->taps; tap++) {
        Value rows[MAX_LANES] = {0};
        for (uint32_t member = 0; member < g->count; member++)
            rows[member] = step_by(p, starts[member], level, tap);
        Value row = level == 1 ? load_runs(g, rows, start) : NULL,
              *inner = row ? NULL : contract(g, level - 1, rows, start);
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

/* ---- All groups. Their totals are kept in blocks of one vector for each group, by run and then by sum. ---- */

static uint32_t block_of(const Convolution *c, uint32_t run, uint32_t sum)
{
    return (run * c->sums.count + sum) * c->run;
}

static const Value *sum_run(const Group *g, Value start)
{
    const Loads *p = g->loads;
    Value starts[MAX_LANES] = {0}, bytes = LLVMBuildMul(p->e->builder, start, int64(p->e, p->sample_size), "");
    for (uint32_t member = 0; member < g->count; member++)
        starts[member] = p->places ? g->footprints[member] : offset_by(p->e, g->footprints[member], bytes);
    return contract(g, p->convolution->dim - 1, starts, start);
}

static Value start_of(const Loads *p, uint32_t run)
{
    return int64(p->e, run_start(run * p->run, p->run, p->convolution->row_length));
}

static void spill_run(const Group *g, Value run, Value start)
{
    Emitter *e = g->loads->e;
    const Convolution *c = g->loads->convolution;
    const Value *sums = sum_run(g, start);
    Value first =
        item_at(e, reals(e), g->spilled_totals, LLVMBuildMul(e->builder, run, int64(e, block_of(c, 1, 0)), ""));
    for (uint32_t n = 0; n < c->sums.count; n++) {
        Value block = item_at(e, reals(e), first, int32(e, block_of(c, 0, n)));
        LLVMBuildStore(e->builder, sums[n], item_at(e, reals(e), block, g->number));
    }
}

/* All runs by one copy of the code, since LLVM's time grows faster than the length of a block. */
static void spill_runs_in_loop(const Group *g)
{
    const Loads *p = g->loads;
    Emitter *e = p->e;
    const uint32_t runs = run_count(p->convolution);
    LLVMBasicBlockRef before = current_block(e), body = new_block(e, "runs"), after = new_block(e, "row");
    LLVMBuildBr(e->builder, body);
    enter_block(e, body);
    Value run = phi_from(e, int64(e, 0), before), next = LLVMBuildAdd(e->builder, run, int64(e, 1), "");
    Value start = LLVMBuildMul(e->builder, run, int64(e, p->run), "");
    spill_run(g, run, intrinsic(e, "llvm.umin", (Value[]){start, start_of(p, runs - 1)}, 2));
    phi_add(run, next, body);
    LLVMBuildCondBr(e->builder, LLVMBuildICmp(e->builder, LLVMIntULT, next, int64(e, runs), ""), body, after);
    enter_block(e, after);
}

static void sum_unrolled(const Loads *p, const bool *wanted_runs, Value *totals)
{
    Emitter *e = p->e;
    const Convolution *c = p->convolution;
    for (uint32_t number = 0; number < p->run; number++) {
        Group g = {p, e->lanes / p->run, int32(e, number), .weights = arena_array(e->arena, Value, p->node->count)};
        for (uint32_t member = 0; member < g.count; member++)
            g.footprints[member] = offset_by(e, p->base, lane_offset(e, p->offsets, number + member * p->run));
        for (uint32_t run = 0; run < run_count(c); run++) {
            const Value *sums = wanted_runs[run] ? sum_run(&g, start_of(p, run)) : NULL;
            for (uint32_t n = 0; sums && n < c->sums.count; n++)
                totals[block_of(c, run, n) + number] = sums[n];
        }
    }
}

/* A loop keeps the code small, and leaves out the groups in which no lane is among `lanes`. */
static void sum_in_loop(const Loads *p, const bool *wanted_runs, Value lanes, Value spilled_totals)
{
    Emitter *e = p->e;
    LLVMBuilderRef builder = e->builder;
    Group g = {p, e->lanes / p->run, .spilled_weights = spill_weights(p), .spilled_totals = spilled_totals};
    Value offsets = stack_space(e, LLVMTypeOf(p->offsets), 1), groups = truth_to_word(e, lanes);
    LLVMBuildStore(builder, p->offsets, offsets);
    for (uint32_t half = e->lanes / 2; half >= p->run; half /= 2)
        groups = LLVMBuildOr(builder, groups, LLVMBuildLShr(builder, groups, int32(e, half), ""), "");
    groups = LLVMBuildZExt(builder, LLVMBuildAnd(builder, groups, int32(e, (1 << p->run) - 1), ""), e->i64, "");
    LLVMBasicBlockRef before = current_block(e), body = new_block(e, "rows"), after = new_block(e, "summed");
    Value has_any = LLVMBuildICmp(builder, LLVMIntNE, groups, int64(e, 0), "");
    LLVMBuildCondBr(builder,
                    lanes == e->mask && e->lanes == e->specialization->lanes ? LLVMConstAllOnes(e->i1) : has_any, body,
                    after);

    enter_block(e, body);
    Value left = phi_from(e, groups, before);
    g.number = intrinsic(e, "llvm.cttz", (Value[]){left, LLVMConstAllOnes(e->i1)}, 2);
    for (uint32_t member = 0; member < g.count; member++) {
        Value lane = LLVMBuildAdd(builder, g.number, int64(e, (int64_t)member * p->run), "");
        Value offset = load_item(e, p->format->is_huge ? e->i64 : e->i32, offsets, lane);
        g.footprints[member] = offset_by(e, p->base, LLVMBuildSExtOrBitCast(builder, offset, e->i64, ""));
    }
    g.weights = arena_array(e->arena, Value, p->node->count);
    const uint32_t runs = run_count(p->convolution);
    const bool is_long = runs > 1 && work_of(p->convolution) > MOST_IN_ONE_BLOCK;
    if (is_long)
        spill_runs_in_loop(&g);
    for (uint32_t run = 0; !is_long && run < runs; run++)
        if (wanted_runs[run])
            spill_run(&g, int64(e, run), start_of(p, run));
    Value rest = LLVMBuildAnd(builder, left, LLVMBuildSub(builder, left, int64(e, 1), ""), "");
    phi_add(left, rest, current_block(e));
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntNE, rest, int64(e, 0), ""), body, after);
    enter_block(e, after);
}

static bool *find_wanted_runs(const Emitter *e, Ref ref, const Convolution *c)
{
    bool *wanted = arena_array(e->arena, bool, run_count(c));
    list_each (result, e->schedule.parts[ref])
        wanted[e->nodes[*result].immediate % c->row_length / c->run] = true;
    return wanted;
}

/* ---- Remembering. An integrator often probes where its last step ended, which no analysis of one step can see. ----
 */

static bool computes_the_same(const Loads *p, const bool *wanted_runs, Ref other)
{
    const Emitter *e = p->e;
    const Convolution *a = p->convolution, *b = &e->schedule.f->convolutions.items[e->nodes[other].immediate];
    const ProbeSite *sites = e->specialization->module->probes.items, *x = &sites[a->site], *y = &sites[b->site];
    bool same =
        x->image == y->image && x->kernel == y->kernel && x->border == y->border && a->sums.count == b->sums.count;
    for (uint32_t n = 0; same && n < a->sums.count; n++)
        for (uint32_t level = 1; level < a->dim; level++)
            same &= a->sums.items[n].orders[axis_at(p, level)] == b->sums.items[n].orders[axis_at(p, level)];
    return same && memcmp(wanted_runs, find_wanted_runs(e, other, b), run_count(a)) == 0;
}

/* Convolutions that compute the same share their totals, and after those the position for which each lane has them.
 * Returns NULL if there is no other. */
static Value find_memory(const Loads *p, const bool *wanted_runs, uint32_t totals)
{
    Emitter *e = p->e;
    Ref first = 0;
    uint32_t count = 0;
    for (Ref ref = 1; ref < e->schedule.f->nodes.count; ref++)
        if (e->nodes[ref].op == OP_CONVOLVE && e->schedule.uses[ref] && computes_the_same(p, wanted_runs, ref) &&
            count++ == 0)
            first = ref;
    if (count < 2 || e->values[first])
        return e->values[first];
    Value memory = e->values[first] = stack_space(e, reals(e), totals + p->convolution->dim);
    LLVMBasicBlockRef here = current_block(e);
    LLVMPositionBuilderBefore(e->builder, LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(e->function)));
    for (uint32_t axis = 0; axis < p->convolution->dim; axis++)
        LLVMBuildStore(e->builder, splat(e, LLVMConstReal(e->real, NAN), e->lanes),
                       item_at(e, reals(e), memory, int32(e, totals + axis)));
    LLVMPositionBuilderAtEnd(e->builder, here);
    return memory;
}

/* The running lanes that have moved. The others forget their position, since their group may be summed anyway. */
static Value lanes_that_moved(const Loads *p, Value positions)
{
    Emitter *e = p->e;
    Value moved = NULL, nowhere = splat(e, LLVMConstReal(e->real, NAN), e->lanes);
    for (uint32_t axis = 0; axis < p->convolution->dim; axis++) {
        Value now = operand(e, p->node, CONVOLVE_POSITION + axis),
              last = load_item(e, reals(e), positions, int32(e, axis));
        Value differs = truth_from_bits(e, LLVMBuildFCmp(e->builder, LLVMRealUNE, now, last, ""));
        moved = moved ? LLVMBuildOr(e->builder, moved, differs, "") : differs;
        LLVMBuildStore(e->builder, blend(e, e->mask, now, nowhere), item_at(e, reals(e), positions, int32(e, axis)));
    }
    return LLVMBuildAnd(e->builder, moved, e->mask, "");
}

void sum_rows(const Loads *p)
{
    Emitter *e = p->e;
    const Convolution *c = p->convolution;
    const bool *wanted_runs = find_wanted_runs(e, p->ref, c);
    const uint32_t count = block_of(c, run_count(c), 0);
    const uint32_t work = work_of(c);
    Value *totals = arena_array(e->arena, Value, count), spilled = NULL;
    if (work <= MOST_UNROLLED) {
        sum_unrolled(p, wanted_runs, totals);
    } else {
        Value memory = work >= LEAST_REMEMBERED ? find_memory(p, wanted_runs, count) : NULL;
        spilled = memory ? memory : stack_space(e, reals(e), count);
        sum_in_loop(p, wanted_runs,
                    memory ? lanes_that_moved(p, item_at(e, reals(e), memory, int32(e, count))) : e->mask, spilled);
    }

    bool *is_across = arena_array(e->arena, bool, count);
    list_each (result, e->schedule.parts[p->ref]) {
        const uint32_t number = (uint32_t)e->nodes[*result].immediate, scalar = number % c->row_length;
        const uint32_t block = block_of(c, scalar / p->run, number / c->row_length);
        for (uint32_t i = 0; spilled && !is_across[block] && i < p->run; i++)
            totals[block + i] = load_item(e, reals(e), spilled, int32(e, block + i));
        if (!is_across[block])
            transpose(e, totals + block, p->run);
        is_across[block] = true;
        e->values[*result] = totals[block + scalar - run_start(scalar, p->run, c->row_length)];
        if (excess_bits(p))
            e->values[*result] =
                LLVMBuildFMul(e->builder, e->values[*result],
                              splat(e, LLVMConstReal(e->real, 1.0 / (1U << excess_bits(p))), e->lanes), "");
    }
}
