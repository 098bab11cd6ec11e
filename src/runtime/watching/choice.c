#include "runtime/watching/choice.h"

#include <errno.h>
#include <inttypes.h>

#include "runtime/state.h"

enum { FEW_STRANDS = 4096, SAMPLE_STRANDS = 1024, SAMPLE_SIDE = 32, SAMPLE_SIDE_IN_VOLUME = 16 };

static void find_ids(StrandChoice *choice, const Tiling *tiling)
{
    for (uint32_t axis = 0; axis < choice->rank; axis++) {
        choice->lowest = (choice->lowest * (uint64_t)tiling->sizes[axis]) + choice->first[axis];
        choice->highest = (choice->highest * (uint64_t)tiling->sizes[axis]) + choice->last[axis];
    }
}

static bool scan_number(const char **text, int64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoll(*text, &end, 10);
    const bool is_number = end != *text && !errno;
    *text = end;
    return is_number;
}

/* Returns how many ranges the text has, or 0 if it is malformed. */
static uint32_t scan_ranges(const char *text, bool allows_many, int64_t (*ranges)[2])
{
    uint32_t count = 0;
    for (; count < ARRAY_MAX_AXES && scan_number(&text, &ranges[count][0]); text += *text == ',') {
        int64_t *range = ranges[count++];
        range[1] = range[0];
        if (allows_many && strncmp(text, "..", 2) == 0) {
            text += 2;
            if (!scan_number(&text, &range[1]) || range[1] < range[0])
                return 0;
        }
        text += strspn(text, " ");
        if (!*text)
            return count;
    }
    return 0;
}

static diderot_status fail_form(const World *world, const char *text, bool allows_many)
{
    const Module *module = world->module;
    Text names = {0};
    list_each (iterator, module->iterators)
        text_printf(&names, "%s%s", names.length ? "," : "", iterator->name);
    error_set("expected %s%s%s, found '%s'", module->is_grid ? "values of " : "a strand's id",
              module->is_grid ? text_string(&names) : "", allows_many ? " (or ranges like 0..15, or all)" : "", text);
    text_free(&names);
    return DIDEROT_ERR_ARGUMENT;
}

static diderot_status choose_ids(const World *world, const int64_t *range, StrandChoice *choice)
{
    if (range[0] < 0 || (!world->module->has_new && (uint64_t)range[1] >= world->tiling.strands))
        return fail(DIDEROT_ERR_ARGUMENT, "there is no strand %" PRId64 ": the %" PRIu64 " strands count from 0",
                    range[range[0] >= 0], world->tiling.strands);
    *choice = (StrandChoice){(uint64_t)range[0], (uint64_t)range[1]};
    return DIDEROT_OK;
}

diderot_status choice_read(const World *world, const char *text, bool allows_many, StrandChoice *choice)
{
    const Tiling *tiling = &world->tiling;
    *choice = (StrandChoice){.highest = UINT64_MAX};
    if (allows_many && strcmp(text, "all") == 0)
        return DIDEROT_OK;
    int64_t ranges[ARRAY_MAX_AXES][2];
    const uint32_t count = scan_ranges(text, allows_many, ranges);
    if (count == 1 && !world->module->is_grid)
        return choose_ids(world, ranges[0], choice);
    if (!count || count != tiling->rank)
        return fail_form(world, text, allows_many);
    if (!tiling->strands)
        return fail(DIDEROT_ERR_ARGUMENT, "the program creates no strand");
    *choice = (StrandChoice){.rank = count};
    for (uint32_t axis = 0; axis < count; axis++) {
        const Iterator *iterator = &world->module->iterators.items[axis];
        const int64_t first = iterator->first_offset < 0 ? 0 : load_int(world->globals + iterator->first_offset, 8);
        const int64_t last = first + (tiling->sizes[axis] - 1), *range = ranges[axis];
        if (range[0] < first || range[1] > last)
            return fail(DIDEROT_ERR_ARGUMENT, "no strand has %s = %" PRId64 ": it runs from %" PRId64 " to %" PRId64,
                        iterator->name, range[range[0] >= first], first, last);
        choice->first[axis] = (uint64_t)(range[0] - first);
        choice->last[axis] = (uint64_t)(range[1] - first);
    }
    find_ids(choice, tiling);
    return DIDEROT_OK;
}

/* The box starts at a multiple of its sides, so it holds whole tiles and whole blocks of them. */
StrandChoice choice_of_sample(const World *world)
{
    const Tiling *tiling = &world->tiling;
    if (tiling->strands <= FEW_STRANDS)
        return (StrandChoice){.highest = FEW_STRANDS - 1};
    if (tiling->rank < 2 || tiling->rank > ARRAY_MAX_AXES) {
        const uint64_t first = tiling->strands / 2 / SAMPLE_STRANDS * SAMPLE_STRANDS;
        return (StrandChoice){first, first + SAMPLE_STRANDS - 1};
    }
    StrandChoice choice = {.rank = tiling->rank};
    uint64_t left = SAMPLE_STRANDS;
    for (uint32_t axis = tiling->rank; axis-- > 0;) {
        const uint64_t size = (uint64_t)tiling->sizes[axis];
        const uint64_t most = tiling->rank > 2 ? SAMPLE_SIDE_IN_VOLUME : SAMPLE_SIDE;
        const uint64_t side = MIN(size, axis ? MIN(left, most) : left);
        choice.first[axis] = size / 2 / side * side;
        choice.last[axis] = MIN(choice.first[axis] + side, size) - 1;
        left /= side;
    }
    find_ids(&choice, tiling);
    return choice;
}

static bool is_in_box(const StrandChoice *choice, const Tiling *tiling, uint64_t id)
{
    for (uint32_t axis = choice->rank; axis-- > 0; id /= (uint64_t)tiling->sizes[axis]) {
        const uint64_t position = id % (uint64_t)tiling->sizes[axis];
        if (position < choice->first[axis] || position > choice->last[axis])
            return false;
    }
    return true;
}

uint32_t choice_lanes(const StrandChoice *choice, const World *world, uint32_t mask, const uint64_t *ids)
{
    uint32_t chosen = 0;
    each_bit (lane, mask)
        if (ids[lane] - choice->lowest <= choice->highest - choice->lowest &&
            is_in_box(choice, &world->tiling, ids[lane]))
            chosen |= 1U << lane;
    return chosen;
}
