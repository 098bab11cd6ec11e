/* Flying edges, on bits: count the crossed edges and the cells' triangles of each row, scan, allocate once, and emit
 * every row into its own ranges. A row's points are its crossed edges, by direction and then along x. */
#pragma once

#include "base/parallel.h"
#include "geometry/grid.h"

typedef struct Flight Flight;

struct Flight {
    const Grid *grid;
    const GridCases *cases;
    const uint64_t *above;
    const uint64_t *numbers; /* NULL, or the samples that are not NaN; cells with any other corner are left out */
    /* Called from any thread, on points of which only `t` is not set. */
    void (*finish)(const Flight *flight, Batch *batch);
    void *context;

    int64_t *first_points; /* for each direction of each row, and one more */
    int64_t *first_cells;  /* for each row, and one more */
    Mesh *mesh;
};

/* Both take a Flight. */
DECLARE_KERNEL(RangeWork, count_crossings);
DECLARE_KERNEL(RangeWork, emit_crossings);

/* A crossed edge of a field's grid. */
typedef struct {
    int32_t at[3], step;
} GridEdge;

/* Finds where the field crosses `level` on an edge for each point of the mesh, and stores all that the points have. */
diderot_status solve_crossings(const Grid *grid, double level, bool refines, const GridEdge *edges, const Mesh *mesh);
