/* NumPy's .npy. Its axes are the array's own, so it says nothing of components or of space. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "image/encodings.h"
#include "image/formats.h"

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_LENGTH = sizeof MAGIC - 1, LONGEST_HEADER = 4096, HEADER_ALIGNMENT = 64 };

static char type_letter(SampleType sample)
{
    return sample_is_real(sample) ? 'f' : sample_is_signed_int(sample) ? 'i' : 'u';
}

typedef struct {
    Encoded encoded;
    char letter;
    bool is_half, is_fortran;
    uint32_t rank;
    int64_t shape[ARRAY_MAX_AXES];
} Npy;

/* The header is a Python dictionary. Gives the start of a key's value, or "". */
static char *find_value(char *header, const char *key)
{
    char *at = strstr(header, key);
    if (!at)
        return header + strlen(header);
    at += strlen(key);
    at += *at == '\'' || *at == '"';
    return at + strspn(at, ": ");
}

static diderot_status parse_type(char *text, Npy *npy)
{
    if (*text == '[')
        return fail(DIDEROT_ERR_FILE, "cannot read an array with named fields; save one field, or a plain array");
    text += *text != '\0';
    text[strcspn(text, "'\"")] = '\0';
    if (strlen(text) >= 3 && strchr("<>|=", text[0])) {
        npy->encoded.is_big_endian = text[0] == '>' || (text[0] != '<' && HOST_IS_BIG_ENDIAN);
        npy->letter = text[1];
        npy->is_half = strcmp(text + 1, "f2") == 0;
        long bytes = strtol(text + 2, NULL, 10) / (text[1] == 'c' ? 2 : 1);
        int letter = text[1] == 'b' || npy->is_half ? 'u' : text[1] == 'c' ? 'f' : text[1];
        for (SampleType *sample = &npy->encoded.sample; *sample <= SAMPLE_F64; ++*sample)
            if (type_letter(*sample) == letter && sample_bytes(*sample) == bytes)
                return DIDEROT_OK;
    }
    return fail(DIDEROT_ERR_FILE, "expected an array of numbers, but its `descr` is `%s`", excerpt(text));
}

static diderot_status parse_shape(const char *text, Npy *npy)
{
    if (*text++ != '(')
        return fail(DIDEROT_ERR_FILE, "the header has no `shape`");
    for (; *(text += strspn(text, ", L")) != ')'; npy->rank++) {
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits > 18 || npy->rank == ARRAY_MAX_AXES - 1)
            return fail(DIDEROT_ERR_FILE, "expected up to %d whole numbers in `shape`", ARRAY_MAX_AXES - 1);
        npy->shape[npy->rank] = strtoll(text, NULL, 10);
        text += digits;
    }
    return DIDEROT_OK;
}

static diderot_status read_header(Reader *reader, Npy *npy)
{
    unsigned char start[MAGIC_LENGTH + 6] = {0}, *size = start + MAGIC_LENGTH + 2;
    diderot_status status = reader_read(reader, start, MAGIC_LENGTH + 4);
    int version = start[MAGIC_LENGTH];
    if (status == DIDEROT_OK && (version < 1 || version > 3))
        return fail(DIDEROT_ERR_FILE, "expected version 1, 2 or 3 of the .npy format, but found %d", version);
    if (status == DIDEROT_OK && version > 1)
        status = reader_read(reader, size + 2, 2);
    size_t length = size[0] | (size_t)size[1] << 8 | (size_t)size[2] << 16 | (size_t)size[3] << 24;
    if (status == DIDEROT_OK && length > LONGEST_HEADER)
        return fail(DIDEROT_ERR_FILE, "the header has %zu bytes, too many for an array of numbers", length);
    char header[LONGEST_HEADER + 1] = {0};
    if (status == DIDEROT_OK)
        status = reader_read(reader, header, length);
    if (status != DIDEROT_OK)
        return status;
    const char *order = find_value(header, "fortran_order");
    npy->is_fortran = strncmp(order, "True", 4) == 0;
    if (!npy->is_fortran && strncmp(order, "False", 5) != 0)
        return fail(DIDEROT_ERR_FILE, "the header has no `fortran_order`");
    status = parse_shape(find_value(header, "shape"), npy);
    return status == DIDEROT_OK ? parse_type(find_value(header, "descr"), npy) : status;
}

static float from_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31  ? (fraction ? NAN : INFINITY)
                 : exponent == 0 ? ldexpf((float)fraction, -24)
                                 : ldexpf((float)(1024 + fraction), exponent - 25);
    return bits >> 15 ? -size : size;
}

static diderot_status widen_halves(Array **array)
{
    Array *halves = *array;
    diderot_status status = array_new(SAMPLE_F32, halves->rank, halves->shape, array);
    if (status != DIDEROT_OK)
        return status;
    for (uint32_t axis = 0; axis < halves->rank; axis++)
        (*array)->strides[axis] = 2 * halves->strides[axis];
    for (int64_t n = 0, count = array_sample_count(halves); n < count; n++) {
        uint16_t bits = 0;
        memcpy(&bits, halves->data + 2 * n, sizeof bits);
        ((float *)(*array)->data)[n] = from_half(bits);
    }
    array_release(halves);
    return DIDEROT_OK;
}

diderot_status npy_load(Reader *reader, Array **array)
{
    Npy npy = {.encoded.encoding = ENCODING_RAW};
    diderot_status status = read_header(reader, &npy);
    if (status != DIDEROT_OK)
        return status;
    bool is_complex = npy.letter == 'c';
    npy.shape[npy.rank] = 2;
    status = array_wrap(npy.encoded.sample, npy.rank + is_complex, npy.shape, NULL, NULL, NULL, NULL, array);
    if (status != DIDEROT_OK)
        return status == DIDEROT_ERR_ARGUMENT ? DIDEROT_ERR_FILE : status;
    int64_t stride = (int64_t)sample_bytes(npy.encoded.sample) << is_complex;
    for (uint32_t axis = 0; npy.is_fortran && axis < npy.rank; stride *= npy.shape[axis++])
        (*array)->strides[axis] = stride;
    (*array)->is_bool = npy.letter == 'b';
    npy.encoded.count = array_sample_count(*array);
    status = encoded_fill(&npy.encoded, reader, *array);
    return status == DIDEROT_OK && npy.is_half ? widen_halves(array) : status;
}

diderot_status npy_save(const Contents *contents, const char *path, Writer *writer)
{
    const Array *array = contents->array;
    Layout layout = layout_of(array), reversed = layout;
    layout_reverse(&reversed, reversed.rank);
    bool is_fortran = !layout_is_packed_from(&layout, 0) && layout_is_packed_from(&reversed, 0);
    uint32_t bytes = sample_bytes(array->sample);
    Text header = {0};
    text_printf(&header, "{'descr': '%c%c%u', 'fortran_order': %s, 'shape': (",
                bytes == 1           ? '|'
                : HOST_IS_BIG_ENDIAN ? '>'
                                     : '<',
                array->is_bool ? 'b' : type_letter(array->sample), bytes, is_fortran ? "True" : "False");
    for (uint32_t axis = 0; axis < array->rank; axis++)
        text_printf(&header, "%" PRId64 ", ", array->shape[axis]);
    text_printf(&header, "), }");
    text_printf(&header, "%*s\n", (int)(HEADER_ALIGNMENT - 1 - (MAGIC_LENGTH + 4 + header.length) % HEADER_ALIGNMENT),
                "");
    FILE *file = NULL;
    diderot_status status = header.failed ? fail_out_of_memory() : writer_open(writer, path, &file);
    if (status == DIDEROT_OK) {
        writer_write(file, MAGIC, MAGIC_LENGTH);
        writer_write(file, (unsigned char[]){1, 0, header.length % 256, header.length / 256}, 4);
        writer_write(file, header.bytes, header.length);
        writer_write_samples(file, is_fortran ? &reversed : &layout, array->sample);
        status = writer_flush(file);
    }
    text_free(&header);
    return status;
}
