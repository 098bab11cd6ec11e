/* Drawing text, lines and boxes on a picture. Nothing here allocates, and whatever falls outside is clipped. */
#pragma once

#include "image/array.h"

/* Straight alpha. */
typedef struct {
    uint8_t red, green, blue, alpha;
} Colour;

/* Rows from the top, with no gaps. Pixel (column, row) covers x from column to column + 1, and y likewise, so a line
 * one pixel wide is sharpest at a half-integer. */
typedef struct {
    Colour *pixels;
    int64_t columns, rows;
} Canvas;

/* Makes a uint8 grid of shape (rows, columns, 4), which saves as a picture, and a canvas over its samples. */
diderot_status canvas_new(int64_t columns, int64_t rows, Colour background, Array **array, Canvas *canvas);

/* Blends `colour` over whole pixels. */
void canvas_fill(Canvas canvas, int64_t column, int64_t row, int64_t columns, int64_t rows, Colour colour);
/* Antialiased, with round ends. */
void canvas_line(Canvas canvas, double x0, double y0, double x1, double y1, double width, Colour colour);

typedef struct {
    double size; /* in pixels: letters reach 0.8 of it above the baseline, and 0.25 below */
    Colour colour;
    double anchor; /* the part of the text's width that lies before (x, y): 0 to start there, 0.5 to centre, 1 to end */
    double angle;  /* radians, anticlockwise as seen; π/2 reads upwards */
} TextStyle;

/* Draws one line of UTF-8, antialiased, with (x, y) on its baseline. The font has printable ASCII and ° ± µ × … ∇ −;
 * other characters show as boxes. Digits all have one width. */
void canvas_text(Canvas canvas, double x, double y, const char *text, TextStyle style);
/* In pixels. */
double canvas_text_width(const char *text, double size);
