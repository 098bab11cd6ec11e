#include "base/kernel.h"

#include <stdlib.h>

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

double kernel_tap_weight(const Kernel *kernel, int order, int tap, double fraction)
{
    if (kernel->nearest)
        return order == 0 && tap == (fraction >= 0.5);
    double coefficients[MAX_DEGREE + 1], weight = 0;
    kernel_tap_polynomial(kernel, order, tap, coefficients);
    for (int power = MAX_DEGREE; power >= 0; power--)
        weight = weight * fraction + coefficients[power];
    return weight;
}
