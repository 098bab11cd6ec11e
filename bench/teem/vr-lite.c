/* vr-lite.diderot on gage. A second context gives the normal, only where there is material. */
#include "common.h"

int main(int argc, char **argv)
{
    (void)argc;
    const Nrrd *vol = image_input(argv, "-vol");
    const Camera camera = camera_input(argv, (Camera){{290, 330, 800},
                                                      {-4, -110, 755},
                                                      {0, 0, 1},
                                                      .fov = 18,
                                                      .width = 400,
                                                      .height = 320,
                                                      .slab = 125,
                                                      .step = 0.5});
    const double lo = real_input(argv, "-lo", 350), hi = real_input(argv, "-hi", 750);
    const double unit = real_input(argv, "-unit", 1);

    const double start = seconds();
    const Field f = field_new(vol, gageKindScl, KERNELS(nrrdKernelBSpline3), ITEMS(gageSclValue));
    const Field slope =
        field_new(vol, gageKindScl, KERNELS(nrrdKernelBSpline3, nrrdKernelBSpline3D), ITEMS(gageSclGradVec));
    const double *value = answer(&f, gageSclValue), *gradient = answer(&slope, gageSclGradVec);
    const Vec eye = index_point(&f, camera.eye);
    float *image = allocate(camera.width * camera.height, 4 * sizeof *image);
    for (int n = 0; n < camera.width * camera.height; n++) {
        const Vec dir = camera_ray(&camera, n), heading = index_vector(&f, dir);
        const Vec halfway = normalize(sub(camera.to_light, dir));
        Vec rgb = {0, 0, 0};
        double transp = 1;
        for (double t = camera.near; t <= camera.far && transp >= 0.01; t += camera.step) {
            const Vec p = along(eye, t, heading);
            if (!inside(&f, p))
                continue;
            probe(&f, p);
            if (*value <= lo)
                continue;
            probe(&slope, p);
            const double density = AIR_MIN(1, (*value - lo) / (hi - lo));
            const double alpha = 1 - pow(1 - 0.95 * density, camera.step / unit);
            const Vec normal = scale(-1, normalize(vec(gradient)));
            const Vec tissue = lerp((Vec){0.9, 0.55, 0.4}, (Vec){1, 0.97, 0.88}, density);
            const double diffuse = AIR_MAX(0, dot(normal, camera.to_light));
            const double specular = airIntPow(AIR_MAX(0, dot(normal, halfway)), 40);
            rgb =
                along(rgb, transp * alpha, along(scale(0.15 + 0.75 * diffuse, tissue), 0.3 * specular, (Vec){1, 1, 1}));
            transp *= 1 - alpha;
        }
        *store(image + 4 * n, rgb) = 1 - transp;
    }
    report(start);
    save("rgba.nrrd", image, nrrdTypeFloat, SIZES(4, camera.width, camera.height));
}
