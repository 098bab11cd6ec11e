/* Hashing, and a hash map in an arena from 64-bit keys to nonzero 32-bit values. */
#pragma once

#include "base/arena.h"

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 29);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length);

/* Starts zeroed. */
typedef struct {
    struct MapEntry *entries;
    uint32_t count, capacity;
} Map;

/* 0 when the key is absent. */
uint32_t map_get(const Map *map, uint64_t key);
void map_put(Arena *arena, Map *map, uint64_t key, uint32_t value);
