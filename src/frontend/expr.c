/* Building typed expressions, and coercing them. */
#include "frontend/checker.h"

const char *show_type(const Checker *c, const Type *type)
{
    return type == &empty_type ? "an empty sequence" : type_name(c->arena, type, c->program->dialect);
}

void add_hint(Checker *c, const char *text) { diag_note(c->diagnostics, (Span){0}, "%s", text); }

Expr *expr_new(Checker *c, ExprKind kind, const Type *type, Span span)
{
    Expr *expr = arena_new(c->arena, Expr);
    *expr = (Expr){.kind = kind, .height = 1, .type = type, .span = span};
    return expr;
}

Expr *expr_int(Checker *c, int64_t value, Span span)
{
    Expr *expr = expr_new(c, EXPR_INT, &int_type, span);
    expr->integer = value;
    return expr;
}

Expr *expr_add(Checker *c, Expr *expr, Expr *operand)
{
    list_push(c->arena, expr->operands, operand);
    if (expr->height <= operand->height)
        expr->height = operand->height + 1;
    return expr;
}

Expr *expr_silent_error(Checker *c, Span at) { return expr_new(c, EXPR_ERROR, &error_type, at); }

Expr *expr_error(Checker *c, Span at, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    diag_verror(c->diagnostics, at, format, values);
    va_end(values);
    return expr_silent_error(c, at);
}

bool is_error(const Expr *expr) { return expr->type->kind == TYPE_ERROR; }

bool any_error(const Exprs *exprs)
{
    list_each (expr, *exprs)
        if (is_error(*expr))
            return true;
    return false;
}

/* ---- Coercions ---- */

/* A sequence changes its elements and becomes dynamic in separate steps. */
Expr *expr_coerce(Checker *c, Expr *expr, const Type *type)
{
    const Type *from = expr->type;
    if (type_equal(from, type))
        return expr;
    if (from->kind == TYPE_SEQUENCE && type->kind == TYPE_DYNAMIC) {
        expr = expr_coerce(c, expr, sequence_type(c->arena, type->element, from->length));
    } else if (expr->kind == EXPR_SEQUENCE) {
        Expr *converted = expr_new(c, EXPR_SEQUENCE, type, expr->span);
        list_each (element, expr->operands)
            expr_add(c, converted, expr_coerce(c, *element, type->element));
        return converted;
    } else if (from->kind == TYPE_FIELD && true_continuity(from) < type->continuity) {
        Type *lowered = arena_copy(c->arena, type, 1, sizeof *type);
        lowered->overstated = type->continuity - true_continuity(from);
        type = lowered;
    }
    return expr_add(c, expr_new(c, EXPR_COERCE, type, expr->span), expr);
}

static const char *conversion_hint(const Type *from, const Type *to)
{
    const bool same_shape = shape_equal(&from->shape, &to->shape);
    if (type_is_real(from) && to->kind == TYPE_INT)
        return "a real never becomes an int by itself; 'int(x)' truncates it";
    if ((from->kind == TYPE_INT || type_is_real(from)) && to->kind == TYPE_BOOL)
        return "a number is not a truth value; compare it, as in 'x != 0'";
    if (from->kind == TYPE_SEQUENCE && to->kind == TYPE_TENSOR && to->shape.rank)
        return "braces make a sequence; a tensor is written in brackets";
    if (from->kind == TYPE_TENSOR && from->shape.rank && type_is_sequence(to))
        return "brackets make a tensor; a sequence is written in braces";
    if (from->kind == TYPE_FIELD && to->kind == TYPE_TENSOR && same_shape)
        return "a field gives a value when it is probed at a position, as in 'F(p)'";
    if (from->kind == TYPE_IMAGE && to->kind == TYPE_FIELD)
        return "an image becomes a field when it is convolved with a kernel, as in 'bspln3 ⊛ img'";
    if (from->kind == TYPE_FIELD && to->kind == TYPE_FIELD && same_shape && from->dim == to->dim)
        return "continuity can be lowered but never raised; each derivative takes one from that of the kernel";
    return NULL;
}

Expr *require_type(Checker *c, Expr *expr, const Type *type, const char *format, ...)
{
    if (is_error(expr) || type->kind == TYPE_ERROR)
        return expr_silent_error(c, expr->span);
    if (type_coerces(expr->type, type))
        return expr_coerce(c, expr, type);
    va_list values;
    va_start(values, format);
    const char *what = arena_vprintf(c->arena, format, values);
    va_end(values);
    Expr *error =
        expr_error(c, expr->span, "%s must be %s, not %s", what, show_type(c, type), show_type(c, expr->type));
    const char *hint = conversion_hint(expr->type, type);
    if (hint)
        add_hint(c, hint);
    return error;
}

/* ---- Limits ---- */

const Type *within_limits(Checker *c, const Type *type, Span at)
{
    double scalars = 1;
    uint32_t nesting = 0;
    for (const Type *part = type; part; part = part->element) {
        nesting += part->kind == TYPE_SEQUENCE;
        scalars *= part->length ? part->length : 1;
        for (uint32_t axis = 0; axis < part->shape.rank; axis++)
            scalars *= part->shape.sizes[axis];
    }
    if (nesting > MAX_RANK)
        return expr_error(c, at, "sequences nest at most %d deep", MAX_RANK)->type;
    if (scalars > MAX_SCALARS)
        return expr_error(c, at, "%s is too large; a value holds at most %d scalars", show_type(c, type), MAX_SCALARS)
            ->type;
    return type;
}

bool may_grow(Checker *c, uint64_t size, Span at)
{
    c->size += size;
    if (c->size <= MAX_EXPANSION)
        return true;
    if (!c->is_too_big)
        diag_error(c->diagnostics, at, "the program is too large: writing it out takes over %d steps", MAX_EXPANSION);
    c->is_too_big = true;
    return false;
}

bool may_descend(Checker *c, uint32_t levels, Span at)
{
    if (c->diagnostics->error_count > MAX_DIAGNOSTICS || !may_grow(c, 0, at))
        return false;
    const uint32_t depth = c->depth + levels;
    if (depth <= MAX_DEPTH) {
        if (depth > c->context.deepest)
            c->context.deepest = depth;
        return true;
    }
    if (!c->is_too_big) {
        diag_error(c->diagnostics, at, "this is nested too deeply; the limit is %d levels", MAX_DEPTH);
        add_hint(c, "each operator of a chain and each 'else if' is a level, as are those in the functions and fields "
                    "used");
    }
    c->is_too_big = true;
    return false;
}
