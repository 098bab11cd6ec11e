#include "image/data_files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/guard.h"

const char *find_conversion(const char *pattern)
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
diderot_status data_files_parse(Reader *reader, const char *value, DataFiles *files)
{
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
    return files->count > 0 ? DIDEROT_OK : fail(DIDEROT_ERR_FILE, "the field names no data files");
}

void data_files_free(DataFiles *files) { text_free(&files->names); }

/* Each file holds whole rows, slices or volumes: the slowest axes make up their number, the last perhaps in part. */
static bool splits_into(const Array *array, int64_t count)
{
    uint32_t outer = array->rank - (uint32_t)array->tensor_rank;
    for (uint32_t place = array->rank; place-- > 0;) {
        int64_t size = array->shape[(place + outer) % array->rank];
        if (count == size || (place == array->rank - 1 && size % count == 0))
            return true;
        if (count % size != 0)
            return false;
        count /= size;
    }
    return false;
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

typedef struct {
    const DataFiles *files;
    const Reader *header;
    Array *array;
    Encoded piece; /* of the file in hand */
    int64_t index;
    double stored; /* bytes in the files so far */
} Pieces;

/* The reader stands after the lines to skip. */
typedef diderot_status Visit(Pieces *pieces, Reader *reader);

static diderot_status fill_whole(Pieces *pieces, Reader *reader)
{
    return encoded_fill(&pieces->piece, reader, pieces->array);
}

static diderot_status check_piece(Pieces *pieces, Reader *reader)
{
    pieces->stored += (double)reader_remaining(reader);
    diderot_status status = encoded_check_size(&pieces->piece, reader);
    return status == DIDEROT_OK ? encoded_check_expansion(&pieces->piece, pieces->index + 1, pieces->stored) : status;
}

static diderot_status prove_piece(Pieces *pieces, Reader *reader) { return encoded_prove(&pieces->piece, reader); }

static diderot_status read_piece(Pieces *pieces, Reader *reader)
{
    const Encoded *piece = &pieces->piece;
    return encoded_read(piece, reader,
                        pieces->array->data + pieces->index * piece->count * sample_bytes(piece->sample));
}

static diderot_status skip_lines(Reader *reader, unsigned count)
{
    for (unsigned line = 0; line < count; line++)
        if (!reader_next_line(reader))
            return reader_status(reader) != DIDEROT_OK
                       ? reader_status(reader)
                       : fail(DIDEROT_ERR_FILE, "expected %u lines to skip, but found %u", count, line);
    return DIDEROT_OK;
}

static diderot_status visit_file(Pieces *pieces, const char *path, Visit *visit)
{
    Reader reader;
    diderot_status status = reader_open_regular(&reader, path);
    reader.maps = pieces->header->maps;
    if (status == DIDEROT_OK)
        status = skip_lines(&reader, pieces->files->line_skip);
    if (status == DIDEROT_OK)
        status = visit(pieces, &reader);
    reader_close(&reader);
    return status == DIDEROT_OK ? status : fail(status, "data file %s: %s", path, error_message());
}

static diderot_status visit_files(Pieces *pieces, Visit *visit)
{
    const DataFiles *files = pieces->files;
    diderot_status status = DIDEROT_OK;
    const char *name = files->names.bytes;
    for (pieces->index = 0; status == DIDEROT_OK && pieces->index < files->count; pieces->index++) {
        if (files->has_skips) {
            char *end = NULL;
            pieces->piece.skip = strtoll(name, &end, 10);
            if (end == name || *end != ' ')
                return fail(DIDEROT_ERR_FILE, "entry %" PRId64 " of SKIPLIST has no byte skip", pieces->index + 1);
            name = end + 1;
        }
        Text path = {0};
        append_data_path(&path, pieces->header->path, files, name, pieces->index);
        status = path.failed ? fail_out_of_memory() : visit_file(pieces, text_string(&path), visit);
        text_free(&path);
        name += files->is_series ? 0 : strlen(name) + 1;
    }
    return status;
}

diderot_status data_files_read(const DataFiles *files, Reader *reader, Encoded whole, Array *array)
{
    Pieces pieces = {files, reader, array, whole};
    if (files->count == 0) {
        diderot_status status = skip_lines(reader, files->line_skip);
        return status == DIDEROT_OK ? fill_whole(&pieces, reader) : status;
    }
    if (guard_forbids_files())
        return fail_forbidden_file(files->names.bytes);
    if (files->count == 1)
        return visit_files(&pieces, fill_whole);
    if (!splits_into(array, files->count))
        return fail(DIDEROT_ERR_FILE, "the sizes do not divide among %" PRId64 " data files", files->count);
    pieces.piece.count /= files->count;
    /* Memory is spent only once every piece has proved to be there. */
    diderot_status status = visit_files(&pieces, check_piece);
    if (status == DIDEROT_OK && whole.encoding == ENCODING_BZIP2)
        status = visit_files(&pieces, prove_piece);
    if (status == DIDEROT_OK)
        status = array_allocate(array);
    return status == DIDEROT_OK ? visit_files(&pieces, read_piece) : status;
}
