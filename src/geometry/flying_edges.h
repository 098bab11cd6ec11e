/* Flying edges, on bits: count the crossed edges and the cells' triangles of each row, scan, allocate once, and emit
 * every row into its own ranges. A row's points are its crossed edges, by direction and then along x. */
#pragma once

#include "base/parallel.h"
#include "geometry/grid.h"

/* The levels that one pass over the samples serves. */
enum { LEVELS_PER_SWEEP = 16 };

typedef struct {
    int32_t begin, end;
} WordRange;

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
    WordRange *trims;      /* for each row, the words outside which nothing is crossed */
    Mesh *mesh;

    /* `grid` may be a slab of this one. Only the first rows are then its own. */
    const Grid *whole;
    int64_t own_rows;
};

/* Both take a Flight. */
DECLARE_KERNEL(RangeWork, count_crossings);
DECLARE_KERNEL(RangeWork, emit_crossings);

/* The depth behind a plane, in index space. */
typedef struct {
    double slopes[3], offset;
    double least;    /* depth that counts as behind */
    int32_t *places; /* for each row, how many samples are behind; or in front, if depth rises along x */
} Slicing;

/* These take a Flight whose context is a Slicing. The first runs over layers, not rows. */
DECLARE_KERNEL(RangeWork, divide_rows);
DECLARE_KERNEL(RangeWork, count_plane);
DECLARE_KERNEL(RangeWork, emit_plane);

/* A crossed edge of a field's grid. */
typedef struct {
    int32_t at[3], step;
} GridEdge;

/* Finds where the field crosses `level` on an edge for each point of the mesh, and stores all that the points have. */
diderot_status solve_crossings(const Grid *grid, double level, bool refines, const GridEdge *edges, const Mesh *mesh);
