/* Writing a checkpoint, a block at a time. Rank 0 writes the file, and the others send it their blocks in rounds. */
#include <errno.h>
#include <unistd.h>

#include "base/ranks.h"
#include "image/writer.h"
#include "runtime/checkpoint/blocks.h"
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/facts.h"
#include "runtime/team.h"

enum { BLOCK_BYTES = 1 << 18 };

typedef struct {
    World *world;
    const char *constants;
    FILE *file; /* NULL on other ranks than 0, and until it is open */
    Buffer block;
    uint64_t count; /* of the blocks that are written */
} Saving;

/* The functions that return a bool fail only when memory runs out. */

static bool write_block(Saving *saving)
{
    if (!block_end(&saving->block))
        return false;
    writer_write(saving->file, saving->block.items, saving->block.size);
    saving->count++;
    return true;
}

/* Every rank takes part in every round, with no block once it has sent all. Stores how many there were. */
static bool take_round(Saving *saving, const Buffer *block, int64_t *count)
{
    const Ranks *ranks = saving->world->ranks;
    *count = block->size > 0;
    ranks->sum(count, 1);
    Mail mail;
    const bool is_done = ranks_gather(ranks, block->items, block->size, &mail) == DIDEROT_OK;
    if (is_done && saving->file)
        writer_write(saving->file, mail.bytes, mail.size);
    saving->count += (uint64_t)*count;
    mail_free(&mail);
    return is_done;
}

static bool join_last_rounds(Saving *saving)
{
    bool is_done = true;
    for (int64_t count = saving->world->ranks != NULL; is_done && count;)
        is_done = take_round(saving, &(Buffer){0}, &count);
    return is_done;
}

/* Of a kind of block that may repeat. */
static bool finish_items(Saving *saving)
{
    if (block_is_empty(&saving->block))
        return true;
    if (!saving->world->ranks)
        return write_block(saving);
    return block_end(&saving->block) && take_round(saving, &saving->block, &(int64_t){0});
}

/* Call before each item. */
static bool make_room(Saving *saving, BlockKind kind)
{
    return saving->block.size < BLOCK_BYTES || (finish_items(saving) && block_begin(&saving->block, kind));
}

/* ---- What comes before the strands ---- */

static bool save_run(Saving *saving)
{
    const World *world = saving->world;
    const RunPosition position = world_position(world);
    const RunBlock run = {!world->uses_store, world->has_warned, position.steps, position.furthest,
                          world->created,     world->active,     world->stable,  position.printed};
    return block_begin(&saving->block, BLOCK_RUN) && run_block_append(&saving->block, &run) && write_block(saving);
}

static bool save_globals(Saving *saving)
{
    const World *world = saving->world;
    bool is_done = block_begin(&saving->block, BLOCK_GLOBALS);
    list_each (global, world->module->assigned_globals)
        is_done = is_done && variable_append(&saving->block, global) &&
                  value_append(world, &saving->block, global, world->globals, 1, 0);
    return is_done && write_block(saving);
}

static bool save_state(Saving *saving)
{
    const World *world = saving->world;
    bool is_done = block_begin(&saving->block, BLOCK_STATE);
    list_each (state, world->module->state)
        is_done = is_done && variable_append(&saving->block, &state->variable) &&
                  append_number(&saving->block, world->uses_store || state->is_output, 1);
    return is_done && write_block(saving);
}

/* ---- Strands ---- */

static bool save_store(Saving *saving)
{
    const World *world = saving->world;
    for (size_t pack = 0; pack < store_pack_count(world); pack++)
        each_bit (lane, store_members(&world->store, pack, SET_ALL))
            if (!make_room(saving, BLOCK_STRANDS) ||
                !record_append_row(world, &saving->block, (pack * world->code->lanes) + lane))
                return false;
    return true;
}

static bool save_team(Saving *saving, Team *team)
{
    const World *world = saving->world;
    const Stage stage = team->stage == TEAM_CREATED && has_entry(world, ENTRY_START) ? STAGE_NEW : STAGE_ACTIVE;
    each_bit (lane, team->stage == TEAM_UNBORN ? 0 : team->mask)
        if (!make_room(saving, BLOCK_STRANDS) ||
            !record_append_head(&saving->block, (RecordHead){team->ids[lane], stage}) ||
            !append_number(&saving->block, team->ages[lane], sizeof(uint64_t)) ||
            !record_append_state(world, &saving->block, team->pack, lane))
            return false;
    return true;
}

/* An array holds its values as a record does. */
static bool save_stopped(Saving *saving, uint64_t id)
{
    const Independent *strands = &saving->world->independent;
    const bool is_dead = strands->statuses && strands->statuses[id] == STRAND_DEAD;
    bool is_done = make_room(saving, BLOCK_STRANDS) &&
                   record_append_head(&saving->block, (RecordHead){id, is_dead ? STAGE_DEAD : STAGE_STABLE});
    for (const Column *column = strands->columns;
         is_done && !is_dead && column < strands->columns + strands->column_count; column++)
        is_done =
            column->array
                ? buffer_append(&saving->block, column->array->data + (id * column->value_bytes), column->value_bytes)
                : value_append(saving->world, &saving->block, &(Variable){.type = column->variable->type},
                               (char *)&column->sequences[id], 1, 0);
    return is_done;
}

/* Nothing notes that a strand has stopped, so that running costs no more: it has if its tile was taken, and it is not
 * parked. */
static void find_stopped(World *world, uint64_t *stopped)
{
    const Independent *strands = &world->independent;
    uint64_t ids[MAX_LANES];
    for (uint64_t word = 0; strands->resumed && word < id_words(world->tiling.strands); word++)
        if (strands->resumed[word])
            stopped[word] = strands->resumed[word];
    for (uint64_t tile = 0; tile < strands->next_tile; tile++)
        each_bit (lane, tiling_locate(&world->tiling, tile, &global_worker(world)->context, ids))
            stopped[ids[lane] / 64] |= id_bit(ids[lane]);
    const Parked *parked = strands->parked.items;
    for (size_t n = 0; n < strands->parked.size / sizeof(Parked); n++)
        each_bit (lane, parked[n].team->mask)
            stopped[parked[n].team->ids[lane] / 64] &= ~id_bit(parked[n].team->ids[lane]);
}

static bool save_independent(Saving *saving)
{
    World *world = saving->world;
    const uint64_t words = id_words(world->tiling.strands);
    uint64_t *stopped = calloc(words, sizeof(uint64_t));
    bool is_done = stopped != NULL;
    if (stopped)
        find_stopped(world, stopped);
    for (uint64_t word = 0; is_done && word < words; word++)
        for (uint64_t bits = stopped[word]; is_done && bits; bits &= bits - 1)
            is_done = save_stopped(saving, (64 * word) + (uint64_t)__builtin_ctzll(bits));
    free(stopped);
    const Parked *parked = world->independent.parked.items;
    for (size_t n = 0; is_done && n < world->independent.parked.size / sizeof(Parked); n++)
        is_done = save_team(saving, parked[n].team);
    return is_done;
}

static bool save_strands(Saving *saving)
{
    return block_begin(&saving->block, BLOCK_STRANDS) &&
           (saving->world->uses_store ? save_store : save_independent)(saving) && finish_items(saving);
}

/* ---- What comes after them ---- */

static bool save_prints(Saving *saving)
{
    const Prints *prints = &saving->world->prints;
    const HeldPrint *held = prints->records.items;
    bool is_done = block_begin(&saving->block, BLOCK_PRINTS);
    for (size_t n = 0; is_done && n < prints->records.size / sizeof(HeldPrint); n++)
        is_done = make_room(saving, BLOCK_PRINTS) && append_number(&saving->block, held[n].step, sizeof(uint64_t)) &&
                  append_number(&saving->block, held[n].id, sizeof(uint64_t)) &&
                  append_text(&saving->block, prints->text.bytes + held[n].begin, held[n].length);
    return is_done && finish_items(saving);
}

static bool save_end(Saving *saving)
{
    return block_begin(&saving->block, BLOCK_END) && append_number(&saving->block, saving->count, sizeof(uint64_t)) &&
           write_block(saving);
}

/* ---- The whole ---- */

static bool save_own_part(Saving *saving)
{
    return save_strands(saving) && save_prints(saving) && join_last_rounds(saving);
}

/* Machines that go down are what checkpoints are for, so the new one is on the disk before the old one goes. */
static diderot_status make_durable(FILE *file)
{
    const diderot_status status = writer_flush(file);
    if (status == DIDEROT_OK && fdatasync(fileno(file)) != 0 && errno != EINVAL)
        return fail(DIDEROT_ERR_FILE, "cannot write: %s", strerror(errno));
    return status;
}

static diderot_status fill(FILE *file, void *context)
{
    Saving *saving = context;
    saving->file = file;
    if (saving->world->ranks)
        ranks_broadcast(saving->world->ranks, true);
    blocks_begin(file);
    if (!block_begin(&saving->block, BLOCK_FACTS))
        return fail_out_of_memory();
    const diderot_status status = facts_append(saving->world, saving->constants, &saving->block);
    if (status != DIDEROT_OK)
        return status;
    const bool is_done = write_block(saving) && save_run(saving) && save_globals(saving) && save_state(saving) &&
                         save_own_part(saving) && save_end(saving);
    return is_done ? make_durable(file) : fail_out_of_memory();
}

/* Rank 0 tells whether the file is open, and in the end whether it is written. So a run can go on after a full disk. */
static diderot_status save_on_ranks(Saving *saving, const char *path)
{
    const Ranks *ranks = saving->world->ranks;
    const diderot_status status = ranks_is_first(ranks) ? writer_save(path, fill, saving) : DIDEROT_OK;
    if (status != DIDEROT_OK && status != DIDEROT_ERR_FILE)
        return status;
    if (!saving->file && ranks_broadcast(ranks, false) && !save_own_part(saving))
        return fail_out_of_memory();
    if (ranks_broadcast(ranks, status) == status)
        return status;
    return fail(DIDEROT_ERR_FILE, "%s: rank 0 cannot write it", path);
}

diderot_status checkpoint_save(World *world, const Checkpoint *checkpoint)
{
    if (world->pauses) { /* this is what any pause that is still asked for would lead to */
        atomic_store(&world->is_cancelled, false);
        world->division.is_cancelled = false;
    }
    Saving saving = {world, checkpoint->constants};
    diderot_status status = facts_sum_images(world);
    if (status == DIDEROT_OK)
        status = world->ranks ? save_on_ranks(&saving, checkpoint->path) : writer_save(checkpoint->path, fill, &saving);
    buffer_free(&saving.block);
    return status;
}
