#include "runtime/independent.h"

#include "runtime/team.h"

Team *team_new(const World *world)
{
    Team *team = allocate_aligned(sizeof(Team) + world->pack_bytes);
    if (!team)
        return NULL;
    memset(team, 0, sizeof(Team) + world->pack_bytes);
    if (charge_set(&team->charge, sizeof(Team) + world->pack_bytes))
        return team;
    free(team);
    return NULL;
}

void team_free(Team *team)
{
    if (team)
        charge_drop(&team->charge);
    free(team);
}

void team_write(const World *world, Team *team, uint32_t mask, StrandStatus status)
{
    const Independent *strands = &world->independent;
    if (strands->statuses)
        each_bit (lane, mask)
            strands->statuses[team->ids[lane]] = (uint8_t)status;
    for (uint32_t n = 0; status != STRAND_DEAD && n < strands->column_count; n++)
        column_write(&strands->columns[n], team->pack, world->code->lanes, mask, team->ids);
}

bool independent_prints(const World *world)
{
    return world->module->prints_in[ENTRY_UPDATE] || world->module->prints_in[ENTRY_STABILIZE];
}

/* Prints of these entries must come before those of any update. */
bool independent_is_lazy(const World *world)
{
    const bool *prints_in = world->module->prints_in;
    return !has_entry(world, ENTRY_GLOBAL_START) && !prints_in[ENTRY_CREATE] &&
           !(has_entry(world, ENTRY_START) && (prints_in[ENTRY_START] || prints_in[ENTRY_STABILIZE]));
}

static diderot_status make_columns(World *world)
{
    const Module *module = world->module;
    Independent *strands = &world->independent;
    strands->columns = calloc(module->state.count + 1, sizeof(Column));
    if (!module->is_grid && charge_set(&strands->charge, world->tiling.strands))
        strands->statuses = calloc(world->tiling.strands + 1, 1);
    if (!strands->columns || (!module->is_grid && !strands->statuses))
        return fail_out_of_memory();
    diderot_status status = DIDEROT_OK;
    list_each (state, module->state)
        if (state->is_output && status == DIDEROT_OK)
            status =
                column_new(world, &state->variable, world->tiling.strands, &strands->columns[strands->column_count++]);
    return status;
}

diderot_status independent_start(World *world)
{
    WorldOptions options = world->options;
    options.morton |= paging_wants_compact_tiles(world);
    /* Prints can come out early only if strands run in order of id. */
    if (world->module->is_grid && (!independent_prints(world) || world->options.prints_by_step))
        tiling_use_rectangles(&world->tiling, &options);
    return make_columns(world);
}

static bool take_pack_from_store(World *world, size_t pack)
{
    const uint32_t lanes = world->code->lanes;
    Team *team = team_new(world);
    if (!team)
        return false;
    team->stage = TEAM_STARTED;
    team->mask = store_members(&world->store, pack, SET_ACTIVE);
    memcpy(team->pack, store_pack(world, pack), world->pack_bytes);
    memcpy(team->ids, world->store.rows.ids + pack * lanes, lanes * sizeof(uint64_t));
    const uint32_t created = low_bits(MIN(world->store.count - pack * lanes, lanes));
    team_write(world, team, team->mask, STRAND_ACTIVE);
    team_write(world, team, store_members(&world->store, pack, SET_STABLE), STRAND_STABLE);
    team_write(world, team, created & ~store_members(&world->store, pack, SET_ALL), STRAND_DEAD);
    if (team->mask && buffer_append(&world->independent.parked, &(Parked){team, team->ids[0]}, sizeof(Parked)))
        return true;
    const bool is_needed = team->mask != 0;
    team_free(team);
    return !is_needed;
}

static diderot_status leave_store(World *world)
{
    Independent *strands = &world->independent;
    diderot_status status = together_start_newcomers(world);
    if (status == DIDEROT_OK)
        status = make_columns(world);
    if (status != DIDEROT_OK)
        return status;
    workers_count(world);
    for (size_t pack = 0; pack < store_pack_count(world); pack++)
        if (!take_pack_from_store(world, pack))
            return fail_out_of_memory();
    store_free(&world->store);
    world->uses_store = false;
    strands->next_tile = world->tiling.count;
    strands->is_all_created = true;
    return DIDEROT_OK;
}

/* Prints that are ordered by step wait for the end of a round, so then rounds are kept short, though ever longer. */
uint64_t independent_end_of_round(const World *world)
{
    enum { FIRST_ROUND = 2048 };
    const bool holds_prints = independent_prints(world) && world->options.prints_by_step;
    return holds_prints ? MIN(world->last_step, FIRST_ROUND + 2 * world->steps) : world->last_step;
}

/* `*is_complete` stays true only if the round is on all ranks. */
static diderot_status end_round(World *world, bool *is_complete)
{
    if (!world->ranks) {
        if (*is_complete || (world->options.prints_by_step && !world->pauses))
            prints_flush(world);
        return DIDEROT_OK;
    }
    division_swap_news(world); /* those that still run may have strands to drop */
    const diderot_status status = division_take_census(world, is_complete);
    uint64_t shortfall = ~world->independent.longest;
    if (status == DIDEROT_OK)
        world->ranks->least(&shortfall, 1);
    world->independent.longest = ~shortfall;
    return status;
}

static diderot_status run_rounds(World *world)
{
    Independent *strands = &world->independent;
    do {
        const uint64_t last_step = independent_end_of_round(world);
        bool is_complete = false;
        while (!(is_complete = run_round(world, last_step) || !world->active || is_halted(world)) &&
               !is_cancelled(world))
            collect_if_crowded(world);
        const diderot_status status = end_round(world, &is_complete);
        if (status != DIDEROT_OK || !is_complete)
            return status;
        if (is_halted(world)) {
            world->steps = MAX(world->steps, strands->longest);
            break;
        }
        strands->is_all_created = true;
        world->steps = world->active ? last_step : strands->longest;
    } while (world->active && world->steps < world->last_step && failed_id(world) == ID_NONE);
    return failure_status(world);
}

diderot_status independent_run(World *world)
{
    Independent *strands = &world->independent;
    if (world->uses_store && !world->active)
        return DIDEROT_OK;
    diderot_status status = world->uses_store ? leave_store(world) : DIDEROT_OK;
    for (uint32_t n = 0; world->active && n < strands->column_count && status == DIDEROT_OK; n++)
        status = column_unshare(world, &strands->columns[n]);
    if (status != DIDEROT_OK)
        return status;
    if (world->created && !strands->longest) /* a strand that stops in its start method has taken a step */
        strands->longest = 1;
    return run_rounds(world);
}

diderot_status independent_create_all(World *world)
{
    if (world->independent.is_all_created)
        return DIDEROT_OK;
    while (!run_round(world, 0) && !is_halted(world))
        collect_if_crowded(world);
    world->independent.is_all_created = true;
    const diderot_status status = world->ranks ? division_take_census(world, &(bool){true}) : DIDEROT_OK;
    return status == DIDEROT_OK ? failure_status(world) : status;
}

void independent_trace(World *world, Collection *collection)
{
    const Independent *strands = &world->independent;
    const Tiling *tiling = &world->tiling;
    const Parked *parked = strands->parked.items;
    for (size_t n = 0; n < strands->parked.size / sizeof(Parked); n++)
        if (parked[n].team->stage != TEAM_UNBORN)
            trace_pack(world, collection, parked[n].team->pack, parked[n].team->mask);
    for (uint32_t n = 0; n < strands->column_count; n++) {
        Sequence *sequences = strands->columns[n].sequences;
        for (const TileShare *share = tiling->shares; sequences && share < tiling->shares + tiling->share_count;
             share++)
            for (uint64_t id = share->first_id; id < share->end_id; id++)
                if (independent_is_in(strands, id, SET_ALL))
                    heap_trace(collection, &sequences[id].offset, sequences[id].tag);
    }
}

void independent_free(Independent *independent)
{
    for (uint32_t n = 0; n < independent->column_count; n++)
        column_free(&independent->columns[n]);
    for (size_t n = 0; n < independent->parked.size / sizeof(Parked); n++)
        team_free(((Parked *)independent->parked.items)[n].team);
    buffer_free(&independent->parked);
    free(independent->columns);
    free(independent->statuses);
    free(independent->resumed);
    charge_drop(&independent->charge);
    *independent = (Independent){0};
}
