/* The files that a session has read, and what it tells of them. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/repl/session.h"

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

LoadedFile *load_file(Session *s, const char *path)
{
    struct stat now = {0};
    const bool exists = stat(path, &now) == 0;
    LoadedFile *file = NULL;
    list_each (known, s->files) {
        const bool has_that_name = strcmp((*known)->path, path) == 0;
        if (exists ? is_unchanged(&now, &(*known)->identity) : has_that_name)
            return *known;
        if (has_that_name)
            file = *known;
    }
    diderot_array *array = NULL;
    /* Standard input holds the session's own lines. */
    if (diderot_array_load_with_options(strcmp(path, "-") == 0 ? "./-" : path, s->options, &array))
        return NULL;
    if (!file) {
        file = arena_new(&s->arena, LoadedFile);
        file->path = arena_printf(&s->arena, "%s", path);
        list_push(&s->arena, s->files, file);
    }
    diderot_array_free(file->array);
    *file = (LoadedFile){file->path, now, array};
    return file;
}

const char *image_type(Session *s, const diderot_array *array)
{
    const size_t dim = diderot_internal_image_of(array).dim;
    const char *shape = "";
    for (size_t axis = dim; axis < diderot_array_rank(array); axis++)
        if (diderot_array_shape(array)[axis] > 1)
            shape =
                arena_printf(&s->scratch, "%s%s%" PRId64, shape, *shape ? "," : "", diderot_array_shape(array)[axis]);
    if (diderot_internal_image_of(array).is_matrix && (strcmp(shape, "4") == 0 || strcmp(shape, "9") == 0))
        shape = *shape == '4' ? "2,2" : "3,3";
    return arena_printf(&s->scratch, "image(%zu)[%s]", dim, shape);
}

typedef struct {
    size_t dim;
    double cells[(MOST_AXES + 1) * (MOST_AXES + 1)];
} Placement;

static Placement placement_of(const diderot_array *array)
{
    const size_t dim = diderot_internal_image_of(array).dim;
    Placement placement = {dim < MOST_AXES ? dim : MOST_AXES};
    if (!diderot_array_affine(array, placement.cells))
        for (size_t axis = 0; axis < placement.dim; axis++)
            placement.cells[axis * (placement.dim + 2)] = 1;
    return placement;
}

Box image_box(const diderot_array *array)
{
    const Placement placement = placement_of(array);
    Box box = {placement.dim};
    for (size_t row = 0; row < box.dim; row++) {
        const double *cells = placement.cells + row * (box.dim + 1);
        box.low[row] = box.high[row] = cells[box.dim];
        for (size_t axis = 0; axis < box.dim; axis++) {
            const double reach = cells[axis] * (double)(diderot_array_shape(array)[axis] - 1);
            *(reach < 0 ? &box.low[row] : &box.high[row]) += reach;
        }
    }
    return box;
}

void show_box(const Box *box)
{
    for (size_t axis = 0; axis < box->dim; axis++)
        printf("%s%c = %.5g..%.5g", axis ? ", " : "", "xyzw"[axis], box->low[axis], box->high[axis]);
}

void show_image_summary(LoadedFile *file)
{
    const diderot_internal_image_facts facts = diderot_internal_image_of(file->array);
    const Placement placement = placement_of(file->array);
    if (!file->has_range)
        diderot_internal_range(file->array, &file->least, &file->greatest);
    file->has_range = true;
    printf("  ");
    show_safely(file->path);
    for (size_t axis = 0; axis < placement.dim; axis++)
        printf("%s%" PRId64, axis ? "×" : ": ", diderot_array_shape(file->array)[axis]);
    printf(" samples of %s, from %g to %g\n  spacing", facts.sample, file->least, file->greatest);
    for (size_t axis = 0; axis < placement.dim; axis++) {
        double spacing = 0;
        for (size_t row = 0; row < placement.dim; row++)
            spacing = hypot(spacing, placement.cells[row * (placement.dim + 1) + axis]);
        printf("%s%.4g", axis ? "×" : " ", spacing);
    }
    const Box box = image_box(file->array);
    if (facts.space)
        printf(", in %s space", facts.space);
    printf("\n  covers ");
    show_box(&box);
    putchar('\n');
}
