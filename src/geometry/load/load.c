/* Tells a mesh's format from its extension, since OBJ and STL start with nothing fixed. */
#include <string.h>
#include <strings.h>

#include "geometry/load/draft.h"
#include "image/c_locale.h"

static MeshReader *find_reader(const char *path)
{
    static const struct {
        const char *extension;
        MeshReader *read;
    } formats[] = {{".vtp", mesh_read_vtk}, {".vtu", mesh_read_vtk}, {".ply", mesh_read_ply},
                   {".obj", mesh_read_obj}, {".stl", mesh_read_stl}, {".csv", mesh_read_csv}};
    const char *extension = strrchr(path, '.');
    for (size_t n = 0; extension && n < COUNT_OF(formats); n++)
        if (strcasecmp(extension, formats[n].extension) == 0)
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
    locale_t host = (locale_t)0;
    diderot_status status = c_locale_enter(&host);
    if (status)
        return status;
    Reader reader = {0};
    Draft draft = {0};
    status = reader_open(&reader, path);
    if (!status)
        status = skip_byte_order_mark(&reader);
    if (!status)
        status = read(&reader, &draft);
    if (!status)
        status = draft_finish(&draft, mesh);
    reader_close(&reader);
    draft_free(&draft);
    c_locale_leave(host);
    return status ? fail(status, "%s: %s", path, error_message()) : DIDEROT_OK;
}
