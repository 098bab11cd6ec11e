#include "scalar/rewrite.h"

#include "scalar/probe.h"

static void copy_region(Rewriter *r, uint32_t region);

Ref rewritten(Rewriter *r, Ref old)
{
    const Node *node = &r->schedule.f->nodes.items[old];
    if (!r->copies[old] && node->op == OP_CONSTANT)
        r->copies[old] = scalar_build(r->to, OP_CONSTANT, node->type, node->immediate, NULL, 0);
    return r->copies[old];
}

Ref *rewritten_operands(Rewriter *r, const Node *node)
{
    Ref *args = arena_array(r->to->arena, Ref, node->count);
    for (uint32_t i = 0; i < node->count; i++)
        args[i] = rewritten(r, node->args[i]);
    return args;
}

static void copy_branch(Rewriter *r, Ref old, const Node *node)
{
    const uint32_t then = (uint32_t)node->immediate;
    /* Two short sides are computed outside, which turns their merges into selections. */
    const bool flattens = schedule_is_cheap(&r->schedule, then) && schedule_is_cheap(&r->schedule, then + 1);
    const Ref condition = rewritten(r, node->args[0]),
              branch = (r->schedule.f->regions.items[then].is_rare ? scalar_if_rarely : scalar_if)(r->to, condition);
    if (flattens)
        scalar_end_if(r->to, branch);
    copy_region(r, then);
    if (!flattens)
        scalar_else(r->to, branch);
    copy_region(r, then + 1);
    scalar_end_if(r->to, branch);
    r->to->at = node->at;
    list_each (merge, r->schedule.parts[old]) {
        const Ref *args = rewritten_operands(r, &r->schedule.f->nodes.items[*merge]);
        r->copies[*merge] = scalar_merge(r->to, branch, args[1], args[2]);
    }
}

static void copy_loop(Rewriter *r, Ref old, const Node *node)
{
    const Node *nodes = r->schedule.f->nodes.items;
    const Ref loop = scalar_loop(r->to, rewritten(r, node->args[0]));
    if (old == r->schedule.f->step_loop)
        r->to->step_loop = loop;
    list_each (part, r->schedule.parts[old])
        if (nodes[*part].op == OP_CARRY)
            r->copies[*part] = scalar_carry(r->to, loop, rewritten(r, nodes[*part].args[1]));
    copy_region(r, (uint32_t)node->immediate);
    const Ref again = rewritten(r, node->args[1]);
    scalar_end_loop(r->to, loop, r->end_turn ? r->end_turn(r, old, again) : again);
    list_each (part, r->schedule.parts[old]) {
        if (nodes[*part].op == OP_CARRY)
            scalar_set_next(r->to, r->copies[*part], rewritten(r, nodes[*part].args[2]));
        else
            r->copies[*part] = scalar_final(r->to, r->copies[nodes[*part].args[0]]);
    }
}

static void copy_region(Rewriter *r, uint32_t region)
{
    list_each (item, r->schedule.order[region]) {
        const Ref old = *item;
        const Node *node = &r->schedule.f->nodes.items[old];
        r->to->at = node->at;
        if (node->op == OP_IF) {
            copy_branch(r, old, node);
        } else if (node->op == OP_LOOP) {
            copy_loop(r, old, node);
        } else if (!r->copies[old]) {
            const Ref copy = r->rule(r, old, node);
            r->copies[old] = copy ? copy
                                  : scalar_build(r->to, node->op, node->type, node->immediate,
                                                 rewritten_operands(r, node), node->count);
        }
    }
}

void scalar_rewrite_into(Rewriter *rewriter, const ScalarFunction *from, ScalarFunction *to)
{
    rewriter->schedule = scalar_schedule(to->arena, from);
    rewriter->copies = arena_array(to->arena, Ref, from->nodes.count);
    rewriter->to = to;
    copy_region(rewriter, 0);
}

ScalarFunction *scalar_rewrite(Arena *arena, Rewriter *rewriter, const ScalarFunction *from, bool has_fma)
{
    ScalarFunction *to = scalar_function_new(arena, from->name);
    to->has_fma = has_fma;
    list_each (convolution, from->convolutions)
        list_push(arena, to->convolutions, *convolution);
    scalar_rewrite_into(rewriter, from, to);
    return to;
}
