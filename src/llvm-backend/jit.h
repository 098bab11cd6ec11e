/* Object code, loaded into this process. */
#pragma once

#include "llvm-backend/backend.h"

typedef struct {
    const char *bytes;
    size_t size;
} ObjectCode;

/* Links the objects, which between them define each of the program's entries under its name. */
diderot_status jit_load(const ScalarProgram *program, uint32_t lanes, const ObjectCode *objects, size_t count,
                        Code **code);
