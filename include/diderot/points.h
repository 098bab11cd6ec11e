/** Operators on sets of points: a k-d tree, a halo finder and glyphs.
 *
 *  The rules of diderot.h on failure and ownership hold here too. Points are an array of shape (n, d), of any sample
 *  type and order, with finite coordinates and n below 2^31. A point's id is its row, and ids come as DIDEROT_INT32.
 *  `options` is as for diderot_compile(). No result depends on the number of threads. */
#ifndef DIDEROT_POINTS_H
#define DIDEROT_POINTS_H

#include <diderot/source.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Reads the points of a mesh's file; or a table's columns x, y and perhaps z, if it names them; or else a whole array.
 *  Unless `left_out` is NULL, it gets the number of a table's other columns of numbers. */
DIDEROT_API diderot_status diderot_points_load(const char *path, diderot_array **points, int64_t *left_out);

/* ---- Searching ---- */

/** Finds points by their Euclidean distance, in double precision. It has its own copy of them, and never changes, so
 *  any number of threads may share it. */
typedef struct diderot_kdtree diderot_kdtree;

/** The points have from 1 to 64 coordinates. */
DIDEROT_API diderot_status diderot_kdtree_new(diderot_array *points, const char *const *options, diderot_kdtree **tree);
DIDEROT_API void diderot_kdtree_free(diderot_kdtree *tree);

/** The `k` points nearest to each of m queries, the nearest first and ties by id. Both results have the shape (m, k).
 *  `distances` may be NULL. */
DIDEROT_API diderot_status diderot_kdtree_nearest(const diderot_kdtree *tree, diderot_array *queries, int64_t k,
                                                  const char *const *options, diderot_array **ids,
                                                  diderot_array **distances);

/** The points at most `radius` from each centre, by id, as one sequence for each: see diderot_array_offsets(). */
DIDEROT_API diderot_status diderot_kdtree_within(const diderot_kdtree *tree, diderot_array *centres, double radius,
                                                 const char *const *options, diderot_array **ids);

/** The same for closed boxes, whose corners are the rows of `lows` and `highs`. A corner may be infinite. */
DIDEROT_API diderot_status diderot_kdtree_in_boxes(const diderot_kdtree *tree, diderot_array *lows,
                                                   diderot_array *highs, const char *const *options,
                                                   diderot_array **ids);

/* ---- Halos ---- */

/** Finds friends-of-friends halos in 2-D or 3-D: the connected components of "at most `linking_length` apart".
 *
 *  `box` is NULL, or has for each axis the length after which space repeats, or 0 if it does not. Each point's
 *  label is the least id in its halo, or -1 if that has fewer than `min_size` points. Unless `halos` is NULL it gets a
 *  bare point at the centre of each such halo, in order of label, with the arrays "label" and "size". */
DIDEROT_API diderot_status diderot_halos(diderot_array *points, double linking_length, const double *box,
                                         int64_t min_size, const char *const *options, diderot_array **labels,
                                         diderot_mesh **halos);

/* ---- Glyphs ---- */

/** A 3-D mesh with a glyph at each of n points in 2-D or 3-D: a ball for `values` of shape (n), an arrow for (n, d), an
 *  ellipsoid for (n, d, d). The ball's radius, the arrow's length and the ellipsoid's semi-axes are `scale` times the
 *  value, the vector's length and the eigenvalues of the tensor's symmetric part. A `scale` of 0 fits the largest glyph
 *  to the spacing of the points. A value that is zero or not finite gives a glyph of no size.
 *
 *  The mesh has normals, and the arrays "glyph" (the id) and "magnitude" (the value's norm) for each of its points. */
DIDEROT_API diderot_status diderot_glyphs(diderot_array *points, diderot_array *values, double scale,
                                          const char *const *options, diderot_mesh **mesh);

/** For instanced drawing: the (n, 4, 4) matrices that take the unit ball, or an arrow from 0 to (0, 0, 1), to those
 *  glyphs. None of them mirrors. */
DIDEROT_API diderot_status diderot_glyph_transforms(diderot_array *points, diderot_array *values, double scale,
                                                    const char *const *options, diderot_array **transforms);

/** Picks places for glyphs: every `step`-th point along each axis of an image's or a field's grid, with the values
 *  there. Values that are zero or not finite are left out. A `step` of 0 picks a few thousand points. */
DIDEROT_API diderot_status diderot_glyph_sites(const diderot_source *source, int64_t step, const char *const *options,
                                               diderot_array **points, diderot_array **values);

#ifdef __cplusplus
}
#endif

#endif
