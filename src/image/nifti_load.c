/* Reads NIfTI-1, NIfTI-2 and their forerunner Analyze: one file or a pair, compressed or not. */
#include <strings.h>

#include "image/affine.h"
#include "image/components.h"
#include "image/describe.h"
#include "image/encodings.h"
#include "image/formats.h"
#include "image/nifti.h"

typedef struct {
    nifti_2_header fields; /* in the host's byte order */
    int version;           /* 0 for Analyze */
    bool is_big_endian, is_compressed, is_pair;
} Nifti;

static bool is_gzip(const char *head) { return head[0] == '\x1F' && head[1] == '\x8B'; }

/* The header starts with its own size, which tells the version and the byte order. */
static int32_t header_size(const char *head, bool *is_swapped)
{
    uint32_t size = 0;
    memcpy(&size, head, sizeof size);
    *is_swapped = size > UINT16_MAX;
    size = *is_swapped ? __builtin_bswap32(size) : size;
    return size == sizeof(nifti_1_header) || size == sizeof(nifti_2_header) ? (int32_t)size : 0;
}

bool nifti_is_next(const char *head) { return is_gzip(head) || header_size(head, &(bool){0}) != 0; }

static void widen_header(nifti_1_header old, bool is_swapped, Nifti *nifti)
{
    nifti->version = NIFTI_VERSION(old) != 0;
    nifti->is_pair = !nifti->version || !NIFTI_ONEFILE(old);
    if (is_swapped)
        nifti_swap_as_nifti1(&old);
    NIFTI_COPY_FIELDS(nifti->fields, old);
    nifti->fields.vox_offset = old.vox_offset >= 0 && old.vox_offset < 0x1p62 ? (int64_t)old.vox_offset : -1;
    if (!nifti->version) /* Analyze has other things there. */
        nifti->fields.qform_code = nifti->fields.sform_code = nifti->fields.intent_code = 0;
}

static diderot_status read_header(Reader *reader, Nifti *nifti)
{
    union {
        char bytes[sizeof(nifti_2_header)];
        nifti_1_header first;
        nifti_2_header second;
    } head = {{0}};
    int64_t length = (int64_t)fread(head.bytes, 1, sizeof head, reader->file);
    nifti->is_compressed = is_gzip(head.bytes);
    diderot_status status = reader_seek(reader, 0);
    if (status == DIDEROT_OK && nifti->is_compressed)
        status = decompress_start(reader, head.bytes, sizeof head, &length);
    if (status != DIDEROT_OK)
        return status;
    bool is_swapped = false;
    int32_t size = header_size(head.bytes, &is_swapped);
    if (size == 0)
        return fail(DIDEROT_ERR_FILE, "of files compressed as a whole only NIfTI is read; unpack this one with gunzip");
    if (length < size)
        return fail(DIDEROT_ERR_FILE, "the NIfTI header is truncated: it has %" PRId64 " of %d bytes", length, size);
    nifti->is_big_endian = is_swapped != HOST_IS_BIG_ENDIAN;
    if (size == sizeof head.first) {
        widen_header(head.first, is_swapped, nifti);
    } else {
        if (NIFTI_VERSION(head.second) != 2)
            return fail(DIDEROT_ERR_FILE, "the header has the size of NIfTI-2's, but not its magic `n+2` or `ni2`");
        if (is_swapped)
            nifti_swap_as_nifti2(&head.second);
        nifti->fields = head.second;
        nifti->version = 2;
        nifti->is_pair = !NIFTI_ONEFILE(head.second);
    }
    if (nifti->fields.vox_offset == 0 && !nifti->is_pair) /* Some writers leave it out. */
        nifti->fields.vox_offset = size + 4;
    if (nifti->fields.vox_offset < (nifti->is_pair ? 0 : size))
        return fail(DIDEROT_ERR_FILE, "`vox_offset` puts the samples before the end of the header");
    return reader_seek(reader, 0);
}

/* ---- What the header describes ---- */

typedef struct {
    SampleType sample;
    int64_t width;
    const char *kind;
} Voxel;

static diderot_status find_voxel(int datatype, Voxel *voxel)
{
    switch (datatype) {
    case DT_RGB24: *voxel = (Voxel){SAMPLE_U8, 3, "RGB-color"}; return DIDEROT_OK;
    case DT_RGBA32: *voxel = (Voxel){SAMPLE_U8, 4, "RGBA-color"}; return DIDEROT_OK;
    case DT_COMPLEX64: *voxel = (Voxel){SAMPLE_F32, 2, "complex"}; return DIDEROT_OK;
    case DT_COMPLEX128: *voxel = (Voxel){SAMPLE_F64, 2, "complex"}; return DIDEROT_OK;
    default: break;
    }
    for (*voxel = (Voxel){SAMPLE_I8, 1}; voxel->sample <= SAMPLE_F64; voxel->sample++)
        if (nifti_datatype(voxel->sample) == datatype)
            return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE, "cannot read samples whose `datatype` is %d (%s)", datatype,
                nifti_datatype_string(datatype));
}

static const char *find_kind(const nifti_2_header *fields, int64_t width)
{
    /* ITK reads only vectors, so nifti_save calls everything that, and says more in the name. */
    static const char *const named[] = {"list", "2D-matrix", "3D-matrix", "RGB-color", "RGBA-color"};
    for (size_t n = 0; n < COUNT_OF(named); n++)
        if (strncmp(fields->intent_name, named[n], sizeof fields->intent_name) == 0)
            return named[n];
    switch (fields->intent_code) {
    case NIFTI_INTENT_VECTOR:
    case NIFTI_INTENT_DISPVECT: return "vector";
    case NIFTI_INTENT_POINTSET: return "point";
    case NIFTI_INTENT_SYMMATRIX:
        return width == 6 ? "3D-symmetric-matrix" : width == 3 ? "2D-symmetric-matrix" : "list";
    case NIFTI_INTENT_GENMATRIX: return width == 9 ? "3D-matrix" : width == 4 ? "2D-matrix" : "list";
    default: return "list";
    }
}

/* Axes 1 to 3 are space, 4 is time, and the rest are components, which are the slowest in the file. */
static diderot_status describe_axes(const nifti_2_header *fields, Array **array)
{
    int64_t rank = fields->dim[0], sizes[7], planes = 1;
    if (rank < 1 || rank > 7)
        return fail(DIDEROT_ERR_FILE, "expected 1 to 7 axes in `dim[0]`, but found %" PRId64, rank);
    for (int axis = 0; axis < 7; axis++) {
        sizes[axis] = axis < rank ? fields->dim[axis + 1] : 1;
        if (sizes[axis] < 1 || (axis >= 4 && __builtin_mul_overflow(planes, sizes[axis], &planes)))
            return fail(DIDEROT_ERR_FILE, "`dim[%d]` is %" PRId64 ", which is no size", axis + 1, sizes[axis]);
    }
    uint32_t dim = rank < 4 ? (uint32_t)rank : sizes[3] > 1 ? 4 : 3;
    Voxel voxel;
    diderot_status status = find_voxel(fields->datatype, &voxel);
    if (status != DIDEROT_OK)
        return status;
    if (planes == 1)
        return describe_image(voxel.sample, dim, sizes, voxel.width, voxel.kind, array);
    if (voxel.width > 1)
        return fail(DIDEROT_ERR_FILE, "cannot read vectors whose components are colours or complex");
    sizes[dim] = planes;
    status = describe_image(voxel.sample, dim + 1, sizes, 1, NULL, array);
    if (status == DIDEROT_OK) {
        (*array)->tensor_rank = 1;
        (*array)->component_kind = find_kind(fields, planes);
    }
    return status;
}

static double step_of(const nifti_2_header *fields, uint32_t axis)
{
    double step = fabs(fields->pixdim[axis + 1]);
    return step > 0 && isfinite(step) ? step : 1;
}

static diderot_status place(const nifti_2_header *f, Array *array)
{
    nifti_dmat44 matrix = {{{step_of(f, 0)}, {0, step_of(f, 1)}, {0, 0, step_of(f, 2)}}};
    if (f->sform_code > 0) {
        for (int column = 0; column < 4; column++) {
            matrix.m[0][column] = f->srow_x[column];
            matrix.m[1][column] = f->srow_y[column];
            matrix.m[2][column] = f->srow_z[column];
        }
    } else if (f->qform_code > 0) {
        matrix = nifti_quatern_to_dmat44(f->quatern_b, f->quatern_c, f->quatern_d, f->qoffset_x, f->qoffset_y,
                                         f->qoffset_z, step_of(f, 0), step_of(f, 1), step_of(f, 2), f->pixdim[0]);
    }
    Affine affine = {.dim = 4, .rows[3] = {0, 0, 0, step_of(f, 3), isfinite(f->toffset) ? f->toffset : 0}};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            affine.rows[row][column < 3 ? column : MAX_DIM] = matrix.m[row][column];
    affine = affine_resized(&affine, array->rank - (uint32_t)array->tensor_rank);
    bool is_placed = f->sform_code > 0 || f->qform_code > 0;
    diderot_status status = describe_placement(array, &affine, is_placed ? SPACE_RAS : SPACE_NONE);
    return status == DIDEROT_OK ? status : fail(status, "%cform: %s", f->sform_code > 0 ? 's' : 'q', error_message());
}

/* ---- Samples ---- */

/* Appends `path` with the extension `to` in place of `from`, keeping its case, and with `.gz` if only that exists. */
static bool append_partner(Text *out, const char *path, const char *from, const char *to)
{
    size_t length = strlen(path);
    length -= length > 3 && strcasecmp(path + length - 3, ".gz") == 0 ? 3 : 0;
    if (length < 4 || strncasecmp(path + length - 4, from, 4) != 0)
        return false;
    text_append(out, path, length - 3);
    for (const char *letter = to + 1; *letter; letter++)
        text_printf(out, "%c", isupper((unsigned char)path[length - 1]) ? toupper(*letter) : *letter);
    if (access(text_string(out), F_OK) == 0)
        return true;
    text_printf(out, ".gz");
    if (!out->failed && access(out->bytes, F_OK) != 0)
        out->bytes[out->length -= 3] = '\0';
    return true;
}

bool nifti_find_header(const char *path, Text *header_path)
{
    return append_partner(header_path, path, ".img", ".hdr") && access(text_string(header_path), F_OK) == 0;
}

static diderot_status read_partner(const Reader *header, Encoded encoded, Array *array)
{
    Text path = {0};
    if (!append_partner(&path, header->path, ".hdr", ".img"))
        return fail(DIDEROT_ERR_FILE, "a header whose samples are in an .img file needs a name that ends in .hdr");
    Reader reader = {0};
    diderot_status status = path.failed ? fail_out_of_memory() : reader_open_regular(&reader, path.bytes);
    if (status == DIDEROT_OK) {
        reader.maps = header->maps;
        encoded.encoding = strcmp(path.bytes + path.length - 3, ".gz") == 0 ? ENCODING_GZIP : ENCODING_RAW;
        status = encoded_fill(&encoded, &reader, array);
    }
    reader_close(&reader);
    if (status != DIDEROT_OK)
        error_set("data file %s: %s", text_string(&path), error_message());
    text_free(&path);
    return status;
}

static diderot_status read_samples(const Nifti *nifti, Reader *reader, Array *array)
{
    Encoded encoded = {nifti->is_compressed ? ENCODING_GZIP : ENCODING_RAW, array->sample, nifti->is_big_endian,
                       array_sample_count(array), nifti->fields.vox_offset};
    return nifti->is_pair ? read_partner(reader, encoded, array) : encoded_fill(&encoded, reader, array);
}

static diderot_status adjust_samples(const nifti_2_header *fields, bool maps, Array **array)
{
    diderot_status status = DIDEROT_OK;
    const char *kind = (*array)->component_kind;
    uint32_t order[6];
    for (uint32_t place = 0; place < COUNT_OF(order); place++)
        order[place] = nifti_symmetric_place(place);
    bool is_symmetric = kind && strcmp(kind, "3D-symmetric-matrix") == 0;
    Layout layout = layout_of(*array);
    /* Probes are fastest when a sample's components are adjacent. */
    if (is_symmetric || (!maps && !layout_is_packed_from(&layout, (*array)->affine.dim)))
        status = array_gather_components(array, is_symmetric ? order : NULL);

    double slope = fields->scl_slope, shift = isfinite(fields->scl_inter) ? fields->scl_inter : 0;
    bool is_colour = fields->datatype == DT_RGB24 || fields->datatype == DT_RGBA32;
    if (status == DIDEROT_OK && isfinite(slope) && slope != 0 && (slope != 1 || shift != 0) && !is_colour)
        status = array_rescale(array, slope, shift);
    return status;
}

diderot_status nifti_load(Reader *reader, Array **array)
{
    static const char *const names[] = {"Analyze", "NIfTI-1", "NIfTI-2"};
    Nifti nifti = {0};
    diderot_status status = read_header(reader, &nifti);
    if (status == DIDEROT_OK)
        status = describe_axes(&nifti.fields, array);
    if (status != DIDEROT_OK)
        return status;
    (*array)->format = names[nifti.version];
    (*array)->has_loose_axes = true;
    status = place(&nifti.fields, *array);
    if (status == DIDEROT_OK)
        status = read_samples(&nifti, reader, *array);
    return status == DIDEROT_OK ? adjust_samples(&nifti.fields, reader->maps, array) : status;
}
