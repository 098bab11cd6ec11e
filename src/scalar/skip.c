/* Exact empty-space skipping. A slice becomes
 *
 *     if (there is credit) { look up bounds, and push them through the slice }
 *     if (they leave some outlet open) { the slice itself }
 *
 * so every value that the program uses is the one it would have computed. The credit rises with each lookup and falls
 * further with each one that was in vain; when it runs out, lookups pause for a while. */
#include "scalar/interval.h"
#include "scalar/probe.h"
#include "scalar/rewrite.h"
#include "scalar/slice.h"

enum { MOST_CREDIT = 8192, FRESH_CREDIT = 512, PAUSE = 16384, COST_OF_A_BLOCK = 4 };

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
    Interval intervals[MAX_SLICE];
    Ref fallbacks[MAX_SLICE]; /* each node's value where the slice is skipped */
} Skip;

static Ref integer(const Skip *k, int64_t value) { return scalar_int(k->f, SCALAR_I32, value); }

static Lookup *lookup_of(Skip *k, Ref probe)
{
    list_each (lookup, k->lookups)
        if (lookup->probe == probe)
            return lookup;
    list_push(k->f->arena, k->lookups, (Lookup){probe, {(uint32_t)k->nodes[probe].immediate}});
    return &k->lookups.items[k->lookups.count - 1];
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
    return k->target->grids->count + k->lookups.count <= MAX_GRIDS && saved >= 2 * spent ? saved / spent : 0;
}

/* Only positions inside the image are skipped, so no warning about the border is lost. */
static void look_up(Skip *k, Lookup *lookup)
{
    ScalarFunction *f = k->f;
    const Node *probe = &k->nodes[lookup->probe];
    const ProbeSite *site = &k->target->module->probes.items[probe->immediate];
    const Ref *position = rewritten_operands(k->r, probe);
    Ref block = 0;
    for (uint32_t level = probe->count; level-- > 0;) {
        const uint32_t axis = k->target->formats[site->image].axes[level];
        const Ref cell = scalar_convert(f, SCALAR_I32, position[axis]);
        const Ref along = scalar_binary(f, OP_SAR, cell, integer(k, BLOCK_SHIFT));
        const Ref size = probe_image_size(f, site->image, axis),
                  whole = scalar_binary(f, OP_SAR, size, integer(k, BLOCK_SHIFT));
        const Ref blocks = scalar_binary(f, OP_ADD, whole, integer(k, 1));
        block = block ? scalar_binary(f, OP_ADD, scalar_binary(f, OP_MUL, block, blocks), along) : along;
    }
    block = scalar_binary(f, OP_ADD, block, integer(k, 1));
    lookup->inside = probe_index_inside(f, site->image, probe->count, site->kernel, position);
    lookup->block = scalar_select(f, lookup->inside, block, integer(k, 0));
    GridSites *grids = k->target->grids;
    lookup->bounds = scalar_build(f, OP_BOUNDS, SCALAR_VOID, grids->count, &lookup->block, 1);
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
        look_up(k, lookup);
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

static void set_credit(const Skip *k, Ref credit)
{
    scalar_build(k->f, OP_SET_CREDIT, SCALAR_VOID, k->first_grid, &credit, 1);
}

/* The credit after `cost` is taken from it, or after one more step of a pause. */
static Ref charge(const Skip *k, Ref credit, Ref cost)
{
    ScalarFunction *f = k->f;
    const Ref zero = integer(k, 0), left = scalar_binary(f, OP_SUB, credit, cost);
    const Ref is_spent = scalar_binary(f, OP_LT, left, integer(k, -FRESH_CREDIT));
    const Ref charged = scalar_select(f, is_spent, integer(k, -FRESH_CREDIT - PAUSE), left);
    const Ref waited = scalar_binary(f, OP_ADD, credit, integer(k, 1));
    const Ref is_over = scalar_binary(f, OP_EQ, waited, integer(k, -FRESH_CREDIT));
    const Ref resting = scalar_select(f, is_over, zero, waited);
    return scalar_select(f, scalar_binary(f, OP_LT, credit, integer(k, -FRESH_CREDIT)), resting, charged);
}

/* Blocks get their bounds when a probe first needs them. `block` is 0 where there was no lookup. */
static void fill_missing(const Skip *k, uint32_t grid, Ref block, Ref stored, Ref charged)
{
    ScalarFunction *f = k->f;
    const Ref zero = integer(k, 0), is_blank = scalar_binary(f, OP_EQ, stored, zero);
    const Ref branch = scalar_if(f, scalar_binary(f, OP_AND, is_blank, scalar_binary(f, OP_LT, zero, block)));
    scalar_build(f, OP_SERVICE, SCALAR_VOID, service_call(SERVICE_BOUND_BLOCK, grid), &block, 1);
    set_credit(k, charge(k, charged, integer(k, COST_OF_A_BLOCK)));
    scalar_end_if(f, branch);
}

static void copy_slice(const Skip *k)
{
    for (uint32_t i = 0; i < k->slice->count; i++) {
        const Node *node = &k->nodes[k->slice->nodes[i]];
        k->r->copies[k->slice->nodes[i]] =
            scalar_build(k->f, node->op, node->type, node->immediate, rewritten_operands(k->r, node), node->count);
    }
}

static void build_skip(Skip *k, uint32_t gain)
{
    ScalarFunction *f = k->f;
    const Ref zero = integer(k, 0), credit = scalar_build(f, OP_CREDIT, SCALAR_I32, k->first_grid, NULL, 0);
    const Ref looking = scalar_if(f, scalar_binary(f, OP_LE, integer(k, -FRESH_CREDIT), credit));
    const Ref raised = scalar_binary(f, OP_ADD, credit, integer(k, gain - 1));
    set_credit(k, scalar_binary(f, OP_MIN, raised, integer(k, MOST_CREDIT)));
    const Ref decided = decide(k);
    Ref stored[MAX_GRIDS] = {0};
    for (uint32_t n = 0; n < k->lookups.count; n++)
        stored[n] = scalar_result(f, SCALAR_I32, k->lookups.items[n].bounds, 1);
    scalar_end_if(f, looking);

    const Ref skipped = scalar_merge(f, looking, decided, scalar_bool(f, false));
    const Ref needed = scalar_if(f, scalar_unary(f, OP_NOT, skipped));
    const Ref charged = charge(k, credit, integer(k, 1));
    set_credit(k, charged);
    for (uint32_t n = 0; n < k->lookups.count; n++) {
        const Ref block = scalar_merge(f, looking, k->lookups.items[n].block, zero);
        fill_missing(k, k->first_grid + n, block, scalar_merge(f, looking, stored[n], zero), charged);
    }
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
