/* Reads NRRD files, whose samples follow the header or lie in files that it names. */
#include <inttypes.h>
#include <string.h>

#include "image/encodings.h"
#include "image/formats.h"
#include "image/header.h"

/* The `data file` field: one name, a list of them, or a numbered series. */
typedef struct {
    int64_t count;  /* 0 when the samples are attached */
    Text names;     /* each ends with a NUL; a series has its pattern here */
    bool has_skips; /* each name comes after its own byte skip */
    bool is_series;
    int64_t first, step;
} DataFiles;

/* Where a pattern has its `%d`, `%3d` or `%03d`; NULL if it has none. */
static const char *find_conversion(const char *pattern)
{
    const char *percent = strchr(pattern, '%');
    if (!percent)
        return NULL;
    size_t digits = strspn(percent + 1, "0123456789");
    return digits <= 3 && percent[1 + digits] == 'd' ? percent : NULL;
}

static bool next_number(const char **text, int64_t *number)
{
    char *end = NULL;
    *number = strtoll(*text, &end, 10);
    bool found = end != *text && *number >= INT32_MIN && *number <= INT32_MAX;
    *text = end;
    return found;
}

/* LIST and a series may end with the dimension of each file, which follows from their number anyway. */
static diderot_status parse_data_files(Reader *reader, const char *value, DataFiles *files)
{
    if (files->count > 0)
        return fail(DIDEROT_ERR_FILE, "the field `data file` appears twice");
    size_t word = strcspn(value, " \t");
    const char *numbers = value + word;
    const char *conversion = find_conversion(value);
    int64_t last = 0;
    files->has_skips = word == strlen("SKIPLIST") && strncmp(value, "SKIPLIST", word) == 0;
    if (files->has_skips || (word == strlen("LIST") && strncmp(value, "LIST", word) == 0)) {
        for (; reader_next_line(reader) && reader->line.length > 0; files->count++)
            text_append(&files->names, reader->line.bytes, reader->line.length + 1);
    } else if (conversion && conversion < numbers && next_number(&numbers, &files->first) &&
               next_number(&numbers, &last) && next_number(&numbers, &files->step)) {
        files->is_series = true;
        if (files->step != 0 && (last - files->first) * (files->step > 0 ? 1 : -1) >= 0)
            files->count = (last - files->first) / files->step + 1;
        text_append(&files->names, value, word);
    } else {
        files->count = word > 0;
        text_printf(&files->names, "%s", value);
    }
    if (files->names.failed)
        return fail_out_of_memory();
    return files->count > 0 ? DIDEROT_OK : fail(DIDEROT_ERR_FILE, "`data file` names no files");
}

static diderot_status parse_line(Reader *reader, Header *header, DataFiles *files)
{
    char *value = NULL;
    int field = header_split_field(reader->line.bytes, &value);
    if (field == nrrdField_unknown)
        return fail(DIDEROT_ERR_FILE, "expected a NRRD field, but found `%s`", excerpt(reader->line.bytes));
    if (field == nrrdField_data_file)
        return parse_data_files(reader, value, files);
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

/* Each file holds whole rows, slices or volumes: the slowest axes make up their number, the last perhaps in part. */
static bool splits_into(const Nrrd *nrrd, int64_t count)
{
    for (uint32_t axis = nrrd->dim; axis-- > 0;) {
        int64_t size = (int64_t)nrrd->axis[axis].size;
        if (count == size || (axis == nrrd->dim - 1 && size % count == 0))
            return true;
        if (count % size != 0)
            return false;
        count /= size;
    }
    return false;
}

/* Describes the samples in one data file. */
static diderot_status describe_piece(const Header *header, const DataFiles *files, Encoded *piece)
{
    const NrrdIoState *io = header->io;
    *piece = (Encoded){
        .encoding = find_encoding(io->encoding), .is_big_endian = io->endian == airEndianBig, .skip = io->byteSkip};
    diderot_status status = header_check(header->nrrd, &piece->sample, &piece->count);
    if (status != DIDEROT_OK)
        return status;
    if (!io->seen[nrrdField_endian] && piece->encoding != ENCODING_TEXT && sample_bytes(piece->sample) > 1)
        return fail(DIDEROT_ERR_FILE, "binary %s samples need the field `endian`", sample_name(piece->sample));
    if (files->count > 1) {
        if (!splits_into(header->nrrd, files->count))
            return fail(DIDEROT_ERR_FILE, "the sizes do not divide among %" PRId64 " data files", files->count);
        piece->count /= files->count;
    }
    return DIDEROT_OK;
}

/* The array is made only once the first piece has proved to be there. */
static diderot_status read_piece(Reader *reader, const Header *header, const Encoded *piece, int64_t index,
                                 Array **array)
{
    for (unsigned line = 0; line < header->io->lineSkip; line++)
        if (!reader_next_line(reader))
            return fail(DIDEROT_ERR_FILE, "expected %u lines to skip, but found %u", header->io->lineSkip, line);
    diderot_status status = encoded_check_size(piece, reader);
    if (status == DIDEROT_OK && index == 0)
        status = header_describe_array(header->nrrd, nrrdKindUnknown, array);
    if (status == DIDEROT_OK && piece->count == array_sample_count(*array))
        return encoded_fill(piece, reader, *array);
    if (status == DIDEROT_OK && index == 0)
        status = array_allocate(*array);
    if (status != DIDEROT_OK)
        return status;
    return encoded_read(piece, reader, (*array)->data + index * piece->count * sample_bytes(piece->sample));
}

/* A relative name starts from the header's folder. */
static void append_data_path(Text *path, const char *header_path, const DataFiles *files, const char *name,
                             int64_t index)
{
    const char *slash = strrchr(header_path, '/');
    if (slash && name[0] != '/')
        text_append(path, header_path, (size_t)(slash + 1 - header_path));
    if (!files->is_series) {
        text_printf(path, "%s", name);
        return;
    }
    const char *conversion = find_conversion(name);
    char *letter = NULL;
    int width = (int)strtol(conversion + 1, &letter, 10);
    text_printf(path, conversion[1] == '0' ? "%.*s%0*" PRId64 "%s" : "%.*s%*" PRId64 "%s", (int)(conversion - name),
                name, width, files->first + index * files->step, letter + 1);
}

static diderot_status read_data_file(const char *path, bool maps, const Header *header, const Encoded *piece,
                                     int64_t index, Array **array)
{
    Reader reader;
    diderot_status status = reader_open(&reader, path);
    reader.maps = maps;
    if (status == DIDEROT_OK)
        status = read_piece(&reader, header, piece, index, array);
    reader_close(&reader);
    return status == DIDEROT_OK ? status : fail(status, "data file %s: %s", path, error_message());
}

static diderot_status read_data_files(const Reader *reader, const Header *header, const DataFiles *files, Encoded piece,
                                      Array **array)
{
    diderot_status status = DIDEROT_OK;
    const char *name = files->names.bytes;
    for (int64_t index = 0; status == DIDEROT_OK && index < files->count; index++) {
        if (files->has_skips) {
            char *end = NULL;
            piece.skip = strtoll(name, &end, 10);
            if (end == name || *end != ' ')
                return fail(DIDEROT_ERR_FILE, "entry %" PRId64 " of SKIPLIST has no byte skip", index + 1);
            name = end + 1;
        }
        Text path = {0};
        append_data_path(&path, reader->path, files, name, index);
        status = path.failed ? fail_out_of_memory()
                             : read_data_file(text_string(&path), reader->maps, header, &piece, index, array);
        text_free(&path);
        name += files->is_series ? 0 : strlen(name) + 1;
    }
    return status;
}

diderot_status nrrd_load(Reader *reader, Array **array)
{
    Header header;
    DataFiles files = {0};
    Encoded piece;
    diderot_status status = header_open(&header);
    if (status == DIDEROT_OK)
        status = parse_header(reader, &header, &files);
    if (status == DIDEROT_OK)
        status = describe_piece(&header, &files, &piece);
    if (status == DIDEROT_OK)
        status = files.count > 0 ? read_data_files(reader, &header, &files, piece, array)
                                 : read_piece(reader, &header, &piece, 0, array);
    text_free(&files.names);
    header_close(&header);
    return status;
}
