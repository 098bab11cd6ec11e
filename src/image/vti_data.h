/* The binary data of one array in a VTK XML file: a header of sizes and then the bytes, perhaps in compressed blocks,
 * and all perhaps in base64. */
#pragma once

#include "image/encodings.h"

typedef struct {
    bool is_base64, is_compressed, is_big_endian;
    bool has_long_sizes; /* of 64 bits and not 32 */
} VtiEncoding;

/* Reads from the reader's position into an array that has no samples yet. */
diderot_status vti_read_binary(const VtiEncoding *encoding, Reader *reader, Array *array);
