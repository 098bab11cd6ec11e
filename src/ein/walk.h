/* Visiting everything under a piece of the typed tree. */
#pragma once

#include "base/map.h"
#include "frontend/tree.h"

/* Embed it first in a struct of your own. Either callback may be NULL. */
typedef struct Walker {
    void (*on_stmt)(struct Walker *walker, const Stmt *stmt);
    void (*on_expr)(struct Walker *walker, const Expr *expr);
    /* With an arena, the walk also enters each function and each definition of a field that it meets, once. */
    Arena *arena;
    Map entered;
    LIST(const Expr *) waiting;
} Walker;

void walk_block(Walker *walker, Block block);
void walk_expr(Walker *walker, const Expr *expr);
