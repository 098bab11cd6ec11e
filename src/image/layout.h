/* An array's samples in some order of its axes, and copying them out in that order. */
#pragma once

#include "image/array.h"

enum { HOST_IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

/* The last axis runs fastest. */
typedef struct {
    SampleType sample;
    uint32_t rank;
    int64_t shape[ARRAY_MAX_AXES], strides[ARRAY_MAX_AXES];
    const char *data;
} Layout;

Layout layout_of(const Array *array);
/* Reverses the order of the first `count` axes. */
void layout_reverse(Layout *layout, uint32_t count);
int64_t layout_count(const Layout *layout);
/* Only the first `outer_rank` axes, at that component, counted in C order, of the others. */
Layout layout_component(const Layout *layout, uint32_t outer_rank, int64_t component);
/* Whether the axes from `axis` on lie in memory in order and without gaps. */
bool layout_is_packed_from(const Layout *layout, uint32_t axis);

/* Stores samples `first` to `first + count` side by side, converted as by array_copy_as. */
void layout_copy(const Layout *layout, int64_t first, int64_t count, SampleType sample, void *out);
/* The same, with `stride` bytes from each to the next. */
void layout_scatter(const Layout *layout, int64_t first, int64_t count, SampleType sample, void *out, int64_t stride);

/* These need no alignment. */
double sample_load(SampleType sample, const void *from);
void sample_store(SampleType sample, double value, void *to);
/* For the integer types. Returns false if it had to saturate. */
bool sample_store_int(SampleType sample, __int128 value, void *to);

static inline bool sample_is_real(SampleType sample) { return sample >= SAMPLE_F32; }
static inline bool sample_is_signed_int(SampleType sample) { return !sample_is_real(sample) && sample % 2 == 0; }
