#include "reading.h"

#include <ctype.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const char NEXT_FILE[] = "\n--next file--\n";

static const FuzzedReader *reader;
static long sound_seeds;
static char folder[PATH_MAX / 2];

PrivatePath private_path(const char *name)
{
    PrivatePath path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

bool was_accepted(diderot_status status)
{
    if (status == DIDEROT_OK)
        return true;
    const char *message = diderot_error_message();
    bool is_printable = *message;
    for (const char *at = message; *at; at++)
        is_printable &= *at == '\n' || *at == '\t' || !iscntrl((unsigned char)*at);
    const bool blames_the_file = status == DIDEROT_ERR_FILE || status == DIDEROT_ERR_INPUT;
    if (!is_printable || !blames_the_file || sound_seeds > 0)
        fprintf(stderr, "refused with status %d: %s\n", (int)status, message);
    PROMISE(is_printable && blames_the_file);
    return false;
}

/* ---- The private folder ---- */

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void) { (void)nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS); }

static void make_folder(void)
{
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/diderot-fuzz-XXXXXX", parent ? parent : "/tmp");
    PROMISE(mkdtemp(folder) && atexit(remove_folder) == 0);
    for (size_t n = 0; n < MOST_FILES && reader->files[n]; n++) {
        PrivatePath path = private_path(reader->files[n]);
        for (char *slash = path.text + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            (void)mkdir(path.text, S_IRWXU);
        }
    }
}

/* A header of NRRD or MetaImage names other files after the word `file`, and without a slash they are in our folder.
 * VTK's formats have that word too, but name nothing. */
static bool may_leave_folder(const uint8_t *bytes, size_t size)
{
    if ((size > 0 && bytes[0] == '<') || (size > 4 && memcmp(bytes, "# vtk", 5) == 0))
        return false;
    for (size_t at = 0; at + 4 <= size; at++)
        if (tolower(bytes[at]) == 'f' && strncasecmp((const char *)bytes + at, "file", 4) == 0)
            return memchr(bytes + at, '/', size - at);
    return false;
}

static void write_file(const char *name, const uint8_t *bytes, size_t size)
{
    uint8_t *copy = malloc(size + 1);
    PROMISE(copy);
    memcpy(copy, bytes, size);
    if (reader->mend)
        reader->mend(copy, size);
    const int file = open(private_path(name).text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    PROMISE(file >= 0 && write(file, copy, size) == (ssize_t)size && close(file) == 0);
    free(copy);
}

/* Files for which the input has no part, or an empty one after the first, are removed. */
static bool write_files(const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size;
    for (size_t n = 0; n < MOST_FILES && reader->files[n]; n++) {
        const uint8_t *mark = memmem(data, (size_t)(end - data), NEXT_FILE, strlen(NEXT_FILE));
        const size_t length = (size_t)((mark ? mark : end) - data);
        if (may_leave_folder(data, length))
            return false;
        if (n == 0 || length > 0)
            write_file(reader->files[n], data, length);
        else
            (void)unlink(private_path(reader->files[n]).text);
        data = mark ? mark + strlen(NEXT_FILE) : end;
    }
    return true;
}

/* ---- What libFuzzer calls ---- */

static const char *flag_value(int count, char **words, const char *flag)
{
    for (int n = 1; n < count; n++)
        if (strncmp(words[n], flag, strlen(flag)) == 0)
            return words[n] + strlen(flag);
    return "";
}

int LLVMFuzzerInitialize(int *count, char ***words)
{
    sound_seeds = strtol(flag_value(*count, *words, "--sound-seeds="), NULL, 10);
    for (reader = fuzzed_readers; reader->name; reader++) {
        if (strcmp(reader->name, flag_value(*count, *words, "--reader=")) == 0) {
            make_folder();
            return 0;
        }
    }
    fprintf(stderr, "expected --reader= and one of:");
    for (reader = fuzzed_readers; reader->name; reader++)
        fprintf(stderr, " %s", reader->name);
    fprintf(stderr, "\n");
    _Exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *start = reader->start ? reader->start : "";
    if (size == 0)
        return -1;
    const bool is_tried = size >= strlen(start) && memcmp(data, start, strlen(start)) == 0 && write_files(data, size);
    const bool is_accepted =
        is_tried && reader->read(private_path(reader->path ? reader->path : reader->files[0]).text, size);
    PROMISE(is_accepted || sound_seeds <= 0);
    sound_seeds--;
    return is_tried ? 0 : -1;
}
