/* What stands behind a diderot_source. */
#pragma once

#include <diderot/geometry.h>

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
};

/* The number of world coordinates. */
uint32_t source_world_dim(const diderot_source *source);
