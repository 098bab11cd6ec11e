/* Picks a file's format by its extension. */
#include <string.h>
#include <strings.h>

#include "image/c_locale.h"
#include "image/file.h"
#include "image/picture.h"

typedef enum { HOLDS_ANYTHING, HOLDS_PICTURE, HOLDS_OPAQUE_PICTURE } Holds;

typedef struct {
    const char *extension;
    Save *save; /* NULL for a well-known format that is not written, so that no NRRD file goes under its name */
    Holds holds;
} Format;

static const Format formats[] = {
    {".nrrd", nrrd_save},
    {".nhdr", nrrd_save_detached},
    {".txt", table_save},
    {".png", png_save, HOLDS_PICTURE},
    {".pgm", pnm_save, HOLDS_OPAQUE_PICTURE},
    {".ppm", pnm_save, HOLDS_OPAQUE_PICTURE},
    {".bmp"},
    {".csv"},
    {".eps"},
    {".gif"},
    {".gz"},
    {".jpeg"},
    {".jpg"},
    {".mha"},
    {".mhd"},
    {".nii"},
    {".npy"},
    {".pdf"},
    {".tif"},
    {".tiff"},
    {".vti"},
    {".vtk"},
    {".vtp"},
};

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
        return fail(DIDEROT_ERR_FILE, "cannot write %s files; use .nrrd, .nhdr, .txt, .png, .pgm or .ppm",
                    format->extension);
    if (format->holds == HOLDS_ANYTHING)
        return DIDEROT_OK;
    if (is_dynamic)
        return fail(DIDEROT_ERR_FILE, "a picture cannot hold dynamic sequences; save them as .nrrd");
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

static diderot_status save_part(const Array *array, const char *path, const char *part, const char *suffix,
                                Writer *writer)
{
    size_t stem = 0;
    const Format *format = find_format(path, &stem);
    Contents contents = contents_of(array, format->holds != HOLDS_ANYTHING);
    Text full = {0};
    append_path(&full, path, part, suffix);
    diderot_status status = check_format(format, *part != '\0', contents.outer_rank, contents.width);
    if (status == DIDEROT_OK && array_sample_count(array) == 0)
        status = fail(DIDEROT_ERR_FILE, "cannot save an array with no samples");
    if (status == DIDEROT_OK)
        status = full.failed ? fail_out_of_memory() : format->save(&contents, text_string(&full), writer);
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
    locale_t host = NULL;
    diderot_status status = c_locale_enter(&host);
    if (status != DIDEROT_OK)
        return status;
    Writer writer;
    writer_begin(&writer);
    status = array->ragged.offsets ? save_sequences(array, path, suffix, &writer)
                                   : save_part(array, path, "", suffix, &writer);
    diderot_status ending = writer_end(&writer, status);
    c_locale_leave(host);
    return status == DIDEROT_OK ? name_file(path, ending) : status;
}

diderot_status array_save(const Array *array, const char *path) { return array_save_with_suffix(array, path, ""); }

diderot_status array_check_save(const char *path, const ValueType *type, uint32_t strand_rank)
{
    size_t stem = 0;
    Text full = {0};
    append_path(&full, path, type->dynamic ? "-len" : "", "");
    diderot_status status = check_format(find_format(path, &stem), type->dynamic, strand_rank, type->width);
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
