#include "image/series.h"

#include <ctype.h>
#include <glob.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "image/affine.h"
#include "image/data_files.h"
#include "image/describe.h"
#include "image/layout.h"
#include "image/space.h"

static const char DIGITS[] = "0123456789";

static bool is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bool is_series(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 ? S_ISDIR(about.st_mode) : strpbrk(path, "*?[") || find_conversion(path);
}

/* ---- Finding the files ---- */

typedef struct {
    glob_t found;
    const char **paths; /* those of them that count, in order */
    size_t count;
} Files;

/* Runs of digits compare by value, so that 9 comes before 10 with or without leading zeros. */
static int compare_naturally(const void *left, const void *right)
{
    const char *first = *(const char *const *)left, *second = *(const char *const *)right, *a = first, *b = second;
    for (; *a && *b; a++, b++) {
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a += strspn(a, "0"), b += strspn(b, "0");
            size_t length = strspn(a, DIGITS), other = strspn(b, DIGITS);
            int order = length != other ? (length > other) - (length < other) : strncmp(a, b, length);
            if (order != 0)
                return order;
            a += length, b += length;
            a--, b--;
        } else if (*a != *b) {
            break;
        }
    }
    return *a != *b ? (unsigned char)*a - (unsigned char)*b : strcmp(first, second);
}

/* Spellings of one format count as the same; 0 for a name that is no image's. */
static size_t format_by_name(const char *path)
{
    static const char *const extensions[][2] = {
        {".png"},
        {".tif", ".tiff"},
        {".pgm"},
        {".ppm"},
        {".nrrd"},
        {".nhdr"},
        {".nii", ".nii.gz"},
        {".hdr", ".hdr.gz"},
        {".mha"},
        {".mhd"},
        {".vtk"},
        {".vti"},
        {".npy"},
        {".dcm", ".ima"},
    };
    size_t length = strlen(path);
    for (size_t format = 0; format < COUNT_OF(extensions); format++)
        for (const char *const *tail = extensions[format]; tail < extensions[format] + 2 && *tail; tail++)
            if (length > strlen(*tail) && strcasecmp(path + length - strlen(*tail), *tail) == 0)
                return format + 1;
    return 0;
}

/* Notes and data files may lie beside the images. Where no name tells, as with DICOM, all files count. */
static diderot_status keep_images(Files *files)
{
    size_t kept = 0;
    for (size_t n = 0; n < files->count; n++) {
        const char *path = files->paths[n];
        if (format_by_name(path) == 0)
            continue;
        if (kept > 0 && format_by_name(path) != format_by_name(files->paths[0]))
            return fail(DIDEROT_ERR_FILE,
                        "the folder holds both %s and %s; pick one kind with a pattern, such as '*%s'", files->paths[0],
                        path, strrchr(path, '.'));
        files->paths[kept++] = path;
    }
    files->count = kept ? kept : files->count;
    return DIDEROT_OK;
}

static void append_literally(Text *pattern, const char *text, size_t length)
{
    for (size_t n = 0; n < length; n++)
        text_printf(pattern, "%s%c", strchr("*?[\\", text[n]) ? "\\" : "", text[n]);
}

static diderot_status find_files(const char *path, Files *files)
{
    bool in_folder = is_folder(path);
    const char *conversion = in_folder ? NULL : find_conversion(path);
    const char *tail = conversion ? strchr(conversion, 'd') + 1 : "";
    Text pattern = {0};
    if (in_folder || conversion) {
        append_literally(&pattern, path, conversion ? (size_t)(conversion - path) : strlen(path));
        text_printf(&pattern, conversion || path[strlen(path) - 1] == '/' ? "*" : "/*");
        append_literally(&pattern, tail, strlen(tail));
    } else {
        text_printf(&pattern, "%s", path);
    }
    const bool has_room = !pattern.failed && !memory_check_slack();
    int result = !has_room ? GLOB_NOSPACE : glob(pattern.bytes, GLOB_MARK | GLOB_NOSORT, NULL, &files->found);
    text_free(&pattern);
    files->count = 0;
    files->paths = (const char **)calloc(files->found.gl_pathc + 1, sizeof *files->paths);
    if (result == GLOB_NOSPACE || !files->paths)
        return fail_out_of_memory();
    for (size_t n = 0; n < files->found.gl_pathc; n++) {
        const char *name = files->found.gl_pathv[n];
        size_t length = strlen(name), head = conversion ? (size_t)(conversion - path) : 0;
        bool has_number = !conversion ||
                          (length > head + strlen(tail) && strspn(name + head, DIGITS) >= length - head - strlen(tail));
        if (name[length - 1] != '/' && has_number)
            files->paths[files->count++] = name;
    }
    if (files->count == 0)
        return fail(DIDEROT_ERR_FILE,
                    in_folder ? "the folder holds no files" : "no file has this name or fits this pattern");
    qsort((void *)files->paths, files->count, sizeof *files->paths, compare_naturally);
    return in_folder ? keep_images(files) : DIDEROT_OK;
}

/* The difference of the first numbers in which two names differ, or 0 if they differ otherwise. */
static double step_between(const char *a, const char *b)
{
    size_t same = 0;
    while (a[same] && a[same] == b[same])
        same++;
    while (same > 0 && isdigit((unsigned char)a[same - 1]))
        same--;
    bool are_numbers = isdigit((unsigned char)a[same]) && isdigit((unsigned char)b[same]);
    return are_numbers ? (double)strtoull(b + same, NULL, 10) - (double)strtoull(a + same, NULL, 10) : 0;
}

static diderot_status warn_of_gaps(const Files *files, Array *array)
{
    const char **paths = files->paths;
    for (size_t n = 2; n < files->count; n++)
        if (step_between(paths[n - 1], paths[n]) != step_between(paths[0], paths[1]))
            return describe_warning(array, "the files are stacked evenly, but their numbers are not: %s, %s, %s",
                                    paths[n - 2], paths[n - 1], paths[n]);
    return DIDEROT_OK;
}

/* ---- Stacking ---- */

static uint32_t spatial_rank(const Array *array)
{
    return array->rank - (array->tensor_rank > 0 ? (uint32_t)array->tensor_rank : 0);
}

/* The new axis is the last spatial one, and the slowest in memory. */
static diderot_status new_stack(Array *first, int64_t count, Array **stack)
{
    uint32_t dim = spatial_rank(first);
    if (first->not_an_image || dim >= MAX_DIM || first->rank == ARRAY_MAX_AXES)
        return fail(DIDEROT_ERR_FILE, "%s: expected an image with at most %d spatial axes", first->name, MAX_DIM - 1);
    Array *model = NULL;
    diderot_status status = array_share(first, &model);
    if (status != DIDEROT_OK)
        return status;
    memmove(model->shape + dim + 1, model->shape + dim, (model->rank++ - dim) * sizeof *model->shape);
    model->shape[dim] = count;
    model->role = ARRAY_IMAGE;
    model->tensor_axis_is_guess = false;
    model->has_loose_axes = true;
    if (model->affine.dim)
        model->affine = affine_resized(&model->affine, dim + 1);
    if (dim != 3 || !array_space(model)) /* Slices in a row lie nowhere in a patient. */
        model->space = NULL;
    status = array_new_alike(model, model->sample, model->shape, dim + 1, stack);
    array_release(model);
    return status;
}

static bool lies_alike(const Array *a, const Array *b)
{
    Affine one = affine_resized(&a->affine, MAX_DIM), other = affine_resized(&b->affine, MAX_DIM);
    double scale = 0;
    for (uint32_t axis = 0; axis < a->affine.dim; axis++)
        scale = fmax(scale, affine_axis_length(&one, axis));
    for (uint32_t row = 0; row < MAX_DIM; row++)
        for (uint32_t column = 0; column <= MAX_DIM; column++)
            if (fabs(one.rows[row][column] - other.rows[row][column]) > 1e-4 * scale)
                return false;
    return array_space(a) == array_space(b);
}

static diderot_status check_alike(const Array *first, const Array *next)
{
    if (next->rank != first->rank || next->tensor_rank != first->tensor_rank ||
        memcmp(next->shape, first->shape, first->rank * sizeof *first->shape) != 0)
        return fail(DIDEROT_ERR_FILE, "%s and %s differ in their sizes or components", first->name, next->name);
    if (next->sample != first->sample)
        return fail(DIDEROT_ERR_FILE, "%s has %s samples, but %s has %s", first->name, sample_name(first->sample),
                    next->name, sample_name(next->sample));
    if (!lies_alike(first, next))
        return fail(DIDEROT_ERR_FILE, "%s and %s differ in their orientation", first->name, next->name);
    return DIDEROT_OK;
}

static void put_in_stack(const Array *part, size_t index, Array *stack)
{
    uint32_t dim = spatial_rank(part);
    Layout layout = layout_of(part);
    layout_reverse(&layout, dim);
    layout_copy(&layout, 0, layout_count(&layout), stack->sample, stack->data + (int64_t)index * stack->strides[dim]);
}

diderot_status series_load(const char *path, diderot_status (*load)(const char *path, Array **array), Array **array)
{
    Files files = {0};
    Array *first = NULL;
    diderot_status status = find_files(path, &files);
    if (status == DIDEROT_OK)
        status = load(files.paths[0], &first);
    if (status == DIDEROT_OK)
        status = new_stack(first, (int64_t)files.count, array);
    if (status == DIDEROT_OK)
        put_in_stack(first, 0, *array);
    for (size_t n = 1; status == DIDEROT_OK && n < files.count; n++) {
        Array *next = NULL;
        status = load(files.paths[n], &next);
        if (status == DIDEROT_OK)
            status = check_alike(first, next);
        if (status == DIDEROT_OK)
            put_in_stack(next, n, *array);
        array_release(next);
    }
    if (status == DIDEROT_OK)
        status = warn_of_gaps(&files, *array);
    array_release(first);
    free((void *)files.paths);
    globfree(&files.found);
    return status;
}
