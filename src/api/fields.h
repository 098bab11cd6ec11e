/* What stands behind a diderot_field. A field is probed as a global of a program that is written for it, whose inputs
 * are the images and values that it is made of. */
#pragma once

#include <diderot/field.h>

#include "api/calls.h"
#include "frontend/tree.h"
#include "image/filter.h"

#define EXPRESSION_NAME "<expression>"

typedef LIST(const char *) Words;

/* An image's field or a value: input number `n` of the program, which is called "in" and `n`. */
typedef struct {
    diderot_field *field;
    Array *value;
} Leaf;

/* A world that some call has used, kept for the next with the same options. */
typedef struct Session {
    struct Session *next;
    diderot_world *world;
    char options[];
} Session;

struct diderot_field {
    atomic_size_t references;
    Arena arena;
    Type type;
    int64_t shape[MAX_RANK];
    uint32_t depth; /* of nested expressions */
    Array *image;   /* a reference: its own, or the first of its operands' */

    /* Of an image's field. */
    const Kernel *kernel;
    Filter filter;
    struct Filtered {
        Array *array;
        uint64_t version; /* of `image` */
    } filtered[2];        /* as floats and as doubles, made when they are needed */
    ProcessLock filtering;

    /* Of an expression. */
    const char *expression;
    LIST(diderot_binding) bindings;
    Words options;

    /* Its program. */
    const char *source;
    LIST(Leaf) leaves;
    LIST(uint32_t) first_lines; /* of the expressions in the source */
    uint32_t callable;          /* the field itself, which comes last */
    uint32_t number;            /* in its name, after an "f" */
    Session *idle;
    pthread_mutex_t lock; /* for `idle` */
};

/* ---- field_source.c ---- */

/* Fills in the field's program, in its arena. */
void field_write_source(diderot_field *field);
/* Turns the places in the error message from the program's into those of its expressions, and returns `status`. */
diderot_status field_blame(const diderot_field *field, diderot_status status);
/* The type of a binding's value, or NULL if it is no tensor. */
const Type *field_value_type(Arena *arena, const Array *value);

/* ---- field_programs.c ---- */

/* A new reference to the program of that source and those options. The latest are kept for the whole process. */
diderot_status field_program(const char *source, const char *const *options, diderot_program **program);

/* ---- field_device.c ---- */

/* The field's program, with a strand for each of its last input's points. */
const char *field_strand_source(Arena *arena, const diderot_field *field);
/* As world_call() and world_resample(), in a world of that program whose other inputs are set. */
diderot_status device_probe(diderot_world *world, uint32_t dim, const Array *positions, Array **values);
diderot_status device_resample(diderot_world *world, const int64_t *shape, const Affine *affine, int64_t first_layer,
                               Array **image);

/* ---- field_probe.c ---- */

/* Compiles as far as the scalar IR, which finds the last errors. */
diderot_status field_check(diderot_field *field);
void field_end_sessions(diderot_field *field);
/* Part of a grid, from layer `first` of its last axis on. Samples have the bits that they have in the whole. */
diderot_status field_resample_layers(diderot_field *field, const int64_t *shape, const Affine *affine, int64_t first,
                                     const char *const *options, Array **layers);
