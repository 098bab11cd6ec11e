#include "image/layout.h"

#include <math.h>
#include <string.h>

typedef union {
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
} Scalar;

/* Constant sizes let the compiler make each copy one move. */
static void copy_scalar(void *to, const void *from, uint32_t bytes)
{
    switch (bytes) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, 8); break;
    }
}

static __int128 load_int(SampleType sample, const void *from)
{
    Scalar scalar = {.u64 = 0};
    copy_scalar(&scalar, from, sample_bytes(sample));
    switch (sample) {
    case SAMPLE_I8: return scalar.i8;
    case SAMPLE_U8: return scalar.u8;
    case SAMPLE_I16: return scalar.i16;
    case SAMPLE_U16: return scalar.u16;
    case SAMPLE_I32: return scalar.i32;
    case SAMPLE_U32: return scalar.u32;
    case SAMPLE_I64: return scalar.i64;
    default: return scalar.u64;
    }
}

double sample_load(SampleType sample, const void *from)
{
    if (!sample_is_real(sample))
        return (double)load_int(sample, from);
    Scalar scalar = {.u64 = 0};
    copy_scalar(&scalar, from, sample_bytes(sample));
    return sample == SAMPLE_F32 ? scalar.f32 : scalar.f64;
}

bool sample_store_int(SampleType sample, __int128 value, void *to)
{
    uint32_t bytes = sample_bytes(sample);
    bool is_signed = sample_is_signed_int(sample);
    __int128 highest = ((__int128)1 << (8 * bytes - is_signed)) - 1;
    __int128 lowest = is_signed ? -highest - 1 : 0;
    __int128 kept = value < lowest ? lowest : value > highest ? highest : value;
    Scalar scalar;
    switch (bytes) {
    case 1: scalar.u8 = (uint8_t)kept; break;
    case 2: scalar.u16 = (uint16_t)kept; break;
    case 4: scalar.u32 = (uint32_t)kept; break;
    default: scalar.u64 = (uint64_t)kept; break;
    }
    copy_scalar(to, &scalar, bytes);
    return kept == value;
}

void sample_store(SampleType sample, double value, void *to)
{
    if (sample == SAMPLE_F64)
        memcpy(to, &value, sizeof value);
    else if (sample == SAMPLE_F32)
        memcpy(to, &(float){(float)value}, sizeof(float));
    else
        sample_store_int(sample, isnan(value) ? 0 : (__int128)fmin(fmax(value, -0x1p64), 0x1p64), to);
}

Layout layout_of(const Array *array)
{
    Layout layout = {.sample = array->sample, .rank = array->rank, .data = array->data};
    memcpy(layout.shape, array->shape, sizeof layout.shape);
    memcpy(layout.strides, array->strides, sizeof layout.strides);
    return layout;
}

void layout_reverse(Layout *layout, uint32_t count)
{
    Layout old = *layout;
    for (uint32_t axis = 0; axis < count; axis++) {
        layout->shape[axis] = old.shape[count - 1 - axis];
        layout->strides[axis] = old.strides[count - 1 - axis];
    }
}

int64_t layout_count(const Layout *layout)
{
    int64_t count = 1;
    for (uint32_t axis = 0; axis < layout->rank; axis++)
        count *= layout->shape[axis];
    return count;
}

Layout layout_component(const Layout *layout, uint32_t outer_rank, int64_t component)
{
    Layout plane = *layout;
    for (; plane.rank > outer_rank; component /= plane.shape[plane.rank]) {
        plane.rank--;
        plane.data += component % plane.shape[plane.rank] * plane.strides[plane.rank];
    }
    return plane;
}

bool layout_is_packed_from(const Layout *layout, uint32_t axis)
{
    int64_t packed = sample_bytes(layout->sample);
    for (uint32_t inner = layout->rank; inner-- > axis;) {
        if (layout->shape[inner] != 1 && layout->strides[inner] != packed)
            return false;
        packed *= layout->shape[inner];
    }
    return true;
}

/* The same samples with as few axes as can be, and at least one, which makes runs long. */
static Layout merge_axes(const Layout *layout)
{
    Layout merged = {.sample = layout->sample, .rank = 1, .shape = {1}, .data = layout->data};
    for (uint32_t axis = 0; axis < layout->rank; axis++) {
        int64_t size = layout->shape[axis];
        if (size == 1)
            continue;
        uint32_t last = merged.rank - 1;
        if (merged.shape[last] == 1 || merged.strides[last] == size * layout->strides[axis]) {
            merged.shape[last] *= size;
        } else {
            last = merged.rank++;
            merged.shape[last] = size;
        }
        merged.strides[last] = layout->strides[axis];
    }
    return merged;
}

typedef struct {
    SampleType sample;
    char *data;
    int64_t stride;
} Run;

static inline void copy_same(Run from, int64_t count, Run to, size_t bytes)
{
    for (int64_t n = 0; n < count; n++)
        memcpy(to.data + n * to.stride, from.data + n * from.stride, bytes);
}

static void copy_run(Run from, int64_t count, Run to)
{
    uint32_t bytes = sample_bytes(to.sample);
    if (from.sample == to.sample && from.stride == bytes && to.stride == bytes) {
        memcpy(to.data, from.data, (size_t)count * bytes);
    } else if (from.sample == to.sample) {
        switch (bytes) {
        case 1: copy_same(from, count, to, 1); break;
        case 2: copy_same(from, count, to, 2); break;
        case 4: copy_same(from, count, to, 4); break;
        default: copy_same(from, count, to, 8); break;
        }
    } else if (from.sample == SAMPLE_F32 && to.sample == SAMPLE_F64) { /* every picture of a rendering comes this way */
        for (int64_t n = 0; n < count; n++) {
            float value = 0;
            memcpy(&value, from.data + n * from.stride, sizeof value);
            memcpy(to.data + n * to.stride, &(double){value}, sizeof(double));
        }
    } else if (sample_is_real(from.sample) || sample_is_real(to.sample)) {
        for (int64_t n = 0; n < count; n++)
            sample_store(to.sample, sample_load(from.sample, from.data + n * from.stride), to.data + n * to.stride);
    } else {
        for (int64_t n = 0; n < count; n++)
            sample_store_int(to.sample, load_int(from.sample, from.data + n * from.stride), to.data + n * to.stride);
    }
}

void layout_copy(const Layout *layout, int64_t first, int64_t count, SampleType sample, void *out)
{
    layout_scatter(layout, first, count, sample, out, sample_bytes(sample));
}

void layout_scatter(const Layout *layout, int64_t first, int64_t count, SampleType sample, void *out, int64_t stride)
{
    if (count == 0)
        return;
    Layout merged = merge_axes(layout);
    uint32_t last = merged.rank - 1;
    int64_t index[ARRAY_MAX_AXES] = {0};
    for (uint32_t axis = merged.rank; axis-- > 0; first /= merged.shape[axis])
        index[axis] = first % merged.shape[axis];

    for (char *to = out; count > 0;) {
        int64_t offset = 0;
        for (uint32_t axis = 0; axis < merged.rank; axis++)
            offset += index[axis] * merged.strides[axis];
        int64_t run = merged.shape[last] - index[last];
        run = run < count ? run : count;
        copy_run((Run){merged.sample, (char *)merged.data + offset, merged.strides[last]}, run,
                 (Run){sample, to, stride});
        to += run * stride;
        count -= run;
        index[last] += run;
        for (uint32_t axis = last; axis > 0 && index[axis] == merged.shape[axis]; axis--) {
            index[axis] = 0;
            index[axis - 1]++;
        }
    }
}
