#include "image/gzip.h"

#include <stdlib.h>
#include <zlib.h>

#include "image/writer.h"

typedef struct {
    FILE *file;
    z_stream zlib;
    unsigned char output[1 << 16];
} Compressor;

static void drain(Compressor *self, int flush)
{
    do {
        self->zlib.next_out = self->output;
        self->zlib.avail_out = sizeof self->output;
        deflate(&self->zlib, flush);
        writer_write(self->file, self->output, sizeof self->output - self->zlib.avail_out);
    } while (self->zlib.avail_out == 0 && !ferror(self->file));
}

static ssize_t on_write(void *cookie, const char *bytes, size_t count)
{
    enum { LONGEST_STEP = 1 << 30 };
    Compressor *self = cookie;
    for (size_t done = 0; done < count && !ferror(self->file); done += LONGEST_STEP) {
        self->zlib.next_in = (Bytef *)bytes + done;
        self->zlib.avail_in = count - done < LONGEST_STEP ? (unsigned)(count - done) : LONGEST_STEP;
        drain(self, Z_NO_FLUSH);
    }
    self->zlib.avail_in = 0;
    return (ssize_t)count;
}

static int on_close(void *cookie)
{
    Compressor *self = cookie;
    drain(self, Z_FINISH);
    deflateEnd(&self->zlib);
    free(self);
    return 0;
}

diderot_status gzip_open(FILE *file, FILE **stream)
{
    enum { GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
    Compressor *self = calloc(1, sizeof *self);
    if (!self)
        return fail_out_of_memory();
    self->file = file;
    /* Noisy samples gain little from a higher level, and take several times as long. */
    bool is_ready = deflateInit2(&self->zlib, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_HEADER, MEMORY_LEVEL,
                                 Z_DEFAULT_STRATEGY) == Z_OK;
    *stream = is_ready ? fopencookie(self, "w", (cookie_io_functions_t){.write = on_write, .close = on_close}) : NULL;
    if (*stream)
        return DIDEROT_OK;
    deflateEnd(&self->zlib);
    free(self);
    return fail_out_of_memory();
}
