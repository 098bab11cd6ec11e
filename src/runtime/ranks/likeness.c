/* Whether all ranks were given the same job. */
#include "base/map.h"
#include "base/ranks.h"
#include "runtime/checkpoint/facts.h"
#include "runtime/state.h"

static uint64_t hash_inputs(const World *world)
{
    uint64_t hash = hash_bytes(0, world->values, world->module->globals_bytes);
    for (uint32_t n = 0; n < world->module->images.count; n++) {
        const Image *image = &world->images[n].next;
        hash = hash_bytes(hash, image->view.sizes, sizeof image->view.sizes);
        hash = hash_bytes(hash, image->to_index, sizeof image->to_index);
        hash = hash_mix(hash, image->format.sample);
    }
    for (size_t n = 0; n < world->strings.size / sizeof(char *); n++) {
        const char *text = ((char **)world->strings.items)[n];
        hash = hash_bytes(hash, text, strlen(text));
    }
    return hash;
}

static diderot_status hash_sequence(const Array *array, const ValueType *type, uint64_t *hash)
{
    int32_t count = 0;
    uint32_t checksum = 0;
    const diderot_status status = array ? sequence_checksum(array, type, &count, &checksum) : DIDEROT_OK;
    *hash = hash_mix(*hash, (uint64_t)count << 32 | checksum);
    return status;
}

static diderot_status hash_sequences(const World *world, uint64_t *hash)
{
    const Module *module = world->module;
    diderot_status status = DIDEROT_OK;
    for (uint32_t n = 0; !status && n < module->inputs.count; n++)
        if (module->inputs.items[n].variable.type.kind != VALUE_IMAGE)
            status = hash_sequence(world->inputs[n].array, &module->inputs.items[n].variable.type, hash);
    for (uint32_t n = 0; !status && n < module->sequence_files.count; n++)
        status = hash_sequence(world->sequence_files[n], &module->sequence_files.items[n].variable.type, hash);
    return status;
}

diderot_status division_check_alike(World *world, const Code *code)
{
    const Module *module = world->module;
    const uint64_t program = hash_bytes(world->options_hash, module->source.text, module->source.length);
    if (ranks_broadcast(world->ranks, program) != program)
        return fail(DIDEROT_ERR_INPUT, "%s is not the same program as on rank 0", module->source.name);
    const uint32_t lanes = (uint32_t)ranks_broadcast(world->ranks, code->lanes);
    if (lanes != code->lanes)
        return fail(DIDEROT_ERR_INPUT, "it has %u lanes, but rank 0 has %u; give all ranks the same --cpu and --lanes",
                    code->lanes, lanes);
    uint64_t inputs = hash_inputs(world);
    const diderot_status status = hash_sequences(world, &inputs);
    if (status != DIDEROT_OK)
        return status;
    if (ranks_broadcast(world->ranks, inputs) != inputs)
        return fail(DIDEROT_ERR_INPUT, "its inputs, or the headers of its images, are not the same as on rank 0");
    return DIDEROT_OK;
}
