/* The fields of a NRRD header, which Teem also puts in pictures and tables. Teem parses them, but it overruns buffers
 * on long text and allocates whatever a header claims, so it sees only single, checked fields. Call in the C locale. */
#pragma once

#include <teem/nrrd.h>

#include "image/array.h"

typedef struct {
    Nrrd *nrrd; /* without data */
    NrrdIoState *io;
} Header;

/* Close the header even if this fails. */
diderot_status header_open(Header *header);
void header_close(Header *header);

/* Splits `name: value` in place. Returns Teem's nrrdField_*, and nrrdField_unknown if the line is no field. */
int header_split_field(char *line, char **value);
/* Takes any field but `data file`. */
diderot_status header_set_field(Header *header, int field, char *value);
/* For a comment in another format: takes it if it is a sound field about axes or space, and otherwise ignores it. */
void header_take_comment(Header *header, char *comment);
/* For another format, which has no fields for these. Sizes are fastest first. */
void header_set_shape(Header *header, SampleType sample, uint32_t rank, const int64_t *sizes);
/* Gives `nrrd` that shape and room for its samples, in the memory that it has if that is just the right size. */
diderot_status header_allocate(Nrrd *nrrd, SampleType sample, uint32_t rank, const size_t *sizes);

/* Checks that the fields agree, and that the bytes of `*count` samples can be counted in an int64_t. */
diderot_status header_check(const Nrrd *nrrd, SampleType *sample, int64_t *count);
/* Makes the array that a header describes, in the file's order and with no samples yet. `guessed_kind`,
 * unless it is nrrdKindUnknown, is what axis 0 is taken for when the header says nothing of it. */
diderot_status header_describe_array(const Nrrd *nrrd, int guessed_kind, Array **array);
/* The same, with room for the samples. */
diderot_status header_new_array(const Nrrd *nrrd, int guessed_kind, Array **array);
