/* The order of the passes, and the small ones. */
#include "scalar/passes.h"

#include "scalar/math/math.h"
#include "scalar/probe.h"
#include "scalar/rewrite.h"

typedef struct {
    Rewriter rewriter;
    const Module *module;
    Map probes;
} Simplifier;

/* Probes from different places in the source are the same if they read the same. */
static Ref share_probe(Simplifier *s, const Node *node)
{
    ScalarFunction *f = s->rewriter.to;
    const ProbeSite *site = &s->module->probes.items[node->immediate];
    Ref position[MAX_DIM];
    probe_index_position(f, site->image, node->count, rewritten_operands(&s->rewriter, node), position);
    const uint64_t reading = (uint64_t)site->image << 16 | (site->kernel - kernels) << 8 | site->border;
    const uint64_t key = hash_bytes(reading, position, node->count * sizeof(Ref));
    const Node last = scalar_node(f, map_get(&s->probes, key));
    const ProbeSite *other = &s->module->probes.items[last.immediate];
    const bool same = last.op == OP_PROBE && scalar_region_contains(f, last.region, f->region) &&
                      other->image == site->image && other->kernel == site->kernel && other->border == site->border;
    const Ref probe =
        scalar_build(f, OP_PROBE, node->type, same ? last.immediate : node->immediate, position, node->count);
    map_put(f->arena, &s->probes, key, probe);
    return probe;
}

static Ref simplify(Rewriter *r, Ref old, const Node *node)
{
    (void)old;
    if (node->op == OP_VARIABLE)
        return rewritten(r, node->args[0]);
    return node->op == OP_PROBE ? share_probe((Simplifier *)r, node) : 0;
}

ScalarFunction *scalar_simplify(Arena *arena, const Module *module, const ScalarFunction *f)
{
    Simplifier simplifier = {{simplify}, module};
    return scalar_rewrite(arena, &simplifier.rewriter, f, f->has_fma);
}

typedef struct {
    Rewriter rewriter;
    const Specialization *target;
} ProductFuser;

/* A product with another use stays rounded, so that a·b - a·b is 0. */
static bool is_fusible(const Rewriter *r, Ref sum, Ref term)
{
    const Schedule *s = &r->schedule;
    return s->f->nodes.items[term].op == OP_MUL && s->uses[term] == 1 && s->region[term] == s->region[sum];
}

static Ref fuse_sum(Rewriter *r, Ref old, const Node *node)
{
    ScalarFunction *f = r->to;
    const bool second = is_fusible(r, old, node->args[1]);
    if (!second && !is_fusible(r, old, node->args[0]))
        return 0;
    Ref *factors = rewritten_operands(r, &r->schedule.f->nodes.items[node->args[second]]);
    Ref addend = rewritten(r, node->args[!second]);
    if (node->op == OP_SUB && second)
        factors[0] = scalar_unary(f, OP_NEG, factors[0]);
    else if (node->op == OP_SUB)
        addend = scalar_unary(f, OP_NEG, addend);
    return scalar_muladd(f, factors[0], factors[1], addend);
}

static Ref fuse_product(Rewriter *r, Ref old, const Node *node)
{
    if (node->op == OP_TRANSFORM_ADD) {
        const uint64_t place = r->schedule.f->nodes.items[node->args[0]].immediate;
        const ImageFormat *format = &((ProductFuser *)r)->target->formats[view_image(place)];
        const Ref *args = rewritten_operands(r, node);
        const bool is_zero = format->is_diagonal && view_row(place) != view_column(place);
        return is_zero ? args[2] : scalar_muladd(r->to, args[0], args[1], args[2]);
    }
    const bool is_sum = node->op == OP_SUB || (node->op == OP_ADD && node->immediate != KEEP_UNFUSED);
    return is_sum && scalar_is_real(node->type) && r->to->has_fma ? fuse_sum(r, old, node) : 0;
}

ScalarFunction *scalar_fuse_products(Arena *arena, const Specialization *target, const ScalarFunction *f)
{
    ProductFuser fuser = {{fuse_product}, target};
    return scalar_rewrite(arena, &fuser.rewriter, f, target->has_fma);
}

static Ref expand_math(Rewriter *r, Ref old, const Node *node)
{
    if (!(op_info[node->op].flags & OP_MATH))
        return 0;
    const Ref *args = rewritten_operands(r, node);
    if (node->op != OP_EIGEN)
        return math_expand(r->to, node->op, node->type, args);
    Ref results[3 + 3 * 3];
    math_expand_eigen(r->to, node->count == 3 ? 2 : 3, args, results);
    list_each (part, r->schedule.parts[old])
        r->copies[*part] = results[r->schedule.f->nodes.items[*part].immediate];
    return REWRITE_DROPPED;
}

ScalarFunction *scalar_expand_math(Arena *arena, const ScalarFunction *f)
{
    Rewriter rewriter = {expand_math};
    return scalar_rewrite(arena, &rewriter, f, f->has_fma);
}

ScalarFunction *scalar_specialize(Arena *arena, const Specialization *target, const ScalarFunction *f)
{
    f = scalar_fuse_products(arena, target, f);
    if (target->grids)
        f = scalar_skip_probes(arena, target, f);
    f = scalar_fuse_probes(arena, target, f);
    return scalar_expand_math(arena, f);
}
