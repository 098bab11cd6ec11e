/* What the library knows of the other processes of a job: a table of operations, which src/mpi fills in.
 *
 * Every rank makes the same collective calls in the same order, from the thread that joined the job. They cannot fail.
 * A rank that fails by itself makes no further call and returns its error to the command, which ends the whole job; the
 * calls in which the others wait then never return. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes on their way to or from another rank. */
typedef struct {
    uint32_t rank;
    void *bytes;
    size_t size;
} Parcel;

/* What cannot wait for the next collective call. */
typedef struct {
    uint64_t failed_id; /* of the lowest strand that has failed, or UINT64_MAX */
    bool is_cancelled;
} RankNews;

/* Of this rank, since it joined. */
typedef struct {
    uint64_t calls, sent_bytes;
    double seconds; /* in the calls, waiting for other ranks included */
} RankTraffic;

typedef struct Ranks {
    uint32_t rank, count; /* there are at least two; rank 0 speaks for the job and writes its files */
    uint32_t sharers;     /* the ranks that may run on this one's CPUs, itself included */

    /* Collective. The first two combine each value with its like on the other ranks, in place. */
    void (*sum)(int64_t *values, size_t count);
    void (*least)(uint64_t *values, size_t count);
    /* `size` is the same on all ranks, and below 2 GB. `all` gets that many bytes from each, in order of rank. */
    void (*all_gather)(const void *own, size_t size, void *all);
    /* Rank r gets `to[r]`, and its number for this rank arrives in `from[r]`. */
    void (*all_to_all)(const uint64_t *to, uint64_t *from);
    /* The parcels between two ranks must agree in order and size on both sides. They may be of any size, and a rank may
     * send to itself. Ranks with no parcel call this too. */
    void (*transfer)(const Parcel *sends, size_t send_count, const Parcel *receives, size_t receive_count);

    /* Not collective, and does not wait. Tells the others what is new in `news`, and adds what they have told since the
     * last collective call. Call it now and then in long work: it is also how rank 0 learns that a rank has failed. */
    void (*swap_news)(RankNews *news);
    RankTraffic (*traffic)(void);
} Ranks;
