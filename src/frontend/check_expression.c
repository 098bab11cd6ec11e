/* Checking expressions: the dispatch, literals, names and conditionals. */
#include "frontend/checker.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/spelling.h"

/* ---- Literals ---- */

static Expr *check_int(Checker *c, uint64_t magnitude, bool is_negative, Span at)
{
    const uint64_t most = c->options->long_int ? INT64_MAX : INT32_MAX;
    if (magnitude <= most + is_negative)
        return expr_int(c, (int64_t)(is_negative ? -magnitude : magnitude), at);
    Expr *error = expr_error(c, at, "this number does not fit in an int, whose largest value is %" PRIu64, most);
    add_hint(c, c->options->long_int ? "for a real, add '.0'"
                                     : "for a real, add '.0'; for 64-bit ints, use the option 'long-int'");
    return error;
}

static Expr *bool_literal(Checker *c, bool value, Span at)
{
    Expr *expr = expr_new(c, EXPR_BOOL, &bool_type, at);
    expr->integer = value;
    return expr;
}

static Expr *real_literal(Checker *c, double value, const Type *type, Span at)
{
    Expr *expr = expr_new(c, EXPR_REAL, type, at);
    expr->real = value;
    return expr;
}

static Expr *string_literal(Checker *c, const Node *node)
{
    Expr *expr = expr_new(c, EXPR_STRING, &string_type, node->span);
    expr->string = node->string;
    return expr;
}

static Expr *check_identity(Checker *c, const Node *node)
{
    const uint32_t size = check_axis_size(c, child(node, 0));
    if (size <= 1)
        return real_literal(c, 1, size ? &real_type : &error_type, node->span);
    const Type *type = within_limits(c, tensor_type(c->arena, &(Shape){2, {size, size}}), node->span);
    return expr_new(c, EXPR_IDENTITY, type, node->span);
}

static Expr *check_load(Checker *c, const Node *node, const Type *hint)
{
    const bool is_image = node->kind == NODE_LOAD_IMAGE;
    const char *file = constant_string(c, check_expression(c, child(node, 0), NULL), "a file name");
    if (!file || (hint && hint->kind == TYPE_ERROR))
        return expr_silent_error(c, node->span);
    if (!hint)
        return expr_error(c, node->span, "the type of this %s cannot be inferred; declare it with a written type first",
                          is_image ? "image" : "sequence");
    if (hint->kind != (is_image ? TYPE_IMAGE : TYPE_DYNAMIC)) {
        Expr *error = expr_error(c, node->span, "'%s' gives %s, not %s", node->name->text,
                                 is_image ? "an image" : "a dynamic sequence", show_type(c, hint));
        if (is_image && hint->kind == TYPE_FIELD)
            add_hint(c, "an image becomes a field when it is convolved with a kernel, as in 'bspln3 ⊛ img'");
        else if (hint->kind == TYPE_IMAGE)
            add_hint(c, c->program->dialect == 1 ? "write 'image(\"file\")'" : "write 'load_image(\"file\")'");
        return error;
    }
    if (type_holds(hint, TYPE_STRING) || type_holds(hint, TYPE_STRAND))
        return expr_error(c, node->span, "a file holds numbers, so it cannot be loaded as %s", show_type(c, hint));
    if (c->context.routine)
        c->context.routine->is_impure = true;
    Expr *load = expr_new(c, EXPR_LOAD, hint, node->span);
    load->string = file;
    return load;
}

/* ---- Names ---- */

static const Kernel *find_kernel(const Name *name)
{
    for (int i = 0; i < kernel_count; i++)
        if (name_is(name, kernels[i].name))
            return &kernels[i];
    return NULL;
}

static Expr *check_name(Checker *c, const Node *node)
{
    const Binding *binding = scope_lookup(c, node->name);
    const char *name = node->name->text;
    if (binding && binding->kind == BOUND_VARIABLE) {
        return read_variable(c, binding->variable, node->span);
    }
    if (binding && binding->kind == BOUND_DIM) {
        c->dim_uses++;
        return expr_int(c, binding->value->sizes[0], node->span);
    }
    if (binding && binding->kind == BOUND_SHAPE)
        return expr_error(c, node->span, "'%s' is a shape variable, so it can stand only among a shape's dimensions",
                          name);
    const Kernel *kernel = find_kernel(node->name);
    if (kernel) {
        Expr *expr = expr_new(c, EXPR_KERNEL, kernel_type(c->arena, kernel->continuity), node->span);
        expr->kernel = kernel;
        return expr;
    }
    if (name_is(node->name, "pi"))
        return real_literal(c, M_PI, &real_type, node->span);
    const bool is_function = binding || node->name->signatures.count || is_special_function(node->name);
    if (is_function && !node->name->is_suspect) {
        diag_error(c->diagnostics, node->span, "'%s' is a function, not a variable", name);
        if (node == c->differentiated)
            add_hint(c, "a derivative binds tighter than a call; write '∇(f(F))'");
    } else {
        report_undeclared(c, node, "variable");
    }
    return expr_silent_error(c, node->span);
}

static Expr *check_retype(Checker *c, const Node *node)
{
    Expr *kernel = check_expression(c, child(node, 0), NULL);
    if (is_error(kernel))
        return kernel;
    if (kernel->type->kind != TYPE_KERNEL)
        return expr_error(c, kernel->span, "'#' applies to a kernel, not to %s", show_type(c, kernel->type));
    return expr_add(c, expr_new(c, EXPR_COERCE, kernel_type(c->arena, (int)node->integer), node->span), kernel);
}

/* ---- Strands ---- */

static Expr *report_unknown_member(Checker *c, const Node *node)
{
    const Strand *strand = &c->program->strand;
    const char *name = node->name->text;
    if (node->name->is_suspect || c->diagnostics->error_count > MAX_DIAGNOSTICS)
        return expr_silent_error(c, node->span);
    NearMiss search = {.wanted = name};
    list_each (state, strand->state)
        near_miss_offer(&search, (*state)->name);
    const char *suggestion = search.best ? arena_printf(c->arena, "; did you mean '%s'?", search.best) : "";
    Expr *error = expr_error(c, node->name_span, "'%s' has no state variable '%s'%s", strand->name, name, suggestion);
    list_each (parameter, strand->parameters)
        if ((*parameter)->name == name)
            diag_note(c->diagnostics, (*parameter)->span, "a parameter is not state; copy it to a state variable");
    return error;
}

static Expr *check_member(Checker *c, const Node *node)
{
    StrandSet set = SET_ALL;
    if (is_strand_set(c, node, &set))
        return expr_error(c, node->span,
                          "a strand set can only be the source of a reduction, as in 'sum{ ... | s in "
                          "%s.%s }'",
                          c->program->strand.name, node->name->text);
    Expr *strand = check_expression(c, child(node, 0), NULL);
    if (is_error(strand))
        return strand;
    if (strand->type->kind != TYPE_STRAND) {
        Expr *error =
            expr_error(c, node->name_span, "'.' reads the state of a strand, not of %s", show_type(c, strand->type));
        if (strand->type->kind == TYPE_TENSOR && strand->type->shape.rank)
            add_hint(c, "a component of a tensor is written 'v[0]'");
        return error;
    }
    if (!node->name->state)
        return report_unknown_member(c, node);
    Symbol *state = node->name->state;
    state->is_read = true;
    Expr *member = expr_new(c, EXPR_MEMBER, state->type, node->span);
    member->symbol = state;
    return expr_add(c, member, strand);
}

/* ---- Conditionals and conversions ---- */

static Expr *conditional(Checker *c, Span at, Expr *condition, Expr *then, Expr *otherwise)
{
    if (is_error(condition) || is_error(then) || is_error(otherwise))
        return expr_silent_error(c, at);
    Expr *expr = expr_new(c, EXPR_CONDITIONAL, then->type, at);
    return expr_add(c, expr_add(c, expr_add(c, expr, condition), then), otherwise);
}

static Expr *check_logical(Checker *c, const Node *node)
{
    Expr *sides[2];
    for (uint32_t i = 0; i < 2; i++)
        sides[i] = require_type(c, check_expression(c, child(node, i), NULL), &bool_type, "an operand of '%s'",
                                node->name->text);
    Expr *decided = bool_literal(c, node->kind == NODE_OR, node->name_span);
    return node->kind == NODE_OR ? conditional(c, node->span, sides[0], decided, sides[1])
                                 : conditional(c, node->span, sides[0], sides[1], decided);
}

static Expr *check_conditional(Checker *c, const Node *node, const Type *hint)
{
    Expr *then = check_expression(c, child(node, 0), hint);
    Expr *condition = require_type(c, check_expression(c, child(node, 1), NULL), &bool_type, "a condition");
    Expr *otherwise = check_expression(c, child(node, 2), hint);
    if (is_error(then) || is_error(otherwise))
        return expr_silent_error(c, node->span);
    const Type *type = type_coerces(then->type, otherwise->type) ? otherwise->type : then->type;
    if (!type_is_value(type)) {
        Expr *error =
            expr_error(c, node->span, "a conditional chooses between values, and %s is not one", show_type(c, type));
        if (type->kind == TYPE_FIELD)
            add_hint(c, "probe first, as in 'F(p) if condition else G(p)'");
        return error;
    }
    if (!type_coerces(otherwise->type, type))
        return expr_error(c, node->name_span, "the branches of this conditional differ in type: %s and %s",
                          show_type(c, then->type), show_type(c, otherwise->type));
    return conditional(c, node->span, condition, expr_coerce(c, then, type), expr_coerce(c, otherwise, type));
}

static Expr *check_to_real(Checker *c, const Node *node)
{
    Expr *operand = check_expression(c, child(node, 0), NULL);
    if (is_error(operand))
        return operand;
    if (operand->type->kind != TYPE_INT)
        return expr_error(c, operand->span, "'real' converts an int, not %s", show_type(c, operand->type));
    return expr_add(c, expr_new(c, EXPR_COERCE, &real_type, node->span), operand);
}

static Expr *check_operator(Checker *c, const Node *node, const Type *hint)
{
    const Node *first = child(node, 0);
    if (node->children.count == 1 && first->kind == NODE_INT && name_is(node->name, "-"))
        return check_int(c, first->integer, true, node->span);
    if (strncmp(node->name->text, "∇", strlen("∇")) == 0)
        c->differentiated = first;
    return check_builtin(c, node, node->name, hint);
}

static Expr *check_by_kind(Checker *c, const Node *node, const Type *hint)
{
    switch (node->kind) {
    case NODE_BOOL: return bool_literal(c, node->integer, node->span);
    case NODE_INT: return check_int(c, node->integer, false, node->span);
    case NODE_REAL: return real_literal(c, node->real, &real_type, node->span);
    case NODE_STRING: return string_literal(c, node);
    case NODE_NAME: return check_name(c, node);
    case NODE_RETYPE: return check_retype(c, node);
    case NODE_OPERATOR: return check_operator(c, node, hint);
    case NODE_AND:
    case NODE_OR: return check_logical(c, node);
    case NODE_CONDITIONAL: return check_conditional(c, node, hint);
    case NODE_RANGE: return check_range(c, node);
    case NODE_CALL: return check_call(c, node, hint);
    case NODE_INDEX: return check_index(c, node, hint);
    case NODE_MEMBER: return check_member(c, node);
    case NODE_TENSOR: return check_tensor(c, node, hint);
    case NODE_SEQUENCE: return check_sequence(c, node, hint);
    case NODE_COMPREHENSION: return check_comprehension(c, node, hint, false);
    case NODE_IDENTITY: return check_identity(c, node);
    case NODE_FILLED: return real_literal(c, node->real, check_type(c, node->type), node->span);
    case NODE_TO_REAL: return check_to_real(c, node);
    case NODE_LOAD_IMAGE:
    case NODE_LOAD_SEQUENCE: return check_load(c, node, hint);
    default: return expr_silent_error(c, node->span);
    }
}

Expr *check_expression(Checker *c, const Node *node, const Type *hint)
{
    if (!may_descend(c, 1, node->name_span))
        return expr_silent_error(c, node->span);
    c->depth++;
    c->size++;
    Expr *expr = check_by_kind(c, node, node->has_load ? hint : NULL);
    c->depth--;
    if (is_error(expr) || !may_descend(c, expr->height, node->name_span))
        return expr_silent_error(c, node->span);
    return expr;
}
