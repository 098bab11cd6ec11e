#include "image/data_files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

/* Memory is spent only once the first piece has proved to be there. */
static diderot_status read_piece(Reader *reader, const DataFiles *files, const Encoded *piece, int64_t index,
                                 Array *array)
{
    for (unsigned line = 0; line < files->line_skip; line++)
        if (!reader_next_line(reader))
            return fail(DIDEROT_ERR_FILE, "expected %u lines to skip, but found %u", files->line_skip, line);
    if (files->count <= 1)
        return encoded_fill(piece, reader, array);
    diderot_status status = encoded_check_size(piece, reader);
    if (status == DIDEROT_OK && index == 0)
        status = array_allocate(array);
    if (status != DIDEROT_OK)
        return status;
    return encoded_read(piece, reader, array->data + index * piece->count * sample_bytes(piece->sample));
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

static diderot_status read_data_file(const char *path, bool maps, const DataFiles *files, const Encoded *piece,
                                     int64_t index, Array *array)
{
    Reader reader;
    diderot_status status = reader_open(&reader, path);
    reader.maps = maps;
    if (status == DIDEROT_OK)
        status = read_piece(&reader, files, piece, index, array);
    reader_close(&reader);
    return status == DIDEROT_OK ? status : fail(status, "data file %s: %s", path, error_message());
}

diderot_status data_files_read(const DataFiles *files, Reader *reader, Encoded whole, Array *array)
{
    if (files->count == 0)
        return read_piece(reader, files, &whole, 0, array);
    if (!splits_into(array, files->count))
        return fail(DIDEROT_ERR_FILE, "the sizes do not divide among %" PRId64 " data files", files->count);
    Encoded piece = whole;
    piece.count /= files->count;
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
                             : read_data_file(text_string(&path), reader->maps, files, &piece, index, array);
        text_free(&path);
        name += files->is_series ? 0 : strlen(name) + 1;
    }
    return status;
}
