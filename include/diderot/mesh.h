/** Meshes: points in world space, cells that join them, and named arrays on both.
 *
 *  The rules of diderot.h on failure and ownership hold here too. Any number of threads may share a mesh that none of
 *  them changes. The arrays that a mesh gives you belong to it; retain those that must outlast it, or a change to it.
 *  They are all in C order. */
#ifndef DIDEROT_MESH_H
#define DIDEROT_MESH_H

#include <diderot/diderot.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct diderot_mesh diderot_mesh;

/** All cells of a mesh are of one kind. */
typedef enum diderot_cell_kind {
    DIDEROT_CELLS_NONE = 0,  /**< Bare points. */
    DIDEROT_CELLS_LINES = 1, /**< Segments, of two points each. */
    DIDEROT_CELLS_TRIANGLES = 2,
    DIDEROT_CELLS_QUADS = 3,
    DIDEROT_CELLS_TETRAHEDRA = 4,
} diderot_cell_kind;

/** What a named array has one value for. */
typedef enum diderot_mesh_part {
    DIDEROT_PER_POINT = 0,
    DIDEROT_PER_CELL = 1,
} diderot_mesh_part;

/** `points` has the shape (n, 2) or (n, 3), with n below 2^31. `cells` has a row of point numbers, from 0, for each
 *  cell, and is NULL for bare points. Arrays of the types and order that a mesh holds are retained; others are copied.
 */
DIDEROT_API diderot_status diderot_mesh_new(diderot_array *points, diderot_cell_kind kind, diderot_array *cells,
                                            diderot_mesh **mesh);

/** DIDEROT_FLOAT32 or DIDEROT_FLOAT64, of shape (n, 2) or (n, 3). */
DIDEROT_API diderot_array *diderot_mesh_points(const diderot_mesh *mesh);
DIDEROT_API diderot_cell_kind diderot_mesh_cell_kind(const diderot_mesh *mesh);
/** DIDEROT_INT32, with a row for each cell; NULL for bare points. Seen from the side that its normals point to, a
 *  polygon runs counter-clockwise. */
DIDEROT_API diderot_array *diderot_mesh_cells(const diderot_mesh *mesh);

/** Of the type and shape of the points, or NULL. */
DIDEROT_API diderot_array *diderot_mesh_normals(const diderot_mesh *mesh);
/** NULL removes them. */
DIDEROT_API diderot_status diderot_mesh_set_normals(diderot_mesh *mesh, diderot_array *normals);

/** Adds or replaces a named array, of any sample type, whose axis 0 runs over the points or the cells. NULL removes
 *  it. */
DIDEROT_API diderot_status diderot_mesh_set_data(diderot_mesh *mesh, diderot_mesh_part part, const char *name,
                                                 diderot_array *values);
/** NULL if there is none of that name. */
DIDEROT_API diderot_array *diderot_mesh_data(const diderot_mesh *mesh, diderot_mesh_part part, const char *name);
/** Names are numbered from 0 in the order that they were added. An index that is not below the count gives NULL. */
DIDEROT_API size_t diderot_mesh_data_count(const diderot_mesh *mesh, diderot_mesh_part part);
DIDEROT_API const char *diderot_mesh_data_name(const diderot_mesh *mesh, diderot_mesh_part part, size_t index);

/** Reads a .vtp, .vtu, .ply, .obj, .stl or .csv file. Of cells of several dimensions it keeps the highest. Polygons
 *  are split into triangles unless all are quads, and longer lines into segments. */
DIDEROT_API diderot_status diderot_mesh_load(const char *path, diderot_mesh **mesh);

/** Writes a file in the format that the extension of `path` names: .vtp, .ply, .obj, .stl or .csv; "-" is CSV on
 *  standard output. An existing file is replaced only when the new one is complete. */
DIDEROT_API diderot_status diderot_mesh_save(const diderot_mesh *mesh, const char *path);

/** Adds a reference, for diderot_mesh_free() to drop, and returns `mesh`. */
DIDEROT_API diderot_mesh *diderot_mesh_retain(diderot_mesh *mesh);
DIDEROT_API void diderot_mesh_free(diderot_mesh *mesh);

#ifdef __cplusplus
}
#endif

#endif
