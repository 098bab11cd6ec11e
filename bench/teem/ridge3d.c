/* ridge3d.diderot on gage. A second context gives the value, only where a particle has converged. */
#include "common.h"

static double climb(double slope, double bend, double stride)
{
    return slope / AIR_MAX(-bend, fabs(slope) / stride + 1e-6);
}

int main(int argc, char **argv)
{
    (void)argc;
    const Nrrd *vol = image_input(argv, "-vol");
    const Vec lo = vec_input(argv, "-lo", (Vec){40, 40, 20}), hi = vec_input(argv, "-hi", (Vec){220, 220, 230});
    const int res = real_input(argv, "-res", 80), steps = real_input(argv, "-steps", 30);
    const double least = real_input(argv, "-fmin", 60), strength = real_input(argv, "-strength", 5);
    const double stride = real_input(argv, "-stride", 1), eps = real_input(argv, "-eps", 0.01);

    const double start = seconds();
    const NrrdKernel *const kernels[3] = {nrrdKernelBSpline3, nrrdKernelBSpline3D, nrrdKernelBSpline3DD};
    const Field f = field_new(vol, gageKindScl, kernels, ITEMS(gageSclGradVec, gageSclHessian));
    const Field height = field_new(vol, gageKindScl, kernels, ITEMS(gageSclValue));
    const double *gradient = answer(&f, gageSclGradVec), *hessian = answer(&f, gageSclHessian);
    const double *value = answer(&height, gageSclValue);
    float *points = allocate(res * res * res, 3 * sizeof *points);
    size_t count = 0;
    for (int seed = 0; seed < res * res * res; seed++) {
        Vec pos = seed_in_box(lo, hi, res, seed);
        for (int n = 0; n < steps; n++) {
            const Vec p = index_point(&f, pos);
            if (!inside(&f, p))
                break;
            probe(&f, p);
            double evals[3], evecs[9];
            ell_3m_eigensolve_d(evals, evecs, hessian, AIR_FALSE);
            const Vec g = vec(gradient), e1 = vec(evecs + 3), e2 = vec(evecs + 6);
            const Vec move =
                along(scale(climb(dot(g, e1), evals[1], stride), e1), climb(dot(g, e2), evals[2], stride), e2);
            if (length(move) < eps) {
                if (-evals[1] > strength) {
                    probe(&height, p);
                    if (*value > least)
                        store(points + 3 * count++, pos);
                }
                break;
            }
            pos = add(pos, move);
        }
    }
    report(start);
    require(count > 0, "no particle reached a ridge");
    save("pos.nrrd", points, nrrdTypeFloat, SIZES(3, count));
}
