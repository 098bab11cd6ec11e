#include "image/vtk_xml.h"

#include <inttypes.h>

#include "image/space.h"

typedef struct {
    Layout layout; /* without data for a progression */
    SampleType sample;
    int64_t first, step;
} Appended;

const char *vtk_xml_type_name(SampleType sample)
{
    static const char *const names[] = {"Int8",   "UInt8", "Int16",  "UInt16",  "Int32",
                                        "UInt32", "Int64", "UInt64", "Float32", "Float64"};
    return names[sample];
}

void vtk_xml_begin(VtkXml *xml, FILE *file, const char *type)
{
    *xml = (VtkXml){.file = file};
    writer_printf(file,
                  "<?xml version=\"1.0\"?>\n"
                  "<VTKFile type=\"%s\" version=\"1.0\" byte_order=\"%sEndian\" header_type=\"UInt64\">\n",
                  type, HOST_IS_BIG_ENDIAN ? "Big" : "Little");
}

void vtk_xml_attribute(VtkXml *xml, const char *attribute, const char *text)
{
    writer_printf(xml->file, " %s=\"", attribute);
    for (; *text; text++) {
        if (*text == '&' || *text == '<' || *text == '>' || *text == '"')
            writer_printf(xml->file, "&#%d;", *text);
        else /* XML has no way to write most control characters. */
            writer_write(xml->file, (unsigned char)*text < ' ' ? " " : text, 1);
    }
    writer_printf(xml->file, "\"");
}

static uint64_t byte_count(const Appended *array)
{
    return (uint64_t)layout_count(&array->layout) * sample_bytes(array->sample);
}

static void declare(VtkXml *xml, const char *name, const Appended *array, int64_t components)
{
    writer_printf(xml->file, "<DataArray type=\"%s\"", vtk_xml_type_name(array->sample));
    vtk_xml_attribute(xml, "Name", name);
    writer_printf(xml->file, " NumberOfComponents=\"%" PRId64 "\" format=\"appended\" offset=\"%" PRIu64 "\"/>\n",
                  components, xml->offset);
    xml->offset += sizeof(uint64_t) + byte_count(array);
    text_append(&xml->arrays, (const char *)array, sizeof *array);
}

void vtk_xml_array(VtkXml *xml, const char *name, const Layout *layout, SampleType sample, int64_t components)
{
    declare(xml, name, &(Appended){*layout, sample}, components);
}

void vtk_xml_scalars(VtkXml *xml, const char *name, const void *data, SampleType sample, int64_t count,
                     int64_t components)
{
    vtk_xml_array(xml, name, &(Layout){sample, 1, {count}, {sample_bytes(sample)}, data}, sample, components);
}

void vtk_xml_progression(VtkXml *xml, const char *name, int64_t first, int64_t step, int64_t count)
{
    declare(xml, name, &(Appended){{SAMPLE_I64, 1, {count}}, SAMPLE_I64, first, step}, 1);
}

void vtk_xml_space(VtkXml *xml, AnatomicalSpace space)
{
    const char *name = space_abbreviation(space);
    if (name)
        writer_printf(xml->file,
                      "<FieldData>\n<Array type=\"String\" Name=\"SPACE\" NumberOfTuples=\"1\" format=\"ascii\">"
                      "%d %d %d 0</Array>\n</FieldData>\n",
                      name[0], name[1], name[2]);
}

static void append_progression(FILE *file, const Appended *array)
{
    int64_t chunk[1024];
    int64_t count = array->layout.shape[0];
    for (int64_t done = 0; done < count;) {
        size_t length = 0;
        for (; length < COUNT_OF(chunk) && done < count; done++)
            chunk[length++] = array->first + done * array->step;
        writer_write(file, chunk, length * sizeof *chunk);
    }
}

diderot_status vtk_xml_end(VtkXml *xml)
{
    writer_printf(xml->file, "<AppendedData encoding=\"raw\">\n_");
    for (size_t n = 0; n < xml->arrays.length / sizeof(Appended); n++) {
        const Appended *array = (const Appended *)xml->arrays.bytes + n;
        writer_write(xml->file, &(uint64_t){byte_count(array)}, sizeof(uint64_t));
        if (array->layout.data)
            writer_write_samples(xml->file, &array->layout, array->sample);
        else if (byte_count(array) > 0)
            append_progression(xml->file, array);
    }
    writer_printf(xml->file, "\n</AppendedData>\n</VTKFile>\n");
    bool failed = xml->arrays.failed;
    text_free(&xml->arrays);
    return failed ? fail_out_of_memory() : writer_flush(xml->file);
}
