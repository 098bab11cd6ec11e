/* Each device has a thread, since transfers block. Its share of a slab follows its speed on the slab before. */
#include "topology/devices.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "device/device.h"
#include "topology/device_kernel.h"

/* The neighbours that one launch compares, since a driver may end one that takes long. */
enum { MOST_COMPARISONS = 1 << 28 };

typedef struct {
    DeviceQueue *queue;
    DeviceKernel *kernel;
    DeviceBuffer buffers[CLASSIFIER_BUFFERS];
    int64_t piece; /* the most points that it takes at once */
    double speed;  /* in points a second */

    const Slab *slab;
    int64_t begin, end;
    pthread_t thread;
    bool is_busy;
    diderot_status status;
    char message[512];
} Member;

typedef struct {
    uint32_t count;
    Member members[];
} Team;

/* How far off the furthest neighbour is: less than two layers. */
static int64_t reach(const Link *link) { return llabs(link->offsets[0]); }

/* ---- One device ---- */

static diderot_status reserve(Member *member, int64_t points, int64_t key_bytes)
{
    diderot_status status =
        device_reserve(member->queue, &member->buffers[KEYS], (size_t)key_bytes, 0, "the layers around a point");
    for (int buffer = UP; buffer <= PARTS && !status; buffer++)
        status = device_reserve(member->queue, &member->buffers[buffer], (size_t)points, 0, "a slab's classes");
    return status;
}

static diderot_status classify_piece(Member *member, int64_t first, int64_t count)
{
    const Slab *slab = member->slab;
    const Link *link = slab->link;
    const int64_t margin = reach(link), bytes = (count + (2 * margin)) * slab->key_bytes;
    KernelValue values[CLASSIFIER_VALUES] = {[PIECE_POINTS] = {count},
                                             [PIECE_START] = {first % link->layer},
                                             [PIECE_LAYER] = {slab->first_layer + (first / link->layer)},
                                             [KEY_MARGIN] = {margin},
                                             [IS_REVERSED] = {link->is_reversed}};
    for (uint32_t axis = 0; axis < link->dim; axis++)
        values[LINK_SHAPE + axis].i64 = link->shape[axis];
    const char *keys = (const char *)slab->keys + ((first - margin) * slab->key_bytes);
    diderot_status status = reserve(member, count, bytes);
    if (!status)
        status = device_write(member->queue, member->buffers[KEYS], 0, keys, (size_t)bytes);
    if (!status)
        status = device_launch(member->queue, member->kernel, (size_t)count, member->buffers, values);
    if (!status)
        status = device_read(member->queue, member->buffers[UP], 0, slab->up + first, (size_t)count);
    return status ? status : device_read(member->queue, member->buffers[PARTS], 0, slab->parts + first, (size_t)count);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
}

static void *classify_share(void *data)
{
    Member *member = data;
    const double start = seconds();
    for (int64_t first = member->begin; first < member->end && !member->status; first += member->piece)
        member->status = classify_piece(member, first, MIN(member->end - first, member->piece));
    member->speed = (double)(member->end - member->begin) / (seconds() - start + 1e-9);
    if (member->status)
        snprintf(member->message, sizeof member->message, "%s", error_message());
    return NULL;
}

static diderot_status enlist(Member *member, struct Device *device, const KernelSupply *supply, const Link *link,
                             uint32_t key_bytes)
{
    static const SampleType ints[] = {[1] = SAMPLE_I8, [2] = SAMPLE_I16, [4] = SAMPLE_I32, [8] = SAMPLE_I64};
    const DeviceInfo *info = device_info(device);
    const int64_t room = MIN((int64_t)info->largest_buffer, (int64_t)(info->memory_bytes / 4)) / key_bytes;
    /* A piece must be worth its margins. If it does not fit, reserving it says so. */
    const int64_t fitting = room - (2 * reach(link)), least = (reach(link) / 4) + 1;
    member->piece = MIN(fitting > least ? fitting : least, MOST_COMPARISONS / link->slots);
    member->speed = 1;
    const KernelForm form = {link->dim, ints[key_bytes]};
    diderot_status status = supply->get(supply, device, classify_points_kernel, form, &member->kernel);
    if (!status)
        status = device_queue_new(device, &member->queue);
    if (status || !link->table)
        return status;
    const size_t bytes = (size_t)1 << link->slots;
    status = device_reserve(member->queue, &member->buffers[PART_COUNTS], bytes, 0, "the table of links");
    return status ? status : device_write(member->queue, member->buffers[PART_COUNTS], 0, link->table->counts, bytes);
}

/* ---- All of them ---- */

/* The host's signals are not for our threads. */
static diderot_status start_thread(Member *member)
{
    sigset_t all, host;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host);
    member->is_busy = pthread_create(&member->thread, NULL, classify_share, member) == 0;
    pthread_sigmask(SIG_SETMASK, &host, NULL);
    return member->is_busy ? DIDEROT_OK : fail(DIDEROT_ERR_MEMORY, "cannot start a thread to drive a device");
}

static diderot_status share_out(void *context, const Slab *slab, uint32_t threads)
{
    (void)threads;
    Team *team = context;
    double total = 0, so_far = 0;
    for (uint32_t n = 0; n < team->count; n++)
        total += team->members[n].speed;
    diderot_status status = DIDEROT_OK;
    for (int64_t n = 0, begin = 0; n < team->count && !status; begin = team->members[n++].end) {
        Member *member = &team->members[n];
        so_far += member->speed;
        member->slab = slab;
        member->begin = begin;
        member->end = n + 1 < team->count ? (int64_t)(so_far / total * (double)slab->point_count) : slab->point_count;
        if (member->end > begin)
            status = start_thread(member);
    }
    return status;
}

static void join_all(Team *team)
{
    for (Member *member = team->members; member < team->members + team->count; member++) {
        if (member->is_busy)
            pthread_join(member->thread, NULL);
        member->is_busy = false;
    }
}

static diderot_status wait_for_all(void *context)
{
    Team *team = context;
    join_all(team);
    for (const Member *member = team->members; member < team->members + team->count; member++)
        if (member->status)
            return fail(member->status, "%s", member->message);
    return DIDEROT_OK;
}

diderot_status device_classifier_open(const Devices *devices, const Link *link, uint32_t key_bytes,
                                      Classifier *classifier)
{
    Team *team = calloc(1, sizeof *team + (devices->count * sizeof(Member)));
    *classifier = (Classifier){share_out, team, wait_for_all};
    if (!team)
        return fail_out_of_memory();
    diderot_status status = DIDEROT_OK;
    for (; team->count < devices->count && !status; team->count++)
        status = enlist(&team->members[team->count], devices->items[team->count], devices->kernels, link, key_bytes);
    return status;
}

void device_classifier_close(Classifier classifier)
{
    Team *team = classifier.context;
    if (!team)
        return;
    join_all(team);
    for (Member *member = team->members; member < team->members + team->count; member++) {
        for (int buffer = 0; buffer < CLASSIFIER_BUFFERS; buffer++)
            device_release(member->queue, &member->buffers[buffer]);
        device_queue_free(member->queue);
    }
    free(team);
}
