/* Places for glyphs on an image's grid. */
#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "geometry/points/glyphs.h"
#include "image/affine.h"
#include "image/components.h"
#include "image/layout.h"

enum { MOST_DEFAULT_SITES = 4096 };

/* Centres the lattice in the grid, and returns its number of points. */
static int64_t lay_out(const Array *image, Lattice *lattice)
{
    int64_t count = 1;
    for (uint32_t axis = 0; axis < lattice->affine.dim; axis++) {
        const int64_t size = image->shape[axis];
        lattice->shape[axis] = size ? ((size - 1) / lattice->step) + 1 : 0;
        lattice->first[axis] = size ? (size - 1) % lattice->step / 2 : 0;
        count *= lattice->shape[axis];
    }
    return count;
}

diderot_status lattice_plan(const Array *image, uint32_t dim, int64_t step, Lattice *lattice)
{
    if (dim < 2 || dim > 3 || dim > image->rank)
        return fail(DIDEROT_ERR_ARGUMENT, "glyphs need an image with 2 or 3 spatial axes, found %u", dim);
    if (step < 0)
        return fail(DIDEROT_ERR_ARGUMENT, "the step between glyphs cannot be %" PRId64, step);
    *lattice = (Lattice){.shape = {1, 1, 1}, .step = step ? step : 1, .affine = affine_resized(&image->affine, dim)};
    while (lay_out(image, lattice) > MOST_DEFAULT_SITES && !step)
        lattice->step += 1 + (lattice->step / 16);
    return DIDEROT_OK;
}

static int64_t site_count(const Lattice *lattice) { return lattice->shape[0] * lattice->shape[1] * lattice->shape[2]; }

static diderot_status allocate_sites(uint32_t rank, const int64_t *shape, int64_t width, Array **array)
{
    const diderot_status status = memory_check((double)shape[0] * (double)width * sizeof(double), "the glyphs");
    return status ? status : array_new(SAMPLE_F64, rank, shape, array);
}

diderot_status lattice_points(const Lattice *lattice, Array **points)
{
    const uint32_t dim = lattice->affine.dim;
    const diderot_status status = allocate_sites(2, (int64_t[]){site_count(lattice), dim}, dim, points);
    for (int64_t site = 0; !status && site < site_count(lattice); site++)
        for (uint32_t row = 0; row < dim; row++) {
            double x = lattice->affine.rows[row][MAX_DIM];
            int64_t rest = site;
            for (uint32_t axis = dim; axis-- > 0; rest /= lattice->shape[axis])
                x += lattice->affine.rows[row][axis] *
                     (double)(lattice->first[axis] + (rest % lattice->shape[axis] * lattice->step));
            set_real(*points, (site * dim) + row, x);
        }
    return status;
}

diderot_status lattice_values(const Lattice *lattice, const Array *image, Array **values)
{
    const uint32_t dim = lattice->affine.dim;
    Layout layout = layout_of(image);
    for (uint32_t axis = 0; axis < dim; axis++) {
        layout.data += lattice->first[axis] * layout.strides[axis];
        layout.strides[axis] *= lattice->shape[axis] > 1 ? lattice->step : 1;
        layout.shape[axis] = lattice->shape[axis];
    }
    int64_t shape[ARRAY_MAX_AXES] = {site_count(lattice)};
    memcpy(shape + 1, image->shape + dim, (image->rank - dim) * sizeof *shape);
    const uint32_t side = components_matrix_side(image); /* A file has a matrix on one axis. */
    if (side)
        shape[1] = shape[2] = side;
    const diderot_status status =
        allocate_sites(side ? 3 : 1 + image->rank - dim, shape, array_count_from(image, dim), values);
    if (!status)
        layout_copy(&layout, 0, layout_count(&layout), SAMPLE_F64, (*values)->data);
    return status;
}

static void move_row(const Array *array, int64_t from, int64_t to)
{
    memmove(array->data + (to * array->strides[0]), array->data + (from * array->strides[0]),
            (size_t)array->strides[0]);
}

void drop_empty_sites(Array *points, Array *values)
{
    const int64_t width = array_count_from(values, 1);
    int64_t kept = 0;
    for (int64_t site = 0; site < points->shape[0]; site++) {
        double size = 0;
        for (int64_t i = 0; i < width; i++)
            size += fabs(real_at(values, (site * width) + i));
        if (size > 0 && isfinite(size)) {
            move_row(points, site, kept);
            move_row(values, site, kept++);
        }
    }
    points->shape[0] = values->shape[0] = kept;
}
