/* Reads images from VTK's legacy files, whose binary data is always big-endian. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/words.h"
#include "image/describe.h"
#include "image/formats.h"
#include "image/space.h"
#include "image/vtk_grid.h"

typedef struct {
    Reader *reader;
    VtkGrid grid;
    bool is_binary, has_extent;
    enum { ON_DATASET, ON_POINTS, ON_CELLS } section;
    int64_t tuples; /* in each array of the section */
    char *rest;     /* of the current line */
} Legacy;

static bool is_word(const char *word, const char *wanted) { return strcasecmp(word, wanted) == 0; }

/* The first word of the next line that has one, or NULL at the end of the file. */
static char *next_keyword(Legacy *self)
{
    while (reader_next_line(self->reader)) {
        self->rest = self->reader->line.bytes;
        char *word = next_word(&self->rest);
        if (is_word(word, "METADATA")) /* It ends with a blank line. */
            while (reader_next_line(self->reader) && *trim_blanks(self->reader->line.bytes))
                continue;
        else if (*word)
            return word;
    }
    return NULL;
}

static diderot_status next_count(Legacy *self, const char *name, int64_t *count)
{
    diderot_status status = parse_whole_numbers(name, next_word(&self->rest), 1, count);
    return status == DIDEROT_OK && *count < 0 ? fail(DIDEROT_ERR_FILE, "`%s` is negative", name) : status;
}

static diderot_status parse_type(char *word, SampleType *sample)
{
    static const char *const names[][3] = {
        {"char", "signed_char"},
        {"unsigned_char"},
        {"short"},
        {"unsigned_short"},
        {"int", "vtkIdType", "vtktypeint32"},
        {"unsigned_int"},
        {"long", "vtktypeint64", "long_long"},
        {"unsigned_long", "vtktypeuint64", "unsigned_long_long"},
        {"float"},
        {"double"},
    };
    for (*sample = SAMPLE_I8; *sample <= SAMPLE_F64; ++*sample)
        for (size_t n = 0; n < COUNT_OF(names[0]) && names[*sample][n]; n++)
            if (is_word(word, names[*sample][n]))
                return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE, "expected a type of number, but found `%s`", excerpt(word));
}

/* ---- Arrays ---- */

static diderot_status skip_values(Legacy *self, SampleType sample, int64_t tuples, int64_t width)
{
    Reader *reader = self->reader;
    int64_t count = 0, bytes = 0;
    if (__builtin_mul_overflow(tuples, width, &count) || __builtin_mul_overflow(count, sample_bytes(sample), &bytes))
        return fail(DIDEROT_ERR_FILE, "the sizes multiply to more than 2^63 bytes");
    Encoded encoded = {self->is_binary ? ENCODING_RAW : ENCODING_TEXT, sample, true, count};
    diderot_status status = encoded_check_size(&encoded, reader);
    if (status != DIDEROT_OK || self->is_binary)
        return status == DIDEROT_OK ? reader_seek(reader, reader_position(reader) + bytes) : status;
    for (int last = ' ', next = 0; count > 0 && next != EOF; last = next) {
        next = getc_unlocked(reader->file);
        count -= !isspace(last) && isspace(next);
    }
    return DIDEROT_OK;
}

/* Names have %20 for a space, and so on. */
static void decode_name(const char *word, char *name, size_t room)
{
    for (; *word && room > 1; room--) {
        bool is_code = word[0] == '%' && isxdigit((unsigned char)word[1]) && isxdigit((unsigned char)word[2]);
        *name++ = (char)(is_code ? strtol((char[]){word[1], word[2], '\0'}, NULL, 16) : *word);
        word += is_code ? 3 : 1;
    }
    *name = '\0';
}

static diderot_status note_array(Legacy *self, char *name, VtkArray array, int64_t tuples)
{
    array.is_on_cells = self->section == ON_CELLS;
    array.position = reader_position(self->reader);
    if (self->section != ON_DATASET && tuples == self->tuples)
        vtk_grid_offer(&self->grid, name, &array);
    return skip_values(self, array.sample, tuples, array.width);
}

/* The line is optional. */
static diderot_status skip_table_name(Legacy *self)
{
    static const char KEYWORD[] = "LOOKUP_TABLE";
    int64_t position = reader_position(self->reader);
    char start[64] = {0};
    size_t length = fread(start, 1, sizeof start - 1, self->reader->file);
    bool is_there = length > 0 && strncasecmp(start + strspn(start, " \t\r\n"), KEYWORD, strlen(KEYWORD)) == 0;
    diderot_status status = reader_seek(self->reader, position);
    if (status == DIDEROT_OK && is_there)
        next_keyword(self);
    return status;
}

static diderot_status parse_attribute(Legacy *self, char *keyword)
{
    static const struct {
        const char *keyword;
        VtkAttribute attribute;
        int64_t width; /* 0 if the line gives it before the type */
    } attributes[] = {
        {"SCALARS", VTK_SCALARS, 1},  {"COLOR_SCALARS", VTK_COLOURS, 0}, {"VECTORS", VTK_VECTORS, 3},
        {"NORMALS", VTK_VECTORS, 3},  {"TENSORS", VTK_TENSORS, 9},       {"TENSORS6", VTK_TENSORS, 6},
        {"GLOBAL_IDS", VTK_PLAIN, 1}, {"PEDIGREE_IDS", VTK_PLAIN, 1},    {"TEXTURE_COORDINATES", VTK_PLAIN, 0},
    };
    size_t n = 0;
    while (n < COUNT_OF(attributes) && !is_word(keyword, attributes[n].keyword))
        n++;
    if (n == COUNT_OF(attributes))
        return fail(DIDEROT_ERR_FILE, "expected a keyword, but found `%s`", excerpt(keyword));
    if (self->section == ON_DATASET)
        return fail(DIDEROT_ERR_FILE, "`%s` must come after POINT_DATA or CELL_DATA", keyword);
    char name[256];
    decode_name(next_word(&self->rest), name, sizeof name);
    VtkArray array = {.attribute = attributes[n].attribute, .sample = SAMPLE_U8, .width = attributes[n].width};
    diderot_status status = array.width ? DIDEROT_OK : next_count(self, attributes[n].keyword, &array.width);
    if (status == DIDEROT_OK && array.attribute != VTK_COLOURS)
        status = parse_type(next_word(&self->rest), &array.sample);
    if (status == DIDEROT_OK && array.attribute == VTK_SCALARS && *trim_blanks(self->rest))
        status = next_count(self, "SCALARS", &array.width);
    if (status == DIDEROT_OK && array.attribute == VTK_SCALARS)
        status = skip_table_name(self);
    return status == DIDEROT_OK ? note_array(self, name, array, self->tuples) : status;
}

/* A string is a line of text, or else follows its length, whose top two bits tell how many bytes that takes. */
static diderot_status skip_strings(Legacy *self, int64_t count)
{
    Reader *reader = self->reader;
    for (; count > 0; count--) {
        int first = self->is_binary ? getc_unlocked(reader->file) : reader_next_line(reader) ? 0 : EOF;
        uint64_t length = (uint64_t)first & 63;
        for (int more = self->is_binary ? (8 >> (first >> 6 & 3)) - 1 : 0; more > 0; more--)
            length = length << 8 | (uint8_t)getc_unlocked(reader->file);
        if (first == EOF || length > (uint64_t)reader_remaining(reader))
            return fail(DIDEROT_ERR_FILE, "the file is truncated");
        diderot_status status = reader_seek(reader, reader_position(reader) + (int64_t)length);
        if (status != DIDEROT_OK)
            return status;
    }
    return DIDEROT_OK;
}

static diderot_status parse_field_array(Legacy *self)
{
    char name[256];
    const char *word = next_keyword(self);
    if (!word)
        return fail(DIDEROT_ERR_FILE, "the file is truncated: FIELD promises more arrays");
    decode_name(word, name, sizeof name);
    VtkArray array = {0};
    int64_t tuples = 0;
    diderot_status status = next_count(self, "FIELD", &array.width);
    if (status == DIDEROT_OK)
        status = next_count(self, "FIELD", &tuples);
    char *type = next_word(&self->rest);
    if (status == DIDEROT_OK && is_word(type, "string"))
        return skip_strings(self, tuples);
    if (status == DIDEROT_OK)
        status = parse_type(type, &array.sample);
    return status == DIDEROT_OK ? note_array(self, name, array, tuples) : status;
}

/* ---- The rest ---- */

static diderot_status begin_section(Legacy *self, bool is_on_cells)
{
    const char *name = is_on_cells ? "CELL_DATA" : "POINT_DATA";
    if (!self->has_extent)
        return fail(DIDEROT_ERR_FILE, "`%s` must come after DIMENSIONS", name);
    self->section = is_on_cells ? ON_CELLS : ON_POINTS;
    diderot_status status = next_count(self, name, &self->tuples);
    double expected = 1;
    for (size_t axis = 0; axis < 3; axis++) {
        int64_t size = self->grid.extent[2 * axis + 1] - self->grid.extent[2 * axis] + 1;
        expected *= (double)(size - (is_on_cells && size > 1));
    }
    if (status == DIDEROT_OK && expected != (double)self->tuples)
        return fail(DIDEROT_ERR_FILE, "DIMENSIONS call for %.0f values, but `%s` has %" PRId64, expected, name,
                    self->tuples);
    return status;
}

static diderot_status parse_statement(Legacy *self, char *keyword)
{
    VtkGrid *grid = &self->grid;
    int64_t counts[3] = {0};
    diderot_status status = DIDEROT_OK;
    if (is_word(keyword, "DIMENSIONS") && !self->has_extent) {
        status = parse_whole_numbers("DIMENSIONS", self->rest, 3, counts);
        for (size_t axis = 0; axis < 3; axis++)
            grid->extent[2 * axis + 1] = counts[axis] - 1;
        self->has_extent = true;
    } else if (is_word(keyword, "EXTENT") && !self->has_extent) {
        status = parse_whole_numbers("EXTENT", self->rest, 6, grid->extent);
        self->has_extent = true;
    } else if (is_word(keyword, "SPACING") || is_word(keyword, "ASPECT_RATIO")) {
        status = parse_reals("SPACING", self->rest, 3, grid->spacing);
    } else if (is_word(keyword, "ORIGIN")) {
        status = parse_reals("ORIGIN", self->rest, 3, grid->origin);
    } else if (is_word(keyword, "DIRECTION")) {
        status = parse_reals("DIRECTION", self->rest, 9, grid->direction);
    } else if (is_word(keyword, "POINT_DATA") || is_word(keyword, "CELL_DATA")) {
        status = begin_section(self, is_word(keyword, "CELL_DATA"));
    } else if (is_word(keyword, "FIELD") || is_word(keyword, "LOOKUP_TABLE")) {
        bool is_field = is_word(keyword, "FIELD");
        next_word(&self->rest);
        status = next_count(self, is_field ? "FIELD" : "LOOKUP_TABLE", counts);
        if (status == DIDEROT_OK && !is_field)
            status = skip_values(self, SAMPLE_U8, counts[0], 4);
        for (int64_t n = 0; is_field && status == DIDEROT_OK && n < counts[0]; n++)
            status = parse_field_array(self);
    } else {
        status = parse_attribute(self, keyword);
    }
    return status;
}

/* The format has no field for the space, but 3D Slicer names it in the title, and ITK's is always LPS. */
static AnatomicalSpace space_in_title(const char *title)
{
    const char *named = strstr(title, "SPACE=");
    char name[4] = {0};
    if (named)
        (void)snprintf(name, sizeof name, "%.3s", named + strlen("SPACE="));
    return named ? space_named(name) : strstr(title, "Insight Segmentation") ? SPACE_LPS : SPACE_NONE;
}

static diderot_status parse_start(Legacy *self)
{
    reader_next_line(self->reader); /* the version */
    if (reader_next_line(self->reader))
        self->grid.space = space_in_title(self->reader->line.bytes);
    char *word = next_keyword(self);
    if (word && !is_word(word, "BINARY") && !is_word(word, "ASCII"))
        return fail(DIDEROT_ERR_FILE, "expected ASCII or BINARY after the title, but found `%s`", excerpt(word));
    self->is_binary = word && is_word(word, "BINARY");
    word = next_keyword(self);
    if (!word)
        return fail(DIDEROT_ERR_FILE, "the file is truncated: it ends before DATASET");
    word = is_word(word, "DATASET") ? next_word(&self->rest) : word;
    if (!is_word(word, "STRUCTURED_POINTS"))
        return fail(DIDEROT_ERR_FILE,
                    "expected an image (STRUCTURED_POINTS), but found `%s`; ParaView's Resample To Image makes one",
                    excerpt(word));
    return DIDEROT_OK;
}

/* Text has colours from 0 to 1, where binary data has bytes. */
static diderot_status read_text_colours(Reader *reader, Array *array)
{
    diderot_status status = array_allocate(array);
    for (int64_t n = 0, count = array_sample_count(array); status == DIDEROT_OK && n < count; n++) {
        float level = 0;
        status = encoded_read(&(Encoded){ENCODING_TEXT, SAMPLE_F32, .count = 1}, reader, (char *)&level);
        sample_store(SAMPLE_U8, round(255.0 * level), array->data + n);
    }
    return status;
}

static diderot_status read_choice(Legacy *self, Array **array)
{
    diderot_status status = vtk_grid_describe(&self->grid, array);
    if (status == DIDEROT_OK)
        status = reader_seek(self->reader, self->grid.choice.position);
    if (status != DIDEROT_OK)
        return status;
    if (!self->is_binary && self->grid.choice.attribute == VTK_COLOURS)
        return read_text_colours(self->reader, *array);
    Encoded encoded = {self->is_binary ? ENCODING_RAW : ENCODING_TEXT, (*array)->sample, true,
                       array_sample_count(*array)};
    status = encoded_fill(&encoded, self->reader, *array);
    return status == DIDEROT_OK ? vtk_grid_finish(array) : status;
}

diderot_status vtk_legacy_load(Reader *reader, Array **array)
{
    Legacy self = {reader, vtk_grid_new(reader->part)};
    diderot_status status = parse_start(&self);
    for (char *keyword = NULL; status == DIDEROT_OK && (keyword = next_keyword(&self));)
        status = parse_statement(&self, keyword);
    const diderot_status reading = reader_status(reader); /* to the parser, its failure looks like the file's end */
    status = reading != DIDEROT_OK ? reading : status;
    if (status == DIDEROT_OK)
        status = read_choice(&self, array);
    vtk_grid_free(&self.grid);
    return status;
}
