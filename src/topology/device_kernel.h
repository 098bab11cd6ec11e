/* The kernel that classifies points on a device, one to a work-item. */
#pragma once

#include "scalar/kernels/recipe.h"

enum { KEYS, PART_COUNTS, UP, PARTS, CLASSIFIER_BUFFERS };
enum {
    PIECE_POINTS,
    PIECE_START, /* the number of its first point within that point's layer */
    PIECE_LAYER,
    KEY_MARGIN, /* the keys before that point's */
    IS_REVERSED,
    LINK_SHAPE
};
enum { CLASSIFIER_VALUES = LINK_SHAPE + 6 };

/* Form: the link's `dim`, and the keys' `sample`. PART_COUNTS has a LinkTable's `counts`, where there is one. */
KernelRecipe classify_points_kernel;
