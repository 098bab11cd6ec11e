/* A progress bar on standard error, when that is a terminal and a run has lasted a second. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
typedef struct {
    bool is_enabled;
    bool is_drawn;
    bool is_held; /* the cursor stands in a line of other text, which the bar must not overwrite */
    double began, drawn_at;
} ProgressBar;

void progress_begin(ProgressBar *bar);
/* `fraction` is 0 when it is not known. */
void progress_show(ProgressBar *bar, double fraction, uint64_t steps);
/* The same, with `note` in place of the step. */
void progress_show_note(ProgressBar *bar, double fraction, const char *note);
/* Erases the bar, to make way for other text or for good. */
void progress_clear(ProgressBar *bar);
