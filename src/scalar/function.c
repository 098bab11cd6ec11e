#include "scalar/function.h"

#include <string.h>

#include "scalar/fold.h"

#define OP_INFO(enumerator, name, flags, cost) {name, flags, cost},
const OpInfo op_info[OP_COUNT] = {SCALAR_OPS(OP_INFO)};

ScalarFunction *scalar_function_new(Arena *arena, const char *name)
{
    ScalarFunction *f = arena_new(arena, ScalarFunction);
    f->arena = arena;
    f->name = name;
    list_push(arena, f->nodes, (Node){0});
    list_push(arena, f->regions, (Region){0});
    return f;
}

bool scalar_equals(const ScalarFunction *f, Ref ref, double value)
{
    const Node *node = &f->nodes.items[ref];
    return node->op == OP_CONSTANT && (scalar_is_real(node->type) ? node->real : (double)node->integer) == value;
}

bool scalar_region_contains(const ScalarFunction *f, uint32_t outer, uint32_t inner)
{
    const Region *regions = f->regions.items;
    while (outer && regions[inner].depth > regions[outer].depth)
        inner = regions[inner].parent;
    return !outer || inner == outer;
}

uint32_t scalar_common_region(const ScalarFunction *f, uint32_t a, uint32_t b)
{
    const Region *regions = f->regions.items;
    while (a != b && a && b) {
        if (regions[a].depth > regions[b].depth)
            a = regions[a].parent;
        else
            b = regions[b].parent;
    }
    return a == b ? a : 0;
}

/* The current region, or the one around the outermost loop that does not change the node's value. */
static uint32_t home_region(const ScalarFunction *f, const Node *node)
{
    if (op_info[node->op].flags & (OP_PINNED | OP_EFFECT))
        return f->region;
    if (node->count == 0)
        return 0;
    const Region *regions = f->regions.items;
    uint32_t depth = 0, home = f->region;
    for (uint32_t i = 0; i < node->count; i++) {
        const uint32_t operand_depth = regions[f->nodes.items[node->args[i]].region].depth;
        depth = operand_depth > depth ? operand_depth : depth;
    }
    for (uint32_t region = f->region; regions[region].depth > depth; region = regions[region].parent)
        if (regions[region].is_loop)
            home = regions[region].parent;
    return home;
}

static Ref append(ScalarFunction *f, Node node)
{
    node.args = arena_copy(f->arena, node.args, node.count, sizeof(Ref));
    node.at = f->at;
    list_push(f->arena, f->nodes, node);
    return f->nodes.count - 1;
}

static bool same_value(const Node *a, const Node *b)
{
    return a->op == b->op && a->type == b->type && a->immediate == b->immediate && a->count == b->count &&
           (!a->count || memcmp(a->args, b->args, a->count * sizeof(Ref)) == 0);
}

static Ref number(ScalarFunction *f, Node node)
{
    enum { MOST_TRIED = 32 };
    uint64_t hash = hash_mix(hash_mix(node.op, node.type), node.immediate);
    for (uint32_t i = 0; i < node.count; i++)
        hash = hash_mix(hash, node.args[i]);
    node.same_hash = map_get(&f->numbering, hash);
    /* Each of many branches side by side may have its own, and none of those will do. */
    for (Ref old = node.same_hash, tried = 0; old && tried < MOST_TRIED; old = f->nodes.items[old].same_hash, tried++)
        if (same_value(&node, &f->nodes.items[old]) && scalar_region_contains(f, f->nodes.items[old].region, f->region))
            return old;
    node.region = home_region(f, &node);
    const Ref ref = append(f, node);
    map_put(f->arena, &f->numbering, hash, ref);
    return ref;
}

Ref scalar_build(ScalarFunction *f, Op op, ScalarType type, uint64_t immediate, const Ref *args, uint32_t count)
{
    Node node = {.op = op, .type = type, .region = f->region, .count = count, .args = (Ref *)args};
    node.immediate = immediate;
    if (op_info[op].flags & OP_EFFECT)
        return append(f, node);
    Ref ordered[2];
    if (op_info[op].flags & OP_COMMUTES && count == 2) { /* constants last, so that folding looks in one place */
        const bool first = scalar_is_constant(f, args[0]), second = scalar_is_constant(f, args[1]);
        const bool swap = first == second ? args[0] > args[1] : first;
        ordered[0] = args[swap];
        ordered[1] = args[!swap];
        node.args = ordered;
    }
    const Ref folded = count ? scalar_fold(f, &node) : 0;
    return folded ? folded : number(f, node);
}

Ref scalar_int(ScalarFunction *f, ScalarType type, int64_t value)
{
    const int64_t wrapped = type == SCALAR_BOOL ? value & 1 : type == SCALAR_I32 ? (int32_t)value : value;
    return number(f, (Node){.op = OP_CONSTANT, .type = type, .integer = wrapped});
}

Ref scalar_number(ScalarFunction *f, ScalarType type, double value)
{
    if (!scalar_is_real(type))
        return scalar_int(f, type, value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : 0);
    return number(f, (Node){.op = OP_CONSTANT, .type = type, .real = type == SCALAR_F32 ? (float)value : value});
}

Ref scalar_bool(ScalarFunction *f, bool value) { return scalar_int(f, SCALAR_BOOL, value); }

Ref scalar_unary(ScalarFunction *f, Op op, Ref a) { return scalar_build(f, op, scalar_type(f, a), 0, &a, 1); }

Ref scalar_binary(ScalarFunction *f, Op op, Ref a, Ref b)
{
    const bool compares = op == OP_LT || op == OP_LE || op == OP_EQ;
    return scalar_build(f, op, compares ? SCALAR_BOOL : scalar_type(f, a), 0, (Ref[]){a, b}, 2);
}

Ref scalar_muladd(ScalarFunction *f, Ref a, Ref b, Ref c)
{
    return scalar_build(f, OP_MULADD, scalar_type(f, a), 0, (Ref[]){a, b, c}, 3);
}

Ref scalar_select(ScalarFunction *f, Ref condition, Ref a, Ref b)
{
    return scalar_build(f, OP_SELECT, scalar_type(f, a), 0, (Ref[]){condition, a, b}, 3);
}

Ref scalar_convert(ScalarFunction *f, ScalarType type, Ref a) { return scalar_build(f, OP_CONVERT, type, 0, &a, 1); }

Ref scalar_bitcast(ScalarFunction *f, ScalarType type, Ref a) { return scalar_build(f, OP_BITCAST, type, 0, &a, 1); }

Ref scalar_result(ScalarFunction *f, ScalarType type, Ref of, uint64_t number)
{
    return scalar_build(f, OP_RESULT, type, number, &of, 1);
}

static uint32_t add_region(ScalarFunction *f, Ref owner, bool is_loop, bool is_dead)
{
    const Region parent = f->regions.items[f->region];
    list_push(f->arena, f->regions, (Region){f->region, parent.depth + 1, owner, is_loop, is_dead || parent.is_dead});
    return f->regions.count - 1;
}

/* A branch that is always taken builds straight into the region around it. */
static void enter_branch(ScalarFunction *f, Ref branch, bool side)
{
    const Node node = scalar_node(f, branch);
    f->region = scalar_equals(f, node.args[0], side) ? node.region : (uint32_t)node.immediate + !side;
}

Ref scalar_if(ScalarFunction *f, Ref condition)
{
    const Ref branch = append(f, (Node){OP_IF, SCALAR_VOID, f->region, 1, &condition, .immediate = f->regions.count});
    add_region(f, branch, false, scalar_equals(f, condition, false));
    add_region(f, branch, false, scalar_equals(f, condition, true));
    enter_branch(f, branch, true);
    return branch;
}

Ref scalar_if_rarely(ScalarFunction *f, Ref condition)
{
    const Ref branch = scalar_if(f, condition);
    f->regions.items[scalar_node(f, branch).immediate].is_rare = true;
    return branch;
}

void scalar_else(ScalarFunction *f, Ref branch) { enter_branch(f, branch, false); }

void scalar_end_if(ScalarFunction *f, Ref branch) { f->region = scalar_node(f, branch).region; }

Ref scalar_merge(ScalarFunction *f, Ref branch, Ref then, Ref otherwise)
{
    const Node node = scalar_node(f, branch);
    const bool from_inside =
        scalar_node(f, then).region == node.immediate || scalar_node(f, otherwise).region == node.immediate + 1;
    if (!from_inside || scalar_is_constant(f, node.args[0]))
        return scalar_select(f, node.args[0], then, otherwise);
    const uint32_t current = f->region;
    f->region = node.region;
    const Ref merge = scalar_build(f, OP_MERGE, scalar_type(f, then), 0, (Ref[]){branch, then, otherwise}, 3);
    f->region = current;
    return merge;
}

Ref scalar_loop(ScalarFunction *f, Ref enter)
{
    const Ref loop =
        append(f, (Node){OP_LOOP, SCALAR_VOID, f->region, 2, (Ref[]){enter, 0}, .immediate = f->regions.count});
    f->region = add_region(f, loop, true, scalar_equals(f, enter, false));
    return loop;
}

Ref scalar_carry(ScalarFunction *f, Ref loop, Ref first)
{
    const uint32_t region = (uint32_t)scalar_node(f, loop).immediate;
    return append(f, (Node){OP_CARRY, scalar_type(f, first), region, 3, (Ref[]){loop, first, f->nodes.count}});
}

void scalar_set_next(ScalarFunction *f, Ref carry, Ref next) { f->nodes.items[carry].args[2] = next; }

void scalar_end_loop(ScalarFunction *f, Ref loop, Ref again)
{
    f->nodes.items[loop].args[1] = again;
    f->region = scalar_node(f, loop).region;
}

Ref scalar_final(ScalarFunction *f, Ref carry)
{
    const Node node = scalar_node(f, carry), loop = scalar_node(f, node.args[0]);
    if (scalar_equals(f, loop.args[0], false))
        return node.args[1];
    const uint32_t current = f->region;
    f->region = loop.region;
    const Ref final = scalar_build(f, OP_FINAL, node.type, 0, &carry, 1);
    f->region = current;
    return final;
}
