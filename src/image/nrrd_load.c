/* Reads NRRD files, whose samples follow the header or lie in files that it names. */
#include <inttypes.h>
#include <string.h>

#include "image/data_files.h"
#include "image/formats.h"
#include "image/header.h"

static diderot_status parse_line(Reader *reader, Header *header, DataFiles *files)
{
    char *value = NULL;
    int field = header_split_field(reader->line.bytes, &value);
    if (field == nrrdField_unknown)
        return fail(DIDEROT_ERR_FILE, "expected a NRRD field, but found `%s`", excerpt(reader->line.bytes));
    if (field == nrrdField_data_file && files->count > 0)
        return fail(DIDEROT_ERR_FILE, "the field `data file` appears twice");
    if (field == nrrdField_data_file)
        return data_files_parse(reader, value, files);
    return header_set_field(header, field, value);
}

static diderot_status parse_header(Reader *reader, Header *header, DataFiles *files)
{
    if (reader_next_line(reader)) {
        char *magic = trim_blanks(reader->line.bytes);
        bool is_known = strlen(magic) == 8 && strncmp(magic, "NRRD000", 7) == 0 && strchr("123456", magic[7]);
        if (!is_known && strcmp(magic, "NRRD00.01") != 0)
            return fail(DIDEROT_ERR_FILE, "expected NRRD0001 to NRRD0006, but found `%s`", excerpt(magic));
    }
    while (reader_next_line(reader) && *trim_blanks(reader->line.bytes)) {
        diderot_status status = parse_line(reader, header, files);
        if (status != DIDEROT_OK)
            return reader_at_line(reader, status);
    }
    diderot_status status = reader_status(reader);
    static const int required[] = {nrrdField_type, nrrdField_dimension, nrrdField_sizes, nrrdField_encoding};
    for (size_t n = 0; status == DIDEROT_OK && n < COUNT_OF(required); n++)
        if (!header->io->seen[required[n]])
            status = fail(DIDEROT_ERR_FILE, "the header ends at line %" PRId64 " without the field `%s`",
                          reader->line_number, airEnumStr(nrrdField, required[n]));
    return status;
}

static Encoding find_encoding(const NrrdEncoding *encoding)
{
    return encoding == nrrdEncodingAscii   ? ENCODING_TEXT
           : encoding == nrrdEncodingHex   ? ENCODING_HEX
           : encoding == nrrdEncodingZRL   ? ENCODING_ZERO_RUNS
           : encoding == nrrdEncodingGzip  ? ENCODING_GZIP
           : encoding == nrrdEncodingBzip2 ? ENCODING_BZIP2
                                           : ENCODING_RAW;
}

static diderot_status describe_samples(const Header *header, Encoded *whole)
{
    const NrrdIoState *io = header->io;
    *whole = (Encoded){
        .encoding = find_encoding(io->encoding), .is_big_endian = io->endian == airEndianBig, .skip = io->byteSkip};
    diderot_status status = header_check(header->nrrd, &whole->sample, &whole->count);
    if (status != DIDEROT_OK)
        return status;
    if (!io->seen[nrrdField_endian] && whole->encoding != ENCODING_TEXT && sample_bytes(whole->sample) > 1)
        return fail(DIDEROT_ERR_FILE, "binary %s samples need the field `endian`", sample_name(whole->sample));
    return DIDEROT_OK;
}

diderot_status nrrd_load(Reader *reader, Array **array)
{
    Header header;
    DataFiles files = {0};
    Encoded whole;
    diderot_status status = header_open(&header);
    if (status == DIDEROT_OK)
        status = parse_header(reader, &header, &files);
    if (status == DIDEROT_OK)
        status = describe_samples(&header, &whole);
    if (status == DIDEROT_OK)
        status = header_describe_array(header.nrrd, nrrdKindUnknown, array);
    if (status == DIDEROT_OK) {
        files.line_skip = header.io->lineSkip;
        status = data_files_read(&files, reader, whole, *array);
    }
    data_files_free(&files);
    header_close(&header);
    return status;
}
