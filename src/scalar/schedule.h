/* Which nodes are needed, in which region each is best computed, and in what order. */
#pragma once

#include "scalar/function.h"

typedef struct {
    const ScalarFunction *f;
    uint32_t *uses;   /* by node; 0 if it is not needed */
    uint32_t *region; /* by node: its own, or a branch inside it that holds all its uses */
    Refs *parts;      /* by node: the merges of an `if`, the carries and finals of a loop, or the results of anything */
    Refs *order;      /* by region: its nodes, but for constants, merges, carries and finals */
} Schedule;

Schedule scalar_schedule(Arena *arena, const ScalarFunction *f);
/* Where operand `i` of a node must be available. */
uint32_t schedule_region_of_use(const Schedule *s, Ref user, uint32_t i);
/* Whether a branch is harmless in lanes that do not take it, and too short to be worth jumping over. */
bool schedule_is_cheap(const Schedule *s, uint32_t region);
/* What each turn of a loop must take from the fuel, in rough instructions; 0 if the whole loop is known to be brief. */
uint32_t schedule_fuel_of_turn(const Schedule *s, Ref loop);
