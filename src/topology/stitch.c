#include "topology/stitch.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MOST_BATCH_BYTES = 1 << 25, LEAST_BATCH_BYTES = 1 << 12, BUDGET_SHARE = 16 };
enum { MOST_ROUNDS = 64 }; /* a path that is still open then is a circle, where neighbours disagree on what is higher */

/* What a rank's tables hold. */
typedef struct {
    int64_t counts[COLUMN_COUNT];
    KeyRange range;
} Summary;

typedef struct {
    const Ranks *ranks;
    const Seams *seams;
    const Summary *summaries; /* by rank */
    int64_t batch_bytes;
} Stitching;

/* The items of a column on the ranks before this one. */
static int64_t count_before(const Stitching *job, ColumnName name, uint32_t end)
{
    int64_t count = 0;
    for (uint32_t rank = 0; rank < end; rank++)
        count += job->summaries[rank].counts[name];
    return count;
}

/* ---- Paths that cross between ranks ----
 *
 * A border's entry is the number of an extremum in the whole graph, or `~point` while its path is known only as far as
 * that point of the grid, which is on some rank's border. Each round replaces such an entry with that point's own,
 * which doubles the stretch that it spans. So a path that crosses n times is settled in log n rounds. */

static Target ghost_place(const Seams *seams, int64_t n)
{
    return ~(n < seams->layer ? ((seams->own.first - 1) * seams->layer) + n
                              : ((seams->own.end - 1) * seams->layer) + n);
}

static void number_borders(const Seams *seams, int64_t first_extremum)
{
    Target *own = seams->borders, *ghosts = own + (2 * seams->layer);
    for (int64_t n = 0; n < 2 * seams->layer; n++) {
        const bool exists = n < seams->layer ? seams->own.first > 0 : seams->own.end < seams->layers;
        own[n] = own[n] >= ghost_target(0) ? ghost_place(seams, own[n] - ghost_target(0)) : first_extremum + own[n];
        ghosts[n] = exists && seams->own.first < seams->own.end ? ghost_place(seams, n) : 0;
    }
}

/* A share of one layer has it as both borders, but has traced it only for those that another rank borders on. */
static Target answer(const Seams *seams, int64_t point)
{
    const bool is_first = seams->own.first > 0 && point / seams->layer == seams->own.first;
    return seams->borders[(is_first ? 0 : seams->layer) + (point % seams->layer)];
}

static uint32_t owner_of(const Stitching *job, Target entry)
{
    return ranks_owner(job->ranks, job->seams->layers, ~entry / job->seams->layer);
}

/* Deals the open entries out to `parcels`, which have room, or else takes their answers from there. */
static void swap_open(const Stitching *job, Parcel *parcels, bool asks)
{
    for (uint32_t rank = 0; rank < job->ranks->count; rank++)
        parcels[rank].size = 0;
    for (Target *entry = job->seams->borders; entry < job->seams->borders + (4 * job->seams->layer); entry++) {
        if (*entry >= 0)
            continue;
        Parcel *parcel = &parcels[owner_of(job, *entry)];
        Target *place = (Target *)((char *)parcel->bytes + parcel->size);
        parcel->size += sizeof *place;
        if (asks)
            *place = *entry;
        else
            *entry = *place;
    }
}

/* Stores the sizes of the questions for each rank, and returns their number. */
static int64_t count_open(const Stitching *job, Parcel *questions)
{
    int64_t count = 0;
    for (uint32_t rank = 0; rank < job->ranks->count; rank++)
        questions[rank] = (Parcel){rank};
    for (const Target *entry = job->seams->borders; entry < job->seams->borders + (4 * job->seams->layer); entry++) {
        if (*entry < 0) {
            questions[owner_of(job, *entry)].size += sizeof *entry;
            count++;
        }
    }
    return count;
}

static diderot_status ask_around(const Stitching *job, int64_t count, Parcel *questions)
{
    const Ranks *ranks = job->ranks;
    char *room = memory_new(count + 1, sizeof(Target), "stitching slabs");
    Parcel *answers = room ? memory_new(ranks->count, sizeof *answers, "stitching slabs") : NULL;
    if (!answers) {
        memory_free(room);
        return DIDEROT_ERR_MEMORY;
    }
    for (size_t rank = 0, used = 0; rank < ranks->count; used += questions[rank++].size)
        questions[rank].bytes = room + used;
    swap_open(job, questions, true);
    Mail mail;
    const diderot_status status = ranks_exchange(ranks, questions, ranks->count, &mail);
    if (!status) {
        for (Target *entry = (Target *)mail.bytes; entry < (Target *)(mail.bytes + mail.size); entry++)
            *entry = answer(job->seams, ~*entry);
        for (uint32_t rank = 0; rank < ranks->count; rank++)
            answers[rank] = (Parcel){rank, mail.bytes + mail.starts[rank], mail.starts[rank + 1] - mail.starts[rank]};
        ranks->transfer(answers, ranks->count, questions, ranks->count);
        swap_open(job, questions, false);
    }
    mail_free(&mail);
    memory_free(answers);
    memory_free(room);
    return status;
}

static diderot_status settle_borders(const Stitching *job)
{
    Parcel *questions = memory_new(job->ranks->count, sizeof *questions, "stitching slabs");
    diderot_status status = questions ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    for (int round = 0; !status; round++) {
        const int64_t count = count_open(job, questions);
        int64_t total = count;
        job->ranks->sum(&total, 1);
        if (!total)
            break;
        if (round == MOST_ROUNDS)
            status = fail(DIDEROT_ERR_INPUT, "the ranks do not all have the same samples");
        else
            status = ask_around(job, count, questions);
    }
    memory_free(questions);
    return status;
}

static diderot_status settle_arcs(const Stitching *job, Column *ends, int64_t first_extremum)
{
    const Target *ghosts = job->seams->borders + (2 * job->seams->layer);
    const int64_t batch = job->batch_bytes / (int64_t)sizeof(Target);
    diderot_status status = DIDEROT_OK;
    for (int64_t arc = 0; !status && arc < ends->count; arc += batch) {
        const int64_t count = MIN(batch, ends->count - arc);
        Target *targets = NULL;
        status = column_read(ends, arc, count, (void **)&targets);
        for (int64_t n = 0; !status && n < count; n++)
            targets[n] =
                targets[n] >= ghost_target(0) ? ghosts[targets[n] - ghost_target(0)] : first_extremum + targets[n];
        if (!status)
            status = column_keep(ends, arc, count);
    }
    return status;
}

/* ---- Gathering ---- */

static diderot_status keep_mail(const Stitching *job, Column *column, ColumnName counted, int64_t done,
                                const Mail *mail)
{
    diderot_status status = DIDEROT_OK;
    int64_t first = job->summaries[0].counts[counted];
    for (uint32_t rank = 1; !status && rank < job->ranks->count; first += job->summaries[rank++].counts[counted]) {
        const size_t bytes = mail->starts[rank + 1] - mail->starts[rank];
        void *room = NULL;
        if (bytes)
            status = column_room(column, first + done, (int64_t)(bytes / column->item_bytes), &room);
        if (!room)
            continue;
        memcpy(room, mail->bytes + mail->starts[rank], bytes);
        status = column_keep(column, first + done, (int64_t)(bytes / column->item_bytes));
    }
    return status;
}

/* In rounds, since the column may be on disk to keep within a budget. It has as many items as `counted`. */
static diderot_status gather_column(const Stitching *job, Column *column, ColumnName counted)
{
    const Ranks *ranks = job->ranks;
    const int64_t batch = (job->batch_bytes / ranks->count / column->item_bytes) + 1;
    const int64_t own = ranks->rank ? column->count : 0;
    int64_t most = 0;
    for (uint32_t rank = 1; rank < ranks->count; rank++)
        most = job->summaries[rank].counts[counted] > most ? job->summaries[rank].counts[counted] : most;
    void *items = NULL;
    diderot_status status = DIDEROT_OK;
    if (!ranks->rank && !column->is_on_disk)
        status = column_room(column, 0, count_before(job, counted, ranks->count), &items);
    for (int64_t done = 0; !status && done < most; done += batch) {
        const int64_t count = done < own ? MIN(batch, own - done) : 0;
        Mail mail = {0};
        if (count)
            status = column_read(column, done, count, &items);
        if (!status)
            status = ranks_gather(ranks, items, (size_t)count * column->item_bytes, &mail);
        if (!status && !ranks->rank)
            status = keep_mail(job, column, counted, done, &mail);
        mail_free(&mail);
    }
    return status;
}

static diderot_status gather_ascent(const Stitching *job, Ascent *ascent)
{
    const Ranks *ranks = job->ranks;
    const Seams *seams = job->seams;
    Parcel *parcels = calloc(ranks->count, sizeof *parcels);
    if (!parcels)
        return fail_out_of_memory();
    for (uint32_t rank = 1; !ranks->rank && rank < ranks->count; rank++) {
        const Share share = ranks_share_of(ranks, seams->layers, rank);
        parcels[rank] = (Parcel){rank, ascent->up + (share.first * seams->layer),
                                 (size_t)((share.end - share.first) * seams->layer)};
    }
    parcels[0] = (Parcel){0, ascent->up, (size_t)((seams->own.end - seams->own.first) * seams->layer)};
    ranks->transfer(parcels, ranks->rank > 0, parcels + 1, ranks->rank ? 0 : ranks->count - 1);
    free(parcels);
    return gather_column(job, &ascent->starts, ARC_ENDS);
}

diderot_status stitch_graphs(const SweepPlan *plan, const Seams *seams, Tables *tables, Ascent *ascent)
{
    const Ranks *ranks = plan->ranks;
    Summary own = {.range = tables->range}, *summaries = calloc(ranks->count, sizeof *summaries);
    if (!summaries)
        return fail_out_of_memory();
    for (int name = 0; name < COLUMN_COUNT; name++)
        own.counts[name] = tables->columns[name].count;
    ranks->all_gather(&own, sizeof own, summaries);
    for (const Summary *other = summaries; other < summaries + ranks->count; other++)
        tables->range = (KeyRange){MIN(tables->range.least, other->range.least),
                                   tables->range.most > other->range.most ? tables->range.most : other->range.most};

    const int64_t batch_bytes = plan->memory ? (plan->memory / BUDGET_SHARE) + LEAST_BATCH_BYTES : MOST_BATCH_BYTES;
    const Stitching job = {ranks, seams, summaries, MIN(batch_bytes, MOST_BATCH_BYTES)};
    const int64_t first_extremum = count_before(&job, EXTREMUM_POINTS, ranks->rank);
    number_borders(seams, first_extremum);
    diderot_status status = settle_borders(&job);
    if (!status)
        status = settle_arcs(&job, &tables->columns[ARC_ENDS], first_extremum);
    for (ColumnName name = 0; !status && name < COLUMN_COUNT; name++)
        status = gather_column(&job, &tables->columns[name], name);
    if (!status && ascent)
        status = gather_ascent(&job, ascent);
    free(summaries);
    return status;
}
