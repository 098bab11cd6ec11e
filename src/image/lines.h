/* Filtering a bundle of parallel lines of samples, one line in each lane of a vector. */
#pragma once

#include "base/module.h"

enum { BUNDLE_LINES = 16 };

/* A row of the factors L and U of a matrix with five bands. The nearer neighbour comes first. */
typedef struct {
    double lower[2], inverse_diagonal, upper[2];
} BandRow;

/* A Gaussian, and then a banded solver. Both run over the line and a margin at each end, which is then dropped. */
typedef struct {
    int64_t size, margin;
    int64_t radius; /* of the Gaussian, whose weights go from its middle outward */
    Border border;
    const double *gaussian;
    const BandRow *factors; /* NULL for no solver */
} LineFilter;

typedef struct {
    int count;
    SampleType from_sample, to_sample; /* the second is a real */
    int64_t from_stride, to_stride;
    const char *from[BUNDLE_LINES];
    char *to[BUNDLE_LINES]; /* which may be the same lines */
} Bundle;

/* The sample that stands at `index`, or -1 for a zero. */
int64_t border_index(int64_t index, int64_t size, Border border);

/* The buffer has this many doubles for each line. */
static inline int64_t bundle_rows(const LineFilter *filter)
{
    return filter->size + (2 * (filter->margin + filter->radius)) + 4;
}

void filter_bundle(const LineFilter *filter, const Bundle *bundle, double *buffer);
