/* Which nodes change smoothly with a probe's position. The others have no derivative to build, which matters beyond
 * speed: a zero that is computed, as by a loop, would turn an infinite slope into NaN. */
#pragma once

#include "ein/lowering.h"

/* Besides reals, this follows the offset of a dynamic sequence that holds one. */
typedef struct {
    Ref first;          /* no older node varies */
    LIST(bool) changes; /* by node, from `first` on */
} Variation;

static inline bool varies(const Variation *v, Ref ref) { return ref >= v->first && v->changes.items[ref - v->first]; }

/* Takes in the nodes built since the last call. Their loops must be complete. */
void variation_update(Variation *v, Lowering *l);

/* Takes in the newest node, as one that varies whatever its operands are. */
void variation_add_source(Variation *v, Lowering *l);
