/* Checking the expressions that build tensors and sequences, or take them apart. */
#include "frontend/checker.h"

#include <inttypes.h>
#include <string.h>

static Exprs check_elements(Checker *c, const Node *node, const Type *hint)
{
    Exprs elements = {0};
    list_each (element, node->children)
        list_push(c->arena, elements, check_expression(c, *element, hint));
    return elements;
}

/* The type of the element to which the others coerce, or NULL after an error. */
static const Type *common_type(Checker *c, const Exprs *elements, const char *container)
{
    if (any_error(elements))
        return NULL;
    const Expr *widest = elements->items[0];
    list_each (element, *elements) {
        if (type_coerces(widest->type, (*element)->type)) {
            widest = *element;
        } else if (!type_coerces((*element)->type, widest->type)) {
            diag_error(c->diagnostics, (*element)->span, "the elements of a %s differ in type: %s and %s", container,
                       show_type(c, widest->type), show_type(c, (*element)->type));
            return NULL;
        }
    }
    return widest->type;
}

static Expr *assemble(Checker *c, ExprKind kind, const Type *type, Span at, const Exprs *elements, const Type *element)
{
    Expr *expr = expr_new(c, kind, within_limits(c, type, at), at);
    list_each (operand, *elements)
        expr_add(c, expr, expr_coerce(c, *operand, element));
    return expr;
}

/* ---- Tensors ---- */

static const Type *slice_hint(Checker *c, const Type *hint)
{
    if (!hint || !hint->shape.rank)
        return hint;
    Type *slice = arena_copy(c->arena, hint, 1, sizeof *hint);
    slice->shape.rank--;
    memcpy(slice->shape.sizes, hint->shape.sizes + 1, slice->shape.rank * sizeof(uint32_t));
    return slice;
}

Expr *check_tensor(Checker *c, const Node *node, const Type *hint)
{
    const Exprs slices = check_elements(c, node, slice_hint(c, hint));
    if (!slices.count)
        return expr_error(c, node->span, "a tensor needs elements; an empty sequence is written '{}'");
    const Type *slice = common_type(c, &slices, "tensor");
    if (!slice)
        return expr_silent_error(c, node->span);
    if (slice->kind == TYPE_INT)
        slice = &real_type;
    if (slice->kind != TYPE_TENSOR && slice->kind != TYPE_FIELD)
        return expr_error(c, node->span, "a tensor is made of tensors or of fields, not of %s", show_type(c, slice));
    if (slice->shape.rank == MAX_RANK)
        return expr_error(c, node->span, "a tensor has at most %d axes", MAX_RANK);
    if (slices.count == 1)
        return expr_coerce(c, slices.items[0], slice);
    Type *type = arena_copy(c->arena, slice, 1, sizeof *slice);
    type->shape.sizes[0] = slices.count;
    memcpy(type->shape.sizes + 1, slice->shape.sizes, type->shape.rank++ * sizeof(uint32_t));
    list_each (element, slices)
        if (true_continuity((*element)->type) < true_continuity(type))
            type->overstated = type->continuity - true_continuity((*element)->type);
    return assemble(c, EXPR_TENSOR, type, node->span, &slices, slice);
}

static bool check_bound(Checker *c, Span at, int64_t index, uint32_t size, const Type *indexed)
{
    if (index < 0 || index >= size)
        diag_error(c->diagnostics, at, "index %" PRId64 " is out of range for %s; indices count from 0", index,
                   show_type(c, indexed));
    return index >= 0 && index < size;
}

/* Reads one index for each of the first `count` axes. */
static Expr *check_slice(Checker *c, const Node *node, Expr *tensor, uint32_t count)
{
    const Shape *shape = &tensor->type->shape;
    Type *type = arena_copy(c->arena, tensor->type, 1, sizeof *type);
    type->shape = (Shape){0};
    int *indices = arena_array(c->arena, int, shape->rank);
    bool is_valid = true;
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        const Node *index = axis < count ? child(node, axis + 1) : NULL;
        int64_t value = WHOLE_AXIS;
        if (!index || index->kind == NODE_COLON)
            shape_append(&type->shape, shape->sizes[axis]);
        else
            is_valid &= constant_int(c, check_expression(c, index, NULL), "the index of a tensor or field", &value) &&
                        check_bound(c, index->span, value, shape->sizes[axis], tensor->type);
        indices[axis] = (int)value;
    }
    Expr *slice = expr_new(c, EXPR_SLICE, is_valid ? type : &error_type, node->span);
    slice->indices = indices;
    return expr_add(c, slice, tensor);
}

/* ---- Sequences ---- */

Expr *check_sequence(Checker *c, const Node *node, const Type *hint)
{
    const Exprs elements = check_elements(c, node, hint && hint->element ? hint->element : hint);
    if (!elements.count)
        return expr_new(c, EXPR_SEQUENCE, &empty_type, node->span);
    const Type *element = common_type(c, &elements, "sequence");
    if (!element)
        return expr_silent_error(c, node->span);
    if (type_is_structure(element))
        return expr_error(c, node->span, "a sequence holds values, and %s is not one", show_type(c, element));
    return assemble(c, EXPR_SEQUENCE, sequence_type(c->arena, element, elements.count), node->span, &elements, element);
}

static Expr *check_subscript(Checker *c, const Node *node, Expr *sequence)
{
    Expr *index = require_type(c, check_expression(c, child(node, 1), NULL), &int_type, "a subscript");
    const Expr *constant = sequence->type->kind == TYPE_SEQUENCE ? constant_fold(c, index) : NULL;
    if (is_error(index) ||
        (constant && !check_bound(c, index->span, constant->integer, sequence->type->length, sequence->type)))
        return expr_silent_error(c, node->span);
    return expr_add(c, expr_add(c, expr_new(c, EXPR_SUBSCRIPT, sequence->type->element, node->span), sequence), index);
}

/* The sequence of fields that `evals` or `evecs` gives, which the tree holds as one field. */
static bool is_field_sequence(const Expr *expr)
{
    return expr->kind == EXPR_BUILTIN && expr->type->kind == TYPE_FIELD &&
           (strcmp(expr->builtin->name, "evals") == 0 || strcmp(expr->builtin->name, "evecs") == 0);
}

Expr *check_index(Checker *c, const Node *node, const Type *hint)
{
    const uint32_t count = node->children.count - 1;
    const bool is_load = child(node, 0)->kind == NODE_LOAD_SEQUENCE && hint && hint->kind != TYPE_ERROR &&
                         !type_is_structure(hint) && !type_holds(hint, TYPE_DYNAMIC);
    c->subscripted = child(node, 0);
    Expr *indexed = check_expression(c, child(node, 0), is_load ? dynamic_type(c->arena, hint) : NULL);
    const Type *type = indexed->type;
    if (is_error(indexed))
        return indexed;
    if (type_is_sequence(type) || is_field_sequence(indexed)) {
        if (count > 1 || child(node, 1)->kind == NODE_COLON)
            return expr_error(c, child(node, count)->span, "a sequence takes one subscript, and no ':'");
        return type_is_sequence(type) ? check_subscript(c, node, indexed) : check_slice(c, node, indexed, 1);
    }
    if ((type->kind != TYPE_TENSOR && type->kind != TYPE_FIELD) || !type->shape.rank) {
        Expr *error = expr_error(c, indexed->span, "%s cannot be indexed", show_type(c, type));
        if (type->kind == TYPE_IMAGE)
            add_hint(c, "an image is read through a field, at a position in world space: '(nearest ⊛ img)(p)'");
        return error;
    }
    if (count == type->shape.rank)
        return check_slice(c, node, indexed, count);
    Expr *error = expr_error(c, node->span, "%s takes %u %s, not %u", show_type(c, type), type->shape.rank,
                             type->shape.rank == 1 ? "index" : "indices", count);
    if (count < type->shape.rank)
        add_hint(c, "give one index for each axis; ':' keeps an axis, as in 'm[0,:]'");
    return error;
}

Expr *check_range(Checker *c, const Node *node)
{
    Expr *range = expr_new(c, EXPR_RANGE, dynamic_type(c->arena, &int_type), node->span);
    list_each (end, node->children)
        expr_add(c, range, require_type(c, check_expression(c, *end, NULL), &int_type, "an end of a range"));
    return any_error(&range->operands) ? expr_silent_error(c, node->span) : range;
}

/* ---- Comprehensions ---- */

bool is_strand_set(const Checker *c, const Node *node, StrandSet *set)
{
    static const char *const names[] = {[SET_ALL] = "all", [SET_ACTIVE] = "active", [SET_STABLE] = "stable"};
    if (node->kind != NODE_MEMBER || child(node, 0)->kind != NODE_NAME ||
        child(node, 0)->name->text != c->program->strand.name)
        return false;
    const Binding *binding = scope_lookup(c, child(node, 0)->name);
    if (binding && binding->kind == BOUND_VARIABLE && binding->variable->symbol.type->kind == TYPE_STRAND)
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (name_is(node->name, names[i])) {
            *set = (StrandSet)i;
            return true;
        }
    return false;
}

static Expr *check_strand_set(Checker *c, const Node *node, StrandSet set)
{
    if (c->context.region != IN_GLOBAL_STEP)
        return expr_error(c, node->span, "a strand set can be used only in a global block after the strand");
    if (c->context.loops)
        return expr_error(c, node->span, "a reduction over a strand set cannot be inside a loop or another reduction");
    Expr *expr = expr_new(c, EXPR_STRAND_SET, dynamic_type(c->arena, &strand_type), node->span);
    expr->set = set;
    return expr;
}

SymbolFacts *declare_iterator(Checker *c, const Node *iterator, const Expr *source)
{
    const Type *type = source->type->element;
    if (!type && !is_error(source))
        diag_error(c->diagnostics, source->span, "'in' must be followed by a sequence, not %s",
                   show_type(c, source->type));
    SymbolFacts *variable = declare_variable(c, SYMBOL_LOCAL, iterator, type ? type : &error_type);
    variable->may_be_unused = true;
    return variable;
}

Expr *check_comprehension(Checker *c, const Node *node, const Type *hint, bool is_reduced)
{
    const Node *iterator = child(node, 1);
    StrandSet set = SET_ALL;
    Expr *source = is_reduced && is_strand_set(c, child(iterator, 0), &set)
                       ? check_strand_set(c, child(iterator, 0), set)
                       : check_expression(c, child(iterator, 0), NULL);
    const uint32_t scope = scope_open(c);
    Symbol *symbol = &declare_iterator(c, iterator, source)->symbol;
    c->context.loops++;
    Expr *body = check_expression(c, child(node, 0), hint ? hint->element : NULL);
    c->context.loops--;
    scope_close(c, scope);
    if (symbol->type->kind == TYPE_ERROR || is_error(body))
        return expr_silent_error(c, node->span);
    if (type_is_structure(body->type))
        return expr_error(c, body->span, "a sequence holds values, and %s is not one", show_type(c, body->type));
    if (type_holds(body->type, TYPE_DYNAMIC))
        return expr_error(c, body->span, "a dynamic sequence cannot hold %s, whose length varies",
                          show_type(c, body->type));
    Expr *expr = expr_new(c, EXPR_COMPREHENSION, dynamic_type(c->arena, body->type), node->span);
    expr->symbol = symbol;
    return expr_add(c, expr_add(c, expr, source), body);
}
