/* The files that a run writes: its outputs and their snapshots. */
#pragma once

#include "cli/arguments.h"

/* Fails now, before any work is done, if a file cannot be written later. */
ExitStatus saving_check(const Arguments *arguments);
bool saving_uses_stdout(const Arguments *arguments);

/* Each output of the live strands, in a file named after `steps`. */
ExitStatus save_snapshots(const Arguments *arguments, diderot_world *world, uint64_t steps);
/* Each output of a grid, or of a collection's stable strands. */
ExitStatus save_outputs(const Arguments *arguments, diderot_world *world);
/* Waits until those are on the disk. */
ExitStatus saving_sync(const Arguments *arguments);
