/* Writes numbers as text: plain rows, or CSV with names for its columns. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "image/formats.h"

void print_real(FILE *file, SampleType sample, double value)
{
    bool is_single = sample == SAMPLE_F32;
    char text[32] = "nan";
    for (int digits = is_single ? FLT_DIG : DBL_DIG; !isnan(value) && digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) == value)
            break;
    }
    writer_write(file, text, strlen(text));
}

static void print_sample(FILE *file, const Layout *layout, int64_t index)
{
    if (sample_is_real(layout->sample)) {
        double value = 0;
        layout_copy(layout, index, 1, SAMPLE_F64, &value);
        print_real(file, layout->sample, value);
    } else if (layout->sample == SAMPLE_U64) {
        uint64_t value = 0;
        layout_copy(layout, index, 1, SAMPLE_U64, &value);
        writer_printf(file, "%" PRIu64, value);
    } else {
        int64_t value = 0;
        layout_copy(layout, index, 1, SAMPLE_I64, &value);
        writer_printf(file, "%" PRId64, value);
    }
}

/* A line holds the file's fastest axis, unless that is the only one. */
diderot_status table_save(const Contents *contents, const char *path, Writer *writer)
{
    FILE *file = NULL;
    diderot_status status = writer_open(writer, path, &file);
    if (status != DIDEROT_OK)
        return status;
    const Layout *layout = &contents->layout;
    bool is_scalar_grid = !contents_kind(contents) && contents->outer_rank > 1;
    int64_t columns = is_scalar_grid ? layout->shape[contents->outer_rank - 1] : contents->width;
    int64_t count = layout_count(layout);
    for (int64_t index = 0; index < count && !ferror(file); index++) {
        print_sample(file, layout, index);
        writer_write(file, (index + 1) % columns ? " " : "\n", 1);
    }
    return writer_flush(file);
}

static void print_names(FILE *file, const Contents *contents)
{
    if (contents->array->ragged.offsets)
        writer_printf(file, "strand,");
    for (int64_t n = 0; n < contents->width; n++) {
        if (contents->width == 1)
            writer_printf(file, "value");
        else if (contents->width <= 4)
            writer_printf(file, "%c", "xyzw"[n]);
        else
            writer_printf(file, "c%" PRId64, n);
        writer_printf(file, n + 1 < contents->width ? "," : "\n");
    }
}

/* A line for each value. The elements of dynamic sequences come after the number of their strand. */
diderot_status csv_save(const Contents *contents, const char *path, Writer *writer)
{
    FILE *file = NULL;
    diderot_status status = writer_open(writer, path, &file);
    if (status != DIDEROT_OK)
        return status;
    print_names(file, contents);
    const int64_t *offsets = contents->array->ragged.offsets;
    int64_t width = contents->width, rows = layout_count(&contents->layout) / width, strand = 0;
    for (int64_t row = 0; row < rows && !ferror(file); row++) {
        while (offsets && offsets[strand + 1] <= row)
            strand++;
        if (offsets)
            writer_printf(file, "%" PRId64 ",", strand);
        for (int64_t n = 0; n < width; n++) {
            print_sample(file, &contents->layout, row * width + n);
            writer_write(file, n + 1 < width ? "," : "\n", 1);
        }
    }
    return writer_flush(file);
}
