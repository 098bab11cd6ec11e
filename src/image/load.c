/* Tells a file's format from its first bytes. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/memory.h"
#include "image/file.h"
#include "image/formats.h"
#include "image/series.h"

typedef struct {
    const char *name;
    Load *load;
    const char *magic; /* or else: */
    bool (*is_next)(const char *head);
    const char *advice; /* for a format that is not read */
} Format;

static bool is_dicom(const char *head) { return memcmp(head + 128, "DICM", 4) == 0; }
static bool is_xml(const char *head) { return head[strspn(head, " \t\r\n")] == '<'; }
static bool is_pnm(const char *head)
{
    return head[0] == 'P' && head[1] && strchr("2356", head[1]) && (isspace((unsigned char)head[2]) || head[2] == '#');
}

static bool is_tiff(const char *head)
{
    return memcmp(head, "II*", 4) == 0 || memcmp(head, "II+", 4) == 0 || memcmp(head, "MM\0*", 4) == 0 ||
           memcmp(head, "MM\0+", 4) == 0;
}

static const Format formats[] = {
    {"NRRD", nrrd_load, "NRRD"},
    {"PNG", png_load, "\x89PNG"},
    {"PNM", pnm_load, .is_next = is_pnm},
    {"NumPy", npy_load, "\x93NUMPY"},
    {"legacy VTK", vtk_legacy_load, "# vtk DataFile"},
    {"VTK XML", vti_load, .is_next = is_xml},
    {"NIfTI", nifti_load, .is_next = nifti_is_next},
    {"MetaImage", metaimage_load, .is_next = metaimage_is_next},
    {"DICOM", .is_next = is_dicom,
     .advice =
         "convert its folder in Python, with diderot.save(diderot.load(\"FOLDER\"), \"scan.nrrd\"), or with dcm2niix"},
    {"TIFF", tiff_load, .is_next = is_tiff},
    {"JPEG", NULL, "\xFF\xD8\xFF", .advice = "convert it to PNG"},
    {"HDF5", NULL, "\x89HDF", .advice = "read the array with h5py, and pass it from Python or save it as .npy"},
    {"a ZIP archive", NULL, "PK\3\4", .advice = "unpack an .npz file, and save a spreadsheet as CSV"},
    {"UTF-16 text", NULL, "\xFF\xFE", .advice = "save it as UTF-8"},
    {"UTF-16 text", NULL, "\xFE\xFF", .advice = "save it as UTF-8"},
};

static bool starts_with(const char *text, const char *prefix) { return strncasecmp(text, prefix, strlen(prefix)) == 0; }

static bool is_text(const char *bytes, size_t length)
{
    for (size_t n = 0; n < length; n++)
        if (iscntrl((unsigned char)bytes[n]) && !isspace((unsigned char)bytes[n]))
            return false;
    return true;
}

static diderot_status load_as(const Format *format, Reader *reader, Array **array)
{
    if (!format->load)
        return fail(DIDEROT_ERR_FILE, "this is %s, which is not read here; %s", format->name, format->advice);
    if (reader->part && format->load != vtk_legacy_load && format->load != vti_load)
        return fail(DIDEROT_ERR_FILE, "only VTK files have arrays to pick by name");
    diderot_status status = format->load(reader, array);
    if (status == DIDEROT_OK && !(*array)->format)
        (*array)->format = format->name;
    return status;
}

static diderot_status load_by_content(Reader *reader, Array **array)
{
    static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
    char head[512] = {0};
    size_t length = reader->size < (int64_t)sizeof head ? (size_t)reader->size : sizeof head - 1;
    diderot_status status = reader_read(reader, head, length);
    size_t start = starts_with(head, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    if (status == DIDEROT_OK)
        status = reader_seek(reader, (int64_t)start);
    if (status != DIDEROT_OK)
        return status;
    for (const Format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (format->magic ? starts_with(head + start, format->magic) : format->is_next(head + start))
            return load_as(format, reader, array);
    if (!is_text(head, length))
        return fail(DIDEROT_ERR_FILE, "unknown format: expected NRRD, NIfTI, MetaImage, VTK, .npy, PNG, TIFF, PGM, PPM "
                                      "or a table of numbers");
    status = load_as(&(Format){"table", table_load}, reader, array);
    return status == DIDEROT_ERR_FILE ? fail(status, "as a table of numbers: %s", error_message()) : status;
}

/* The file to open for `path`: the header of an .img file, or FILE for FILE:NAME, whose NAME is returned. */
static const char *find_file(const char *path, Text *file)
{
    if (nifti_find_header(path, file))
        return NULL;
    bool exists = access(path, F_OK) == 0;
    for (const char *colon = path; !exists && (colon = strchr(colon, ':')); colon++) {
        text_free(file);
        text_append(file, path, (size_t)(colon - path));
        if (access(text_string(file), F_OK) == 0)
            return colon + 1;
    }
    text_free(file);
    text_printf(file, "%s", path);
    return NULL;
}

static diderot_status read_file(const char *path, bool is_named, bool maps, Array **array)
{
    Text file = {0};
    const char *part = find_file(path, &file);
    Reader reader = {0};
    is_named &= part || strcmp(path, text_string(&file)) == 0;
    diderot_status status = file.failed ? fail_out_of_memory()
                                        : (is_named ? reader_open : reader_open_regular)(&reader, text_string(&file));
    reader.maps = maps;
    reader.part = part;
    errno = 0;
    if (status == DIDEROT_OK)
        status = memory_or_file(load_by_content(&reader, array));
    reader_close(&reader);
    text_free(&file);
    return status;
}

/* Hands `loaded` over under its name, or else releases it. */
static diderot_status finish(const char *path, diderot_status status, Array *loaded, Array **array)
{
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    if (status == DIDEROT_OK && loaded) {
        free(loaded->name);
        loaded->name = strdup(name);
        status = loaded->name ? DIDEROT_OK : fail_out_of_memory();
    }
    if (status != DIDEROT_OK) {
        array_release(loaded);
        return fail(status, "%s: %s", name, error_message());
    }
    *array = loaded;
    return DIDEROT_OK;
}

static diderot_status load_member(const char *path, Array **array)
{
    Array *loaded = NULL;
    diderot_status status = read_file(path, false, false, &loaded);
    return finish(path, status, loaded, array);
}

static diderot_status load(const char *path, bool maps, Array **array)
{
    Array *loaded = NULL;
    diderot_status status =
        is_series(path) ? series_load(path, load_member, &loaded) : read_file(path, true, maps, &loaded);
    return finish(path, status, loaded, array);
}

diderot_status array_load(const char *path, Array **array) { return load(path, false, array); }

diderot_status array_map(const char *path, Array **array) { return load(path, true, array); }
