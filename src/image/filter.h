/* Smoothing an image, and solving for the coefficients of the spline that passes through its samples. */
#pragma once

#include "image/array.h"

typedef struct {
    double sigma;         /* of a Gaussian, in world units; 0 for none */
    const Kernel *spline; /* to prefilter for, or NULL */
    Border border;
} Filter;

static inline const char *border_name(Border border)
{
    return (const char *[]){"none", "clamp", "wrap", "mirror", "zero"}[border];
}

/* Whether the filter leaves every image as it is. */
bool filter_is_idle(const Filter *filter);
/* Fails if the filter cannot apply to `image`, whose first `dim` axes are spatial. */
diderot_status filter_check(const Filter *filter, const Array *image, uint32_t dim);
/* Makes a new image of `sample`, a type of reals, with the same shape and placement. `threads` may be 0. */
diderot_status filter_image(const Filter *filter, const Array *image, uint32_t dim, SampleType sample, uint32_t threads,
                            Array **filtered);
