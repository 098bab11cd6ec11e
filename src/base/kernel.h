/* The reconstruction kernels: even piecewise polynomials. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_SUPPORT = 3, MAX_TAPS = 2 * MAX_SUPPORT, MAX_DEGREE = 6 };

typedef struct {
    const char *name;
    int continuity;
    int support; /* zero from this distance on */
    int denominator;
    int pieces[MAX_SUPPORT][MAX_DEGREE + 1]; /* on [n, n+1): numerators of the coefficients of 1, x, x², ... */
    bool nearest;                            /* no polynomial: the nearest sample has weight 1 */
} Kernel;

extern const Kernel kernels[];
extern const int kernel_count;

/* The weight of a tap (0 is the first of 2·support) in the derivative of that order,
 * as a polynomial in the fractional part of the position. */
void kernel_tap_polynomial(const Kernel *kernel, int order, int tap, double coefficients[MAX_DEGREE + 1]);
double kernel_tap_weight(const Kernel *kernel, int order, int tap, double fraction);

/* How a derivative along one axis follows from the samples' finite differences of the same order: it is a sum of them
 * with weights that add up to 1. */
typedef struct {
    double gain;     /* at least the sum of those weights' magnitudes */
    double norm;     /* at least the sum of the magnitudes of the samples' own weights */
    double rounding; /* the error of weighting and adding samples, in units of the largest sample's rounding */
} KernelBounds;

/* False if the derivative is no such sum. */
bool kernel_bounds(const Kernel *kernel, int order, KernelBounds *bounds);
