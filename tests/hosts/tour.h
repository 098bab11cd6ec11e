/* A tour through every family of public functions, which leaves all that it finds in a folder. Whatever the state of
 * the host, the folder must get the same bytes, except in the files that hold times. The tour itself does no arithmetic
 * on reals, and neither parses nor prints one. */
#pragma once

#include <diderot/call.h>
#include <diderot/points.h>
#include <diderot/render.h>
#include <diderot/trace.h>

/* What tours on any number of threads use at once. */
typedef struct {
    const char *const *options;
    char *const *files;        /* to read, up to a NULL */
    void (*in_callback)(void); /* called in each of the tour's callbacks */
    diderot_program *rays, *swarm;
    diderot_array *volume, *tiny, *points;
    diderot_field *field;
    diderot_source *source;
    diderot_graph *graph;
    diderot_kdtree *tree;
    diderot_trace *trace;
} Shared;

/* Call this first, in the default floating-point mode. */
void fill_samples(void);

/* Makes the handles, and leaves all that they make lazily to the tours. */
void shared_open(Shared *shared, const char *trace);
void shared_close(Shared *shared);

/* Makes the folder. Each ends the process on a failure. The first is a part of the second. */
void tour_programs(const Shared *shared, const char *folder);
void tour(const Shared *shared, const char *folder);
