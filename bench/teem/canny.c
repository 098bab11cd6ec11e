/* canny.diderot on gage. Gage gives the gradient at every sample, but has no third derivatives.
 * Where the gradient is strong, the samples that it has just cached are convolved again here. */
#include "common.h"

enum { TAPS = 6, ORDERS = 4 };

/* d[i][j][k] is the field differentiated i, j and k times along the index axes, for i + j + k <= 3. */
static void partials(const Field *f, Vec p, double d[ORDERS][ORDERS][ORDERS])
{
    const NrrdKernel *kernels[ORDERS] = {nrrdKernelC4Hexic, nrrdKernelC4HexicD, nrrdKernelC4HexicDD,
                                         nrrdKernelC4HexicDDD};
    const double unit_scale[NRRD_KERNEL_PARMS_NUM] = {1};
    const double fraction[3] = {p.x - floor(p.x), p.y - floor(p.y), p.z - floor(p.z)};
    double offsets[3 * TAPS], weights[ORDERS][3 * TAPS];
    for (int n = 0; n < 3 * TAPS; n++)
        offsets[n] = fraction[n / TAPS] + TAPS / 2 - 1 - n % TAPS;
    for (int order = 0; order < ORDERS; order++)
        kernels[order]->evalN_d(weights[order], offsets, 3 * TAPS, unit_scale);

    for (int k = 0; k < ORDERS; k++) {
        double plane[TAPS * TAPS] = {0};
        for (int z = 0; z < TAPS; z++)
            for (int n = 0; n < TAPS * TAPS; n++)
                plane[n] += weights[k][2 * TAPS + z] * f->volume->iv3[z * TAPS * TAPS + n];
        for (int j = 0; j + k < ORDERS; j++) {
            double row[TAPS] = {0};
            for (int y = 0; y < TAPS; y++)
                for (int x = 0; x < TAPS; x++)
                    row[x] += weights[j][TAPS + y] * plane[y * TAPS + x];
            for (int i = 0; i + j + k < ORDERS; i++) {
                d[i][j][k] = 0;
                for (int x = 0; x < TAPS; x++)
                    d[i][j][k] += weights[i][x] * row[x];
            }
        }
    }
}

/* The index-space Hessian of the partial derivative (i, j, k), times v. */
static inline Vec hessian_times(double d[ORDERS][ORDERS][ORDERS], int i, int j, int k, Vec v)
{
    const double xy = d[i + 1][j + 1][k], xz = d[i + 1][j][k + 1], yz = d[i][j + 1][k + 1];
    return apply((double[9]){d[i + 2][j][k], xy, xz, xy, d[i][j + 2][k], yz, xz, yz, d[i][j][k + 2]}, v);
}

typedef struct {
    double value, edge;
    Vec edge_gradient;
} Edge;

/* With unit normal n, Hessian H and third derivative T:
 * edge = n.H.n, and its gradient is T(n,n) + 2 H (H n - edge n) / strength. */
static Edge edge_at(const Field *f, Vec p, Vec normal, double strength)
{
    double d[ORDERS][ORDERS][ORDERS];
    partials(f, p, d);
    const double *to_world = f->context->shape->ItoWSubInvTransp;
    const Vec m = index_vector(f, normal), hn = apply(to_world, hessian_times(d, 0, 0, 0, m));
    const double edge = dot(normal, hn);
    const Vec tnn = {dot(m, hessian_times(d, 1, 0, 0, m)), dot(m, hessian_times(d, 0, 1, 0, m)),
                     dot(m, hessian_times(d, 0, 0, 1, m))};
    const Vec turn = hessian_times(d, 0, 0, 0, index_vector(f, along(hn, -edge, normal)));
    return (Edge){d[0][0][0], edge, apply(to_world, along(tnn, 2 / strength, turn))};
}

int main(int argc, char **argv)
{
    (void)argc;
    const Nrrd *vol = image_input(argv, "-vol");
    const Camera camera = camera_input(argv, (Camera){{-250, -250, 20},
                                                      {94, 104, 70},
                                                      {0, 0, -1},
                                                      .fov = 19.5,
                                                      .width = 320,
                                                      .height = 256,
                                                      .slab = 120,
                                                      .step = 0.5});
    const double gmin = real_input(argv, "-gmin", 120), thick = real_input(argv, "-thick", 0.75);
    const double lo = real_input(argv, "-lo", 300), hi = real_input(argv, "-hi", 2000);

    const double start = seconds();
    const Field f = field_new(vol, gageKindScl, KERNELS(nrrdKernelC4Hexic, nrrdKernelC4HexicD), ITEMS(gageSclGradVec));
    const double *gradient = answer(&f, gageSclGradVec);
    const Vec eye = index_point(&f, camera.eye), blue = {0.3, 0.55, 1}, white = {1, 1, 1}, orange = {1, 0.55, 0.15};
    float *image = allocate(camera.width * camera.height, 4 * sizeof *image);
    for (int n = 0; n < camera.width * camera.height; n++) {
        const Vec heading = index_vector(&f, camera_ray(&camera, n));
        Vec rgb = {0, 0, 0};
        double transp = 1;
        for (double t = camera.near; t <= camera.far && transp >= 0.01; t += camera.step) {
            const Vec p = along(eye, t, heading);
            if (!inside(&f, p))
                continue;
            probe(&f, p);
            const double strength = length(vec(gradient));
            if (strength <= gmin)
                continue;
            const Edge e = edge_at(&f, p, scale(1 / strength, vec(gradient)), strength);
            const double away = fabs(e.edge) / length(e.edge_gradient);
            if (away < thick && dot(e.edge_gradient, vec(gradient)) < 0) {
                const double alpha = 1 - pow(away / thick, 4 * camera.step / thick);
                const double u = clamp(0, 1, (e.value - lo) / (hi - lo));
                const Vec colour = u < 0.5 ? lerp(blue, white, 2 * u) : lerp(white, orange, 2 * u - 1);
                const double light = 0.2 + 0.8 * fabs(dot(normalize(e.edge_gradient), camera.to_light));
                rgb = along(rgb, transp * alpha * light, colour);
                transp *= 1 - alpha;
            }
        }
        *store(image + 4 * n, rgb) = 1 - transp;
    }
    report(start);
    save("rgba.nrrd", image, nrrdTypeFloat, SIZES(4, camera.width, camera.height));
}
