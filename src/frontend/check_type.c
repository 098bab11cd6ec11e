/* From the syntax of a type to the type. */
#include "frontend/checker.h"

#include <inttypes.h>

static bool check_number(Checker *c, const Node *node, const char *what, int64_t least, int64_t most, uint32_t *number)
{
    int64_t value = 0;
    const uint32_t dim_uses = c->dim_uses;
    if (!constant_int(c, check_expression(c, node, NULL), what, &value))
        return false;
    const bool vanishes = value == 1 && c->dim_uses > dim_uses;
    if ((value < least && !vanishes) || value > most) {
        diag_error(c->diagnostics, node->span, "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, what, least,
                   most, value);
        return false;
    }
    *number = (uint32_t)value;
    return true;
}

uint32_t check_axis_size(Checker *c, const Node *node)
{
    uint32_t size = 0;
    check_number(c, node, "a tensor's dimension", 2, MAX_SCALARS, &size);
    return size;
}

static const Type *check_tensor_type(Checker *c, const Node *node)
{
    Shape shape = {0};
    bool fits = true;
    bool has_variable = false;
    list_each (axis, node->children) {
        const Binding *binding = (*axis)->kind == NODE_NAME ? scope_lookup(c, (*axis)->name) : NULL;
        if (binding && binding->kind == BOUND_SHAPE) {
            if (has_variable)
                return expr_error(c, (*axis)->span, "a shape holds at most one shape variable")->type;
            has_variable = true;
            for (uint32_t i = 0; i < binding->value->rank; i++)
                fits &= shape_append(&shape, binding->value->sizes[i]);
            continue;
        }
        const uint32_t size = check_axis_size(c, *axis);
        if (!size)
            return &error_type;
        fits &= shape_append(&shape, size);
    }
    if (!fits)
        return expr_error(c, node->span, "a tensor has at most %d axes", MAX_RANK)->type;
    return within_limits(c, tensor_type(c->arena, &shape), node->span);
}

static const Type *check_spatial_type(Checker *c, const Node *node, TypeKind kind)
{
    Type *type = arena_new(c->arena, Type);
    const bool has_dim = check_number(c, child(node, 0), "the dimension of space", 1, MAX_DIM, &type->dim);
    const Type *sample = check_type(c, node->type);
    type->kind = kind;
    type->shape = sample->shape;
    type->continuity = kind == TYPE_FIELD ? (int)node->integer : 0;
    return has_dim && sample->kind != TYPE_ERROR ? type : &error_type;
}

static const Type *check_sequence_type(Checker *c, const Node *node)
{
    const Type *element = check_type(c, node->type);
    if (element->kind == TYPE_ERROR)
        return element;
    if (!node->children.count)
        return dynamic_type(c->arena, element);
    uint32_t length = 0;
    if (!check_number(c, child(node, 0), "a sequence's length", 0, MAX_SCALARS, &length))
        return &error_type;
    return within_limits(c, sequence_type(c->arena, element, length), node->span);
}

static bool names_strand(const Checker *c, const Node *type)
{
    return c->syntax->strand.head && c->syntax->strand.head->name == type->name;
}

bool is_var(const Checker *c, const Node *type)
{
    return type->kind == NODE_NAMED_TYPE && name_is(type->name, "var") && !names_strand(c, type);
}

static const Type *check_named_type(Checker *c, const Node *node)
{
    const Region region = c->context.region;
    if (is_var(c, node))
        return expr_error(c, node->span, "this needs a written type; 'var' declares only variables")->type;
    if (!names_strand(c, node)) {
        report_undeclared(c, node, "type");
        return &error_type;
    }
    if (region == IN_STEP || region == IN_STABILIZE || region == IN_GLOBAL_STEP)
        return &strand_type;
    return expr_error(c, node->span,
                      "a reference to a strand can be held only in methods and in global blocks after it")
        ->type;
}

const Type *check_type(Checker *c, const Node *node)
{
    switch (node->kind) {
    case NODE_BOOL_TYPE: return &bool_type;
    case NODE_INT_TYPE: return &int_type;
    case NODE_STRING_TYPE: return &string_type;
    case NODE_TENSOR_TYPE: return check_tensor_type(c, node);
    case NODE_IMAGE_TYPE: return check_spatial_type(c, node, TYPE_IMAGE);
    case NODE_FIELD_TYPE: return check_spatial_type(c, node, TYPE_FIELD);
    case NODE_KERNEL_TYPE: return kernel_type(c->arena, (int)node->integer);
    case NODE_SEQUENCE_TYPE: return check_sequence_type(c, node);
    default: return check_named_type(c, node);
    }
}
