#include "base/map.h"

struct MapEntry {
    uint64_t key;
    uint32_t value;
};

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = hash_mix(hash, ((const unsigned char *)bytes)[i]);
    return hash_mix(hash, length);
}

static struct MapEntry *find(const Map *map, uint64_t key)
{
    uint64_t at = hash_mix(hash_mix(0, key), 0);
    for (;; at++) {
        struct MapEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->value || entry->key == key)
            return entry;
    }
}

uint32_t map_get(const Map *map, uint64_t key) { return map->count ? find(map, key)->value : 0; }

void map_put(Arena *arena, Map *map, uint64_t key, uint32_t value)
{
    if (2 * map->count >= map->capacity) {
        Map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
        larger.entries = arena_array(arena, struct MapEntry, larger.capacity);
        for (uint32_t i = 0; i < map->capacity; i++)
            if (map->entries[i].value)
                *find(&larger, map->entries[i].key) = map->entries[i];
        *map = larger;
    }
    struct MapEntry *entry = find(map, key);
    map->count += !entry->value;
    *entry = (struct MapEntry){key, value};
}
