/* The public face of statistics and histograms. */
#include "geometry/statistics.h"
#include "api/delivery.h"
#include "api/handles.h"
#include "api/operators.h"

/* `values` may point into `source`. */
static diderot_status choose_values(const Array *array, diderot_field *field, const char *const *options,
                                    FieldSampler *source, Values *values)
{
    OperatorOptions chosen;
    const diderot_status status = operator_options(options, &chosen);
    *values = (Values){array, field ? &source->sampler : NULL, chosen.threads};
    return status || !field ? status : field_sampler(field, array, options, source);
}

diderot_status diderot_statistics(diderot_array *array, diderot_field *field, const char *const *options,
                                  diderot_summary *summary)
{
    REQUIRE(summary);
    if (!field)
        REQUIRE(array);
    FieldSampler source;
    Values values;
    const diderot_status status = choose_values(array, field, options, &source, &values);
    return status ? status : values_summary(&values, summary);
}

diderot_status diderot_histogram(diderot_array *array, diderot_field *field, int64_t bins, const double *range,
                                 const char *const *options, diderot_array **counts, diderot_array **edges)
{
    if (edges)
        *edges = NULL;
    REQUIRE(counts);
    *counts = NULL;
    if (!field)
        REQUIRE(array);
    FieldSampler source;
    Values values;
    Array *heights = NULL, *bounds = NULL;
    diderot_status status = choose_values(array, field, options, &source, &values);
    if (!status)
        status = values_histogram(&values, bins, range, &heights, &bounds);
    return deliver_array(deliver_array(status, heights, counts), bounds, edges);
}
