/* Operators in index notation, parsed from the definitions in the table of builtins. */
#pragma once

#include "base/module.h"
#include "scalar/ops.h"

enum { MAX_TERM_INDICES = 4, MAX_OPERANDS = 5, LETTERS = 12 };

/* Letters are numbered from 1. The value of `letter` plus `offset`, cyclically; just `offset` when there is no letter.
 */
typedef struct {
    unsigned char letter, offset;
} Index;

typedef struct {
    uint32_t count;
    Index items[MAX_TERM_INDICES];
} Indices;

typedef enum { TERM_NUMBER, TERM_OPERAND, TERM_EPSILON, TERM_SUM, TERM_PARTIAL, TERM_OPERATION } TermKind;

typedef struct Term {
    TermKind kind;
    uint32_t number;  /* unique within its operator */
    uint32_t value;   /* of a TERM_NUMBER; for a TERM_OPERAND, which one */
    Op op;            /* of a TERM_OPERATION */
    Indices indices;  /* the subscripts, or what a sum or a derivative runs over */
    uint64_t letters; /* the set of free indices */
    bool has_partial;
    uint32_t count;
    const struct Term *terms[3];
} Term;

typedef struct {
    const char *definition;
    Indices result;
    const Term *body;
} Operator;

const Operator *operator_parse(Arena *arena, const char *definition);

/* The number of values of each letter. Components are stored by rows, so a capital, which stands for any number of
 * indices, acts as one index whose extent is their product. */
typedef struct {
    uint32_t of[LETTERS];
} Extents;

void operator_extents(const Operator *definition, const Shape *const *operands, uint32_t dim, Extents *extents);
