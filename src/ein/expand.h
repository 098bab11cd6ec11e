/* From EIN to scalars, on demand and one component at a time. */
#pragma once

#include "ein/lowering.h"

/* The components of a tensor-valued node whose operands all have their scalars. */
Ref *expand_tensor(Lowering *l, const Ein *node);
/* The components of a field at a world position. */
Ref *expand_probe(Lowering *l, const Ein *field, const Ref *position, Span at);
Ref expand_inside(Lowering *l, const Ein *field, const Ref *position, Span at);
