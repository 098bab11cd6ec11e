/* PGM and PPM pictures: P2 and P3 in text, P5 and P6 in binary. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "image/encodings.h"
#include "image/header.h"
#include "image/picture.h"

/* Reads a number of the header and the one blank after it. */
static diderot_status read_number(Reader *reader, Header *header, const char *name, int64_t most, int64_t *number)
{
    static const char FIELD_MARK[] = " NRRD>";
    int next = getc_unlocked(reader->file);
    for (; isspace(next) || next == '#'; next = getc_unlocked(reader->file))
        if (next == '#' && reader_next_line(reader) && strncmp(reader->line.bytes, FIELD_MARK, strlen(FIELD_MARK)) == 0)
            header_take_comment(header, reader->line.bytes + strlen(FIELD_MARK));
    for (*number = 0; isdigit(next) && *number <= most; next = getc_unlocked(reader->file))
        *number = 10 * *number + (next - '0');
    if (*number < 1 || *number > most || !isspace(next))
        return fail(DIDEROT_ERR_FILE, "expected the picture's %s, from 1 to %" PRId64 ", before byte %" PRId64, name,
                    most, reader_position(reader));
    return DIDEROT_OK;
}

static diderot_status read_picture(Reader *reader, Header *header, Array **array)
{
    char magic[2] = {0};
    diderot_status status = reader_read(reader, magic, sizeof magic);
    bool is_grey = magic[1] == '2' || magic[1] == '5';
    int64_t sizes[] = {3, 0, 0};
    int64_t top = 0;
    header_set_shape(header, SAMPLE_U8, 3 - is_grey, sizes + is_grey); /* Fields in comments need the rank. */
    if (status == DIDEROT_OK)
        status = read_number(reader, header, "width", INT32_MAX, &sizes[1]);
    if (status == DIDEROT_OK)
        status = read_number(reader, header, "height", INT32_MAX, &sizes[2]);
    if (status == DIDEROT_OK)
        status = read_number(reader, header, "highest level", UINT16_MAX, &top);
    if (status != DIDEROT_OK)
        return status;

    header_set_shape(header, top > UINT8_MAX ? SAMPLE_U16 : SAMPLE_U8, 3 - is_grey, sizes + is_grey);
    Encoded encoded = {.encoding = magic[1] < '5' ? ENCODING_TEXT : ENCODING_RAW, .is_big_endian = true};
    status = header_check(header->nrrd, &encoded.sample, &encoded.count);
    if (status == DIDEROT_OK)
        status = encoded_check_size(&encoded, reader);
    if (status == DIDEROT_OK)
        status = header_new_array(header->nrrd, is_grey ? nrrdKindUnknown : nrrdKindRGBColor, array);
    return status == DIDEROT_OK ? encoded_read(&encoded, reader, (*array)->data) : status;
}

diderot_status pnm_load(Reader *reader, Array **array)
{
    Header header;
    diderot_status status = header_open(&header);
    if (status == DIDEROT_OK)
        status = read_picture(reader, &header, array);
    header_close(&header);
    return status;
}

diderot_status pnm_save(const Contents *contents, const char *path, Writer *writer)
{
    Picture picture;
    FILE *file = NULL;
    diderot_status status = picture_make(contents, &picture);
    if (status == DIDEROT_OK)
        status = writer_open(writer, path, &file);
    if (status == DIDEROT_OK) {
        writer_printf(file, "P%c\n%u %u\n%d\n", picture.channels == 1 ? '5' : '6', picture.columns, picture.rows,
                      picture.level_bytes == 2 ? UINT16_MAX : UINT8_MAX);
        writer_write(file, picture.pixels, picture.rows * picture_row_bytes(&picture));
        status = writer_flush(file);
    }
    free(picture.pixels);
    return status;
}
