#include "render/survey.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/samples.h"

diderot_status survey_new(int64_t most, Survey *survey)
{
    *survey = (Survey){memory_new(most + 1, sizeof(double), "a survey of the values")};
    return survey->values ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
}

void survey_add(Survey *survey, double value)
{
    if (isfinite(value))
        survey->values[survey->count++] = value;
}

/* Between reals and integers in the same order. */
static void flip_bits(Survey *survey, bool to_keys)
{
    for (int64_t n = 0; n < survey->count; n++) {
        uint64_t bits = 0;
        memcpy(&bits, &survey->values[n], sizeof bits);
        bits ^= (bits >> 63) == to_keys ? UINT64_MAX : UINT64_C(1) << 63;
        memcpy(&survey->values[n], &bits, sizeof bits);
    }
}

diderot_status survey_sort(Survey *survey)
{
    flip_bits(survey, true);
    const diderot_status status = parallel_sort((void *)survey->values, NULL, 0, survey->count, 1);
    flip_bits(survey, false);
    return status;
}

double survey_quantile(const Survey *survey, double share)
{
    return survey->count ? survey->values[llrint(share * (double)(survey->count - 1))] : 0;
}

static int64_t count_up_to(const Survey *survey, double value)
{
    int64_t low = 0, high = survey->count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (survey->values[middle] <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double survey_share_between(const Survey *survey, double low, double high)
{
    return (double)(count_up_to(survey, high) - count_up_to(survey, low)) / fmax(1, (double)survey->count);
}

static double mean_of(const Survey *survey, int64_t begin, int64_t end)
{
    const double weight = 1 / (double)(end - begin);
    double mean = 0;
    for (int64_t n = begin; n < end; n++)
        mean += weight * survey->values[n];
    return mean;
}

double survey_split(const Survey *survey, double floor)
{
    const int64_t first = count_up_to(survey, floor);
    double level = first < survey->count ? mean_of(survey, first, survey->count) : floor;
    for (int64_t round = 0, last = -1; round < 30; round++) {
        const int64_t split = count_up_to(survey, level);
        if (split <= first || split == survey->count || split == last)
            break;
        level = (mean_of(survey, first, split) / 2) + (mean_of(survey, split, survey->count) / 2);
        last = split;
    }
    return level;
}

bool survey_is_ct(const Survey *survey)
{
    const double air = survey_share_between(survey, -1050, -950);
    return air > 0.05 && air > 4 * survey_share_between(survey, -700, -600) && survey_quantile(survey, 1) > 0;
}

void survey_choose_scale(const Survey *survey, double trim, ColourMap usual, const Style *style, Scale *scale)
{
    double low = survey_quantile(survey, trim), high = survey_quantile(survey, 1 - trim);
    if (low == high) {
        low = survey_quantile(survey, 0);
        high = survey_quantile(survey, 1);
    }
    const bool is_ct = survey_is_ct(survey), has_range = style->range[0] < style->range[1];
    if (has_range) {
        low = style->range[0];
        high = style->range[1];
    } else if (is_ct) {
        low = fmax(low, -1024); /* Scanners pad with less. */
    }
    const bool is_signed = has_range ? low == -high : !is_ct && fmin(-low, high) > 0.15 * fmax(-low, high);
    const ColourMap map = style->map ? style->map : is_signed ? MAP_BALANCE : is_ct ? MAP_GRAY : usual;
    if (map == MAP_BALANCE && !has_range && low < 0 && high > 0) {
        high = fmax(-low, high);
        low = -high;
    }
    const double room = low < high ? 0 : fmax(fabs(low) / 1024, 0.5);
    scale_make(scale, map, low - room, high + room);
}

static double squared_norm(const Array *array, const char *at, uint32_t axis)
{
    if (axis == array->rank) {
        const double value = sample_at(at, array->sample);
        return value * value;
    }
    double sum = 0;
    for (int64_t n = 0; n < array->shape[axis]; n++)
        sum += squared_norm(array, at + (n * array->strides[axis]), axis + 1);
    return sum;
}

double magnitude_at(const Array *array, const char *at, uint32_t axis)
{
    if (axis == array->rank || array_count_from(array, axis) == 1)
        return sample_at(at, array->sample);
    return sqrt(squared_norm(array, at, axis));
}
