/* Calls of the host's functions. */
#include "runtime/calls.h"
#include "runtime/state.h"

void world_set_host_functions(World *world, const HostFunction *functions) { world->host_functions = functions; }

static void read_argument(const Context *context, const Variable *parameter, uint32_t lane, HostScalar *arguments)
{
    const uint32_t size = parameter->type.scalar_bytes;
    for (uint32_t cell = parameter->offset; cell < parameter->offset + parameter->type.width; cell++) {
        const char *from = cell_at(context, cell, size, lane);
        if (parameter->type.kind == VALUE_REAL)
            arguments[cell].real = load_real(from, size);
        else
            arguments[cell].integer = load_int(from, size);
    }
}

static void write_result(const Context *context, const ValueType *type, uint32_t lane, const HostScalar *result)
{
    for (uint32_t cell = 0; cell < type->width; cell++) {
        char *to = cell_at(context, cell, type->scalar_bytes, lane);
        if (type->scalar_bytes == 8)
            memcpy(to, &result[cell], 8);
        else if (type->kind == VALUE_REAL)
            *(float *)to = (float)result[cell].real;
        else
            *(int32_t *)to = (int32_t)result[cell].integer;
    }
}

void serve_extern(Context *context, uint32_t site, uint32_t mask)
{
    Worker *worker = worker_of(context);
    const World *world = worker->world;
    const Callable *declared = &world->module->callables.items[site];
    const HostFunction *host = &world->host_functions[site];
    /* Results take the cells of the arguments, and lanes of different widths overlap there. */
    HostScalar arguments[MAX_EXTERN_SCALARS], results[MAX_LANES][MAX_EXTERN_SCALARS];
    Guard *guard = guard_swap(NULL);
    each_bit (lane, mask) {
        memset(results[lane], 0, declared->result.type.width * sizeof(HostScalar));
        if (worker->failed >> lane & 1)
            continue;
        list_each (parameter, declared->parameters)
            read_argument(context, parameter, lane, arguments);
        host->call(host->binding, arguments, results[lane]);
    }
    guard_swap(guard);
    each_bit (lane, mask)
        write_result(context, &declared->result.type, lane, results[lane]);
    worker_burn(worker, FULL_FUEL / 4); /* the host may take any time */
}
