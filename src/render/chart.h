/* Axes with ticks and labels. Call in the C locale. */
#pragma once

#include "render/colours.h"

typedef struct {
    double low, high; /* the values at its ends, of which the first is the less */
    double from, to;  /* where those fall on the canvas */
    bool is_logarithmic;
    const char *title; /* or NULL */
} Axis;

typedef struct {
    Canvas canvas;
    Colour ink;
    double size; /* of text */
} Pen;

enum { MAX_TICKS = 24 };

typedef struct {
    int count;
    double values[MAX_TICKS];
    char labels[MAX_TICKS][32];
    double widest; /* label, in pixels */
} Ticks;

double axis_position(const Axis *axis, double value);
/* Round values, with room for their labels. */
Ticks axis_ticks(const Pen *pen, const Axis *axis, bool is_upright);

/* A frame, with ticks and labels below it and on its left. */
void chart_draw_axes(const Pen *pen, const Axis *x, const Axis *y, bool has_grid);
void pen_write(const Pen *pen, double x, double y, double anchor, const char *text);
