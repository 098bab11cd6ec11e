/* What the files that build strand kernels share. A kernel holds its strand's row in locals, and has the program's
 * entries copied into it, with their loads and services put in a device's terms. */
#pragma once

#include "scalar/kernels/program.h"
#include "scalar/kernels/shorthand.h"
#include "scalar/passes.h"
#include "scalar/rewrite.h"

typedef struct {
    Rewriter rewriter; /* of the entry that is being copied */
    ScalarFunction *f;
    const ScalarProgram *program;
    const Module *module;
    const KernelOptions *options;
    ScalarType real;
    const Node *refused; /* a service that only the host can give */

    uint32_t entry;
    Ref id, row;
    Ref place;    /* among the neighbours */
    Ref *indices; /* for ENTRY_CREATE: the positions in the iterators */
    Local *words; /* of the row */
    Local step;
    Local has_failed;  /* or has run out of room or of fuel */
    Local fuel, tanks; /* what is left of the present one, and how many are empty */

    /* What the strand adds to the Counters. */
    Local stable, dead, longest, clamped_site;
} Strand;

static inline Ref is_sound(Strand *s) { return negation(s->f, kernel_get(s->f, s->has_failed)); }

/* ---- entries.c ---- */

void copy_entry(Strand *s, uint32_t entry);
/* A field of an image's view. */
Ref view_field(Strand *s, ScalarType type, uint32_t image, size_t offset);

/* ---- services.c ---- */

/* Logs a failure, which the host will describe by calling that service. */
void log_failure(Strand *s, ServiceKind kind, uint32_t site, const Ref *arguments, uint32_t count);
void log_call(Strand *s, ServiceKind kind, uint32_t site, const Ref *arguments, uint32_t count);
/* `fuel` is an int32. */
void burn_fuel(Strand *s, Ref fuel);
void give_birth(Strand *s, const Ref *slots, uint32_t count);

typedef struct {
    Ref offset, length, tag;
} SequenceRefs;

/* The byte offset of that many units of the pool, an int64. Of no use if the strand has then failed. */
Ref pool_allocate(Strand *s, Ref units);
SequenceRefs add_element(Strand *s, SequenceRefs sequence, bool at_front, const Ref *scalars, uint32_t count);
SequenceRefs concatenate_sequences(Strand *s, SequenceRefs first, SequenceRefs second, uint32_t element_bytes);

/* ---- sphere.c, borders.c ---- */

/* The arguments are the centre and the radius. */
SequenceRefs find_neighbours(Strand *s, const Ref *arguments);
Ref copy_convolve(Strand *s, const Node *node);

/* ---- tools.c ---- */

ScalarKernel build_tool(ScalarFunction *f, KernelKind kind, ScalarType real);
