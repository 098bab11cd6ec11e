/* Choosing among the overloads of an operator or builtin function. */
#include "frontend/checker.h"

static int lower(int a, int b) { return a < b ? a : b; }

/* ---- Lifting ---- */

static void add_continuity(Lifting *lifting, const Type *type)
{
    if (!lifting->first) {
        lifting->first = type;
        lifting->continuity = lifting->true_continuity = type->continuity;
    }
    lifting->continuity = lower(lifting->continuity, type->continuity);
    lifting->true_continuity = lower(lifting->true_continuity, true_continuity(type));
}

bool lifting_add(Lifting *lifting, const Type *field)
{
    if (lifting->dim && lifting->dim != field->dim)
        return false;
    lifting->dim = field->dim;
    add_continuity(lifting, field);
    return true;
}

const Type *lifted_type(Checker *c, const Lifting *lifting, const Shape *shape)
{
    const Type type = {TYPE_FIELD, *shape, lifting->dim, lifting->continuity,
                       lifting->continuity - lifting->true_continuity};
    return type_copy(c->arena, &type);
}

/* ---- Matching ---- */

typedef struct {
    const Signature *signature;
    Solution solution;
    Lifting lifting; /* has a dimension only if fields stand for tensors */
} Match;

static bool is_lifted(const Signature *signature, const Pattern *pattern, const Type *type)
{
    return (signature->builtin->flags & BUILTIN_LIFTED) && pattern->kind == TYPE_TENSOR && type->kind == TYPE_FIELD;
}

static bool match_type(Match *match, const Pattern *pattern, const Type *type, bool coerce)
{
    if (is_lifted(match->signature, pattern, type)) {
        if ((match->signature->builtin->flags & BUILTIN_SPATIAL) && type->shape.rank &&
            type->dim != type->shape.sizes[0])
            return false;
        return lifting_add(&match->lifting, type) && pattern_match_shape(pattern, &type->shape, &match->solution);
    }
    if (type->kind == TYPE_FIELD || type->kind == TYPE_KERNEL)
        add_continuity(&match->lifting, type);
    return pattern_match(pattern, type, coerce, &match->solution);
}

/* Passes over the operands that are not checked yet. */
static bool match_operands(Match *match, const Signature *signature, const Exprs *operands, bool coerce)
{
    *match = (Match){signature};
    if (signature->count != operands->count)
        return false;
    coerce &= !(signature->builtin->flags & BUILTIN_EXACT);
    for (uint32_t i = 0; i < operands->count; i++)
        if (operands->items[i] && !match_type(match, signature->operands[i], operands->items[i]->type, coerce))
            return false;
    return true;
}

static bool resolve(Match *match, const Name *name, const Exprs *operands)
{
    for (int pass = 0; pass < 2; pass++)
        list_each (signature, name->signatures)
            if (match_operands(match, *signature, operands, pass == 1))
                return true;
    return false;
}

/* ---- Hints for loads ---- */

static bool could_load(const Pattern *pattern, const Node *operand)
{
    if (operand->kind == NODE_LOAD_SEQUENCE)
        return pattern->kind == TYPE_DYNAMIC || pattern->kind == TYPE_IMAGE;
    return pattern->kind != TYPE_INT && pattern->kind != TYPE_BOOL && pattern->kind != TYPE_STRING;
}

/* The type that the first overload to suit the other operands and the result would give to an operand. */
NOT_INLINED static const Type *operand_hint(Checker *c, const Name *name, const Exprs *operands, uint32_t index,
                                            const Node *operand, const Type *result)
{
    if (operands->count > MAX_OPERANDS)
        return NULL;
    list_each (other, *operands)
        if (*other && is_error(*other))
            return &error_type;
    if (result && result->kind == TYPE_ERROR)
        return result;
    Match match;
    list_each (signature, name->signatures) {
        if (!match_operands(&match, *signature, operands, true) || !could_load((*signature)->operands[index], operand))
            continue;
        /* A probe inside a lifted operation gives a tensor, so only the shape has to agree. */
        const bool wants_shape = result && (*signature)->result->kind == TYPE_TENSOR;
        if (result && !match_type(&match, (*signature)->result, result, false) &&
            !(wants_shape && pattern_match_shape((*signature)->result, &result->shape, &match.solution)))
            continue;
        const Type *type = pattern_type(c->arena, (*signature)->operands[index], &match.solution);
        if (type && type->kind == TYPE_TENSOR && match.lifting.dim)
            return lifted_type(c, &match.lifting, &type->shape);
        if (type)
            return type;
    }
    return NULL;
}

/* ---- Results ---- */

static int differentiated(int continuity) { return continuity == CONTINUITY_INFINITE ? continuity : continuity - 1; }

/* False after an error. */
static bool settle_continuity(Checker *c, Match *match, Span at)
{
    Lifting *lifting = &match->lifting;
    const bool claims_first = match->signature->builtin->flags & BUILTIN_FIRST_CONTINUITY;
    const bool differentiates = match->signature->result->derivatives;
    if (differentiates && !lifting->continuity && !claims_first) {
        diag_error(c->diagnostics, at, "cannot differentiate %s: it has no continuous derivative",
                   show_type(c, lifting->first));
        add_hint(c, "reconstruct it with a smoother kernel (ctmr allows 1 derivative, bspln3 2, bspln5 4), and declare "
                    "that continuity");
        return false;
    }
    const bool overreaches = differentiates && lifting->true_continuity <= 0;
    if (overreaches)
        diag_warning(c->diagnostics, at, "this derivative may be discontinuous: the field is not smooth enough for it");
    if (differentiates) {
        lifting->continuity = differentiated(lifting->continuity);
        lifting->true_continuity = differentiated(lifting->true_continuity);
    }
    if (claims_first)
        lifting->continuity = lifting->first->continuity;
    if (overreaches)
        lifting->true_continuity = lifting->continuity;
    return true;
}

static const Type *result_type(Checker *c, const Node *node, Match *match)
{
    const Type *type = pattern_type(c->arena, match->signature->result, &match->solution);
    if (!type)
        return expr_error(c, node->span, "a tensor has at most %d axes", MAX_RANK)->type;
    if (!match->lifting.first || (type->kind != TYPE_FIELD && !match->lifting.dim))
        return within_limits(c, type, node->span);
    if (!settle_continuity(c, match, node->span))
        return &error_type;
    Shape shape = type->shape;
    if (type->kind == TYPE_FIELD)
        match->lifting.dim = type->dim;
    if (type->kind == TYPE_SEQUENCE)
        shape = (Shape){1 + type->element->shape.rank, {type->length, type->length}};
    return within_limits(c, lifted_type(c, &match->lifting, &shape), node->span);
}

NOT_INLINED static Expr *apply_builtin(Checker *c, const Node *node, const Name *name, const Exprs *operands,
                                       bool is_subscripted)
{
    Match match;
    if (!resolve(&match, name, operands))
        return report_no_overload(c, node, name, operands);
    const Builtin *builtin = match.signature->builtin;
    if (!match.solution.element)
        match.solution.element = &int_type; /* only `{}` was given */
    if (match.lifting.dim && match.signature->result->kind == TYPE_SEQUENCE && !is_subscripted)
        return expr_error(c, node->span, "no sequence holds fields, so subscript this at once, as in '%s(M)[0]'",
                          name->text);
    Expr *expr = expr_new(c, EXPR_BUILTIN, result_type(c, node, &match), node->span);
    expr->builtin = builtin;
    for (uint32_t i = 0; i < operands->count; i++) {
        Expr *operand = operands->items[i];
        int64_t exponent = 0;
        if (i == 1 && match.lifting.dim && (builtin->flags & BUILTIN_CONSTANT_EXPONENT)) {
            if (!constant_int(c, operand, "the exponent of a field", &exponent)) {
                add_hint(c, "for other exponents, write 'pow(F, x)'");
                return expr_silent_error(c, node->span);
            }
            operand = expr_int(c, exponent, operand->span);
        } else if (!type_is_structure(operand->type)) {
            operand = expr_coerce(c, operand, pattern_type(c->arena, match.signature->operands[i], &match.solution));
        }
        expr_add(c, expr, operand);
    }
    if ((builtin->flags & BUILTIN_IMPURE) && c->context.routine)
        c->context.routine->is_impure = true;
    return expr;
}

Expr *check_builtin(Checker *c, const Node *node, const Name *name, const Type *hint)
{
    const bool is_subscripted = node == c->subscripted;
    const uint32_t first = node->kind == NODE_CALL;
    Exprs operands = {0};
    for (uint32_t i = first; i < node->children.count; i++)
        list_push(c->arena, operands, child(node, i)->has_load ? NULL : check_expression(c, child(node, i), NULL));
    for (uint32_t i = 0; i < operands.count; i++) {
        const Node *operand = child(node, first + i);
        if (operand->has_load)
            operands.items[i] = check_expression(c, operand, operand_hint(c, name, &operands, i, operand, hint));
    }
    if (any_error(&operands))
        return expr_silent_error(c, node->span);
    /* Going through a real would lose digits. */
    if (operands.count == 1 && operands.items[0]->type->kind == TYPE_INT && name_is(name, "int"))
        return operands.items[0];
    return apply_builtin(c, node, name, &operands, is_subscripted);
}
