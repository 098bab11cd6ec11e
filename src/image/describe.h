/* What the readers of all formats do with the numbers in a header. Failures are DIDEROT_ERR_FILE or out of memory. */
#pragma once

#include "image/array.h"

/* An image that has no samples yet: `width` components, which are fastest, and then axis 0 to `dim - 1`. A width of 1
 * gives no axis, and otherwise it has the NRRD kind `kind`. */
diderot_status describe_image(SampleType sample, uint32_t dim, const int64_t *sizes, int64_t width, const char *kind,
                              Array **array);
/* Fails if the affine cannot be inverted. */
diderot_status describe_placement(Array *array, const Affine *affine, AnatomicalSpace space);
/* Sets what the user is told when the array becomes an input. */
diderot_status describe_warning(Array *array, const char *format, ...) PRINTF_LIKE(2, 3);

/* Read exactly `count` numbers between blanks. `name` is the field's, for messages, and `text` may be shortened. */
diderot_status parse_reals(const char *name, char *text, uint32_t count, double *values);
diderot_status parse_whole_numbers(const char *name, char *text, uint32_t count, int64_t *values);
