#include "base/kernel.h"

#include <math.h>

#include "base/arena.h"

#define TENT .support = 1, .denominator = 1, .pieces = {{1, -1}}
#define CATMULL_ROM .support = 2, .denominator = 2, .pieces = {{2, 0, -5, 3}, {4, -8, 5, -1}}

const Kernel kernels[] = {
    {"tent", 0, TENT},
    {"c1tent", 1, TENT},
    {"c2tent", 2, TENT},
    {"ctmr", 1, CATMULL_ROM},
    {"c2ctmr", 2, CATMULL_ROM},
    {"bspln3", 2, .support = 2, .denominator = 6, .pieces = {{4, 0, -6, 3}, {8, -12, 6, -1}}},
    {"bspln5", 4, .support = 3, .denominator = 120,
     .pieces = {{66, 0, -60, 0, 30, -10}, {51, 75, -210, 150, -45, 5}, {243, -405, 270, -90, 15, -1}}},
    {"c4hexic", 4, .support = 3, .denominator = 480,
     .pieces = {{414, 0, -690, 0, 570, -280, 30},
                {9, 2100, -5115, 4800, -2205, 500, -45},
                {4617, -11340, 11205, -5760, 1635, -244, 15}}},
    {"nearest", 0, .support = 1, .denominator = 1, .nearest = true},
};
const int kernel_count = COUNT_OF(kernels);

/* Works in integers, so that weights which vanish at a sample are exactly zero there. */
void kernel_tap_polynomial(const Kernel *kernel, int order, int tap, double coefficients[MAX_DEGREE + 1])
{
    const int shift = kernel->support - 1 - tap; /* the kernel's argument is fraction + shift */
    const bool mirrored = shift < 0;
    int64_t c[MAX_DEGREE + 1];
    for (int power = 0; power <= MAX_DEGREE; power++) {
        const int64_t numerator = kernel->pieces[mirrored ? -shift - 1 : shift][power];
        c[power] = mirrored && power % 2 ? -numerator : numerator;
    }
    for (int done = 0; done < MAX_DEGREE; done++) /* Taylor shift */
        for (int power = MAX_DEGREE - 1; power >= done; power--)
            c[power] += shift * c[power + 1];
    for (int power = 0; power <= MAX_DEGREE; power++) {
        int64_t numerator = power + order <= MAX_DEGREE ? c[power + order] : 0;
        for (int i = 1; numerator && i <= order; i++)
            numerator *= power + i;
        coefficients[power] = (double)numerator / kernel->denominator;
    }
}

static double evaluate(const double coefficients[MAX_DEGREE + 1], double x)
{
    double value = 0;
    for (int power = MAX_DEGREE; power >= 0; power--)
        value = value * x + coefficients[power];
    return value;
}

double kernel_tap_weight(const Kernel *kernel, int order, int tap, double fraction)
{
    if (kernel->nearest)
        return order == 0 && tap == (fraction >= 0.5);
    double coefficients[MAX_DEGREE + 1];
    kernel_tap_polynomial(kernel, order, tap, coefficients);
    return evaluate(coefficients, fraction);
}

/* The greatest sum of magnitudes on [0, 1]. A sum of magnitudes has no upward corners, so between two points of the
 * search it rises by no more than its curvature allows. */
static double greatest_norm(double polynomials[][MAX_DEGREE + 1], int count)
{
    enum { POINTS = 64 };
    double greatest = 0, curvature = 0;
    for (int point = 0; point <= POINTS; point++) {
        double norm = 0;
        for (int i = 0; i < count; i++)
            norm += fabs(evaluate(polynomials[i], (double)point / POINTS));
        greatest = fmax(greatest, norm);
    }
    for (int i = 0; i < count; i++)
        for (int power = 2; power <= MAX_DEGREE; power++)
            curvature += power * (power - 1) * fabs(polynomials[i][power]);
    return greatest + curvature / (8 * POINTS * POINTS);
}

bool kernel_bounds(const Kernel *kernel, int order, KernelBounds *bounds)
{
    int count = 2 * kernel->support;
    *bounds = (KernelBounds){1, 1, count};
    if (kernel->nearest || order >= count)
        return order == 0;
    double weights[MAX_TAPS][MAX_DEGREE + 1];
    for (int tap = 0; tap < count; tap++) {
        kernel_tap_polynomial(kernel, order, tap, weights[tap]);
        for (int power = 0; power <= MAX_DEGREE; power++)
            bounds->rounding += (2 * power + 1 + count) * fabs(weights[tap][power]);
    }
    bounds->norm = greatest_norm(weights, count);
    /* Summation by parts: a difference is weighted by minus the sum of the weights up to it. One more round gives the
     * total, which must be 1, while each round before must leave nothing over. */
    for (int round = 0; round <= order; round++, count--) {
        if (round == order)
            bounds->gain = greatest_norm(weights, count);
        for (int power = 0; power <= MAX_DEGREE; power++) {
            double total = 0;
            for (int tap = 0; tap < count; tap++) {
                total += weights[tap][power];
                weights[tap][power] = -total;
            }
            if (fabs(total - (round == order && power == 0)) > 1e-9)
                return false;
        }
    }
    return true;
}
