/** Contours, cuts and thresholds of images, fields and unstructured meshes.
 *
 *  A grid has two or three spatial axes, and a volume with an axis of length one is a slice. Vectors and tensors can
 *  only be cut.
 *
 *  The rules of diderot.h on failure and ownership hold here too. Results are in world space, and are the same for any
 *  number of threads. `options` is as for diderot_compile(); with "double" a result holds 64-bit reals. A result that
 *  cannot fit in memory gives DIDEROT_ERR_MEMORY before it is allocated. One with no cells is no failure. */
#ifndef DIDEROT_GEOMETRY_H
#define DIDEROT_GEOMETRY_H

#include <diderot/source.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The triangles, or in two dimensions the lines, on which the source equals one of `count` levels. A sample that
 *  equals the level is above it, and normals point to lower values. Cells with a NaN corner are left out. With several
 *  levels, the array "level" has that of each point. To cut by a curved surface, contour its function and carry the
 *  data.
 *
 *  `settings` is NULL or a NULL-terminated list of:
 *  - "normals=off";
 *  - "tetrahedra": split each cell of a grid into six tetrahedra, or two triangles, around its main diagonal;
 *  - "refine=off": leave a field's points where linear interpolation puts them, and not on its level set. */
DIDEROT_API diderot_status diderot_contour(const diderot_source *source, size_t count, const double *levels,
                                           const char *const *settings, const char *const *options,
                                           diderot_mesh **mesh);

/** The triangles or lines in which a plane meets the source, with its values in the array "value". `origin` and
 *  `normal` have `dim` world coordinates; a NULL `origin` is the middle of the source. */
DIDEROT_API diderot_status diderot_cut(const diderot_source *source, size_t dim, const double *origin,
                                       const double *normal, const char *const *options, diderot_mesh **mesh);

/** Selects the cells whose corners all lie in [low, high]. Either of `surface` and `cells` may be NULL.
 *
 *  `surface` gets the faces between those cells and the rest, with the source's values in the array "value": quads of a
 *  volume, lines of a flat grid, triangles of tetrahedra. Any other cells are their own surface. `cells` gets a row for
 *  each cell of a grid, with the index of its first corner as DIDEROT_INT32; or the DIDEROT_INT64 number of each cell
 *  of a mesh. */
DIDEROT_API diderot_status diderot_threshold(const diderot_source *source, double low, double high,
                                             const char *const *options, diderot_mesh **surface, diderot_array **cells);

#ifdef __cplusplus
}
#endif

#endif
