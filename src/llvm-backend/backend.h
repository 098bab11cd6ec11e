/* From the scalar IR to machine code. Any thread may call these at any time. */
#pragma once

#include <diderot/diderot.h>

#include "scalar/program.h"

typedef struct {
    const char *cpu;                 /* an LLVM name, or NULL for the host */
    uint32_t lanes;                  /* 1, 4, 8 or 16, or 0 for the CPU's widest */
    bool skips;                      /* empty space */
    const char *cache;               /* a folder, "off", or NULL for the user's own */
    const char *program_options;     /* as any text that, with the source, determines the program */
    struct Observation *observation; /* NULL, or to be filled in for observed code, which needs the cache off */
} BackendOptions;

/* `formats` has one item for each of the module's images. Fails for a CPU whose code the host cannot run. */
diderot_status backend_compile(const ScalarProgram *program, const ImageFormat *formats, const BackendOptions *options,
                               Code **code, bool *was_cached);
void backend_free(Code *code);

typedef enum { LISTING_LLVM, LISTING_ASSEMBLY } ListingKind;

diderot_status backend_list(const ScalarProgram *program, const ImageFormat *formats, const BackendOptions *options,
                            ListingKind kind, Text *out);
