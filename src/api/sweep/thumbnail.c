/* A small picture of an output. Samples are averaged before they become levels, which is much the cheaper order. */
#include <stdlib.h>
#include <string.h>

#include "api/sweep/sweep.h"
#include "image/picture.h"

typedef float Pixel __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float))));

static int64_t scaled(int64_t size, int64_t longest, uint32_t side)
{
    const int64_t rounded = ((size * side) + (longest / 2)) / longest;
    return longest <= side ? size : rounded > 1 ? rounded : 1;
}

/* `sums` holds `length` samples rounded up to whole Pixels, and so does `row`. */
static void add_rows(const Layout *layout, int64_t first, int64_t end, int64_t length, Pixel *row, Pixel *sums)
{
    layout_copy(layout, first * length, length, SAMPLE_F32, sums);
    for (int64_t y = first + 1; y < end; y++) {
        layout_copy(layout, y * length, length, SAMPLE_F32, row);
        for (int64_t i = 0; 4 * i < length; i++)
            sums[i] += row[i];
    }
}

/* Each pixel of `small`, a float array, becomes the mean of a block of the large one's. */
static diderot_status average(const Contents *large, Array *small)
{
    const int64_t rows = large->layout.shape[0], columns = large->layout.shape[1], channels = large->width;
    const size_t vectors = (size_t)(columns * channels / 4) + 2;
    Pixel *sums = calloc(2 * vectors, sizeof(Pixel));
    if (!sums)
        return fail_out_of_memory();
    float *out = (float *)small->data;
    const double block = (double)columns / (double)small->shape[1];
    for (int64_t y = 0; y < small->shape[0]; y++) {
        const int64_t top = y * rows / small->shape[0], bottom = (y + 1) * rows / small->shape[0];
        add_rows(&large->layout, top, bottom, columns * channels, sums + vectors, sums);
        for (int64_t x = 0, left = 0; x < small->shape[1]; x++) {
            const int64_t right = x + 1 == small->shape[1] ? columns : (int64_t)((double)(x + 1) * block);
            Pixel sum = {0};
            for (int64_t column = left; column < right; column++)
                sum += *(const Pixel *)((const float *)sums + (column * channels));
            sum /= (float)((bottom - top) * (right - left));
            for (int64_t channel = 0; channel < channels; channel++)
                *out++ = sum[channel];
            left = right;
        }
    }
    free(sums);
    return DIDEROT_OK;
}

/* Integers go back to their own type, by which their levels are chosen. */
static diderot_status shrink(const Array *array, uint32_t side, Array **small)
{
    const Contents large = contents_of(array, true);
    const int64_t rows = large.layout.shape[0], columns = large.layout.shape[1];
    const int64_t longest = rows > columns ? rows : columns;
    const int64_t shape[] = {scaled(rows, longest, side), scaled(columns, longest, side), large.width};
    diderot_status status = array_new(SAMPLE_F32, 3, shape, small);
    if (!status)
        status = average(&large, *small);
    if (!status && !sample_is_real(array->sample) && !array->is_bool) {
        Array *means = *small;
        *small = NULL;
        status = array_new(array->sample, 3, shape, small);
        if (!status)
            array_copy_as(means, array->sample, (*small)->data);
        array_release(means);
    }
    if (!status) {
        (*small)->role = ARRAY_GRID;
        (*small)->tensor_rank = 1;
    }
    return status;
}

/* Over black. */
static void flatten(const Picture *picture, uint8_t *rgb)
{
    const size_t step = picture->channels >= 3 ? picture->level_bytes : 0;
    const size_t bytes = (size_t)picture->channels * picture->level_bytes;
    const unsigned char *pixel = picture->pixels;
    for (size_t n = 0; n < (size_t)picture->columns * picture->rows; n++, pixel += bytes) {
        const unsigned alpha = picture->channels % 2 ? UINT8_MAX : pixel[bytes - picture->level_bytes];
        for (size_t channel = 0; channel < 3; channel++)
            *rgb++ = (uint8_t)(((pixel[channel * step] * alpha) + 127) / UINT8_MAX);
    }
}

diderot_status thumbnail_make(const Array *array, uint32_t side, Thumbnail *thumbnail)
{
    Array *small = NULL;
    Picture picture = {0};
    diderot_status status = shrink(array, side, &small);
    if (!status) {
        const Contents contents = contents_of(small, true);
        status = picture_make(&contents, &picture);
    }
    uint8_t *rgb = status ? NULL : calloc((size_t)picture.columns * picture.rows, 3);
    if (rgb) {
        flatten(&picture, rgb);
        *thumbnail = (Thumbnail){picture.columns, picture.rows, rgb};
    } else if (!status) {
        status = fail_out_of_memory();
    }
    free(picture.pixels);
    array_release(small);
    return status;
}
