/** Continuous fields, made from images and from expressions on other fields, with no program to write.
 *
 *  The rules of diderot.h on failure and ownership hold here too. Any number of threads may share a field. */
#ifndef DIDEROT_FIELD_H
#define DIDEROT_FIELD_H

#include <diderot/diderot.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A function from world space to reals or tensors. It keeps the machine code that its probes need. */
typedef struct diderot_field diderot_field;

/** Reconstructs `image` with the kernel of that name, such as "bspln3". The image is retained, and copied only to be
 *  filtered. Its first `dim` axes are spatial; with 0, those of its affine, or else all but a file's components.
 *
 *  `settings` is NULL or a NULL-terminated list of:
 *  - "border=clamp", "border=wrap", "border=mirror" or "border=zero": what lies outside the image; clamp by default;
 *  - "prefilter": solve for the coefficients with which a B-spline passes through the samples;
 *  - "sigma=S": first smooth with a Gaussian of that standard deviation, in world units. */
DIDEROT_API diderot_status diderot_field_from_image(diderot_array *image, size_t dim, const char *kernel,
                                                    const char *const *settings, diderot_field **field);

/** A name that an expression may use. Exactly one of `field` and `value` is not NULL; both are retained. */
typedef struct diderot_binding {
    const char *name;
    diderot_field *field;
    diderot_array *value; /**< A real or a tensor. A new value needs no new machine code. */
    const void *reserved; /**< NULL. Later versions may let it point to more. */
} diderot_binding;

/** Makes the field that a Diderot expression such as "∇|∇F|•∇F" stands for. `options` is as for diderot_compile().
 *  Returns DIDEROT_ERR_COMPILE, with places in `expression`, if it is wrong or is no field.
 *
 *  The options are defaults for its probes, and for expressions that use it. */
DIDEROT_API diderot_status diderot_field_from_expression(const char *expression, size_t count,
                                                         const diderot_binding *bindings, const char *const *options,
                                                         diderot_field **field);

/** The number of spatial axes. */
DIDEROT_API size_t diderot_field_dim(const diderot_field *field);
/** The number of axes of a value, and their sizes. */
DIDEROT_API size_t diderot_field_rank(const diderot_field *field);
DIDEROT_API const int64_t *diderot_field_shape(const diderot_field *field);
/** The first image that the field is made of, whose grid is its natural one; NULL if it has none. It belongs to the
 *  field. */
DIDEROT_API diderot_array *diderot_field_image(const diderot_field *field);

/** Evaluates the field at world positions. The last axis of `points` has the field's `dim` coordinates; `values` has
 *  its other axes, and then the field's shape. In one dimension the points may also lack that last axis. `options` is
 *  as for diderot_compile(). */
DIDEROT_API diderot_status diderot_field_probe(diderot_field *field, diderot_array *points, const char *const *options,
                                               diderot_array **values);

/** Evaluates the field at every point of a grid with `dim` sizes in `shape`, and an affine as
 *  diderot_array_set_affine() takes it. A NULL `shape` stands for that of diderot_field_image(). With a NULL `affine`
 *  the grid reaches from that image's first sample to its last. The result is an image with the grid's affine, and with
 *  axis 0 fastest after the axes of a value. */
DIDEROT_API diderot_status diderot_field_resample(diderot_field *field, const int64_t *shape, const double *affine,
                                                  const char *const *options, diderot_array **image);

/** Adds a reference, for diderot_field_free() to drop, and returns `field`. */
DIDEROT_API diderot_field *diderot_field_retain(diderot_field *field);
DIDEROT_API void diderot_field_free(diderot_field *field);

#ifdef __cplusplus
}
#endif

#endif
