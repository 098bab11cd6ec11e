/* Reads VTK's XML images. Expat finds where the chosen array's data starts, and that is then read from the file. */
#include <ctype.h>
#include <expat.h>
#include <string.h>

#include "image/describe.h"
#include "image/formats.h"
#include "image/space.h"
#include "image/vti_data.h"
#include "image/vtk_grid.h"
#include "image/vtk_xml.h"

enum { IN_TEXT, IN_BASE64, APPENDED };
enum { NOT_SEEN = -1, LONGEST_TEXT = 512 };

typedef struct {
    XML_Parser parser;
    int64_t start; /* of the XML in the file */
    diderot_status status;
    VtkGrid grid;
    VtiEncoding encoding; /* of appended data */
    int64_t appended;     /* just after the AppendedData tag, or 0 */
    int depth, pieces;

    enum { ELSEWHERE, ON_DATASET, ON_POINTS, ON_CELLS } section;
    char attribute_names[4][LONGEST_TEXT];
    VtkArray space;   /* the field that names it, if its width is not 0 */
    VtkArray *filled; /* the array whose element is open, if its data is wanted */
    int array_depth;
} Vti;

static const struct {
    const char *name;
    VtkAttribute attribute;
} roles[] = {{"Scalars", VTK_SCALARS}, {"Vectors", VTK_VECTORS}, {"Normals", VTK_VECTORS}, {"Tensors", VTK_TENSORS}};

static bool equals(const char *a, const char *b) { return strcmp(a, b) == 0; }

typedef struct {
    char text[LONGEST_TEXT];
} Copy;

/* An attribute's value, or "", where a message may shorten it. */
static char *value_of(const char **attributes, const char *name, Copy *copy)
{
    while (*attributes && !equals(attributes[0], name))
        attributes += 2;
    (void)snprintf(copy->text, sizeof copy->text, "%s", *attributes ? attributes[1] : "");
    return copy->text;
}

#define VALUE(name) value_of(attributes, name, &(Copy){""})

static diderot_status take_reals(const char **attributes, const char *name, uint32_t count, double *values)
{
    return *VALUE(name) ? parse_reals(name, VALUE(name), count, values) : DIDEROT_OK;
}

static diderot_status take_file(Vti *self, const char *element, const char **attributes)
{
    if (!equals(element, "VTKFile"))
        return fail(DIDEROT_ERR_FILE, "expected XML with a VTKFile element");
    if (!equals(VALUE("type"), "ImageData"))
        return fail(DIDEROT_ERR_FILE, "expected ImageData, but found `%s`; ParaView's Resample To Image makes that",
                    excerpt(VALUE("type")));
    self->encoding = (VtiEncoding){.is_compressed = *VALUE("compressor"),
                                   .is_big_endian = equals(VALUE("byte_order"), "BigEndian"),
                                   .has_long_sizes = equals(VALUE("header_type"), "UInt64")};
    if (self->encoding.is_compressed && !equals(VALUE("compressor"), "vtkZLibDataCompressor"))
        return fail(DIDEROT_ERR_FILE, "cannot read data from `%s`; save the file with the ZLib compressor",
                    excerpt(VALUE("compressor")));
    return DIDEROT_OK;
}

static diderot_status take_array(Vti *self, const char **attributes)
{
    VtkArray array = {.is_on_cells = self->section == ON_CELLS, .width = 1, .position = NOT_SEEN};
    char *name = VALUE("Name"), *format = VALUE("format"), *type = VALUE("type");
    bool names_space = self->section == ON_DATASET && equals(name, "SPACE") && equals(type, "String");
    while (array.sample <= SAMPLE_F64 && !equals(type, vtk_xml_type_name(array.sample)))
        array.sample++;
    if (!names_space && (self->section == ON_DATASET || array.sample > SAMPLE_F64))
        return DIDEROT_OK;
    array.storage = equals(format, "appended") ? APPENDED : equals(format, "binary") ? IN_BASE64 : IN_TEXT;
    diderot_status status = DIDEROT_OK;
    if (*VALUE("NumberOfComponents"))
        status = parse_whole_numbers("NumberOfComponents", VALUE("NumberOfComponents"), 1, &array.width);
    if (status == DIDEROT_OK && array.storage == APPENDED)
        status = parse_whole_numbers("offset", VALUE("offset"), 1, &array.position);
    for (size_t n = COUNT_OF(roles); n-- > 0;)
        if (*name && equals(name, self->attribute_names[n]))
            array.attribute = roles[n].attribute;
    if (names_space)
        self->space = array;
    if (names_space || vtk_grid_offer(&self->grid, name, &array))
        self->filled = array.storage == APPENDED ? NULL : names_space ? &self->space : &self->grid.choice;
    self->array_depth = self->depth;
    return status;
}

static diderot_status take_element(Vti *self, const char *element, const char **attributes)
{
    VtkGrid *grid = &self->grid;
    if (self->depth == 1)
        return take_file(self, element, attributes);
    if (equals(element, "ImageData")) {
        diderot_status status = take_reals(attributes, "Origin", 3, grid->origin);
        if (status == DIDEROT_OK)
            status = take_reals(attributes, "Spacing", 3, grid->spacing);
        return status == DIDEROT_OK ? take_reals(attributes, "Direction", 9, grid->direction) : status;
    }
    if (equals(element, "Piece"))
        return self->pieces++ ? fail(DIDEROT_ERR_FILE, "cannot read an image in several pieces; save it as one")
                              : parse_whole_numbers("Extent", VALUE("Extent"), 6, grid->extent);
    if (equals(element, "PointData") || equals(element, "CellData") || equals(element, "FieldData")) {
        self->section = element[0] == 'P' ? ON_POINTS : element[0] == 'C' ? ON_CELLS : ON_DATASET;
        for (size_t n = 0; n < COUNT_OF(roles); n++)
            memcpy(self->attribute_names[n], VALUE(roles[n].name), LONGEST_TEXT);
    } else if (self->section != ELSEWHERE && (equals(element, "DataArray") || equals(element, "Array"))) {
        return take_array(self, attributes);
    } else if (equals(element, "AppendedData")) { /* What follows need not be XML. */
        self->encoding.is_base64 = equals(VALUE("encoding"), "base64");
        self->appended = self->start + XML_GetCurrentByteIndex(self->parser) + XML_GetCurrentByteCount(self->parser);
    }
    return DIDEROT_OK;
}

static void on_start(void *context, const char *element, const char **attributes)
{
    Vti *self = context;
    self->depth++;
    self->status = take_element(self, element, attributes);
    if (self->status != DIDEROT_OK || self->appended)
        XML_StopParser(self->parser, XML_FALSE);
}

static void on_end(void *context, const char *element)
{
    Vti *self = context;
    (void)element;
    if (self->depth-- == self->array_depth)
        self->filled = NULL;
}

static void on_text(void *context, const char *text, int length)
{
    Vti *self = context;
    for (int n = 0; self->filled && self->depth == self->array_depth && n < length; n++) {
        if (!isspace((unsigned char)text[n])) {
            self->filled->position = self->start + XML_GetCurrentByteIndex(self->parser);
            self->filled = NULL;
        }
    }
}

static diderot_status parse(Vti *self, Reader *reader)
{
    XML_SetUserData(self->parser, self);
    XML_SetElementHandler(self->parser, on_start, on_end);
    XML_SetCharacterDataHandler(self->parser, on_text);
    for (bool is_last = false; !is_last;) {
        char chunk[16384];
        size_t length = fread(chunk, 1, sizeof chunk, reader->file);
        is_last = length < sizeof chunk;
        if (XML_Parse(self->parser, chunk, (int)length, is_last) == XML_STATUS_OK)
            continue;
        enum XML_Error error = XML_GetErrorCode(self->parser);
        reader->line_number = (int64_t)XML_GetCurrentLineNumber(self->parser);
        if (error == XML_ERROR_NO_ELEMENTS || error == XML_ERROR_UNCLOSED_TOKEN)
            return fail(DIDEROT_ERR_FILE, "the XML is truncated");
        if (error != XML_ERROR_ABORTED)
            self->status = fail(DIDEROT_ERR_FILE, "the XML is damaged: %s", XML_ErrorString(error));
        break;
    }
    return reader_at_line(reader, self->status);
}

/* Offsets count from just after an underscore. */
static diderot_status seek_appended(const Vti *self, Reader *reader, int64_t offset)
{
    if (!self->appended)
        return fail(DIDEROT_ERR_FILE, "the array is appended, but the file has no AppendedData");
    diderot_status status = reader_seek(reader, self->appended);
    int next = ' ';
    while (status == DIDEROT_OK && isspace(next))
        next = getc_unlocked(reader->file);
    if (status == DIDEROT_OK && (next != '_' || offset < 0 || offset > reader_remaining(reader)))
        return fail(DIDEROT_ERR_FILE, "the data is truncated: AppendedData has nothing at the array's offset");
    return status == DIDEROT_OK ? reader_seek(reader, reader_position(reader) + offset) : status;
}

static diderot_status read_array(const Vti *self, Reader *reader, const VtkArray *stored, Array *array)
{
    if (stored->storage != APPENDED && stored->position == NOT_SEEN)
        return fail(DIDEROT_ERR_FILE, "the array has no data");
    diderot_status status = stored->storage == APPENDED ? seek_appended(self, reader, stored->position)
                                                        : reader_seek(reader, stored->position);
    if (status != DIDEROT_OK)
        return status;
    if (stored->storage == IN_TEXT)
        return encoded_fill(&(Encoded){ENCODING_TEXT, array->sample, .count = array_sample_count(array)}, reader,
                            array);
    VtiEncoding encoding = self->encoding;
    encoding.is_base64 |= stored->storage == IN_BASE64;
    return vti_read_binary(&encoding, reader, array);
}

/* A field of that name that is not three letters names no space. */
static diderot_status read_space(Vti *self, Reader *reader)
{
    Array *letters = NULL;
    diderot_status status = describe_image(SAMPLE_U8, 1, (int64_t[]){sizeof "RAS"}, 1, NULL, &letters);
    if (status == DIDEROT_OK)
        status = read_array(self, reader, &self->space, letters);
    if (status == DIDEROT_OK && letters->data[3] == '\0')
        self->grid.space = space_named(letters->data);
    array_release(letters);
    return status == DIDEROT_ERR_FILE ? DIDEROT_OK : status;
}

diderot_status vti_load(Reader *reader, Array **array)
{
    Vti self = {XML_ParserCreate(NULL), reader_position(reader), .grid = vtk_grid_new(reader->part)};
    diderot_status status = self.parser ? parse(&self, reader) : fail_out_of_memory();
    XML_ParserFree(self.parser);
    if (status == DIDEROT_OK && self.space.width)
        status = read_space(&self, reader);
    if (status == DIDEROT_OK)
        status = vtk_grid_describe(&self.grid, array);
    if (status == DIDEROT_OK)
        status = read_array(&self, reader, &self.grid.choice, *array);
    vtk_grid_free(&self.grid);
    return status == DIDEROT_OK ? vtk_grid_finish(array) : status;
}
