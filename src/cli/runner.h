/* Runs a compiled program from its command line to its output files. */
#pragma once

#include "cli/arguments.h"

/* `words` ends with NULL. After Ctrl-C it cleans up, and the process then ends by that signal. */
ExitStatus run_program(const Launcher *launcher, const char *const *words);
