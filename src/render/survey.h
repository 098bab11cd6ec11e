/* How the values of a layer are spread, from which its colours and surfaces are chosen. */
#pragma once

#include "render/settings.h"

typedef struct {
    double *values; /* finite and rising, after survey_sort; free them with free() */
    int64_t count;
} Survey;

/* With room for `most` values. */
diderot_status survey_new(int64_t most, Survey *survey);
void survey_add(Survey *survey, double value);
diderot_status survey_sort(Survey *survey);

/* The value that this share of the others lie below; 0 if there are none. */
double survey_quantile(const Survey *survey, double share);
double survey_share_between(const Survey *survey, double low, double high);
/* Splits the values above `floor` in two, halfway between the means of the parts (Ridler and Calvard, 1978). */
double survey_split(const Survey *survey, double floor);
/* Air near -1000 Hounsfield units, and something as dense as water. */
bool survey_is_ct(const Survey *survey);

/* What the style leaves open is chosen for the values, less a share `trim` at each end. Signed values diverge from 0,
 * and others get the map `usual`. */
void survey_choose_scale(const Survey *survey, double trim, ColourMap usual, const Style *style, Scale *scale);

/* The scalar at `at`, or the norm of the components that lie along the array's axes from `axis` on. */
double magnitude_at(const Array *array, const char *at, uint32_t axis);
