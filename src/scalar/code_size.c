#include "scalar/code_size.h"

#include "scalar/probe.h"

/* Rough numbers of LLVM's instructions. */
enum { ENTRY_SIZE = 100, CONTROL_SIZE = 10, LANE_BY_LANE_SIZE = 30, CONVOLVE_SIZE = 300, CONTRACTION_SIZE = 20 };

typedef struct {
    Arena *arena;
    const Module *module;
    const ScalarFunction *f;
    Map seen;
} Estimate;

static bool is_first(Estimate *e, uint64_t key)
{
    const bool is_new = !map_get(&e->seen, key);
    map_put(e->arena, &e->seen, key, 1);
    return is_new;
}

/* A probe loads its samples in each branch that wants a result, and sums their rows for each derivative. */
static uint64_t partial_size(Estimate *e, const Node *result)
{
    const Node probe = scalar_node(e->f, result->args[0]);
    const ProbeSite *site = &e->module->probes.items[probe.immediate];
    const uint64_t taps = 2 * (uint64_t)site->kernel->support,
                   row_length = taps * e->module->images.items[site->image].type.width;
    uint64_t rows = 1;
    for (uint32_t axis = 1; axis < probe.count; axis++)
        rows *= taps;
    Partial derivative = partial_unpack(result->immediate);
    derivative.component = 1;
    const uint64_t loads = hash_mix(hash_mix(0, result->args[0]), result->region);
    uint64_t size = CONTRACTION_SIZE;
    size += is_first(e, loads) ? CONVOLVE_SIZE + 4 * rows + row_length : 0;
    size += is_first(e, hash_mix(loads, partial_pack(derivative))) ? rows + row_length : 0;
    return size;
}

static uint64_t node_size(Estimate *e, const Node *node)
{
    switch (node->op) {
    case OP_NONE:
    case OP_CONSTANT: return 0;
    case OP_IF:
    case OP_LOOP: return CONTROL_SIZE;
    case OP_SERVICE:
    case OP_QUERY: return CONTROL_SIZE + 2 * (uint64_t)node->count;
    case OP_GLOBAL_AT:
    case OP_ELEMENT:
    case OP_NEIGHBOUR: return LANE_BY_LANE_SIZE;
    case OP_DIV:
    case OP_REM: return scalar_is_real(node->type) ? 1 : LANE_BY_LANE_SIZE;
    case OP_GLOBAL:
    case OP_STATE:
    case OP_SET_GLOBAL:
    case OP_SET_STATE:
    case OP_MERGE:
    case OP_CARRY:
    case OP_FINAL: return 3;
    case OP_RESULT: return scalar_node(e->f, node->args[0]).op == OP_PROBE ? partial_size(e, node) : 3;
    default: return op_info[node->op].flags & OP_MATH ? 2 * op_info[node->op].cost : 1;
    }
}

bool scalar_program_fits(Arena *scratch, const ScalarProgram *program, uint64_t most, Span *at)
{
    uint64_t size = 0;
    list_each (entry, program->entries) {
        if (!*entry)
            continue;
        Estimate estimate = {scratch, &program->module, *entry};
        size += ENTRY_SIZE;
        list_each (node, (*entry)->nodes) {
            size += node_size(&estimate, node);
            *at = node->at.end ? node->at : *at;
            if (size > most)
                return false;
        }
    }
    return true;
}
