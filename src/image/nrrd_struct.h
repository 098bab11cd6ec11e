/* Copies between arrays and Teem's `Nrrd`, for hosts that use Teem themselves. */
#pragma once

#include <teem/nrrd.h>

#include "image/array.h"

/* As if `nrrd` had been saved and then loaded. */
diderot_status array_from_nrrd(const Nrrd *nrrd, Array **array);
/* As if `array`, an output, had been saved and then loaded. Only dynamic sequences need `lengths`; if they are all
 * empty, so is `data`. */
diderot_status array_to_nrrd(const Array *array, Nrrd *lengths, Nrrd *data);
