#include "trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/write_signals.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are written as they lie in memory");

enum { CHUNK_BYTES = 1 << 16 };

struct TraceFile {
    pthread_mutex_t lock;
    int descriptor;
    int error; /* an errno. Nothing is written after one, so the file is a trace that was cut short. */
    char path[];
};

static void append(TraceFile *file, const char *bytes, size_t count)
{
    pthread_mutex_lock(&file->lock);
    const sigset_t held = write_signals_hold();
    while (count && !file->error) {
        const ssize_t written = write(file->descriptor, bytes, count);
        if (written > 0) {
            bytes += written;
            count -= (size_t)written;
        } else if (written == 0 || errno != EINTR) {
            file->error = written ? errno : ENOSPC;
        }
    }
    write_signals_drop(&held);
    pthread_mutex_unlock(&file->lock);
}

void trace_file_give_up(TraceFile *file, int error)
{
    pthread_mutex_lock(&file->lock);
    if (!file->error)
        file->error = error;
    pthread_mutex_unlock(&file->lock);
}

static diderot_status fail_to_write(const char *path, int error)
{
    return fail(error == ENOMEM ? DIDEROT_ERR_MEMORY : DIDEROT_ERR_FILE, "%s: cannot write the trace: %s", path,
                strerror(error));
}

diderot_status trace_file_check_replaceable(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return DIDEROT_OK;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    char start[sizeof TRACE_MAGIC - 1];
    const ssize_t count = descriptor < 0 ? -1 : read(descriptor, start, sizeof start);
    if (descriptor >= 0)
        close(descriptor);
    if (!about.st_size || (count >= 0 && memcmp(start, TRACE_MAGIC, (size_t)count) == 0))
        return DIDEROT_OK;
    return fail(
        DIDEROT_ERR_FILE,
        "%s: this file is not a Diderot trace, so a trace will not replace it; remove it, or choose another name",
        path);
}

diderot_status trace_file_open(const char *path, TraceFile **file)
{
    const size_t path_bytes = strlen(path) + 1;
    TraceFile *made = malloc(sizeof(TraceFile) + path_bytes);
    *file = NULL;
    if (!made)
        return fail_out_of_memory();
    *made = (TraceFile){PTHREAD_MUTEX_INITIALIZER, open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    if (made->descriptor < 0) {
        const int error = errno;
        free(made);
        return fail_to_write(path, error);
    }
    memcpy(made->path, path, path_bytes);
    TraceHeader header = {.version = TRACE_VERSION};
    memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
    append(made, (const char *)&header, sizeof header);
    *file = made;
    return DIDEROT_OK;
}

diderot_status trace_file_status(TraceFile *file)
{
    pthread_mutex_lock(&file->lock);
    const int error = file->error;
    pthread_mutex_unlock(&file->lock);
    return error ? fail_to_write(file->path, error) : DIDEROT_OK;
}

diderot_status trace_file_close(TraceFile *file)
{
    if (close(file->descriptor) != 0)
        trace_file_give_up(file, errno);
    const diderot_status status = trace_file_status(file);
    free(file);
    return status;
}

void trace_stream_flush(TraceStream *stream)
{
    if (!stream->used)
        return;
    const TraceChunk chunk = {TRACE_CHUNK_MARK, stream->thread, (uint32_t)stream->used};
    memcpy(stream->bytes, &chunk, sizeof chunk);
    append(stream->file, stream->bytes, sizeof chunk + stream->used);
    stream->used = 0;
}

static bool make_room(TraceStream *stream, size_t bytes)
{
    trace_stream_flush(stream);
    if (bytes <= stream->capacity)
        return true;
    free(stream->bytes);
    const size_t capacity = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
    stream->bytes = bytes <= TRACE_MAX_CHUNK_BYTES ? malloc(sizeof(TraceChunk) + capacity) : NULL;
    stream->capacity = stream->bytes ? capacity : 0;
    if (!stream->bytes)
        trace_file_give_up(stream->file, bytes <= TRACE_MAX_CHUNK_BYTES ? ENOMEM : EFBIG);
    return stream->bytes != NULL;
}

void trace_put(TraceStream *stream, TraceKind kind, const void *record, size_t bytes, const void *tail,
               size_t tail_bytes)
{
    const size_t whole = (bytes + tail_bytes + 7) & ~(size_t)7;
    if (whole > stream->capacity - stream->used && !make_room(stream, whole))
        return;
    char *at = stream->bytes + sizeof(TraceChunk) + stream->used;
    memset(at + whole - 8, 0, 8);
    memcpy(at, record, bytes);
    memcpy(at, &(TraceRecord){kind, (uint32_t)whole}, sizeof(TraceRecord));
    if (tail_bytes)
        memcpy(at + bytes, tail, tail_bytes);
    stream->used += whole;
}

void trace_stream_close(TraceStream *stream)
{
    trace_stream_flush(stream);
    free(stream->bytes);
    *stream = (TraceStream){0};
}
