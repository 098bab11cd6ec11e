/* A probe's loads on a device, weighted and added axis by axis. A row is taken a short vector at a time, which
 * suits a CPU's driver and costs a GPU nothing. Each sample is used as soon as it is loaded, so few are ever live. */
#include "llvm-backend/device_emitter.h"
#include "scalar/kernels/row_sums.h"

enum { MOST_IN_RUN = 4, MOST_IN_LINE = 128 };

typedef struct {
    Emitter *e;
    const Node *node;
    const Convolution *c;
    ScalarType real;
    uint32_t first, count; /* the scalars of the row that are in this run */
} Run;

static Value pair_offset(const Run *r, uint32_t level, uint32_t index)
{
    return operand(r->e, r->node, row_sums_pair(r->node, r->c, level, index));
}

static Value hidden_zero(const Run *r) { return operand(r->e, r->node, row_sums_zero(r->node, r->c)); }

/* NULL stands for true. */
static Value and_counts(const Run *r, Value counts, Value own)
{
    return LLVMIsConstant(own) ? counts : counts ? LLVMBuildAnd(r->e->builder, counts, own, "") : own;
}

static Value moved(const Run *r, Value pointer, Value offset)
{
    return offset_by(r->e, pointer, LLVMBuildSExtOrBitCast(r->e->builder, offset, r->e->i64, ""));
}

/* The same offset, in a form that looks like no other. A driver that saw runs or probes share addresses and samples
 * would keep them all for later, and spill them. */
static Value disguised(const Run *r, Value offset)
{
    LLVMBuilderRef builder = r->e->builder;
    if (LLVMIsConstant(offset) || !r->e->device->runs++)
        return offset;
    Value mark = ints_like(r->e, offset, r->e->device->runs);
    Value zero = LLVMBuildIntCast2(builder, hidden_zero(r), LLVMTypeOf(offset), false, "");
    return LLVMBuildSub(builder, LLVMBuildShl(builder, LLVMBuildAdd(builder, offset, mark, ""), zero, ""), mark, "");
}

static Value sample_at(const Run *r, Value row, uint32_t scalar) { return moved(r, row, pair_offset(r, 0, scalar)); }

static Value load_run(const Run *r, Value row, Value counts)
{
    Emitter *e = r->e;
    const SampleType sample = access_kind(row_sums_place(r->node->immediate));
    if (LLVMIsConstant(pair_offset(r, 0, r->c->row_length - 1)) && !counts)
        return convert_samples(e, read_samples(e, sample_at(r, row, r->first), sample, r->count), sample, r->real);
    Value samples = LLVMConstNull(vector_of(type_of_sample(e, sample), r->count));
    for (uint32_t i = 0; i < r->count; i++) {
        Value one = read_samples(e, sample_at(r, row, r->first + i), sample, 1);
        Value is_there = and_counts(r, counts, operand(e, r->node, row_sums_pair(r->node, r->c, 0, r->first + i) + 1));
        if (is_there)
            one = LLVMBuildSelect(e->builder, is_there, one, LLVMConstNull(LLVMTypeOf(one)), "");
        samples = insert(e, samples, one, i);
    }
    return convert_samples(e, samples, sample, r->real);
}

/* Depth 1 is the outermost sum. On the host that is along the slowest axis, unless rows are short. */
static uint32_t level_at(const Run *r, uint32_t depth)
{
    return (r->c->row_length >= 4 ? r->c->dim - depth : depth) % MAX_DIM;
}

/* The first of the sums that is the same as sum `n` from this depth on. */
static uint32_t first_alike(const Run *r, uint32_t n, uint32_t depth)
{
    for (uint32_t other = 0;; other++) {
        bool is_same = true;
        for (uint32_t d = depth; d < r->c->dim; d++)
            is_same &= r->c->sums.items[other].orders[level_at(r, d)] == r->c->sums.items[n].orders[level_at(r, d)];
        if (is_same)
            return other;
    }
}

static uint32_t sum_count(const Run *r) { return r->c->sums.count ? r->c->sums.count : 1; }

/* Of the operands that lie `stride` apart from `first`, the one for a tap. */
static Value tap_operand(const Run *r, uint32_t first, uint32_t stride, Value tap)
{
    Emitter *e = r->e;
    if (LLVMIsConstant(tap))
        return operand(e, r->node, first + stride * (uint32_t)LLVMConstIntGetZExtValue(tap));
    Value chosen = operand(e, r->node, first);
    for (uint32_t n = 1; n < r->c->taps; n++) {
        Value own = operand(e, r->node, first + stride * n);
        if (own != chosen)
            chosen = blend(e, LLVMBuildICmp(e->builder, LLVMIntEQ, tap, int32(e, n), ""), own, chosen);
    }
    return chosen;
}

/* `total` is NULL before the first term. */
static Value add_weighted(Emitter *e, Value total, Value weight, Value term)
{
    weight = splat(e, weight, element_count(term));
    return total ? muladd(e, weight, term, total) : LLVMBuildFMul(e->builder, weight, term, "");
}

static Value *contract(const Run *r, uint32_t depth, Value row, Value counts);

/* Adds one tap at this depth to the totals, which are NULL before the first. */
static void add_tap(const Run *r, uint32_t depth, Value row, Value counts, Value tap, Value *totals)
{
    Emitter *e = r->e;
    const uint32_t level = level_at(r, depth), pairs = row_sums_pair(r->node, r->c, level, 0);
    Value offset = tap_operand(r, pairs, 2, tap);
    if (depth == 1 && LLVMIsConstant(operand(e, r->node, CONVOLVE_OFFSET)))
        offset = disguised(r, offset);
    const Value *inner =
        contract(r, depth + 1, moved(r, row, offset), and_counts(r, counts, tap_operand(r, pairs + 1, 2, tap)));
    for (uint32_t n = 0; n < sum_count(r); n++) {
        if (first_alike(r, n, depth) != n) {
            totals[n] = totals[first_alike(r, n, depth)];
            continue;
        }
        const uint32_t weights = convolution_weights(r->c, level, r->c->sums.items[n].orders[level]);
        totals[n] = add_weighted(e, totals[n], tap_operand(r, weights, 1, tap), inner[n]);
    }
}

/* Drivers start all the loads of a block early, so a large footprint would spill. They cannot unroll this loop. */
static void loop_over_taps(const Run *r, Value row, Value *totals)
{
    Emitter *e = r->e;
    Value zero = LLVMBuildTrunc(e->builder, hidden_zero(r), e->i32, "");
    Value start = splat(e, LLVMConstReal(element_type(e, r->real), -0.0), r->count);
    LLVMBasicBlockRef before = current_block(e), body = new_block(e, "taps"), after = new_block(e, "summed");
    LLVMBuildBr(e->builder, body);
    enter_block(e, body);
    Value tap = phi_from(e, zero, before), *carried = arena_array(e->arena, Value, sum_count(r));
    for (uint32_t n = 0; n < sum_count(r); n++)
        totals[n] = carried[n] = phi_from(e, start, before);
    add_tap(r, 1, row, NULL, tap, totals);
    Value next = LLVMBuildAdd(e->builder, tap, int32(e, 1), "");
    phi_add(tap, next, body);
    for (uint32_t n = 0; n < sum_count(r); n++)
        phi_add(carried[n], totals[n], body);
    LLVMBuildCondBr(e->builder, LLVMBuildICmp(e->builder, LLVMIntSLT, next, int32(e, r->c->taps), ""), body, after);
    enter_block(e, after);
}

static bool is_large(const Convolution *c)
{
    uint64_t scalars = c->row_length;
    for (uint32_t level = 1; level < c->dim; level++)
        scalars *= c->taps;
    return scalars > MOST_IN_LINE;
}

static bool is_trilinear_in_place(const Run *r)
{
    bool is_plain = r->c->dim == 3 && r->c->row_length == 2 && r->c->sums.count == 1;
    for (uint32_t i = row_sums_pair(r->node, r->c, 0, 0); is_plain && i < r->node->count; i += 2)
        is_plain = LLVMIsConstant(operand(r->e, r->node, i + 1));
    return is_plain && LLVMIsConstant(pair_offset(r, 0, 1));
}

/* Two taps. Ints are finite, so where the weights add up to 1 they can be interpolated, which takes fewer steps. */
static Value sum_of_two(const Run *r, uint32_t level, Value first, Value second)
{
    Emitter *e = r->e;
    const uint32_t weights = convolution_weights(r->c, level, r->c->sums.items[0].orders[level]);
    const Node *own = &e->nodes[r->node->args[weights]];
    const bool interpolates = access_kind(row_sums_place(r->node->immediate)) < SAMPLE_I32 && own->op == OP_SUB &&
                              scalar_equals(e->schedule.f, own->args[0], 1) &&
                              own->args[1] == r->node->args[weights + 1];
    if (interpolates)
        second = LLVMBuildFSub(e->builder, second, first, "");
    else
        first = add_weighted(e, NULL, operand(e, r->node, weights), first);
    return add_weighted(e, first, operand(e, r->node, weights + 1), second);
}

static const uint32_t in_order[] = {0, 1, 2, 3};

static Value load_square(const Run *r, Value plane)
{
    Emitter *e = r->e;
    const SampleType sample = access_kind(row_sums_place(r->node->immediate));
    Value rows[2];
    for (uint32_t n = 0; n < 2; n++)
        rows[n] = read_samples(e, moved(r, plane, pair_offset(r, 1, n)), sample, 2);
    return convert_samples(e, shuffle(e, rows[0], rows[1], in_order, 4), sample, r->real);
}

/* As `contract`, but two rows of two share a vector. */
static Value contract_trilinear(const Run *r, Value corner)
{
    Value front = load_square(r, moved(r, corner, pair_offset(r, 2, 0)));
    Value rows = sum_of_two(r, 2, front, load_square(r, moved(r, corner, pair_offset(r, 2, 1))));
    Value first = shuffle(r->e, rows, NULL, in_order, 2);
    return sum_of_two(r, 1, first, shuffle(r->e, rows, NULL, in_order + 2, 2));
}

/* Contracts the axes from this depth on. Gives a vector for each sum. */
static Value *contract(const Run *r, uint32_t depth, Value row, Value counts)
{
    Value *totals = arena_array(r->e->arena, Value, sum_count(r));
    if (depth == r->c->dim) {
        totals[0] = load_run(r, row, counts);
        for (uint32_t n = 1; n < sum_count(r); n++)
            totals[n] = totals[0];
    } else if (depth == 1 && is_trilinear_in_place(r)) {
        totals[0] = contract_trilinear(r, row);
    } else if (depth == 1 && is_large(r->c)) {
        loop_over_taps(r, row, totals);
    } else {
        for (uint32_t tap = 0; tap < r->c->taps; tap++)
            add_tap(r, depth, row, counts, int32(r->e, tap), totals);
    }
    return totals;
}

void emit_row_sums(Emitter *e, Ref ref)
{
    const Node *node = &e->nodes[ref];
    const Convolution *c = &e->schedule.f->convolutions.items[row_sums_convolution(node->immediate)];
    Value origin = buffer_at(e, access_buffer(row_sums_place(node->immediate)), operand(e, node, ROW_SUMS_ORIGIN));
    Value **runs = arena_array(e->arena, Value *, c->row_length);
    list_each (result, e->schedule.parts[ref]) {
        const uint32_t number = (uint32_t)e->nodes[*result].immediate, scalar = number % c->row_length;
        /* A row has an even length. */
        const uint32_t first = scalar / MOST_IN_RUN * MOST_IN_RUN, count = c->row_length - first == 2 ? 2 : MOST_IN_RUN;
        const Run run = {e, node, c, e->nodes[*result].type, first, count};
        if (!runs[first])
            runs[first] =
                contract(&run, 1, moved(&run, origin, disguised(&run, operand(e, node, CONVOLVE_OFFSET))), NULL);
        e->values[*result] = extract(e, runs[first][number / c->row_length], scalar - first);
    }
}

/* Horner's rule, as in probe_weight, for four taps at once. */
void emit_weights(Emitter *e, Ref ref)
{
    const Node *node = &e->nodes[ref];
    Value fraction = operand(e, node, 0), x = splat(e, fraction, MOST_IN_RUN), weights = NULL;
    double coefficients[MOST_IN_RUN][MAX_DEGREE + 1];
    for (int tap = 0; tap < MOST_IN_RUN; tap++)
        kernel_tap_polynomial(weights_kernel(node->immediate), weights_order(node->immediate), tap, coefficients[tap]);
    for (int power = MAX_DEGREE; power >= 0; power--) {
        Value terms[MOST_IN_RUN];
        bool counts = weights || power == 0;
        for (int tap = 0; tap < MOST_IN_RUN; tap++) {
            terms[tap] =
                LLVMConstReal(LLVMTypeOf(fraction), coefficients[tap][power] ? coefficients[tap][power] : -0.0);
            counts |= coefficients[tap][power] != 0;
        }
        Value term = LLVMConstVector(terms, MOST_IN_RUN);
        weights = weights ? muladd(e, weights, x, term) : counts ? term : NULL;
    }
    list_each (result, e->schedule.parts[ref])
        e->values[*result] = extract(e, weights, (uint32_t)e->nodes[*result].immediate);
}
