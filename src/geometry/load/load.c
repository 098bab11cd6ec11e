/* Tells a mesh's format from its extension, since OBJ and STL start with nothing fixed. */
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/words.h"
#include "geometry/load/draft.h"
#include "geometry/load/points.h"
#include "image/file.h"
#include "image/formats.h"

static MeshReader *find_reader(const char *path)
{
    static const struct {
        const char *extension;
        MeshReader *read;
    } formats[] = {{".vtp", mesh_read_vtk}, {".vtu", mesh_read_vtk}, {".ply", mesh_read_ply},
                   {".obj", mesh_read_obj}, {".stl", mesh_read_stl}, {".csv", mesh_read_csv}};
    for (size_t n = 0; n < COUNT_OF(formats); n++)
        if (has_extension(path, formats[n].extension))
            return formats[n].read;
    return NULL;
}

bool is_mesh_file(const char *path) { return find_reader(path); }

static diderot_status skip_byte_order_mark(Reader *reader)
{
    unsigned char head[3] = {0};
    const diderot_status status = reader->size < 3 ? DIDEROT_OK : reader_read(reader, head, sizeof head);
    if ((head[0] == 0xFF && head[1] == 0xFE) || (head[0] == 0xFE && head[1] == 0xFF))
        return fail(DIDEROT_ERR_FILE, "this is UTF-16 text; save it as UTF-8");
    return status ? status : reader_seek(reader, memcmp(head, "\xEF\xBB\xBF", sizeof head) == 0 ? sizeof head : 0);
}

diderot_status mesh_load(const char *path, Mesh **mesh)
{
    MeshReader *read = find_reader(path);
    if (!read)
        return fail(DIDEROT_ERR_FILE, "%s: a mesh is read from .vtp, .vtu, .ply, .obj, .stl or .csv", path);
    Reader reader = {0};
    Draft draft = {0};
    diderot_status status = reader_open(&reader, path);
    if (!status)
        status = skip_byte_order_mark(&reader);
    errno = 0;
    if (!status)
        status = memory_or_file(read(&reader, &draft));
    if (!status)
        status = draft_finish(&draft, mesh);
    reader_close(&reader);
    draft_free(&draft);
    return status ? fail(status, "%s: %s", path, error_message()) : DIDEROT_OK;
}

/* ---- Points ---- */

bool is_cells_file(const char *path) { return is_mesh_file(path) && find_reader(path) != mesh_read_csv; }

static bool is_table_file(const char *path)
{
    return has_extension(path, ".csv") || has_extension(path, ".tsv") || has_extension(path, ".txt");
}

static diderot_status load_table_points(const char *path, Array **points, int64_t *left_out)
{
    Reader reader = {0};
    Array *table = NULL;
    Text names = {0};
    diderot_status status = reader_open(&reader, path);
    if (!status)
        status = skip_byte_order_mark(&reader);
    if (!status)
        status = table_load_with_names(&reader, &table, &names);
    if (!status)
        status = pick_coordinates(&names, table, points);
    if (!status)
        *left_out = array_count_from(table, 1) - array_count_from(*points, 1);
    array_release(table);
    text_free(&names);
    reader_close(&reader);
    return status ? fail(status, "%s: %s", path, error_message()) : DIDEROT_OK;
}

diderot_status points_load(const char *path, Array **points, int64_t *left_out)
{
    *left_out = 0;
    if (is_table_file(path))
        return load_table_points(path, points, left_out);
    if (!is_cells_file(path))
        return array_load(path, points);
    Mesh *mesh = NULL;
    const diderot_status status = mesh_load(path, &mesh);
    if (!status)
        *points = array_retain(mesh->points);
    mesh_release(mesh);
    return status;
}
