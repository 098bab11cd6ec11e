#include <string.h>
#include <strings.h>

#include "geometry/mesh_formats.h"

enum {
    POLYGONS = (1 << DIDEROT_CELLS_TRIANGLES) | (1 << DIDEROT_CELLS_QUADS),
    SURFACES = POLYGONS | (1 << DIDEROT_CELLS_NONE) | (1 << DIDEROT_CELLS_LINES),
};

typedef struct {
    const char *extension;
    MeshWriter *write;
    unsigned kinds; /* a bit for each that it can hold */
} MeshFormat;

static const MeshFormat formats[] = {
    {".csv", mesh_write_csv, ~0U},      {".vtp", mesh_write_vtp, SURFACES}, {".ply", mesh_write_ply, SURFACES},
    {".obj", mesh_write_obj, SURFACES}, {".stl", mesh_write_stl, POLYGONS},
};

static diderot_status find_format(diderot_cell_kind kind, const char *path, const MeshFormat **found)
{
    static const char *const kinds[] = {"bare points", "lines", "triangles", "quads", "tetrahedra"};
    const char *extension = strcmp(path, "-") == 0 ? ".csv" : strrchr(path, '.');
    for (const MeshFormat *format = formats; extension && format < formats + COUNT_OF(formats); format++) {
        if (strcasecmp(extension, format->extension) != 0)
            continue;
        *found = format;
        if (format->kinds >> kind & 1)
            return DIDEROT_OK;
        return fail(DIDEROT_ERR_FILE, "%s files cannot hold %s%s", format->extension, kinds[kind],
                    SURFACES >> kind & 1 ? "; use .vtp, .ply or .obj" : "");
    }
    return fail(DIDEROT_ERR_FILE, "a mesh is saved as .vtp, .ply, .obj, .stl or .csv");
}

static diderot_status name_file(diderot_status status, const char *path)
{
    return status ? fail(status, "%s: %s", path, error_message()) : DIDEROT_OK;
}

diderot_status mesh_check_save(diderot_cell_kind kind, const char *path)
{
    const MeshFormat *format = NULL;
    const diderot_status status = find_format(kind, path, &format);
    return name_file(status ? status : writer_check(path), path);
}

typedef struct {
    const Mesh *mesh;
    const MeshFormat *format;
} Saving;

static diderot_status write_mesh(FILE *file, void *context)
{
    const Saving *saving = context;
    return saving->format->write(saving->mesh, file);
}

diderot_status mesh_save(const Mesh *mesh, const char *path)
{
    Saving saving = {mesh};
    const diderot_status status = find_format(mesh->kind, path, &saving.format);
    return status ? name_file(status, path) : writer_save(path, write_mesh, &saving);
}
