#include "frontend/types.h"

#include <string.h>

const Type error_type = {TYPE_ERROR};
const Type bool_type = {TYPE_BOOL};
const Type int_type = {TYPE_INT};
const Type string_type = {TYPE_STRING};
const Type real_type = {TYPE_TENSOR};
const Type strand_type = {TYPE_STRAND};
const Type empty_type = {TYPE_SEQUENCE, .element = &int_type};

const Type *type_copy(Arena *arena, const Type *type) { return arena_copy(arena, type, 1, sizeof *type); }

const Type *tensor_type(Arena *arena, const Shape *shape)
{
    return shape->rank ? type_copy(arena, &(Type){TYPE_TENSOR, *shape}) : &real_type;
}

const Type *position_type(Arena *arena, uint32_t dim) { return tensor_type(arena, &(Shape){dim > 1, {dim}}); }

const Type *sequence_type(Arena *arena, const Type *element, uint32_t length)
{
    return type_copy(arena, &(Type){TYPE_SEQUENCE, .element = element, .length = length});
}

const Type *dynamic_type(Arena *arena, const Type *element)
{
    return type_copy(arena, &(Type){TYPE_DYNAMIC, .element = element});
}

const Type *kernel_type(Arena *arena, int continuity)
{
    return type_copy(arena, &(Type){TYPE_KERNEL, .continuity = continuity});
}

bool shape_equal(const Shape *a, const Shape *b)
{
    return a->rank == b->rank && memcmp(a->sizes, b->sizes, a->rank * sizeof a->sizes[0]) == 0;
}

bool shape_append(Shape *shape, uint32_t size)
{
    if (size == 1)
        return true;
    if (shape->rank == MAX_RANK)
        return false;
    shape->sizes[shape->rank++] = size;
    return true;
}

static bool same_but_for_continuity(const Type *a, const Type *b)
{
    return a->kind == b->kind && a->dim == b->dim && a->length == b->length && shape_equal(&a->shape, &b->shape) &&
           (!a->element || type_equal(a->element, b->element));
}

bool type_equal(const Type *a, const Type *b)
{
    return a->continuity == b->continuity && same_but_for_continuity(a, b);
}

bool type_coerces(const Type *from, const Type *to)
{
    switch (from->kind) {
    case TYPE_INT: return to->kind == TYPE_INT || type_is_real(to);
    case TYPE_FIELD: return from->continuity >= to->continuity && same_but_for_continuity(from, to);
    case TYPE_SEQUENCE:
        return (to->kind == TYPE_DYNAMIC || (to->kind == TYPE_SEQUENCE && from->length == to->length)) &&
               (from == &empty_type || type_coerces(from->element, to->element));
    default: return type_equal(from, to);
    }
}

bool type_is_real(const Type *type) { return type->kind == TYPE_TENSOR && !type->shape.rank; }

bool type_is_sequence(const Type *type) { return type->kind == TYPE_SEQUENCE || type->kind == TYPE_DYNAMIC; }

bool type_is_numeric(const Type *type)
{
    while (type->kind == TYPE_SEQUENCE && type->length)
        type = type->element;
    return type->kind == TYPE_BOOL || type->kind == TYPE_INT || type->kind == TYPE_TENSOR;
}

bool type_is_value(const Type *type) { return !type_is_structure(type) && !type_holds(type, TYPE_STRAND); }

bool type_is_structure(const Type *type)
{
    return type->kind == TYPE_IMAGE || type->kind == TYPE_KERNEL || type->kind == TYPE_FIELD;
}

bool type_holds(const Type *type, TypeKind kind)
{
    while (type && type->kind != kind)
        type = type->element;
    return type != NULL;
}

const char *shape_name(Arena *arena, const Shape *shape)
{
    const char *sizes = "";
    for (uint32_t axis = 0; axis < shape->rank; axis++)
        sizes = arena_printf(arena, "%s%s%u", sizes, axis ? "," : "", shape->sizes[axis]);
    return arena_printf(arena, "[%s]", sizes);
}

static const char *tensor_name(Arena *arena, const Shape *shape, int dialect)
{
    const uint32_t size = shape->sizes[0];
    if (!shape->rank)
        return "real";
    if (shape->rank == 1 && size <= 4)
        return arena_printf(arena, "vec%u", size);
    if (shape->rank == 2 && size <= 4 && shape->sizes[1] == size && dialect == 2)
        return arena_printf(arena, "mat%u", size);
    return arena_printf(arena, "tensor%s", shape_name(arena, shape));
}

const char *type_name(Arena *arena, const Type *type, int dialect)
{
    const char *element = type->element ? type_name(arena, type->element, dialect) : "";
    const char *brackets = dialect == 1 ? "{}" : "[]";
    switch (type->kind) {
    case TYPE_ERROR: break;
    case TYPE_BOOL: return "bool";
    case TYPE_INT: return "int";
    case TYPE_STRING: return "string";
    case TYPE_STRAND: return "strand";
    case TYPE_TENSOR: return tensor_name(arena, &type->shape, dialect);
    case TYPE_SEQUENCE: return arena_printf(arena, "%s%c%u%c", element, brackets[0], type->length, brackets[1]);
    case TYPE_DYNAMIC: return arena_printf(arena, "%s%s", element, brackets);
    case TYPE_IMAGE: return arena_printf(arena, "image(%u)%s", type->dim, shape_name(arena, &type->shape));
    case TYPE_KERNEL: return arena_printf(arena, "kernel#%d", type->continuity);
    case TYPE_FIELD:
        if (type->continuity == CONTINUITY_INFINITE)
            return arena_printf(arena, "field(%u)%s", type->dim, shape_name(arena, &type->shape));
        return arena_printf(arena, "field#%d(%u)%s", type->continuity, type->dim, shape_name(arena, &type->shape));
    }
    return "an unknown type";
}
