/* Putting the rows that a query has found in order of id, which does not depend on how the strands are arranged. */
#pragma once

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include "runtime/space_vectors.h"
#include "runtime/state.h"

enum { KEYS_AT_ONCE = VECTOR_BYTES / sizeof(int32_t), MOST_TO_COUNT = 96, LEAST_DIGIT_BITS = 4, MOST_DIGIT_BITS = 11 };

typedef int32_t Keys __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(int32_t)), may_alias));

/* So many more rows than were found may be read and written. */
enum { ORDER_SLACK = 8 };

#if defined(__AVX2__)

/* A key is an id above the place where its row was found. Places past the count get the highest key. */
enum { PLACE_BITS = 4, MOST_IN_NETWORK = 1 << PLACE_BITS, ID_LIMIT_OF_NETWORK = 1 << (31 - PLACE_BITS) };

/* All eight rows must exist. A gather instruction would take several times as long. */
static inline __m256i load_keys(const uint64_t *ids, const int32_t *rows, int32_t first, int32_t count)
{
    const Keys places = (Keys){0, 1, 2, 3, 4, 5, 6, 7} + first;
    __m256i found = _mm256_set1_epi32((int32_t)ids[rows[first]]);
#define ADD_ID(n) found = _mm256_blend_epi32(found, _mm256_set1_epi32((int32_t)ids[rows[first + n]]), 1 << n)
    ADD_ID(1), ADD_ID(2), ADD_ID(3), ADD_ID(4), ADD_ID(5), ADD_ID(6), ADD_ID(7);
    return (__m256i)((Keys)_mm256_slli_epi32(found, PLACE_BITS) | places | (places >= count));
}

/* Each key meets the one that `partners` has in its place. Those in the places `upper` keep the higher. */
#define COMPARE(keys, partners, upper)                                                                                 \
    _mm256_blend_epi32(_mm256_min_epu32(keys, partners), _mm256_max_epu32(keys, partners), upper)

static inline __m256i reversed(__m256i keys)
{
    return _mm256_permutevar8x32_epi32(keys, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0));
}

/* Bitonic networks. This one sorts each half, if it rises and then falls. */
static inline __m256i finish_halves(__m256i keys)
{
    keys = COMPARE(keys, _mm256_shuffle_epi32(keys, _MM_SHUFFLE(1, 0, 3, 2)), 0xCC);
    return COMPARE(keys, _mm256_shuffle_epi32(keys, _MM_SHUFFLE(2, 3, 0, 1)), 0xAA);
}

static inline __m256i sort_eight(__m256i keys)
{
    keys = COMPARE(keys, _mm256_shuffle_epi32(keys, _MM_SHUFFLE(2, 3, 0, 1)), 0xAA);
    keys = COMPARE(keys, _mm256_shuffle_epi32(keys, _MM_SHUFFLE(0, 1, 2, 3)), 0xCC);
    keys = COMPARE(keys, _mm256_shuffle_epi32(keys, _MM_SHUFFLE(2, 3, 0, 1)), 0xAA);
    return finish_halves(COMPARE(keys, reversed(keys), 0xF0));
}

/* The search writes eight rows at a time, so the first eight exist. */
static inline void order_by_network(const uint64_t *ids, int32_t *rows, int32_t count, int32_t *ordered)
{
    const __m256i first = sort_eight(load_keys(ids, rows, 0, count)), first_rows = (__m256i) * (const Keys *)rows;
    if (count <= 8) {
        *(Keys *)ordered = (Keys)_mm256_permutevar8x32_epi32(first_rows, first);
        return;
    }
    const __m256i second_rows = (__m256i)((const Keys *)rows)[1];
    *(Keys *)(rows + count) = (Keys){0};
    const __m256i second = reversed(sort_eight(load_keys(ids, rows, 8, count)));
    const __m256i halves[2] = {_mm256_min_epu32(first, second), _mm256_max_epu32(first, second)};
    for (int n = 0; n < 2; n++) {
        const __m256i keys =
            finish_halves(COMPARE(halves[n], _mm256_permute2x128_si256(halves[n], halves[n], 1), 0xF0));
        const Keys is_second = ((Keys)keys & 8) != 0;
        ((Keys *)ordered)[n] =
            (Keys)_mm256_blendv_epi8(_mm256_permutevar8x32_epi32(first_rows, keys),
                                     _mm256_permutevar8x32_epi32(second_rows, keys), (__m256i)is_second);
    }
}

#endif

/* A row's place is the number of lower ids. That takes no branch that depends on them. */
static void order_by_counting(const uint64_t *ids, const int32_t *rows, size_t count, int32_t *ordered)
{
    int32_t keys[MOST_TO_COUNT + KEYS_AT_ONCE], places[MOST_TO_COUNT + KEYS_AT_ONCE];
    *(Keys *)(keys + count) = (Keys){0};
    for (size_t n = 0; n < count; n++)
        keys[n] = (int32_t)ids[rows[n]];
    for (size_t first = 0; first < count; first += KEYS_AT_ONCE) {
        const Keys some = *(const Keys *)(keys + first);
        Keys lower = {0};
        for (size_t n = 0; n < count; n++)
            lower -= some > keys[n];
        *(Keys *)(places + first) = lower;
    }
    for (size_t n = 0; n < count; n++)
        ordered[places[n]] = rows[n];
}

/* A radix sort of ids below `limit`, with digits of about as many values as there are rows. Overwrites `rows`. */
static void order_by_digits(const uint64_t *ids, uint64_t limit, int32_t *rows, size_t count, int32_t *ordered)
{
    const uint32_t bits = 64 - (uint32_t)__builtin_clzll(limit), fitting = 65 - (uint32_t)__builtin_clzll(count);
    const uint32_t passes = (uint32_t)divide_up(bits, MIN(MAX(fitting, LEAST_DIGIT_BITS), MOST_DIGIT_BITS));
    const uint32_t digit_bits = (uint32_t)divide_up(bits, passes), last_digit = low_bits(digit_bits);
    int32_t *from = rows, *to = ordered;
    for (uint32_t shift = 0; shift < bits; shift += digit_bits) {
        uint32_t starts[(1 << MOST_DIGIT_BITS) + 1];
        memset(starts, 0, (last_digit + 2) * sizeof(uint32_t));
        for (size_t n = 0; n < count; n++)
            starts[(ids[from[n]] >> shift & last_digit) + 1]++;
        for (uint32_t digit = 0; digit < last_digit; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t n = 0; n < count; n++)
            to[starts[ids[from[n]] >> shift & last_digit]++] = from[n];
        SWAP(from, to);
    }
    if (from != ordered)
        memcpy(ordered, from, count * sizeof(int32_t));
}

static inline void order_rows(const World *world, int32_t *rows, size_t count, int32_t *ordered)
{
    const uint64_t *ids = world->neighbours.ids.items;
#if defined(__AVX2__)
    if (count <= MOST_IN_NETWORK && world->created <= ID_LIMIT_OF_NETWORK) {
        order_by_network(ids, rows, (int32_t)count, ordered);
        return;
    }
#endif
    if (count <= MOST_TO_COUNT && world->created <= INT32_MAX)
        order_by_counting(ids, rows, count, ordered);
    else
        order_by_digits(ids, world->created, rows, count, ordered);
}
