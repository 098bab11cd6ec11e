/* Apart from handles.h, since the syntax tree and the scalar IR each have a `Node`. */
#pragma once

#include "api/internal.h"
#include "base/diagnostics.h"

/* Fills in all but `errors`, for the source of `found` and in its arena. */
void outline_make(Diagnostics *found, int dialect, diderot_internal_outline *outline);
