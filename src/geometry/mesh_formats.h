/* The files that meshes are saved as. Each writer runs in the C locale, and leaves flushing to its caller. */
#pragma once

#include "geometry/mesh.h"
#include "image/space.h"
#include "image/writer.h"

typedef diderot_status MeshWriter(const Mesh *mesh, FILE *file);
MeshWriter mesh_write_vtp, mesh_write_ply, mesh_write_stl, mesh_write_obj, mesh_write_csv;

/* Gathers small writes, which stdio is slow at. Start with `{file}`, and drain it at the end. */
typedef struct {
    FILE *file;
    size_t length;
    char bytes[1 << 14];
} Spool;

static inline void spool_drain(Spool *spool)
{
    writer_write(spool->file, spool->bytes, spool->length);
    spool->length = 0;
}

static inline void spool_add(Spool *spool, const void *bytes, size_t count)
{
    if (spool->length + count > sizeof spool->bytes)
        spool_drain(spool);
    if (count > sizeof spool->bytes) {
        writer_write(spool->file, bytes, count);
        return;
    }
    __builtin_memcpy(spool->bytes + spool->length, bytes, count);
    spool->length += count;
}

/* Such as "RAS" if the mesh is in an anatomical space, or NULL. 3D Slicer looks for SPACE=RAS in a file's header. */
static inline const char *mesh_space_code(const Mesh *mesh)
{
    return space_abbreviation(space_named(mesh->points->space));
}
