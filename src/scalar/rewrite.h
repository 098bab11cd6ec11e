/* A pass copies the needed nodes of a function through the builder, and replaces some on the way. */
#pragma once

#include "scalar/schedule.h"

typedef struct Rewriter Rewriter;

/* Embed it first in a struct of your own, and set `rule`. */
struct Rewriter {
    /* Builds the replacement of a node that is no part of the control flow. Returns 0 to have it copied. */
    Ref (*rule)(Rewriter *rewriter, Ref old, const Node *node);
    /* NULL, or builds what comes last in a loop's body, and returns whether to go again. */
    Ref (*end_turn)(Rewriter *rewriter, Ref old_loop, Ref again);
    Schedule schedule; /* of the old function */
    ScalarFunction *to;
    Ref *copies; /* by old node. A rule may fill in later nodes, which are then left alone. */
};

/* What a rule returns for a node that its users will not ask for. */
#define REWRITE_DROPPED UINT32_MAX

ScalarFunction *scalar_rewrite(Arena *arena, Rewriter *rewriter, const ScalarFunction *from, bool has_fma);
/* The same, into the current region of a function that is being built. */
void scalar_rewrite_into(Rewriter *rewriter, const ScalarFunction *from, ScalarFunction *to);
/* The copy of a node that has had its turn, or of a constant. */
Ref rewritten(Rewriter *rewriter, Ref old);
Ref *rewritten_operands(Rewriter *rewriter, const Node *node);
