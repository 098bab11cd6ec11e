#include "base/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"

int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

bool make_folders_for(char *path, mode_t mode)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        if (mkdir(path, mode) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

/* A hash, because the target's own name may be as long as a name can be. */
bool hidden_name(Text *path, const char *target, unsigned number, const char *extension)
{
    const char *name = target + folder_length(target);
    path->length = 0;
    text_printf(path, "%.*s.diderot-%016" PRIx64 "-%u.%s", folder_length(target), target,
                hash_bytes(0, name, strlen(name)), number, extension);
    if (path->failed)
        errno = ENOMEM;
    return !path->failed;
}

static bool is_named(int descriptor, const char *path)
{
    struct stat file, named;
    return fstat(descriptor, &file) == 0 && lstat(path, &named) == 0 && file.st_dev == named.st_dev &&
           file.st_ino == named.st_ino;
}

static bool remove_leftover(const char *path)
{
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return false;
    const bool is_gone = flock(descriptor, LOCK_EX | LOCK_NB) == 0 && is_named(descriptor, path) && unlink(path) == 0;
    close(descriptor);
    return is_gone;
}

typedef struct {
    char text[32];
} DescriptorPath;

static DescriptorPath path_of(int descriptor)
{
    DescriptorPath path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

/* Names the open file, or else creates one. Not by mkstemp, whose files ignore the umask and the folder's default
 * permissions. */
static bool try_name(Replacement *file, mode_t mode)
{
    const char *name = file->name.bytes;
    if (file->descriptor >= 0) {
        const DescriptorPath unnamed = path_of(file->descriptor);
        return linkat(AT_FDCWD, unnamed.text, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    }
    const int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0)
        return false;
    /* Until it is locked, another writer may take it for a leftover. With no locks at all, none does. */
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? is_named(descriptor, name) : errno != EWOULDBLOCK) {
        file->descriptor = descriptor;
        return true;
    }
    close(descriptor);
    errno = EEXIST;
    return false;
}

static bool find_name(Replacement *file, mode_t mode)
{
    for (unsigned number = 0; hidden_name(&file->name, file->target, number, "part");) {
        if (try_name(file, mode))
            return true;
        if (errno != EEXIST)
            break;
        number += !remove_leftover(file->name.bytes);
    }
    file->name.length = 0;
    return false;
}

/* -1 on a file system that has no such files, or without /proc, through which they get a name. */
static int open_unnamed(const char *target, mode_t mode)
{
    Text folder = {0};
    text_printf(&folder, "%.*s.", folder_length(target), target);
    const int descriptor = folder.failed ? -1 : open(folder.bytes, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    text_free(&folder);
    if (descriptor < 0)
        return -1;
    const DescriptorPath path = path_of(descriptor);
    if (access(path.text, F_OK) != 0) {
        close(descriptor);
        return -1;
    }
    flock(descriptor, LOCK_EX | LOCK_NB);
    return descriptor;
}

bool replacement_open(Replacement *file, const char *target, mode_t mode)
{
    *file = (Replacement){target, open_unnamed(target, mode)};
    return file->descriptor >= 0 || find_name(file, mode);
}

bool replacement_name(Replacement *file) { return file->name.length || find_name(file, 0); }

bool replacement_commit(Replacement *file)
{
    if (!replacement_name(file) || rename(file->name.bytes, file->target) != 0)
        return false;
    file->name.length = 0;
    return true;
}

void replacement_close(Replacement *file)
{
    const int error = errno;
    if (file->name.length)
        unlink(file->name.bytes);
    if (file->descriptor >= 0)
        close(file->descriptor);
    text_free(&file->name);
    errno = error;
}
