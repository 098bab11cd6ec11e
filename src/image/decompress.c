/* gzip and bzip2, straight into the array. */
#include <bzlib.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/guard.h"
#include "image/encodings.h"

enum { BUFFER_BYTES = 1 << 17, LONGEST_STEP = 1 << 22 };

/* Parallel compressors write several streams, one after another. */
typedef struct {
    Reader *reader;
    bool is_gzip, in_stream;
    z_stream gzip;
    bz_stream bzip2;
    char *next;
    unsigned available;
    char input[BUFFER_BYTES], dropped[BUFFER_BYTES];
} Decompressor;

static diderot_status begin_stream(Decompressor *self)
{
    enum { GZIP_OR_ZLIB_HEADER = 32 };
    self->in_stream = self->is_gzip ? inflateInit2(&self->gzip, MAX_WBITS + GZIP_OR_ZLIB_HEADER) == Z_OK
                                    : BZ2_bzDecompressInit(&self->bzip2, 0, 0) == BZ_OK;
    return self->in_stream ? DIDEROT_OK : fail_out_of_memory();
}

static void end_stream(Decompressor *self)
{
    if (self->in_stream && self->is_gzip)
        inflateEnd(&self->gzip);
    else if (self->in_stream)
        BZ2_bzDecompressEnd(&self->bzip2);
    self->in_stream = false;
}

/* The two steps lower `*room` by what they store. */

static diderot_status step_gzip(Decompressor *self, char *out, unsigned *room)
{
    z_stream *stream = &self->gzip;
    stream->next_in = (Bytef *)self->next;
    stream->avail_in = self->available;
    stream->next_out = (Bytef *)out;
    stream->avail_out = *room;
    int result = inflate(stream, Z_NO_FLUSH);
    self->next = (char *)stream->next_in;
    self->available = stream->avail_in;
    *room = stream->avail_out;
    if (result == Z_STREAM_END)
        end_stream(self);
    else if (result == Z_MEM_ERROR)
        return fail_out_of_memory();
    else if (result != Z_OK && result != Z_BUF_ERROR)
        return fail(DIDEROT_ERR_FILE, "the gzip data is damaged: %s", stream->msg ? stream->msg : zError(result));
    return DIDEROT_OK;
}

static diderot_status step_bzip2(Decompressor *self, char *out, unsigned *room)
{
    bz_stream *stream = &self->bzip2;
    stream->next_in = self->next;
    stream->avail_in = self->available;
    stream->next_out = out;
    stream->avail_out = *room;
    int result = BZ2_bzDecompress(stream);
    self->next = stream->next_in;
    self->available = stream->avail_in;
    *room = stream->avail_out;
    if (result == BZ_STREAM_END)
        end_stream(self);
    else if (result == BZ_MEM_ERROR)
        return fail_out_of_memory();
    else if (result != BZ_OK)
        return fail(DIDEROT_ERR_FILE, "the bzip2 data is damaged");
    return DIDEROT_OK;
}

/* Adds to `*total` the `bytes` that it stores, or drops if `out` is NULL. It stops early at the end of the file, or
 * with `one_stream` at the end of the current stream. */
static diderot_status produce(Decompressor *self, char *out, int64_t bytes, bool one_stream, int64_t *total)
{
    for (int64_t done = 0; done < bytes;) {
        if (self->available == 0) {
            self->next = self->input;
            self->available = (unsigned)fread(self->input, 1, sizeof self->input, self->reader->file);
        }
        bool is_starved = self->available == 0;
        if (!self->in_stream && (is_starved || one_stream))
            break;
        diderot_status status = self->in_stream ? DIDEROT_OK : begin_stream(self);
        int64_t longest = out ? LONGEST_STEP : BUFFER_BYTES;
        unsigned asked = (unsigned)(bytes - done < longest ? bytes - done : longest);
        unsigned room = asked;
        if (status == DIDEROT_OK)
            status = (self->is_gzip ? step_gzip : step_bzip2)(self, out ? out + done : self->dropped, &room);
        if (status == DIDEROT_OK)
            status = guard_check();
        if (status != DIDEROT_OK)
            return status;
        if (is_starved && self->in_stream && room == asked)
            return fail(DIDEROT_ERR_FILE, "the %s data is truncated", self->is_gzip ? "gzip" : "bzip2");
        done += asked - room;
        *total += asked - room;
    }
    return DIDEROT_OK;
}

diderot_status decompress(Encoding encoding, Reader *reader, int64_t skip, char *out, int64_t bytes, int64_t *total)
{
    Decompressor *self = calloc(1, sizeof *self);
    if (!self)
        return fail_out_of_memory();
    self->reader = reader;
    self->is_gzip = encoding == ENCODING_GZIP;
    *total = 0;
    diderot_status status = produce(self, NULL, skip, false, total);
    if (status == DIDEROT_OK)
        status = produce(self, out, bytes, false, total);
    /* The checksum is at the end of the stream, and in bzip2 at the end of each block. */
    enum { LONGEST_GZIP_TAIL = 1 << 30, LONGEST_BZIP2_BLOCK = 900000 / 5 * 259 };
    int64_t trailing = 0;
    if (status == DIDEROT_OK)
        status = produce(self, NULL, self->is_gzip ? LONGEST_GZIP_TAIL : LONGEST_BZIP2_BLOCK, true, &trailing);
    end_stream(self);
    free(self);
    return status;
}

diderot_status decompress_start(Reader *reader, char *out, int64_t bytes, int64_t *total)
{
    Decompressor *self = calloc(1, sizeof *self);
    if (!self)
        return fail_out_of_memory();
    self->reader = reader;
    self->is_gzip = true;
    *total = 0;
    diderot_status status = produce(self, out, bytes, false, total);
    end_stream(self);
    free(self);
    return status;
}

/* libdeflate is much faster than zlib, but needs all input in memory. */
bool decompress_at_once(Reader *reader, char *out, int64_t bytes)
{
    enum { MOST_HELD = 256 << 20 };
    size_t size = (size_t)reader_remaining(reader), used = 0;
    const double slowest_bytes_per_second = 2e8; /* nothing can interrupt it */
    const bool is_within_limits =
        (double)size <= budget_room() && (double)bytes / slowest_bytes_per_second <= guard_seconds_left();
    char *packed = size > 0 && size <= MOST_HELD && is_within_limits ? malloc(size) : NULL;
    struct libdeflate_decompressor *inflater = packed ? libdeflate_alloc_decompressor() : NULL;
    bool is_done = inflater && fread(packed, 1, size, reader->file) == size &&
                   (packed[0] == '\x1F' ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
                       inflater, packed, size, out, (size_t)bytes, &used, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    free(packed);
    return is_done;
}
