/* The table of operations, on MPI. Its errors are fatal, as by default. */
#include <stdlib.h>

#include "mpi/process.h"

enum { MOST_MESSAGE_BYTES = 1 << 30 }; /* MPI counts in ints */

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no way to complete a request but MPI_Wait. */

static void combine(void *values, size_t count, MPI_Op operation)
{
    const double began = MPI_Wtime();
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values, (int)count, MPI_INT64_T, operation, MPI_COMM_WORLD, &request);
    complete_call(&request, 1, began, false);
    process.traffic.sent_bytes += count * sizeof(int64_t);
}

static void sum(int64_t *values, size_t count) { combine(values, count, MPI_SUM); }

/* Some releases of MPI libraries compare unsigned numbers as signed ones. */
static void least(uint64_t *values, size_t count)
{
    for (size_t n = 0; n < count; n++)
        values[n] ^= (uint64_t)1 << 63;
    combine(values, count, MPI_MIN);
    for (size_t n = 0; n < count; n++)
        values[n] ^= (uint64_t)1 << 63;
}

/* Open MPI's non-blocking forms of the next two calls send a message to every rank, where the blocking ones take only
 * as many as the ranks have doublings. Those are safe once all ranks are known to have come. */
static bool has_met_many(double began)
{
    enum { MANY = 16 };
    if (process.ranks.count < MANY)
        return false;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    await_requests(&request, 1, began, false);
    return true;
}

static void all_gather(const void *own, size_t size, void *all)
{
    const double began = MPI_Wtime();
    MPI_Request request = MPI_REQUEST_NULL;
    if (has_met_many(began))
        MPI_Allgather(own, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, MPI_COMM_WORLD);
    else
        MPI_Iallgather(own, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, MPI_COMM_WORLD, &request);
    complete_call(&request, 1, began, false);
    process.traffic.sent_bytes += size * (process.ranks.count - 1);
}

static void all_to_all(const uint64_t *to, uint64_t *from)
{
    const double began = MPI_Wtime();
    MPI_Request request = MPI_REQUEST_NULL;
    if (has_met_many(began))
        MPI_Alltoall(to, 1, MPI_UINT64_T, from, 1, MPI_UINT64_T, MPI_COMM_WORLD);
    else
        MPI_Ialltoall(to, 1, MPI_UINT64_T, from, 1, MPI_UINT64_T, MPI_COMM_WORLD, &request);
    complete_call(&request, 1, began, false);
    process.traffic.sent_bytes += sizeof(uint64_t) * (process.ranks.count - 1);
}

static size_t count_messages(const Parcel *parcels, size_t count)
{
    size_t messages = 0;
    for (size_t n = 0; n < count; n++)
        messages += (parcels[n].size + MOST_MESSAGE_BYTES - 1) / MOST_MESSAGE_BYTES;
    return messages;
}

/* Returns the next free request. */
static MPI_Request *post(const Parcel *parcel, bool sends, MPI_Request *request)
{
    for (size_t done = 0; done < parcel->size; done += MOST_MESSAGE_BYTES) {
        const int size = (int)(parcel->size - done < MOST_MESSAGE_BYTES ? parcel->size - done : MOST_MESSAGE_BYTES);
        char *bytes = (char *)parcel->bytes + done;
        if (sends)
            MPI_Isend(bytes, size, MPI_BYTE, (int)parcel->rank, TAG_PARCEL, MPI_COMM_WORLD, request++);
        else
            MPI_Irecv(bytes, size, MPI_BYTE, (int)parcel->rank, TAG_PARCEL, MPI_COMM_WORLD, request++);
    }
    if (sends && parcel->rank != process.ranks.rank)
        process.traffic.sent_bytes += parcel->size;
    return request;
}

static void transfer(const Parcel *sends, size_t send_count, const Parcel *receives, size_t receive_count)
{
    const double began = MPI_Wtime();
    const size_t count = count_messages(sends, send_count) + count_messages(receives, receive_count);
    MPI_Request *requests = (MPI_Request *)calloc(count + 1, sizeof(MPI_Request)), *next = requests;
    if (!requests && process.ranks.rank == 0)
        process.complain(0, NULL, "out of memory");
    if (!requests)
        end_job(1, "out of memory");
    for (size_t n = 0; n < receive_count; n++)
        next = post(&receives[n], false, next);
    for (size_t n = 0; n < send_count; n++)
        next = post(&sends[n], true, next);
    complete_call(requests, (int)count, began, true);
    free((void *)requests);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* News holds only until the next collective call, which makes it known to all anyway. */
typedef struct {
    uint64_t calls, failed_id, is_cancelled;
} DatedNews;

/* Returns whether any of it was new. */
static bool add_news(DatedNews *known, DatedNews news)
{
    if (news.calls != known->calls)
        return false;
    const bool is_new = news.failed_id < known->failed_id || news.is_cancelled > known->is_cancelled;
    known->failed_id = news.failed_id < known->failed_id ? news.failed_id : known->failed_id;
    known->is_cancelled |= news.is_cancelled;
    return is_new;
}

static void swap_news(RankNews *news)
{
    static DatedNews known = {0, UINT64_MAX};
    heed_failures();
    if (known.calls != process.traffic.calls)
        known = (DatedNews){process.traffic.calls, UINT64_MAX};
    for (int has_mail = 0;
         MPI_Iprobe(MPI_ANY_SOURCE, TAG_NEWS, process.aside, &has_mail, MPI_STATUS_IGNORE), has_mail;) {
        DatedNews heard;
        MPI_Recv(&heard, sizeof heard, MPI_BYTE, MPI_ANY_SOURCE, TAG_NEWS, process.aside, MPI_STATUS_IGNORE);
        add_news(&known, heard);
    }
    if (add_news(&known, (DatedNews){known.calls, news->failed_id, news->is_cancelled}))
        for (uint32_t rank = 0; rank < process.ranks.count; rank++)
            if (rank != process.ranks.rank) /* so small a message does not wait for its receiver */
                MPI_Send(&known, sizeof known, MPI_BYTE, (int)rank, TAG_NEWS, process.aside);
    *news = (RankNews){known.failed_id, known.is_cancelled};
}

static RankTraffic traffic(void) { return process.traffic; }

void fill_in_calls(Ranks *ranks)
{
    ranks->sum = sum;
    ranks->least = least;
    ranks->all_gather = all_gather;
    ranks->all_to_all = all_to_all;
    ranks->transfer = transfer;
    ranks->swap_news = swap_news;
    ranks->traffic = traffic;
}
