/* Contours, cuts and thresholds of straight grids, on the source's device. Their results are the CPU's. */
#pragma once

#include "geometry/flying_edges.h"

/* Fails, and says why, if no device takes such a source. */
diderot_status check_device_source(const Dataset *source);

/* A piece for each of at most LEVELS_PER_SWEEP levels. */
diderot_status device_contour(const Grid *grid, const GridCases *cases, const double *levels, size_t count,
                              ContourStyle style, Mesh **pieces);
diderot_status device_cut(const Grid *grid, const GridCases *cases, const Slicing *slicing, Mesh **mesh);
/* Either result may be NULL. The caller frees them, even after a failure. */
diderot_status device_threshold(const Grid *grid, double low, double high, Mesh **surface, Array **cells);
