/* Reads ITK's MetaImage: .mha, or .mhd with its data files. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "image/affine.h"
#include "image/data_files.h"
#include "image/describe.h"
#include "image/formats.h"

typedef struct {
    int64_t dim, sizes[MAX_DIM], channels;
    double spacings[MAX_DIM], origin[MAX_DIM];
    double directions[MAX_DIM * MAX_DIM]; /* one axis after another */
    bool has_sizes, has_type, has_spacings, has_directions, has_ended;
    bool is_binary, is_compressed;
    Encoded encoded;
    DataFiles files;
} MetaImage;

bool metaimage_is_next(const char *head)
{
    head += strspn(head, " \t\r\n");
    const char *after_name = head;
    while (isalnum((unsigned char)*after_name) || *after_name == '_')
        after_name++;
    return after_name[strspn(after_name, " \t")] == '=' && (strstr(head, "NDims") || strstr(head, "ObjectType"));
}

/* `names` has a space before and after each. */
static bool is_among(const char *name, const char *names)
{
    size_t length = strlen(name);
    for (const char *at = names; length > 0 && (at = strcasestr(at + 1, name));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static diderot_status parse_type(char *value, SampleType *sample)
{
    static const char *const names[] = {
        " CHAR ",       " UCHAR ",     " SHORT ",      " USHORT ", " INT LONG ",
        " UINT ULONG ", " LONG_LONG ", " ULONG_LONG ", " FLOAT ",  " DOUBLE ",
    };
    char *array_suffix = strstr(value, "_ARRAY");
    if (array_suffix)
        *array_suffix = '\0';
    for (*sample = SAMPLE_I8; *sample <= SAMPLE_F64; ++*sample)
        if (strncmp(value, "MET_", 4) == 0 && is_among(value + 4, names[*sample]))
            return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE, "expected a type of number such as MET_SHORT, but found `%s`", excerpt(value));
}

static diderot_status parse_truth(const char *name, char *value, bool *truth)
{
    if (text_to_bool(value, truth))
        return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE, "bad `%s`: expected True or False, but found `%s`", name, excerpt(value));
}

static diderot_status parse_axis_field(MetaImage *self, const char *name, char *value)
{
    uint32_t dim = (uint32_t)self->dim;
    if (dim == 0)
        return fail(DIDEROT_ERR_FILE, "`%s` must come after `NDims`", name);
    if (is_among(name, " DimSize ")) {
        self->has_sizes = true;
        return parse_whole_numbers(name, value, dim, self->sizes);
    }
    if (is_among(name, " ElementSize ") && self->has_spacings)
        return DIDEROT_OK;
    if (is_among(name, " ElementSpacing ElementSize ")) {
        self->has_spacings = true;
        return parse_reals(name, value, dim, self->spacings);
    }
    if (is_among(name, " Offset Origin Position "))
        return parse_reals(name, value, dim, self->origin);
    self->has_directions = true;
    return parse_reals(name, value, dim * dim, self->directions);
}

static diderot_status parse_field(MetaImage *self, Reader *reader, const char *name, char *value)
{
    if (is_among(name, " DimSize ElementSpacing ElementSize Offset Origin Position TransformMatrix Rotation "
                       "Orientation "))
        return parse_axis_field(self, name, value);
    if (is_among(name, " ObjectType ") && strcasecmp(value, "Image") != 0)
        return fail(DIDEROT_ERR_FILE, "expected an Image, but found a `%s`", excerpt(value));
    if (is_among(name, " NDims ")) {
        if (self->dim != 0)
            return fail(DIDEROT_ERR_FILE, "the field `NDims` appears twice");
        diderot_status status = parse_whole_numbers(name, value, 1, &self->dim);
        if (status == DIDEROT_OK && (self->dim < 1 || self->dim > MAX_DIM))
            return fail(DIDEROT_ERR_FILE, "expected 1 to %d axes, but `NDims` is %s", MAX_DIM, excerpt(value));
        return status;
    }
    if (is_among(name, " ElementType ")) {
        self->has_type = true;
        return parse_type(value, &self->encoded.sample);
    }
    if (is_among(name, " ElementNumberOfChannels "))
        return parse_whole_numbers(name, value, 1, &self->channels);
    if (is_among(name, " HeaderSize "))
        return parse_whole_numbers(name, value, 1, &self->encoded.skip);
    if (is_among(name, " BinaryData "))
        return parse_truth(name, value, &self->is_binary);
    if (is_among(name, " CompressedData "))
        return parse_truth(name, value, &self->is_compressed);
    if (is_among(name, " BinaryDataByteOrderMSB ElementByteOrderMSB "))
        return parse_truth(name, value, &self->encoded.is_big_endian);
    self->has_ended = is_among(name, " ElementDataFile ");
    return self->has_ended && !is_among(value, " LOCAL ") ? data_files_parse(reader, value, &self->files) : DIDEROT_OK;
}

static diderot_status parse_line(MetaImage *self, Reader *reader)
{
    char *line = trim_blanks(reader->line.bytes), *equals = strchr(line, '=');
    if (*line == '\0' || *line == '#')
        return DIDEROT_OK;
    if (!equals)
        return fail(DIDEROT_ERR_FILE, "expected a MetaImage field, but found `%s`", excerpt(line));
    *equals = '\0';
    if (has_control_characters(line))
        return fail(DIDEROT_ERR_FILE, "the name `%s` holds a control character", excerpt(trim_blanks(line)));
    return parse_field(self, reader, trim_blanks(line), trim_blanks(equals + 1));
}

static diderot_status parse_header(MetaImage *self, Reader *reader)
{
    diderot_status status = DIDEROT_OK;
    while (status == DIDEROT_OK && !self->has_ended && reader_next_line(reader))
        status = reader_at_line(reader, parse_line(self, reader));
    if (status == DIDEROT_OK)
        status = reader_status(reader);
    const char *missing = !self->has_sizes   ? "DimSize"
                          : !self->has_type  ? "ElementType"
                          : !self->has_ended ? "ElementDataFile"
                                             : NULL;
    return status == DIDEROT_OK && missing ? fail(DIDEROT_ERR_FILE, "the header ends without the field `%s`", missing)
                                           : status;
}

/* Like ITK, this takes the space for LPS whatever `AnatomicalOrientation` says, since that only sums up the matrix. */
static diderot_status place(const MetaImage *self, Array *array)
{
    Affine affine = {.dim = (uint32_t)self->dim};
    for (uint32_t row = 0; row < affine.dim; row++) {
        for (uint32_t axis = 0; axis < affine.dim; axis++) {
            double direction = self->has_directions ? self->directions[axis * affine.dim + row] : row == axis;
            affine.rows[row][axis] = direction * (self->has_spacings ? self->spacings[axis] : 1);
        }
        affine.rows[row][MAX_DIM] = self->origin[row];
    }
    return describe_placement(array, &affine, SPACE_LPS);
}

diderot_status metaimage_load(Reader *reader, Array **array)
{
    MetaImage self = {.channels = 1, .is_binary = true};
    diderot_status status = parse_header(&self, reader);
    if (status == DIDEROT_OK)
        status = describe_image(self.encoded.sample, (uint32_t)self.dim, self.sizes, self.channels, "vector", array);
    if (status == DIDEROT_OK)
        status = place(&self, *array);
    if (status == DIDEROT_OK && self.is_compressed && self.encoded.skip != 0)
        status = fail(DIDEROT_ERR_FILE, "cannot read compressed data after a `HeaderSize`");
    if (status == DIDEROT_OK) {
        (*array)->has_loose_axes = true;
        self.encoded.encoding = self.is_compressed ? ENCODING_GZIP : self.is_binary ? ENCODING_RAW : ENCODING_TEXT;
        self.encoded.count = array_sample_count(*array);
        if (self.files.count == 0 && self.encoded.skip > 0) /* It counts from the start of the file. */
            self.encoded.skip =
                self.encoded.skip > reader_position(reader) ? self.encoded.skip - reader_position(reader) : 0;
        status = data_files_read(&self.files, reader, self.encoded, *array);
    }
    data_files_free(&self.files);
    return status;
}
