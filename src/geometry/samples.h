/* Scalars of packed arrays of reals. */
#pragma once

#include "base/samples.h"
#include "image/array.h"

ALWAYS_INLINE double real_at(const Array *array, int64_t index)
{
    return array->sample == SAMPLE_F32 ? ((const float *)array->data)[index] : ((const double *)array->data)[index];
}

ALWAYS_INLINE void set_real(const Array *array, int64_t index, double value)
{
    if (array->sample == SAMPLE_F32)
        ((float *)array->data)[index] = (float)value;
    else
        ((double *)array->data)[index] = value;
}
