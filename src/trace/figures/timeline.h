/* Collects a timeline, whose records come in order only for each thread. A long one is merged as it grows. */
#pragma once

#include "trace/figures/figures.h"

void timeline_begin(Figures *figures, uint32_t workers);
/* To one of the timeline's lists. */
void timeline_add(Figures *figures, Stretches *list, Stretch stretch);
/* Keeps the pointer to `name`, unless the timeline is full. */
void timeline_add_pass(Figures *figures, NamedTime pass);
bool timeline_takes_passes(const Timeline *timeline);
void timeline_add_strands(Figures *figures, StrandCounts counts);
void timeline_end(Figures *figures);
void timeline_free(Timeline *timeline);

/* The items from `first`, at most `count` of them, as one. */
Stretch stretches_merged(const Stretches *list, size_t first, size_t count);
/* The index of the last superstep to begin by `time`, or else 0. */
size_t timeline_superstep_at(const Timeline *timeline, uint64_t time);
/* The counts after `step`, or NULL if they are not known. */
const StrandCounts *timeline_strands_after(const Timeline *timeline, uint64_t step);
