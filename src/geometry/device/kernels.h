/* The kernels of contours, cuts and thresholds. A word has the bits of 32 samples along x, and rows start on words.
 * Most kernels give each word a work-item, and the rest each point. They repeat the CPU's arithmetic step for step. */
#pragma once

#include "scalar/kernels/recipe.h"

enum { WORD_SAMPLES = 32, SCAN_RADIX = 16 };

/* All kernels number their buffers alike. */
typedef enum {
    SUBJECT,        /* samples, with x fastest, from number WINDOW on; or the counts that are being scanned */
    BITS,           /* the samples in range; later, in a threshold, those that are points of the surface */
    GAPS,           /* the samples that are NaN, and then a word that says whether any is */
    PASSED,         /* the cells that pass a threshold, each at its first corner */
    CASES,          /* a GridCases */
    FIRST_POINTS,   /* int32s: counts, and then their sums. A contour has one for each row, direction and word. */
    FIRST_CELLS,    /* the same for each word's triangles, lines or faces */
    FIRST_SELECTED, /* and for its cells that pass */
    SITES,          /* a GridEdge for each point */
    SHARES,         /* a real for each point: how far it is along its edge */
    RESULT,         /* what goes to the host next */
    BUFFER_COUNT
} BufferRole;

/* And their values. Those from OWN_VALUES on differ from kernel to kernel. */
enum {
    FIRST_ITEM,
    END_ITEM,
    SIZE_X,
    SIZE_Y,
    SIZE_Z,
    ROW_WORDS,
    WORLD_DIM,
    WINDOW,
    HAS_GAPS,
    FIRST_POINT, /* that SITES starts with */
    FIRST_CELL,  /* that RESULT starts with */
    OWN_VALUES
};
enum { VALUE_COUNT = OWN_VALUES + 12 };

/* A work-item for each byte of BITS. A sample is in range if its key less LEAST_KEY, unsigned, is at most KEY_SPAN.
 * Form: `sample`. */
enum { LEAST_KEY = OWN_VALUES, KEY_SPAN, IS_EMPTY, MARKS_GAPS };
KernelRecipe classify_kernel;

/* Sums each SCAN_RADIX counts into the level above, or spreads that level's sums back down. Sums stop at INT32_MAX. */
enum { LEVEL_START = OWN_VALUES, LEVEL_COUNT, HAS_UPPER_LEVEL, SPREADS };
KernelRecipe scan_kernel;

/* The first sets BITS behind a plane, and the second SHARES. */
enum { PLANE_OFFSET = OWN_VALUES, PLANE_LEAST, PLANE_SLOPES };
KernelRecipe plane_bits_kernel, plane_shares_kernel;

/* Form: `dim` and `uses_simplices`. */
KernelRecipe count_crossings_kernel, emit_crossings_kernel;

/* Form: `dim`. */
enum { IS_LEFT_HANDED = OWN_VALUES };
enum { IMAGE_AXES = OWN_VALUES };
KernelRecipe find_cells_kernel, find_surface_kernel, emit_surface_kernel, list_cells_kernel;

/* Sets SHARES, and stores normals. Form: `sample`, `real` and `result`. */
enum { LEVEL = OWN_VALUES, WANTS_NORMALS, TO_NORMAL };
KernelRecipe measure_kernel;

/* Form: `real` and `result`. */
enum { TO_WORLD = OWN_VALUES };
KernelRecipe place_kernel;

/* One component of a carried array. Form: `sample`, `real` and `result`, or only `sample`, an int, to copy its bits. */
enum { COMPONENT = OWN_VALUES, COMPONENT_COUNT };
KernelRecipe carry_kernel;
