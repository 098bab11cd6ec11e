/* Where a sweep gets its samples. */
#pragma once

#include "image/sampler.h"
#include "topology/link.h"

/* Has either an array or a sampler, which it borrows. */
typedef struct {
    Grid grid;
    const Array *array;
    const Sampler *sampler;
    const Array *released; /* NULL, or an array whose pages go back once they are read, if it is mapped */
} GridSource;

diderot_status source_of_array(const Array *array, bool of_minima, GridSource *source);
diderot_status source_of_sampler(const Sampler *sampler, bool of_minima, GridSource *source);

/* Stores some layers of the link's last axis with axis 0 fastest. About `window` bytes of a released array are
 * resident at a time. */
diderot_status source_read(const GridSource *source, const Link *link, int64_t first, int64_t count, int64_t window,
                           uint32_t threads, void *out);
/* If not, it can only be read whole. */
bool source_has_layers(const GridSource *source);
