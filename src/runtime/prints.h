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
/* Hands the host what strands up to `last_id` have published, but nothing from beyond a failure. */
void prints_deliver(World *world, uint64_t last_id);
/* While no strand runs: publishes and delivers everything. */
void prints_flush(World *world);
