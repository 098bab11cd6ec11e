/* An estimate of how much code a program will need, which is the same for every CPU, lane count and image format. */
#pragma once

#include "scalar/program.h"

/* Whether the entries, which have been simplified, come to at most `most` operations. If not, `*at` is where in the
 * source they pass that. */
bool scalar_program_fits(Arena *scratch, const ScalarProgram *program, uint64_t most, Span *at);
