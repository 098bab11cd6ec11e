#include "image/space.h"

#include <string.h>
#include <strings.h>

#include "image/components.h"

static const struct {
    const char *abbreviation, *word, *word_with_time;
    double signs[3]; /* of its axes in RAS */
} spaces[] = {
    [SPACE_RAS] = {"RAS", "right-anterior-superior", "right-anterior-superior-time", {1, 1, 1}},
    [SPACE_LAS] = {"LAS", "left-anterior-superior", "left-anterior-superior-time", {-1, 1, 1}},
    [SPACE_LPS] = {"LPS", "left-posterior-superior", "left-posterior-superior-time", {-1, -1, 1}},
};

AnatomicalSpace space_named(const char *name)
{
    for (AnatomicalSpace space = SPACE_RAS; name && space < COUNT_OF(spaces); space++)
        if (strcasecmp(name, spaces[space].abbreviation) == 0 || strcasecmp(name, spaces[space].word) == 0 ||
            strcasecmp(name, spaces[space].word_with_time) == 0)
            return space;
    return SPACE_NONE;
}

AnatomicalSpace array_space(const Array *array) { return array->affine.dim ? space_named(array->space) : SPACE_NONE; }

const char *space_abbreviation(AnatomicalSpace space) { return spaces[space].abbreviation; }

const char *space_word(AnatomicalSpace space, uint32_t dim)
{
    return dim > 3 ? spaces[space].word_with_time : spaces[space].word;
}

double space_sign(AnatomicalSpace from, AnatomicalSpace to, uint32_t axis)
{
    return from && to && axis < 3 ? spaces[from].signs[axis] * spaces[to].signs[axis] : 1;
}

Affine affine_in_space(const Affine *affine, AnatomicalSpace from, AnatomicalSpace to)
{
    Affine turned = *affine;
    for (uint32_t row = 0; row < affine->dim; row++)
        for (uint32_t column = 0; column <= MAX_DIM; column++) /* Adding 0 leaves no -0 for a file to show. */
            turned.rows[row][column] = space_sign(from, to, row) * affine->rows[row][column] + 0.0;
    return turned;
}

/* From the basis of the components to `space`. Returns false if that is the identity. */
static bool find_turn(const Array *array, AnatomicalSpace space, Frame *turn)
{
    bool changes = false;
    for (uint32_t row = 0; row < 3; row++) {
        for (uint32_t column = 0; column < 3; column++) {
            double entry = array->has_frame ? array->frame.rows[row][column] : row == column;
            turn->rows[row][column] = space_sign(array_space(array), space, row) * entry;
            changes |= turn->rows[row][column] != (row == column);
        }
    }
    return changes;
}

diderot_status array_in_space(Array *array, AnatomicalSpace space, Array **turned)
{
    AnatomicalSpace from = array_space(array);
    if (!from || !space || (from == space && !array->has_frame)) {
        *turned = array_retain(array);
        return DIDEROT_OK;
    }
    Frame turn;
    diderot_status status = find_turn(array, space, &turn) && components_turn_with_space(array)
                                ? array_turn_components(array, &turn, turned)
                                : array_share(array, turned);
    if (status != DIDEROT_OK)
        return status;
    (*turned)->affine = affine_in_space(&array->affine, from, space);
    (*turned)->space = space_word(space, array->affine.dim);
    (*turned)->has_frame = false;
    return DIDEROT_OK;
}
