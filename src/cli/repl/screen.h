/* Drawing in a terminal. A character cell holds two square pixels, one above the other. */
#pragma once

#include "base/arena.h"

typedef enum { COLOURS_NONE, COLOURS_256, COLOURS_TRUE } Colours;

/* Those of standard output. */
Colours screen_colours(void);
/* One for each character. */
int text_columns(const char *text);

typedef struct {
    int width, height;
} Size;

/* The most pixels that fit on the screen, for a picture that is `aspect` times as wide as it is high. */
Size screen_fit(double aspect);

/* Red, green and blue from 0 to 1, in rows from the top. A pixel whose red is NaN is left blank. */
typedef struct {
    Size size;
    float (*pixels)[3];
} Raster;

Raster raster_new(Arena *arena, Size size);
/* Scales the raster to `size`, and writes it to standard output. */
void screen_draw(const Raster *raster, Size size);
