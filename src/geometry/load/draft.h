/* What the readers of meshes share. All of it runs in the C locale, and messages leave it to the caller to name the
 * file. */
#pragma once

#include "geometry/mesh.h"
#include "image/reader.h"

enum { MAX_MESH_ARRAYS = 1024 };

/* Cells of one dimension. */
typedef struct {
    Text corners; /* int32_t */
    Text sizes;   /* int32_t: how many corners each has */
    Text rows;    /* int64_t: which of the file's cells each is */
} DraftCells;

/* A mesh as its file has it. It starts zeroed, and holds a reference to each array. */
typedef struct {
    Array *points, *normals;
    AnatomicalSpace space;
    DraftCells cells[3]; /* lines through any number of points, polygons, and tetrahedra */
    Text data[2];        /* MeshData, by diderot_mesh_part */
} Draft;

/* Reads from the start of the file. */
typedef diderot_status MeshReader(Reader *reader, Draft *draft);
MeshReader mesh_read_csv, mesh_read_obj, mesh_read_ply, mesh_read_stl, mesh_read_vtk;

/* Add a cell's corners, and then end it. Memory that runs out, and corners that are no points, show in the finish. */
void draft_add_corner(Draft *draft, int dim, double point);
void draft_end_cell(Draft *draft, int dim, int64_t corner_count, int64_t row);
/* Takes over the reference to `values`, also if it fails. */
diderot_status draft_add_data(Draft *draft, diderot_mesh_part part, const char *name, Array *values);
/* Notes the space if `text` has a mark such as SPACE=RAS. */
void draft_find_space(Draft *draft, const char *text);
/* The scalars in `text`, as rows of three. */
diderot_status rows_of_three(const Text *text, SampleType sample, Array **rows);

/* Keeps the cells of the highest dimension. Polygons become triangles, unless all are quads. */
diderot_status draft_finish(const Draft *draft, Mesh **mesh);
void draft_free(Draft *draft);

/* A column of a table of doubles, and the type that its file gave it. */
typedef struct {
    const char *name; /* NULL if it is not wanted */
    SampleType sample;
} Heading;

/* Makes points of x, y and z, normals of nx, ny and nz, and "color" of red, green and blue. Other columns become named
 * arrays, of which NAME_0, NAME_1, ... make one. */
diderot_status draft_add_columns(Draft *draft, diderot_mesh_part part, const Heading *headings, int64_t width,
                                 const double *table, int64_t rows);

/* The rows of `table`, with just the columns x, y and perhaps z if `names`, each ending in a NUL, has those. */
diderot_status pick_coordinates(const Text *names, Array *table, Array **points);
