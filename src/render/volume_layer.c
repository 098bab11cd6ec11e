/* The transfer function of a volume: one solid surface for a scan or a mask, and nested shells for anything else. */
#include <math.h>
#include <stdlib.h>

#include "geometry/samples.h"
#include "render/layer.h"
#include "render/survey.h"

enum { LATTICE_SIDE = 64 };

static double value_at(const Array *volume, int64_t i, int64_t j, int64_t k)
{
    return sample_at(volume->data + (i * volume->strides[0]) + (j * volume->strides[1]) + (k * volume->strides[2]),
                     volume->sample);
}

/* Evenly spread samples, with the first and the last of each axis. */
typedef struct {
    int64_t sides[3], count;
} Lattice;

static Lattice lattice_of(const Array *volume)
{
    Lattice lattice = {.count = 1};
    for (int axis = 0; axis < 3; axis++) {
        lattice.sides[axis] = volume->shape[axis] < LATTICE_SIDE ? volume->shape[axis] : LATTICE_SIDE;
        lattice.count *= lattice.sides[axis];
    }
    return lattice;
}

static double lattice_value(const Array *volume, const Lattice *lattice, int64_t n, double index[3])
{
    for (int axis = 0; axis < 3; axis++) {
        const int side = (int)lattice->sides[axis];
        index[axis] = rint((double)((int)n % side) * (double)(volume->shape[axis] - 1) / (side - 1));
        n = (int)n / side;
    }
    return value_at(volume, (int64_t)index[0], (int64_t)index[1], (int64_t)index[2]);
}

static void add_extremes(const Array *volume, Survey *survey)
{
    double least = INFINITY, greatest = -INFINITY;
    for (int64_t k = 0; k < volume->shape[2]; k++) {
        for (int64_t j = 0; j < volume->shape[1]; j++) {
            for (int64_t i = 0; i < volume->shape[0]; i++) {
                const double value = value_at(volume, i, j, k);
                least = value < least && isfinite(value) ? value : least;
                greatest = value > greatest && isfinite(value) ? value : greatest;
            }
        }
    }
    survey_add(survey, least);
    survey_add(survey, greatest);
}

static diderot_status survey_volume(const Array *volume, Survey *survey)
{
    const Lattice lattice = lattice_of(volume);
    diderot_status status = survey_new(lattice.count + 2, survey);
    for (int64_t n = 0; !status && n < lattice.count; n++)
        survey_add(survey, lattice_value(volume, &lattice, n, (double[3]){0}));
    if (!status)
        status = survey_sort(survey);
    if (status || survey_quantile(survey, 0) < survey_quantile(survey, 1))
        return status;
    add_extremes(volume, survey); /* Something small may lie between the lattice's points. */
    return survey_sort(survey);
}

/* Bone if there is any, and otherwise skin. `water` is where the scan has it. */
static double ct_level(const Survey *survey, double water)
{
    const double dense = survey_split(survey, water - 200) - water;
    return water + (survey_share_between(survey, water + 300, INFINITY) > 0.002 ? fmin(fmax(dense, 200), 300) : -500);
}

/* NaN unless the volume is a mask or a scan. */
static double find_surface(const Layer *layer, const Survey *survey)
{
    const double least = survey_quantile(survey, 0), greatest = survey_quantile(survey, 1);
    if (survey_share_between(survey, least, nextafter(greatest, least)) == 0)
        return (least / 2) + (greatest / 2);
    if (survey_is_ct(survey))
        return ct_level(survey, 0);
    const bool is_whole = layer->values->sample < SAMPLE_F32;
    const double tissue = survey_share_between(survey, 900, 1150);
    if (is_whole && least >= 0 && tissue > 0.08 && tissue > 3 * survey_share_between(survey, 450, 700) &&
        survey_share_between(survey, -1, 250) > 0.1)
        return ct_level(survey, 1024);
    if (!layer->space || layer->scale.map == MAP_BALANCE || *layer->title)
        return NAN;
    /* Skin is dimmer than most of what lies under it. */
    const double air = survey_quantile(survey, 0.05);
    return air + (0.6 * (survey_split(survey, -INFINITY) - air));
}

static void choose_shells(Layer *layer)
{
    static const double rising[] = {0.1, 0.3, 0.5, 0.7, 0.9}, diverging[] = {0.12, 0.27, 0.41, 0.59, 0.73, 0.88};
    const bool is_signed = layer->scale.map == MAP_BALANCE;
    layer->style.level_count = is_signed ? COUNT_OF(diverging) : COUNT_OF(rising);
    for (int n = 0; n < layer->style.level_count; n++) {
        const double share = is_signed ? diverging[n] : rising[n];
        layer->style.levels[n] = ((1 - share) * layer->scale.low) + (share * layer->scale.high);
    }
}

/* Shells thicken away from the background: zero for signed values, and otherwise the end that most values are near. */
static void choose_opacities(Layer *layer, const Survey *survey)
{
    const Style *style = &layer->style;
    const bool is_hollow = scale_share(&layer->scale, survey_quantile(survey, 0.5)) > 0.6;
    const double background = layer->scale.map == MAP_BALANCE ? 0.5 : is_hollow;
    double distances[MAX_LEVELS], farthest = 1e-9;
    for (int n = 0; n < style->level_count; n++) {
        distances[n] = fmin(fabs(scale_share(&layer->scale, style->levels[n]) - background), 1);
        farthest = fmax(farthest, distances[n]);
    }
    for (int n = 0; n < style->level_count; n++)
        layer->opacities[n] = 0.1 + (0.85 * pow(distances[n] / farthest, 2.5));
}

/* The lattice's points with values outside (low, high], each moved one way or the other towards the next. If they are
 * too few, or shells fill much of the volume, its corners are framed instead. */
static diderot_status mark_content(Layer *layer, double low, double high)
{
    const Array *volume = layer->values;
    const Lattice lattice = lattice_of(volume);
    diderot_status status = array_new(SAMPLE_F64, 2, (int64_t[]){lattice.count, 3}, &layer->landmarks);
    if (status)
        return status;
    int64_t count = 0;
    for (int64_t n = 0; n < lattice.count; n++) {
        double index[3];
        const double value = lattice_value(volume, &lattice, n, index);
        if (!(value > high || value < low))
            continue;
        for (int axis = 0; axis < 3; axis++) {
            const double last = (double)volume->shape[axis] - 1, gap = 0.7 * last / (double)(lattice.sides[axis] - 1);
            index[axis] = fmin(fmax(index[axis] + (count >> axis & 1 ? gap : -gap), 0), last);
        }
        layer_position(layer, index, (double *)layer->landmarks->data + (3 * count++));
    }
    layer->landmarks->shape[0] = count;
    layer->has_box = !layer->is_one_surface && (count < 64 || count > lattice.count / 3);
    if (count >= 64 && !layer->has_box)
        return DIDEROT_OK;
    array_release(layer->landmarks);
    layer->landmarks = NULL;
    return layer_mark_corners(layer);
}

static diderot_status choose_levels(Layer *layer, const Survey *survey)
{
    Style *style = &layer->style;
    if (!survey->count)
        return fail(DIDEROT_ERR_INPUT, "the volume has no finite value");
    if (survey_quantile(survey, 0) == survey_quantile(survey, 1))
        return fail(DIDEROT_ERR_INPUT, "the volume has nothing to show: all its values are %g", survey->values[0]);
    const bool wants_colours = style->map || style->range[0] < style->range[1];
    survey_choose_scale(survey, 0.001, MAP_AURORA, style, &layer->scale);
    if (!style->level_count && !wants_colours) {
        style->levels[0] = find_surface(layer, survey);
        style->level_count = !isnan(style->levels[0]);
    }
    if (!style->level_count)
        choose_shells(layer);
    layer->is_one_surface = style->level_count == 1;
    if (layer->is_one_surface && !wants_colours)
        layer->paint = PAINT_PLAIN;
    choose_opacities(layer, survey);
    /* Of shells, the background is the band that has the median. */
    const double outside = layer->is_one_surface ? -INFINITY : survey_quantile(survey, 0.5);
    int band = 0;
    while (band < style->level_count && style->levels[band] < outside)
        band++;
    return mark_content(layer, band ? style->levels[band - 1] : -INFINITY,
                        band < style->level_count ? style->levels[band] : INFINITY);
}

diderot_status layer_choose_surfaces(Layer *layer)
{
    Survey survey;
    diderot_status status = survey_volume(layer->values, &survey);
    if (!status)
        status = choose_levels(layer, &survey);
    free(survey.values);
    return status;
}
