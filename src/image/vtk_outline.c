#include "image/vtk_outline.h"

#include <ctype.h>
#include <expat.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "image/describe.h"
#include "image/space.h"
#include "image/vtk_xml.h"

enum { NOT_SEEN = -1, MAX_ARRAYS = 1 << 14, LONGEST_TAG = 1 << 20 };

typedef struct {
    VtkOutline *outline;
    VtkElementTaker *take;
    void *context;
    XML_Parser parser;
    int64_t start; /* of the XML in the file */
    diderot_status status;
    int depth;
    char section[16];
    int array_depth; /* of the last array while it is open, or 0 */
    bool awaits_data;
} Parse;

char *vtk_value_of(const char **attributes, const char *name, VtkValue *copy)
{
    while (*attributes && !equals(attributes[0], name))
        attributes += 2;
    (void)snprintf(copy->text, sizeof copy->text, "%s", *attributes ? attributes[1] : "");
    return copy->text;
}

static diderot_status take_file(Parse *self, const char *element, const char **attributes)
{
    if (!equals(element, "VTKFile"))
        return fail(DIDEROT_ERR_FILE, "expected XML with a VTKFile element");
    const char *compressor = VTK_VALUE("compressor");
    self->outline->encoding = (VtiEncoding){.is_compressed = *compressor,
                                            .is_big_endian = equals(VTK_VALUE("byte_order"), "BigEndian"),
                                            .has_long_sizes = equals(VTK_VALUE("header_type"), "UInt64")};
    const diderot_status status = self->take(self->context, element, attributes);
    if (status == DIDEROT_OK && *compressor && !equals(compressor, "vtkZLibDataCompressor"))
        return fail(DIDEROT_ERR_FILE, "cannot read data from `%s`; save the file with the ZLib compressor",
                    excerpt(VTK_VALUE("compressor")));
    return status;
}

static diderot_status take_array(Parse *self, const char **attributes)
{
    char *format = VTK_VALUE("format"), *type = VTK_VALUE("type");
    VtkStored array = {.is_string = equals(type, "String"), .width = 1, .position = NOT_SEEN};
    self->array_depth = self->depth;
    while (!array.is_string && !equals(type, vtk_xml_type_name(array.sample)))
        if (array.sample++ == SAMPLE_F64)
            return DIDEROT_OK;
    memcpy(array.section, self->section, sizeof array.section);
    vtk_value_of(attributes, "Name", &array.name);
    array.storage = equals(format, "appended") ? VTK_APPENDED : equals(format, "binary") ? VTK_IN_BASE64 : VTK_IN_TEXT;
    diderot_status status = DIDEROT_OK;
    if (*VTK_VALUE("NumberOfComponents"))
        status = parse_whole_numbers("NumberOfComponents", VTK_VALUE("NumberOfComponents"), 1, &array.width);
    if (status == DIDEROT_OK && array.storage == VTK_APPENDED)
        status = parse_whole_numbers("offset", VTK_VALUE("offset"), 1, &array.position);
    VtkOutline *outline = self->outline;
    if (status != DIDEROT_OK || outline->count == MAX_ARRAYS)
        return status ? status : fail(DIDEROT_ERR_FILE, "there are more than %d arrays", MAX_ARRAYS);
    VtkStored *arrays = realloc(outline->arrays, (outline->count + 1) * sizeof array);
    if (!arrays)
        return fail_out_of_memory();
    outline->arrays = arrays;
    arrays[outline->count++] = array;
    self->awaits_data = array.storage != VTK_APPENDED;
    return DIDEROT_OK;
}

static diderot_status take_element(Parse *self, const char *element, const char **attributes)
{
    if (self->depth == 1)
        return take_file(self, element, attributes);
    if (self->array_depth)
        return DIDEROT_OK;
    if (equals(element, "DataArray") || equals(element, "Array"))
        return take_array(self, attributes);
    (void)snprintf(self->section, sizeof self->section, "%s", element);
    if (!equals(element, "AppendedData"))
        return self->take(self->context, element, attributes);
    /* What follows need not be XML. */
    self->outline->encoding.is_base64 = equals(VTK_VALUE("encoding"), "base64");
    self->outline->appended =
        self->start + XML_GetCurrentByteIndex(self->parser) + XML_GetCurrentByteCount(self->parser);
    return DIDEROT_OK;
}

static void on_start(void *context, const char *element, const char **attributes)
{
    Parse *self = context;
    self->depth++;
    self->status = take_element(self, element, attributes);
    if (self->status != DIDEROT_OK || self->outline->appended)
        XML_StopParser(self->parser, XML_FALSE);
}

static void on_end(void *context, const char *element)
{
    Parse *self = context;
    (void)element;
    if (self->depth-- == self->array_depth) {
        self->array_depth = 0;
        self->awaits_data = false;
    }
}

static void on_text(void *context, const char *text, int length)
{
    Parse *self = context;
    for (int n = 0; self->awaits_data && self->depth == self->array_depth && n < length; n++) {
        if (!isspace((unsigned char)text[n])) {
            self->outline->arrays[self->outline->count - 1].position =
                self->start + XML_GetCurrentByteIndex(self->parser);
            self->awaits_data = false;
        }
    }
}

/* Entities could make a small file long, and would hide where its data is. */
static void on_document_type(void *context, const char *name, const char *system, const char *public, int has_subset)
{
    Parse *self = context;
    (void)name, (void)system, (void)public, (void)has_subset;
    self->status = fail(DIDEROT_ERR_FILE, "expected VTK's XML, which has no DOCTYPE");
    XML_StopParser(self->parser, XML_FALSE);
}

/* Expat scans an unfinished tag or comment again with each chunk. */
static bool is_stuck(const Parse *self, const Reader *reader)
{
    return reader_position(reader) - self->start - XML_GetCurrentByteIndex(self->parser) > LONGEST_TAG;
}

static diderot_status parse(Parse *self, Reader *reader)
{
    XML_SetUserData(self->parser, self);
    XML_SetElementHandler(self->parser, on_start, on_end);
    XML_SetCharacterDataHandler(self->parser, on_text);
    XML_SetStartDoctypeDeclHandler(self->parser, on_document_type);
    for (bool is_last = false; !is_last;) {
        if (is_stuck(self, reader))
            return fail(DIDEROT_ERR_FILE, "the XML has a tag or a comment of over %d bytes", LONGEST_TAG);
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

diderot_status vtk_outline_parse(Reader *reader, VtkElementTaker *take, void *context, VtkOutline *outline)
{
    *outline = (VtkOutline){reader};
    Parse self = {outline, take, context, XML_ParserCreate(NULL), reader_position(reader)};
    diderot_status status = self.parser ? parse(&self, reader) : fail_out_of_memory();
    XML_ParserFree(self.parser);
    return status;
}

void vtk_outline_free(VtkOutline *outline) { free(outline->arrays); }

const VtkStored *vtk_outline_find(const VtkOutline *outline, const char *section, const char *name)
{
    for (size_t n = 0; n < outline->count; n++) {
        const VtkStored *array = &outline->arrays[n];
        if (!array->is_string && equals(array->section, section) && (!name || equals(array->name.text, name)))
            return array;
    }
    return NULL;
}

/* Offsets count from just after an underscore. */
static diderot_status seek_appended(const VtkOutline *outline, int64_t offset)
{
    Reader *reader = outline->reader;
    if (!outline->appended)
        return fail(DIDEROT_ERR_FILE, "the array is appended, but the file has no AppendedData");
    diderot_status status = reader_seek(reader, outline->appended);
    int next = ' ';
    while (status == DIDEROT_OK && isspace(next))
        next = getc_unlocked(reader->file);
    if (status == DIDEROT_OK && (next != '_' || offset < 0 || offset > reader_remaining(reader)))
        return fail(DIDEROT_ERR_FILE, "the data is truncated: AppendedData has nothing at the array's offset");
    return status == DIDEROT_OK ? reader_seek(reader, reader_position(reader) + offset) : status;
}

diderot_status vtk_outline_read(const VtkOutline *outline, const VtkStored *stored, Array *array)
{
    if (stored->storage != VTK_APPENDED && stored->position == NOT_SEEN)
        return fail(DIDEROT_ERR_FILE, "the array has no data");
    diderot_status status = stored->storage == VTK_APPENDED ? seek_appended(outline, stored->position)
                                                            : reader_seek(outline->reader, stored->position);
    if (status != DIDEROT_OK)
        return status;
    if (stored->storage == VTK_IN_TEXT)
        return encoded_fill(&(Encoded){ENCODING_TEXT, array->sample, .count = array_sample_count(array)},
                            outline->reader, array);
    VtiEncoding encoding = outline->encoding;
    encoding.is_base64 |= stored->storage == VTK_IN_BASE64;
    return vti_read_binary(&encoding, outline->reader, array);
}

/* A field of that name that is not three letters names no space. */
static diderot_status read_space(const VtkOutline *outline, const VtkStored *stored, AnatomicalSpace *space)
{
    Array *letters = NULL;
    diderot_status status = describe_image(SAMPLE_U8, 1, (int64_t[]){sizeof "RAS"}, 1, NULL, &letters);
    if (status == DIDEROT_OK)
        status = vtk_outline_read(outline, stored, letters);
    if (status == DIDEROT_OK && letters->data[3] == '\0')
        *space = space_named(letters->data);
    array_release(letters);
    return status == DIDEROT_ERR_FILE ? DIDEROT_OK : status;
}

diderot_status vtk_outline_space(const VtkOutline *outline, AnatomicalSpace *space)
{
    for (size_t n = 0; n < outline->count; n++) {
        const VtkStored *array = &outline->arrays[n];
        if (array->is_string && equals(array->section, "FieldData") && equals(array->name.text, "SPACE"))
            return read_space(outline, array, space);
    }
    return DIDEROT_OK;
}
