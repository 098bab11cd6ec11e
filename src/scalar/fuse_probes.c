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
    uint32_t components, lanes;
    bool is_for_device;
    Convolution convolution;
    Ref position[MAX_DIM], cell[MAX_DIM], fraction[MAX_DIM];
    Ref loads;
} Footprint;

static Ref weight(const Footprint *p, uint32_t axis, uint32_t order, uint32_t tap)
{
    const Kernel *kernel = p->site->kernel;
    if (p->is_for_device && kernel->support == 2 && order < 2) { /* a cubic's weights make one short vector */
        const Ref all = scalar_build(p->f, OP_WEIGHTS, SCALAR_VOID, weights_of(kernel, order), &p->fraction[axis], 1);
        return scalar_result(p->f, p->real, all, tap);
    }
    return probe_weight(p->f, kernel, (int)order, (int)tap, p->fraction[axis]);
}

/* Whether `condition` being `value` makes `fact` true. */
static bool implies(const ScalarFunction *f, Ref condition, bool value, Ref fact, int depth)
{
    const Node node = scalar_node(f, condition);
    if ((value && condition == fact) || depth == 0)
        return value && condition == fact;
    if (node.op == OP_NOT)
        return implies(f, node.args[0], !value, fact, depth - 1);
    return node.op == (value ? OP_AND : OP_OR) &&
           (implies(f, node.args[0], value, fact, depth - 1) || implies(f, node.args[1], value, fact, depth - 1));
}

/* Whether the branches around the current region have established `fact`. */
static bool is_established(const ScalarFunction *f, Ref fact)
{
    for (uint32_t region = f->region; region; region = f->regions.items[region].parent) {
        const Node owner = scalar_node(f, f->regions.items[region].owner);
        if (owner.op == OP_IF && implies(f, owner.args[0], region == owner.immediate, fact, 4))
            return true;
    }
    return false;
}

/* Under `wrap`, a footprint in any copy of the image can be read in place. -1 leaves it to the runtime. */
static Ref wrapped_cell(const Footprint *p, uint32_t axis)
{
    ScalarFunction *f = p->f;
    const Ref cell = p->cell[axis], size = scalar_convert(f, p->real, probe_image_size(f, p->site->image, axis));
    const Ref inverse = scalar_binary(f, OP_DIV, scalar_number(f, p->real, 1), size);
    const Ref copies = scalar_unary(f, OP_FLOOR, scalar_binary(f, OP_MUL, cell, inverse));
    const Ref wrapped = scalar_muladd(f, scalar_unary(f, OP_NEG, copies), size, cell);
    const Ref distance = scalar_unary(f, OP_ABS, cell);
    const Ref is_exact = scalar_binary(f, OP_LT, distance, scalar_number(f, p->real, 0x1p22));
    return scalar_select(f, is_exact, wrapped, scalar_number(f, p->real, -1));
}

static Ref stride_of(const Footprint *p, ScalarType type, uint32_t axis)
{
    if (axis == p->format->axes[0] && p->format->has_rows)
        return scalar_int(p->f, type, (int64_t)p->components * sample_bytes(p->format->sample));
    return scalar_build(p->f, OP_IMAGE_STRIDE, type, view_place(p->site->image, axis, 0), NULL, 0);
}

/* Chooses the run, and returns how many bytes of a row are then read. */
static uint32_t choose_run(Footprint *p)
{
    Convolution *c = &p->convolution;
    const uint32_t size = sample_bytes(p->format->sample), unit = c->sums.count ? size : word_bytes(size, p->lanes);
    const uint32_t units = (c->row_length * size + unit - 1) / unit;
    c->run = run_covering(units, c->sums.count || p->lanes == 1 ? p->lanes : 16 / unit);
    return (units > c->run ? units : c->run) * unit;
}

/* Host memory has no padding, so a load that runs past its row must still end within the image. */
static Ref reads_past_end(const Footprint *p, Ref offset, uint32_t row_bytes)
{
    ScalarFunction *f = p->f;
    const ScalarType type = scalar_type(f, offset);
    Ref limit = scalar_binary(f, OP_SUB, stride_of(p, type, MAX_DIM), scalar_int(f, type, row_bytes));
    for (uint32_t level = 1; level < p->convolution.dim; level++) {
        const Ref stride = stride_of(p, type, p->format->axes[level]);
        const Ref forward = scalar_binary(f, OP_MAX, stride, scalar_int(f, type, 0));
        const Ref reach = scalar_binary(f, OP_MUL, forward, scalar_int(f, type, p->convolution.taps - 1));
        limit = scalar_binary(f, OP_SUB, limit, reach);
    }
    /* Lanes that do not run read at offset 0, which a flipped axis can put last. */
    const Ref first_is_unsafe = scalar_binary(f, OP_LT, limit, scalar_int(f, type, 0));
    return scalar_binary(
        f, OP_LT,
        scalar_select(f, first_is_unsafe, scalar_int(f, type, type == SCALAR_I32 ? INT32_MIN : INT64_MIN), limit),
        offset);
}

/* A probe under a test of `inside` needs no test of its own. */
static void place_footprint(Footprint *p, Ref *unsafe, Ref *offset)
{
    ScalarFunction *f = p->f;
    const Convolution *c = &p->convolution;
    const ScalarType type = p->format->is_huge ? SCALAR_I64 : SCALAR_I32;
    const bool is_inside =
        is_established(f, probe_index_inside(f, p->site->image, c->dim, p->site->kernel, p->position));
    const Ref before = scalar_int(f, SCALAR_I32, p->site->kernel->support - 1), zero = scalar_int(f, SCALAR_I32, 0);
    Ref negative = zero;
    *offset = scalar_int(f, type, 0);
    for (uint32_t level = 0; level < c->dim; level++) {
        const uint32_t axis = p->format->axes[level];
        const Ref cell = is_inside                        ? p->position[axis]
                         : p->site->border == BORDER_WRAP ? wrapped_cell(p, axis)
                                                          : p->cell[axis];
        const Ref first = scalar_binary(f, OP_SUB, scalar_convert(f, SCALAR_I32, cell), before);
        const Ref size = probe_image_size(f, p->site->image, axis);
        const Ref last = scalar_binary(f, OP_SUB, size, scalar_int(f, SCALAR_I32, c->taps));
        negative =
            scalar_binary(f, OP_OR, negative, scalar_binary(f, OP_OR, first, scalar_binary(f, OP_SUB, last, first)));
        const Ref stride = stride_of(p, type, axis);
        *offset = scalar_binary(f, OP_ADD, *offset, scalar_binary(f, OP_MUL, scalar_convert(f, type, first), stride));
    }
    *unsafe = is_inside ? scalar_bool(f, false) : scalar_binary(f, OP_LT, negative, zero);
    const uint32_t row_bytes = choose_run(p);
    if (p->format->has_rows && row_bytes > c->row_length * sample_bytes(p->format->sample))
        *unsafe = scalar_binary(f, OP_OR, *unsafe, reads_past_end(p, *offset, row_bytes));
}

static void build_loads(Footprint *p)
{
    ScalarFunction *f = p->f;
    Convolution *c = &p->convolution;
    Ref unsafe = 0, offset = 0;
    place_footprint(p, &unsafe, &offset);
    Refs operands = {0};
    list_push(f->arena, operands, unsafe);
    list_push(f->arena, operands, offset);
    for (uint32_t axis = 0; axis < c->dim; axis++)
        list_push(f->arena, operands, p->position[axis]);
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
    Footprint p = {f,
                   real,
                   site,
                   &fuser->target->formats[site->image],
                   module->images.items[site->image].type.width,
                   fuser->target->register_lanes,
                   fuser->target->is_for_device};
    const uint32_t taps = 2 * (uint32_t)site->kernel->support;
    p.convolution = (Convolution){(uint32_t)probe->immediate, probe->count, taps, taps * p.components};
    for (uint32_t axis = 0; axis < probe->count; axis++)
        p.position[axis] = rewritten(&fuser->rewriter, probe->args[axis]);
    /* Inside, a position is positive, and some drivers' floor is slow. */
    const bool truncates = p.is_for_device && is_established(f, probe_index_inside(f, site->image, probe->count,
                                                                                   site->kernel, p.position));
    for (uint32_t axis = 0; axis < probe->count; axis++) {
        p.cell[axis] = truncates ? scalar_convert(f, real, scalar_convert(f, SCALAR_I32, p.position[axis]))
                                 : scalar_unary(f, OP_FLOOR, p.position[axis]);
        p.fraction[axis] = scalar_binary(f, OP_SUB, p.position[axis], p.cell[axis]);
    }
    return p;
}

/* Short rows are cheaper to bring across to the lanes one by one. With one lane, sums only keep the code small. */
static bool sums_rows(const Footprint *p)
{
    enum { MOST_SCALARS_IN_LINE = 256 };
    const Convolution *c = &p->convolution;
    uint32_t scalars = c->row_length;
    for (uint32_t level = 1; level < c->dim; level++)
        scalars *= c->taps;
    return c->dim > 1 && (p->lanes > 1 ? c->row_length >= 4 : scalars > MOST_SCALARS_IN_LINE);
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
    const bool summed = fuser->target->is_for_device ? c->dim > 1 : sums_rows(&p);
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
