/* Constant folding and exact identities, for the builder. */
#pragma once

#include "scalar/function.h"

/* Something simpler with the value that `node` would have, or 0. */
Ref scalar_fold(ScalarFunction *f, const Node *node);
