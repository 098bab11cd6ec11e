/* `diderot run --watch`, which runs a program again whenever its file is saved. */
#pragma once

#include "cli/command.h"

/* Whether `--watch` is among the options before the program's file. */
bool watch_is_wanted(const CommandLine *line);
/* Calls `run` with the rest of the command line, now and after each save. Returns only if it cannot watch. */
ExitStatus watch_and_run(CommandLine *line, CommandFunction *run);
