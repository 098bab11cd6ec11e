/* Where the objects that diderotc writes meet the library. Hosts have such objects linked in, so this only ever grows.
 *
 * An object's P_new_world loads the library and calls DROPIN_ENTRY. Its other functions store the number of their input
 * or output in the world that they are given, and jump to one of the world's `calls` with their arguments untouched. */
#pragma once

#include <diderot/diderot.h>

/* Takes the program's name, its source and its options, each ended by a NUL, and then one more NUL. Returns a world,
 * which starts with a DropinHead, or NULL. */
DIDEROT_API void *diderot_dropin_new_world(const char *description);
#define DROPIN_ENTRY "diderot_dropin_new_world"

typedef void DropinFunction(void);

typedef struct {
    uint32_t variable;
    DropinFunction *const *calls; /* by DropinCall */
} DropinHead;

typedef enum {
    DROPIN_INIT_WORLD,
    DROPIN_CREATE_STRANDS,
    DROPIN_RUN,
    DROPIN_SHUTDOWN,
    DROPIN_NUM_STRANDS,
    DROPIN_NUM_ACTIVE_STRANDS,
    DROPIN_NUM_STABLE_STRANDS,
    DROPIN_ANY_ERRORS,
    DROPIN_GET_ERRORS,
    DROPIN_SET_VERBOSE,
    DROPIN_GET_VERBOSE,
    DROPIN_SET_PRINTER,
    DROPIN_GET_NUM_CORES,
    DROPIN_SET_NUM_WORKERS,
    DROPIN_GET_NUM_WORKERS,
    DROPIN_SET_BOOL,
    DROPIN_SET_INT32,
    DROPIN_SET_INT64,
    DROPIN_SET_FLOAT,
    DROPIN_SET_DOUBLE,
    DROPIN_SET_TEXT,   /* a string, or the name of a file */
    DROPIN_SET_VALUES, /* a tensor or a fixed sequence */
    DROPIN_SET_NRRD,
    DROPIN_GET_INPUT,
    DROPIN_GET_OUTPUT,
    DROPIN_GET_SEQUENCES,
    DROPIN_SNAPSHOT,
    DROPIN_SNAPSHOT_SEQUENCES,
    DROPIN_CALL_COUNT,
} DropinCall;

/* An option of these objects' own: one step at a time, so that prints come out by step. */
#define DROPIN_STEP_MAJOR "force-bsp"
