/* What a checkpoint holds to know its own run again: the program, the inputs and the files, as names and texts. */
#pragma once

#include "image/array.h"
#include "runtime/records.h"

/* The globals must have been computed, and no input set since. */
diderot_status facts_append(World *world, const char *constants, Buffer *out);
/* Fails with DIDEROT_ERR_INPUT, and says what differs, unless the stored facts are this world's. */
diderot_status facts_compare(World *world, const char *constants, Unread stored);
/* Computes the checksums of the images, which then last until those change. It is collective, and so are the
 * others until it has been called. */
diderot_status facts_sum_images(World *world);

/* Of the elements as `type` has them. */
diderot_status sequence_checksum(const Array *array, const ValueType *type, int32_t *count, uint32_t *checksum);
