/* How large a program may be. docs/limits.md states these for users, and tests/test_size_limits.py tries both sides. */
#pragma once

#include <stdint.h>

/* ---- The source ---- */

enum {
    MAX_SOURCE_BYTES = 1 << 20,
    MAX_DEPTH = 512,     /* of statements and expressions, with the functions, fields and constants that they use */
    MAX_DIM = 4,         /* of space */
    MAX_RANK = 8,        /* axes of a tensor, and fixed sequences around one another */
    MAX_SCALARS = 65536, /* in a value, or in an element of a dynamic sequence */
    MAX_VARIABLES = 8,   /* generic ones, of a function */
    MAX_INSTANCES = 1024,
    MAX_EXTERN_PARAMETERS = 32,
    MAX_EXTERN_SCALARS = 256,
    MAX_CALL_COLUMNS = 4096, /* scalars in the arguments and the result of a function that a host calls */
    MAX_DIAGNOSTICS = 20,    /* of errors, and of warnings; further ones are only counted */
    MAX_NOTES = 10,          /* on one of those */
};

/* ---- What it expands to ---- */

enum {
    MAX_EXPANSION = 2 * 1000 * 1000, /* steps of writing out functions, fields, derivatives and tensors */
    MAX_OPERATIONS = 250 * 1000,     /* that remain after simplifying, as scalar/code_size.h counts them */
    MAX_BRANCH_DEPTH = 1500,
    MAX_STATE_SCALARS = 16384,
    MAX_CAPTURES = 4096, /* scalars that a reduction over strands reads from the block around it */
};

/* ---- Strands ---- */

#define MAX_ITERATOR_VALUES INT32_MAX
#define MAX_STRANDS ((uint64_t)1 << 46)
#define MAX_STORED_STRANDS INT32_MAX /* at one time, of those that step together */

/* ---- The stack ---- */

enum {
    MAX_FRAME_BYTES = 4 << 20,        /* of generated code for strands */
    MAX_GLOBAL_FRAME_BYTES = 1 << 20, /* of the global code that may call it */
    STACK_ROOM = 6 << 20,             /* for those and the runtime, or for the compiler */
    OWN_STACK_BYTES = 16 << 20,
};
