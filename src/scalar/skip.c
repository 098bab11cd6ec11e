/* Exact empty-space skipping. A slice becomes
 *
 *     if (lookups are not resting) { look up bounds, and push them through the slice }
 *     if (they leave some outlet open) { the slice itself }
 *
 * so every value that the program uses is the one it would have computed. The credit rises with each lookup and falls
 * further with each one that was in vain; when it runs out, lookups pause for a while. */
#include "scalar/interval.h"
#include "scalar/probe.h"
#include "scalar/rewrite.h"
#include "scalar/slice.h"

/* In lookups, or in steps of a vector. */
enum { MOST_CREDIT = 32768, FRESH_CREDIT = 4096, PAUSE = 65536, REST_BUDGET = 15 };

/* The bits of a verdict. Those above hold the outcomes of its tests. */
enum { VERDICT_NEEDED = 1, VERDICT_SKIPPED = 2, FIRST_OUTCOME = 4, MOST_VERDICT_TESTS = 6 };

typedef struct {
    Rewriter rewriter;
    const Specialization *target;
    Slices slices;
    uint32_t *slice_of; /* by old node, from 1 */
} Skipper;

/* One probe of a slice. */
typedef struct {
    Ref probe; /* in the old function */
    GridSite site;
    uint32_t grid;
    Ref inside, block, bounds;
} Lookup;

typedef struct {
    Rewriter *r;
    ScalarFunction *f;
    const Specialization *target;
    const Slice *slice;
    const Node *nodes;
    LIST(Lookup) lookups;
    uint32_t first_grid;
    bool has_verdicts;
    Interval intervals[MAX_SLICE];
    Ref fallbacks[MAX_SLICE]; /* each node's value where the slice is skipped */
} Skip;

static Ref integer(const Skip *k, int64_t value) { return scalar_int(k->f, SCALAR_I32, value); }

/* A slice has two counters: its credit, and the steps for which its lookups rest. */
typedef enum { CREDIT, REST } Counter;

static uint32_t counter_number(const Skip *k, Counter which) { return 2 * k->first_grid + which; }

static Lookup *lookup_of(Skip *k, Ref probe)
{
    list_each (lookup, k->lookups)
        if (lookup->probe == probe)
            return lookup;
    list_push(k->f->arena, k->lookups, (Lookup){probe, {(uint32_t)k->nodes[probe].immediate}});
    return &k->lookups.items[k->lookups.count - 1];
}

/* Whether a value is the same for every strand at every step. */
static bool is_fixed(const Skip *k, Ref ref, int *budget)
{
    const Node *node = &k->nodes[ref];
    bool fixed = --*budget > 0 && node->op != OP_STATE && node->op != OP_RESULT &&
                 !(op_info[node->op].flags & (OP_PINNED | OP_EFFECT));
    for (uint32_t i = 0; fixed && i < node->count; i++)
        fixed = is_fixed(k, node->args[i], budget);
    return fixed;
}

/* Then each block needs deciding only once. */
static bool has_fixed_test(const Skip *k)
{
    int budget = 256, tests = 0;
    bool fixed = k->lookups.count == 1 && !k->target->module->steps_together;
    for (uint32_t i = 0; i < k->slice->count; i++) {
        const Node *node = &k->nodes[k->slice->nodes[i]];
        tests += k->slice->outlets[i] == OUTLET_TEST;
        for (uint32_t n = 0; fixed && node->op != OP_RESULT && n < node->count; n++)
            fixed = slice_find(k->slice, node->args[n]) < i || is_fixed(k, node->args[n], &budget);
    }
    return fixed && tests <= MOST_VERDICT_TESTS;
}

/* How many lookups one skip pays for, by rough counts of instructions; 0 if they are not worth trying. */
static uint32_t plan(Skip *k)
{
    uint32_t saved = 0, spent = 0;
    for (uint32_t i = 0; i < k->slice->count; i++) {
        const Ref ref = k->slice->nodes[i], probe = probe_of(k->r->schedule.f, ref);
        saved += op_info[k->nodes[ref].op].cost;
        spent += probe ? 6 : 2 * op_info[k->nodes[ref].op].cost + 1;
        GridSite *site = probe ? &lookup_of(k, probe)->site : NULL;
        if (site && site->count == MAX_BOUNDED)
            return 0;
        if (site)
            site->partials[site->count++] = partial_unpack(k->nodes[ref].immediate);
    }
    list_each (lookup, k->lookups) {
        const ProbeSite *site = &k->target->module->probes.items[lookup->site.probe];
        const uint32_t taps = 2 * (uint32_t)site->kernel->support,
                       rows = k->nodes[lookup->probe].count == 3 ? taps * taps : taps;
        saved += 50 + rows * (taps * k->target->module->images.items[site->image].type.width + 3) / 4 * 20;
        spent += 35;
    }
    k->has_verdicts = has_fixed_test(k);
    spent = k->has_verdicts ? 40 : spent;
    return k->target->grids->count + k->lookups.count <= MAX_GRIDS && saved >= 2 * spent ? saved / spent : 0;
}

/* Only positions inside the image are skipped, so no warning about the border is lost. */
static void find_block(Skip *k, Lookup *lookup)
{
    ScalarFunction *f = k->f;
    const Node *probe = &k->nodes[lookup->probe];
    const ProbeSite *site = &k->target->module->probes.items[probe->immediate];
    const Ref *position = rewritten_operands(k->r, probe);
    GridSites *grids = k->target->grids;
    const Ref shift = scalar_build(f, OP_BLOCK_SHIFT, SCALAR_I32, grids->count, NULL, 0);
    Ref block = 0;
    for (uint32_t level = probe->count; level-- > 0;) {
        const uint32_t axis = k->target->formats[site->image].axes[level];
        const Ref cell = scalar_convert(f, SCALAR_I32, position[axis]);
        const Ref along = scalar_binary(f, OP_SAR, cell, shift);
        const Ref size = probe_image_size(f, site->image, axis), whole = scalar_binary(f, OP_SAR, size, shift);
        const Ref blocks = scalar_binary(f, OP_ADD, whole, integer(k, 1));
        block = block ? scalar_binary(f, OP_ADD, scalar_binary(f, OP_MUL, block, blocks), along) : along;
    }
    block = scalar_binary(f, OP_ADD, block, integer(k, 1));
    lookup->inside = probe_index_inside(f, site->image, probe->count, site->kernel, position);
    lookup->block = scalar_select(f, lookup->inside, block, integer(k, 0));
    lookup->site.has_verdicts = k->has_verdicts;
    lookup->site.credit = counter_number(k, CREDIT);
    lookup->grid = grids->count;
    grids->sites[grids->count++] = lookup->site;
}

static Interval bounds_of(Skip *k, Ref result)
{
    const Lookup *lookup = lookup_of(k, k->nodes[result].args[0]);
    uint32_t n = 0;
    while (partial_pack(lookup->site.partials[n]) != k->nodes[result].immediate)
        n++;
    Ref ends[2];
    for (uint32_t end = 0; end < 2; end++) {
        const Ref bits = scalar_unary(k->f, OP_NOT, scalar_result(k->f, SCALAR_I32, lookup->bounds, 2 * n + end));
        ends[end] = scalar_convert(k->f, k->nodes[result].type, scalar_bitcast(k->f, SCALAR_F32, bits));
    }
    return (Interval){ends[0], ends[1]};
}

/* Whether a choice surely returns its operand from outside. A tie goes to the first operand. */
static Ref returns_outside(ScalarFunction *f, const Node *choice, uint32_t outside, const Interval *x)
{
    if (choice->op == OP_SELECT)
        return outside == 1 ? x[0].low : x[0].high;
    const Op beats = outside == 0 ? OP_LE : OP_LT;
    return choice->op == OP_MAX ? scalar_binary(f, beats, x[!outside].high, x[outside].low)
                                : scalar_binary(f, beats, x[outside].high, x[!outside].low);
}

/* Whether bounds settle the outlet of node `i`. */
static Ref settle_outlet(Skip *k, uint32_t i, const Interval *operands)
{
    const Node *node = &k->nodes[k->slice->nodes[i]];
    const Interval own = k->intervals[i];
    k->fallbacks[i] = scalar_number(k->f, node->type, k->slice->outlets[i] == OUTLET_IF_FALSE);
    switch (k->slice->outlets[i]) {
    case OUTLET_IF_TRUE: return own.high;
    case OUTLET_IF_FALSE: return own.low;
    case OUTLET_TEST: k->fallbacks[i] = own.low; return scalar_binary(k->f, OP_OR, own.low, own.high);
    case OUTLET_CHOICE: {
        const uint32_t outside = slice_outside_operand(k->slice, node);
        k->fallbacks[i] = operands[outside].low;
        return returns_outside(k->f, node, outside, operands);
    }
    default: return scalar_bool(k->f, true);
    }
}

static bool is_used_within(const Skip *k, uint32_t i)
{
    for (uint32_t later = i + 1; later < k->slice->count; later++)
        for (uint32_t n = 0; n < k->nodes[k->slice->nodes[later]].count; n++)
            if (k->nodes[k->slice->nodes[later]].args[n] == k->slice->nodes[i])
                return true;
    return false;
}

/* Whether the slice can be skipped. */
static Ref decide(Skip *k)
{
    ScalarFunction *f = k->f;
    IntervalBuilder builder = {f};
    bool has_arithmetic = false;
    for (uint32_t i = 0; i < k->slice->count; i++) {
        const Node *node = &k->nodes[k->slice->nodes[i]];
        has_arithmetic |= node->op != OP_RESULT && node->type != SCALAR_BOOL && is_used_within(k, i);
    }
    Ref decided = scalar_bool(f, true);
    list_each (lookup, k->lookups) {
        lookup->bounds = scalar_build(f, OP_BOUNDS, SCALAR_VOID, lookup->grid, &lookup->block, 1);
        decided = scalar_binary(f, OP_AND, decided, lookup->inside);
    }
    for (uint32_t i = 0; i < k->slice->count; i++) {
        const Node *node = &k->nodes[k->slice->nodes[i]];
        Interval operands[3] = {0};
        for (uint32_t n = 0; node->op != OP_RESULT && n < node->count; n++) {
            const uint32_t source = slice_find(k->slice, node->args[n]);
            operands[n] = source < i ? k->intervals[source] : interval_of(f, rewritten(k->r, node->args[n]));
        }
        if (node->op == OP_RESULT)
            k->intervals[i] = bounds_of(k, k->slice->nodes[i]);
        else if (node->type == SCALAR_BOOL || is_used_within(k, i))
            k->intervals[i] = interval_apply(&builder, node, operands);
        if (node->op == OP_RESULT && has_arithmetic)
            interval_watch(&builder, k->intervals[i]);
        decided = scalar_binary(f, OP_AND, decided, settle_outlet(k, i, operands));
    }
    return scalar_binary(f, OP_AND, decided, interval_validity(&builder));
}

static Ref counter(const Skip *k, Counter which)
{
    return scalar_build(k->f, OP_CREDIT, SCALAR_I32, counter_number(k, which), NULL, 0);
}

static void set_counter(const Skip *k, Counter which, Ref value)
{
    scalar_build(k->f, OP_SET_CREDIT, SCALAR_VOID, counter_number(k, which), &value, 1);
}

static void call_with_block(const Skip *k, ServiceKind kind, uint32_t grid, Ref block, Ref more)
{
    scalar_build(k->f, OP_SERVICE, SCALAR_VOID, service_call(kind, grid), (Ref[]){block, more}, more ? 2 : 1);
}

static Ref has_bit(const Skip *k, Ref verdict, int64_t bit)
{
    return scalar_binary(k->f, OP_EQ, scalar_binary(k->f, OP_AND, verdict, integer(k, bit)), integer(k, bit));
}

/* Decides by the blocks' verdicts, after reaching those that are missing. Block 0 never has one. */
static Ref decide_by_verdict(Skip *k)
{
    ScalarFunction *f = k->f;
    const Lookup *lookup = &k->lookups.items[0];
    const Ref zero = integer(k, 0), known = scalar_build(f, OP_VERDICT, SCALAR_I32, lookup->grid, &lookup->block, 1);
    const Ref is_blank = scalar_binary(f, OP_EQ, scalar_binary(f, OP_AND, known, integer(k, UINT8_MAX)), zero);
    const Ref branch = scalar_if_rarely(f, scalar_binary(f, OP_AND, is_blank, lookup->inside));
    call_with_block(k, SERVICE_BOUND_BLOCK, lookup->grid, lookup->block, 0);
    const Ref skipped = integer(k, VERDICT_SKIPPED), needed = integer(k, VERDICT_NEEDED);
    Ref verdict = scalar_select(f, decide(k), skipped, needed);
    for (uint32_t i = 0, bit = FIRST_OUTCOME; i < k->slice->count; bit <<= k->slice->outlets[i++] == OUTLET_TEST)
        if (k->slice->outlets[i] == OUTLET_TEST)
            verdict = scalar_binary(f, OP_OR, verdict, scalar_select(f, k->fallbacks[i], integer(k, bit), zero));
    call_with_block(k, SERVICE_SET_VERDICT, lookup->grid, lookup->block, verdict);
    scalar_end_if(f, branch);
    verdict = scalar_merge(f, branch, verdict, known);
    for (uint32_t i = 0, bit = FIRST_OUTCOME; i < k->slice->count; bit <<= k->slice->outlets[i++] == OUTLET_TEST)
        if (k->slice->outlets[i] == OUTLET_TEST)
            k->fallbacks[i] = has_bit(k, verdict, bit);
    return has_bit(k, verdict, VERDICT_SKIPPED);
}

/* Decides by the bounds as they are. Missing ones decide nothing, so they are looked for only then. */
static Ref decide_by_bounds(Skip *k)
{
    ScalarFunction *f = k->f;
    const Ref decided = decide(k), open = scalar_if(f, scalar_unary(f, OP_NOT, decided));
    list_each (lookup, k->lookups) {
        const Ref stored = scalar_result(f, SCALAR_I32, lookup->bounds, 1);
        const Ref branch = scalar_if_rarely(
            f, scalar_binary(f, OP_AND, scalar_binary(f, OP_EQ, stored, integer(k, 0)), lookup->inside));
        call_with_block(k, SERVICE_BOUND_BLOCK, lookup->grid, lookup->block, 0);
        scalar_end_if(f, branch);
    }
    scalar_end_if(f, open);
    return decided;
}

/* After a step that needed the slice. Such steps come in runs, so where a skip saves little, lookups rest for a few. */
static void count_miss(const Skip *k, Ref rest, uint32_t gain)
{
    ScalarFunction *f = k->f;
    const Ref looked = scalar_if(f, scalar_binary(f, OP_EQ, rest, integer(k, 0)));
    const Ref left = scalar_binary(f, OP_SUB, counter(k, CREDIT), integer(k, gain));
    const Ref is_spent = scalar_binary(f, OP_LT, left, integer(k, -FRESH_CREDIT));
    set_counter(k, CREDIT, scalar_select(f, is_spent, integer(k, 0), left));
    set_counter(k, REST, scalar_select(f, is_spent, integer(k, PAUSE), integer(k, REST_BUDGET / gain)));
    scalar_else(f, looked);
    set_counter(k, REST, scalar_binary(f, OP_SUB, rest, integer(k, 1)));
    scalar_end_if(f, looked);
}

static void copy_slice(const Skip *k)
{
    for (uint32_t i = 0; i < k->slice->count; i++) {
        const Node *node = &k->nodes[k->slice->nodes[i]];
        k->f->at = node->at;
        k->r->copies[k->slice->nodes[i]] =
            scalar_build(k->f, node->op, node->type, node->immediate, rewritten_operands(k->r, node), node->count);
    }
}

static void build_skip(Skip *k, uint32_t gain)
{
    ScalarFunction *f = k->f;
    list_each (lookup, k->lookups)
        f->at = k->nodes[lookup->probe].at; /* lookups count as part of the last probe */
    const Ref rest = counter(k, REST), looking = scalar_if(f, scalar_binary(f, OP_EQ, rest, integer(k, 0)));
    const Ref raised = scalar_binary(f, OP_ADD, counter(k, CREDIT), integer(k, gain - 1));
    set_counter(k, CREDIT, scalar_binary(f, OP_MIN, raised, integer(k, MOST_CREDIT)));
    list_each (lookup, k->lookups)
        find_block(k, lookup);
    const Ref decided = k->has_verdicts ? decide_by_verdict(k) : decide_by_bounds(k);
    scalar_end_if(f, looking);

    const Ref skipped = scalar_merge(f, looking, decided, scalar_bool(f, false));
    const Ref needed = scalar_if(f, scalar_unary(f, OP_NOT, skipped));
    count_miss(k, rest, gain);
    copy_slice(k);
    scalar_end_if(f, needed);
    for (uint32_t i = 0; i < k->slice->count; i++) {
        Ref *copy = &k->r->copies[k->slice->nodes[i]];
        const bool is_local = k->slice->outlets[i] == OUTLET_TEST;
        const Ref fallback =
            is_local ? scalar_merge(f, looking, k->fallbacks[i], scalar_bool(f, false)) : k->fallbacks[i];
        *copy = scalar_merge(f, needed, *copy, fallback);
    }
}

/* A slice is built all at once, in the place of its last node. */
static Ref skip_slices(Rewriter *r, Ref old, const Node *node)
{
    (void)node;
    Skipper *skipper = (Skipper *)r;
    Arena *arena = r->to->arena;
    if (!skipper->slice_of) {
        skipper->slices = find_slices(arena, &r->schedule, skipper->target);
        skipper->slice_of = arena_array(arena, uint32_t, r->schedule.f->nodes.count);
        for (uint32_t n = 0; n < skipper->slices.count; n++)
            for (uint32_t i = 0; i < skipper->slices.items[n].count; i++)
                skipper->slice_of[skipper->slices.items[n].nodes[i]] = n + 1;
    }
    if (!skipper->slice_of[old])
        return 0;
    const Slice *slice = &skipper->slices.items[skipper->slice_of[old] - 1];
    if (old != slice->nodes[slice->count - 1])
        return REWRITE_DROPPED;
    Skip *k = arena_new(arena, Skip);
    *k = (Skip){
        r, r->to, skipper->target, slice, r->schedule.f->nodes.items, .first_grid = skipper->target->grids->count};
    const uint32_t gain = plan(k);
    if (gain)
        build_skip(k, gain);
    else
        copy_slice(k);
    return r->copies[old];
}

ScalarFunction *scalar_skip_probes(Arena *arena, const Specialization *target, const ScalarFunction *f)
{
    Skipper skipper = {{skip_slices}, target};
    return scalar_rewrite(arena, &skipper.rewriter, f, f->has_fma);
}
