/* Named colours, and maps from values to colours. */
#pragma once

#include "image/canvas.h"

typedef enum { MAP_AUTOMATIC, MAP_AURORA, MAP_EMBER, MAP_GRAY, MAP_BALANCE, MAP_LABELS } ColourMap;

enum { SCALE_STEPS = 256 };

typedef struct {
    ColourMap map;
    double low, high; /* the first is the less */
    Colour steps[SCALE_STEPS];
} Scale;

diderot_status colour_map_named(const char *name, ColourMap *map);
/* A name, #rgb or #rrggbb. */
bool colour_named(const char *name, Colour *colour);
/* Colours that are easy to tell apart, for layers that show no value. */
Colour colour_of_layer(size_t index);
/* For text and axes. */
Colour ink_on(Colour background);

static inline Colour with_alpha(Colour colour, double alpha)
{
    colour.alpha = (uint8_t)(alpha * UINT8_MAX);
    return colour;
}

void scale_make(Scale *scale, ColourMap map, double low, double high);

/* From 0 at the low end to 1 at the high end, and beyond; or NaN. */
double scale_share(const Scale *scale, double value);

/* NaN is grey. */
static inline Colour scale_colour(const Scale *scale, double share)
{
    if (__builtin_isnan(share))
        return (Colour){128, 128, 128, UINT8_MAX};
    return scale->steps[share <= 0 ? 0 : share >= 1 ? SCALE_STEPS - 1 : (int)(share * SCALE_STEPS)];
}
