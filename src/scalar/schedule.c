#include "scalar/schedule.h"

#define UNPLACED UINT32_MAX

typedef struct {
    Schedule s;
    Arena *arena;
    const Node *nodes;
    const Region *regions;
    bool stores_globals;
    Refs *needs; /* by `if` or loop: the nodes beside it that something inside it uses */
    Refs stack;
} Scheduler;

static void use(Scheduler *s, Ref ref)
{
    if (ref && s->s.uses[ref]++ == 0)
        list_push(s->arena, s->stack, ref);
}

static void count_uses(Scheduler *s)
{
    for (Ref ref = 1; ref < s->s.f->nodes.count; ref++) {
        const Node *node = &s->nodes[ref];
        if (op_info[node->op].flags & OP_EFFECT && !s->regions[node->region].is_dead)
            use(s, ref);
        s->stores_globals |= node->op == OP_SET_GLOBAL;
    }
    while (s->stack.count) {
        const Node *node = &s->nodes[s->stack.items[--s->stack.count]];
        for (uint32_t i = 0; i < node->count; i++)
            use(s, node->args[i]);
        use(s, s->regions[node->region].owner);
    }
}

/* A load must stay ahead of whatever could overwrite its memory. */
static bool can_sink(const Scheduler *s, const Node *node)
{
    if (node->op == OP_CELL || (node->op == OP_GLOBAL && s->stores_globals))
        return false;
    return node->op == OP_PROBE || node->op == OP_CONVOLVE || !(op_info[node->op].flags & (OP_PINNED | OP_EFFECT));
}

uint32_t schedule_region_of_use(const Schedule *s, Ref user, uint32_t i)
{
    const Node *node = &s->f->nodes.items[user];
    if (node->op == OP_MERGE && i > 0)
        return (uint32_t)s->f->nodes.items[node->args[0]].immediate + i - 1;
    if (node->op == OP_LOOP && i == 1)
        return (uint32_t)node->immediate;
    if (node->op == OP_CARRY && i < 2)
        return s->f->regions.items[node->region].parent;
    return s->region[user];
}

static void note_uses(Scheduler *s, Ref user)
{
    const Node *node = &s->nodes[user];
    for (uint32_t i = 0; i < node->count; i++) {
        uint32_t *region = &s->s.region[node->args[i]];
        if (can_sink(s, &s->nodes[node->args[i]]))
            *region = *region == UNPLACED
                          ? schedule_region_of_use(&s->s, user, i)
                          : scalar_common_region(s->s.f, *region, schedule_region_of_use(&s->s, user, i));
    }
}

/* Moves each node into the innermost branch that holds all its uses, but never into a loop. */
static void sink(Scheduler *s)
{
    const uint32_t count = s->s.f->nodes.count;
    for (Ref ref = 1; ref < count; ref++)
        s->s.region[ref] = can_sink(s, &s->nodes[ref]) ? UNPLACED : s->nodes[ref].region;
    for (Ref ref = 1; ref < count; ref++)
        if (s->s.uses[ref] && !can_sink(s, &s->nodes[ref]))
            note_uses(s, ref);
    for (Ref ref = count - 1; ref > 0; ref--) {
        if (!s->s.uses[ref] || !can_sink(s, &s->nodes[ref]))
            continue;
        for (uint32_t r = s->s.region[ref]; r && r != s->nodes[ref].region; r = s->regions[r].parent)
            if (s->regions[r].is_loop)
                s->s.region[ref] = s->regions[r].parent;
        note_uses(s, ref);
    }
}

/* The `if` or loop that a node comes with, or else the node itself. */
static Ref whole_of(const Scheduler *s, Ref ref)
{
    const Node *node = &s->nodes[ref];
    if (node->op == OP_FINAL)
        return s->nodes[node->args[0]].args[0];
    return node->op == OP_MERGE || node->op == OP_CARRY ? node->args[0] : ref;
}

/* Records what must come before what, always between two nodes of one region. */
static void note_needs(Scheduler *s, Ref user)
{
    const Node *node = &s->nodes[user];
    for (uint32_t i = 0; i < node->count; i++) {
        const Op op = s->nodes[node->args[i]].op;
        if (op == OP_CONSTANT || op == OP_CARRY)
            continue;
        const Ref needed = whole_of(s, node->args[i]);
        const uint32_t depth = s->regions[s->s.region[needed]].depth;
        Ref dependent = whole_of(s, user);
        while (s->regions[s->s.region[dependent]].depth > depth)
            dependent = s->regions[s->s.region[dependent]].owner;
        if (dependent != needed && s->s.region[dependent] == s->s.region[needed])
            list_push(s->arena, s->needs[dependent], needed);
    }
}

/* Keeps the order of building wherever the needs allow, so effects stay in sequence. */
static void put_in_order(Scheduler *s)
{
    const uint32_t count = s->s.f->nodes.count;
    uint32_t *visited = arena_array(s->arena, uint32_t, count); /* 1 + how many of its needs have been met */
    for (Ref root = 1; root < count; root++) {
        if (!s->s.uses[root] || visited[root] || s->nodes[root].op == OP_CONSTANT || whole_of(s, root) != root)
            continue;
        visited[root] = 1;
        list_push(s->arena, s->stack, root);
        while (s->stack.count) {
            const Ref ref = s->stack.items[s->stack.count - 1];
            if (visited[ref] > s->needs[ref].count) {
                list_push(s->arena, s->s.order[s->s.region[ref]], ref);
                s->stack.count--;
                continue;
            }
            const Ref needed = s->needs[ref].items[visited[ref]++ - 1];
            if (!visited[needed]) {
                visited[needed] = 1;
                list_push(s->arena, s->stack, needed);
            }
        }
    }
}

/* By node: whether it is one of these operations, or an `if` or loop around one. */
static bool *mark_holders(const Scheduler *s, Op op, unsigned flags)
{
    bool *holds = arena_array(s->arena, bool, s->s.f->nodes.count);
    for (Ref ref = 1; ref < s->s.f->nodes.count; ref++)
        if (s->s.uses[ref] && (s->nodes[ref].op == op || op_info[s->nodes[ref].op].flags & flags))
            for (Ref holder = ref; holder && !holds[holder]; holder = s->regions[s->s.region[holder]].owner)
                holds[holder] = true;
    return holds;
}

/* Sorts nodes that have no effects by the rounds of loads that they wait for: odd ranks load, and even ranks compute.
 */
static void sort_by_round(const Scheduler *s, Ref *refs, uint32_t count, uint32_t *rank, const bool *loads)
{
    uint32_t *starts = arena_array(s->arena, uint32_t, 2 * (size_t)count + 3);
    for (uint32_t i = 0; i < count; i++) {
        list_each (need, s->needs[refs[i]])
            if (rank[*need] + loads[*need] > rank[refs[i]])
                rank[refs[i]] = rank[*need] + loads[*need];
        rank[refs[i]] |= loads[refs[i]];
        starts[rank[refs[i]] + 1]++;
    }
    for (uint32_t r = 1; r < 2 * count + 3; r++)
        starts[r] += starts[r - 1];
    const Ref *unsorted = arena_copy(s->arena, refs, count, sizeof(Ref));
    for (uint32_t i = 0; i < count; i++) {
        refs[starts[rank[unsorted[i]]]++] = unsorted[i];
        rank[unsorted[i]] = 0;
    }
}

/* A probe has a long latency. Where independent chains of them take turns, the processor overlaps them. */
static void interleave_probes(const Scheduler *s)
{
    enum { MOST_AT_ONCE = 8 }; /* more would only spill their weights */
    const bool *loads = mark_holders(s, OP_CONVOLVE, 0), *acts = mark_holders(s, OP_NONE, OP_EFFECT);
    uint32_t *rank = arena_array(s->arena, uint32_t, s->s.f->nodes.count);
    for (uint32_t region = 0; region < s->s.f->regions.count; region++) {
        const Refs order = s->s.order[region];
        for (uint32_t start = 0, probes = 0, i = 0; i <= order.count; i++) {
            const bool ends =
                i == order.count || acts[order.items[i]] || (probes == MOST_AT_ONCE && loads[order.items[i]]);
            probes += !ends && loads[order.items[i]];
            if (ends && probes > 1)
                sort_by_round(s, order.items + start, i - start, rank, loads);
            start = ends ? i + 1 : start;
            probes = ends ? 0 : probes;
        }
    }
}

Schedule scalar_schedule(Arena *arena, const ScalarFunction *f)
{
    const uint32_t count = f->nodes.count;
    Scheduler s = {
        {f, arena_array(arena, uint32_t, count), arena_array(arena, uint32_t, count), arena_array(arena, Refs, count),
         arena_array(arena, Refs, f->regions.count)},
        arena,
        f->nodes.items,
        f->regions.items,
        .needs = arena_array(arena, Refs, count),
    };
    count_uses(&s);
    sink(&s);
    for (Ref ref = 1; ref < count; ref++) {
        if (!s.s.uses[ref])
            continue;
        note_needs(&s, ref);
        const Ref whole = s.nodes[ref].op == OP_RESULT ? s.nodes[ref].args[0] : whole_of(&s, ref);
        if (whole != ref)
            list_push(arena, s.s.parts[whole], ref);
    }
    put_in_order(&s);
    if (f->convolutions.count > 1)
        interleave_probes(&s);
    return s.s;
}

/* Up to about this many instructions, running a branch in vain costs less than the test and its mispredictions. */
enum { COST_OF_A_JUMP = 10 };

/* Stops counting once it is too much. */
static uint32_t region_cost(const Schedule *s, uint32_t region, uint32_t cost)
{
    list_each (ref, s->order[region]) {
        const Node *node = &s->f->nodes.items[*ref];
        const bool needs_lanes = node->op != OP_IF && op_info[node->op].flags & (OP_PINNED | OP_EFFECT);
        const bool probes = node->op == OP_RESULT && s->f->nodes.items[node->args[0]].op == OP_PROBE;
        cost += needs_lanes || probes ? COST_OF_A_JUMP + 1 : op_info[node->op].cost;
        if (cost > COST_OF_A_JUMP)
            break;
        if (node->op == OP_IF)
            cost = region_cost(s, (uint32_t)node->immediate + 1, region_cost(s, (uint32_t)node->immediate, cost));
    }
    return cost;
}

bool schedule_is_cheap(const Schedule *s, uint32_t region) { return region_cost(s, region, 0) <= COST_OF_A_JUMP; }

/* ---- Fuel ---- */

enum { MOST_BRIEF_COST = 1 << 15, MOST_FUEL_OF_TURN = 1 << 24 };

/* For a loop that counts from one constant to another; otherwise 0. */
static uint64_t known_turns(const ScalarFunction *f, Ref loop, Ref again)
{
    const Node *nodes = f->nodes.items, *test = &nodes[again];
    if (test->op == OP_AND) { /* the loop may also be left early */
        const Ref bound = nodes[test->args[0]].op == OP_LT ? test->args[0] : test->args[1];
        test = &nodes[bound];
    }
    if (test->op != OP_LT || !scalar_is_constant(f, test->args[1]))
        return 0;
    const Node *counter = &nodes[test->args[0]];
    if (counter->op != OP_CARRY || counter->args[0] != loop || scalar_is_real(counter->type) ||
        !scalar_is_constant(f, counter->args[1]))
        return 0;
    const Node *next = &nodes[counter->args[2]];
    const int64_t first = nodes[counter->args[1]].integer, last = nodes[test->args[1]].integer;
    if (next->op != OP_ADD || next->args[0] != test->args[0] || !scalar_equals(f, next->args[1], 1))
        return 0;
    return last > first ? (uint64_t)last - (uint64_t)first + 1 : 1;
}

static uint64_t unpaid_cost(const Schedule *s, uint32_t region);

/* Of a loop that is known to be brief; otherwise 0. */
static uint64_t brief_cost(const Schedule *s, Ref loop)
{
    const Node *node = &s->f->nodes.items[loop];
    const uint64_t turns = known_turns(s->f, loop, node->args[1]);
    if (s->f->regions.items[node->immediate].is_brief)
        return op_info[OP_LOOP].cost;
    const uint64_t cost = turns && turns <= MOST_BRIEF_COST ? turns * unpaid_cost(s, (uint32_t)node->immediate) : 0;
    return cost <= MOST_BRIEF_COST ? cost : 0;
}

/* Loops that may be long pay for themselves. */
static uint64_t unpaid_cost(const Schedule *s, uint32_t region)
{
    uint64_t cost = 1;
    list_each (ref, s->order[region]) {
        const Node *node = &s->f->nodes.items[*ref];
        cost += op_info[node->op].cost;
        if (node->op == OP_IF)
            cost += unpaid_cost(s, (uint32_t)node->immediate) + unpaid_cost(s, (uint32_t)node->immediate + 1);
        else if (node->op == OP_LOOP)
            cost += brief_cost(s, *ref);
    }
    return cost;
}

uint32_t schedule_fuel_of_turn(const Schedule *s, Ref loop)
{
    if (loop == s->f->step_loop || brief_cost(s, loop))
        return 0;
    const uint64_t cost = unpaid_cost(s, (uint32_t)s->f->nodes.items[loop].immediate);
    return cost < MOST_FUEL_OF_TURN ? (uint32_t)cost : MOST_FUEL_OF_TURN;
}
