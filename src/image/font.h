/* The shapes of characters, as strokes of a round pen. */
#pragma once

#include <stdint.h>

/* In font units: x from the glyph's left, y up from the baseline, where a capital is 12 high. */
enum { FONT_DESCENT = 4, FONT_SIZE = 17, GLYPH_MAX_STROKES = 160 };

typedef struct {
    double x, y;
} PenPoint;

/* Straight, and perhaps of no length. */
typedef struct {
    PenPoint from, to;
} Stroke;

typedef struct {
    double width; /* of the pen's path, with no gap beside it */
    uint32_t count;
    Stroke strokes[GLYPH_MAX_STROKES];
} Glyph;

/* A box stands for a character that the font lacks. */
void font_glyph(uint32_t code, Glyph *glyph);
