/* PLY, as text or in binary of either byte order. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/words.h"
#include "geometry/load/draft.h"
#include "geometry/samples.h"

enum { MAX_ELEMENTS = 32 };

typedef enum { ROLE_VALUE, ROLE_LIST, ROLE_CORNERS, ROLE_END } Role; /* the last is an end of an edge */

typedef struct {
    enum { OTHERS, VERTICES, FACES, EDGES } kind;
    int64_t count;
    int first, width; /* of its properties */
} Element;

typedef struct {
    Reader *reader;
    Draft *draft;
    enum { UNKNOWN, AS_TEXT, LITTLE_END, BIG_END } format;
    Element elements[MAX_ELEMENTS];
    int element_count, property_count;
    Heading headings[MAX_MESH_ARRAYS]; /* whose names are allocated, and only those of values */
    Role roles[MAX_MESH_ARRAYS];
    SampleType length_types[MAX_MESH_ARRAYS]; /* of lists */
    char *rest;                               /* of the line, as text */
} Ply;

/* ---- The header ---- */

static diderot_status read_type(char *word, SampleType *sample)
{
    static const char *const names[] = {"char", "uchar", "short", "ushort", "int",
                                        "uint", "long",  "ulong", "float",  "double"};
    for (*sample = SAMPLE_I8; *sample <= SAMPLE_F64; ++*sample)
        if (equals(word, names[*sample]) || equals(word, sample_name(*sample)))
            return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE, "expected a type such as float or int, but found `%s`", excerpt(word));
}

static diderot_status take_element(Ply *self, char **words)
{
    char *end = NULL;
    const int64_t count = strtoll(words[2], &end, 10);
    if (end == words[2] || *end || count < 0)
        return fail(DIDEROT_ERR_FILE, "expected the count of an element, but found `%s`", excerpt(words[2]));
    if (count && equals(words[1], "tristrips"))
        return fail(DIDEROT_ERR_FILE, "cannot read triangle strips; save the mesh with faces");
    const int kind = equals(words[1], "vertex") ? VERTICES
                     : equals(words[1], "face") ? FACES
                     : equals(words[1], "edge") ? EDGES
                                                : OTHERS;
    for (int n = 0; n < self->element_count; n++)
        if (n + 1 == MAX_ELEMENTS || (kind != OTHERS && (int)self->elements[n].kind == kind))
            return fail(DIDEROT_ERR_FILE, "there is one element too many");
    self->elements[self->element_count++] = (Element){kind, count, self->property_count};
    return DIDEROT_OK;
}

static diderot_status take_property(Ply *self, char **words)
{
    if (!self->element_count || self->property_count == MAX_MESH_ARRAYS)
        return fail(DIDEROT_ERR_FILE, self->element_count ? "there are too many properties" : "expected an element");
    Element *element = &self->elements[self->element_count - 1];
    const int n = self->property_count++;
    element->width++;
    if (equals(words[1], "list")) {
        const bool has_corners = equals(words[4], "vertex_indices") || equals(words[4], "vertex_index");
        self->roles[n] = element->kind == FACES && has_corners ? ROLE_CORNERS : ROLE_LIST;
        const diderot_status status = read_type(words[2], &self->length_types[n]);
        return status ? status : read_type(words[3], &self->headings[n].sample);
    }
    if (element->kind == EDGES && (equals(words[2], "vertex1") || equals(words[2], "vertex2")))
        self->roles[n] = ROLE_END;
    else
        self->headings[n].name = strdup(words[2]);
    return self->roles[n] || self->headings[n].name ? read_type(words[1], &self->headings[n].sample)
                                                    : fail_out_of_memory();
}

static diderot_status take_line(Ply *self, char *line, bool *is_last)
{
    draft_find_space(self->draft, line);
    if (strncmp(line, "comment", strlen("comment")) != 0 && has_control_characters(line))
        return fail(DIDEROT_ERR_FILE, "the header holds a control character: `%s`", excerpt(line));
    char *words[5], *state = NULL, none[1] = "";
    for (size_t n = 0; n < COUNT_OF(words); n++) {
        words[n] = strtok_r(n ? NULL : line, " \t", &state);
        words[n] = words[n] ? words[n] : none;
    }
    if (self->reader->line_number == 1)
        return equals(words[0], "ply") ? DIDEROT_OK : fail(DIDEROT_ERR_FILE, "expected `ply`");
    if (equals(words[0], "element"))
        return take_element(self, words);
    if (equals(words[0], "property"))
        return take_property(self, words);
    if (equals(words[0], "format"))
        self->format = equals(words[1], "ascii")                  ? AS_TEXT
                       : equals(words[1], "binary_little_endian") ? LITTLE_END
                       : equals(words[1], "binary_big_endian")    ? BIG_END
                                                                  : UNKNOWN;
    else if (equals(words[0], "end_header"))
        *is_last = true;
    else if (*words[0] && !equals(words[0], "comment") && !equals(words[0], "obj_info"))
        return fail(DIDEROT_ERR_FILE, "expected a keyword of PLY's header, but found `%s`", excerpt(words[0]));
    return *is_last && !self->format ? fail(DIDEROT_ERR_FILE, "the header names no known format") : DIDEROT_OK;
}

static bool has_faces(const Ply *self)
{
    for (int n = 0; n < self->element_count; n++)
        if (self->elements[n].kind == FACES && self->elements[n].count)
            return true;
    return false;
}

/* Cells whose corners have a name that is not known would vanish. */
static diderot_status check_corners(const Ply *self, const Element *element)
{
    int corners = 0;
    for (int n = element->first; n < element->first + element->width; n++)
        corners += self->roles[n] == ROLE_CORNERS || self->roles[n] == ROLE_END;
    if (element->count && element->kind == FACES && corners != 1)
        return fail(DIDEROT_ERR_FILE, "faces need one list named vertex_indices");
    if (element->count && element->kind == EDGES && corners != 2 && !has_faces(self))
        return fail(DIDEROT_ERR_FILE, "edges need the properties vertex1 and vertex2");
    return DIDEROT_OK;
}

static diderot_status read_header(Ply *self)
{
    diderot_status status = DIDEROT_OK;
    bool is_last = false;
    while (!status && !is_last && reader_next_line(self->reader))
        status = reader_at_line(self->reader, take_line(self, self->reader->line.bytes, &is_last));
    if (!status)
        status = reader_status(self->reader);
    if (!status && !is_last)
        return fail(DIDEROT_ERR_FILE, "the header is truncated");
    for (int n = 0; !status && n < self->element_count; n++)
        status = check_corners(self, &self->elements[n]);
    return status;
}

/* ---- The data ---- */

static diderot_status read_text_value(Ply *self, double *value)
{
    char *word = self->rest + strspn(self->rest, " \t");
    *value = strtod(word, &self->rest);
    if (self->rest == word || (*self->rest && !isblank((unsigned char)*self->rest)))
        return fail(DIDEROT_ERR_FILE, *word ? "expected a number, but found `%s`" : "the line has too few numbers%s",
                    excerpt(word));
    return DIDEROT_OK;
}

static inline diderot_status read_value(Ply *self, SampleType sample, double *value)
{
    if (self->format == AS_TEXT)
        return read_text_value(self, value);
    uint64_t bits = 0;
    const uint32_t size = sample_bytes(sample);
    for (uint32_t n = 0; n < size; n++) {
        const int next = getc_unlocked(self->reader->file);
        if (next == EOF)
            return fail(DIDEROT_ERR_FILE, "the data is truncated");
        bits |= (uint64_t)next << 8 * (self->format == BIG_END ? size - 1 - n : n);
    }
    *value = sample_at((const char *)&bits, sample);
    return DIDEROT_OK;
}

static diderot_status read_list(Ply *self, int property, int64_t row)
{
    double length = 0, value = 0;
    diderot_status status = read_value(self, self->length_types[property], &length);
    if (!status && !(length >= 0 && length <= INT32_MAX && length == (int32_t)length))
        return fail(DIDEROT_ERR_FILE, "a list cannot have %g items", length);
    const bool has_corners = self->roles[property] == ROLE_CORNERS;
    for (int32_t n = 0; !status && n < (int32_t)length; n++) {
        status = read_value(self, self->headings[property].sample, &value);
        if (!status && has_corners)
            draft_add_corner(self->draft, 2, value);
    }
    if (!status && has_corners)
        draft_end_cell(self->draft, 2, (int32_t)length, row);
    return status;
}

static diderot_status read_row(Ply *self, const Element *element, int64_t row, double *values)
{
    diderot_status status = DIDEROT_OK;
    int64_t ends = 0;
    for (int n = 0; !status && n < element->width; n++) {
        const int property = element->first + n;
        if (self->roles[property] == ROLE_LIST || self->roles[property] == ROLE_CORNERS) {
            status = read_list(self, property, row);
            continue;
        }
        status = read_value(self, self->headings[property].sample, &values[n]);
        if (!status && self->roles[property] == ROLE_END) {
            draft_add_corner(self->draft, 1, values[n]);
            ends++;
        }
    }
    if (ends)
        draft_end_cell(self->draft, 1, ends, row);
    return status;
}

static diderot_status read_text_row(Ply *self, const Element *element, int64_t row, double *values)
{
    do {
        if (!reader_next_line(self->reader))
            return fail(DIDEROT_ERR_FILE, "the data is truncated");
        self->rest = trim_blanks(self->reader->line.bytes);
    } while (!*self->rest);
    diderot_status status = read_row(self, element, row, values);
    if (!status && *self->rest)
        status = fail(DIDEROT_ERR_FILE, "the line has more numbers than the header calls for");
    return reader_at_line(self->reader, status);
}

static diderot_status read_element(Ply *self, const Element *element)
{
    if (!element->width)
        return DIDEROT_OK;
    if (element->count > reader_remaining(self->reader) / element->width)
        return fail(DIDEROT_ERR_FILE, "the data is truncated: the file cannot hold %" PRId64 " rows", element->count);
    double *table = memory_new((element->count * element->width) + 1, sizeof *table, "the mesh");
    diderot_status status = table ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    for (int64_t row = 0; !status && row < element->count; row++)
        status =
            (self->format == AS_TEXT ? read_text_row : read_row)(self, element, row, table + (row * element->width));
    if (!status && (element->kind == VERTICES || element->kind == (has_faces(self) ? FACES : EDGES)))
        status = draft_add_columns(self->draft, element->kind == VERTICES ? DIDEROT_PER_POINT : DIDEROT_PER_CELL,
                                   self->headings + element->first, element->width, table, element->count);
    free(table);
    return status;
}

diderot_status mesh_read_ply(Reader *reader, Draft *draft)
{
    Ply self = {reader, draft};
    diderot_status status = read_header(&self);
    for (int n = 0; !status && n < self.element_count; n++)
        status = read_element(&self, &self.elements[n]);
    while (!status && self.format == AS_TEXT && reader_next_line(reader))
        if (*trim_blanks(reader->line.bytes))
            status = reader_at_line(reader, fail(DIDEROT_ERR_FILE, "there are more rows than the header calls for"));
    for (int n = 0; n < self.property_count; n++)
        free((char *)self.headings[n].name);
    return status;
}
