#include "cli/repl/plots.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int64_t count_of(const Samples *samples) { return (int64_t)samples->size.width * samples->size.height; }

static const double *value_at(const Samples *samples, int64_t n)
{
    return samples->values + n / samples->size.width * samples->row_step +
           n % samples->size.width * samples->column_step;
}

/* A scalar itself, and the norm of anything else. */
static double scalar_at(const Samples *samples, int64_t n)
{
    const double *value = value_at(samples, n);
    double norm = 0;
    for (int k = 0; k < samples->width; k++)
        norm = hypot(norm, value[k]);
    return samples->width == 1 ? *value : norm;
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Leaves out that share of the finite values at each end, unless nothing would then vary. */
static Interval find_range(Arena *arena, const Samples *samples, double share)
{
    double *sorted = arena_array(arena, double, (size_t)count_of(samples));
    size_t count = 0;
    for (int64_t n = 0; n < count_of(samples); n++) {
        sorted[count] = scalar_at(samples, n);
        count += isfinite(sorted[count]) != 0;
    }
    if (!count)
        return (Interval){false, NAN, NAN};
    qsort(sorted, count, sizeof *sorted, compare_reals);
    size_t cut = (size_t)(share * (double)count);
    if (sorted[cut] == sorted[count - 1 - cut])
        cut = 0;
    return (Interval){true, sorted[cut], sorted[count - 1 - cut]};
}

static double fraction(Interval range, double value)
{
    return range.low == range.high ? 0.5 + 0 * value : (value - range.low) / (range.high - range.low);
}

static void show_range(const Samples *samples, Interval range, const char *low, const char *high)
{
    const char *subject = samples->width > 1 ? "norms" : "values";
    if (!range.is_given)
        printf("no value here is finite and inside the image");
    else if (range.low == range.high)
        printf("all %s are %.4g", subject, range.low);
    else
        printf("%s from %.4g (%s) to %.4g (%s)", subject, range.low, low, range.high, high);
}

static const double outliers = 0.005;

void plot_grey(Arena *arena, const Samples *samples, Size size, Interval range)
{
    range = range.is_given ? range : find_range(arena, samples, outliers);
    const Raster raster = raster_new(arena, samples->size);
    for (int64_t n = 0; n < count_of(samples); n++)
        raster.pixels[n][0] = raster.pixels[n][1] = raster.pixels[n][2] = (float)fraction(range, scalar_at(samples, n));
    screen_draw(&raster, size);
    const bool has_colour = screen_colours() != COLOURS_NONE;
    show_range(samples, range, has_colour ? "black" : "blank", has_colour ? "white" : "@");
}

void plot_directions(Arena *arena, const Samples *samples, Size size, Interval range)
{
    if (screen_colours() == COLOURS_NONE) {
        plot_grey(arena, samples, size, range);
        return;
    }
    range = range.is_given ? range : (Interval){true, 0, find_range(arena, samples, outliers).high};
    const Raster raster = raster_new(arena, samples->size);
    for (int64_t n = 0; n < count_of(samples); n++)
        for (int k = 0; k < 3; k++)
            raster.pixels[n][k] = (float)fraction(range, fabs(value_at(samples, n)[k]));
    screen_draw(&raster, size);
    printf("|x|, |y| and |z| as red, green and blue, up to %.4g", range.high);
}

void plot_colours(Arena *arena, const Samples *samples, Size size, Interval range)
{
    /* A renderer that has not divided by alpha leaves no translucent pixel much brighter than its alpha. */
    double brightest = 0;
    bool is_straight = false;
    for (int64_t n = 0; n < count_of(samples); n++) {
        const double *value = value_at(samples, n);
        const double level = fmax(value[0], fmax(value[1], value[2]));
        brightest = isfinite(level) ? fmax(brightest, level) : brightest;
        is_straight |= samples->width == 4 && level > 2 * value[3] + 0.1;
    }
    range = range.is_given ? range : (Interval){true, 0, brightest <= 2 ? 1 : brightest};
    const Raster raster = raster_new(arena, samples->size);
    for (int64_t n = 0; n < count_of(samples); n++) {
        const double *value = value_at(samples, n);
        for (int k = 0; k < 3; k++)
            raster.pixels[n][k] = (float)(fraction(range, value[k]) * (is_straight ? fmin(1, value[3]) : 1));
    }
    screen_draw(&raster, size);
    printf("colours from %.4g to %.4g", range.low, range.high);
}

static void light(const Raster *raster, int column, int row, float level)
{
    float *pixel = raster->pixels[(int64_t)row * raster->size.width + column];
    for (int k = 0; k < 3; k++)
        pixel[k] = pixel[k] > 0 ? fminf(1, pixel[k] + level / 4) : level;
}

static int place_in(double share, int count) { return (int)fmin(count - 1, fmax(0, floor(share * count))); }

void plot_curve(Arena *arena, const Samples *samples, Interval range)
{
    range = range.is_given ? range : find_range(arena, samples, 0);
    const Raster raster = raster_new(arena, screen_fit(3));
    const int64_t count = count_of(samples);
    const int64_t steps = count > raster.size.width ? count : raster.size.width;
    for (int64_t step = 0, last = -1; step < steps; step++) {
        const double height = fraction(range, scalar_at(samples, step * count / steps));
        const int row = isfinite(height) ? place_in(1 - height, raster.size.height) : -1;
        last = last < 0 ? row : last;
        for (int64_t y = row < last ? row : last; row >= 0 && y <= (row < last ? last : row); y++)
            light(&raster, (int)(step * raster.size.width / steps), (int)y, 1);
        last = row;
    }
    screen_draw(&raster, raster.size);
    show_range(samples, range, "bottom", "top");
}

void plot_points(Arena *arena, const Samples *samples)
{
    Interval ranges[2];
    for (int axis = 0; axis < 2; axis++) {
        Samples along = *samples;
        along.values += axis;
        along.width = 1;
        ranges[axis] = find_range(arena, &along, 0);
    }
    const double aspect = (ranges[0].high - ranges[0].low) / (ranges[1].high - ranges[1].low);
    const Raster raster = raster_new(arena, screen_fit(isnan(aspect) ? 1 : fmin(20, fmax(0.05, aspect))));
    for (int64_t n = 0; n < count_of(samples); n++) {
        const double *point = value_at(samples, n);
        if (isfinite(point[0]) && isfinite(point[1]))
            light(&raster, place_in(fraction(ranges[0], point[0]), raster.size.width),
                  place_in(1 - fraction(ranges[1], point[1]), raster.size.height), 0.6F);
    }
    screen_draw(&raster, raster.size);
    printf("points with x = %.5g..%.5g rightward, y = %.5g..%.5g upward", ranges[0].low, ranges[0].high, ranges[1].low,
           ranges[1].high);
}
