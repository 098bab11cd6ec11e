/* Making and comparing types. */
#pragma once

#include "frontend/tree.h"

extern const Type error_type, bool_type, int_type, string_type, real_type, strand_type;
/* Of the literal `{}`, and known by its address. It equals int{0}, but coerces whatever the element is. */
extern const Type empty_type;

const Type *type_copy(Arena *arena, const Type *type);
const Type *tensor_type(Arena *arena, const Shape *shape);
/* Of a position in that many dimensions: a vector, or a real. */
const Type *position_type(Arena *arena, uint32_t dim);
const Type *sequence_type(Arena *arena, const Type *element, uint32_t length);
const Type *dynamic_type(Arena *arena, const Type *element);
const Type *kernel_type(Arena *arena, int continuity);

const char *shape_name(Arena *arena, const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);
/* Drops a size of 1. False when the shape is full. */
bool shape_append(Shape *shape, uint32_t size);

bool type_equal(const Type *a, const Type *b);
bool type_coerces(const Type *from, const Type *to);
bool type_is_real(const Type *type);
bool type_is_sequence(const Type *type);
/* A bool, an int, a tensor, or a fixed sequence of those that is not empty. */
bool type_is_numeric(const Type *type);
bool type_is_value(const Type *type);
/* An image, a kernel or a field: something that exists only while compiling. */
bool type_is_structure(const Type *type);
/* Whether the type, or an element at any depth, is of that kind. */
bool type_holds(const Type *type, TypeKind kind);

/* The continuity that a field really has. */
static inline int true_continuity(const Type *type) { return type->continuity - type->overstated; }
