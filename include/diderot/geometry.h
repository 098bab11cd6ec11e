/** Contours, cuts and thresholds of images, fields and unstructured meshes.
 *
 *  The rules of diderot.h on failure and ownership hold here too. Results are in world space, and are the same for any
 *  number of threads. `options` is as for diderot_compile(); with "double" a result holds 64-bit reals. A result that
 *  cannot fit in memory gives DIDEROT_ERR_MEMORY before it is allocated. One with no cells is no failure. */
#ifndef DIDEROT_GEOMETRY_H
#define DIDEROT_GEOMETRY_H

#include <diderot/field.h>
#include <diderot/mesh.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Cells with a real at each corner, and whatever else is to be carried onto a result. It retains what it is given,
 *  and copies no samples. Any number of threads may share a source that none of them changes. */
typedef struct diderot_source diderot_source;

/** `image` has two or three spatial axes, and any sample type and strides. A volume with an axis of length one is a
 *  slice. An image or a field of vectors or tensors can only be cut. */
DIDEROT_API diderot_status diderot_source_from_image(diderot_array *image, diderot_source **source);

/** A scalar field, sampled a slab at a time on the grid of `like`, or of diderot_field_image() if that is NULL. */
DIDEROT_API diderot_status diderot_source_from_field(diderot_field *field, diderot_array *like,
                                                     diderot_source **source);

/** `values` has a number for each point of `mesh`, or is NULL if the source is only to be cut. The mesh's named arrays
 *  are carried, and one called "value" takes the place of that which a cut or a threshold would add. */
DIDEROT_API diderot_status diderot_source_from_mesh(diderot_mesh *mesh, diderot_array *values, diderot_source **source);

/** Makes an image's grid curvilinear: `coordinates` has its axes, and then one for the 2 or 3 world coordinates of each
 *  sample. NULL goes back to the affine. */
DIDEROT_API diderot_status diderot_source_set_coordinates(diderot_source *source, diderot_array *coordinates);

/** Results get an array of that name, interpolated linearly from `values`. That has the axes of the source's grid, or
 *  one for its mesh's points, and then any others; or it is an image with an affine of its own. */
DIDEROT_API diderot_status diderot_source_carry_array(diderot_source *source, const char *name, diderot_array *values);
/** Results get an array of that name, with the field's value at each point. */
DIDEROT_API diderot_status diderot_source_carry_field(diderot_source *source, const char *name, diderot_field *field);

DIDEROT_API void diderot_source_free(diderot_source *source);

/** The triangles, or in two dimensions the lines, on which the source equals one of `count` levels. A sample that
 * equals the level is above it, and normals point to lower values. Cells with a NaN corner are left out. With several
 * levels, the array "level" has that of each point. To cut by a curved surface, contour its function and carry the
 * data.
 *
 *  `settings` is NULL or a NULL-terminated list of:
 *  - "normals=off";
 *  - "tetrahedra": split each cell of a grid into six tetrahedra, or two triangles, around its main diagonal;
 *  - "refine=off": leave a field's points where linear interpolation puts them, and not on its level set. */
DIDEROT_API diderot_status diderot_contour(const diderot_source *source, size_t count, const double *levels,
                                           const char *const *settings, const char *const *options,
                                           diderot_mesh **mesh);

/** The triangles or lines in which a plane meets the source, with its values in the array "value". `origin` and
 * `normal` have `dim` world coordinates; a NULL `origin` is the middle of the source. */
DIDEROT_API diderot_status diderot_cut(const diderot_source *source, size_t dim, const double *origin,
                                       const double *normal, const char *const *options, diderot_mesh **mesh);

/** Selects the cells whose corners all lie in [low, high]. Either of `surface` and `cells` may be NULL.
 *
 *  `surface` gets the faces between those cells and the rest, with the source's values in the array "value": quads of a
 *  volume, lines of a flat grid, triangles of tetrahedra. Any other cells are their own surface. `cells` gets a row for
 *  each cell of a grid, with the index of its first corner as DIDEROT_INT32; or the DIDEROT_INT64 number of each cell
 * of a mesh. */
DIDEROT_API diderot_status diderot_threshold(const diderot_source *source, double low, double high,
                                             const char *const *options, diderot_mesh **surface, diderot_array **cells);

#ifdef __cplusplus
}
#endif

#endif
