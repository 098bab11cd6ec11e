/* Dividing work between the ranks of a job. */
#include "base/ranks.h"
#include "api/handles.h"
#include "api/internal.h"
#include "api/source.h"
#include "base/map.h"
#include "base/mode.h"
#include "base/pool.h"

void diderot_internal_share_cpus(uint32_t processes) { pool_share_cpus(processes); }

void diderot_internal_divide(diderot_world *world, const Ranks *ranks)
{
    Text meaning = {0};
    options_describe_program(&world->program->options, &meaning);
    world_divide(world->runtime, ranks, hash_bytes(0, text_string(&meaning), meaning.length));
    text_free(&meaning);
}

static uint64_t hash_header(const Array *grid)
{
    const uint64_t hash = hash_bytes(grid->sample, grid->shape, grid->rank * sizeof *grid->shape);
    return grid->affine.dim ? hash_bytes(hash, grid->affine.rows, grid->affine.dim * sizeof *grid->affine.rows) : hash;
}

diderot_status diderot_internal_divide_source(diderot_source *source, const Ranks *ranks)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_divide_source, source, ranks);
    source->ranks = ranks;
    const uint64_t header = source->grid ? hash_header(source->grid) : 0;
    if (ranks && ranks_broadcast(ranks, header) != header)
        return fail(DIDEROT_ERR_INPUT, "the header of its image is not the same as on rank 0");
    return DIDEROT_OK;
}
