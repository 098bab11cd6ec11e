#include "trace/figures/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { BUFFER_BYTES = 1 << 18 };

static _Noreturn void cannot_read(const TraceInput *input, const char *why)
{
    figures_fail(input->figures, fail(DIDEROT_ERR_FILE, "%s: cannot read: %s", input->figures->path, why));
}

void input_open(TraceInput *input, const char *path)
{
    const int descriptor =
        strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        cannot_read(input, strerror(errno));
    input->file = gzdopen(descriptor, "rb");
    if (!input->file) {
        close(descriptor);
        figures_fail(input->figures, fail_out_of_memory());
    }
}

void input_close(TraceInput *input)
{
    if (input->file)
        gzclose(input->file);
    free(input->buffer);
}

size_t input_refill(TraceInput *input, size_t bytes)
{
    if (input->capacity < bytes + BUFFER_BYTES) {
        input->buffer = figures_resize(input->figures, input->buffer, bytes + BUFFER_BYTES, 1);
        input->capacity = bytes + BUFFER_BYTES;
    }
    const size_t unread = input->end - input->start, start = input->offset % 8;
    memmove(input->buffer + start, input->buffer + input->start, unread);
    input->start = start;
    input->end = start + unread;

    /* A gzip stream that is cut short just ends, as a plain file does. */
    const int count = gzread(input->file, input->buffer + input->end, (unsigned)(input->capacity - input->end));
    if (count < 0) {
        int code = 0;
        gzerror(input->file, &code);
        if (code == Z_MEM_ERROR)
            figures_fail(input->figures, fail_out_of_memory());
        cannot_read(input, code == Z_ERRNO ? strerror(errno) : "its gzip stream is damaged");
    }
    input->end += (size_t)count;
    return input->end - input->start < bytes ? input->end - input->start : bytes;
}

void input_damaged(const TraceInput *input, const char *format, ...)
{
    char cause[256];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    figures_fail(input->figures, fail(DIDEROT_ERR_FILE, "%s: the trace is damaged at byte %" PRIu64 ": %s",
                                      input->figures->path, input->offset, cause));
}
