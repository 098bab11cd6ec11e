/* What stands behind diderot_mesh. */
#pragma once

#include <diderot/mesh.h>

#include "image/array.h"

typedef struct {
    char *name;
    Array *values;
} MeshData;

typedef struct diderot_mesh Mesh;

/* Every array is packed in C order and aligned, and the mesh holds a reference to it. */
struct diderot_mesh {
    atomic_size_t references;
    diderot_cell_kind kind;
    Array *points;  /* (n, 2) or (n, 3), of SAMPLE_F32 or SAMPLE_F64 */
    Array *normals; /* NULL, or like the points */
    Array *cells;   /* (m, cell_corners(kind)), of SAMPLE_I32; NULL for bare points */
    struct {
        MeshData *items;
        size_t count;
    } data[2]; /* by diderot_mesh_part */
};

typedef struct {
    diderot_cell_kind kind;
    uint32_t dim;
    SampleType real;
    int64_t point_count, cell_count;
    bool has_normals;
} MeshPlan;

static inline uint32_t cell_corners(diderot_cell_kind kind) { return kind == DIDEROT_CELLS_TETRAHEDRA ? 4 : kind + 1; }
static inline uint32_t mesh_dim(const Mesh *mesh) { return (uint32_t)mesh->points->shape[1]; }
static inline int64_t mesh_point_count(const Mesh *mesh) { return mesh->points->shape[0]; }
static inline int64_t mesh_cell_count(const Mesh *mesh) { return mesh->cells ? mesh->cells->shape[0] : 0; }

static inline int64_t mesh_count(const Mesh *mesh, diderot_mesh_part part)
{
    return part == DIDEROT_PER_POINT ? mesh_point_count(mesh) : mesh_cell_count(mesh);
}

/* Fails if a mesh of that plan, with `more_bytes` beside it, is too large for point numbers or for memory. */
diderot_status mesh_check_plan(const MeshPlan *plan, double more_bytes);
/* After that check, a mesh whose arrays are not initialized. */
diderot_status mesh_allocate(const MeshPlan *plan, Mesh **mesh);
/* Adds an array that is not initialized, with values of that shape. `*values` belongs to the mesh. */
diderot_status mesh_allocate_data(Mesh *mesh, diderot_mesh_part part, const char *name, SampleType sample,
                                  uint32_t rank, const int64_t *shape, Array **values);

/* These four are the public functions of the same names. */
diderot_status mesh_new(Array *points, diderot_cell_kind kind, Array *cells, Mesh **mesh);
diderot_status mesh_set_normals(Mesh *mesh, Array *normals);
diderot_status mesh_set_data(Mesh *mesh, diderot_mesh_part part, const char *name, Array *values);
Array *mesh_data(const Mesh *mesh, diderot_mesh_part part, const char *name);

/* Accepts NULL. */
void mesh_release(Mesh *mesh);

/* A new reference to `array` if it is packed in C order, aligned and of that type; otherwise to such a copy. */
diderot_status array_packed_as(Array *array, SampleType sample, Array **packed);

/* By its extension. */
bool is_mesh_file(const char *path);
diderot_status mesh_load(const char *path, Mesh **mesh);

diderot_status mesh_save(const Mesh *mesh, const char *path);
/* Fails now if saving cells of that kind is sure to fail. */
diderot_status mesh_check_save(diderot_cell_kind kind, const char *path);
