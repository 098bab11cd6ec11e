/* What a user may say about a layer or a picture. */
#pragma once

#include "render/colours.h"

enum { MAX_LEVELS = 16 };

/* Zeros leave the choice to the data. */
typedef struct {
    const char *colour; /* within the settings */
    ColourMap map;
    double range[2];
    double levels[MAX_LEVELS]; /* rising */
    int level_count;
    double opacity, radius;
} Style;

typedef enum { SIDE_NONE, SIDE_FRONT, SIDE_BACK, SIDE_LEFT, SIDE_RIGHT, SIDE_TOP, SIDE_BOTTOM, SIDE_GIVEN } Side;

typedef struct {
    int64_t columns, rows;
    bool has_size, has_up, has_legend;
    Side side;
    double from[3], up[3]; /* of length 1, where they are given */
    double zoom;
    Colour background;
    const char *threshold; /* of a plot; within the settings, or NULL */
} Shot;

diderot_status style_read(const char *const *settings, Style *style);
diderot_status shot_read(const char *const *settings, Shot *shot);
diderot_status shot_read_for_plot(const char *const *settings, Shot *shot);
