/* Writes NRRD files, with raw samples in the host's byte order. */
#include <inttypes.h>
#include <string.h>

#include "image/affine.h"
#include "image/formats.h"
#include "image/space.h"

static void print_column(FILE *file, const Affine *affine, uint32_t column)
{
    for (uint32_t row = 0; row < affine->dim; row++) {
        writer_printf(file, row ? "," : " (");
        print_real(file, SAMPLE_F64, affine->rows[row][column]);
    }
    writer_printf(file, ")");
}

static void print_orientation(FILE *file, const Contents *contents, const Affine *affine, bool has_component_axis)
{
    AnatomicalSpace space = array_space(contents->array);
    if (contents->array->space && affine->dim >= 3)
        writer_printf(file, "space: %s\n", space ? space_word(space, affine->dim) : contents->array->space);
    else
        writer_printf(file, "space dimension: %u\n", affine->dim);
    writer_printf(file, "space directions:%s", has_component_axis ? " none" : "");
    for (uint32_t axis = 0; axis < affine->dim; axis++)
        print_column(file, affine, axis);
    writer_printf(file, "\nspace origin:");
    print_column(file, affine, MAX_DIM);
    if (contents->array->has_frame) {
        Affine frame = affine_identity(affine->dim);
        for (uint32_t row = 0; row < 3; row++)
            memcpy(frame.rows[row], contents->array->frame.rows[row], sizeof(double[3]));
        writer_printf(file, "\nmeasurement frame:");
        for (uint32_t axis = 0; axis < frame.dim; axis++)
            print_column(file, &frame, axis);
    }
    writer_printf(file, "\n");
}

static void print_header(FILE *file, const Contents *contents)
{
    static const char *const types[] = {"signed char", "unsigned char", "short",         "unsigned short",
                                        "int",         "unsigned int",  "long long int", "unsigned long long int",
                                        "float",       "double"};
    const Layout *layout = &contents->layout;
    const char *kind = contents_kind(contents);
    if (!kind && contents->outer_rank == 0)
        kind = "list"; /* NRRD needs an axis. */
    writer_printf(file, "NRRD0004\ntype: %s\ndimension: %u\nsizes:", types[layout->sample],
                  contents->outer_rank + (kind != NULL));
    if (kind)
        writer_printf(file, " %" PRId64, contents->width);
    for (uint32_t axis = contents->outer_rank; axis-- > 0;)
        writer_printf(file, " %" PRId64, layout->shape[axis]);
    writer_printf(file, "\nkinds:");
    if (kind)
        writer_printf(file, " %s", kind);
    for (uint32_t axis = 0; axis < contents->outer_rank; axis++)
        writer_printf(file, contents->role == ARRAY_COLLECTION ? " list" : " space");
    writer_printf(file, "\n");
    Affine affine = contents_affine(contents);
    if (affine.dim != 0)
        print_orientation(file, contents, &affine, kind != NULL);
    if (sample_bytes(layout->sample) > 1)
        writer_printf(file, "endian: %s\n", HOST_IS_BIG_ENDIAN ? "big" : "little");
    writer_printf(file, "encoding: raw\n");
}

diderot_status nrrd_save(const Contents *contents, const char *path, Writer *writer)
{
    FILE *file = NULL;
    diderot_status status = writer_open(writer, path, &file);
    if (status != DIDEROT_OK)
        return status;
    print_header(file, contents);
    writer_printf(file, "\n");
    writer_write_samples(file, &contents->layout, contents->layout.sample);
    return writer_flush(file);
}

static diderot_status write_detached_header(FILE *file, const Contents *contents, const char *data_name)
{
    print_header(file, contents);
    writer_printf(file, "data file: ./%s\n", data_name);
    return writer_flush(file);
}

static diderot_status save_both(const Contents *contents, const char *path, const char *data_path, Writer *writer)
{
    const char *slash = strrchr(data_path, '/');
    const char *name = slash ? slash + 1 : data_path;
    if (strpbrk(name, "\r\n"))
        return fail(DIDEROT_ERR_FILE, "a header cannot name a data file with a line break in its name");
    FILE *file = NULL;
    diderot_status status = writer_open(writer, data_path, &file);
    if (status == DIDEROT_OK) {
        writer_write_samples(file, &contents->layout, contents->layout.sample);
        status = writer_flush(file);
    }
    if (status != DIDEROT_OK)
        return fail(status, "data file %s: %s", data_path, error_message());
    const char *alias = NULL;
    status = writer_open_interim(writer, path, &file, &alias);
    if (status == DIDEROT_OK && file)
        status = write_detached_header(file, contents, alias);
    if (status == DIDEROT_OK)
        status = writer_open(writer, path, &file);
    return status == DIDEROT_OK ? write_detached_header(file, contents, name) : status;
}

diderot_status nrrd_save_detached(const Contents *contents, const char *path, Writer *writer)
{
    Text data_path = {0};
    text_printf(&data_path, "%.*s.raw", (int)(strlen(path) - strlen(".nhdr")), path);
    diderot_status status =
        data_path.failed ? fail_out_of_memory() : save_both(contents, path, data_path.bytes, writer);
    text_free(&data_path);
    return status;
}
