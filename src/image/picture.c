#include "image/picture.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Cubic kernels ring a little past [0, 1], and highlights take colours well past 1. Such values are clipped. */
static const double UNDERSHOOT = 0.1, GREY_CEILING = 1.25, COLOUR_CEILING = 2;

typedef struct {
    double low, high;
} Range;

/* How samples become levels: each range maps to [0, 1]. */
typedef struct {
    const Layout *layout;
    const Picture *picture;
    double *row;
    uint32_t colours;
    bool has_alpha, is_premultiplied;
    Range colour, alpha;
} Mapping;

diderot_status picture_check(uint32_t outer_rank, int64_t width)
{
    if (outer_rank != 2)
        return fail(DIDEROT_ERR_FILE, "a picture needs a grid with 2 axes, but this has %u; save it as .nrrd",
                    outer_rank);
    if (width > 4)
        return fail(DIDEROT_ERR_FILE,
                    "a pixel has 1 to 4 components (grey, grey and alpha, RGB, RGBA), but this has %" PRId64
                    "; save it as .nrrd",
                    width);
    return DIDEROT_OK;
}

static const double *read_row(const Mapping *mapping, uint32_t row)
{
    int64_t length = (int64_t)mapping->picture->columns * mapping->picture->channels;
    layout_copy(mapping->layout, row * length, length, SAMPLE_F64, mapping->row);
    return mapping->row;
}

/* Adding `0 * value` turns an infinity into NaN, which no comparison takes. */
static Range widen(Range range, double value)
{
    value += 0 * value;
    return (Range){value < range.low ? value : range.low, value > range.high ? value : range.high};
}

static void measure_ranges(Mapping *mapping)
{
    const Picture *picture = mapping->picture;
    Range colour = {INFINITY, -INFINITY};
    Range alpha = colour;
    for (uint32_t row = 0; row < picture->rows; row++) {
        const double *pixel = read_row(mapping, row);
        for (uint32_t column = 0; column < picture->columns; column++, pixel += picture->channels) {
            for (uint32_t channel = 0; channel < mapping->colours; channel++)
                colour = widen(colour, pixel[channel]);
            if (mapping->has_alpha)
                alpha = widen(alpha, pixel[mapping->colours]);
        }
    }
    mapping->colour = colour;
    mapping->alpha = alpha;
}

/* `keeps_zero` keeps black and transparent where they are, and with them the hues. */
static Range choose_range(Range found, SampleType sample, double ceiling, bool keeps_zero)
{
    if (found.low >= -UNDERSHOOT * found.high && found.high <= (sample_is_real(sample) ? ceiling : 1))
        return (Range){0, 1};
    if (!sample_is_real(sample) && found.low >= 0 && found.high <= UINT8_MAX)
        return (Range){0, UINT8_MAX};
    if (keeps_zero && found.low > 0)
        found.low = 0;
    return found.low < found.high ? found : (Range){0, 1};
}

/* Halved first, so that the widest range of doubles does not overflow. */
static double fraction(Range range, double value)
{
    if (range.low == 0 && range.high == 1)
        return value;
    return (value / 2 - range.low / 2) / (range.high / 2 - range.low / 2);
}

/* Nothing records whether a renderer divided by alpha at the end. If it did not, colours fade where alpha does, so
 * hardly any translucent pixel is much brighter than its alpha. */
static bool looks_premultiplied(const Mapping *mapping)
{
    const Picture *picture = mapping->picture;
    int64_t translucent = 0;
    int64_t too_bright = 0;
    for (uint32_t row = 0; row < picture->rows; row++) {
        const double *pixel = read_row(mapping, row);
        for (uint32_t column = 0; column < picture->columns; column++, pixel += picture->channels) {
            double alpha = fraction(mapping->alpha, pixel[mapping->colours]);
            if (alpha >= 0.75)
                continue;
            double brightest = 0;
            for (uint32_t channel = 0; channel < mapping->colours; channel++) {
                double level = fraction(mapping->colour, pixel[channel]);
                brightest = level > brightest ? level : brightest;
            }
            if (alpha < 0.5 && (alpha > 0 || brightest > 0)) {
                translucent++;
                too_bright += brightest > COLOUR_CEILING * alpha;
            } else if (alpha >= 0.5) {
                translucent++;
                too_bright += brightest > GREY_CEILING * alpha;
            }
        }
    }
    return translucent > 0 && too_bright <= translucent / 20;
}

static void choose_mapping(Mapping *mapping, const Array *array)
{
    if (array->is_bool || array->sample == SAMPLE_U16) {
        double top = array->is_bool ? 1 : UINT16_MAX;
        mapping->colour = mapping->alpha = (Range){0, top};
        return;
    }
    measure_ranges(mapping);
    bool is_plain_grey = mapping->picture->channels == 1;
    mapping->colour =
        choose_range(mapping->colour, array->sample, is_plain_grey ? GREY_CEILING : COLOUR_CEILING, !is_plain_grey);
    mapping->alpha = choose_range(mapping->alpha, array->sample, GREY_CEILING, true);
    mapping->is_premultiplied = mapping->has_alpha && sample_is_real(array->sample) && looks_premultiplied(mapping);
}

/* NaN gives 0. */
static unsigned char *put_level(unsigned char *out, double value, uint32_t bytes)
{
    unsigned top = bytes == 2 ? UINT16_MAX : UINT8_MAX;
    value = value > 0 ? value : 0;
    unsigned level =
        (unsigned)((value < 1 ? value : 1) * top + 0x1p52 - 0x1p52); /* rounds as lrint does, with no call */
    if (bytes == 2)
        *out++ = (unsigned char)(level >> 8);
    *out++ = (unsigned char)level;
    return out;
}

/* Works on copies, which the bytes that it stores cannot alias. */
static void fill_pixels(const Mapping *shared)
{
    const Mapping mapping = *shared;
    const Picture picture = *mapping.picture;
    unsigned char *out = picture.pixels;
    for (uint32_t row = 0; row < picture.rows; row++) {
        const double *pixel = read_row(shared, row);
        for (uint32_t column = 0; column < picture.columns; column++, pixel += picture.channels) {
            double alpha = mapping.has_alpha ? fraction(mapping.alpha, pixel[mapping.colours]) : 1;
            double gain = mapping.is_premultiplied && alpha > DBL_MIN && alpha < 1 ? 1 / alpha : 1;
            for (uint32_t channel = 0; channel < mapping.colours; channel++)
                out = put_level(out, fraction(mapping.colour, pixel[channel]) * gain, picture.level_bytes);
            if (mapping.has_alpha)
                out = put_level(out, alpha, picture.level_bytes);
        }
    }
}

diderot_status picture_make(const Contents *contents, Picture *picture)
{
    const Layout *layout = &contents->layout;
    *picture = (Picture){0};
    diderot_status status = picture_check(contents->outer_rank, contents->width);
    if (status != DIDEROT_OK)
        return status;
    if (layout->shape[0] > INT32_MAX || layout->shape[1] > INT32_MAX)
        return fail(DIDEROT_ERR_FILE, "a picture has at most %d pixels on a side", INT32_MAX);
    *picture = (Picture){.columns = (uint32_t)layout->shape[1],
                         .rows = (uint32_t)layout->shape[0],
                         .channels = (uint32_t)contents->width,
                         .level_bytes = layout->sample == SAMPLE_U16 ? 2 : 1};
    Mapping mapping = {.layout = layout, .picture = picture, .has_alpha = picture->channels % 2 == 0};
    mapping.colours = picture->channels - mapping.has_alpha;
    mapping.row = calloc((size_t)picture->columns * picture->channels, sizeof(double));
    picture->pixels = calloc(picture->rows, picture_row_bytes(picture));
    if (picture->pixels && layout->sample == SAMPLE_U8 && !contents->array->is_bool) {
        layout_copy(layout, 0, layout_count(layout), SAMPLE_U8, picture->pixels);
    } else if (mapping.row && picture->pixels) {
        choose_mapping(&mapping, contents->array);
        fill_pixels(&mapping);
    } else {
        status = fail_out_of_memory();
    }
    free(mapping.row);
    return status;
}
