#include "ein/graph.h"

#include <string.h>

static bool same_node(const Ein *a, const Ein *b)
{
    return a->kind == b->kind && a->detail == b->detail && a->image == b->image && a->border == b->border &&
           a->count == b->count &&
           (!a->count || memcmp((const void *)a->operands, (const void *)b->operands, a->count * sizeof(Ein *)) == 0);
}

Ein *ein_add(EinGraph *graph, Ein model)
{
    /* Values belong to one branch of one entry. The scalar IR shares those. */
    const TypeKind kind = model.type->kind;
    const bool shared = kind == TYPE_FIELD || kind == TYPE_IMAGE || kind == TYPE_KERNEL;
    uint64_t hash = hash_mix(hash_mix(model.kind, (uintptr_t)model.detail), (uint64_t)model.image << 8 | model.border);
    for (uint32_t i = 0; i < model.count; i++)
        hash = hash_mix(hash, model.operands[i]->number);
    const uint32_t known = shared ? map_get(&graph->numbering, hash) : 0;
    if (known && same_node(graph->nodes.items[known - 1], &model))
        return graph->nodes.items[known - 1];

    model.operands = (Ein **)arena_copy(graph->arena, (const void *)model.operands, model.count, sizeof(Ein *));
    model.number = graph->nodes.count + 1;
    Ein *node = arena_copy(graph->arena, &model, 1, sizeof model);
    list_push(graph->arena, graph->nodes, node);
    if (shared)
        map_put(graph->arena, &graph->numbering, hash, node->number);
    return node;
}

const Operator *ein_definition(EinGraph *graph, const Builtin *builtin)
{
    if (!graph->definitions)
        graph->definitions = arena_array(graph->arena, const Operator *, builtin_count);
    const Operator **parsed = &graph->definitions[builtin - builtins];
    if (!*parsed)
        *parsed = operator_parse(graph->arena, builtin->definition);
    return *parsed;
}
