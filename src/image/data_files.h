/* Samples that follow a header, or lie in files that it names: one name, a list of them, or a numbered series. NRRD and
 * MetaImage spell these alike. */
#pragma once

#include "image/encodings.h"

/* Starts zeroed. */
typedef struct {
    int64_t count;  /* 0 when the samples are attached */
    Text names;     /* each ends with a NUL; a series has its pattern here */
    bool has_skips; /* each name comes after its own byte skip */
    bool is_series;
    int64_t first, step;
    unsigned line_skip; /* at the start of each file */
} DataFiles;

/* Takes the value of the field. A list goes on in the reader's next lines. */
diderot_status data_files_parse(Reader *reader, const char *value, DataFiles *files);
/* Gives samples to `array`, which has none yet. `whole` describes them all, and `reader` stands after the header. */
diderot_status data_files_read(const DataFiles *files, Reader *reader, Encoded whole, Array *array);
void data_files_free(DataFiles *files);

/* Where a pattern has its `%d`, `%3d` or `%03d`; NULL if it has none. */
const char *find_conversion(const char *pattern);
