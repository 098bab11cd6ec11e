/* The two passes of flying edges over rows of bits. */
#include "geometry/streams.h"

/* A row of samples, and those one step along y, z and both. Past the grid, a row stands in for its neighbour. */
typedef struct {
    int64_t row, y, z;
    int64_t words[4]; /* where each starts */
    unsigned blocked; /* the steps that would leave the grid */
} Rows;

ALWAYS_INLINE void find_neighbours(const Grid *grid, Rows *rows)
{
    rows->blocked = (rows->y + 1 == grid->size[1] ? STEP_Y : 0) | (rows->z + 1 == grid->size[2] ? STEP_Z : 0);
    const int64_t along_y = rows->blocked & STEP_Y ? 0 : grid->row_words;
    const int64_t along_z = rows->blocked & STEP_Z ? 0 : grid->row_words * grid->size[1];
    rows->words[0] = rows->row * grid->row_words;
    rows->words[1] = rows->words[0] + along_y;
    rows->words[2] = rows->words[0] + along_z;
    rows->words[3] = rows->words[1] + along_z;
}

ALWAYS_INLINE Rows rows_at(const Grid *grid, int64_t row)
{
    Rows rows = {row, row % grid->size[1], row / grid->size[1]};
    find_neighbours(grid, &rows);
    return rows;
}

ALWAYS_INLINE void next_rows(const Grid *grid, Rows *rows)
{
    rows->row++;
    if (++rows->y == grid->size[1]) {
        rows->y = 0;
        rows->z++;
    }
    find_neighbours(grid, rows);
}

ALWAYS_INLINE uint64_t crossed_edges(const uint64_t *above, const Rows *rows, int64_t size, int64_t word, unsigned step)
{
    const uint64_t *far = above + rows->words[step >> 1] + word, near = above[rows->words[0] + word];
    return step & STEP_X ? (near ^ next_bits(far)) & first_bits(size - 1, word) : near ^ *far;
}

ALWAYS_INLINE uint64_t in_all(const uint64_t *bits, const Rows *rows, int64_t word)
{
    return bits[rows->words[0] + word] & bits[rows->words[1] + word] & bits[rows->words[2] + word] &
           bits[rows->words[3] + word];
}

ALWAYS_INLINE uint64_t in_any(const uint64_t *bits, const Rows *rows, int64_t word)
{
    return bits[rows->words[0] + word] | bits[rows->words[1] + word] | bits[rows->words[2] + word] |
           bits[rows->words[3] + word];
}

/* The cells with all corners set. */
ALWAYS_INLINE uint64_t full_cells(const uint64_t *bits, const Rows *rows, int64_t word)
{
    const uint64_t all[] = {in_all(bits, rows, word), in_all(bits, rows, word + 1)};
    return all[0] & next_bits(all);
}

ALWAYS_INLINE uint64_t crossed_cells(const uint64_t *above, const Rows *rows, int64_t size, int64_t word)
{
    const uint64_t any[] = {in_any(above, rows, word), in_any(above, rows, word + 1)};
    return (any[0] | next_bits(any)) & ~full_cells(above, rows, word) & first_bits(size - 1, word);
}

ALWAYS_INLINE unsigned case_at(const uint64_t *above, const Rows *rows, uint32_t dim, int64_t x)
{
    unsigned corners = 0;
    for (unsigned i = 0; i < (dim == 3 ? 4 : 2); i++) {
        uint16_t bits;
        memcpy(&bits, (const char *)(above + rows->words[i]) + (x >> 3), sizeof bits);
        corners |= ((unsigned)bits >> (x & 7) & 3) << 2 * i;
    }
    return corners;
}

ALWAYS_INLINE bool has_cells(const Rows *rows, uint32_t dim) { return !(rows->blocked & ((1U << dim) - 1)); }

/* ---- Counting ---- */

ALWAYS_INLINE void count_rows(const Flight *flight, bool is_cubic, int64_t begin, int64_t end)
{
    const Grid *grid = flight->grid;
    const GridCases *cases = flight->cases;
    const uint64_t *above = flight->above, *numbers = flight->numbers;
    const uint32_t dim = is_cubic ? 3 : grid->dim, step_count = is_cubic ? 3 : cases->step_count;
    const int64_t size = grid->size[0], words = grid->row_words;
    for (Rows rows = rows_at(grid, begin); rows.row < end; next_rows(grid, &rows)) {
        int64_t points[MOST_STEPS] = {0}, cells = 0;
        WordRange found = {INT32_MAX, 0};
        for (int64_t word = 0; word < words; word++) {
            uint64_t crossed = crossed_cells(above, &rows, size, word);
            if (!crossed && 64 * word + 1 < size) /* a last word of one sample has edges, but no cells */
                continue;
            found = (WordRange){found.begin < word ? found.begin : (int32_t)word, (int32_t)word + 1};
            for (uint32_t index = 0; index < step_count; index++) {
                const unsigned step = is_cubic ? 1U << index : cases->steps[index];
                if (is_cubic || !(step & rows.blocked))
                    points[index] += __builtin_popcountll(crossed_edges(above, &rows, size, word, step));
            }
            if (!has_cells(&rows, dim))
                continue;
            if (numbers)
                crossed &= full_cells(numbers, &rows, word);
            for (; crossed; crossed &= crossed - 1)
                cells += cases->cell_counts[case_at(above, &rows, dim, (64 * word) + __builtin_ctzll(crossed))];
        }
        for (uint32_t index = 0; index < step_count; index++)
            flight->first_points[(rows.row * step_count) + index] = points[index];
        flight->first_cells[rows.row] = cells;
        flight->trims[rows.row] = found;
    }
}

void KERNEL(count_crossings)(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    if (has_cubes(data))
        count_rows(data, true, begin, end);
    else
        count_rows(data, false, begin, end);
}

/* ---- Points ---- */

static void finish_batch(const Flight *flight, Batch *batch, int count)
{
    batch->count = count;
    flight->finish(flight, batch);
    batch->first += count;
}

enum { GROUP = 4 };

/* Whole groups are stored, whatever the count, so that most words take no branch that depends on it. */
ALWAYS_INLINE void list_edges(uint64_t edges, int32_t x, const Rows *rows, unsigned step, Batch *batch, int at)
{
    do {
        for (int i = 0; i < GROUP; i++, edges &= edges - 1)
            batch->at[0][at + i] = x + __builtin_ctzll(edges | (uint64_t)1 << 63);
        for (int i = 0; i < GROUP; i++) {
            batch->at[1][at + i] = (int32_t)rows->y;
            batch->at[2][at + i] = (int32_t)rows->z;
            batch->steps[at + i] = (int32_t)step;
        }
        at += GROUP;
    } while (edges);
}

ALWAYS_INLINE void emit_points(const Flight *flight, bool is_cubic, int64_t begin, int64_t end)
{
    const Grid *grid = flight->grid;
    const uint32_t step_count = is_cubic ? 3 : flight->cases->step_count;
    const int64_t size = grid->size[0];
    const uint64_t *above = flight->above;
    Batch batch;
    batch.first = flight->first_points[begin * step_count];
    int count = 0;
    for (Rows rows = rows_at(grid, begin); rows.row < end; next_rows(grid, &rows)) {
        const WordRange trim = flight->trims[rows.row];
        if (!trim.end)
            continue;
#pragma GCC unroll 3
        for (uint32_t index = 0; index < step_count; index++) {
            const unsigned step = is_cubic ? 1U << index : flight->cases->steps[index];
            for (int32_t word = trim.begin; word < trim.end && (is_cubic || !(step & rows.blocked)); word++) {
                const uint64_t edges = crossed_edges(above, &rows, size, word, step);
                const int found = __builtin_popcountll(edges);
                if (count + found + GROUP > BATCH) {
                    finish_batch(flight, &batch, count);
                    count = 0;
                }
                list_edges(edges, 64 * word, &rows, step, &batch, count);
                count += found;
            }
        }
    }
    finish_batch(flight, &batch, count);
}

/* ---- Cells ---- */

static void emit_row_of_cells(const Flight *flight, const Rows *rows, int32_t *out)
{
    const Grid *grid = flight->grid;
    const GridCases *cases = flight->cases;
    int32_t next[MOST_STREAMS] = {0};
    start_streams(flight, rows->row, next);
    for (int64_t word = flight->trims[rows->row].begin; word < flight->trims[rows->row].end; word++) {
        const uint64_t kept = flight->numbers ? full_cells(flight->numbers, rows, word) : ~(uint64_t)0;
        for (uint64_t cells = crossed_cells(flight->above, rows, grid->size[0], word); cells; cells &= cells - 1) {
            const int bit = __builtin_ctzll(cells);
            const unsigned corners = case_at(flight->above, rows, grid->dim, (64 * word) + bit);
            const uint32_t count = kept >> bit & 1 ? grid->dim * cases->cell_counts[corners] : 0;
            out = emit_case(&cases->cases[corners], count, next, out);
        }
    }
}

#if defined(__AVX2__)
ALWAYS_INLINE void emit_row_of_cubes(const Flight *flight, const Rows *rows, int32_t *out)
{
    const GridCases *cases = flight->cases;
    const uint64_t *above = flight->above;
    const int64_t size = flight->grid->size[0];
    const WordRange trim = flight->trims[rows->row];
    __m256i next = start_cube_streams(flight, rows->row);
    for (int64_t word = trim.begin; word < trim.end; word++)
        for (uint64_t cells = crossed_cells(above, rows, size, word); cells; cells &= cells - 1)
            out = emit_cube(cases, case_at(above, rows, 3, (64 * word) + __builtin_ctzll(cells)), &next, out);
}
#endif

static void emit_cells(const Flight *flight, int64_t begin, int64_t end)
{
    const Grid *grid = flight->grid;
    const int64_t *firsts = flight->first_cells;
    for (Rows rows = rows_at(grid, begin); rows.row < end; next_rows(grid, &rows)) {
        if (firsts[rows.row] == firsts[rows.row + 1])
            continue;
        int32_t *out = (int32_t *)flight->mesh->cells->data + (grid->dim * firsts[rows.row]);
#if defined(__AVX2__)
        if (has_cubes(flight) && !flight->numbers && may_overrun(flight, rows.row, end)) {
            emit_row_of_cubes(flight, &rows, out);
            continue;
        }
#endif
        const Rows copy = rows; /* so that `rows` stays in registers */
        emit_row_of_cells(flight, &copy, out);
    }
}

void KERNEL(emit_crossings)(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    if (has_cubes(data))
        emit_points(data, true, begin, end);
    else
        emit_points(data, false, begin, end);
    emit_cells(data, begin, end);
}
