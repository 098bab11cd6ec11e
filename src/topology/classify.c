#include "topology/classify.h"

#include "base/instructions.h"
#include "base/parallel.h"

enum { GRAIN = 1 << 15 };

const Loops *loops_for(uint32_t key_bytes, bool is_portable)
{
    const int width = __builtin_ctz(key_bytes);
#if defined(__x86_64__)
    if (!is_portable && cpu_has_avx2())
        return &avx2_loops[width];
#else
    (void)is_portable;
#endif
    return &portable_loops[width];
}

void slab_borders(const Slab *slab, int64_t begin, int64_t count, uint8_t *at_start, uint8_t *at_end)
{
    const Link *link = slab->link;
    int64_t index[GRID_MAX_DIM] = {0}, rest = (slab->first_layer * link->layer) + begin;
    for (uint32_t axis = 0; axis < link->dim; rest /= link->shape[axis++])
        index[axis] = rest % link->shape[axis];
    for (int64_t done = 0; done < count; index[0] = 0) {
        unsigned starts = 0, ends = 0;
        for (uint32_t axis = 1; axis < link->dim; axis++) {
            starts |= (unsigned)(index[axis] == 0) << axis;
            ends |= (unsigned)(index[axis] == link->shape[axis] - 1) << axis;
        }
        const int64_t in_row = link->shape[0] - index[0], run = in_row < count - done ? in_row : count - done;
        memset(at_start + done, (int)starts, (size_t)run);
        memset(at_end + done, (int)ends, (size_t)run);
        at_start[done] |= index[0] == 0;
        done += run;
        at_end[done - 1] |= run == in_row;
        for (uint32_t axis = 1; axis < link->dim && ++index[axis] == link->shape[axis]; axis++)
            index[axis] = 0;
    }
}

typedef struct {
    const Loops *loops;
    const Slab *slab;
} Job;

static void classify_range(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Job *job = data;
    job->loops->classify(job->slab, begin, end);
}

static diderot_status classify_on_pool(void *loops, const Slab *slab, uint32_t threads)
{
    parallel_for(slab->point_count, GRAIN, threads, classify_range, &(Job){loops, slab});
    return DIDEROT_OK;
}

Classifier cpu_classifier(const Loops *loops) { return (Classifier){classify_on_pool, (void *)loops}; }
