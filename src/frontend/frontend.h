/* From source text to the typed tree. */
#pragma once

#include "frontend/tree.h"

typedef struct {
    bool double_real, long_int;
    const char *const *constants; /* NAME=VALUE */
    size_t constant_count;
} FrontendOptions;

enum { MAX_SOURCE_BYTES = 4 << 20 };

/* Checks `diagnostics->source`, allocating in `diagnostics->arena`. Returns NULL after any error. Opens no file. */
const Program *frontend_check(Diagnostics *diagnostics, const FrontendOptions *options);
