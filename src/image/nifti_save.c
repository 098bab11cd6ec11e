/* Writes NIfTI-1, or NIfTI-2 when an axis is too long for that. */
#include "image/affine.h"
#include "image/formats.h"
#include "image/gzip.h"
#include "image/nifti.h"

static bool has_kind(const Contents *contents, const char *kind)
{
    return contents_kind(contents) && strcmp(contents_kind(contents), kind) == 0;
}

static bool is_colour(const Contents *contents)
{
    return contents->layout.sample == SAMPLE_U8 &&
           (contents->width == 3 ? has_kind(contents, "RGB-color")
                                 : contents->width == 4 && has_kind(contents, "RGBA-color"));
}

static void describe_samples(const Contents *contents, nifti_2_header *fields)
{
    const Layout *layout = &contents->layout;
    fields->dim[0] = contents->outer_rank;
    for (uint32_t axis = 0; axis < 7; axis++)
        fields->dim[axis + 1] = axis < contents->outer_rank ? layout->shape[contents->outer_rank - 1 - axis] : 1;
    fields->datatype = nifti_datatype(layout->sample);
    fields->bitpix = (int16_t)(8 * sample_bytes(layout->sample));
    if (is_colour(contents)) {
        fields->datatype = contents->width == 3 ? DT_RGB24 : DT_RGBA32;
        fields->bitpix = (int16_t)(8 * contents->width);
    } else if (contents->width > 1) {
        const char *kind = contents_kind(contents);
        bool is_symmetric = strstr(kind, "symmetric") != NULL;
        bool is_vector = strstr(kind, "vector") || strstr(kind, "normal") || strstr(kind, "gradient");
        fields->dim[0] = 5;
        fields->dim[5] = contents->width;
        fields->intent_code = is_symmetric ? NIFTI_INTENT_SYMMATRIX : NIFTI_INTENT_VECTOR;
        fields->intent_p1 = is_symmetric ? kind[0] - '0' : 0;
        if (!is_symmetric && !is_vector)
            (void)snprintf(fields->intent_name, sizeof fields->intent_name, "%s",
                           strstr(kind, "D-matrix") || strstr(kind, "RGB") == kind ? kind : "list");
    }
}

/* A quaternion cannot shear, and readers trust it when it is there. libnifti2 loops for ever on some matrices, so it
 * sees only unit vectors at right angles. */
static void describe_quaternion(const Affine *affine, nifti_2_header *f)
{
    nifti_dmat44 units = {.m[3][3] = 1};
    for (int axis = 0; axis < 3; axis++) {
        f->pixdim[axis + 1] = affine_axis_length(affine, axis);
        for (int row = 0; row < 3; row++)
            units.m[row][axis] = affine->rows[row][axis] / f->pixdim[axis + 1];
    }
    for (int axis = 0; axis < 3; axis++) {
        double dot = 0;
        for (int row = 0; row < 3; row++)
            dot += units.m[row][axis] * units.m[row][(axis + 1) % 3];
        if (!(fabs(dot) < 1e-5) || !isnormal(f->pixdim[axis + 1]))
            return;
    }
    double turn[3], handedness = 1;
    nifti_dmat44_to_quatern(units, &turn[0], &turn[1], &turn[2], NULL, NULL, NULL, NULL, NULL, NULL, &handedness);
    f->quatern_b = turn[0], f->quatern_c = turn[1], f->quatern_d = turn[2];
    f->qoffset_x = f->srow_x[3], f->qoffset_y = f->srow_y[3], f->qoffset_z = f->srow_z[3];
    f->pixdim[0] = handedness;
    f->qform_code = NIFTI_XFORM_SCANNER_ANAT;
}

static diderot_status describe_placement(const Contents *contents, nifti_2_header *f)
{
    Affine given = contents_affine(contents), affine = affine_resized(&given, 4);
    for (int row = 0; row < 3; row++)
        if (affine.rows[row][3] != 0 || affine.rows[3][row] != 0 || !(affine.rows[3][3] > 0))
            return fail(DIDEROT_ERR_FILE,
                        "NIfTI's fourth axis runs forward in time and not in space; save it as .nrrd");
    for (int n = 0; n < 4; n++) {
        int column = n < 3 ? n : MAX_DIM;
        f->srow_x[n] = affine.rows[0][column];
        f->srow_y[n] = affine.rows[1][column];
        f->srow_z[n] = affine.rows[2][column];
    }
    f->sform_code = NIFTI_XFORM_SCANNER_ANAT;
    f->pixdim[4] = affine.rows[3][3];
    f->toffset = affine.rows[3][MAX_DIM];
    describe_quaternion(&affine, f);
    return DIDEROT_OK;
}

static void write_header(FILE *file, nifti_2_header *fields)
{
    static const char no_extensions[4] = {0};
    bool is_long = false;
    for (int axis = 1; axis < 8; axis++)
        is_long |= fields->dim[axis] > INT16_MAX;
    if (is_long) {
        fields->sizeof_hdr = sizeof *fields;
        fields->vox_offset = sizeof *fields + sizeof no_extensions;
        memcpy(fields->magic, "n+2\0\r\n\032\n", sizeof fields->magic);
        writer_write(file, fields, sizeof *fields);
    } else {
        nifti_1_header old = {
            .sizeof_hdr = sizeof old, .vox_offset = sizeof old + sizeof no_extensions, .magic = "n+1"};
        NIFTI_COPY_FIELDS(old, *fields);
        writer_write(file, &old, sizeof old);
    }
    writer_write(file, no_extensions, sizeof no_extensions);
}

/* One component after another. */
static void write_planes(FILE *file, const Contents *contents)
{
    bool is_symmetric = has_kind(contents, "3D-symmetric-matrix");
    for (int64_t n = 0; n < contents->width; n++) {
        Layout plane = layout_component(&contents->layout, contents->outer_rank,
                                        is_symmetric ? nifti_symmetric_place((uint32_t)n) : n);
        writer_write_samples(file, &plane, plane.sample);
    }
}

static diderot_status save(const Contents *contents, const char *path, bool compresses, Writer *writer)
{
    nifti_2_header fields = {.scl_slope = 1, .pixdim = {1, 1, 1, 1, 1, 1, 1, 1}};
    describe_samples(contents, &fields);
    FILE *file = NULL;
    diderot_status status = describe_placement(contents, &fields);
    if (status == DIDEROT_OK)
        status = writer_open(writer, path, &file);
    FILE *out = file;
    if (status == DIDEROT_OK && compresses)
        status = gzip_open(file, &out);
    if (status != DIDEROT_OK)
        return status;
    write_header(out, &fields);
    if (is_colour(contents))
        writer_write_samples(out, &contents->layout, SAMPLE_U8);
    else
        write_planes(out, contents);
    if (compresses)
        (void)fclose(out);
    return writer_flush(file);
}

diderot_status nifti_save(const Contents *contents, const char *path, Writer *writer)
{
    return save(contents, path, false, writer);
}

diderot_status nifti_save_compressed(const Contents *contents, const char *path, Writer *writer)
{
    return save(contents, path, true, writer);
}
