/* PNG, through libpng. Levels are read as they are stored, with no gamma correction. */
#include <errno.h>
#include <png.h>
#include <string.h>
#include <zlib.h>

#include "base/guard.h"
#include "base/memory.h"
#include "image/encodings.h"
#include "image/header.h"
#include "image/picture.h"

static void on_error(png_structp png, png_const_charp message)
{
    error_set("%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static void on_read(png_structp png, png_bytep out, size_t bytes)
{
    Reader *reader = png_get_io_ptr(png);
    if (reader_read(reader, out, bytes) != DIDEROT_OK)
        png_longjmp(png, 1);
    /* libpng allocates and clears as much as a chunk claims to hold. */
    bool starts_chunk = (png_get_io_state(png) & PNG_IO_MASK_LOC) == PNG_IO_CHUNK_HDR && bytes == 8;
    if (starts_chunk && png_get_uint_32(out) > reader_remaining(reader))
        png_error(png, "the file is truncated");
}

static diderot_status new_array(png_structp png, png_infop info, Header *header, Array **array)
{
    static const int kinds[] = {nrrdKindUnknown, nrrdKindUnknown, nrrdKind2Vector, nrrdKindRGBColor, nrrdKindRGBAColor};
    int64_t sizes[] = {png_get_channels(png, info), png_get_image_width(png, info), png_get_image_height(png, info)};
    bool is_grey = sizes[0] == 1;
    header_set_shape(header, png_get_bit_depth(png, info) == 16 ? SAMPLE_U16 : SAMPLE_U8, 3 - is_grey, sizes + is_grey);
    png_textp texts = NULL;
    int text_count = png_get_text(png, info, &texts, NULL);
    for (int n = 0; n < text_count; n++)
        if (strcmp(texts[n].key, NRRD_PNG_FIELD_KEY) == 0)
            header_take_comment(header, texts[n].text);
    return header_new_array(header->nrrd, kinds[sizes[0]], array);
}

static diderot_status decode(png_structp png, png_infop info, Reader *reader, Header *header, Array **array)
{
    png_set_read_fn(png, reader, on_read);
    png_read_info(png, info);
    uint32_t rows = png_get_image_height(png, info);
    if (png_get_rowbytes(png, info) * rows / DEFLATE_MAX_RATIO > (size_t)reader->size)
        return fail(DIDEROT_ERR_FILE, "the file is truncated: it is too short for %u×%u pixels",
                    png_get_image_width(png, info), rows);
    png_set_expand(png);
    if (!HOST_IS_BIG_ENDIAN)
        png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    diderot_status status = new_array(png, info, header, array);
    if (status != DIDEROT_OK)
        return status;
    for (int pass = 0; pass < passes; pass++) {
        for (uint32_t row = 0; row < rows; row++) {
            if (guard_check() != DIDEROT_OK)
                return guard_check();
            png_read_row(png, (png_bytep)(*array)->data + row * png_get_rowbytes(png, info), NULL);
        }
    }
    png_read_end(png, NULL);
    return DIDEROT_OK;
}

static diderot_status try_decode(png_structp png, png_infop info, Reader *reader, Header *header, Array **array)
{
    if (setjmp(png_jmpbuf(png)))
        return fail(DIDEROT_ERR_FILE, "the PNG data is damaged: %s", error_message());
    return decode(png, info, reader, header, array);
}

diderot_status png_load(Reader *reader, Array **array)
{
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    Header header;
    diderot_status status = header_open(&header);
    if (status == DIDEROT_OK)
        status = info ? try_decode(png, info, reader, &header, array) : fail_out_of_memory();
    header_close(&header);
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

static diderot_status try_encode(png_structp png, png_infop info, const Picture *picture, FILE *file)
{
    static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGBA};
    if (setjmp(png_jmpbuf(png)))
        return ferror(file) ? writer_flush(file) : fail(DIDEROT_ERR_FILE, "cannot make a PNG: %s", error_message());
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* With the defaults, compressing a picture can take longer than rendering it. Searching for matches and trying
     * every filter gain little on a rendering. */
    png_set_compression_strategy(png, Z_RLE);
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_set_IHDR(png, info, picture->columns, picture->rows, 8 * (int)picture->level_bytes,
                 types[picture->channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    for (uint32_t row = 0; row < picture->rows; row++)
        png_write_row(png, picture->pixels + row * picture_row_bytes(picture));
    png_write_end(png, NULL);
    return writer_flush(file);
}

diderot_status png_save(const Contents *contents, const char *path, Writer *writer)
{
    Picture picture;
    FILE *file = NULL;
    diderot_status status = picture_make(contents, &picture);
    if (status == DIDEROT_OK)
        status = writer_open(writer, path, &file);
    if (status == DIDEROT_OK) {
        png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
        png_infop info = png_create_info_struct(png);
        errno = 0;
        status = info ? memory_or_file(try_encode(png, info, &picture, file)) : fail_out_of_memory();
        png_destroy_write_struct(&png, &info);
    }
    free(picture.pixels);
    return status;
}
