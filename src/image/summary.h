/* What the engine sees in an array, for people to read. */
#pragma once

#include "base/text.h"
#include "image/array.h"

/* Appends lines of `name: value`. */
diderot_status array_summarize(const Array *array, Text *out);
