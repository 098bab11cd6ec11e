/* From numbers to pictures in the terminal. Each function ends with the rest of a caption's line. */
#pragma once

#include <stdbool.h>

#include "cli/repl/screen.h"

typedef struct {
    bool is_given;
    double low, high;
} Interval;

/* Component `k` of the value at a column and a row is `values[row * row_step + column * column_step + k]`. */
typedef struct {
    const double *values;
    Size size;
    int64_t row_step, column_step;
    int width; /* components */
} Samples;

/* Without a `range`, black and white are all but the most extreme of the values. */
void plot_grey(Arena *arena, const Samples *samples, Size size, Interval range);
/* The magnitudes of three components. */
void plot_directions(Arena *arena, const Samples *samples, Size size, Interval range);
/* RGB or RGBA, over black. */
void plot_colours(Arena *arena, const Samples *samples, Size size, Interval range);
/* A graph of one row. */
void plot_curve(Arena *arena, const Samples *samples, Interval range);
/* The first two components of one row's values, as points. */
void plot_points(Arena *arena, const Samples *samples);
