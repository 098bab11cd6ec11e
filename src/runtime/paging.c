#include "runtime/paging.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "image/encodings.h"
#include "runtime/state.h"

enum {
    LEAST_ALLOWANCE = 256 << 20,
    SHARE = 4,        /* of the mapped bytes */
    FREE_PASSES = 64, /* over them, between two weighings of the cost */
    PAGES_AT_ONCE = 1024,
};
static const double seconds_between_looks = 0.001, most_share_of_time = 0.2;

/* NULL unless the image is mapped, and no earlier one has the same samples. */
static const Array *mapped_array(const World *world, uint32_t slot)
{
    const Array *array = world->images[slot].current.array;
    if (!array || !array_is_mapped(array))
        return NULL;
    for (const ImageState *earlier = world->images; earlier < world->images + slot; earlier++)
        if (earlier->current.array && array_origin(earlier->current.array) == array_origin(array))
            return NULL;
    return array_origin(array);
}

static int64_t bytes_of(const Array *array)
{
    return array ? array_sample_count(array) * sample_bytes(array->sample) : 0;
}

/* Of the whole process, or 0 if the kernel does not tell. */
static int64_t resident_file_bytes(void)
{
    char line[128] = "", *rest = line; /* SIZE RESIDENT FILES ..., in pages */
    const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const bool is_read = pread(file, line, sizeof line - 1, 0) > 0;
    close(file);
    int64_t pages = 0;
    for (int field = 0; is_read && field < 3; field++)
        pages = strtoll(rest, &rest, 10);
    return pages * sysconf(_SC_PAGESIZE);
}

/* A page that the host has edited is no longer the file's, and giving it back would lose the edit. */
static bool can_give_back(int page_map, uintptr_t first, size_t count)
{
    enum { OF_A_FILE = 61, SWAPPED = 62, PRESENT = 63 };
    uint64_t pages[PAGES_AT_ONCE];
    const size_t bytes = count * sizeof *pages;
    if (pread(page_map, pages, bytes, (off_t)(first * sizeof *pages)) != (ssize_t)bytes)
        return false;
    uint64_t present = 0, edited = 0;
    for (size_t n = 0; n < count; n++) {
        present |= pages[n] >> PRESENT;
        edited |= (pages[n] >> PRESENT | pages[n] >> SWAPPED) & ~(pages[n] >> OF_A_FILE) & 1;
    }
    return present && !edited;
}

static void give_back(int page_map, const Array *array)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const uintptr_t start = (uintptr_t)array->data, end = divide_up(start + (uintptr_t)bytes_of(array), page);
    for (uintptr_t first = start / page, count = 0; first < end; first += count) {
        count = MIN(PAGES_AT_ONCE - first % PAGES_AT_ONCE, end - first);
        if (can_give_back(page_map, first, count))
            (void)madvise((void *)(first * page), count * page, MADV_DONTNEED); // NOLINT(performance-no-int-to-ptr)
    }
}

static void give_back_all(World *world)
{
    const int page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    for (uint32_t slot = 0; page_map >= 0 && slot < world->module->images.count; slot++) {
        const Array *array = mapped_array(world, slot);
        if (array)
            give_back(page_map, array);
    }
    if (page_map >= 0)
        close(page_map);
}

void paging_prepare(World *world)
{
    int64_t bytes = 0;
    for (uint32_t slot = 0; slot < world->module->images.count; slot++)
        bytes += bytes_of(mapped_array(world, slot));
    world->paging = (Paging){.mapped_bytes = bytes,
                             .allowance = bytes > LEAST_ALLOWANCE ? MAX(bytes / SHARE, LEAST_ALLOWANCE) : 0,
                             .began = clock_seconds(),
                             .lock = PTHREAD_MUTEX_INITIALIZER};
}

/* A rank that could not map a file has read it, but must divide the tiles as the others do. */
bool paging_wants_compact_tiles(const World *world)
{
    int64_t bytes = 0;
    for (uint32_t slot = 0; world->ranks && slot < world->module->images.count; slot++)
        bytes += bytes_of(world->images[slot].current.array);
    return world->ranks ? bytes > LEAST_ALLOWANCE : world->paging.allowance != 0;
}

/* Strands that probe all over cannot be kept small at a fair price. */
static void weigh_cost(Paging *paging)
{
    if (paging->given_back / FREE_PASSES < paging->mapped_bytes)
        return;
    const double now = clock_seconds();
    paging->doublings += paging->seconds_giving_back > most_share_of_time * (now - paging->began);
    paging->given_back = 0;
    paging->seconds_giving_back = 0;
    paging->began = now;
}

static void look(World *world)
{
    Paging *paging = &world->paging;
    const int64_t before = resident_file_bytes();
    if ((before - paging->others) >> paging->doublings <= paging->allowance)
        return;
    const double began = clock_seconds();
    give_back_all(world);
    paging->seconds_giving_back += clock_seconds() - began;
    /* Other threads go on for a moment, and what they have touched by now must not pass for another file's. */
    const int64_t after = resident_file_bytes();
    paging->others = before - after < paging->allowance / 2 ? after : MIN(paging->others, after);
    paging->given_back += MAX(before - after, 0);
    weigh_cost(paging);
}

/* Threads wait for the one that gives back, or together they would outrun it. */
void paging_trim(World *world)
{
    Paging *paging = &world->paging;
    if (clock_seconds() < paging->next_look)
        return;
    pthread_mutex_lock(&paging->lock);
    if (clock_seconds() >= paging->next_look) {
        look(world);
        paging->next_look = clock_seconds() + seconds_between_looks;
    }
    pthread_mutex_unlock(&paging->lock);
}
