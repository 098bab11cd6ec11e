/* Showing one strand step by step, for `diderot run --follow` and the REPL. */
#pragma once

#include <diderot/follow.h>
#include <stdio.h>

/* Turns a place in the compiled text into the line that the user knows. */
typedef uint32_t LineFinder(const void *context, uint32_t line, uint32_t column);

/* diderot_world_follow, as a table. On a terminal it leaves out the middle of a run of like steps. `find_line` may be
 * NULL. */
diderot_status follow_and_show(diderot_world *world, const char *strand, uint64_t max_steps, FILE *out,
                               LineFinder *find_line, const void *context);
