#include "image/reader.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/guard.h"
#include "base/memory.h"

static diderot_status fail_to_read(void) { return fail(DIDEROT_ERR_FILE, "cannot read: %s", strerror(errno)); }

/* Waits only as long as the guard allows, and lowers `*bytes` to what can be read without waiting again. */
static diderot_status await_bytes(FILE *pipe, size_t *bytes)
{
    enum { WAIT_MILLISECONDS = 20 };
    diderot_status status = guard_check();
    while (status == DIDEROT_OK) {
        const int ready = poll(&(struct pollfd){fileno(pipe), POLLIN}, 1, WAIT_MILLISECONDS);
        if (ready > 0 || fileno(pipe) < 0 || (ready < 0 && errno != EINTR))
            break;
        status = guard_check();
    }
    int waiting = 0;
    if (ioctl(fileno(pipe), FIONREAD, &waiting) == 0 && waiting > 0 && (size_t)waiting < *bytes)
        *bytes = (size_t)waiting;
    return status;
}

static diderot_status read_pipe(Reader *reader, FILE *pipe)
{
    char chunk[16384];
    while (!feof(pipe) && !ferror(pipe) && !reader->piped.failed) {
        const size_t capacity = reader->piped.capacity;
        size_t bytes = sizeof chunk;
        const diderot_status status = await_bytes(pipe, &bytes);
        if (status != DIDEROT_OK)
            return status;
        text_append(&reader->piped, chunk, fread(chunk, 1, bytes, pipe));
        if (reader->piped.capacity > capacity && memory_check((double)capacity, "the rest of the pipe") != DIDEROT_OK)
            return DIDEROT_ERR_MEMORY;
    }
    if (ferror(pipe))
        return fail_to_read();
    reader->size = (int64_t)reader->piped.length;
    if (reader->size > 0 && !reader->piped.failed)
        reader->file = fmemopen(reader->piped.bytes, reader->piped.length, "rb");
    return reader->file || (reader->size == 0 && !reader->piped.failed) ? DIDEROT_OK : fail_out_of_memory();
}

static diderot_status check_kind(mode_t mode, bool takes_pipes)
{
    if (S_ISREG(mode) || (takes_pipes && S_ISFIFO(mode)))
        return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE, "expected a file, but found a %s",
                S_ISDIR(mode)    ? "folder"
                : S_ISFIFO(mode) ? "pipe"
                                 : "device");
}

/* Unlike fopen, it does not wait for a pipe's writer. */
static FILE *open_at_once(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *file = descriptor >= 0 && fcntl(descriptor, F_SETFL, 0) == 0 ? fdopen(descriptor, "rb") : NULL;
    const int error = errno;
    if (!file && descriptor >= 0)
        close(descriptor);
    errno = error;
    return file;
}

static diderot_status open_path(Reader *reader, bool takes_pipes)
{
    /* Just opening a pipe or a device may wait for ever. */
    struct stat about;
    diderot_status status = stat(reader->path, &about) == 0 ? check_kind(about.st_mode, takes_pipes) : DIDEROT_OK;
    if (status != DIDEROT_OK)
        return status;
    FILE *file = open_at_once(reader->path);
    if (!file)
        return errno == ENOMEM ? fail_out_of_memory() : fail(DIDEROT_ERR_FILE, "cannot open: %s", strerror(errno));
    status = fstat(fileno(file), &about) == 0 ? check_kind(about.st_mode, takes_pipes) : fail_to_read();
    if (status == DIDEROT_OK && S_ISREG(about.st_mode)) {
        reader->file = file;
        reader->size = about.st_size;
        return DIDEROT_OK;
    }
    if (status == DIDEROT_OK)
        status = read_pipe(reader, file);
    (void)fclose(file);
    return status;
}

static diderot_status refuse_if_empty(const Reader *reader, diderot_status status)
{
    return status == DIDEROT_OK && reader->size == 0 ? fail(DIDEROT_ERR_FILE, "the file is empty") : status;
}

diderot_status reader_open(Reader *reader, const char *path)
{
    *reader = (Reader){.path = path};
    return refuse_if_empty(reader, strcmp(path, "-") == 0 ? read_pipe(reader, stdin) : open_path(reader, true));
}

diderot_status reader_open_regular(Reader *reader, const char *path)
{
    *reader = (Reader){.path = path};
    return refuse_if_empty(reader, open_path(reader, false));
}

void reader_close(Reader *reader)
{
    if (reader->file)
        (void)fclose(reader->file);
    text_free(&reader->piped);
    text_free(&reader->line);
}

int64_t reader_position(const Reader *reader) { return ftello(reader->file); }

int64_t reader_remaining(const Reader *reader) { return reader->size - reader_position(reader); }

diderot_status reader_seek(Reader *reader, int64_t position)
{
    return fseeko(reader->file, position, SEEK_SET) == 0 ? DIDEROT_OK : fail_to_read();
}

diderot_status reader_read(Reader *reader, void *out, size_t bytes)
{
    enum { PIECE_BYTES = 64 << 20 };
    for (; bytes > PIECE_BYTES; bytes -= PIECE_BYTES, out = (char *)out + PIECE_BYTES) {
        const diderot_status status = guard_check() ? guard_check() : reader_read(reader, out, PIECE_BYTES);
        if (status != DIDEROT_OK)
            return status;
    }
    if (fread(out, 1, bytes, reader->file) == bytes)
        return DIDEROT_OK;
    return ferror(reader->file) ? fail_to_read() : fail(DIDEROT_ERR_FILE, "the file is truncated");
}

bool reader_next_line(Reader *reader)
{
    int next = getc_unlocked(reader->file);
    if (next == EOF || (reader->line_number % 4096 == 4095 && guard_check() != DIDEROT_OK))
        return false;
    reader->line_number++;
    reader->line.length = 0;
    char chunk[256];
    size_t length = 0;
    for (; next != EOF && next != '\n' && next != '\r'; next = getc_unlocked(reader->file)) {
        /* A NUL would hide the rest of the line. */
        chunk[length++] = (char)(next ? next : '\1');
        if (length == sizeof chunk) {
            text_append(&reader->line, chunk, length);
            length = 0;
        }
    }
    chunk[length] = '\0'; /* Appended too, so that even an empty line is a string. */
    text_append(&reader->line, chunk, length + 1);
    reader->line.length -= !reader->line.failed;
    if (next == '\r') {
        next = getc_unlocked(reader->file);
        if (next != '\n' && next != EOF)
            (void)ungetc(next, reader->file);
    }
    return !reader->line.failed && !ferror(reader->file);
}

diderot_status reader_status(const Reader *reader)
{
    if (reader->line.failed)
        return fail_out_of_memory();
    return ferror(reader->file) ? fail_to_read() : guard_check();
}

diderot_status reader_at_line(const Reader *reader, diderot_status status)
{
    if (status != DIDEROT_OK)
        error_set("line %" PRId64 ": %s", reader->line_number, error_message());
    return status;
}

char *trim_blanks(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && isblank((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

bool has_control_characters(const char *text)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text) && *text != '\t')
            return true;
    return false;
}

const char *excerpt(char *text)
{
    enum { LONGEST = 100 };
    if (strlen(text) > LONGEST)
        memcpy(text + LONGEST - 3, "...", sizeof "...");
    for (char *at = text; *at; at++)
        if (!isprint((unsigned char)*at))
            *at = *at == '\t' ? ' ' : '?';
    return text;
}
