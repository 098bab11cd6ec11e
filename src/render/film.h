/* A picture in the making, with several samples to a pixel. Surfaces are first drawn as fragments, of which the nearest
 * stay, and those are then lit. */
#pragma once

#include <math.h>

#include "render/camera.h"

typedef struct {
    float depth;       /* infinite where there is nothing */
    int16_t normal[2]; /* x and y of a unit vector that faces the camera, times INT16_MAX */
    Colour colour;     /* with a Finish for its alpha */
} Fragment;

typedef enum { FINISH_DONE, FINISH_LIT, FINISH_FLAT } Finish;

typedef struct {
    int64_t columns, rows; /* of samples */
    int fineness;          /* samples along the side of a pixel */
    double line;           /* the samples across a thin line, which grows with the picture */
    uint32_t threads;
    Fragment *fragments;
    Colour *light; /* premultiplied */
} Film;

/* `normal` has any length, and may face either way. */
static inline Fragment lit_fragment(float depth, const float normal[3], Colour colour)
{
    const float square = (normal[0] * normal[0]) + (normal[1] * normal[1]) + (normal[2] * normal[2]);
    colour.alpha = FINISH_LIT;
    if (!(square > 1e-30F && square < 1e30F))
        return (Fragment){depth, {0, 0}, colour};
    const float scale = (normal[2] > 0 ? -32766.0F : 32766.0F) / sqrtf(square);
    return (Fragment){depth, {(int16_t)(scale * normal[0]), (int16_t)(scale * normal[1])}, colour};
}

/* ---- raster.c ---- */

diderot_status film_draw_mesh(const Film *film, const Camera *camera, const Layer *layer);
/* The edges of a volume. */
void film_draw_box(const Film *film, const Camera *camera, const Layer *layer, Colour colour);

/* ---- sheet.c ---- */

void film_draw_sheet(const Film *film, const Camera *camera, const Layer *layer);

/* ---- light.c ---- */

/* Lights the fragments that were drawn since the last call, and lays them over what is there. */
diderot_status film_light(const Film *film, const Camera *camera, double opacity);
/* Lays a volume's shells over what is there: premultiplied red, green, blue and alpha for each sample. */
void film_overlay(const Film *film, const float *shells);
/* Averages each pixel's samples, and lays them over the canvas from (left, top) on. */
void film_develop(const Film *film, Canvas canvas, int64_t left, int64_t top);
