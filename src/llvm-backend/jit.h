/* Object code, loaded into this process. */
#pragma once

#include "llvm-backend/backend.h"

typedef struct {
    const char *bytes;
    size_t size;
} ObjectCode;

/* Links the objects, which between them define each of the program's entries under its name.
 * The code is otherwise like `model`. */
diderot_status jit_load(const ScalarProgram *program, const Code *model, const ObjectCode *objects, size_t count,
                        Code **code);
