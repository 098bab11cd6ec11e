/* How a level set crosses a cell, for each choice of the corners that are above it. The tables are generated. */
#pragma once

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>

/* Corner c of a grid's cell is one step along each axis whose bit is set in c. */
enum { STEP_X = 1, STEP_Y = 2, STEP_Z = 4, MOST_STEPS = 7 };
enum { MOST_STREAMS = 16, MOST_CASE_POINTS = 40 };

/* The crossed edges of one direction in one row of samples are numbered along x: a stream. A row of cells touches a few
 * streams, and keeps the next number of each. */
typedef struct {
    alignas(8) uint8_t streams[MOST_CASE_POINTS]; /* for each corner of each triangle or segment */
    uint8_t skips[MOST_CASE_POINTS];              /* 1 if that is its stream's second edge in this cell */
    uint8_t advances[MOST_STREAMS];               /* the edges that the next cell does not have */
} GridCase;

typedef struct {
    GridCase cases[256];
    uint8_t cell_counts[256]; /* triangles or segments */
    uint32_t step_count, stream_count;
    uint8_t steps[MOST_STEPS]; /* the directions of edges, in the order that a row's points have */
    struct {
        uint8_t corner, step_index;
    } streams[MOST_STREAMS];
} GridCases;

/* `ranks[a]` is the place of axis a among the image's axes, so that the surface does not depend on the order in memory.
 * Triangles face the lower values, and segments have the higher on their left; `is_mirrored` turns them round. */
void grid_cases(uint32_t dim, bool uses_simplices, const uint32_t ranks[3], bool is_mirrored, GridCases *cases);

/* Each point is on the edge between two corners, the lesser first. */
typedef struct {
    uint32_t point_count;
    uint8_t ends[MOST_CASE_POINTS][2];
} Case;

/* The 8 cases of a triangle, or the 16 of a tetrahedron, whose corners are in positive order. */
const Case *simplex_cases(uint32_t dim);
