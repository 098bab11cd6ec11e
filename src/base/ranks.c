#include "base/ranks.h"

#include <stdlib.h>

enum { PIECES_AT_ONCE = 1 << 16, LEAST_PIECES_OF_A_RANK = 256 };

Share ranks_share_of(const Ranks *ranks, int64_t count, uint32_t rank)
{
    const int64_t least = count / ranks->count, larger = count % ranks->count;
    const int64_t first = (rank * least) + (rank < larger ? rank : larger);
    return (Share){first, first + least + (rank < larger)};
}

Share ranks_share(const Ranks *ranks, int64_t count)
{
    return ranks ? ranks_share_of(ranks, count, ranks->rank) : (Share){0, count};
}

uint32_t ranks_owner(const Ranks *ranks, int64_t count, int64_t item)
{
    const int64_t least = count / ranks->count, larger = count % ranks->count;
    return (uint32_t)(item < larger * (least + 1) ? item / (least + 1) : (item - larger) / least);
}

void mail_free(Mail *mail)
{
    free(mail->bytes);
    free(mail->starts);
    *mail = (Mail){0};
}

/* Takes `starts[r + 1]` for the size of what rank r sends. */
static diderot_status deliver(const Ranks *ranks, const Parcel *sends, size_t count, Mail *mail)
{
    for (uint32_t rank = 0; rank < ranks->count; rank++)
        mail->starts[rank + 1] += mail->starts[rank];
    mail->size = mail->starts[ranks->count];
    mail->bytes = malloc(mail->size + 1);
    Parcel *receives = calloc(ranks->count + 1, sizeof(Parcel));
    const bool has_memory = mail->bytes && receives;
    for (uint32_t rank = 0; has_memory && rank < ranks->count; rank++)
        receives[rank] = (Parcel){rank, mail->bytes + mail->starts[rank], mail->starts[rank + 1] - mail->starts[rank]};
    if (has_memory)
        ranks->transfer(sends, count, receives, ranks->count);
    free(receives);
    return has_memory ? DIDEROT_OK : fail_out_of_memory();
}

diderot_status ranks_exchange(const Ranks *ranks, const Parcel *sends, size_t count, Mail *mail)
{
    *mail = (Mail){.starts = calloc(2 * (size_t)ranks->count + 1, sizeof(uint64_t))};
    if (!mail->starts)
        return fail_out_of_memory();
    uint64_t *sizes = mail->starts + ranks->count + 1;
    for (size_t n = 0; n < count; n++)
        sizes[sends[n].rank] = sends[n].size;
    ranks->all_to_all(sizes, mail->starts + 1);
    return deliver(ranks, sends, count, mail);
}

diderot_status ranks_gather(const Ranks *ranks, const void *bytes, size_t size, Mail *mail)
{
    return ranks_exchange(ranks, &(Parcel){0, (void *)bytes, size}, 1, mail);
}

uint64_t ranks_broadcast(const Ranks *ranks, uint64_t value)
{
    uint64_t chosen = ranks->rank == 0 ? value : UINT64_MAX;
    ranks->least(&chosen, 1);
    return chosen;
}

/* ---- Merging ---- */

typedef struct {
    const Piece *piece;
    const char *bytes;
} PlacedPiece;

static int compare_pieces(const void *first, const void *second)
{
    const Piece *a = ((const PlacedPiece *)first)->piece, *b = ((const PlacedPiece *)second)->piece;
    if (a->major != b->major)
        return a->major < b->major ? -1 : 1;
    if (a->minor != b->minor)
        return a->minor < b->minor ? -1 : 1;
    return a < b ? -1 : a > b;
}

static diderot_status take_in_order(const Mail *pieces, const char *bytes, PieceTaker *take, void *user)
{
    const size_t count = pieces->size / sizeof(Piece);
    PlacedPiece *placed = calloc(count + 1, sizeof(PlacedPiece));
    if (!placed)
        return fail_out_of_memory();
    for (size_t n = 0; n < count; n++) {
        placed[n] = (PlacedPiece){(const Piece *)pieces->bytes + n, bytes};
        bytes += placed[n].piece->size;
    }
    qsort(placed, count, sizeof(PlacedPiece), compare_pieces);
    for (size_t n = 0; n < count; n++)
        take(user, placed[n].bytes, placed[n].piece->size);
    free(placed);
    return DIDEROT_OK;
}

diderot_status ranks_merge(const Ranks *ranks, const Piece *pieces, size_t count, const char *bytes, PieceTaker *take,
                           void *user)
{
    const size_t quota = PIECES_AT_ONCE / ranks->count + LEAST_PIECES_OF_A_RANK;
    diderot_status status = DIDEROT_OK;
    size_t begin = 0, offset = 0;
    for (uint64_t last = 0; last != UINT64_MAX && !status;) {
        last = count - begin > quota ? pieces[begin + quota].major : UINT64_MAX;
        ranks->least(&last, 1);
        size_t end = begin, size = 0;
        for (; end < count && pieces[end].major <= last; end++)
            size += pieces[end].size;
        Mail heads = {0}, bodies = {0};
        status = ranks_gather(ranks, end > begin ? pieces + begin : NULL, (end - begin) * sizeof(Piece), &heads);
        if (!status)
            status = ranks_gather(ranks, size ? bytes + offset : NULL, size, &bodies);
        if (!status)
            status = take_in_order(&heads, bodies.bytes, take, user);
        mail_free(&heads);
        mail_free(&bodies);
        begin = end;
        offset += size;
    }
    return status;
}

/* ---- Numbering: each rank sorts the keys in one part of their range, and returns their positions ---- */

static int compare_keys(const void *first, const void *second)
{
    const uint64_t *a = *(uint64_t *const *)first, *b = *(uint64_t *const *)second;
    if (*a != *b)
        return *a < *b ? -1 : 1;
    return a < b ? -1 : a > b;
}

static diderot_status number_mail(const Ranks *ranks, const Mail *mail, uint64_t *total)
{
    const size_t count = mail->size / sizeof(uint64_t);
    uint64_t **order = (uint64_t **)calloc(count + 1, sizeof(uint64_t *));
    uint64_t *counts = calloc(ranks->count, sizeof(uint64_t));
    const bool has_memory = order && counts;
    if (has_memory) {
        for (size_t n = 0; n < count; n++)
            order[n] = (uint64_t *)mail->bytes + n;
        qsort((void *)order, count, sizeof(uint64_t *), compare_keys);
        ranks->all_gather(&(uint64_t){count}, sizeof *counts, counts);
        uint64_t position = 0;
        for (uint32_t rank = 0; rank < ranks->count; rank++) {
            position += rank < ranks->rank ? counts[rank] : 0;
            *total += counts[rank];
        }
        for (size_t n = 0; n < count; n++)
            *order[n] = position++;
    }
    free((void *)order);
    free(counts);
    return has_memory ? DIDEROT_OK : fail_out_of_memory();
}

diderot_status ranks_number(const Ranks *ranks, uint64_t *keys, size_t count, uint64_t *total)
{
    *total = 0;
    uint64_t ends[2] = {count ? keys[0] : UINT64_MAX, count ? ~keys[count - 1] : UINT64_MAX};
    ranks->least(ends, 2);
    const uint64_t lowest = ends[0], highest = ~ends[1];
    if (lowest > highest)
        return DIDEROT_OK;
    Parcel *questions = calloc(2 * (size_t)ranks->count, sizeof(Parcel));
    if (!questions)
        return fail_out_of_memory();
    const uint64_t part = (highest - lowest) / ranks->count + 1;
    size_t next = 0;
    for (uint32_t rank = 0; rank < ranks->count; rank++) {
        const size_t first = next;
        while (next < count && (keys[next] - lowest) / part == rank)
            next++;
        questions[rank] = (Parcel){rank, next > first ? keys + first : NULL, (next - first) * sizeof(uint64_t)};
    }
    Mail mail;
    diderot_status status = ranks_exchange(ranks, questions, ranks->count, &mail);
    if (!status)
        status = number_mail(ranks, &mail, total);
    Parcel *answers = questions + ranks->count;
    for (uint32_t rank = 0; !status && rank < ranks->count; rank++)
        answers[rank] = (Parcel){rank, mail.bytes + mail.starts[rank], mail.starts[rank + 1] - mail.starts[rank]};
    if (!status)
        ranks->transfer(answers, ranks->count, questions, ranks->count);
    mail_free(&mail);
    free(questions);
    return status;
}
