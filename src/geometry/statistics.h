/* Statistics and histograms. */
#pragma once

#include <diderot/statistics.h>

#include "image/sampler.h"

typedef struct {
    const Array *array;     /* all its samples; or else */
    const Sampler *sampler; /* NULL, or the field on its grid */
    uint32_t threads;
} Values;

/* diderot_statistics and diderot_histogram. */
diderot_status values_summary(const Values *values, diderot_summary *summary);
diderot_status values_histogram(const Values *values, int64_t bins, const double *range, Array **counts, Array **edges);
