/* What the Teem versions share: options, vectors, gage contexts, the camera, timing and output.
 * Each program takes its Diderot twin's inputs under the same names and writes the same files. */
#ifndef COMMON_H
#define COMMON_H

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <teem/gage.h>

typedef struct {
    double x, y, z;
} Vec;

static inline Vec vec(const double *v) { return (Vec){v[0], v[1], v[2]}; }
static inline Vec add(Vec a, Vec b) { return (Vec){a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vec sub(Vec a, Vec b) { return (Vec){a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Vec scale(double s, Vec a) { return (Vec){s * a.x, s * a.y, s * a.z}; }
static inline Vec along(Vec a, double s, Vec b) { return add(a, scale(s, b)); }
static inline Vec lerp(Vec a, Vec b, double t) { return along(a, t, sub(b, a)); }
static inline Vec modulate(Vec a, Vec b) { return (Vec){a.x * b.x, a.y * b.y, a.z * b.z}; }
static inline Vec cross(Vec a, Vec b)
{
    return (Vec){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
static inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline double length(Vec a) { return sqrt(dot(a, a)); }
static inline Vec normalize(Vec a) { return scale(1 / length(a), a); }
static inline Vec apply(const double m[9], Vec a)
{
    return (Vec){dot(vec(m), a), dot(vec(m + 3), a), dot(vec(m + 6), a)};
}
static inline double clamp(double lo, double hi, double x) { return AIR_CLAMP(lo, x, hi); }

static inline void require(bool ok, const char *problem)
{
    if (!ok) {
        fprintf(stderr, "error: %s\n", problem);
        exit(1);
    }
}

/* Takes a Teem call's status and the library that holds its message. */
static inline void check(int status, const char *library) { require(!status, status ? biffGetDone(library) : ""); }

/* The `count` words after `name` on the command line, or NULL. */
static inline char **option(char **argv, const char *name, int count)
{
    while (*argv && strcmp(*argv, name) != 0)
        argv++;
    for (int i = 1; *argv && i <= count; i++)
        require(argv[i], "an option lacks a value");
    return *argv ? argv + 1 : NULL;
}

static inline double real_input(char **argv, const char *name, double fallback)
{
    char **words = option(argv, name, 1);
    return words ? strtod(words[0], NULL) : fallback;
}

static inline Vec vec_input(char **argv, const char *name, Vec fallback)
{
    char **words = option(argv, name, 3);
    return words ? (Vec){strtod(words[0], NULL), strtod(words[1], NULL), strtod(words[2], NULL)} : fallback;
}

static inline Nrrd *image_input(char **argv, const char *name)
{
    char **words = option(argv, name, 1);
    require(words, "an image input is not set");
    Nrrd *image = nrrdNew();
    check(nrrdLoad(image, words[0], NULL), NRRD);
    return image;
}

/* A gage context on one volume. Probes are made in index space, which spares gage a transform. */
typedef struct {
    gageContext *context;
    gagePerVolume *volume;
    double first; /* Diderot's `inside` holds strictly between `first` and `last`. */
    Vec last;
} Field;

/* `kernels` is the kernel and the derivatives that the query needs; `items` ends with 0. */
static inline Field field_new(const Nrrd *image, const gageKind *kind, const NrrdKernel *const kernels[3],
                              const int *items)
{
    const int slots[3] = {gageKernel00, gageKernel11, gageKernel22};
    const double unit_scale[NRRD_KERNEL_PARMS_NUM] = {1};
    const double support = kernels[0]->support(unit_scale);
    gageContext *context = gageContextNew();
    gageParmSet(context, gageParmRenormalize, AIR_FALSE);
    gageParmSet(context, gageParmGenerateErrStr, AIR_FALSE);
    gagePerVolume *volume = gagePerVolumeNew(context, image, kind);
    check(!volume || gagePerVolumeAttach(context, volume), GAGE);
    for (int i = 0; i < 3 && kernels[i]; i++)
        check(gageKernelSet(context, slots[i], kernels[i], unit_scale), GAGE);
    for (; *items; items++)
        check(gageQueryItemOn(context, volume, *items), GAGE);
    check(gageUpdate(context), GAGE);
    const unsigned *size = context->shape->size;
    return (Field){context, volume, support - 1, {size[0] - support, size[1] - support, size[2] - support}};
}

#define KERNELS(...)                                                                                                   \
    (const NrrdKernel *const[3]) { __VA_ARGS__ }
#define ITEMS(...) (const int[]){__VA_ARGS__, 0}

static inline const double *answer(const Field *f, int item) { return gageAnswerPointer(f->context, f->volume, item); }
static inline void probe(const Field *f, Vec p) { gageProbe(f->context, p.x, p.y, p.z); }
static inline Vec index_vector(const Field *f, Vec v) { return apply(f->context->shape->ItoWSubInv, v); }

static inline Vec index_point(const Field *f, Vec p)
{
    const double *m = f->context->shape->WtoI;
    return add(index_vector(f, p), (Vec){m[3], m[7], m[11]});
}

static inline bool inside(const Field *f, Vec p)
{
    return p.x > f->first && p.x < f->last.x && p.y > f->first && p.y < f->last.y && p.z > f->first && p.z < f->last.z;
}

/* The centre of cell number `n` when a box is cut into res^3 cells, x fastest. */
static inline Vec seed_in_box(Vec lo, Vec hi, int res, int n)
{
    const Vec cell = {n % res + 0.5, n / res % res + 0.5, n / res / res + 0.5};
    return along(lo, 1.0 / res, modulate(sub(hi, lo), cell));
}

typedef struct {
    Vec eye, at, up;
    double fov;
    int width, height;
    double slab, step;
    Vec ahead, right, down, to_light; /* From here on, camera_input() fills the fields. */
    double pixel, near, far;
} Camera;

static inline Camera camera_input(char **argv, Camera c)
{
    c.eye = vec_input(argv, "-eye", c.eye);
    c.at = vec_input(argv, "-at", c.at);
    c.up = vec_input(argv, "-up", c.up);
    c.fov = real_input(argv, "-fov", c.fov);
    c.width = real_input(argv, "-width", c.width);
    c.height = real_input(argv, "-height", c.height);
    c.slab = real_input(argv, "-slab", c.slab);
    c.step = real_input(argv, "-step", c.step);
    c.ahead = normalize(sub(c.at, c.eye));
    c.right = normalize(cross(c.ahead, c.up));
    c.down = cross(c.ahead, c.right);
    c.to_light = scale(-1, normalize(along(along(c.ahead, 0.6, c.right), 0.8, c.down)));
    c.pixel = 2 * tan(c.fov * AIR_PI / 360) / c.height;
    c.near = length(sub(c.at, c.eye)) - c.slab;
    c.far = c.near + 2 * c.slab;
    return c;
}

/* The direction of the ray through pixel number `n`, in world space. */
static inline Vec camera_ray(const Camera *c, int n)
{
    const double u = n % c->width + 0.5 - c->width / 2.0, v = n / c->width + 0.5 - c->height / 2.0;
    return normalize(along(along(c->ahead, c->pixel * u, c->right), c->pixel * v, c->down));
}

static inline float *store(float *out, Vec v)
{
    ELL_3V_SET_TT(out, float, v.x, v.y, v.z);
    return out + 3;
}

static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    require(memory, "out of memory");
    return memory;
}

/* CPU time, so that other load on the machine does not slow the baseline. */
static inline double seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }
static inline void report(double start) { printf("%.4f\n", seconds() - start); }

/* `sizes` runs from the fastest axis and ends with 0. */
static inline void save(const char *path, void *data, int type, const size_t *sizes)
{
    unsigned dimension = 0;
    while (sizes[dimension])
        dimension++;
    Nrrd *array = nrrdNew();
    check(nrrdWrap_nva(array, data, type, dimension, sizes) || nrrdSave(path, array, NULL), NRRD);
    nrrdNix(array);
}

#define SIZES(...) (const size_t[]){__VA_ARGS__, 0}

#endif
