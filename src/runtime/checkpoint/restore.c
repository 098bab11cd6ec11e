/* Making a world's strands from a checkpoint, whose every number may be a lie. */
#include "base/ranks.h"
#include "runtime/checkpoint/blocks.h"
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/facts.h"
#include "runtime/team.h"

/* A variable of the file's strands. */
typedef struct {
    ValueType type;
    bool is_kept;             /* by stable strands */
    const StateVariable *own; /* NULL if this release has no use for it */
} StoredVariable;

typedef struct {
    World *world;
    BlockReader reader;
    RunBlock run;
    Buffer variables;               /* StoredVariable */
    int64_t counts[STAGE_DEAD + 1]; /* of the records that have been read */
    Team *teams[STAGE_DEAD + 1];    /* of independent strands: those that are being filled */
} Restoring;

/* ---- What comes before the strands ---- */

/* Strands that the store holds are independent only until their first step. */
static diderot_status check_run(const World *world, const RunBlock *run)
{
    const Module *module = world->module;
    const uint64_t initial = world->tiling.strands;
    bool fits = module->has_new ? run->created >= initial : run->created == initial;
    if (module->steps_together)
        fits &= !run->is_apart;
    else if (!run->is_apart)
        fits &= !run->steps && (!run->active || run->active + run->stable == initial);
    if (module->is_grid)
        fits &= run->active + run->stable == run->created;
    return fits ? DIDEROT_OK : fail_damaged("its counts of strands do not suit the program");
}

static diderot_status check_type(const Variable *own, const ValueType *stored)
{
    const ValueType *type = &own->type;
    if (type->kind == stored->kind && type->dynamic == stored->dynamic && type->width == stored->width &&
        type->scalar_bytes == stored->scalar_bytes)
        return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE, "it is damaged: its '%s' is no %s", own->name, type->text);
}

static diderot_status fail_missing(const Variable *own)
{
    return fail(DIDEROT_ERR_FILE, "it is damaged: it has no '%s'", own->name);
}

static diderot_status restore_global(World *world, Unread from, const Variable *global)
{
    while (has_unread(&from)) {
        Unread name;
        ValueType type;
        diderot_status status = variable_read(&from, &name, &type);
        if (status == DIDEROT_OK && !text_is(name, global->name)) {
            value_skip(&from, &type);
            continue;
        }
        if (status == DIDEROT_OK)
            status = check_type(global, &type);
        return status == DIDEROT_OK ? value_read(world, &from, global, world->globals, 1, 0) : status;
    }
    return fail_missing(global);
}

static diderot_status read_variables(Restoring *restoring, Unread from)
{
    while (has_unread(&from)) {
        Unread name;
        StoredVariable stored = {0};
        diderot_status status = variable_read(&from, &name, &stored.type);
        stored.is_kept = take_number(&from, 1);
        list_each (state, restoring->world->module->state)
            if (text_is(name, state->variable.name))
                stored.own = state;
        if (status == DIDEROT_OK && stored.own)
            status = check_type(&stored.own->variable, &stored.type);
        if (status != DIDEROT_OK)
            return status;
        /* What takes no bytes would only make each record slow to read. */
        if ((stored.own || stored.type.width || stored.type.dynamic) &&
            !buffer_append(&restoring->variables, &stored, sizeof stored))
            return fail_out_of_memory();
    }
    return DIDEROT_OK;
}

static diderot_status check_variables(const Restoring *restoring)
{
    const StoredVariable *stored = restoring->variables.items;
    list_each (state, restoring->world->module->state) {
        const bool must_be_kept = state->is_output || !restoring->run.is_apart;
        size_t found = 0;
        for (size_t n = 0; n < restoring->variables.size / sizeof *stored; n++)
            found += stored[n].own != state ? 0 : stored[n].is_kept || !must_be_kept ? 1 : 2;
        if (found != 1)
            return fail_missing(&state->variable);
    }
    return DIDEROT_OK;
}

static diderot_status read_beginning(Restoring *restoring, const char *constants)
{
    World *world = restoring->world;
    Unread contents;
    diderot_status status = block_expect(&restoring->reader, BLOCK_FACTS, &contents);
    if (status == DIDEROT_OK)
        status = facts_compare(world, constants, contents);
    if (status == DIDEROT_OK)
        status = block_expect(&restoring->reader, BLOCK_RUN, &contents);
    if (status == DIDEROT_OK)
        status = run_block_read(contents, &restoring->run);
    if (status == DIDEROT_OK)
        status = check_run(world, &restoring->run);
    if (status == DIDEROT_OK)
        status = block_expect(&restoring->reader, BLOCK_GLOBALS, &contents);
    list_each (global, world->module->assigned_globals)
        if (status == DIDEROT_OK)
            status = restore_global(world, contents, global);
    if (status == DIDEROT_OK)
        status = block_expect(&restoring->reader, BLOCK_STATE, &contents);
    if (status == DIDEROT_OK)
        status = read_variables(restoring, contents);
    return status == DIDEROT_OK ? check_variables(restoring) : status;
}

static diderot_status prepare_world(World *world, const RunBlock *run)
{
    world->uses_store = !run->is_apart;
    world->steps = run->steps;
    world->created = world->store.started = run->created;
    world->active = run->active;
    world->stable = run->stable;
    world->printed = run->printed;
    world->has_warned = run->has_warned;
    if (world->uses_store)
        return DIDEROT_OK;
    world->independent.longest = run->furthest;
    const diderot_status status = independent_start(world);
    if (status != DIDEROT_OK)
        return status;
    world->independent.resumed = calloc(id_words(world->tiling.strands), sizeof(uint64_t));
    return world->independent.resumed ? DIDEROT_OK : fail_out_of_memory();
}

/* ---- Strands ---- */

static diderot_status read_state(const Restoring *restoring, Unread *from, Stage stage, char *pack, uint32_t lane)
{
    World *world = restoring->world;
    const StoredVariable *stored = restoring->variables.items;
    diderot_status status = DIDEROT_OK;
    for (size_t n = 0; status == DIDEROT_OK && n < restoring->variables.size / sizeof *stored; n++) {
        if (stage == STAGE_DEAD || (stage == STAGE_STABLE && !stored[n].is_kept))
            continue;
        if (stored[n].own && pack)
            status = value_read(world, from, &stored[n].own->variable, pack, world->code->lanes, lane);
        else
            value_skip(from, &stored[n].type);
    }
    return status == DIDEROT_OK && from->is_short ? fail_damaged("a strand is cut short") : status;
}

static diderot_status restore_row(Restoring *restoring, RecordHead head, Unread *from)
{
    World *world = restoring->world;
    if (head.stage == STAGE_DEAD)
        return fail_damaged("it holds a dead strand");
    if (head.stage == STAGE_NEW)
        world->store.started = MIN(world->store.started, head.id);
    char *pack = NULL;
    uint32_t lane = 0;
    const diderot_status status = record_add_row(world, head, &pack, &lane);
    return status == DIDEROT_OK ? read_state(restoring, from, head.stage, pack, lane) : status;
}

/* Stores the outputs of the strands of one stage that have been read, and parks them if they are active. */
static diderot_status settle_team(Restoring *restoring, Stage stage)
{
    World *world = restoring->world;
    Team *team = restoring->teams[stage];
    if (!team || !team->mask)
        return DIDEROT_OK;
    team_write(world, team, team->mask,
               stage == STAGE_DEAD     ? STRAND_DEAD
               : stage == STAGE_STABLE ? STRAND_STABLE
                                       : STRAND_ACTIVE);
    if (stage >= STAGE_STABLE) {
        team->mask = 0;
        return DIDEROT_OK;
    }
    team->stage = stage == STAGE_NEW ? TEAM_CREATED : TEAM_STARTED;
    /* Records come in any order, and the tiles that are left hold any ids, so no id is known to come first. */
    if (!buffer_append(&world->independent.parked, &(Parked){team, 0}, sizeof(Parked)))
        return fail_out_of_memory();
    restoring->teams[stage] = NULL;
    return DIDEROT_OK;
}

static diderot_status restore_independent(Restoring *restoring, RecordHead head, Unread *from)
{
    World *world = restoring->world;
    uint64_t *word = &world->independent.resumed[head.id / 64];
    const uint64_t age = head.stage < STAGE_STABLE ? take_number(from, sizeof(uint64_t)) : 0;
    if (*word & id_bit(head.id))
        return fail_damaged("it holds a strand twice");
    if (age > restoring->run.furthest)
        return fail_damaged("a strand is older than the run");
    *word |= id_bit(head.id);
    if (!restoring->teams[head.stage])
        restoring->teams[head.stage] = team_new(world);
    Team *team = restoring->teams[head.stage];
    if (!team)
        return fail_out_of_memory();
    const uint32_t lane = count_bits(team->mask);
    team->mask |= 1U << lane;
    team->ids[lane] = head.id;
    team->ages[lane] = age;
    const diderot_status status = read_state(restoring, from, head.stage, team->pack, lane);
    return status == DIDEROT_OK && lane + 1 == world->code->lanes ? settle_team(restoring, head.stage) : status;
}

static diderot_status read_head(const Restoring *restoring, Unread *from, RecordHead *head)
{
    const diderot_status status = record_read_head(from, head);
    return status == DIDEROT_OK && head->id >= restoring->run.created ? fail_damaged("a strand's id is too high")
                                                                      : status;
}

static diderot_status restore_strands(Restoring *restoring, Unread from)
{
    diderot_status status = DIDEROT_OK;
    while (status == DIDEROT_OK && has_unread(&from)) {
        RecordHead head;
        status = read_head(restoring, &from, &head);
        if (status == DIDEROT_OK)
            status = (restoring->run.is_apart ? restore_independent : restore_row)(restoring, head, &from);
        restoring->counts[head.stage]++;
    }
    return status;
}

static diderot_status read_print(const Restoring *restoring, Unread *from, HeldPrint *print, Unread *text)
{
    print->step = take_number(from, sizeof(uint64_t));
    print->id = take_number(from, sizeof(uint64_t));
    *text = take_text(from);
    const bool is_sound = !from->is_short && restoring->run.is_apart && print->id < restoring->run.created &&
                          print->step <= restoring->run.furthest;
    return is_sound ? DIDEROT_OK : fail_damaged("a print belongs to no strand");
}

static diderot_status restore_prints(Restoring *restoring, Unread from)
{
    while (has_unread(&from)) {
        HeldPrint print;
        Unread text;
        const diderot_status status = read_print(restoring, &from, &print, &text);
        if (status != DIDEROT_OK)
            return status;
        if (!prints_hold(&restoring->world->prints, print.step, print.id, text.next, (size_t)(text.end - text.next)))
            return fail_out_of_memory();
    }
    return DIDEROT_OK;
}

static bool has_items(BlockKind kind) { return kind == BLOCK_STRANDS || kind == BLOCK_PRINTS; }

static diderot_status restore_items(Restoring *restoring, BlockKind kind, Unread from)
{
    return (kind == BLOCK_STRANDS ? restore_strands : restore_prints)(restoring, from);
}

/* Restores the block that has been found, and finds the next. */
static diderot_status restore_block(Restoring *restoring)
{
    Unread contents;
    diderot_status status = block_read(&restoring->reader, &contents);
    if (status == DIDEROT_OK)
        status = restore_items(restoring, restoring->reader.kind, contents);
    return status == DIDEROT_OK ? block_find(&restoring->reader) : status;
}

/* ---- On several ranks, each reads one block in a round, and deals its items out by their ids ---- */

/* The first step divides strands that step together in space. */
static uint32_t owner_of(const World *world, uint64_t id)
{
    return world->module->steps_together ? (uint32_t)(id / MAX_LANES % world->ranks->count)
                                         : tiling_owner(&world->tiling, id);
}

static diderot_status skip_item(const Restoring *restoring, Unread *from, uint64_t *id)
{
    diderot_status status = DIDEROT_OK;
    if (restoring->reader.kind == BLOCK_PRINTS) {
        HeldPrint print;
        status = read_print(restoring, from, &print, &(Unread){0});
        *id = print.id;
        return status;
    }
    RecordHead head;
    status = read_head(restoring, from, &head);
    *id = head.id;
    take_bytes(from, restoring->run.is_apart && head.stage < STAGE_STABLE ? sizeof(uint64_t) : 0);
    return status == DIDEROT_OK ? read_state(restoring, from, head.stage, NULL, 0) : status;
}

/* A rank's hand starts with a byte for the kind of block. */
static diderot_status deal_block(Restoring *restoring, Buffer *hands)
{
    Unread from;
    diderot_status status = block_read(&restoring->reader, &from);
    while (status == DIDEROT_OK && has_unread(&from)) {
        const char *item = from.next;
        uint64_t id = 0;
        status = skip_item(restoring, &from, &id);
        if (status != DIDEROT_OK)
            break;
        Buffer *hand = &hands[owner_of(restoring->world, id)];
        if ((!hand->size && !append_number(hand, restoring->reader.kind, 1)) ||
            !buffer_append(hand, item, (size_t)(from.next - item)))
            status = fail_out_of_memory();
    }
    return status;
}

static diderot_status swap_hands(Restoring *restoring, const Parcel *parcels)
{
    const Ranks *ranks = restoring->world->ranks;
    Mail mail;
    diderot_status status = ranks_exchange(ranks, parcels, ranks->count, &mail);
    for (uint32_t rank = 0; status == DIDEROT_OK && rank < ranks->count; rank++) {
        Unread hand = unread(mail.bytes + mail.starts[rank], mail.starts[rank + 1] - mail.starts[rank]);
        const BlockKind kind = (BlockKind)take_number(&hand, 1);
        status = restore_items(restoring, kind, hand);
    }
    mail_free(&mail);
    return status;
}

static diderot_status restore_round(Restoring *restoring)
{
    const Ranks *ranks = restoring->world->ranks;
    BlockReader *reader = &restoring->reader;
    const uint32_t count = ranks->count;
    Buffer *hands = calloc(count, sizeof *hands);
    Parcel *parcels = calloc(count, sizeof *parcels);
    diderot_status status = hands && parcels ? DIDEROT_OK : fail_out_of_memory();
    for (uint32_t rank = 0; status == DIDEROT_OK && rank < count && has_items(reader->kind); rank++) {
        status = rank == ranks->rank ? deal_block(restoring, hands) : block_skip(reader);
        if (status == DIDEROT_OK)
            status = block_find(reader);
    }
    for (uint32_t rank = 0; status == DIDEROT_OK && rank < count; rank++)
        parcels[rank] = (Parcel){rank, hands[rank].items, hands[rank].size};
    if (status == DIDEROT_OK)
        status = swap_hands(restoring, parcels);
    for (uint32_t rank = 0; hands && rank < count; rank++)
        buffer_free(&hands[rank]);
    free(hands);
    free(parcels);
    return status;
}

/* ---- The whole ---- */

static diderot_status read_end(BlockReader *reader)
{
    const uint64_t count = reader->count;
    Unread contents;
    if (reader->kind != BLOCK_END)
        return fail_damaged("its blocks are out of order");
    const diderot_status status = block_read(reader, &contents);
    if (status == DIDEROT_OK && (take_number(&contents, sizeof(uint64_t)) != count || reader->left))
        return fail_damaged("it has too few blocks, or too many");
    return status;
}

static diderot_status read_rest(Restoring *restoring)
{
    BlockReader *reader = &restoring->reader;
    diderot_status status = block_find(reader);
    while (status == DIDEROT_OK && has_items(reader->kind))
        status = (restoring->world->ranks ? restore_round : restore_block)(restoring);
    return status == DIDEROT_OK ? read_end(reader) : status;
}

static diderot_status check_counts(Restoring *restoring)
{
    World *world = restoring->world;
    if (world->ranks) {
        world->ranks->sum(restoring->counts, COUNT_OF(restoring->counts));
        world->ranks->least(&world->store.started, 1);
    }
    const RunBlock *run = &restoring->run;
    const int64_t *counts = restoring->counts;
    const uint64_t active = (uint64_t)(counts[STAGE_NEW] + counts[STAGE_ACTIVE]);
    const bool has_dead = (uint64_t)counts[STAGE_DEAD] == run->created - run->active - run->stable;
    if ((uint64_t)counts[STAGE_STABLE] == run->stable && (run->is_apart ? has_dead : active == run->active))
        return DIDEROT_OK;
    return fail_damaged("its strands are not as many as it says");
}

static diderot_status finish_store(World *world)
{
    const diderot_status status = world->store.is_shuffled ? store_compact(world) : DIDEROT_OK;
    for (size_t row = 1; status == DIDEROT_OK && row < world->store.count; row++)
        if (world->store.rows.ids[row - 1] == world->store.rows.ids[row])
            return fail_damaged("it holds a strand twice");
    return status;
}

static diderot_status finish_independent(Restoring *restoring)
{
    diderot_status status = DIDEROT_OK;
    for (Stage stage = STAGE_NEW; status == DIDEROT_OK && stage <= STAGE_DEAD; stage++)
        status = settle_team(restoring, stage);
    return status;
}

diderot_status checkpoint_restore(World *world, const Checkpoint *checkpoint)
{
    Restoring restoring = {world};
    diderot_status status = blocks_open(checkpoint->path, &restoring.reader);
    if (status == DIDEROT_OK)
        status = read_beginning(&restoring, checkpoint->constants);
    if (status == DIDEROT_OK)
        status = prepare_world(world, &restoring.run);
    if (status == DIDEROT_OK)
        status = read_rest(&restoring);
    if (status == DIDEROT_OK)
        status = check_counts(&restoring);
    if (status == DIDEROT_OK)
        status = world->uses_store ? finish_store(world) : finish_independent(&restoring);
    for (Stage stage = STAGE_NEW; stage <= STAGE_DEAD; stage++)
        team_free(restoring.teams[stage]);
    buffer_free(&restoring.variables);
    blocks_close(&restoring.reader);
    return status == DIDEROT_OK ? status : fail(status, "cannot resume from %s: %s", checkpoint->path, error_message());
}
