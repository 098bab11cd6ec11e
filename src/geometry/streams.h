/* Numbering the corners of a row of cells' triangles or segments, for the kernels that emit them. */
#pragma once

#include "geometry/flying_edges.h"
#include "geometry/samples.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

/* Whole cubes have the steps 1, 2 and 4, and eight streams. Loops are specialized for them. */
static inline bool has_cubes(const Flight *flight) { return flight->grid->dim == 3 && flight->cases->step_count == 3; }

static inline void start_streams(const Flight *flight, int64_t row, int32_t next[MOST_STREAMS])
{
    const GridCases *cases = flight->cases;
    for (uint32_t stream = 0; stream < cases->stream_count; stream++) {
        const unsigned corner = cases->streams[stream].corner;
        const int64_t owner = row + (corner >> 1 & 1) + ((corner >> 2) * flight->grid->size[1]);
        next[stream] = (int32_t)flight->first_points[(owner * cases->step_count) + cases->streams[stream].step_index];
    }
}

/* Stores the first `count` corners of the case, and moves on to the next cell. */
ALWAYS_INLINE int32_t *emit_case(const GridCase *found, uint32_t count, int32_t next[MOST_STREAMS], int32_t *out)
{
    for (uint32_t i = 0; i < count; i++)
        *out++ = next[found->streams[i]] + found->skips[i];
    for (int stream = 0; stream < MOST_STREAMS; stream++)
        next[stream] += found->advances[stream];
    return out;
}

#if defined(__AVX2__)
/* The eight streams of cubes fill a register, and a cube's triangles are two shuffles of it. Those overrun its own. */
enum { OVERRUN = 16 };

/* Whether that stays within the rows before `end`. */
ALWAYS_INLINE bool may_overrun(const Flight *flight, int64_t row, int64_t end)
{
    return 3 * (flight->first_cells[end] - flight->first_cells[row + 1]) >= OVERRUN;
}

ALWAYS_INLINE __m256i start_cube_streams(const Flight *flight, int64_t row)
{
    const int64_t *near = flight->first_points + (3 * row), *far = near + (3 * flight->grid->size[1]);
    return _mm256_setr_epi32((int32_t)near[0], (int32_t)near[1], (int32_t)near[2], (int32_t)near[3], (int32_t)near[5],
                             (int32_t)far[0], (int32_t)far[1], (int32_t)far[3]);
}

ALWAYS_INLINE __m256i widen(const uint8_t *eight) { return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)eight)); }

ALWAYS_INLINE int32_t *emit_cube(const GridCases *cases, unsigned corners, __m256i *next, int32_t *out)
{
    const GridCase *found = &cases->cases[corners];
    for (int i = 0; i < OVERRUN; i += 8) {
        const __m256i firsts = _mm256_permutevar8x32_epi32(*next, widen(found->streams + i));
        _mm256_storeu_si256((__m256i *)(out + i), _mm256_add_epi32(firsts, widen(found->skips + i)));
    }
    *next = _mm256_add_epi32(*next, widen(found->advances));
    return out + (3 * cases->cell_counts[corners]);
}
#endif
