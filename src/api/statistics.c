/* The public face of statistics and histograms. */
#include "geometry/statistics.h"
#include "api/delivery.h"
#include "api/handles.h"
#include "api/source.h"
#include "base/mode.h"

typedef struct {
    SourceCall call;
    FieldSampler sampler;
    Values values;
} Reading;

/* Call source_call_end whatever this returns. */
static diderot_status begin(const diderot_source *source, const char *const *options, Reading *reading)
{
    diderot_status status = source_call_begin(source, options, &reading->call);
    if (!status && !source->field)
        status = require_cpu(&reading->call.chosen, "statistics and histograms of stored samples");
    reading->values =
        (Values){source->values, source->field ? &reading->sampler.sampler : NULL, reading->call.chosen.threads};
    if (status || source->values)
        return status;
    return source->field ? field_sampler(source->field, source->grid, reading->call.options, &reading->sampler)
                         : fail(DIDEROT_ERR_INPUT, "the mesh needs a value for each of its points");
}

diderot_status diderot_statistics(const diderot_source *source, const char *const *options, diderot_summary *summary)
{
    IN_OWN_MODE;
    REQUIRE(summary);
    REQUIRE(source);
    ENSURE_STACK(diderot_statistics, source, options, summary);
    Reading reading;
    diderot_status status = begin(source, options, &reading);
    if (!status)
        status = values_summary(&reading.values, summary);
    return source_call_end(&reading.call, status);
}

diderot_status diderot_histogram(const diderot_source *source, int64_t bins, const double *range,
                                 const char *const *options, diderot_array **counts, diderot_array **edges)
{
    IN_OWN_MODE;
    if (edges)
        *edges = NULL;
    REQUIRE(counts);
    *counts = NULL;
    REQUIRE(source);
    ENSURE_STACK(diderot_histogram, source, bins, range, options, counts, edges);
    Reading reading;
    Array *heights = NULL, *bounds = NULL;
    diderot_status status = begin(source, options, &reading);
    if (!status)
        status = values_histogram(&reading.values, bins, range, &heights, &bounds);
    status = source_call_end(&reading.call, status);
    return deliver_array(deliver_array(status, heights, counts), bounds, edges);
}
