/* Checking what is written as a call: finding out which kind it is, and probes, reductions and queries. */
#include "frontend/checker.h"

#include <string.h>

static const char *const reductions[] = {
    [REDUCE_ALL] = "all", [REDUCE_EXISTS] = "exists", [REDUCE_SUM] = "sum",   [REDUCE_PRODUCT] = "product",
    [REDUCE_MIN] = "min", [REDUCE_MAX] = "max",       [REDUCE_MEAN] = "mean", [REDUCE_VARIANCE] = "variance",
};

static bool find_reduction(const Name *name, ReduceKind *kind)
{
    for (size_t i = 0; i < COUNT_OF(reductions); i++)
        if (name_is(name, reductions[i])) {
            *kind = (ReduceKind)i;
            return true;
        }
    return false;
}

bool is_special_function(const Name *name) { return name_is(name, "sphere") || find_reduction(name, &(ReduceKind){0}); }

void intern_builtins(Names *names)
{
    for (size_t row = 0; row < builtin_count; row++) {
        Signature *signature = signature_parse(names->arena, &builtins[row]);
        for (const char *spelling = builtins[row].name; *spelling; spelling += strspn(spelling, " ")) {
            const size_t length = strcspn(spelling, " ");
            Name *name = name_intern(names, spelling, length);
            list_push(names->arena, name->signatures, signature);
            spelling += length;
        }
    }
    for (size_t i = 0; i < COUNT_OF(reductions); i++)
        name_of(names, reductions[i]);
    name_of(names, "sphere");
}

/* The call is wrong already, but its arguments may have errors of their own. */
Expr *abandon_call(Checker *c, const Node *node)
{
    for (uint32_t i = node->kind == NODE_CALL; i < node->children.count; i++)
        if (child(node, i)->kind == NODE_COMPREHENSION)
            check_comprehension(c, child(node, i), &error_type, true);
        else
            check_expression(c, child(node, i), &error_type);
    return expr_silent_error(c, node->span);
}

/* ---- Probes ---- */

static Expr *report_not_a_field(Checker *c, const Node *node, const Expr *callee)
{
    const Name *name = child(node, 0)->kind == NODE_NAME ? child(node, 0)->name : NULL;
    Expr *error = expr_error(c, callee->span, "only a field can be probed, and %s is %s",
                             name ? arena_printf(c->arena, "'%s'", name->text) : "this", show_type(c, callee->type));
    if (callee->kind == EXPR_VARIABLE && name && (name->signatures.count || is_special_function(name)))
        diag_note(c->diagnostics, callee->symbol->span, "this variable hides the builtin function");
    else if (callee->type->kind == TYPE_IMAGE)
        add_hint(c, "an image becomes a field when it is convolved with a kernel, as in 'bspln3 ⊛ img'");
    else if (node->children.count == 2 && child(node, 1)->kind == NODE_STRING)
        add_hint(c, "an input's description comes before its default, as in 'input real a (\"text\") = 1;'");
    return error;
}

/* The field that would give a value of type `hint` at that position. */
static const Type *field_hint(Checker *c, const Type *hint, const Expr *position)
{
    if (is_error(position) || (hint && hint->kind == TYPE_ERROR))
        return &error_type;
    const Shape *vector = &position->type->shape;
    if (!hint || (vector->rank && vector->sizes[0] > MAX_DIM))
        return NULL;
    Type *field = arena_new(c->arena, Type);
    field->kind = TYPE_FIELD;
    field->shape = hint->shape;
    field->dim = vector->rank ? vector->sizes[0] : 1;
    return field;
}

static Expr *check_probe(Checker *c, const Node *node, const Type *hint)
{
    const uint32_t count = node->children.count - 1;
    const bool position_first = count == 1 && child(node, 0)->has_load;
    Expr *position = position_first ? check_expression(c, child(node, 1), NULL) : NULL;
    Expr *field = check_expression(c, child(node, 0), position ? field_hint(c, hint, position) : NULL);
    if (is_error(field))
        return position ? field : abandon_call(c, node);
    if (field->type->kind != TYPE_FIELD)
        return report_not_a_field(c, node, field);
    const Type *wanted = position_type(c->arena, field->type->dim);
    if (count != 1)
        return expr_error(c, node->span, "a probe takes one position, here %s, not %u arguments", show_type(c, wanted),
                          count);
    if (!position)
        position = check_expression(c, child(node, 1), wanted);
    if (position->type->kind == TYPE_FIELD)
        return expr_error(c, position->span,
                          "a field is probed at a position; for F(G(p)) as a field, write "
                          "'compose(F, G)'");
    position = require_type(c, position, wanted, "a position in a %u-D field", field->type->dim);
    if (is_error(position))
        return position;
    Expr *probe = expr_new(c, EXPR_PROBE, tensor_type(c->arena, &field->type->shape), node->span);
    return expr_add(c, expr_add(c, probe, field), position);
}

/* ---- Reductions ---- */

static Expr *check_reduction(Checker *c, const Node *node, ReduceKind kind, const Type *hint)
{
    const char *name = reductions[kind];
    if (!require_argument_count(c, node->span, name, 1, node->children.count - 1))
        return abandon_call(c, node);
    const bool on_bools = kind == REDUCE_ALL || kind == REDUCE_EXISTS;
    const bool on_reals = kind == REDUCE_MEAN || kind == REDUCE_VARIANCE;
    const Type *usual = hint && hint->kind == TYPE_INT ? &int_type : &real_type;
    usual = on_bools ? &bool_type : usual;
    const Node *argument = child(node, 1);
    const Type *wanted = dynamic_type(c->arena, usual);
    Expr *terms = argument->kind == NODE_COMPREHENSION ? check_comprehension(c, argument, wanted, true)
                                                       : check_expression(c, argument, wanted);
    if (is_error(terms))
        return terms;
    if (!type_is_sequence(terms->type))
        return expr_error(c, terms->span, "'%s' reduces a sequence, not %s", name, show_type(c, terms->type));
    if ((on_bools || on_reals) && terms->type->kind == TYPE_SEQUENCE && type_coerces(terms->type, wanted))
        terms = expr_coerce(c, terms, sequence_type(c->arena, usual, terms->type->length));
    const Type *term = terms->type->element;
    if (on_bools ? term->kind != TYPE_BOOL : !type_is_real(term) && (on_reals || term->kind != TYPE_INT)) {
        const Span at = terms->kind == EXPR_COMPREHENSION ? terms->operands.items[1]->span : terms->span;
        return expr_error(c, at, "the terms of '%s' must be %s, not %s", name,
                          on_bools || on_reals ? show_type(c, usual) : "int or real", show_type(c, term));
    }
    Expr *reduction = expr_new(c, EXPR_REDUCE, term, node->span);
    reduction->reduction = kind;
    return expr_add(c, reduction, terms);
}

/* ---- Queries ---- */

static Symbol *find_position(Checker *c, Span at)
{
    const Name *name = name_of(c->names, "pos");
    Symbol *position = name->state;
    if (!position) {
        if (!name->is_suspect)
            diag_error(c->diagnostics, at, "'sphere' needs a state variable 'pos' that holds each strand's position");
        return NULL;
    }
    const Type *type = position->type;
    if (type->kind == TYPE_TENSOR && type->shape.rank <= 1 && shape_size(&type->shape) <= 3)
        return position;
    if (type->kind != TYPE_ERROR) {
        diag_error(c->diagnostics, at, "for 'sphere', 'pos' must be real, vec2 or vec3, not %s", show_type(c, type));
        diag_note(c->diagnostics, position->span, "'pos' is declared here");
    }
    return NULL;
}

static Expr *check_sphere(Checker *c, const Node *node)
{
    const uint32_t count = node->children.count - 1;
    if (c->context.region != IN_STEP && c->context.region != IN_STABILIZE)
        return expr_error(c, node->span, "'sphere' can be used only in a strand's methods");
    if (count != 1 && count != 2)
        return expr_error(c, node->span, "'sphere' takes a radius, or a centre and a radius, not %u arguments", count);
    Symbol *position = find_position(c, node->span);
    if (!position)
        return abandon_call(c, node);
    c->program->strand.position = position;
    Expr *centre = read_variable(c, facts_of(position), node->span);
    if (count == 2)
        centre = require_type(c, check_expression(c, child(node, 1), position->type), position->type, "the centre");
    Expr *radius = require_type(c, check_expression(c, child(node, count), &real_type), &real_type, "the radius");
    if (is_error(centre) || is_error(radius))
        return expr_silent_error(c, node->span);
    Expr *query = expr_new(c, EXPR_SPHERE, dynamic_type(c->arena, &strand_type), node->span);
    return expr_add(c, expr_add(c, query, centre), radius);
}

Expr *check_call(Checker *c, const Node *node, const Type *hint)
{
    const Node *callee = child(node, 0);
    if (callee->kind != NODE_NAME)
        return check_probe(c, node, hint);
    const Name *name = callee->name;
    const Binding *binding = scope_lookup(c, name);
    if (binding)
        return binding->kind == BOUND_FUNCTION ? check_function_call(c, node, binding->definition)
                                               : check_probe(c, node, hint);
    ReduceKind reduction = REDUCE_ALL;
    if (find_reduction(name, &reduction) && (node->children.count == 2 || !name->signatures.count))
        return check_reduction(c, node, reduction, hint);
    if (name->signatures.count)
        return check_builtin(c, node, name, hint);
    if (name_is(name, "sphere"))
        return check_sphere(c, node);
    if (name->text == c->program->strand.name)
        diag_error(c->diagnostics, callee->span, "'%s' is not a function; 'new %s(...);' creates a strand", name->text,
                   name->text);
    else
        report_undeclared(c, callee, "function");
    return abandon_call(c, node);
}
