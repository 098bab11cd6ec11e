/* From the partials that a probe must give to the fewest loads and sums that give them. The slow axes are contracted
 * first, so all partials that differ only along the fastest axis share one sum of rows. */
#include "scalar/passes.h"
#include "scalar/probe.h"
#include "scalar/rewrite.h"

typedef struct {
    Rewriter rewriter;
    const Specialization *target;
} ProbeFuser;

/* One probe, in the region where some of its results are wanted. */
typedef struct {
    ScalarFunction *f;
    ScalarType real;
    const ProbeSite *site;
    const ImageFormat *format;
    uint32_t components;
    Convolution convolution;
    Ref position[MAX_DIM], cell[MAX_DIM], fraction[MAX_DIM];
    Ref loads;
} Footprint;

static Ref weight(const Footprint *p, uint32_t axis, uint32_t order, uint32_t tap)
{
    return probe_weight(p->f, p->site->kernel, (int)order, (int)tap, p->fraction[axis]);
}

/* Under `wrap`, a footprint in any copy of the image can be read in place. -1 leaves it to the runtime. */
static Ref first_tap(const Footprint *p, uint32_t axis)
{
    ScalarFunction *f = p->f;
    const Ref cell = p->cell[axis];
    Ref index = scalar_convert(f, SCALAR_I32, cell);
    if (p->site->border == BORDER_WRAP) {
        const Ref size = scalar_convert(f, p->real, probe_image_size(f, p->site->image, axis));
        const Ref inverse = scalar_binary(f, OP_DIV, scalar_number(f, p->real, 1), size);
        const Ref copies = scalar_unary(f, OP_FLOOR, scalar_binary(f, OP_MUL, cell, inverse));
        const Ref wrapped = scalar_muladd(f, scalar_unary(f, OP_NEG, copies), size, cell);
        const Ref distance = scalar_unary(f, OP_ABS, cell);
        const Ref is_exact = scalar_binary(f, OP_LT, distance, scalar_number(f, p->real, 0x1p22));
        index = scalar_convert(f, SCALAR_I32, scalar_select(f, is_exact, wrapped, scalar_number(f, p->real, -1)));
    }
    return scalar_binary(f, OP_SUB, index, scalar_int(f, SCALAR_I32, p->site->kernel->support - 1));
}

static void build_loads(Footprint *p)
{
    ScalarFunction *f = p->f;
    Convolution *c = &p->convolution;
    Refs operands = {0};
    for (uint32_t axis = 0; axis < c->dim; axis++)
        list_push(f->arena, operands, p->position[axis]);
    for (uint32_t axis = 0; axis < c->dim; axis++)
        list_push(f->arena, operands, first_tap(p, axis));
    for (uint32_t level = 1; level < c->dim; level++) {
        const uint32_t axis = p->format->axes[level];
        list_each (sum, c->sums) {
            if (convolution_weights(c, axis, sum->orders[axis]))
                continue;
            list_push(f->arena, c->weights[axis], (Weights){sum->orders[axis], operands.count});
            for (uint32_t tap = 0; tap < c->taps; tap++)
                list_push(f->arena, operands, weight(p, axis, sum->orders[axis], tap));
        }
    }
    list_push(f->arena, f->convolutions, *c);
    p->loads = scalar_build(f, OP_CONVOLVE, SCALAR_VOID, f->convolutions.count - 1, operands.items, operands.count);
}

/* The number of the sum of rows that a partial needs; `sums.count` if there is none. */
static uint32_t find_sum(const Footprint *p, Partial partial)
{
    uint32_t n = 0;
    for (; n < p->convolution.sums.count; n++) {
        Partial sum = p->convolution.sums.items[n];
        sum.orders[p->format->axes[0]] = partial.orders[p->format->axes[0]];
        if (memcmp(sum.orders, partial.orders, sizeof sum.orders) == 0)
            break;
    }
    return n;
}

/* Contracts the axes from `level` on, starting at result `first`. The last to be contracted is the fastest. */
static Ref contract(const Footprint *p, Partial partial, uint32_t level, uint32_t first)
{
    const Convolution *c = &p->convolution;
    if (level == (c->sums.count ? 1 : c->dim))
        return scalar_result(p->f, p->real, p->loads, first);
    uint32_t stride = p->components;
    for (uint32_t i = 0; i < level; i++)
        stride *= c->taps;
    const uint32_t axis = p->format->axes[level];
    Ref total = scalar_number(p->f, p->real, -0.0);
    for (uint32_t tap = 0; tap < c->taps; tap++) {
        const Ref inner = contract(p, partial, level + 1, first + tap * stride);
        const Ref factor = weight(p, axis, partial.orders[axis], tap);
        if (!scalar_equals(p->f, factor, 0))
            total = scalar_muladd(p->f, factor, inner, total);
    }
    return total;
}

/* The weights add up to 1, and their derivatives to 0. */
static Ref outside_weight(const Footprint *p, Partial partial)
{
    ScalarFunction *f = p->f;
    const Ref zero = scalar_number(f, p->real, 0);
    Ref within = scalar_number(f, p->real, 1);
    bool is_value = true;
    for (uint32_t axis = 0; axis < p->convolution.dim; axis++) {
        const Ref size = scalar_convert(f, p->real, probe_image_size(f, p->site->image, axis));
        Ref sum = zero;
        for (int tap = 0; tap < (int)p->convolution.taps; tap++) {
            const Ref shift = scalar_number(f, p->real, tap + 1 - p->site->kernel->support);
            const Ref index = scalar_binary(f, OP_ADD, p->cell[axis], shift),
                      above = scalar_binary(f, OP_LE, zero, index);
            const Ref in_range = scalar_binary(f, OP_AND, above, scalar_binary(f, OP_LT, index, size));
            sum = scalar_binary(f, OP_ADD, sum,
                                scalar_select(f, in_range, weight(p, axis, partial.orders[axis], tap), zero));
        }
        within = scalar_binary(f, OP_MUL, within, sum);
        is_value &= partial.orders[axis] == 0;
    }
    return scalar_binary(f, OP_SUB, scalar_number(f, p->real, is_value), within);
}

static Footprint locate(ProbeFuser *fuser, const Node *probe, ScalarType real)
{
    ScalarFunction *f = fuser->rewriter.to;
    const Module *module = fuser->target->module;
    const ProbeSite *site = &module->probes.items[probe->immediate];
    Footprint p = {f, real, site, &fuser->target->formats[site->image], module->images.items[site->image].type.width};
    const uint32_t taps = 2 * (uint32_t)site->kernel->support;
    p.convolution = (Convolution){(uint32_t)probe->immediate, probe->count, taps, taps * p.components};
    for (uint32_t axis = 0; axis < probe->count; axis++) {
        p.position[axis] = rewritten(&fuser->rewriter, probe->args[axis]);
        p.cell[axis] = scalar_unary(f, OP_FLOOR, p.position[axis]);
        p.fraction[axis] = scalar_binary(f, OP_SUB, p.position[axis], p.cell[axis]);
    }
    return p;
}

/* Short rows are cheaper to bring across to the lanes one by one. */
static bool sums_rows(const Footprint *p, uint32_t lanes)
{
    return lanes > 1 && p->convolution.dim > 1 && p->convolution.row_length >= 4;
}

/* Builds the results that are wanted in the region of `first`. Those of branches inside it come along if they need no
 * more loads or sums of rows, and otherwise get their own, so that a rare Hessian does not slow a common value. */
static Ref fuse_probe(ProbeFuser *fuser, Ref first, Ref probe)
{
    Rewriter *r = &fuser->rewriter;
    const Schedule *s = &r->schedule;
    const Node *nodes = s->f->nodes.items;
    Footprint p = locate(fuser, &nodes[probe], nodes[first].type);
    Convolution *c = &p.convolution;
    const bool summed = sums_rows(&p, fuser->target->lanes);
    list_each (result, s->parts[probe]) {
        const Partial partial = partial_unpack(nodes[*result].immediate);
        if (summed && !r->copies[*result] && s->region[*result] == s->region[first] &&
            find_sum(&p, partial) == c->sums.count)
            list_push(r->to->arena, c->sums, partial);
    }
    build_loads(&p);
    list_each (result, s->parts[probe]) {
        const Partial partial = partial_unpack(nodes[*result].immediate);
        const uint32_t sum = find_sum(&p, partial);
        if (r->copies[*result] || !scalar_region_contains(s->f, s->region[first], s->region[*result]))
            continue;
        if (partial.component == OUTSIDE_WEIGHT)
            r->copies[*result] = outside_weight(&p, partial);
        else if (!summed || sum < c->sums.count)
            r->copies[*result] = contract(&p, partial, 0, sum * c->row_length + partial.component);
    }
    return r->copies[first];
}

static Ref fuse(Rewriter *r, Ref old, const Node *node)
{
    if (node->op == OP_RESULT && r->schedule.f->nodes.items[node->args[0]].op == OP_PROBE)
        return fuse_probe((ProbeFuser *)r, old, node->args[0]);
    return node->op == OP_PROBE ? REWRITE_DROPPED : 0;
}

ScalarFunction *scalar_fuse_probes(Arena *arena, const Specialization *target, const ScalarFunction *f)
{
    ProbeFuser fuser = {{fuse}, target};
    return scalar_rewrite(arena, &fuser.rewriter, f, f->has_fma);
}
