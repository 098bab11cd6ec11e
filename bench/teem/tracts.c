/* tracts.diderot on gage's tensor kind, which stores the six distinct components and a confidence.
 * The probe that ends one step serves both its anisotropy test and the start of the next. */
#include "common.h"

#include <teem/ten.h>

typedef struct {
    Field field;
    const double *tensor, *anisotropy;
    double fa_stop, step;
    int steps, every;
} Tracker;

static bool visit(const Tracker *t, Vec x)
{
    const Vec p = index_point(&t->field, x);
    if (!inside(&t->field, p))
        return false;
    probe(&t->field, p);
    return true;
}

/* The fibre direction at the last position visited, with its sign chosen to agree with `dir`. */
static Vec fibre(const Tracker *t, Vec dir)
{
    double matrix[9], evals[3], evecs[9];
    TEN_T2M(matrix, t->tensor);
    ELL_3M_SCALE(matrix, 1000, matrix);
    ell_3m_eigensolve_d(evals, evecs, matrix, AIR_FALSE);
    return scale(dot(vec(evecs), dir) >= 0 ? 1 : -1, vec(evecs));
}

/* Traces half a tract. Returns its steps, and stores every `every`-th position at vertex[sign], vertex[2 sign], ... */
static int trace(const Tracker *t, Vec x, Vec dir, Vec *vertex, int sign)
{
    Vec here = dir;
    int n = 0;
    while (n < t->steps && visit(t, along(x, 0.5 * t->step, here))) {
        const Vec next = fibre(t, dir);
        x = along(x, t->step, next);
        if (!(dot(next, dir) > 0.95 && visit(t, x) && *t->anisotropy > t->fa_stop))
            break;
        dir = next;
        here = fibre(t, dir);
        if (++n % t->every == 0)
            vertex[sign * (n / t->every)] = x;
    }
    return n;
}

int main(int argc, char **argv)
{
    (void)argc;
    Nrrd *dti = nrrdNew();
    check(tenShrink(dti, NULL, image_input(argv, "-dti")), TEN);
    const Vec lo = vec_input(argv, "-lo", (Vec){-60, -100, -130}), hi = vec_input(argv, "-hi", (Vec){60, 100, 30});
    const int res = real_input(argv, "-res", 50);
    const double fa_seed = real_input(argv, "-faSeed", 0.3), shortest = real_input(argv, "-shortest", 80);
    Tracker t = {.fa_stop = real_input(argv, "-faStop", 0.15),
                 .step = real_input(argv, "-step", 0.25),
                 .steps = real_input(argv, "-steps", 600),
                 .every = real_input(argv, "-every", 12)};

    const double start = seconds();
    t.field = field_new(dti, tenGageKind, KERNELS(nrrdKernelCatmullRom), ITEMS(tenGageTensor, tenGageFA));
    t.tensor = answer(&t.field, tenGageTensor);
    t.anisotropy = answer(&t.field, tenGageFA);
    const size_t seeds = res * res * res, half = t.steps / t.every;
    Vec *middle = (Vec *)allocate(2 * half + 1, sizeof *middle) + half;
    float *vertices = allocate(seeds * (2 * half + 1), 3 * sizeof *vertices);
    int (*spans)[2] = allocate(seeds, sizeof *spans);
    size_t tracts = 0, count = 0;
    for (size_t seed = 0; seed < seeds; seed++) {
        *middle = seed_in_box(lo, hi, res, seed);
        if (!visit(&t, *middle) || *t.anisotropy < fa_seed)
            continue;
        const Vec first = fibre(&t, (Vec){0.3, 0.5, 0.8});
        const int fore = trace(&t, *middle, first, middle, 1), back = trace(&t, *middle, scale(-1, first), middle, -1);
        if ((fore + back) * t.step < shortest)
            continue;
        spans[tracts][0] = count;
        spans[tracts++][1] = back / t.every + 1 + fore / t.every;
        for (int i = -back / t.every; i <= fore / t.every; i++)
            store(vertices + 3 * count++, middle[i]);
    }
    report(start);
    require(tracts > 0, "no tract is long enough");
    save("path-len.nrrd", spans, nrrdTypeInt, SIZES(2, tracts));
    save("path-data.nrrd", vertices, nrrdTypeFloat, SIZES(3, count));
}
