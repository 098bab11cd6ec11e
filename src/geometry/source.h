/* What the operators work on, and the operators. */
#pragma once

#include "base/ranks.h"
#include "geometry/mesh.h"
#include "image/sampler.h"

/* A field, at any world positions. Both `positions` and `values` are packed rows. */
typedef struct Probe {
    diderot_status (*evaluate)(const struct Probe *probe, const double *positions, int64_t count, double *values);
    void *context;
} Probe;

/* Values at the source's points, which an operator interpolates onto its own. */
typedef struct {
    const char *name;
    const Array *values;
} Carried;

/* An image has `values`. A field has `sampler` and `probe`. Unstructured cells have `mesh` and `values`. */
typedef struct {
    const Array *values;
    uint32_t dim;             /* the axes that `values` and carried arrays have before those of a value; 1 on a mesh */
    const Array *coordinates; /* of an image's samples, in place of its affine; or NULL */

    const Sampler *sampler;
    Probe probe, gradient; /* the second is empty if the field has none */

    const Mesh *mesh;

    const Carried *carried;
    size_t carried_count;

    /* For a contour on several ranks: NULL, or each makes the mesh of a slab and has `dress` add to it, and only rank 0
     * gets a result. */
    const Ranks *ranks;
    diderot_status (*dress)(const void *context, Mesh *piece);
    const void *context;

    struct Device *device; /* NULL for the CPU */
    const struct KernelSupply *kernels;
    uint32_t threads;
    SampleType real;  /* of the output */
    bool is_portable; /* use no instructions that some CPUs lack */
} Dataset;

typedef struct {
    bool has_normals;
    bool uses_simplices; /* marching tetrahedra or triangles, on a grid */
    bool refines;        /* a field's vertices move onto its level set */
} ContourStyle;

typedef struct {
    double origin[3], normal[3]; /* the last of each is 0 in two dimensions */
} Plane;

/* The name of the array that holds the source's own values on a result. */
#define VALUE_NAME "value"
/* The name of that which holds the level of each point, on a contour of several. */
#define LEVEL_NAME "level"

/* One mesh for all `levels`; if there are several, an array tells them apart. */
diderot_status contour(const Dataset *source, const double *levels, size_t count, ContourStyle style, Mesh **mesh);
/* These two store only what is carried, so carry the source's values to have them. */
diderot_status cut(const Dataset *source, const Plane *plane, Mesh **mesh);
/* Either of `surface` and `cells` may be NULL. */
diderot_status threshold(const Dataset *source, double low, double high, Mesh **surface, Array **cells);
