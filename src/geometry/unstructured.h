/* The operators on a source that is a mesh, and what they and those on grids do to finished meshes. */
#pragma once

#include "geometry/source.h"

diderot_status contour_simplices(const Dataset *source, double level, bool has_normals, Mesh **mesh);
/* After a failure, the caller frees what it has stored. */
diderot_status threshold_mesh(const Dataset *source, double low, double high, Mesh **surface, Array **cells);

/* Their determinant, which is negative if the corners are in the wrong order. */
double simplex_volume(const Mesh *mesh, const int32_t *points);

/* Gives `mesh` the source's arrays on cells. `origins` has the source's cell for each of its own. */
diderot_status carry_cell_data(const Dataset *source, const int64_t *origins, Mesh *mesh);

/* The points that a mesh's cells name get new numbers, in the same order. Stores the old number of each in a new list.
 */
diderot_status renumber_points(int32_t *corners, int64_t corner_count, int64_t point_count, uint32_t threads,
                               int64_t **kept, int64_t *kept_count);
/* Row i of `to`, which is packed and of the same type, becomes row `rows[i]` of `from`. */
void gather_rows(const Array *from, const int64_t *rows, const Array *to, uint32_t threads);
/* Replaces the mesh by one with only the points that its cells name. It has no arrays on cells. */
diderot_status drop_unused_points(Mesh **mesh, uint32_t threads);
/* One mesh of several that have the same arrays, with the level of each point in one more. */
diderot_status join_levels(Mesh *const *pieces, const double *levels, size_t count, uint32_t threads, Mesh **mesh);
