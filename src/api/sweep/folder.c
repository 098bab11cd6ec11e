/* A sweep's folder: telling whose it is, locking it, and clearing what a killed run left half written. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "api/sweep/sweep.h"
#include "base/replacement.h"
#include "image/layout.h"
#include "image/writer.h"

static const char UNFINISHED[] = ".diderot-*.part";

Path folder_path(const diderot_sweep *sweep, const char *format, ...)
{
    Path path;
    const int used = snprintf(path.text, sizeof path.text, "%s/", sweep->folder);
    va_list values;
    va_start(values, format);
    vsnprintf(path.text + used, sizeof path.text - (size_t)used, format, values);
    va_end(values);
    return path;
}

diderot_status folder_write(const Path *path, const Text *contents)
{
    if (contents->failed)
        return fail_out_of_memory();
    return writer_save_bytes(path->text, text_string(contents), contents->length);
}

bool folder_read(const Path *path, Text *contents)
{
    contents->length = 0;
    const int descriptor = open(path->text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    struct stat about;
    const bool is_file = fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode); /* A device may never end. */
    char chunk[32768];
    ssize_t count = -1;
    while (is_file && !contents->failed && (count = read(descriptor, chunk, sizeof chunk)) > 0)
        text_append(contents, chunk, (size_t)count);
    close(descriptor);
    return count == 0 && !contents->failed;
}

/* ---- What makes a sweep the same ---- */

static uLong add_text(uLong sum, const char *text)
{
    return text ? crc32_z(sum, (const Bytef *)text, strlen(text) + 1) : crc32_z(sum, (const Bytef *)"\xFF", 1);
}

/* Along the axis that is the faster in memory, first or last. */
static uLong add_array(uLong sum, const Array *array)
{
    enum { CHUNK = 4096 };
    Layout layout = layout_of(array);
    layout_reverse(&layout,
                   layout.rank && llabs(layout.strides[0]) < llabs(layout.strides[layout.rank - 1]) ? layout.rank : 0);
    sum =
        crc32_z(add_text(sum, sample_name(array->sample)), (const Bytef *)array->shape, array->rank * sizeof(int64_t));
    for (uint32_t row = 0; row < array->affine.dim; row++)
        sum = crc32_z(sum, (const Bytef *)array->affine.rows[row], sizeof array->affine.rows[row]);
    int64_t chunk[CHUNK];
    for (int64_t first = 0, total = layout_count(&layout); first < total; first += CHUNK) {
        const int64_t count = total - first < CHUNK ? total - first : CHUNK;
        layout_copy(&layout, first, count, array->sample, chunk);
        sum = crc32_z(sum, (const Bytef *)chunk, (size_t)count * sample_bytes(array->sample));
    }
    return sum;
}

static void describe_column(const Column *column, Text *out)
{
    uLong sum = 0;
    for (size_t row = 0; row < column->rows; row++) {
        sum = add_text(sum, column->cells[row]);
        if (column->files && column->files[row] && !column->files[row]->path)
            sum = add_array(sum, column->files[row]->array);
    }
    text_printf(out, "values of %s: %zu, every %zu, crc %08lx\n", column->name, column->rows,
                column->rows > 1 ? column->stride : 1, sum);
}

/* Each line is `WHAT: DESCRIPTION`, and their order does not count. */
static void describe(const diderot_sweep *sweep, Text *out)
{
    Text options = {0};
    options_describe_program(&sweep->checker->options, &options);
    text_printf(&options, "space=%d", (int)sweep->checker->options.space);
    text_printf(out, "diderot-sweep version: %d\n", SWEEP_VERSION);
    text_printf(out, "program: crc %08lx\n", add_text(0, program_module(sweep->program)->source.text));
    text_printf(out, "options: crc %08lx\n", add_text(0, text_string(&options)));
    out->failed |= options.failed;
    text_free(&options);
    list_each (column, sweep->columns)
        describe_column(column, out);
    text_printf(out, "limit: %" PRIu64 "\nsheet: %s\nformat:", sweep->limit, sweep->shown ? sweep->shown->name : "off");
    for (uint32_t i = 0; i < sweep->program->outputs.count; i++)
        text_printf(out, " %s", sweep->formats[i]);
    text_printf(out, "\n");
}

static const char *next_line(const char *text)
{
    const char *end = strchrnul(text, '\n');
    return end + (*end != '\0');
}

/* The first of `lines` that `others` lacks, or NULL. */
static const char *find_extra_line(const char *lines, const char *others)
{
    for (; *lines; lines = next_line(lines)) {
        const char *other = others;
        while (*other && strncmp(lines, other, (size_t)(next_line(lines) - lines)) != 0)
            other = next_line(other);
        if (!*other)
            return lines;
    }
    return NULL;
}

/* ---- What the folder holds ---- */

/* Removes the files whose names match. */
static void clear(const Path *path, const char *pattern)
{
    DIR *folder = opendir(path->text);
    if (!folder)
        return;
    const int descriptor = dirfd(folder);
    for (const struct dirent *entry = NULL; descriptor >= 0 && (entry = readdir(folder)) != NULL;)
        if (fnmatch(pattern, entry->d_name, 0) == 0)
            unlinkat(descriptor, entry->d_name, 0);
    closedir(folder);
}

/* Hidden files do not count. Nor does the bookkeeping of a sweep, if the folder is known to be a sweep's. */
static diderot_status look_for_files(const diderot_sweep *sweep, bool is_a_sweeps, bool *holds)
{
    DIR *folder = opendir(sweep->folder);
    if (!folder && (errno == ENOENT || errno == ENOTDIR))
        return DIDEROT_OK;
    if (!folder)
        return errno == ENOMEM ? fail_out_of_memory()
                               : fail(DIDEROT_ERR_FILE, "cannot list %s: %s", sweep->folder, strerror(errno));
    for (const struct dirent *entry = NULL; !*holds && (entry = readdir(folder)) != NULL;) {
        const char *name = entry->d_name;
        *holds = *name != '.' && !(is_a_sweeps && (strcmp(name, "sweep.txt") == 0 || strcmp(name, "index.csv") == 0));
    }
    closedir(folder);
    return DIDEROT_OK;
}

/* A sweep that has no result gives way, so that a slip in its command can be put right. */
static diderot_status compare(const diderot_sweep *sweep, const char *ours, bool *is_same)
{
    const Path path = folder_path(sweep, "sweep.txt");
    Text stored = {0};
    const bool is_a_sweeps =
        folder_read(&path, &stored) && strncmp(text_string(&stored), ours, strcspn(ours, ":")) == 0;
    const char *extra = find_extra_line(ours, text_string(&stored));
    if (!extra)
        extra = find_extra_line(text_string(&stored), ours);
    *is_same = is_a_sweeps && !extra;
    bool holds_files = false;
    diderot_status status = *is_same ? DIDEROT_OK : look_for_files(sweep, is_a_sweeps, &holds_files);
    if (stored.failed)
        status = fail_out_of_memory();
    else if (!*is_same && sweep->is_assisting)
        status = fail(DIDEROT_ERR_FILE, "%s does not hold this sweep; workers must share the folder", sweep->folder);
    else if (!is_a_sweeps && holds_files)
        status = fail(DIDEROT_ERR_FILE, "%s holds other files; choose a new or empty folder", sweep->folder);
    else if (extra && holds_files)
        status = fail(DIDEROT_ERR_FILE,
                      "%s holds a sweep that differs in its %.*s; choose another folder, or remove this one",
                      sweep->folder, (int)strcspn(extra, ":\n"), extra);
    text_free(&stored);
    return status;
}

/* Unlike flock's, this lock does not pass to forked workers, which may outlive a killed sweep. Some network file
 * systems have no locks, and go without. */
static diderot_status lock(diderot_sweep *sweep)
{
    Path path = folder_path(sweep, ".sweep/lock");
    if (!make_folders_for(path.text, ACCESSPERMS))
        return fail(DIDEROT_ERR_FILE, "cannot make the folder %s: %s", path.text, strerror(errno));
    sweep->folder_lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (sweep->folder_lock < 0)
        return fail(DIDEROT_ERR_FILE, "cannot write in %s: %s", sweep->folder, strerror(errno));
    if (fcntl(sweep->folder_lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
        (errno == EACCES || errno == EAGAIN))
        return fail(DIDEROT_ERR_FILE, "%s is in use by a sweep that is still running", sweep->folder);
    return DIDEROT_OK;
}

static diderot_status take_as(diderot_sweep *sweep, const Text *description)
{
    bool is_same = false;
    diderot_status status =
        compare(sweep, text_string(description), &is_same); /* first, to leave no trace in another's folder */
    if (status || sweep->is_assisting)
        return status;
    status = lock(sweep);
    if (!status)
        status = compare(sweep, text_string(description), &is_same);
    if (status)
        return status;
    const Path top = folder_path(sweep, "."), records = folder_path(sweep, ".sweep");
    clear(&top, UNFINISHED);
    clear(&records, UNFINISHED);
    if (is_same)
        return records_read(sweep, true);
    clear(&records, "[0-9]*");
    clear(&top, "index.csv");
    const Path path = folder_path(sweep, "sweep.txt");
    return folder_write(&path, description);
}

diderot_status folder_take(diderot_sweep *sweep)
{
    Text description = {0};
    describe(sweep, &description);
    const diderot_status status = description.failed ? fail_out_of_memory() : take_as(sweep, &description);
    text_free(&description);
    if (status)
        folder_let_go(sweep);
    return status;
}

void folder_let_go(diderot_sweep *sweep)
{
    if (sweep->folder_lock >= 0)
        close(sweep->folder_lock);
    sweep->folder_lock = -1;
}
