/* lic2d.diderot on gage. Gage convolves only volumes, so the flow is extruded along z.
 * It cannot tile an image, so the noise is interpolated directly, which is also quicker. */
#include "common.h"

/* Four equal slices, with z = 0 between the middle two: a probe whose samples all lie within the
 * volume takes gage's quick path. */
static Nrrd *as_volume(const Nrrd *plane)
{
    Nrrd *slice = nrrdNew(), *volume = nrrdNew();
    const ptrdiff_t first[4] = {0}, last[4] = {1, plane->axis[1].size - 1, plane->axis[2].size - 1, 3};
    check(nrrdAxesInsert(slice, plane, 3) || nrrdPad_nva(volume, slice, first, last, nrrdBoundaryBleed, 0), NRRD);
    nrrdNuke(slice);
    volume->spaceDim = 3;
    volume->axis[3].kind = nrrdKindSpace;
    ELL_3V_SET(volume->axis[3].spaceDirection, 0, 0, 1);
    volume->axis[1].spaceDirection[2] = volume->axis[2].spaceDirection[2] = 0;
    ELL_3V_SET(volume->spaceOrigin, plane->spaceOrigin[0], plane->spaceOrigin[1], -1.5);
    return volume;
}

static inline double noise_at(const Nrrd *noise, Vec p)
{
    const int width = noise->axis[0].size, height = noise->axis[1].size;
    const double x = floor(p.x), y = floor(p.y);
    const int left = (int)x & (width - 1), right = (left + 1) & (width - 1);
    const float *below = (float *)noise->data + width * ((int)y & (height - 1));
    const float *above = (float *)noise->data + width * (((int)y + 1) & (height - 1));
    return AIR_LERP(p.y - y, AIR_LERP(p.x - x, below[left], below[right]),
                    AIR_LERP(p.x - x, above[left], above[right]));
}

static inline Vec velocity(const Field *f, const double *vector, Vec x)
{
    probe(f, index_point(f, x));
    return (Vec){vector[0], vector[1], 0};
}

static Vec advance(const Field *f, const double *vector, Vec x, double h)
{
    const Vec mid = along(x, 0.5 * h, normalize(velocity(f, vector, x)));
    if (!inside(f, index_point(f, mid)))
        return x;
    const Vec next = along(x, h, normalize(velocity(f, vector, mid)));
    return inside(f, index_point(f, next)) ? next : x;
}

static Vec corner_input(char **argv, const char *name, Vec fallback)
{
    char **words = option(argv, name, 2);
    return words ? (Vec){strtod(words[0], NULL), strtod(words[1], NULL), 0} : fallback;
}

int main(int argc, char **argv)
{
    (void)argc;
    const Nrrd *flow = as_volume(image_input(argv, "-flow")), *noise = image_input(argv, "-noise");
    require(noise->type == nrrdTypeFloat && noise->dim == 2 && __builtin_popcountl(nrrdElementNumber(noise)) == 1,
            "the noise must be a float image whose sizes are powers of two");
    const Vec lo = corner_input(argv, "-lo", (Vec){-3, -3.7, 0}), hi = corner_input(argv, "-hi", (Vec){19.2, 3.7, 0});
    const int width = real_input(argv, "-width", 840), height = real_input(argv, "-height", 280);
    const double grain = real_input(argv, "-grain", 0.03), step = real_input(argv, "-step", 0.015);
    const int steps = real_input(argv, "-steps", 40);
    const double vmax = real_input(argv, "-vmax", 1);

    const double start = seconds();
    const Field f = field_new(flow, gageKind2Vec, KERNELS(nrrdKernelCatmullRom), ITEMS(gage2VecVector));
    const double *vector = answer(&f, gage2VecVector);
    float *image = allocate(width * height, sizeof *image);
    for (int n = 0; n < width * height; n++) {
        const Vec seed =
            add(lo, modulate(sub(hi, lo), (Vec){(n % width + 0.5) / width, (n / width + 0.5) / height, 0}));
        if (!inside(&f, index_point(&f, seed)))
            continue;
        const double contrast = 4 * sqrt(fmin(1, length(velocity(&f, vector, seed)) / vmax));
        double sum = noise_at(noise, scale(1 / grain, seed));
        /* One direction at a time, so that gage keeps its cached samples between steps. */
        for (int sign = 1; sign >= -1; sign -= 2) {
            Vec x = seed;
            for (int i = 0; i < steps; i++) {
                x = advance(&f, vector, x, sign * step);
                sum += noise_at(noise, scale(1 / grain, x));
            }
        }
        image[n] = 0.5 + contrast * (sum / (2 * steps + 1) - 0.5);
    }
    report(start);
    save("grey.nrrd", image, nrrdTypeFloat, SIZES(width, height));
}
