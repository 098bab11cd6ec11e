#include "ein/walk.h"

static void visit_expr(Walker *walker, const Expr *expr)
{
    if (walker->on_expr)
        walker->on_expr(walker, expr);
    list_each (operand, expr->operands)
        visit_expr(walker, *operand);
    const bool names_field = expr->kind == EXPR_VARIABLE && expr->type->kind == TYPE_FIELD && expr->symbol->value;
    const uintptr_t target = names_field ? (uintptr_t)expr->symbol : (uintptr_t)expr->function;
    if (walker->arena && (names_field || expr->kind == EXPR_CALL) && !map_get(&walker->entered, target)) {
        map_put(walker->arena, &walker->entered, target, 1);
        list_push(walker->arena, walker->waiting, expr);
    }
}

static void visit_block(Walker *walker, Block block)
{
    list_each (item, block) {
        const Stmt *stmt = *item;
        if (walker->on_stmt)
            walker->on_stmt(walker, stmt);
        if (walker->on_expr || walker->arena) {
            if (stmt->kind == STMT_DECLARE && stmt->symbol->value)
                visit_expr(walker, stmt->symbol->value);
            list_each (operand, stmt->operands)
                visit_expr(walker, *operand);
        }
        visit_block(walker, stmt->body);
        visit_block(walker, stmt->otherwise);
    }
}

/* Not by recursion, since a chain of definitions has no limit. */
static void visit_waiting(Walker *walker)
{
    while (walker->waiting.count) {
        const Expr *use = walker->waiting.items[--walker->waiting.count];
        if (use->kind == EXPR_CALL)
            visit_block(walker, use->function->body);
        else
            visit_expr(walker, use->symbol->value);
    }
}

void walk_block(Walker *walker, Block block)
{
    visit_block(walker, block);
    visit_waiting(walker);
}

void walk_expr(Walker *walker, const Expr *expr)
{
    visit_expr(walker, expr);
    visit_waiting(walker);
}
