/* Both filters are separable, so they run along one axis after another, on several lines side by side. */
#include "image/filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "image/affine.h"
#include "image/lines.h"

/* A Gaussian is cut off at this many standard deviations. */
enum { GAUSSIAN_REACH = 4, WIDEST_SIGMA = 64 };
/* After this many samples the solver has forgotten its ends, to the last bit. */
enum { HORIZON = 48, SAMPLES_PER_RANGE = 1 << 15 };
static const double most_shear = 1e-4; /* the cosine of the angle between two axes */

static bool interpolates(const Kernel *kernel) { return kernel_tap_weight(kernel, 0, kernel->support - 1, 0) == 1; }

static bool solves(const Filter *filter) { return filter->spline && !interpolates(filter->spline); }

bool filter_is_idle(const Filter *filter) { return filter->sigma == 0 && !solves(filter); }

static double axis_product(const Array *image, uint32_t dim, uint32_t a, uint32_t b)
{
    const Affine affine = image->affine.dim ? image->affine : affine_identity(dim);
    double product = 0;
    for (uint32_t row = 0; row < dim; row++)
        product += affine.rows[row][a] * affine.rows[row][b];
    return product;
}

static double spacing(const Array *image, uint32_t dim, uint32_t axis)
{
    return sqrt(axis_product(image, dim, axis, axis));
}

diderot_status filter_check(const Filter *filter, const Array *image, uint32_t dim)
{
    double widest = WIDEST_SIGMA;
    for (uint32_t axis = 0; axis < dim; axis++)
        widest = fmax(widest, (double)image->shape[axis]);
    for (uint32_t a = 0; filter->sigma > 0 && a < dim; a++) {
        if (!(filter->sigma <= widest * spacing(image, dim, a)))
            return fail(DIDEROT_ERR_ARGUMENT, "sigma is %g samples along axis %u, which is more than the whole image",
                        filter->sigma / spacing(image, dim, a), a);
        for (uint32_t b = 0; b < a; b++) {
            const double cosine = axis_product(image, dim, a, b) / spacing(image, dim, a) / spacing(image, dim, b);
            if (fabs(cosine) > most_shear)
                return fail(DIDEROT_ERR_ARGUMENT,
                            "sigma needs axes at right angles, but axes %u and %u meet at %.2f degrees; resample the "
                            "image on an upright grid first",
                            b, a, acos(cosine) * 180 / M_PI);
        }
    }
    return DIDEROT_OK;
}

/* ---- The filter of one axis ---- */

static void fill_gaussian(double sigma, int64_t radius, double *weights)
{
    double total = weights[0] = 1;
    for (int64_t n = 1; n <= radius; n++) {
        weights[n] = exp(-0.5 * (double)n * (double)n / (sigma * sigma));
        total += 2 * weights[n];
    }
    for (int64_t n = 0; n <= radius; n++)
        weights[n] /= total;
}

/* Row `n` says that the kernel, over the coefficients with their border, gives sample `n`. The matrix has five bands
 * and a dominant diagonal, so it factors without pivoting. */
static void factor_spline(const Kernel *kernel, Border border, int64_t size, BandRow *rows)
{
    double weights[MAX_TAPS] = {0};
    for (int tap = 0; tap < 2 * kernel->support; tap++)
        weights[tap] = kernel_tap_weight(kernel, 0, tap, 0);
    for (int64_t n = 0; n < size; n++) {
        double band[5] = {0};
        for (int tap = 0; tap < 2 * kernel->support - 1; tap++) {
            const int64_t column = border_index(n + tap - (kernel->support - 1), size, border);
            if (column >= 0)
                band[column - n + 2] += weights[tap];
        }
        BandRow *row = &rows[n];
        *row = (BandRow){0};
        for (int back = n < 2 ? (int)n : 2; back >= 1; back--) {
            const BandRow *pivot = row - back;
            row->lower[back - 1] = band[2 - back] * pivot->inverse_diagonal;
            band[3 - back] -= row->lower[back - 1] * pivot->upper[0];
            band[4 - back] -= row->lower[back - 1] * pivot->upper[1];
        }
        row->inverse_diagonal = 1 / band[2];
        row->upper[0] = band[3];
        row->upper[1] = band[4];
    }
}

/* ---- Passes ---- */

typedef struct {
    const Array *from;
    Array *to;
    uint32_t axis;
    uint32_t order[ARRAY_MAX_AXES]; /* of all axes, from the fastest in `to` */
    LineFilter line;
    int64_t line_count;
    double *buffers; /* one for each thread */
    int64_t buffer_length;
} Pass;

static void find_line(const Pass *pass, int64_t number, const char **from, char **to)
{
    *from = pass->from->data;
    *to = pass->to->data;
    for (uint32_t level = 0; level < pass->to->rank; level++) {
        const uint32_t axis = pass->order[level];
        if (axis == pass->axis)
            continue;
        const int64_t index = number % pass->to->shape[axis];
        number /= pass->to->shape[axis];
        *from += index * pass->from->strides[axis];
        *to += index * pass->to->strides[axis];
    }
}

static void filter_range(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    const Pass *pass = data;
    for (int64_t first = begin; first < end; first += BUNDLE_LINES) {
        Bundle bundle = {
            .count = end - first < BUNDLE_LINES ? (int)(end - first) : BUNDLE_LINES,
            .from_sample = pass->from->sample,
            .to_sample = pass->to->sample,
            .from_stride = pass->from->strides[pass->axis],
            .to_stride = pass->to->strides[pass->axis],
        };
        for (int line = 0; line < bundle.count; line++)
            find_line(pass, first + line, &bundle.from[line], &bundle.to[line]);
        filter_bundle(&pass->line, &bundle, pass->buffers + (seat * pass->buffer_length));
    }
}

static diderot_status run_pass(const Filter *filter, double sigma, uint32_t threads, Pass *pass)
{
    const int64_t size = pass->to->shape[pass->axis], radius = (int64_t)((GAUSSIAN_REACH * sigma) + 0.5);
    const int64_t margin = solves(filter) && filter->border == BORDER_WRAP ? HORIZON : 0;
    pass->line = (LineFilter){size, margin, radius, filter->border};
    pass->line_count = array_sample_count(pass->to) / size;
    const int64_t grain = BUNDLE_LINES * (1 + (SAMPLES_PER_RANGE / BUNDLE_LINES / size));
    if (threads > 1 + (pass->line_count / grain))
        threads = (uint32_t)(1 + (pass->line_count / grain));
    pass->buffer_length =
        bundle_rows(&pass->line) * (pass->line_count < BUNDLE_LINES ? pass->line_count : BUNDLE_LINES);
    double *weights = memory_new(radius + 1, sizeof(double), "a Gaussian");
    BandRow *rows = solves(filter) ? memory_new(size + (2 * margin), sizeof *rows, "prefiltering") : NULL;
    pass->buffers = memory_new(threads * pass->buffer_length, sizeof(double), "filtering");
    diderot_status status = weights && pass->buffers && (rows || !solves(filter)) ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    if (!status) {
        fill_gaussian(sigma, radius, weights);
        if (rows)
            factor_spline(filter->spline, margin ? BORDER_ZERO : filter->border, size + (2 * margin), rows);
        pass->line.gaussian = weights;
        pass->line.factors = rows;
        status = parallel_for_long(pass->line_count, grain, threads, filter_range, pass);
    }
    memory_free(weights);
    memory_free(rows);
    memory_free(pass->buffers);
    return status;
}

/* Components come first, and then the spatial axes in the order in which they lie in the source. */
static void lay_out(uint32_t dim, Pass *pass)
{
    const uint32_t rank = pass->to->rank;
    for (uint32_t axis = dim; axis < rank; axis++)
        pass->order[rank - 1 - axis] = axis;
    uint32_t *spatial = pass->order + (rank - dim);
    for (uint32_t axis = 0; axis < dim; axis++) {
        uint32_t place = axis;
        for (; place && llabs(pass->from->strides[spatial[place - 1]]) > llabs(pass->from->strides[axis]); place--)
            spatial[place] = spatial[place - 1];
        spatial[place] = axis;
    }
    int64_t stride = sample_bytes(pass->to->sample);
    for (uint32_t level = 0; level < rank; stride *= pass->to->shape[pass->order[level++]])
        pass->to->strides[pass->order[level]] = stride;
}

diderot_status filter_image(const Filter *filter, const Array *image, uint32_t dim, SampleType sample, uint32_t threads,
                            Array **filtered)
{
    Pass pass = {image};
    diderot_status status = filter_check(filter, image, dim);
    if (!status)
        status = memory_check((double)array_sample_count(image) * sample_bytes(sample), "the filtered image");
    if (!status)
        status = array_new_alike(image, sample, image->shape, dim, &pass.to);
    if (status)
        return status;
    lay_out(dim, &pass);
    for (; pass.axis < dim && !status; pass.axis++, pass.from = pass.to)
        status = run_pass(filter, filter->sigma / spacing(image, dim, pass.axis), parallel_threads(threads), &pass);
    if (status)
        array_release(pass.to);
    else
        *filtered = pass.to;
    return status;
}
