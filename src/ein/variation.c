#include "ein/variation.h"

static bool inherits(const Variation *v, const ScalarFunction *f, const Node *node)
{
    const bool is_int = node->type == SCALAR_I32 || node->type == SCALAR_I64;
    if (node->type == SCALAR_BOOL || (is_int && node->op == OP_RESULT && node->immediate != 0))
        return false;
    for (uint32_t i = 0; i < node->count; i++)
        if (varies(v, node->args[i]) && !(is_int && scalar_is_real(scalar_type(f, node->args[i]))))
            return true;
    return false;
}

void variation_update(Variation *v, Lowering *l)
{
    const ScalarFunction *f = l->f;
    const Ref start = v->first + v->changes.count;
    for (Ref ref = start; ref < f->nodes.count; ref++)
        list_push(f->arena, v->changes, false);
    for (bool has_grown = true; has_grown;) { /* more than once, because a carry's next value comes after it */
        has_grown = false;
        lowering_spend(l, (f->nodes.count - start) / 16);
        for (Ref ref = start; ref < f->nodes.count; ref++)
            if (!varies(v, ref) && inherits(v, f, &f->nodes.items[ref]))
                has_grown = v->changes.items[ref - v->first] = true;
    }
}

void variation_add_source(Variation *v, Lowering *l)
{
    variation_update(v, l);
    v->changes.items[v->changes.count - 1] = true;
}
