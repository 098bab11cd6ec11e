/* What stands behind a diderot_source. */
#pragma once

#include <diderot/source.h>

#include "api/operators.h"
#include "geometry/mesh.h"

/* One of `values` and `field` is set. */
typedef struct {
    char *name;
    Array *values; /* on the source's own points */
    diderot_field *field;
} Cargo;

/* It holds a reference to everything here. */
struct diderot_source {
    Array *values; /* NULL for a field, and perhaps for a mesh */
    Array *grid;   /* the image, or that whose grid a field is sampled on; NULL for a mesh */
    uint32_t dim;  /* of the grid; 1 for a mesh */
    Array *coordinates;
    diderot_field *field;
    Mesh *mesh;
    Cargo *cargo;
    size_t cargo_count;
    const struct Ranks *ranks; /* that divide its contours and extremum graphs, or NULL */
};

/* Fails unless the source is a mesh, or a grid with two or three spatial axes. */
diderot_status source_require_cells(const diderot_source *source);
/* Fails unless its samples are placed by an affine. `what` starts the message. */
diderot_status source_require_affine(const diderot_source *source, const char *what);

/* What holds for one call of an operator. */
typedef struct {
    Guard guard;
    OperatorOptions chosen;
    const char *space;    /* of the result, as NRRD's word; or NULL */
    const char **options; /* for fields: the caller's, and those that make them agree with the result */
} SourceCall;

/* Call source_call_end whatever this returns. */
diderot_status source_call_begin(const diderot_source *source, const char *const *options, SourceCall *call);
/* Returns the status for the host. */
diderot_status source_call_end(SourceCall *call, diderot_status status);

/* The number of world coordinates. */
uint32_t source_world_dim(const diderot_source *source);
