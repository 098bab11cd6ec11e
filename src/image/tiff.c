/* Reads TIFF: one page as a picture, and several as a stack. Samples are read as they are stored, with no palette. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/guard.h"
#include "image/affine.h"
#include "image/describe.h"
#include "image/encodings.h"
#include "image/formats.h"
#include "image/tiff_library.h"

/* What a file of any size may expand to: enough for a blank page from a scanner. */
enum { ALLOWANCE = 64 << 20 };

typedef struct {
    const TiffLibrary *lib;
    Reader *reader;
    TIFF *file;
    bool has_failed, has_met_end;
    char message[200]; /* the first from libtiff */
} Tiff;

/* It has no padding, so it can be compared as bytes. */
typedef struct {
    uint32_t columns, rows;
    uint16_t channels, bits, format, compression;
} Page;

/* ---- What libtiff calls ---- */

static int on_error(TIFF *file, void *context, const char *module, const char *format, va_list values)
    PRINTF_LIKE(4, 0);
static int on_error(TIFF *file, void *context, const char *module, const char *format, va_list values)
{
    Tiff *self = context;
    (void)file, (void)module;
    if (!self->has_failed)
        (void)vsnprintf(self->message, sizeof self->message, format, values);
    self->has_failed = true;
    return 1;
}

static int on_warning(TIFF *file, void *context, const char *module, const char *format, va_list values)
{
    (void)file, (void)context, (void)module, (void)format, (void)values;
    return 1;
}

static tmsize_t on_read(thandle_t context, void *out, tmsize_t bytes)
{
    Tiff *self = context;
    tmsize_t got = (tmsize_t)fread(out, 1, (size_t)bytes, self->reader->file);
    self->has_met_end |= got < bytes;
    return got;
}

static toff_t on_seek(thandle_t context, toff_t offset, int whence)
{
    FILE *file = ((Tiff *)context)->reader->file;
    return fseeko(file, (off_t)offset, whence) == 0 ? (toff_t)ftello(file) : (toff_t)-1;
}

static toff_t on_size(thandle_t context) { return (toff_t)((Tiff *)context)->reader->size; }

static int on_close(thandle_t context)
{
    (void)context;
    return 0;
}

static diderot_status fail_with_message(Tiff *self)
{
    return fail(DIDEROT_ERR_FILE, "the TIFF data is %s: %s", self->has_met_end ? "truncated" : "damaged",
                self->has_failed ? excerpt(self->message) : "libtiff gives no cause");
}

static diderot_status open_file(Tiff *self)
{
    const TiffLibrary *lib = self->lib;
    TIFFOpenOptions *options = lib->OpenOptionsAlloc();
    if (!options)
        return fail_out_of_memory();
    lib->OpenOptionsSetErrorHandlerExtR(options, on_error, self);
    lib->OpenOptionsSetWarningHandlerExtR(options, on_warning, self);
    lib->OpenOptionsSetMaxSingleMemAlloc(options, ALLOWANCE + DEFLATE_MAX_RATIO * self->reader->size);
    self->file =
        lib->ClientOpenExt("TIFF", "rm", self, on_read, on_read, on_seek, on_close, on_size, NULL, NULL, options);
    lib->OpenOptionsFree(options);
    return self->file ? DIDEROT_OK : fail_with_message(self);
}

/* ---- Pages ---- */

static uint16_t short_field(const Tiff *self, uint32_t tag)
{
    uint16_t value = 0;
    self->lib->GetFieldDefaulted(self->file, tag, &value);
    return value;
}

static uint32_t long_field(const Tiff *self, uint32_t tag)
{
    uint32_t value = 0;
    self->lib->GetFieldDefaulted(self->file, tag, &value);
    return value;
}

static const char *text_field(const Tiff *self, uint32_t tag)
{
    const char *text = NULL;
    return self->lib->GetField(self->file, tag, &text) && text ? text : "";
}

static Page current_page(const Tiff *self)
{
    return (Page){long_field(self, TIFFTAG_IMAGEWIDTH),       long_field(self, TIFFTAG_IMAGELENGTH),
                  short_field(self, TIFFTAG_SAMPLESPERPIXEL), short_field(self, TIFFTAG_BITSPERSAMPLE),
                  short_field(self, TIFFTAG_SAMPLEFORMAT),    short_field(self, TIFFTAG_COMPRESSION)};
}

/* Passes over thumbnails. At the end `*found` is false. */
static diderot_status next_page(Tiff *self, bool *found)
{
    while ((*found = !self->lib->LastDirectory(self->file))) {
        self->has_failed = false;
        if (!self->lib->ReadDirectory(self->file))
            return fail_with_message(self);
        if (!(long_field(self, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)))
            break;
    }
    return DIDEROT_OK;
}

/* The others are all but extinct, and their decoders trust the data: JBIG's ends the process when memory runs out. */
static diderot_status check_codec(uint16_t compression)
{
    static const uint16_t known[] = {
        COMPRESSION_NONE,     COMPRESSION_CCITTRLE, COMPRESSION_CCITTFAX3,     COMPRESSION_CCITTFAX4, COMPRESSION_LZW,
        COMPRESSION_JPEG,     COMPRESSION_DEFLATE,  COMPRESSION_ADOBE_DEFLATE, COMPRESSION_LERC,      COMPRESSION_LZMA,
        COMPRESSION_PACKBITS, COMPRESSION_ZSTD,     COMPRESSION_WEBP};
    for (size_t n = 0; n < COUNT_OF(known); n++)
        if (compression == known[n])
            return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE, "cannot read compression scheme %u; save the file with LZW or Deflate", compression);
}

static diderot_status count_pages(Tiff *self, const Page *first, int64_t *count)
{
    *count = 0;
    for (bool found = true; found; ++*count) {
        Page page = current_page(self);
        page.compression = first->compression;
        if (memcmp(&page, first, sizeof page) != 0)
            return fail(DIDEROT_ERR_FILE,
                        "page %" PRId64 " has %u×%u pixels of %u×%u bits, unlike the first, with %u×%u of %u×%u",
                        *count + 1, page.columns, page.rows, page.channels, page.bits, first->columns, first->rows,
                        first->channels, first->bits);
        diderot_status status = next_page(self, &found);
        if (status != DIDEROT_OK)
            return status;
    }
    return self->lib->SetDirectory(self->file, 0) ? DIDEROT_OK : fail_with_message(self);
}

static diderot_status find_sample(const Page *page, SampleType *sample)
{
    bool is_real = page->format == SAMPLEFORMAT_IEEEFP, is_signed = page->format == SAMPLEFORMAT_INT;
    bool is_unsigned = page->format == SAMPLEFORMAT_UINT || page->format == SAMPLEFORMAT_VOID;
    uint32_t bits = is_unsigned && page->bits < 16 ? (page->bits + 7) / 8 * 8 : page->bits;
    for (*sample = SAMPLE_I8; (is_real || is_signed || is_unsigned) && *sample <= SAMPLE_F64; ++*sample)
        if (8 * sample_bytes(*sample) == bits && sample_is_real(*sample) == is_real &&
            sample_is_signed_int(*sample) == is_signed)
            return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE, "cannot read samples of %u bits in sample format %u", page->bits, page->format);
}

/* ---- Samples ---- */

/* A strip or a tile, once decoded. */
typedef struct {
    uint32_t columns, rows, channels;
    size_t row_bytes;
    unsigned char *bytes;
} Block;

/* Samples that do not fill whole bytes are packed from the top bit on. */
static uint32_t packed_sample(const unsigned char *row, size_t index, uint32_t bits)
{
    uint32_t value = 0;
    for (size_t bit = index * bits; bit < (index + 1) * bits; bit++)
        value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

static void copy_row(const Page *page, const Block *block, uint32_t row, uint32_t columns, const Array *array, char *to)
{
    const unsigned char *from = block->bytes + row * block->row_bytes;
    size_t size = sample_bytes(array->sample), stride = (size_t)array->strides[0];
    if (page->bits % 8 == 0 && block->channels * size == stride) {
        memcpy(to, from, columns * stride);
        return;
    }
    for (size_t x = 0; x < columns; x++, to += stride) {
        if (page->bits % 8 == 0)
            memcpy(to, from + x * block->channels * size, block->channels * size);
        for (size_t n = 0; page->bits % 8 != 0 && n < block->channels; n++)
            sample_store_int(array->sample, packed_sample(from, x * block->channels + n, page->bits), to + n * size);
    }
}

static diderot_status read_plane(Tiff *self, const Page *page, const Block *block, uint16_t plane, const Array *array,
                                 char *out)
{
    const TiffLibrary *lib = self->lib;
    for (uint64_t y = 0; y < page->rows; y += block->rows) {
        for (uint64_t x = 0; x < page->columns; x += block->columns) {
            uint32_t rows = MIN(block->rows, page->rows - y), columns = MIN(block->columns, page->columns - x);
            tmsize_t bytes = (tmsize_t)(rows * block->row_bytes);
            tmsize_t got =
                lib->IsTiled(self->file)
                    ? lib->ReadEncodedTile(self->file, lib->ComputeTile(self->file, x, y, 0, plane), block->bytes,
                                           (tmsize_t)(block->rows * block->row_bytes))
                    : lib->ReadEncodedStrip(self->file, lib->ComputeStrip(self->file, y, plane), block->bytes, bytes);
            if (got < bytes)
                return fail_with_message(self);
            if (guard_check() != DIDEROT_OK)
                return guard_check();
            for (uint32_t row = 0; row < rows; row++)
                copy_row(page, block, row, columns, array, out + x * array->strides[0] + (y + row) * array->strides[1]);
        }
    }
    return DIDEROT_OK;
}

static diderot_status read_page(Tiff *self, const Page *page, const Array *array, char *out)
{
    diderot_status status = check_codec(short_field(self, TIFFTAG_COMPRESSION));
    if (status != DIDEROT_OK)
        return status;
    if (short_field(self, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
        if (short_field(self, TIFFTAG_COMPRESSION) != COMPRESSION_JPEG)
            return fail(DIDEROT_ERR_FILE, "cannot read YCbCr colours that are not in JPEG; save them as RGB");
        self->lib->SetField(self->file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
    bool is_planar = short_field(self, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const uint32_t strip_rows = long_field(self, TIFFTAG_ROWSPERSTRIP);
    Block block = {page->columns, MIN(strip_rows, page->rows), is_planar ? 1 : page->channels};
    if (self->lib->IsTiled(self->file))
        block = (Block){long_field(self, TIFFTAG_TILEWIDTH), long_field(self, TIFFTAG_TILELENGTH), block.channels};
    block.row_bytes = ((size_t)block.columns * block.channels * page->bits + 7) / 8;
    double bytes = (double)block.row_bytes * block.rows;
    if (bytes == 0 || bytes > ALLOWANCE + (double)self->reader->size * MOST_EXPANSION)
        return fail(DIDEROT_ERR_FILE, "the file cannot hold blocks of %u×%u pixels", block.columns, block.rows);
    block.bytes = budget_has_room(bytes) ? calloc(block.rows, block.row_bytes) : NULL;
    status = block.bytes ? DIDEROT_OK : fail_out_of_memory();
    for (uint16_t plane = 0; status == DIDEROT_OK && plane < (is_planar ? page->channels : 1); plane++)
        status = read_plane(self, page, &block, plane, array, out + (size_t)plane * sample_bytes(array->sample));
    free(block.bytes);
    return status;
}

/* ---- Stacks ---- */

/* ImageJ's description has a `name=value` on each line. */
static double imagej_value(const char *description, const char *line_start, double otherwise)
{
    const char *at = strncmp(description, "ImageJ=", strlen("ImageJ=")) == 0 ? strstr(description, line_start) : NULL;
    double value = at ? strtod(at + strlen(line_start), NULL) : 0;
    return value > 0 && value < INT32_MAX ? value : otherwise;
}

/* Most programs write a resolution that is meant for printing. ImageJ's and ITK's are measured. */
static diderot_status place(const Tiff *self, const char *description, bool has_slices, Array *array)
{
    bool is_itk = strstr(text_field(self, TIFFTAG_SOFTWARE), "InsightToolkit");
    if (!is_itk && imagej_value(description, "ImageJ=", 0) == 0)
        return DIDEROT_OK;
    uint16_t unit = short_field(self, TIFFTAG_RESOLUTIONUNIT);
    double length = !is_itk ? 1 : unit == RESUNIT_INCH ? 25.4 : unit == RESUNIT_CENTIMETER ? 10 : 1;
    Affine affine = affine_identity(array->rank - (uint32_t)array->tensor_rank);
    for (uint32_t axis = 0; axis < 2; axis++) {
        float resolution = 0;
        self->lib->GetField(self->file, axis ? TIFFTAG_YRESOLUTION : TIFFTAG_XRESOLUTION, &resolution);
        affine.rows[axis][axis] = resolution > 0 && isfinite(resolution) ? length / resolution : 1;
    }
    for (uint32_t axis = 2; axis < affine.dim; axis++)
        affine.rows[axis][axis] = imagej_value(description, axis == 2 && has_slices ? "\nspacing=" : "\nfinterval=", 1);
    return describe_placement(array, &affine, SPACE_NONE);
}

/* ImageJ's pages run through channels, then slices, then frames. `*channels` is the number of pages in a slice. */
static diderot_status describe_stack(Tiff *self, const Page *page, int64_t pages, int64_t *channels, Array **array)
{
    const char *description = text_field(self, TIFFTAG_IMAGEDESCRIPTION);
    int64_t promised = (int64_t)imagej_value(description, "\nimages=", (double)pages);
    int64_t frames = (int64_t)imagej_value(description, "\nframes=", 1);
    *channels = page->channels > 1 ? 1 : (int64_t)imagej_value(description, "\nchannels=", 1);
    if (promised != pages || frames < 1 || *channels < 1 || pages % (*channels * frames) != 0)
        return fail(DIDEROT_ERR_FILE, "ImageJ's description does not fit the file's %" PRId64 " pages", pages);
    int64_t sizes[4] = {page->columns, page->rows}, slices = pages / *channels / frames;
    uint32_t dim = 2;
    if (slices > 1)
        sizes[dim++] = slices;
    if (frames > 1)
        sizes[dim++] = frames;
    SampleType sample = SAMPLE_U8;
    const char *kind = page->channels == 3 ? "RGB-color" : page->channels == 4 ? "RGBA-color" : "list";
    diderot_status status = find_sample(page, &sample);
    if (status == DIDEROT_OK)
        status = describe_image(sample, dim, sizes, *channels * page->channels, kind, array);
    if (status == DIDEROT_OK && strstr(description, "<OME") &&
        !(strstr(description, "SizeT=\"1\"") && (page->channels > 1 || strstr(description, "SizeC=\"1\""))))
        status = describe_warning(*array, "its OME channels and times are all stacked along one axis");
    return status == DIDEROT_OK ? place(self, description, slices > 1, *array) : status;
}

static diderot_status read_stack(Tiff *self, Array **array)
{
    Page page = current_page(self);
    int64_t pages = 0, channels = 1;
    diderot_status status = count_pages(self, &page, &pages);
    if (status == DIDEROT_OK)
        status = describe_stack(self, &page, pages, &channels, array);
    if (status != DIDEROT_OK)
        return status;
    double count = (double)array_sample_count(*array), bytes = count * page.bits / 8;
    if (page.compression == COMPRESSION_NONE && bytes > (double)self->reader->size)
        return fail(DIDEROT_ERR_FILE, "the data is truncated: the sizes call for %.0f bytes, but the file has %" PRId64,
                    bytes, self->reader->size);
    status = check_expansion(count * sample_bytes((*array)->sample), (double)self->reader->size, ALLOWANCE);
    if (status == DIDEROT_OK)
        status = array_allocate(*array);
    for (int64_t n = 0; status == DIDEROT_OK && n < pages; n++) {
        int64_t start = n / channels * page.rows * (*array)->strides[1] + n % channels * sample_bytes((*array)->sample);
        self->has_failed = false;
        Page current = current_page(self);
        current.compression = page.compression;
        status = memcmp(&current, &page, sizeof page) == 0
                     ? read_page(self, &page, *array, (*array)->data + start)
                     : fail(DIDEROT_ERR_FILE, "the file changed while it was read");
        if (status == DIDEROT_OK)
            status = next_page(self, &(bool){0});
        else if (pages > 1)
            error_set("page %" PRId64 ": %s", n + 1, error_message());
    }
    return status;
}

diderot_status tiff_load(Reader *reader, Array **array)
{
    Tiff self = {.reader = reader};
    diderot_status status = tiff_library_get(&self.lib);
    if (status == DIDEROT_OK)
        status = open_file(&self);
    if (status != DIDEROT_OK)
        return status;
    status = read_stack(&self, array);
    self.lib->Close(self.file);
    return status;
}
