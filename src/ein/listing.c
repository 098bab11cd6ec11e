/* The EIN graph as text. */
#include "ein/graph.h"

static void list_operands(const Ein *node, const char *name, Text *out)
{
    text_printf(out, "%s(", name);
    for (uint32_t i = 0; i < node->count; i++)
        text_printf(out, "%s%%%u", i ? ", " : "", node->operands[i]->number);
    text_printf(out, ")");
}

static void list_application(const Ein *node, Text *out)
{
    for (const char *c = node->definition->definition; *c; c++) {
        if (*c >= 'A' && *c < 'A' + MAX_OPERANDS)
            text_printf(out, "%%%u", node->operands[*c - 'A']->number);
        else
            text_append(out, c, 1);
    }
}

static void list_slice(const Ein *node, Text *out)
{
    text_printf(out, "%%%u", node->operands[0]->number);
    for (uint32_t axis = 0; axis < node->operands[0]->type->shape.rank; axis++) {
        text_printf(out, axis ? "," : "[");
        if (node->indices[axis] == WHOLE_AXIS)
            text_printf(out, ":");
        else
            text_printf(out, "%d", node->indices[axis]);
    }
    text_printf(out, "]");
}

static void list_value(const Ein *node, Text *out)
{
    const Node first = node->type->kind <= TYPE_TENSOR && node->type->shape.rank == 0
                           ? scalar_node(node->owner, node->scalars[0])
                           : (Node){0};
    if (node->name || first.op != OP_CONSTANT)
        text_printf(out, "%s", node->name ? node->name : "value");
    else
        text_printf(out, "%g", scalar_is_real(first.type) ? first.real : (double)first.integer);
}

static void list_definition(const Ein *node, Text *out)
{
    static const char *const borders[] = {"", ", clamped", ", wrapped", ", mirrored", ", with a border"};
    switch (node->kind) {
    case EIN_VALUE: list_value(node, out); break;
    case EIN_DELTA: text_printf(out, "[i,j] delta[i,j]"); break;
    case EIN_KERNEL: text_printf(out, "%s", node->kernel->name); break;
    case EIN_IMAGE: text_printf(out, "image %u%s", node->image, borders[node->border]); break;
    case EIN_CONVOLVE: list_operands(node, "convolve", out); break;
    case EIN_APPLY: list_application(node, out); break;
    case EIN_SLICE: list_slice(node, out); break;
    case EIN_STACK: list_operands(node, "stack", out); break;
    case EIN_EIGENVALUES: list_operands(node, "evals", out); break;
    case EIN_EIGENVECTORS: list_operands(node, "evecs", out); break;
    case EIN_COMPOSE: list_operands(node, "compose", out); break;
    case EIN_CALL: list_operands(node, node->function->name, out); break;
    case EIN_FORMULA: text_printf(out, "formula of %s", node->formula->symbol->name); break;
    }
}

void ein_list(EinGraph *graph, Ein *node, int dialect, Text *out)
{
    if (node->is_listed)
        return;
    node->is_listed = true;
    for (uint32_t i = 0; i < node->count; i++)
        ein_list(graph, node->operands[i], dialect, out);
    text_printf(out, "  %%%u : %s = ", node->number, type_name(graph->arena, node->type, dialect));
    list_definition(node, out);
    text_printf(out, "\n");
}
