/* The values of one output variable, for many strands. */
#pragma once

#include "image/array.h"
#include "runtime/buffer.h"
#include "runtime/world.h"

/* A fixed type goes straight to the array that the host will get. */
typedef struct {
    const Variable *variable;
    size_t count, value_bytes;
    Array *array;
    Sequence *sequences; /* instead, for a dynamic sequence */
    Charge charge;       /* for `sequences` */
} Column;

/* For the values of `count` strands, with `elements` in all if they are sequences. Only all strands of a grid have its
 * shape. */
diderot_status output_array_new(const World *world, const Variable *variable, size_t count, int64_t elements,
                                Array **array);

/* After a failure of these two, the column can be freed. The second fills it from the listed rows of the store. */
diderot_status column_new(const World *world, const Variable *variable, size_t count, Column *column);
diderot_status column_of_rows(World *world, const Variable *variable, const Buffer *rows, Column *column);
void column_free(Column *column);

static inline char *column_value(const Column *column, size_t place)
{
    return (column->array ? column->array->data : (char *)column->sequences) + place * column->value_bytes;
}

/* Call before writing to a column whose array the host may hold. */
diderot_status column_unshare(const World *world, Column *column);
/* Copies lanes of a pack to the places given for them. */
void column_write(const Column *column, char *pack, uint32_t lanes, uint32_t mask, const uint64_t *places);
/* A new reference to the output. `pool` holds the elements of its sequences. */
diderot_status column_array(const World *world, const Column *column, const char *pool, Array **array);
