#include "scalar/slice.h"

#include "scalar/interval.h"
#include "scalar/probe.h"

enum { MOST_ATTEMPTS = 64 };

typedef struct {
    Ref user;
    uint32_t operand;
} Use;

typedef struct {
    const Schedule *s;
    const Node *nodes;
    const Specialization *target;
    LIST(Use) *uses;    /* by node */
    uint32_t *position; /* by node: in its region's order */
    uint32_t region;
    Slice slice;
} Finder;

uint32_t slice_find(const Slice *slice, Ref ref)
{
    uint32_t i = 0;
    while (i < slice->count && slice->nodes[i] != ref)
        i++;
    return i;
}

static bool holds(const Slice *slice, Ref ref) { return slice_find(slice, ref) < slice->count; }

Ref probe_of(const ScalarFunction *f, Ref ref)
{
    const Node node = scalar_node(f, ref);
    return node.op == OP_RESULT && scalar_node(f, node.args[0]).op == OP_PROBE ? node.args[0] : 0;
}

uint32_t slice_outside_operand(const Slice *slice, const Node *choice)
{
    uint32_t i = choice->op == OP_SELECT;
    while (i < choice->count && holds(slice, choice->args[i]))
        i++;
    return i;
}

static bool has_bounds(const Finder *d, Ref result)
{
    const Ref probe = probe_of(d->s->f, result);
    if (!probe)
        return false;
    const ProbeSite *site = &d->target->module->probes.items[d->nodes[probe].immediate];
    const Partial partial = partial_unpack(d->nodes[result].immediate);
    const uint32_t dim = d->nodes[probe].count;
    bool bounded = (dim == 2 || dim == 3) && site->border != BORDER_ZERO &&
                   d->target->module->images.items[site->image].type.width <= MAX_BOUNDED_COMPONENTS;
    for (uint32_t axis = 0; bounded && axis < dim; axis++)
        bounded = kernel_bounds(site->kernel, partial.orders[axis], &(KernelBounds){0});
    return bounded;
}

static bool depends(const Finder *d, Ref ref)
{
    for (uint32_t i = 0; i < d->nodes[ref].count; i++)
        if (holds(&d->slice, d->nodes[ref].args[i]))
            return true;
    return false;
}

static void grow(Finder *d, uint32_t start)
{
    const Refs order = d->s->order[d->region];
    d->slice.count = 0;
    for (uint32_t i = start; i < order.count && d->slice.count < MAX_SLICE; i++) {
        const Ref ref = order.items[i];
        if (has_bounds(d, ref) || (interval_supports(&d->nodes[ref]) && depends(d, ref)))
            d->slice.nodes[d->slice.count++] = ref;
    }
}

/* The branch or loop body directly inside the slice's region in which a use lies, or else that region. */
static uint32_t side_of(const Finder *d, Use use)
{
    const Region *regions = d->s->f->regions.items;
    uint32_t region = schedule_region_of_use(d->s, use.user, use.operand);
    while (region != d->region && regions[region].parent != d->region)
        region = regions[region].parent;
    return region;
}

static uint32_t position_of(const Finder *d, Use use)
{
    const uint32_t side = side_of(d, use);
    const Node *user = &d->nodes[use.user];
    if (side != d->region)
        return d->position[d->s->f->regions.items[side].owner];
    if (user->op == OP_CARRY && use.operand == 1)
        return d->position[user->args[0]];
    const bool at_end = user->op == OP_MERGE || user->op == OP_CARRY || (user->op == OP_LOOP && use.operand == 1);
    return at_end ? UINT32_MAX : d->position[use.user];
}

/* Notes on a test of the slice that `condition` having this value needs the slice's reals. */
static bool blame(Finder *d, Ref condition, bool value, int depth)
{
    const Node *node = &d->nodes[condition];
    const uint32_t i = slice_find(&d->slice, condition);
    if (i < d->slice.count) {
        Outlet *outlet = &d->slice.outlets[i];
        const Outlet needed = value ? OUTLET_IF_TRUE : OUTLET_IF_FALSE;
        *outlet = *outlet <= OUTLET_TEST || *outlet == needed ? needed : OUTLET_BOTH;
        return true;
    }
    if (depth > 0 && node->op == OP_NOT)
        return blame(d, node->args[0], !value, depth - 1);
    if (depth > 0 && node->op == (value ? OP_AND : OP_OR))
        return blame(d, node->args[0], value, depth - 1) || blame(d, node->args[1], value, depth - 1);
    for (uint32_t arm = 1; depth > 0 && node->op == OP_MERGE && arm <= 2;
         arm++) /* && and || with a costly right side */
        if (scalar_equals(d->s->f, node->args[arm], !value))
            return blame(d, d->nodes[node->args[0]].args[0], arm == 2, depth - 1);
    return false;
}

static bool is_guarded(Finder *d, Use use)
{
    enum { DEPTH = 4 };
    if (d->nodes[use.user].op == OP_PROBE) /* the test is `inside`, which nearly always holds */
        return false;
    const uint32_t side = side_of(d, use);
    const Node *user = &d->nodes[side == d->region ? use.user : d->s->f->regions.items[side].owner];
    if (side != d->region)
        return user->op == OP_IF && blame(d, user->args[0], side == user->immediate, DEPTH);
    return user->op == OP_SELECT && blame(d, user->args[0], use.operand == 1, DEPTH);
}

/* Whether node `i` can stay, in which case its outlet is noted. */
static bool settle(Finder *d, uint32_t i)
{
    Slice *slice = &d->slice;
    const Node *node = &d->nodes[slice->nodes[i]];
    const bool chooses =
        (node->op == OP_MIN || node->op == OP_MAX || (node->op == OP_SELECT && holds(slice, node->args[0]))) &&
        slice_outside_operand(slice, node) < node->count;
    list_each (use, d->uses[slice->nodes[i]]) {
        if (holds(slice, use->user))
            continue;
        if (node->type == SCALAR_BOOL)
            slice->outlets[i] = slice->outlets[i] ? slice->outlets[i] : OUTLET_TEST;
        else if (is_guarded(d, *use))
            continue;
        else if (chooses)
            slice->outlets[i] = OUTLET_CHOICE;
        else
            return false;
    }
    return true;
}

static void drop(Slice *slice, uint32_t i)
{
    slice->count--;
    memmove(slice->nodes + i, slice->nodes + i + 1, (slice->count - i) * sizeof(Ref));
}

/* A node that does not belong, or `count`. Later nodes go first, since their going makes outlets of earlier ones. */
static uint32_t find_misfit(Finder *d)
{
    Slice *slice = &d->slice;
    uint32_t first_use = UINT32_MAX;
    for (uint32_t i = 0; i < slice->count; i++) {
        const Ref probe = probe_of(d->s->f, slice->nodes[i]);
        if (!probe && !depends(d, slice->nodes[i]))
            return i;
        list_each (result, d->s->parts[probe]) /* a probe that runs anyway */
            if (d->s->region[*result] == d->region && !holds(slice, *result))
                return i;
        list_each (use, d->uses[slice->nodes[i]])
            if (!holds(slice, use->user) && position_of(d, *use) < first_use)
                first_use = position_of(d, *use);
    }
    if (slice->count && d->position[slice->nodes[slice->count - 1]] > first_use)
        return slice->count - 1;
    memset(slice->outlets, 0, sizeof slice->outlets);
    for (uint32_t i = slice->count; i-- > 0;)
        if (!settle(d, i))
            return i;
    return slice->count;
}

static bool prune(Finder *d)
{
    for (uint32_t i; (i = find_misfit(d)) < d->slice.count;)
        drop(&d->slice, i);
    for (uint32_t i = 0; i < d->slice.count; i++)
        if (d->slice.outlets[i] == OUTLET_BOTH)
            return false;
    return d->slice.count > 0;
}

Slices find_slices(Arena *arena, const Schedule *schedule, const Specialization *target)
{
    const ScalarFunction *f = schedule->f;
    Finder d = {schedule, f->nodes.items, target, arena_alloc(arena, f->nodes.count, sizeof *d.uses),
                arena_array(arena, uint32_t, f->nodes.count)};
    for (Ref ref = 1; ref < f->nodes.count; ref++)
        for (uint32_t i = 0; schedule->uses[ref] && i < d.nodes[ref].count; i++)
            list_push(arena, d.uses[d.nodes[ref].args[i]], (Use){ref, i});
    Slices slices = {0};
    uint32_t attempts = 0;
    for (d.region = 0; d.region < f->regions.count; d.region++) {
        const Refs order = schedule->order[d.region];
        for (uint32_t i = 0; i < order.count; i++)
            d.position[order.items[i]] = i;
        for (uint32_t i = 0, tried = 0; i < order.count && attempts < MOST_ATTEMPTS; i++) {
            if (probe_of(f, order.items[i]) == tried || !has_bounds(&d, order.items[i]))
                continue;
            attempts++;
            tried = probe_of(f, order.items[i]);
            grow(&d, i);
            if (!prune(&d))
                continue;
            list_push(arena, slices, d.slice);
            i = d.position[d.slice.nodes[d.slice.count - 1]];
        }
    }
    return slices;
}
