/* A whole program in the scalar IR. */
#pragma once

#include "base/module.h"
#include "scalar/function.h"

typedef struct {
    Module module;
    LIST(ScalarFunction *) entries; /* by EntryKind and then by pass; NULL where the program has none */
} ScalarProgram;

/* Appends a listing. `scratch` is only for working memory. */
void scalar_print_program(Arena *scratch, const ScalarProgram *program, Text *out);
