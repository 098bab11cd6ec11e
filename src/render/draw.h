/* Whole pictures. */
#pragma once

#include "render/film.h"

/* One ray through a volume for each sample of a film. Positions are in the volume's index space. */
typedef struct {
    const Layer *layer;
    const Film *film;      /* whose fragments stop the rays */
    double to_index[3][4]; /* from a column, a row, a depth and 1 */
    bool is_solid;         /* to give a normal and a depth, or else the shells' premultiplied colour and alpha */
    bool is_smooth;        /* samples are so far apart on the film that linear interpolation would show */
    double colours[MAX_LEVELS][4]; /* of the levels, with their opacities */
} Rays;

/* Makes four packed floats for each sample. A solid's normal is on the film, and its depth infinite for a miss. */
typedef diderot_status RayCaster(const void *context, const Rays *rays, Array **samples);

typedef struct {
    const Layer *layers;
    size_t count;
    uint32_t threads;
    RayCaster *cast;
    const void *context;
} Drawing;

diderot_status draw_scene(const Drawing *drawing, const Shot *shot, Array **picture);

typedef struct {
    bool of_minima;
    double range;        /* of all samples */
    double threshold;    /* to mark, or NaN */
    const double *curve; /* rows of a threshold and the extrema that it leaves */
    int64_t steps;
    const double *pairs; /* rows of the values at a saddle and at its extremum */
    int64_t pair_count;
    double summit; /* the value of the extremum that has no pair */
} Persistence;

diderot_status draw_persistence(const Persistence *persistence, const Shot *shot, Array **picture);
