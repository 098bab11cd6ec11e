/* Constant expressions. The checker computes only those that decide a type, and only with exactly rounded operations,
 * so that it cannot disagree with the compiled program. */
#include "frontend/checker.h"

#include <math.h>
#include <string.h>

/* The innermost expression that could not be computed. */
typedef struct {
    const Expr *culprit;
    bool divides_by_zero;
} Failure;

static const Expr *evaluate(Checker *c, const Expr *expr, Failure *failure);

static const Expr *integer_result(Checker *c, const Expr *of, uint64_t value)
{
    Expr *result = expr_new(c, of->type->kind == TYPE_BOOL ? EXPR_BOOL : EXPR_INT, of->type, of->span);
    result->integer = c->options->long_int ? (int64_t)value : (int32_t)value;
    return result;
}

static double rounded(const Checker *c, double value) { return c->options->double_real ? value : (float)value; }

static const Expr *real_result(Checker *c, const Expr *of, double value)
{
    Expr *result = expr_new(c, EXPR_REAL, &real_type, of->span);
    result->real = rounded(c, value);
    return result;
}

static bool is_named(const Expr *expr, const char *name) { return strcmp(expr->builtin->name, name) == 0; }

static const Expr *compare(Checker *c, const Expr *expr, bool less, bool equal, bool greater)
{
    const struct {
        const char *name;
        bool holds;
    } comparisons[] = {{"<", less},    {"<=", less || equal},    {"==", equal},
                       {"!=", !equal}, {">=", greater || equal}, {">", greater}};
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (is_named(expr, comparisons[i].name))
            return integer_result(c, expr, comparisons[i].holds);
    return NULL;
}

/* A unary operation has `a` zero, and its operand in `b`. */
static const Expr *on_integers(Checker *c, const Expr *expr, int64_t a, int64_t b, Failure *failure)
{
    const uint64_t x = (uint64_t)a;
    const uint64_t y = (uint64_t)b;
    if (is_named(expr, "/") || is_named(expr, "%")) {
        failure->divides_by_zero = !b;
        if (!b)
            return NULL;
        const uint64_t quotient = b == -1 ? -x : (uint64_t)(a / b);
        return integer_result(c, expr, is_named(expr, "/") ? quotient : x - (quotient * y));
    }
    const struct {
        const char *name;
        uint64_t value;
    } results[] = {{"+", x + y},           {"-", x - y},          {"*", x * y}, {"!", !b}, {"|| abs", b < 0 ? -y : y},
                   {"min", b < a ? y : x}, {"max", a < b ? y : x}};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (is_named(expr, results[i].name))
            return integer_result(c, expr, results[i].value);
    return compare(c, expr, a < b, a == b, b < a);
}

static const Expr *truncated(Checker *c, const Expr *expr, double x)
{
    const int64_t most = c->options->long_int ? INT64_MAX : INT32_MAX;
    if (fabs(x) < (double)most + 1)
        return integer_result(c, expr, (uint64_t)(int64_t)x);
    return isnan(x) ? integer_result(c, expr, 0) : integer_result(c, expr, (uint64_t)most + (x < 0));
}

static const Expr *on_reals(Checker *c, const Expr *expr, double a, double b)
{
    if (is_named(expr, "int"))
        return truncated(c, expr, b);
    const struct {
        const char *name;
        double value;
    } results[] = {{"+", a + b},           {"-", expr->operands.count == 1 ? -b : a - b},
                   {"*", a * b},           {"/", a / b},
                   {"|| abs", fabs(b)},    {"min", b < a ? b : a},
                   {"max", a < b ? b : a}, {"sqrt", sqrt(b)},
                   {"floor", floor(b)},    {"ceil", ceil(b)},
                   {"round", round(b)},    {"trunc", trunc(b)}};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (is_named(expr, results[i].name))
            return real_result(c, expr, results[i].value);
    return compare(c, expr, a < b, a == b, b < a);
}

static const Expr *power(Checker *c, const Expr *expr, double base, int64_t exponent)
{
    double product = 1;
    for (uint64_t bits = exponent < 0 ? -(uint64_t)exponent : (uint64_t)exponent; bits; bits /= 2) {
        product = rounded(c, bits % 2 ? product * base : product);
        base = rounded(c, base * base);
    }
    return real_result(c, expr, exponent < 0 ? 1 / product : product);
}

/* `a` is NULL for a unary operation. */
NOT_INLINED static const Expr *apply(Checker *c, const Expr *expr, const Expr *a, const Expr *b, Failure *failure)
{
    if (is_named(expr, "length"))
        return integer_result(c, expr, b->operands.count);
    if (is_named(expr, "@"))
        return NULL;
    if (a && a->kind == EXPR_REAL && b->kind == EXPR_INT)
        return power(c, expr, a->real, b->integer);
    if (a && b->kind == EXPR_STRING) {
        c->size += strlen(a->string) / 256;
        return compare(c, expr, false, strcmp(a->string, b->string) == 0, false);
    }
    if (b->kind == EXPR_REAL)
        return on_reals(c, expr, a ? a->real : 0, b->real);
    return on_integers(c, expr, a ? a->integer : 0, b->integer, failure);
}

static const Expr *combine(Checker *c, const Expr *expr, const Exprs *values, Failure *failure)
{
    const Expr *first = values->count ? values->items[0] : NULL;
    const Expr *second = values->count > 1 ? values->items[1] : NULL;
    if (expr->kind == EXPR_SEQUENCE) {
        Expr *sequence = expr_new(c, EXPR_SEQUENCE, expr->type, expr->span);
        sequence->operands = *values;
        return sequence;
    }
    if (!first || values->count > 2)
        return NULL;
    if (expr->kind == EXPR_COERCE && first->kind == EXPR_INT)
        return real_result(c, expr, (double)first->integer);
    if (expr->kind == EXPR_COERCE && first->kind == EXPR_SEQUENCE)
        return type_equal(first->type->element, expr->type->element) ? first : NULL;
    if (expr->kind == EXPR_SUBSCRIPT && second)
        return (uint64_t)second->integer < first->operands.count ? first->operands.items[second->integer] : NULL;
    if (expr->kind == EXPR_BUILTIN)
        return apply(c, expr, second ? first : NULL, second ? second : first, failure);
    return NULL;
}

static const Expr *evaluate_parts(Checker *c, const Expr *expr, Failure *failure)
{
    if (expr->kind == EXPR_CONDITIONAL) {
        const Expr *condition = evaluate(c, expr->operands.items[0], failure);
        return condition ? evaluate(c, expr->operands.items[condition->integer ? 1 : 2], failure) : NULL;
    }
    Exprs values = {0};
    list_each (operand, expr->operands) {
        const Expr *value = evaluate(c, *operand, failure);
        if (!value)
            return NULL;
        list_push(c->arena, values, (Expr *)value);
    }
    return combine(c, expr, &values, failure);
}

static const Expr *evaluate(Checker *c, const Expr *expr, Failure *failure)
{
    const Expr *value = NULL;
    if (!may_grow(c, 1, expr->span))
        return NULL;
    if (expr->kind == EXPR_BOOL || expr->kind == EXPR_INT || expr->kind == EXPR_STRING)
        value = expr;
    else if (expr->kind == EXPR_REAL && type_is_real(expr->type))
        value = real_result(c, expr, expr->real);
    else if (expr->kind == EXPR_VARIABLE)
        value = facts_of(expr->symbol)->constant;
    else
        value = evaluate_parts(c, expr, failure);
    if (!value && !failure->culprit)
        failure->culprit = expr;
    return value;
}

const Expr *constant_fold(Checker *c, const Expr *expr)
{
    return is_error(expr) ? NULL : evaluate(c, expr, &(Failure){0});
}

static const Expr *fold_or_report(Checker *c, Expr *expr, const Type *type, const char *what)
{
    expr = require_type(c, expr, type, "%s", what);
    Failure failure = {0};
    const Expr *value = is_error(expr) ? NULL : evaluate(c, expr, &failure);
    if (value || !failure.culprit || c->is_too_big)
        return value;
    const Span at = failure.culprit->span;
    const Symbol *symbol = failure.culprit->kind == EXPR_VARIABLE ? failure.culprit->symbol : NULL;
    if (failure.divides_by_zero)
        diag_error(c->diagnostics, at, "%s divides by zero", what);
    else if (symbol && symbol->kind != SYMBOL_CONST)
        diag_error(c->diagnostics, at, "%s must be constant, but '%s' is a variable", what, symbol->name);
    else if (!symbol || (symbol->value && !is_error(symbol->value)))
        diag_error(c->diagnostics, at, "%s must be a constant that needs only arithmetic on scalars", what);
    return NULL;
}

bool constant_int(Checker *c, Expr *expr, const char *what, int64_t *value)
{
    const Expr *folded = fold_or_report(c, expr, &int_type, what);
    *value = folded ? folded->integer : 0;
    return folded != NULL;
}

const char *constant_string(Checker *c, Expr *expr, const char *what)
{
    const Expr *folded = fold_or_report(c, expr, &string_type, what);
    return folded ? folded->string : NULL;
}

/* At the top level, so a local is the variable of a comprehension inside the expression. */
static const Expr *find_impurity(const Expr *expr)
{
    const Routine *routine = expr->kind == EXPR_CALL ? (const Routine *)expr->function : NULL;
    const SymbolKind read = expr->kind == EXPR_VARIABLE ? expr->symbol->kind : SYMBOL_CONST;
    if (expr->kind == EXPR_LOAD || (read != SYMBOL_CONST && read != SYMBOL_LOCAL) ||
        (routine && (routine->is_impure || routine->prints)) ||
        (expr->kind == EXPR_BUILTIN && (expr->builtin->flags & BUILTIN_IMPURE)))
        return expr;
    const Expr *found = NULL;
    for (uint32_t i = 0; i < expr->operands.count && !found; i++)
        found = find_impurity(expr->operands.items[i]);
    return found;
}

static bool report_impurity(Checker *c, const Expr *expr, const char *what)
{
    const Expr *found = find_impurity(expr);
    if (!found)
        return false;
    if (found->kind == EXPR_VARIABLE)
        diag_error(c->diagnostics, found->span, "%s must be constant, but '%s' is %s", what, found->symbol->name,
                   found->symbol->kind == SYMBOL_INPUT ? "an input" : "a variable");
    else if (found->kind == EXPR_CALL)
        diag_error(c->diagnostics, found->span, "%s must be constant, but '%s' %s", what, found->function->name,
                   ((const Routine *)found->function)->prints ? "prints" : "depends on more than constants");
    else
        diag_error(c->diagnostics, found->span, "%s must be constant, but this is known only when the program runs",
                   what);
    return true;
}

bool require_constant(Checker *c, const Expr *expr, const char *what)
{
    if (is_error(expr) || report_impurity(c, expr, what))
        return false;
    Failure failure = {0};
    if (evaluate(c, expr, &failure) || !failure.divides_by_zero)
        return true;
    diag_error(c->diagnostics, failure.culprit->span, "%s divides by zero", what);
    return false;
}
