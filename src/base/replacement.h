/* A file that takes its target's place only when it is complete.
 *
 * Where the file system allows, it has no name until then, so a process that is killed leaves nothing. Otherwise it has
 * a hidden name that follows from the target's, and the next replacement of that target removes it. A lock tells such a
 * leftover from a file that is still being written. After a failure, errno has the cause. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

typedef struct {
    const char *target; /* not copied */
    int descriptor;     /* for writing; it holds the lock, so close only a duplicate */
    Text name;          /* empty while it has none */
} Replacement;

/* Call replacement_close whatever this returns. */
bool replacement_open(Replacement *file, const char *target, mode_t mode);
/* Gives it its hidden name, which is the last step that needs room on the disk. */
bool replacement_name(Replacement *file);
bool replacement_commit(Replacement *file);
/* Removes the file unless it was committed. Keeps errno. */
void replacement_close(Replacement *file);

/* Makes `path` the hidden name with that number and extension, beside `target`. */
bool hidden_name(Text *path, const char *target, unsigned number, const char *extension);
/* Of a path's folder, with its slash. */
int folder_length(const char *path);
/* Makes the folders that lead to `path`. After a failure, `path` is cut short to the one that could not be made. */
bool make_folders_for(char *path, mode_t mode);
