#include "topology/link.h"

#include <pthread.h>

static void join_slots(Link *link, uint32_t dim)
{
    const uint32_t half = (1U << dim) - 1;
    link->slots = 2 * half;
    for (uint32_t slot = 0; slot < link->slots; slot++)
        link->axes[slot] = (uint8_t)(slot < half ? half - slot : slot - half + 1);
    for (uint32_t a = 0; a < link->slots; a++) {
        for (uint32_t b = 0; b < link->slots; b++) {
            const unsigned shared = link->axes[a] & link->axes[b];
            const bool is_nested = shared == link->axes[a] || shared == link->axes[b];
            if (a != b && ((a < half) == (b < half) ? is_nested : !shared))
                link->adjacent[a] |= (SlotSet)1 << b;
        }
    }
}

static LinkTable tables[LINK_TABLE_DIM - 1];

static void fill_tables(void)
{
    for (uint32_t dim = 2; dim <= LINK_TABLE_DIM; dim++) {
        Link link = {0};
        join_slots(&link, dim);
        LinkTable *table = &tables[dim - 2];
        for (uint32_t set = 1; set < 1U << link.slots; set++) {
            const uint16_t part = (uint16_t)link_first_part(&link, set);
            table->counts[set] = table->counts[set ^ part] + 1;
            table->parts[set][0] = part;
            memcpy(&table->parts[set][1], table->parts[set ^ part], (LINK_TABLE_PARTS - 1) * sizeof part);
        }
    }
}

void link_init(Link *link, const Grid *grid)
{
    *link = (Link){.is_reversed = grid->of_minima};
    for (uint32_t axis = 0; axis < grid->dim; axis++) {
        if (grid->shape[axis] > 1) {
            link->grid_axis[link->dim] = axis;
            link->shape[link->dim++] = grid->shape[axis];
        }
    }
    while (link->dim < 2)
        link->shape[link->dim++] = 1;
    join_slots(link, link->dim);

    int64_t stride = 1;
    for (uint32_t axis = 0; axis < link->dim; stride *= link->shape[axis++]) {
        link->layer = stride;
        for (uint32_t slot = 0; slot < link->slots; slot++) {
            const bool is_forwards = (slot >= link->slots / 2) != link->is_reversed;
            if (link->axes[slot] >> axis & 1) {
                link->offsets[slot] += is_forwards ? stride : -stride;
                link->outside[axis][is_forwards] |= (SlotSet)1 << slot;
            }
        }
    }
    for (uint32_t byte = 0; link->dim > LINK_TABLE_DIM && link->slots <= 64 && 8 * byte < link->slots; byte++) {
        for (uint32_t bits = 1; bits < 256; bits++) {
            const uint32_t slot = (8 * byte) + first_slot(bits);
            link->reach[byte][bits] =
                link->reach[byte][bits & (bits - 1)] | (uint64_t)link->adjacent[slot] | (uint64_t)1 << slot;
        }
    }
    if (link->dim <= LINK_TABLE_DIM) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, fill_tables);
        link->table = &tables[link->dim == LINK_TABLE_DIM];
    }
}
