/* What strands print, held until it can come out in order of id. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/world.h"

/* Text of one strand. */
typedef struct {
    uint64_t step; /* 0 unless prints are ordered by step, and for a worker's newest records */
    uint64_t id;
    size_t begin, length;
} HeldPrint;

/* Starts zeroed. */
typedef struct {
    Text text;
    Charge charge;  /* for the text */
    Buffer records; /* HeldPrint */
} Prints;

void prints_free(Prints *prints);
/* Fails only when memory runs out. */
bool prints_hold(Prints *prints, uint64_t step, uint64_t id, const char *text, size_t length);
/* Gives the newest prints the steps that these lanes have reached, which then order them ahead of ids. */
void prints_date(Prints *prints, uint32_t mask, const uint64_t *ids, const uint64_t *ages);
/* Moves a worker's prints to the world's. Any thread may call it. */
void prints_publish(World *world, Prints *prints);
/* Moves what strands up to `last_id` have published to `sorted`, but nothing from beyond a failure. Its text is then in
 * the order of its records. Returns false when memory runs out. */
bool prints_take(World *world, uint64_t last_id, Prints *sorted);
/* Gives the text to the host, and empties it. */
void prints_hand_over(World *world, Text *text);
/* Does both. */
void prints_deliver(World *world, uint64_t last_id);
/* While no strand runs: publishes and delivers everything. */
void prints_flush(World *world);
