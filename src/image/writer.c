#include "image/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "image/c_locale.h"

static diderot_status fail_to_write(void) { return fail(DIDEROT_ERR_FILE, "cannot write: %s", strerror(errno)); }

/* With its slash. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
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

/* Not mkstemp, whose files ignore the umask and the folder's default permissions. */
static int create_temporary(PendingFile *pending, mode_t mode)
{
    static atomic_uint serial;
    const char *target = pending->target.bytes;
    int descriptor = -1;
    do {
        pending->temporary.length = 0;
        text_printf(&pending->temporary, "%.*s.diderot-%d-%u.part", folder_length(target), target, (int)getpid(),
                    atomic_fetch_add(&serial, 1));
        errno = ENOMEM;
        if (!pending->temporary.failed)
            descriptor = open(pending->temporary.bytes, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor < 0)
        pending->temporary.length = 0;
    return descriptor;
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
    int descriptor = target.is_direct ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY)
                                      : create_temporary(pending, target.exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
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

static sigset_t pipe_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    return signals;
}

void writer_begin(Writer *writer)
{
    *writer = (Writer){0};
    sigset_t signals = pipe_signal();
    pthread_sigmask(SIG_BLOCK, &signals, &writer->old_signals);
}

diderot_status writer_end(Writer *writer, diderot_status status)
{
    for (PendingFile *pending = writer->files; pending < writer->files + writer->count; pending++)
        if (pending->file && fclose(pending->file) != 0 && status == DIDEROT_OK)
            status = fail_to_write();
    for (PendingFile *pending = writer->files; pending < writer->files + writer->count; pending++) {
        if (pending->temporary.length > 0) {
            if (status == DIDEROT_OK && rename(pending->temporary.bytes, pending->target.bytes) != 0)
                status = fail_to_write();
            if (status != DIDEROT_OK)
                unlink(pending->temporary.bytes);
        }
        text_free(&pending->target);
        text_free(&pending->temporary);
    }
    if (!sigismember(&writer->old_signals, SIGPIPE)) {
        sigset_t signals = pipe_signal();
        sigtimedwait(&signals, NULL, &(struct timespec){0});
        pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    }
    return status;
}

diderot_status writer_save(const char *path, FileFiller *fill, void *context)
{
    locale_t host = (locale_t)0;
    diderot_status status = c_locale_enter(&host);
    if (status)
        return status;
    Writer writer;
    FILE *file = NULL;
    writer_begin(&writer);
    status = writer_open(&writer, path, &file);
    if (!status)
        status = fill(file, context);
    status = writer_end(&writer, status ? status : writer_flush(file));
    c_locale_leave(host);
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
