/* Which probes, and which state, each store of a state variable rests on within one step. */
#include <string.h>

#include "scalar/observe.h"

typedef struct {
    const Module *module;
    const ScalarFunction *f;
    uint32_t *visits; /* by node: 1 + the last variable whose search reached it */
    bool *has_probe, *has_variable;
    Refs open;
} Search;

static void reach(Search *s, Arena *arena, Ref ref, uint32_t variable)
{
    if (s->visits[ref] != variable + 1)
        list_push(arena, s->open, ref);
    s->visits[ref] = variable + 1;
}

/* A carry of the repeating update is the state before the step, and its final is the state after it. */
static void visit(Search *s, Arena *arena, Ref ref, uint32_t variable)
{
    const Node node = scalar_node(s->f, ref), first = scalar_node(s->f, node.count ? node.args[0] : 0);
    if (node.op == OP_PROBE)
        s->has_probe[node.immediate] = true;
    if (node.op == OP_STATE)
        s->has_variable[variable_at(s->module, (uint32_t)node.immediate)] = true;
    if (node.op == OP_FINAL && first.args[0] == s->f->step_loop)
        reach(s, arena, first.args[2], variable);
    else if (node.op == OP_CARRY && node.args[0] == s->f->step_loop)
        reach(s, arena, node.args[1], variable);
    else
        for (uint32_t i = 0; i < node.count; i++)
            reach(s, arena, node.args[i], variable);
}

static void search_from(Search *s, Observation *observation, Dependencies store)
{
    Arena *arena = observation->arena;
    const Module *module = s->module;
    memset(s->has_probe, 0, module->probes.count);
    memset(s->has_variable, 0, module->state.count);
    while (s->open.count)
        visit(s, arena, s->open.items[--s->open.count], store.variable);
    for (uint32_t n = 0; n < module->probes.count; n++)
        if (s->has_probe[n])
            list_push(arena, store.probes, n);
    for (uint32_t n = 0; n < module->state.count; n++)
        if (s->has_variable[n])
            list_push(arena, store.variables, n);
    list_push(arena, observation->stores, store);
}

static void search_method(const Module *module, const ScalarFunction *f, EntryKind entry, Observation *observation)
{
    Arena *arena = observation->arena;
    Search s = {module, f, arena_array(arena, uint32_t, f->nodes.count),
                arena_array(arena, bool, module->probes.count + 1), arena_array(arena, bool, module->state.count + 1)};
    Refs *stored = arena_array(arena, Refs, module->state.count + 1);
    list_each (node, f->nodes)
        if (node->op == OP_SET_STATE)
            list_push(arena, stored[variable_at(module, (uint32_t)node->immediate)], node->args[0]);
    for (uint32_t variable = 0; variable < module->state.count; variable++) {
        list_each (value, stored[variable])
            reach(&s, arena, *value, variable);
        if (stored[variable].count)
            search_from(&s, observation, (Dependencies){entry, variable});
    }
}

void scalar_find_dependencies(const ScalarProgram *program, Observation *observation)
{
    for (EntryKind entry = ENTRY_CREATE; entry < ENTRY_COUNT; entry++)
        if (program->entries.items[entry])
            search_method(&program->module, program->entries.items[entry], entry, observation);
}
