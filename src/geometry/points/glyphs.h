/* Glyphs: a template, copied to each point under a linear map. */
#pragma once

#include "geometry/points/points.h"

typedef struct {
    const Points *points; /* in 2-D or 3-D */
    Array *values;
    double scale;
    SampleType real;
    uint32_t threads;
} GlyphRequest;

/* diderot_glyphs and diderot_glyph_transforms. */
diderot_status glyph_mesh(const GlyphRequest *request, Mesh **mesh);
diderot_status glyph_transforms(const GlyphRequest *request, Array **transforms);

enum { MOST_TEMPLATE_POINTS = 128, MOST_TEMPLATE_TRIANGLES = 256 };

typedef struct {
    int32_t point_count, triangle_count;
    double points[MOST_TEMPLATE_POINTS][3], normals[MOST_TEMPLATE_POINTS][3];
    int32_t triangles[MOST_TEMPLATE_TRIANGLES][3];
} Template;

/* The unit ball, and an arrow from 0 to (0, 0, 1). Both are closed. */
void make_ball(Template *ball);
void make_arrow(Template *arrow);

/* The points of an image's grid that lie `step` apart. */
typedef struct {
    int64_t shape[3], first[3], step;
    Affine affine; /* of the image, in 2-D or 3-D */
} Lattice;

/* A `step` of 0 picks one. */
diderot_status lattice_plan(const Array *image, uint32_t dim, int64_t step, Lattice *lattice);
/* Both have a row for each point, in C order. */
diderot_status lattice_points(const Lattice *lattice, Array **points);
diderot_status lattice_values(const Lattice *lattice, const Array *image, Array **values);
/* Drops the rows of both whose value is zero or not finite. They are packed reals that nothing else holds. */
void drop_empty_sites(Array *points, Array *values);
