/* What the REPL needs of the compiler and the runtime. Include internal.h, not this. */
#pragma once

#include <diderot/diderot.h>

/* ---- Outlines: what a piece of typed text holds ---- */

typedef enum {
    DIDEROT_ITEM_INITIALIZE, /* the parts that follow a program's globals, in their order */
    DIDEROT_ITEM_STRAND,
    DIDEROT_ITEM_START,
    DIDEROT_ITEM_UPDATE,
    DIDEROT_ITEM_CREATION,
    DIDEROT_ITEM_VARIABLE,
    DIDEROT_ITEM_INPUT,
    DIDEROT_ITEM_CONST,
    DIDEROT_ITEM_FUNCTION,
    DIDEROT_ITEM_ASSIGNMENT, /* NAME = EXPRESSION */
    DIDEROT_ITEM_EXPRESSION,
    DIDEROT_ITEM_STATEMENT,
} diderot_internal_item_kind;

/* `load_image("file")`, in either dialect. */
typedef struct {
    uint32_t begin, end;
    const char *file;
} diderot_internal_load;

/* Offsets count bytes from the start of the text. */
typedef struct {
    diderot_internal_item_kind kind;
    uint32_t begin, end; /* without a final semicolon */
    uint32_t head_end;   /* of a function: where its parameters end */
    const char *name;    /* that it defines, or NULL */
    bool needs_semicolon, lacks_value, has_written_type;
    const char *const *mentions; /* the names that it uses and does not bind; for a block, all of its names */
    const diderot_internal_load *loads;
    uint32_t mention_count, load_count;
} diderot_internal_item;

typedef struct {
    int version; /* that a `#version` line asks for, or 0 */
    const diderot_internal_item *items;
    uint32_t count;
    bool is_unfinished;          /* more lines must follow */
    bool ends_without_semicolon; /* the last item is a declaration that a program would go on reading */
    diderot_diagnostics *errors; /* of syntax, outside blocks */
} diderot_internal_outline;

DIDEROT_API diderot_status diderot_internal_outline_new(const char *text, int dialect,
                                                        diderot_internal_outline **outline);
DIDEROT_API void diderot_internal_outline_free(diderot_internal_outline *outline);

/* ---- Types and builtins ---- */

typedef struct {
    char text[256];
    bool is_image, is_field, is_kernel, is_string;
    uint32_t dim, rank, width; /* of an image or a field, and of its values */
    int continuity;            /* -1 for any */
} diderot_internal_type;

/* Checks a program as diderot_compile_with_diagnostics does, but translates nothing. If the strand's update method
 * starts with a declaration, stores its type. */
DIDEROT_API diderot_status diderot_internal_check(const char *source, const char *const *options,
                                                  diderot_internal_type *type, diderot_diagnostics **diagnostics);

typedef struct {
    const char *spellings;  /* with spaces between them */
    const char *signature;  /* in the types of dialect 1 */
    const char *definition; /* in index notation, or NULL */
    const char *help;
    bool takes_fields;
} diderot_internal_builtin;

/* Each returns false, or NULL, past the end of its table. */
DIDEROT_API bool diderot_internal_builtin_at(size_t index, diderot_internal_builtin *builtin);
DIDEROT_API const char *diderot_internal_kernel_at(size_t index, int *continuity, int *support);

/* ---- Files ---- */

/* Returns a borrowed array, or NULL to let the world read the file itself. */
typedef diderot_array *diderot_internal_file_source(void *context, const char *path, bool is_image);
/* Reads and checks the files that a start would read, asking `source` for each first. */
DIDEROT_API diderot_status diderot_internal_load_files(diderot_world *world, diderot_internal_file_source *source,
                                                       void *context);

typedef struct {
    size_t dim;
    const char *sample; /* such as "int16" */
    const char *space;  /* or NULL */
    bool is_matrix;     /* the file says that its one axis of components holds one */
} diderot_internal_image_facts;

DIDEROT_API diderot_internal_image_facts diderot_internal_image_of(const diderot_array *array);
/* The least and the greatest finite sample. */
DIDEROT_API void diderot_internal_range(const diderot_array *array, double *least, double *greatest);
/* Copies all samples, in C order. */
DIDEROT_API void diderot_internal_copy_reals(const diderot_array *array, double *reals);

/* ---- Strands ---- */

/* After loading the files: makes the machine code that a start will need, if that takes only a moment. */
DIDEROT_API diderot_status diderot_internal_prepare_if_small(diderot_world *world);

/* Before the program has a world: makes its worlds keep all state of a strand that stops, and not only its outputs. */
DIDEROT_API void diderot_internal_keep_state(diderot_program *program);
/* The name and the range of a grid's iterator in a world that has started. A sequence counts from 0. */
DIDEROT_API const char *diderot_internal_iterator(const diderot_world *world, size_t axis, int64_t *first,
                                                  int64_t *count);

/* `value` is as `print` would write it. */
typedef void diderot_internal_state_visitor(void *context, const char *name, const char *type, const char *value);
/* Visits the state of the strand that has this place in the outputs, counted in C order. The place must exist. */
DIDEROT_API diderot_status diderot_internal_visit_strand(diderot_world *world, uint64_t place,
                                                         diderot_internal_state_visitor *visit, void *context,
                                                         bool *is_active);
