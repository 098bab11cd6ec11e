/* An array as the pixels of a picture. */
#pragma once

#include "image/formats.h"

/* Rows from the top, with straight alpha. 16-bit levels are big-endian, as both PNG and PNM want them. */
typedef struct {
    uint32_t columns, rows;
    uint32_t channels; /* grey, grey and alpha, RGB or RGBA */
    uint32_t level_bytes;
    unsigned char *pixels; /* the caller frees them */
} Picture;

diderot_status picture_check(uint32_t outer_rank, int64_t width);
diderot_status picture_make(const Contents *contents, Picture *picture);

static inline size_t picture_row_bytes(const Picture *picture)
{
    return (size_t)picture->columns * picture->channels * picture->level_bytes;
}
