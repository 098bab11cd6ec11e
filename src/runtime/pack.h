/* Reading and writing the lanes of packs and cells. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/instructions.h"
#include "base/module.h"

#define SWAP(a, b)                                                                                                     \
    do {                                                                                                               \
        __typeof__(a) swapped = (a);                                                                                   \
        (a) = (b);                                                                                                     \
        (b) = swapped;                                                                                                 \
    } while (0)

/* `bit` is the number of each set bit in turn, lowest first. */
#define each_bit(bit, mask)                                                                                            \
    for (uint32_t bit##_rest = (mask), bit; bit##_rest && (bit = (uint32_t)__builtin_ctz(bit##_rest), true);           \
         bit##_rest &= bit##_rest - 1)

/* Of a mask of lanes. Plain x86-64 has no instruction for it, and the builtin would be a call. */
static inline uint32_t count_bits(uint32_t mask)
{
    const uint32_t pairs = mask - (mask >> 1 & 0x5555), fours = (pairs & 0x3333) + (pairs >> 2 & 0x3333);
    const uint32_t eights = (fours + (fours >> 4)) & 0x0F0F;
    return (eights + (eights >> 8)) & 0x1F;
}

static inline uint32_t low_bits(uint64_t count) { return (1U << count) - 1; }
static inline uint64_t divide_up(uint64_t a, uint64_t b) { return (a + b - 1) / b; }

/* Aligned for a pack, and to a cache line. NULL when memory runs out. */
static inline void *allocate_aligned(size_t size)
{
    return aligned_alloc(PACK_ALIGNMENT, divide_up(MAX(size, 1), PACK_ALIGNMENT) * PACK_ALIGNMENT);
}

/* `size` is 4 or 8. */
static inline void copy_scalar(void *to, const void *from, uint32_t size)
{
    if (size == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, 8);
}

static inline int64_t load_int(const void *from, uint32_t size)
{
    union {
        int32_t narrow;
        int64_t wide;
    } value;
    copy_scalar(&value, from, size);
    return size == 4 ? value.narrow : value.wide;
}

static inline double load_real(const void *from, uint32_t size)
{
    union {
        float narrow;
        double wide;
    } value;
    copy_scalar(&value, from, size);
    return size == 4 ? value.narrow : value.wide;
}

/* ---- Packs ---- */

/* Slots of adjacent lanes. With fewer lanes, these still lie within a pack's alignment or a cell. */
typedef uint32_t FourInts __attribute__((vector_size(16), aligned(4), may_alias));
typedef uint64_t TwoIds __attribute__((vector_size(16), aligned(8), may_alias));

static inline char *lane_at(char *pack, uint32_t lanes, Slot slot, uint32_t lane)
{
    return pack + (size_t)slot.offset * lanes + (size_t)lane * slot.size;
}

static inline uint32_t slot_count(const Variable *variable)
{
    return variable->type.dynamic ? 3 : variable->type.width;
}

static inline Slot slot_of(const Variable *variable, uint32_t n)
{
    if (variable->type.dynamic)
        return n == 0 ? (Slot){variable->offset, 8} : (Slot){variable->offset + 4 + 4 * n, 4};
    return (Slot){variable->offset + n * variable->type.scalar_bytes, variable->type.scalar_bytes};
}

/* The slots that follow the header's two. */
static inline const Slot *state_slots(const Module *module) { return module->slots.items + 2; }
static inline uint32_t state_slot_count(const Module *module) { return module->slots.count - 2; }

static inline void copy_lane(const Module *module, uint32_t lanes, char *to, uint32_t to_lane, char *from,
                             uint32_t from_lane)
{
    const Slot *slots = state_slots(module);
    for (uint32_t n = 0, count = state_slot_count(module); n < count; n++) {
        const Slot slot = slots[n];
        copy_scalar(lane_at(to, lanes, slot, to_lane), lane_at(from, lanes, slot, from_lane), slot.size);
    }
}

/* ---- Cells ---- */

static inline char *cell_at(const Context *context, uint32_t cell, uint32_t size, uint32_t lane)
{
    return context->cells + (size_t)cell * CELL_BYTES + (size_t)lane * size;
}

static inline Sequence load_sequence(const Context *context, uint32_t cell, uint32_t lane)
{
    return (Sequence){load_int(cell_at(context, cell, 8, lane), 8),
                      (int32_t)load_int(cell_at(context, cell + 1, 4, lane), 4),
                      (int32_t)load_int(cell_at(context, cell + 2, 4, lane), 4)};
}

static inline void return_sequence(const Context *context, uint32_t lane, Sequence sequence)
{
    memcpy(cell_at(context, 0, 8, lane), &sequence.offset, 8);
    memcpy(cell_at(context, 1, 4, lane), &sequence.length, 4);
    memcpy(cell_at(context, 2, 4, lane), &sequence.tag, 4);
}
