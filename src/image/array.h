/* Arrays of samples: what files load as, what hosts pass in, and what outputs come back as. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/module.h"
#include "base/options.h"

enum { ARRAY_MAX_AXES = 16, TENSOR_RANK_UNKNOWN = -1 };

/* What the axes before the tensor's stand for, which decides how the array is saved. */
typedef enum {
    ARRAY_IMAGE,      /* sample (i, j, k); a file has i fastest */
    ARRAY_GRID,       /* a grid's iterators in source order; a file has the last one fastest */
    ARRAY_COLLECTION, /* one axis of strands */
} ArrayRole;

/* World position = matrix · index + origin. */
typedef struct {
    uint32_t dim;                      /* 0 for none, which stands for the identity */
    double rows[MAX_DIM][MAX_DIM + 1]; /* a row of the matrix, with the origin in column MAX_DIM */
} Affine;

/* A change of basis for the components of vectors and matrices. */
typedef struct {
    double rows[3][3];
} Frame;

/* One dynamic sequence for each strand. The array itself holds all their elements, joined, along its axis 0. */
typedef struct {
    int64_t *offsets; /* NULL for a plain array; sequence n, in C order, is elements offsets[n] to offsets[n + 1] */
    int64_t count;    /* of sequences; `offsets` has one more */
    uint32_t rank;
    int64_t shape[ARRAY_MAX_AXES]; /* of the strands, whose axes `role` then describes */
} Ragged;

typedef struct diderot_array Array;

/* array[i, j, k, ...] lies at `data + i * strides[0] + j * strides[1] + ...`. Tensor axes come last. Whoever makes an
 * array may set its fields until it is shared. */
struct diderot_array {
    atomic_size_t references;
    _Atomic uint64_t version; /* goes up when the host has changed the samples */

    SampleType sample;
    uint32_t rank;
    int64_t shape[ARRAY_MAX_AXES];
    int64_t strides[ARRAY_MAX_AXES]; /* bytes, of either sign */
    char *data;
    void (*release)(void *owner); /* called with the last reference, unless NULL */
    void *owner;
    Charge charge; /* for the samples, if they are its own */

    ArrayRole role;
    int32_t tensor_rank;        /* how many of the last axes make up one value, or TENSOR_RANK_UNKNOWN */
    const char *component_kind; /* NRRD's word for the tensor axes, or NULL to go by their shape */
    bool is_bool;               /* the samples are SAMPLE_U8, 0 or 1 */
    Affine affine;
    Ragged ragged;

    /* What a file said. The strings that are not constant belong to the array. */
    char *name;                /* for messages; NULL unless loaded */
    const char *space;         /* NRRD's word for an anatomical space, or NULL */
    const char *format;        /* "NRRD", "NIfTI-1", ... */
    bool has_frame;            /* other than the identity */
    Frame frame;               /* from the basis in which components were measured to the space */
    bool has_space;            /* the file names a space or gives its dimension */
    bool tensor_axis_is_guess; /* colours or columns, which a program may also take for the first spatial axis */
    bool has_loose_axes;       /* a program may take the last spatial axes for components, or drop those of size 1 */
    char *warning;             /* to tell the user, after the name, when this is used as an image; or NULL */
    char *not_an_image;        /* why this cannot be an image of any type, or NULL */
};

/* Both give an ARRAY_IMAGE with one reference, an unknown tensor rank and no affine. Sizes may be 0. */

/* In C order, aligned to 64 bytes and not initialized. */
diderot_status array_new(SampleType sample, uint32_t rank, const int64_t *shape, Array **array);
/* Shares the caller's memory. NULL `strides` mean C order. On failure, `release` is not called. */
diderot_status array_wrap(SampleType sample, uint32_t rank, const int64_t *shape, const int64_t *strides, void *data,
                          void (*release)(void *owner), void *owner, Array **array);

/* An array that has no samples yet, with axis 0 fastest after the tensor axis, if there is one. `sizes` are in that
 * order. */
diderot_status array_describe_file(SampleType sample, uint32_t rank, const int64_t *sizes, bool has_tensor_axis,
                                   Array **array);
/* Gives such an array room for its samples, aligned and not initialized. */
diderot_status array_allocate(Array *array);
/* The same, with `lead` more bytes of room just before `data`. */
diderot_status array_allocate_after(Array *array, size_t lead);

/* A second array over the samples of `source`, which it keeps alive, and with the same description. Not for dynamic
 * sequences. */
diderot_status array_share(Array *source, Array **array);
/* The same with no description, as array_wrap gives it. */
diderot_status array_share_samples(Array *source, Array **array);
/* The array that owns the samples of such an array, or else `array` itself. */
const Array *array_origin(const Array *array);
/* An image with the description and the rank of `source`, but with room for new samples of this type and shape. They
 * are in file order: the tensor's axes are fastest, and then come axis 0 to `spatial_rank - 1`. */
diderot_status array_new_alike(const Array *source, SampleType sample, const int64_t *shape, uint32_t spatial_rank,
                               Array **array);

/* An output: `strand_shape` followed by the axes of `type`, which holds bools (as SAMPLE_U8), ints or reals. The
 * samples are not initialized. For a dynamic sequence the shape starts with `element_count` instead, and the caller
 * also fills `ragged.offsets`, which starts zeroed. */
diderot_status array_new_output(const ValueType *type, ArrayRole role, uint32_t strand_rank,
                                const int64_t *strand_shape, int64_t element_count, Array **array);

Array *array_retain(Array *array);
/* Accepts NULL. */
void array_release(Array *array);
void array_changed(Array *array);

int64_t array_sample_count(const Array *array);
/* The product of the sizes from `axis` on. */
int64_t array_count_from(const Array *array, uint32_t axis);
/* "uint8", "float32", ... */
const char *sample_name(SampleType sample);
/* How an array holds the scalars of a bool, int or real type. */
SampleType value_sample(const ValueType *type);

/* Copies the samples to `out` in C order, converted by value: reals truncate and saturate as ints, and NaN gives 0. */
void array_copy_as(const Array *array, SampleType sample, void *out);
