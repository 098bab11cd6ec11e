/* illust-vr.diderot on gage. Opacity needs the value and gradient at every sample; a second
 * context gives the curvatures, only within the shell. */
#include "common.h"

static Vec paint(double k1, double k2, double kmax)
{
    const Vec c = lerp((Vec){0.85, 0.72, 0.5}, (Vec){1, 1, 0.95}, clamp(0, 1, k1 / kmax));
    return lerp(c, (Vec){0.35, 0.1, 0.1}, clamp(0, 1, -k2 / kmax));
}

int main(int argc, char **argv)
{
    (void)argc;
    const Nrrd *vol = image_input(argv, "-vol");
    const Camera camera = camera_input(argv, (Camera){{-300, 320, 800},
                                                      {-2, -116, 757},
                                                      {0, 0, 1},
                                                      .fov = 19,
                                                      .width = 400,
                                                      .height = 320,
                                                      .slab = 125,
                                                      .step = 0.5});
    const double iso = real_input(argv, "-iso", 450), thick = real_input(argv, "-thick", 0.5);
    const double kmax = real_input(argv, "-kmax", 0.3), ink = real_input(argv, "-ink", 1.5);

    const double start = seconds();
    const NrrdKernel *const kernels[3] = {nrrdKernelBSpline3, nrrdKernelBSpline3D, nrrdKernelBSpline3DD};
    const Field f = field_new(vol, gageKindScl, kernels, ITEMS(gageSclValue, gageSclGradVec));
    const Field shape = field_new(vol, gageKindScl, kernels, ITEMS(gageSclGeomTens, gageSclK1, gageSclK2));
    const double *value = answer(&f, gageSclValue), *gradient = answer(&f, gageSclGradVec);
    const double *geometry = answer(&shape, gageSclGeomTens);
    const double *k1 = answer(&shape, gageSclK1), *k2 = answer(&shape, gageSclK2);
    const Vec eye = index_point(&f, camera.eye);
    float *image = allocate(camera.width * camera.height, 4 * sizeof *image);
    for (int n = 0; n < camera.width * camera.height; n++) {
        const Vec dir = camera_ray(&camera, n), heading = index_vector(&f, dir);
        Vec rgb = {0, 0, 0};
        double transp = 1;
        for (double t = camera.near; t <= camera.far && transp >= 0.01; t += camera.step) {
            const Vec p = along(eye, t, heading);
            if (!inside(&f, p))
                continue;
            probe(&f, p);
            const double away = fabs(*value - iso) / (length(vec(gradient)) + 0.001);
            if (away >= thick)
                continue;
            probe(&shape, p);
            const double alpha = 1 - pow(away / thick, 4 * camera.step / thick);
            const Vec normal = scale(-1, normalize(vec(gradient)));
            const double facing = dot(normal, dir);
            const double kview = dot(dir, apply(geometry, dir)) / AIR_MAX(0.001, 1 - facing * facing);
            const double tk = clamp(0.02, 1, ink * kview);
            const double contour = clamp(0, 1, 4 * (fabs(facing) - sqrt(tk * (2 - tk))) + 1);
            const Vec gooch = lerp((Vec){0.25, 0.3, 0.5}, (Vec){1.05, 1, 0.9}, (1 + dot(normal, camera.to_light)) / 2);
            const double fog = AIR_AFFINE(camera.near, t, camera.far, 1.15, 0.65);
            rgb = along(rgb, transp * alpha * contour * fog, modulate(gooch, paint(*k1, *k2, kmax)));
            transp *= 1 - alpha;
        }
        *store(image + 4 * n, rgb) = 1 - transp;
    }
    report(start);
    save("rgba.nrrd", image, nrrdTypeFloat, SIZES(4, camera.width, camera.height));
}
