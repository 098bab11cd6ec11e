/* Included once for each type of KEY. The plain loops are written for the compiler to vectorize. */

#define LANES (VECTOR_BYTES / (int)sizeof(KEY))
#define LEAST ((KEY)(UINT64_MAX << (8 * sizeof(KEY) - 1)))
#define Vector NAMED(Vector)

typedef KEY Vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(KEY)), may_alias));

static void NAMED(encode)(const KeyCode *code, void *samples, int64_t count, KeyRange *range)
{
    KEY *keys = samples;
    const KEY flip = (KEY)code->flip, negative_below = code->is_real ? 0 : LEAST;
    KEY least = ~LEAST, most = LEAST;
    for (int64_t n = 0; n < count; n++) {
        const KEY key = (KEY)((keys[n] < negative_below ? (KEY)(LEAST - keys[n]) : keys[n]) ^ flip);
        keys[n] = key;
        least = key < least ? key : least;
        most = key > most ? key : most;
    }
    range->least = least < range->least ? least : range->least;
    range->most = most > range->most ? most : range->most;
}

/* A chunk's work is all in lanes as wide as a key. A plane has the bits of eight slots. */
typedef struct {
    KEY borders[2][CHUNK]; /* that each half of the slots moves towards */
    KEY planes[MOST_PLANES][CHUNK], up[CHUNK];
} NAMED(Chunk);

/* `slots` is a constant wherever the link has a table, so that the loop unrolls. */
__attribute__((always_inline)) static inline void NAMED(compare)(const Link *link, const uint32_t slots,
                                                                 const KEY *keys, int count, NAMED(Chunk) * chunk)
{
    const uint32_t half = slots / 2;
    for (int at = 0; at < count; at += LANES) {
        const Vector centre = *(const Vector *)(keys + at);
        const Vector borders[2] = {*(Vector *)&chunk->borders[0][at], *(Vector *)&chunk->borders[1][at]};
        Vector best = centre, up = (Vector){0} + NO_SLOT, plane = {0};
#pragma GCC unroll 14
        for (uint32_t slot = 0; slot < slots; slot++) {
            const Vector neighbour = *(const Vector *)(keys + at + link->offsets[slot]);
            const KEY axes = (KEY)(slot < half ? half - slot : slot - half + 1);
            const Vector is_inside = (borders[slot >= half] & axes) == 0;
            const Vector is_higher = is_inside & (slot < half ? neighbour > centre : neighbour >= centre);
            const Vector is_best = is_higher & (neighbour >= best);
            best ^= (best ^ neighbour) & is_best;
            up ^= (up ^ (KEY)slot) & is_best;
            plane |= is_higher & (KEY)(1U << (slot % 8));
            if (slot % 8 == 7 || slot + 1 == slots) {
                *(Vector *)&chunk->planes[slot / 8][at] = plane;
                plane = (Vector){0};
            }
        }
        *(Vector *)&chunk->up[at] = up;
    }
}

static void NAMED(look_up_parts)(const Link *link, const NAMED(Chunk) * chunk, int count, uint8_t *restrict parts)
{
    uint16_t sets[CHUNK];
    const uint16_t all = (uint16_t)((1U << link->slots) - 1);
    for (int n = 0; n < count; n++)
        sets[n] = ((uint8_t)chunk->planes[0][n] | (uint8_t)chunk->planes[1][n] << 8) & all;
    const uint8_t *counts = link->table->counts;
#pragma GCC unroll 8
    for (int n = 0; n < count; n++)
        parts[n] = counts[sets[n]];
}

__attribute__((always_inline)) static inline void
NAMED(flood_words)(const Link *link, const NAMED(Chunk) * chunk, int count, uint8_t *restrict parts, const int bytes)
{
    uint64_t sets[CHUNK];
    for (int n = 0; n < count; n++) {
        sets[n] = 0;
        for (int plane = 0; plane < bytes; plane++)
            sets[n] |= (uint64_t)(uint8_t)chunk->planes[plane][n] << (8 * plane);
    }
    for (int n = 0; n < count; n++)
        parts[n] = link_count_parts(link, sets[n], bytes);
}

static void NAMED(flood_parts)(const Link *link, const NAMED(Chunk) * chunk, int count, uint8_t *restrict parts)
{
    for (int n = 0; n < count; n++) {
        SlotSet set = 0;
        for (uint32_t plane = (link->slots + 7) / 8; plane-- > 0;)
            set = set << 8 | (uint8_t)chunk->planes[plane][n];
        for (parts[n] = 0; set; parts[n]++)
            set ^= link_first_part(link, set);
    }
}

static void NAMED(classify)(const Slab *slab, int64_t begin, int64_t end)
{
    const Link *link = slab->link;
    _Alignas(VECTOR_BYTES) NAMED(Chunk) chunk;
    memset(chunk.planes[1], 0, sizeof chunk.planes[1]);
    uint8_t borders[2][CHUNK] = {0};
    for (; begin < end; begin += CHUNK) {
        const int count = end - begin < CHUNK ? (int)(end - begin) : CHUNK;
        slab_borders(slab, begin, count, borders[link->is_reversed], borders[!link->is_reversed]);
        for (int side = 0; side < 2; side++)
            for (int n = 0; n < CHUNK; n++)
                chunk.borders[side][n] = (KEY)borders[side][n];

        const KEY *keys = (const KEY *)slab->keys + begin;
        if (link->dim == 2)
            NAMED(compare)(link, 6, keys, count, &chunk);
        else if (link->dim == 3)
            NAMED(compare)(link, 14, keys, count, &chunk);
        else
            NAMED(compare)(link, link->slots, keys, count, &chunk);

        uint8_t *up = slab->up + begin;
        for (int n = 0; n < count; n++)
            up[n] = (uint8_t)chunk.up[n];
        uint8_t *parts = slab->parts + begin;
        if (link->table)
            NAMED(look_up_parts)(link, &chunk, count, parts);
        else if (link->dim == 4)
            NAMED(flood_words)(link, &chunk, count, parts, 4);
        else if (link->dim == 5)
            NAMED(flood_words)(link, &chunk, count, parts, 8);
        else
            NAMED(flood_parts)(link, &chunk, count, parts);
    }
}

#undef Vector
#undef LEAST
#undef LANES
#undef KEY
