/* Collective operations on data of any size, built from the table's. They fail only when memory runs out. */
#pragma once

#include "base/error.h"
#include "base/rank_table.h"

/* Also true of a process that is alone, whose `ranks` is NULL. */
static inline bool ranks_is_first(const Ranks *ranks) { return !ranks || ranks->rank == 0; }

/* Some of a row of items, such as the layers of a grid. */
typedef struct {
    int64_t first, end;
} Share;

/* Near-equal runs of `count` items, in order of rank. If the ranks are more, the last ones get none. */
Share ranks_share_of(const Ranks *ranks, int64_t count, uint32_t rank);
/* This process's, which is all of them if it is alone. */
Share ranks_share(const Ranks *ranks, int64_t count);
/* The rank whose share holds that item. */
uint32_t ranks_owner(const Ranks *ranks, int64_t count, int64_t item);

/* What has arrived, back to back. Rank r sent the bytes from `starts[r]` to `starts[r + 1]`. */
typedef struct {
    char *bytes;
    uint64_t *starts;
    size_t size; /* of all */
} Mail;

/* Call after a failure too. */
void mail_free(Mail *mail);

/* Delivers parcels, at most one for each rank, whose sizes the receivers need not know. */
diderot_status ranks_exchange(const Ranks *ranks, const Parcel *sends, size_t count, Mail *mail);
/* The same with one parcel from each rank to rank 0. The others get empty mail. */
diderot_status ranks_gather(const Ranks *ranks, const void *bytes, size_t size, Mail *mail);
/* Gives every rank the value of rank 0. */
uint64_t ranks_broadcast(const Ranks *ranks, uint64_t value);

/* Some bytes, and their place in an order that spans the ranks. */
typedef struct {
    uint64_t major, minor;
    uint64_t size;
} Piece;

typedef void PieceTaker(void *user, const char *bytes, size_t size);

/* Hands all ranks' pieces to `take` on rank 0, in order. A rank's own are sorted already, and their bytes lie back to
 * back; equal ones keep their order. Rank 0 holds only some at a time, but always all with the same `major`. */
diderot_status ranks_merge(const Ranks *ranks, const Piece *pieces, size_t count, const char *bytes, PieceTaker *take,
                           void *user);

/* Replaces each of a rank's ascending keys with its position among the keys of all ranks. Equal keys, which must be on
 * one rank, keep their order. No rank sees all the keys, of which there are `*total`. */
diderot_status ranks_number(const Ranks *ranks, uint64_t *keys, size_t count, uint64_t *total);
