#include "scalar/kernels/kernel.h"

Ref kernel_item(ScalarFunction *f) { return scalar_build(f, OP_WORK_ITEM, SCALAR_I32, false, NULL, 0); }
Ref kernel_item_in_group(ScalarFunction *f) { return scalar_build(f, OP_WORK_ITEM, SCALAR_I32, true, NULL, 0); }

Ref kernel_value(ScalarFunction *f, ScalarType type, uint32_t number)
{
    return scalar_build(f, OP_KERNEL_VALUE, type, number, NULL, 0);
}

Ref kernel_read(ScalarFunction *f, ScalarType type, uint32_t buffer, SampleType stored, Ref offset)
{
    return scalar_build(f, OP_READ, type, access_place(buffer, stored), &offset, 1);
}

Ref kernel_load(ScalarFunction *f, ScalarType type, uint32_t buffer, SampleType stored, Ref offset)
{
    return scalar_build(f, OP_LOAD, type, access_place(buffer, stored), &offset, 1);
}

void kernel_store(ScalarFunction *f, uint32_t buffer, SampleType stored, Ref offset, Ref value)
{
    scalar_build(f, OP_STORE, SCALAR_VOID, access_place(buffer, stored), (Ref[]){offset, value}, 2);
}

SampleType kernel_stored_type(ScalarType type)
{
    if (scalar_is_real(type))
        return type == SCALAR_F32 ? SAMPLE_F32 : SAMPLE_F64;
    return type == SCALAR_I64 ? SAMPLE_I64 : SAMPLE_I32;
}

Ref kernel_atomic(ScalarFunction *f, AtomicKind kind, uint32_t buffer, Ref offset, Ref value)
{
    return scalar_build(f, OP_ATOMIC, SCALAR_I32, access_place(buffer, kind), (Ref[]){offset, value}, 2);
}

Ref kernel_replace_if(ScalarFunction *f, uint32_t buffer, Ref offset, Ref expected, Ref value)
{
    return scalar_build(f, OP_ATOMIC, SCALAR_I32, access_place(buffer, ATOMIC_REPLACE),
                        (Ref[]){offset, value, expected}, 3);
}

Ref kernel_share(ScalarFunction *f, Ref value) { return scalar_build(f, OP_SHARE, SCALAR_I32, 0, &value, 1); }

Local kernel_local(ScalarFunction *f, Ref first)
{
    const Local local = {scalar_type(f, first), f->nodes.count};
    kernel_put(f, local, first);
    return local;
}

Ref kernel_get(ScalarFunction *f, Local local) { return scalar_build(f, OP_GET, local.type, local.number, NULL, 0); }

void kernel_put(ScalarFunction *f, Local local, Ref value)
{
    scalar_build(f, OP_PUT, SCALAR_VOID, local.number, &value, 1);
}

Ref kernel_begin_for(ScalarFunction *f, Ref first, Ref end)
{
    return scalar_carry(f, scalar_loop(f, scalar_binary(f, OP_LT, first, end)), first);
}

void kernel_end_for(ScalarFunction *f, Ref index, Ref end)
{
    const Ref next = scalar_binary(f, OP_ADD, index, scalar_int(f, scalar_type(f, index), 1));
    scalar_set_next(f, index, next);
    scalar_end_loop(f, scalar_node(f, index).args[0], scalar_binary(f, OP_LT, next, end));
}
