/* mip.diderot on gage. */
#include "common.h"

int main(int argc, char **argv)
{
    (void)argc;
    const Nrrd *vol = image_input(argv, "-vol");
    const Camera camera = camera_input(argv, (Camera){{116, -500, 124},
                                                      {116, 128, 124},
                                                      {0, 0, 1},
                                                      .fov = 20,
                                                      .width = 360,
                                                      .height = 400,
                                                      .slab = 180,
                                                      .step = 0.5});
    const double background = real_input(argv, "-background", 0);

    const double start = seconds();
    const Field f = field_new(vol, gageKindScl, KERNELS(nrrdKernelTent), ITEMS(gageSclValue));
    const double *value = answer(&f, gageSclValue);
    const Vec eye = index_point(&f, camera.eye);
    float *image = allocate(camera.width * camera.height, sizeof *image);
    for (int n = 0; n < camera.width * camera.height; n++) {
        const Vec heading = index_vector(&f, camera_ray(&camera, n));
        double brightest = background;
        for (double t = camera.near; t <= camera.far; t += camera.step) {
            const Vec p = along(eye, t, heading);
            if (inside(&f, p)) {
                probe(&f, p);
                brightest = AIR_MAX(brightest, *value);
            }
        }
        image[n] = brightest;
    }
    report(start);
    save("brightest.nrrd", image, nrrdTypeFloat, SIZES(camera.width, camera.height));
}
