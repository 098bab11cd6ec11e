/* A whole program in the scalar IR. */
#pragma once

#include "base/module.h"
#include "scalar/function.h"

typedef struct {
    Module module;
    LIST(ScalarFunction *) entries; /* by EntryKind and then by pass; NULL where the program has none */
} ScalarProgram;

/* The immediate of an OP_SERVICE or OP_QUERY. */
static inline uint64_t service_call(ServiceKind kind, uint32_t site) { return (uint64_t)kind << 32 | site; }
static inline ServiceKind service_kind(uint64_t call) { return (ServiceKind)(call >> 32); }
static inline uint32_t service_site(uint64_t call) { return (uint32_t)call; }

/* Appends a listing. `scratch` is only for working memory. */
void scalar_print_program(Arena *scratch, const ScalarProgram *program, Text *out);
