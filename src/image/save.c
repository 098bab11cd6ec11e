/* Picks a file's format by its extension. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "image/components.h"
#include "image/file.h"
#include "image/picture.h"
#include "image/space.h"

typedef enum {
    HOLDS_ANYTHING,
    HOLDS_PICTURE,
    HOLDS_OPAQUE_PICTURE,
    HOLDS_VOLUME,         /* with whole matrices and no measurement frame */
    HOLDS_VOLUMES_IN_RAS, /* with no masks */
    HOLDS_ROWS,           /* and so dynamic sequences in one file */
    HOLDS_POINTS,         /* likewise */
} Holds;

typedef struct {
    const char *extension;
    Save *save; /* NULL for a well-known format that is not written, so that no NRRD file goes under its name */
    Holds holds;
} Format;

static const Format formats[] = {
    {".nrrd", nrrd_save},
    {".nhdr", nrrd_save_detached},
    {".nii", nifti_save, HOLDS_VOLUMES_IN_RAS},
    {".nii.gz", nifti_save_compressed, HOLDS_VOLUMES_IN_RAS},
    {".vti", vti_save, HOLDS_VOLUME},
    {".npy", npy_save},
    {".txt", table_save},
    {".csv", csv_save, HOLDS_ROWS},
    {".vtp", vtp_save, HOLDS_POINTS},
    {".png", png_save, HOLDS_PICTURE},
    {".pgm", pnm_save, HOLDS_OPAQUE_PICTURE},
    {".ppm", pnm_save, HOLDS_OPAQUE_PICTURE},
    {".bmp"},
    {".dcm"},
    {".eps"},
    {".gif"},
    {".gz"},
    {".h5"},
    {".hdr"},
    {".img"},
    {".jpeg"},
    {".jpg"},
    {".mha"},
    {".mhd"},
    {".npz"},
    {".obj"},
    {".pdf"},
    {".ply"},
    {".stl"},
    {".tif"},
    {".tiff"},
    {".vtk"},
    {".vtu"},
};

static bool holds_lines(const Format *format) { return format->holds == HOLDS_ROWS || format->holds == HOLDS_POINTS; }

/* The axes that are not a tensor's, in an array that does not say. */
static uint32_t most_outer_axes(const Format *format, uint32_t rank)
{
    switch (format->holds) {
    case HOLDS_ANYTHING: return ARRAY_MAX_AXES;
    case HOLDS_VOLUME: return 3;
    case HOLDS_VOLUMES_IN_RAS: return 4;
    case HOLDS_ROWS: return 1;
    case HOLDS_POINTS: return rank > 1 ? rank - 1 : 0;
    default: return rank == 3 ? 2 : rank;
    }
}

/* `*stem_length` leaves out the extension, if it names a format. */
static const Format *find_format(const char *path, size_t *stem_length)
{
    size_t length = *stem_length = strlen(path);
    for (const Format *format = formats; format < formats + COUNT_OF(formats); format++) {
        size_t tail = strlen(format->extension);
        if (length >= tail && strcasecmp(path + length - tail, format->extension) == 0) {
            *stem_length -= tail;
            return format;
        }
    }
    return &formats[0];
}

static diderot_status check_format(const Format *format, bool is_dynamic, uint32_t outer_rank, int64_t width)
{
    if (!format->save)
        return fail(
            DIDEROT_ERR_FILE,
            "cannot write %s files; use .nrrd, .nhdr, .nii, .nii.gz, .vti, .npy, .csv, .txt, .vtp, .png, .pgm or .ppm",
            format->extension);
    if (format->holds == HOLDS_POINTS && (width < 2 || width > 4))
        return fail(DIDEROT_ERR_FILE, "a point has 2 to 4 components, but these have %" PRId64 "; save them as .csv",
                    width);
    if (format->holds == HOLDS_ANYTHING || holds_lines(format))
        return DIDEROT_OK;
    bool is_volume = format->holds == HOLDS_VOLUME || format->holds == HOLDS_VOLUMES_IN_RAS;
    if (is_dynamic)
        return fail(DIDEROT_ERR_FILE, "%s cannot hold dynamic sequences; save them as .nrrd, .csv or .vtp",
                    is_volume ? "a volume" : "a picture");
    if (is_volume && (outer_rank < 1 || outer_rank > most_outer_axes(format, 0)))
        return fail(DIDEROT_ERR_FILE, "%s files have 1 to %u spatial axes, but this has %u; save it as .nrrd",
                    format->extension, most_outer_axes(format, 0), outer_rank);
    if (is_volume)
        return DIDEROT_OK;
    diderot_status status = picture_check(outer_rank, width);
    if (status == DIDEROT_OK && format->holds == HOLDS_OPAQUE_PICTURE && width % 2 == 0)
        return fail(DIDEROT_ERR_FILE, "%s files have no alpha; save it as .png", format->extension);
    return status;
}

static diderot_status name_file(const char *path, diderot_status status)
{
    if (status != DIDEROT_OK)
        error_set("%s: %s", strcmp(path, "-") == 0 ? "standard output" : path, error_message());
    return status;
}

/* `part` and `suffix` go before the extension. */
static void append_path(Text *out, const char *path, const char *part, const char *suffix)
{
    size_t stem = 0;
    const Format *format = find_format(path, &stem);
    if (strcmp(path, "-") == 0 || (*part == '\0' && *suffix == '\0'))
        text_printf(out, "%s", path);
    else
        text_printf(out, "%.*s%s%s%s", (int)stem, path, part, suffix, path[stem] ? path + stem : format->extension);
}

/* Gives a reference to the array as the format can describe it. */
static diderot_status adapt(const Format *format, Array *array, Array **adapted)
{
    if (format->holds != HOLDS_VOLUME && format->holds != HOLDS_VOLUMES_IN_RAS) {
        *adapted = array_retain(array);
        return DIDEROT_OK;
    }
    bool is_nifti = format->holds == HOLDS_VOLUMES_IN_RAS;
    diderot_status status = array_in_space(array, is_nifti ? SPACE_RAS : array_space(array), adapted);
    if (status != DIDEROT_OK || !components_packed_side(array) ||
        (is_nifti && !strstr(array->component_kind, "masked")))
        return status;
    Array *packed = *adapted;
    *adapted = NULL;
    status = array_unpack_matrices(packed, adapted);
    array_release(packed);
    return status;
}

static diderot_status save_as(const Format *format, const Array *array, bool is_dynamic, const char *path,
                              Writer *writer)
{
    Contents contents = contents_of(array, most_outer_axes(format, array->rank));
    diderot_status status = check_format(format, is_dynamic, contents.outer_rank, contents.width);
    if (status != DIDEROT_OK)
        return status;
    /* A table may have no rows, unless that is the only thing that keeps its names from filling the disk. */
    bool may_be_empty = holds_lines(format) && contents.width > 0 && contents.width <= UINT16_MAX;
    if (array_sample_count(array) == 0 && !may_be_empty)
        return fail(DIDEROT_ERR_FILE, "cannot save an array with no samples");
    Array *adapted = NULL;
    status = adapt(format, (Array *)array, &adapted);
    if (status == DIDEROT_OK) {
        contents = contents_of(adapted, contents.outer_rank);
        status = format->save(&contents, path, writer);
    }
    array_release(adapted);
    return status;
}

static diderot_status save_part(const Array *array, const char *path, const char *part, const char *suffix,
                                Writer *writer)
{
    Text full = {0};
    append_path(&full, path, part, suffix);
    diderot_status status =
        full.failed ? fail_out_of_memory()
                    : save_as(find_format(path, &(size_t){0}), array, *part != '\0', text_string(&full), writer);
    status = name_file(text_string(&full), status);
    text_free(&full);
    return status;
}

static diderot_status save_sequences(const Array *array, const char *path, const char *suffix, Writer *writer)
{
    Array *lengths = NULL;
    diderot_status status = name_file(path, array_new_lengths(array, &lengths));
    if (status == DIDEROT_OK)
        status = save_part(lengths, path, "-len", suffix, writer);
    if (status == DIDEROT_OK && array_sample_count(array) > 0)
        status = save_part(array, path, "-data", suffix, writer);
    array_release(lengths);
    return status;
}

diderot_status array_save_with_suffix(const Array *array, const char *path, const char *suffix)
{
    Writer writer;
    writer_begin(&writer);
    bool is_split = array->ragged.offsets && !holds_lines(find_format(path, &(size_t){0}));
    diderot_status status =
        is_split ? save_sequences(array, path, suffix, &writer) : save_part(array, path, "", suffix, &writer);
    diderot_status ending = writer_end(&writer, status);
    return status == DIDEROT_OK ? name_file(path, ending) : status;
}

diderot_status array_save(const Array *array, const char *path) { return array_save_with_suffix(array, path, ""); }

diderot_status array_check_save(const char *path, const ValueType *type, uint32_t strand_rank)
{
    const Format *format = find_format(path, &(size_t){0});
    Text full = {0};
    append_path(&full, path, type->dynamic && !holds_lines(format) ? "-len" : "", "");
    diderot_status status = check_format(format, type->dynamic, strand_rank, type->width);
    if (status == DIDEROT_OK)
        status = full.failed ? fail_out_of_memory() : writer_check(text_string(&full));
    text_free(&full);
    return name_file(path, status);
}

diderot_status array_check_extension(const char *extension, const ValueType *type, uint32_t strand_rank)
{
    for (const Format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (strcasecmp(extension, format->extension + 1) == 0)
            return check_format(format, type->dynamic, strand_rank, type->width);
    return fail(DIDEROT_ERR_FILE, "no format has this extension");
}
