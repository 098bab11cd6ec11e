#include "image/vti_data.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/memory.h"
#include "image/layout.h"

typedef struct {
    const VtiEncoding *encoding;
    Reader *reader;
    uint32_t bits, bit_count; /* decoded from base64, and not yet taken */
} Stream;

static int base64_digit(int character)
{
    return character >= 'A' && character <= 'Z'   ? character - 'A'
           : character >= 'a' && character <= 'z' ? character - 'a' + 26
           : character >= '0' && character <= '9' ? character - '0' + 52
           : character == '+'                     ? 62
           : character == '/'                     ? 63
                                                  : -1;
}

/* The sizes may be encoded on their own, so padding can come in the middle. */
static diderot_status read_base64(Stream *self, unsigned char *out, size_t bytes)
{
    int8_t digits[256];
    for (int character = 0; character < 256; character++)
        digits[character] = (int8_t)base64_digit(character);
    uint32_t bits = self->bits, count = self->bit_count;
    for (const unsigned char *end = out + bytes; out < end;) {
        int next = getc_unlocked(self->reader->file);
        if (next == EOF || next == '<')
            return fail(DIDEROT_ERR_FILE, "the base64 data is truncated");
        if (digits[next] >= 0) {
            bits = bits << 6 | (uint32_t)digits[next];
            count += 6;
            if (count >= 8)
                *out++ = (unsigned char)(bits >> (count -= 8));
        } else if (next == '=') {
            count = 0;
        } else if (!isspace(next)) {
            return fail(DIDEROT_ERR_FILE, "the base64 data is damaged at byte %" PRId64, reader_position(self->reader));
        }
    }
    self->bits = bits;
    self->bit_count = count;
    return DIDEROT_OK;
}

static diderot_status read_bytes(Stream *self, void *out, size_t bytes)
{
    return self->encoding->is_base64 ? read_base64(self, out, bytes) : reader_read(self->reader, out, bytes);
}

static diderot_status read_sizes(Stream *self, uint64_t *sizes, uint64_t count)
{
    diderot_status status = DIDEROT_OK;
    size_t length = self->encoding->has_long_sizes ? 8 : 4;
    for (uint64_t n = 0; status == DIDEROT_OK && n < count; n++) {
        unsigned char bytes[8] = {0};
        status = read_bytes(self, bytes, length);
        sizes[n] = 0;
        for (size_t i = 0; i < length; i++)
            sizes[n] = sizes[n] << 8 | bytes[self->encoding->is_big_endian ? i : length - 1 - i];
    }
    return status;
}

static diderot_status fail_mismatch(uint64_t expected, uint64_t found)
{
    return fail(DIDEROT_ERR_FILE, "the extent calls for %" PRIu64 " bytes, but the array has %" PRIu64, expected,
                found);
}

static diderot_status read_plain(Stream *self, const Encoded *encoded, uint64_t bytes, Array *array)
{
    uint64_t size = 0;
    diderot_status status = read_sizes(self, &size, 1);
    if (status == DIDEROT_OK && size != bytes)
        status = fail_mismatch(bytes, size);
    if (status == DIDEROT_OK)
        status = encoded_check_size(encoded, self->reader);
    if (status != DIDEROT_OK || !self->encoding->is_base64)
        return status == DIDEROT_OK ? encoded_fill(encoded, self->reader, array) : status;
    status = array_allocate(array);
    if (status == DIDEROT_OK)
        status = read_bytes(self, array->data, bytes);
    if (status == DIDEROT_OK)
        encoded_to_host_order(encoded, array->data);
    return status;
}

static diderot_status inflate_block(Stream *self, uint64_t packed_bytes, char *out, uint64_t bytes)
{
    if (memory_check((double)packed_bytes, "a compressed block"))
        return DIDEROT_ERR_MEMORY;
    Bytef *packed = malloc(packed_bytes + 1);
    diderot_status status = packed ? read_bytes(self, packed, packed_bytes) : fail_out_of_memory();
    uLongf made = bytes;
    if (status == DIDEROT_OK && (uncompress((Bytef *)out, &made, packed, packed_bytes) != Z_OK || made != bytes))
        status = fail(DIDEROT_ERR_FILE, "the zlib data is damaged");
    free(packed);
    return status;
}

static diderot_status check_blocks(const Stream *self, const uint64_t *sizes, uint64_t count, uint64_t bytes)
{
    uint64_t room = (uint64_t)reader_remaining(self->reader), total = 0;
    for (uint64_t n = 0; n < count && total <= room; n++)
        total += sizes[n] <= room ? sizes[n] : room + 1;
    if (total > room || bytes / DEFLATE_MAX_RATIO > total)
        return fail(DIDEROT_ERR_FILE, "the data is truncated: its compressed blocks need more than %" PRIu64 " bytes",
                    room);
    return DIDEROT_OK;
}

/* The header has the number of blocks, their size, that of the last or 0, and then the compressed size of each. */
static diderot_status read_compressed(Stream *self, const Encoded *encoded, uint64_t bytes, Array *array)
{
    uint64_t head[3] = {0}, total = 0;
    diderot_status status = read_sizes(self, head, COUNT_OF(head));
    if (status != DIDEROT_OK)
        return status;
    uint64_t count = head[0], block = head[1], last = head[2] ? head[2] : block;
    if (count > (uint64_t)reader_remaining(self->reader) / 4)
        return fail(DIDEROT_ERR_FILE, "the data is truncated: the file cannot hold %" PRIu64 " blocks", count);
    if (count > 0 && (__builtin_mul_overflow(count - 1, block, &total) || __builtin_add_overflow(total, last, &total)))
        total = UINT64_MAX;
    if (total != bytes)
        return fail_mismatch(bytes, total);
    uint64_t *sizes = budget_has_room((double)count * sizeof *sizes) ? calloc(count + 1, sizeof *sizes) : NULL;
    status = sizes ? read_sizes(self, sizes, count) : fail_out_of_memory();
    if (status == DIDEROT_OK)
        status = check_blocks(self, sizes, count, bytes);
    if (status == DIDEROT_OK)
        status = array_allocate(array);
    for (uint64_t n = 0; status == DIDEROT_OK && n < count; n++)
        status = inflate_block(self, sizes[n], array->data + n * block, n + 1 < count ? block : last);
    free(sizes);
    if (status == DIDEROT_OK)
        encoded_to_host_order(encoded, array->data);
    return status;
}

diderot_status vti_read_binary(const VtiEncoding *encoding, Reader *reader, Array *array)
{
    Stream stream = {encoding, reader};
    Encoded encoded = {ENCODING_RAW, array->sample, encoding->is_big_endian, array_sample_count(array)};
    uint64_t bytes = (uint64_t)encoded.count * sample_bytes(array->sample);
    return (encoding->is_compressed ? read_compressed : read_plain)(&stream, &encoded, bytes, array);
}
