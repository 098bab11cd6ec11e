/* Object code, loaded into this process. */
#pragma once

#include "llvm-backend/backend.h"

/* Global code runs once for all strands, so it is compiled cheaply, and strand code well. */
typedef enum { UNIT_GLOBAL, UNIT_STRAND, UNIT_COUNT } Unit;

typedef struct {
    const char *bytes;
    size_t size;
} ObjectCode;

/* A Code before it is loaded. The objects define each of the program's entries, as SYMBOL_PREFIX and its name. */
typedef struct {
    uint32_t lanes;
    GridSites grids;
    ObjectCode objects[UNIT_COUNT];
} CodeImage;

#define SYMBOL_PREFIX "diderot_"

diderot_status jit_load(const ScalarProgram *program, const CodeImage *image, Code **code);
