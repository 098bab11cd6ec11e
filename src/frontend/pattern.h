/* Types with variables in them, as builtins and generic functions declare their parameters. */
#pragma once

#include "frontend/types.h"

enum { MAX_OPERANDS = 5 };

typedef enum {
    TERM_FIXED, /* this number */
    TERM_SIZE,  /* a variable for one dimension */
    TERM_DIM,   /* the same, but it may be 1, and so be missing from a shape */
    TERM_SHAPE, /* a variable for any number of dimensions */
    TERM_ANY,   /* like a TERM_DIM that occurs nowhere else */
} TermKind;

typedef struct {
    TermKind kind;
    uint32_t value; /* the number, or the variable's index */
} Term;

typedef struct Pattern {
    TypeKind kind;
    bool is_element_variable;
    int derivatives; /* that a field has lost */
    Term size;       /* the dimension of an image or field, or the length of a fixed sequence */
    LIST(Term) shape;
    const struct Pattern *element;
} Pattern;

/* The values of the variables. Starts zeroed. */
typedef struct {
    uint32_t bound;              /* a bit for each */
    Shape values[MAX_VARIABLES]; /* one dimension is a shape of rank 1 */
    const Type *element;
} Solution;

/* Binds the variables that are still free. Continuity is ignored. */
bool pattern_match(const Pattern *pattern, const Type *type, bool coerce, Solution *solution);
bool pattern_match_shape(const Pattern *pattern, const Shape *shape, Solution *solution);
/* With continuity 0. NULL when a variable is free, or the order is above MAX_RANK. */
const Type *pattern_type(Arena *arena, const Pattern *pattern, const Solution *solution);

typedef struct Signature {
    const Builtin *builtin;
    uint32_t count;
    const Pattern *operands[MAX_OPERANDS], *result;
} Signature;

Signature *signature_parse(Arena *arena, const Builtin *builtin);
