/* What ranks ask of each other's trees. */
#pragma once

#include "runtime/space_search.h"

static Box bounds(const Tree *tree)
{
    const Node *root = tree_node(tree, tree->levels - 1, 0);
    Box box = box_empty();
    for (int n = 0; n < FANOUT; n++)
        box_include(&box, &(Box){{root->low[0][n], root->low[1][n], root->low[2][n]},
                                 {root->high[0][n], root->high[1][n], root->high[2][n]}});
    return box;
}

/* False for NaN, and if either is empty. */
static inline bool meets(const Box *box, const Real low[3][FANOUT], const Real high[3][FANOUT], int child)
{
    bool does_meet = low[0][child] <= high[0][child];
    for (int axis = 0; axis < 3; axis++)
        does_meet &= low[axis][child] <= box->high[axis] && high[axis][child] >= box->low[axis];
    return does_meet;
}

static bool list_in_node(const Tree *tree, const Box *box, uint32_t level, size_t number, Buffer *rows)
{
    const Node *node = tree_node(tree, level, number);
    for (int child = 0; child < FANOUT; child++) {
        const size_t below = number * FANOUT + (size_t)child;
        if (!meets(box, node->low, node->high, child))
            continue;
        if (level > 0 && !list_in_node(tree, box, level - 1, below, rows))
            return false;
        for (int n = 0; level == 0 && n < FANOUT; n++) {
            const Leaf *leaf = (const Leaf *)tree->leaves.items + below;
            const uint32_t row = (uint32_t)(below * FANOUT) + (uint32_t)n;
            if (meets(box, leaf->at, leaf->at, n) && !buffer_append(rows, &row, sizeof row))
                return false;
        }
    }
    return true;
}

static bool list_inside(const Tree *tree, const Box *box, Buffer *rows)
{
    return list_in_node(tree, box, tree->levels - 1, 0, rows);
}
