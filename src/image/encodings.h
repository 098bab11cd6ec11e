/* The ways in which files store a run of samples. */
#pragma once

#include "image/array.h"
#include "image/reader.h"

typedef enum { ENCODING_RAW, ENCODING_TEXT, ENCODING_HEX, ENCODING_ZERO_RUNS, ENCODING_GZIP, ENCODING_BZIP2 } Encoding;

/* The most that one byte of a deflate stream can stand for. */
enum { DEFLATE_MAX_RATIO = 1032 };

/* Other codecs have no useful bound, so this one is ours. Only images that are all but empty come near it. */
enum { MOST_EXPANSION = 1 << 15 };

/* Fails if `bytes` are more than `allowance` and MOST_EXPANSION for each of the `stored` bytes. */
diderot_status check_expansion(double bytes, double stored, double allowance);

/* Samples that start at a reader's position. */
typedef struct {
    Encoding encoding;
    SampleType sample;
    bool is_big_endian;
    int64_t count; /* whose bytes can be counted in an int64_t */
    /* Bytes to pass over first, after decompression. -1 puts the samples at the very end, -2 one byte before it, ... */
    int64_t skip;
} Encoded;

/* Fails if the rest of the file is too short for the samples. */
diderot_status encoded_check_size(const Encoded *encoded, const Reader *reader);
/* Fails if `pieces` such runs of samples are out of all proportion to the `stored` bytes that hold them. */
diderot_status encoded_check_expansion(const Encoded *encoded, int64_t pieces, double stored);
/* After the check of its size. If a few bytes stand for very many samples, fails unless they really do, and takes no
 * memory to find out. */
diderot_status encoded_prove(const Encoded *encoded, Reader *reader);
/* After the check of its size. Stores the samples in the host's byte order. */
diderot_status encoded_read(const Encoded *encoded, Reader *reader, char *out);
/* All of that, for all samples of an array that has none yet. They are mapped if the reader asks for it and they are
 * raw and in the host's byte order. */
diderot_status encoded_fill(const Encoded *encoded, Reader *reader, Array *array);
/* For binary samples that were read in some other way. */
void encoded_to_host_order(const Encoded *encoded, char *samples);

bool array_is_mapped(const Array *array);
/* Gives back the pages of a mapped array, with any edits to them. They are read again when they are next used. */
void array_drop_pages(const Array *array);

/* Decompresses gzip, zlib or bzip2 data: drops `skip` bytes, and then stores `bytes`, or fewer if the data ends.
 * `*total` counts both. */
diderot_status decompress(Encoding encoding, Reader *reader, int64_t skip, char *out, int64_t bytes, int64_t *total);
/* Only the first `bytes` of gzip data, with no check of the rest. */
diderot_status decompress_start(Reader *reader, char *out, int64_t bytes, int64_t *total);
/* Quicker, for the rest of a file that is one gzip or zlib stream of exactly `bytes`. False for anything else, or if
 * memory is short; the reader's position is then anywhere. */
bool decompress_at_once(Reader *reader, char *out, int64_t bytes);
