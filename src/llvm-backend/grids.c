/* Reading the grids that empty-space skipping keeps. */
#include <stddef.h>

#include "llvm-backend/loads.h"

static Value grid_at(Emitter *e, size_t table, const Node *node)
{
    return load_fixed(e, e->pointer, e->context, (int64_t)(table + node->immediate * sizeof(void *)));
}

/* A block's bounds come across like a row of floats. */
void emit_bounds(Emitter *e, Ref ref)
{
    const Node *node = &e->nodes[ref];
    const uint32_t pairs = e->specialization->grids->sites[node->immediate].count;
    const Refs results = e->schedule.parts[ref];
    const uint32_t run = run_covering(results.count, e->lanes == 1 ? 1 : 4);
    Value blocks = operand(e, node, 0), grid = grid_at(e, offsetof(Context, grids), node);
    Value first_pairs = LLVMBuildMul(e->builder, blocks, ints_like(e, blocks, pairs), "");
    Value offsets[MAX_LANES], *words = arena_array(e->arena, Value, 2 * (size_t)pairs);
    for (uint32_t lane = 0; lane < e->lanes; lane++)
        offsets[lane] = LLVMBuildMul(e->builder, lane_offset(e, first_pairs, lane), int64(e, 2 * sizeof(float)), "");
    list_each (result, results) {
        const uint32_t word = (uint32_t)e->nodes[*result].immediate, first = run_start(word, run, 2 * pairs);
        if (!words[word])
            load_words(e, element_type(e, SCALAR_F32), run,
                       offset_by(e, grid, int64(e, (int64_t)(first * sizeof(float)))), offsets, words + first);
        e->values[*result] = LLVMBuildBitCast(e->builder, words[word], lanes_of(e, SCALAR_I32), "");
    }
}

Value emit_verdict(Emitter *e, const Node *node)
{
    Value offsets[MAX_LANES], verdicts = NULL;
    for (uint32_t lane = 0; lane < e->lanes; lane++)
        offsets[lane] = lane_offset(e, operand(e, node, 0), lane);
    load_words(e, element_type(e, SCALAR_F32), 1, grid_at(e, offsetof(Context, verdicts), node), offsets, &verdicts);
    return LLVMBuildBitCast(e->builder, verdicts, lanes_of(e, SCALAR_I32), "");
}
