/* From source text to the typed tree. */
#pragma once

#include "frontend/tree.h"

typedef struct {
    bool double_real, long_int;
    const char *const *constants; /* NAME=VALUE */
    size_t constant_count;
} FrontendOptions;

/* Checks `diagnostics->source`, allocating in `diagnostics->arena`. Returns NULL after any error. Opens no file. */
const Program *frontend_check(Diagnostics *diagnostics, const FrontendOptions *options);

typedef struct {
    const char *name;
    const Type *type;
} TypedName;

/* Whether `text` is one name, and not a reserved one. */
bool frontend_is_name(Arena *arena, const char *text);
/* Checks `diagnostics->source` as one expression of dialect 2 over these variables, whose names differ. Returns NULL
 * after any error. */
const Type *frontend_expression_type(Diagnostics *diagnostics, const TypedName *variables, size_t count);
