#include "image/encodings.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/guard.h"
#include "image/layout.h"

enum {
    LONGEST_LEAD = 1 << 20,
    ZERO_RUNS_MAX_RATIO = (UINT16_MAX + 1) / 4,
    BZIP2_ALLOWANCE = 1 << 30, /* An empty mask of that size takes under a kilobyte. */
};

static int64_t byte_count(const Encoded *encoded) { return encoded->count * sample_bytes(encoded->sample); }

static bool is_compressed(const Encoded *encoded) { return encoded->encoding >= ENCODING_GZIP; }

static diderot_status fail_truncated(int64_t expected, int64_t found, const char *unit)
{
    return fail(DIDEROT_ERR_FILE, "the data is truncated: the sizes call for %" PRId64 " %s, but found %" PRId64,
                expected, unit, found > 0 ? found : 0);
}

/* The bytes between the start of the data and the samples, or between the samples and the end. */
static int64_t skipped_bytes(const Encoded *encoded)
{
    return encoded->skip < 0 ? -(encoded->skip + 1) : encoded->skip;
}

diderot_status check_expansion(double bytes, double stored, double allowance)
{
    if (bytes <= allowance + MOST_EXPANSION * stored)
        return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE,
                "the sizes call for %.0f bytes, but %.0f compressed bytes may stand for at most %.0f; if the data is "
                "not truncated, store it with gzip or Deflate",
                bytes, stored, allowance + MOST_EXPANSION * stored);
}

diderot_status encoded_check_expansion(const Encoded *encoded, int64_t pieces, double stored)
{
    double bytes = (double)byte_count(encoded) + (is_compressed(encoded) ? (double)skipped_bytes(encoded) : 0);
    return encoded->encoding == ENCODING_BZIP2 ? check_expansion((double)pieces * bytes, stored, BZIP2_ALLOWANCE)
                                               : DIDEROT_OK;
}

diderot_status encoded_check_size(const Encoded *encoded, const Reader *reader)
{
    int64_t bytes = byte_count(encoded);
    int64_t room = reader_remaining(reader) - (is_compressed(encoded) ? 0 : skipped_bytes(encoded));
    int64_t least = 0;
    if (encoded->skip < 0 && encoded->encoding != ENCODING_RAW && !is_compressed(encoded))
        return fail(DIDEROT_ERR_FILE, "a negative byte skip needs raw or compressed data");
    switch (encoded->encoding) {
    case ENCODING_RAW: return room < bytes ? fail_truncated(bytes, room, "bytes") : DIDEROT_OK;
    case ENCODING_TEXT: least = encoded->count; break;
    case ENCODING_HEX: least = bytes; break;
    case ENCODING_ZERO_RUNS: least = bytes / ZERO_RUNS_MAX_RATIO; break;
    case ENCODING_GZIP: least = bytes / DEFLATE_MAX_RATIO; break;
    case ENCODING_BZIP2: return encoded_check_expansion(encoded, 1, (double)room);
    }
    if (room < least)
        return fail(DIDEROT_ERR_FILE,
                    "the data is truncated: the sizes call for %" PRId64 " samples, which %" PRId64
                    " bytes cannot hold",
                    encoded->count, room > 0 ? room : 0);
    return DIDEROT_OK;
}

static bool parse_sample(const char *word, SampleType sample, char *out)
{
    char *end = NULL;
    if (!sample_is_real(sample)) {
        errno = 0;
        __int128 whole = word[0] == '-' ? (__int128)strtoll(word, &end, 10) : (__int128)strtoull(word, &end, 10);
        if (*end == '\0')
            return errno == 0 && sample_store_int(sample, whole, out);
    }
    double value = sample == SAMPLE_F32 ? strtof(word, &end) : strtod(word, &end);
    sample_store(sample, value, out);
    return *end == '\0' && (sample_is_real(sample) || sample_load(sample, out) == value);
}

static bool is_separator(int character) { return isspace(character) || character == ','; }

static diderot_status read_text(const Encoded *encoded, Reader *reader, char *out)
{
    for (int64_t n = 0; n < encoded->count; n++, out += sample_bytes(encoded->sample)) {
        if (n % 65536 == 65535 && guard_check() != DIDEROT_OK)
            return guard_check();
        char word[512];
        size_t length = 0;
        int next = getc_unlocked(reader->file);
        while (is_separator(next))
            next = getc_unlocked(reader->file);
        /* In XML, a tag ends the values. */
        for (; next != EOF && next != '<' && !is_separator(next) && length < sizeof word - 1;
             next = getc_unlocked(reader->file))
            word[length++] = (char)(next ? next : '?');
        if (next == '<')
            (void)ungetc(next, reader->file);
        word[length] = '\0';
        if (length == 0)
            return fail_truncated(encoded->count, n, "values");
        if (length == sizeof word - 1 || !parse_sample(word, encoded->sample, out))
            return fail(DIDEROT_ERR_FILE, "expected a number of type %s as value %" PRId64 ", but found `%s`",
                        sample_name(encoded->sample), n + 1, excerpt(word));
    }
    return DIDEROT_OK;
}

static diderot_status read_hex(Reader *reader, unsigned char *out, int64_t bytes)
{
    for (int64_t digits = 0; digits < 2 * bytes;) {
        int next = getc_unlocked(reader->file);
        if (next == EOF)
            return fail_truncated(bytes, digits / 2, "bytes");
        if (isspace(next))
            continue;
        if (!isxdigit(next))
            return fail(DIDEROT_ERR_FILE, "expected a hexadecimal digit at byte %" PRId64, reader_position(reader));
        int digit = isdigit(next) ? next - '0' : tolower(next) - 'a' + 10;
        out[digits / 2] = (unsigned char)(digits % 2 ? out[digits / 2] + digit : 16 * digit);
        digits++;
    }
    return DIDEROT_OK;
}

/* A 0 is followed by the length of a run of zeros: one byte, or else another 0 and two bytes, the low one first. */
static int read_run_length(FILE *file)
{
    int length = getc_unlocked(file);
    if (length != 0)
        return length;
    int low = getc_unlocked(file);
    int high = getc_unlocked(file);
    return high == EOF ? EOF : low + 256 * high;
}

static diderot_status read_zero_runs(Reader *reader, char *out, int64_t bytes)
{
    for (int64_t done = 0; done < bytes;) {
        int value = getc_unlocked(reader->file);
        int64_t run = value == 0 ? read_run_length(reader->file) : 1;
        if (value == EOF || run == EOF)
            return fail_truncated(bytes, done, "bytes");
        run = run < bytes - done ? run : bytes - done;
        memset(out + done, value, (size_t)run);
        done += run;
    }
    return DIDEROT_OK;
}

/* Decompresses up to `most` bytes only to count them, and goes back. */
static diderot_status measure(const Encoded *encoded, Reader *reader, int64_t most, int64_t *total)
{
    int64_t start = reader_position(reader);
    diderot_status status = decompress(encoded->encoding, reader, most, NULL, 0, total);
    return status == DIDEROT_OK ? reader_seek(reader, start) : status;
}

diderot_status encoded_prove(const Encoded *encoded, Reader *reader)
{
    int64_t bytes = byte_count(encoded), total = 0;
    if (encoded->encoding != ENCODING_BZIP2 || bytes / MOST_EXPANSION <= reader_remaining(reader))
        return DIDEROT_OK;
    diderot_status status = measure(encoded, reader, bytes, &total);
    return status == DIDEROT_OK && total < bytes ? fail_truncated(bytes, total - skipped_bytes(encoded), "bytes")
                                                 : status;
}

static diderot_status read_compressed(const Encoded *encoded, Reader *reader, char *out)
{
    int64_t bytes = byte_count(encoded);
    int64_t skip = encoded->skip;
    int64_t total = 0;
    if (skip < 0) {
        int64_t most = bytes + LONGEST_LEAD + DEFLATE_MAX_RATIO * reader_remaining(reader);
        diderot_status status = measure(encoded, reader, most + 1, &total);
        if (status == DIDEROT_OK && total > most)
            return fail(DIDEROT_ERR_FILE, "there are over %" PRId64 " bytes before the samples", most - bytes);
        if (status != DIDEROT_OK)
            return status;
        if (total - skipped_bytes(encoded) < bytes)
            return fail_truncated(bytes, total - skipped_bytes(encoded), "bytes");
        skip = total - skipped_bytes(encoded) - bytes;
    }
    diderot_status status = decompress(encoded->encoding, reader, skip, out, bytes, &total);
    return status == DIDEROT_OK && total - skip < bytes ? fail_truncated(bytes, total - skip, "bytes") : status;
}

static int64_t start_of_samples(const Encoded *encoded, const Reader *reader)
{
    return encoded->skip < 0 ? reader->size - skipped_bytes(encoded) - byte_count(encoded)
                             : reader_position(reader) + encoded->skip;
}

static diderot_status read_uncompressed(const Encoded *encoded, Reader *reader, char *out)
{
    int64_t bytes = byte_count(encoded);
    diderot_status status = reader_seek(reader, start_of_samples(encoded, reader));
    if (status != DIDEROT_OK)
        return status;
    switch (encoded->encoding) {
    case ENCODING_TEXT: return read_text(encoded, reader, out);
    case ENCODING_HEX: return read_hex(reader, (unsigned char *)out, bytes);
    case ENCODING_ZERO_RUNS: return read_zero_runs(reader, out, bytes);
    default: return reader_read(reader, out, (size_t)bytes);
    }
}

static void swap_bytes(void *samples, int64_t count, uint32_t bytes)
{
    for (uint16_t *at = samples; bytes == 2 && count > 0; count--, at++)
        *at = __builtin_bswap16(*at);
    for (uint32_t *at = samples; bytes == 4 && count > 0; count--, at++)
        *at = __builtin_bswap32(*at);
    for (uint64_t *at = samples; bytes == 8 && count > 0; count--, at++)
        *at = __builtin_bswap64(*at);
}

void encoded_to_host_order(const Encoded *encoded, char *samples)
{
    if (encoded->is_big_endian != HOST_IS_BIG_ENDIAN)
        swap_bytes(samples, encoded->count, sample_bytes(encoded->sample));
}

diderot_status encoded_read(const Encoded *encoded, Reader *reader, char *out)
{
    diderot_status status =
        is_compressed(encoded) ? read_compressed(encoded, reader, out) : read_uncompressed(encoded, reader, out);
    /* A failing disk looks like the end of the file to the loops above. */
    if (status != DIDEROT_OK)
        return ferror(reader->file) ? reader_status(reader) : status;
    if (encoded->encoding != ENCODING_TEXT)
        encoded_to_host_order(encoded, out);
    return DIDEROT_OK;
}

typedef struct {
    void *address;
    size_t bytes;
} Mapping;

static void unmap(void *owner)
{
    Mapping *mapping = owner;
    munmap(mapping->address, mapping->bytes);
    free(mapping);
}

/* The pages are private, so a host may edit the samples as it would those that were read, and the file stays. */
static bool map_samples(const Encoded *encoded, const Reader *reader, Array *array)
{
    int64_t start = start_of_samples(encoded, reader);
    int64_t lead = start % sysconf(_SC_PAGESIZE);
    Mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return false;
    mapping->bytes = (size_t)(lead + byte_count(encoded));
    mapping->address = mmap(NULL, mapping->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                            fileno(reader->file), start - lead);
    if (mapping->address == MAP_FAILED) {
        free(mapping);
        return false;
    }
    array->data = (char *)mapping->address + lead;
    array->owner = mapping;
    array->release = unmap;
    return true;
}

bool array_is_mapped(const Array *array) { return array_origin(array)->release == unmap; }

void array_drop_pages(const Array *array)
{
    const Mapping *mapping = array_origin(array)->owner;
    if (array_is_mapped(array))
        (void)madvise(mapping->address, mapping->bytes, MADV_DONTNEED);
}

/* What is skipped, such as NIfTI's header, lands just before the samples. */
static diderot_status fill_from_gzip(const Encoded *encoded, Reader *reader, Array *array)
{
    int64_t start = reader_position(reader);
    diderot_status status = array_allocate_after(array, (size_t)encoded->skip);
    if (status == DIDEROT_OK &&
        decompress_at_once(reader, array->data - encoded->skip, encoded->skip + byte_count(encoded))) {
        encoded_to_host_order(encoded, array->data);
        return DIDEROT_OK;
    }
    if (status == DIDEROT_OK)
        status = reader_seek(reader, start);
    return status == DIDEROT_OK ? encoded_read(encoded, reader, array->data) : status;
}

diderot_status encoded_fill(const Encoded *encoded, Reader *reader, Array *array)
{
    diderot_status status = encoded_check_size(encoded, reader);
    if (status == DIDEROT_OK)
        status = encoded_prove(encoded, reader);
    if (status != DIDEROT_OK)
        return status;
    bool is_native = encoded->is_big_endian == HOST_IS_BIG_ENDIAN || sample_bytes(encoded->sample) == 1;
    if (reader->maps && encoded->encoding == ENCODING_RAW && is_native && map_samples(encoded, reader, array))
        return DIDEROT_OK;
    if (encoded->encoding == ENCODING_GZIP && encoded->skip >= 0 && encoded->skip <= LONGEST_LEAD)
        return fill_from_gzip(encoded, reader, array);
    status = array_allocate(array);
    return status == DIDEROT_OK ? encoded_read(encoded, reader, array->data) : status;
}
