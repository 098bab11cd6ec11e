#include "image/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/write_signals.h"

static diderot_status fail_to_write(void)
{
    return errno == ENOMEM ? fail_out_of_memory() : fail(DIDEROT_ERR_FILE, "cannot write: %s", strerror(errno));
}

/* /dev/stdout and its kin may lead to a regular file, but they stand for a descriptor that is already open. */
static bool names_descriptor(const char *path)
{
    return strncmp(path, "/proc/", strlen("/proc/")) == 0 || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static void follow_links(Text *path)
{
    enum { MOST_LINKS = 40 };
    char link[PATH_MAX];
    for (int count = 0; count < MOST_LINKS && !path->failed && !names_descriptor(path->bytes); count++) {
        ssize_t length = readlink(path->bytes, link, sizeof link);
        if (length <= 0)
            return;
        path->length = link[0] == '/' ? 0 : (size_t)folder_length(path->bytes);
        text_append(path, link, (size_t)length);
    }
}

typedef struct {
    bool exists, is_direct;
    struct stat about;
} Target;

static diderot_status check_folder(const char *path)
{
    Text folder = {0};
    text_printf(&folder, "%.*s", folder_length(path), path);
    const char *name = folder.length > 0 ? folder.bytes : "./";
    diderot_status status = folder.failed ? fail_out_of_memory() : DIDEROT_OK;
    if (status == DIDEROT_OK && faccessat(AT_FDCWD, name, W_OK | X_OK, AT_EACCESS) != 0)
        status = fail(DIDEROT_ERR_FILE, "cannot write in the folder %s: %s", name, strerror(errno));
    text_free(&folder);
    return status;
}

static diderot_status find_target(const char *path, Text *resolved, Target *target)
{
    if (*path == '\0')
        return fail(DIDEROT_ERR_FILE, "the name of the file to write is empty");
    target->exists = stat(path, &target->about) == 0;
    if (!target->exists && errno != ENOENT)
        return fail_to_write();
    if (target->exists && S_ISDIR(target->about.st_mode))
        return fail(DIDEROT_ERR_FILE, "cannot write: it is a folder");
    if (target->exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return fail_to_write();
    text_printf(resolved, "%s", path);
    follow_links(resolved);
    if (resolved->failed)
        return fail_out_of_memory();
    target->is_direct = target->exists && (!S_ISREG(target->about.st_mode) || names_descriptor(resolved->bytes));
    return target->is_direct ? DIDEROT_OK : check_folder(resolved->bytes);
}

diderot_status writer_check(const char *path)
{
    Text resolved = {0};
    Target target;
    diderot_status status = strcmp(path, "-") == 0 ? DIDEROT_OK : find_target(path, &resolved, &target);
    text_free(&resolved);
    return status;
}

/* Only root may give a file away, and not every file system has permissions, so this does what it can. */
static void inherit_permissions(int descriptor, const struct stat *old)
{
    bool kept_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, -1, old->st_gid) == 0;
    (void)fchmod(descriptor, old->st_mode & (kept_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
}

diderot_status writer_open(Writer *writer, const char *path, FILE **file)
{
    if (strcmp(path, "-") == 0) {
        *file = stdout;
        return DIDEROT_OK;
    }
    PendingFile *pending = &writer->files[writer->count++];
    Target target;
    diderot_status status = find_target(path, &pending->target, &target);
    if (status != DIDEROT_OK)
        return status;
    int descriptor = -1;
    if (target.is_direct)
        descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    else if (replacement_open(&pending->replacement, pending->target.bytes,
                              target.exists ? S_IRUSR | S_IWUSR : DEFFILEMODE))
        descriptor = fcntl(pending->replacement.descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return fail_to_write();
    if (target.exists && !target.is_direct)
        inherit_permissions(descriptor, &target.about);
    *file = pending->file = fdopen(descriptor, "wb");
    if (pending->file)
        return DIDEROT_OK;
    close(descriptor);
    return fail_out_of_memory();
}

/* An earlier alias may be what the old header names, so it stays for now. */
static bool make_alias(PendingFile *data, const char *header)
{
    for (; hidden_name(&data->alias, header, data->alias_number, "data"); data->alias_number++) {
        if (link(data->replacement.name.bytes, data->alias.bytes) == 0)
            return true;
        if (errno != EEXIST)
            break;
    }
    data->alias.length = 0;
    return false;
}

diderot_status writer_open_interim(Writer *writer, const char *path, FILE **file, const char **alias)
{
    *file = NULL;
    PendingFile *data = &writer->files[writer->count - 1];
    struct stat header;
    if (!data->replacement.target || stat(path, &header) != 0 || !S_ISREG(header.st_mode))
        return DIDEROT_OK;
    if (!replacement_name(&data->replacement))
        return fail_to_write();
    if (!make_alias(data, path))
        return errno == ENOMEM || errno == ENOSPC || errno == EDQUOT ? fail_to_write() : DIDEROT_OK;
    *alias = data->alias.bytes + folder_length(data->alias.bytes);
    const diderot_status status = writer_open(writer, path, file);
    const PendingFile interim = data[1];
    data[1] = data[0];
    data[0] = interim;
    return status;
}

void writer_write(FILE *file, const void *bytes, size_t count) { (void)fwrite(bytes, 1, count, file); }

void writer_write_samples(FILE *file, const Layout *layout, SampleType sample)
{
    int64_t count = layout_count(layout);
    size_t size = sample_bytes(sample);
    if (count > 0 && sample == layout->sample && layout_is_packed_from(layout, 0)) {
        writer_write(file, layout->data, (size_t)count * size);
        return;
    }
    double chunk[4096];
    int64_t most = (int64_t)(sizeof chunk / size);
    for (int64_t first = 0; first < count && !ferror(file); first += most) {
        int64_t length = count - first < most ? count - first : most;
        layout_copy(layout, first, length, sample, chunk);
        writer_write(file, chunk, (size_t)length * size);
    }
}

void writer_printf(FILE *file, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    (void)vfprintf(file, format, values);
    va_end(values);
}

diderot_status writer_flush(FILE *file) { return fflush(file) != 0 || ferror(file) ? fail_to_write() : DIDEROT_OK; }

void writer_begin(Writer *writer) { *writer = (Writer){.held_signals = write_signals_hold()}; }

/* Downwards, so that whatever a kill leaves is found by the next writer. */
static void remove_aliases(PendingFile *data)
{
    const size_t stem = (size_t)(strrchr(data->alias.bytes, '-') + 1 - data->alias.bytes);
    for (unsigned number = data->alias_number + 1; number-- > 0;) {
        snprintf(data->alias.bytes + stem, data->alias.capacity - stem, "%u.data", number);
        unlink(data->alias.bytes);
    }
}

diderot_status writer_end(Writer *writer, diderot_status status)
{
    PendingFile *const end = writer->files + writer->count, *uncommitted = writer->files;
    for (PendingFile *pending = writer->files; pending < end; pending++) {
        if (pending->file && fclose(pending->file) != 0 && !status)
            status = fail_to_write();
        if (!status && pending->replacement.target && !replacement_name(&pending->replacement))
            status = fail_to_write();
    }
    while (!status && uncommitted < end) {
        if (!uncommitted->replacement.target || replacement_commit(&uncommitted->replacement))
            uncommitted++;
        else
            status = fail_to_write();
    }
    for (PendingFile *pending = writer->files; pending < end; pending++) {
        if (pending->alias.length && !status)
            remove_aliases(pending);
        else if (pending->alias.length && pending > uncommitted) /* its interim header is not in place */
            unlink(pending->alias.bytes);
        if (pending->replacement.target)
            replacement_close(&pending->replacement);
        text_free(&pending->target);
        text_free(&pending->alias);
    }
    write_signals_drop(&writer->held_signals);
    return status;
}

diderot_status writer_save(const char *path, FileFiller *fill, void *context)
{
    Writer writer;
    FILE *file = NULL;
    writer_begin(&writer);
    diderot_status status = writer_open(&writer, path, &file);
    if (!status)
        status = fill(file, context);
    status = writer_end(&writer, status ? status : writer_flush(file));
    return status ? fail(status, "%s: %s", path, error_message()) : DIDEROT_OK;
}

typedef struct {
    const void *bytes;
    size_t count;
} Bytes;

static diderot_status fill_with_bytes(FILE *file, void *context)
{
    const Bytes *contents = context;
    writer_write(file, contents->bytes, contents->count);
    return DIDEROT_OK;
}

diderot_status writer_save_bytes(const char *path, const void *bytes, size_t count)
{
    return writer_save(path, fill_with_bytes, &(Bytes){bytes, count});
}
