#include "runtime/bounds.h"

#include <float.h>
#include <sys/mman.h>

#include "runtime/state.h"

/* Huge pages save faults, but would bring in all of a large grid that is used sparsely. */
enum { MOST_BYTES_IN_HUGE_PAGES = 16 << 20 };

static void grid_free(BoundsGrid *grid)
{
    if (grid->words)
        munmap(grid->words, grid->bytes);
    free(grid->verdicts);
    charge_drop(&grid->charge);
    *grid = (BoundsGrid){0};
}

void grids_forget(World *world, uint32_t image)
{
    for (BoundsGrid *grid = world->grids; grid < world->grids + MAX_GRIDS; grid++)
        if (grid->words && world->module->probes.items[grid->site.probe].image == image)
            grid_free(grid);
}

void grids_free(World *world)
{
    for (uint32_t n = 0; n < MAX_GRIDS; n++)
        grid_free(&world->grids[n]);
}

/* Rounding comes from the probe's own sums, and from taking differences of samples as floats here. */
static Widening widening_of(const Kernel *kernel, Partial partial, uint32_t dim)
{
    double gain = 1, norm = 1, relative = 0, growth = 1;
    for (uint32_t axis = 0; axis < dim; axis++) {
        KernelBounds along;
        kernel_bounds(kernel, partial.orders[axis], &along);
        gain *= along.gain;
        norm *= along.norm;
        relative += along.rounding / along.norm;
        growth *= (1 + partial.orders[axis]) << partial.orders[axis];
    }
    return (Widening){gain, FLT_EPSILON * (norm * relative + 2 * gain * growth)};
}

static size_t count_blocks(const World *world, BoundsGrid *grid)
{
    const uint32_t slot = world->module->probes.items[grid->site.probe].image;
    const Image *image = &world->images[slot].current;
    size_t blocks = 1;
    for (uint32_t level = 0; level < world->module->images.items[slot].type.dim; level++) {
        grid->blocks[level] = ((uint32_t)image->view.sizes[image->format.axes[level]] >> grid->shift) + 1;
        blocks *= grid->blocks[level];
    }
    return blocks;
}

/* Small blocks have tighter bounds, which repay their number if strands outnumber them. */
static int32_t choose_shift(const World *world, const GridSite *site)
{
    BoundsGrid fine = {*site, .shift = MAX_GRID_SHIFT - 1};
    return count_blocks(world, &fine) <= world->tiling.strands ? fine.shift : MAX_GRID_SHIFT;
}

static diderot_status grid_make(const World *world, const GridSite *site, BoundsGrid *grid)
{
    const ProbeSite *probe = &world->module->probes.items[site->probe];
    const uint32_t dim = world->module->images.items[probe->image].type.dim;
    *grid = (BoundsGrid){*site, .shift = choose_shift(world, site)};
    const size_t blocks = count_blocks(world, grid);
    for (uint32_t n = 0; n < site->count; n++)
        grid->widenings[n] = widening_of(probe->kernel, site->partials[n], dim);
    /* Mapped, so that only the pages of blocks in use cost time and memory. */
    grid->bytes = (blocks + 1) * MAX(site->count, 1) * 2 * sizeof(float);
    void *words = MAP_FAILED;
    if (grid->bytes / 8 <= INT32_MAX && charge_set(&grid->charge, grid->bytes + (site->has_verdicts ? blocks : 0)))
        words = mmap(NULL, grid->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (words == MAP_FAILED)
        return fail(DIDEROT_ERR_MEMORY, "out of memory for empty-space skipping; the option skip=off needs none");
    if (grid->bytes <= MOST_BYTES_IN_HUGE_PAGES)
        madvise(words, grid->bytes, MADV_HUGEPAGE);
    grid->words = words;
    grid->block_count = blocks + 1;
    return DIDEROT_OK;
}

diderot_status grids_prepare(World *world)
{
    const GridSites *sites = &world->code->grids;
    diderot_status status = DIDEROT_OK;
    for (uint32_t n = 0; n < sites->count && status == DIDEROT_OK; n++) {
        BoundsGrid *grid = &world->grids[n];
        if (!grid->words || memcmp(&grid->site, &sites->sites[n], sizeof grid->site) != 0 ||
            grid->shift != choose_shift(world, &grid->site)) {
            grid_free(grid);
            status = grid_make(world, &sites->sites[n], grid);
        }
        if (status == DIDEROT_OK && grid->site.has_verdicts) {
            free(grid->verdicts);
            grid->verdicts = calloc(grid->block_count + sizeof(int32_t), 1);
            status = grid->verdicts ? DIDEROT_OK : fail_out_of_memory();
        }
        for (Worker *worker = world->workers; worker < global_worker(world); worker++) {
            worker->context.grids[n] = grid->words;
            worker->context.verdicts[n] = grid->verdicts;
            worker->context.block_shifts[n] = grid->shift;
        }
    }
    return status;
}

/* Threads that race here store the same byte. */
void serve_set_verdict(Context *context, uint32_t site, uint32_t mask)
{
    each_bit (lane, mask) {
        const int64_t block = load_int(cell_at(context, 0, 4, lane), 4),
                      verdict = load_int(cell_at(context, 1, 4, lane), 4);
        __atomic_store_n(&context->verdicts[site][block], (uint8_t)verdict, __ATOMIC_RELAXED);
    }
}
