/** Statistics and histograms of all the samples of a source.
 *
 *  The rules of diderot.h on failure and ownership hold here too. A field must be scalar, and its values are never all
 *  stored. `options` is as for diderot_compile(). No result depends on the number of threads. */
#ifndef DIDEROT_STATISTICS_H
#define DIDEROT_STATISTICS_H

#include <diderot/source.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Only finite values count. With none, the four reals are NaN. */
typedef struct diderot_summary {
    int64_t count;
    int64_t not_finite; /**< NaN and infinities. */
    double min, max, mean;
    double variance;      /**< The mean squared distance from the mean. */
    int64_t reserved[10]; /**< Zeroed. Later versions may put fields here. */
} diderot_summary;

DIDEROT_API diderot_status diderot_statistics(const diderot_source *source, const char *const *options,
                                              diderot_summary *summary);

/** Counts the values in `bins` equal bins from `range[0]` to `range[1]`. A NULL `range` spans the finite values. A bin
 *  includes its lower edge, and the last its upper edge too. `counts` is DIDEROT_INT64. Unless `edges` is NULL it gets
 *  the `bins + 1` edges. */
DIDEROT_API diderot_status diderot_histogram(const diderot_source *source, int64_t bins, const double *range,
                                             const char *const *options, diderot_array **counts, diderot_array **edges);

#ifdef __cplusplus
}
#endif

#endif
