/* The count of memory that the option `memory-limit` bounds. Outside a guard with that limit, nothing is counted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It lasts as long as anything is charged to it. */
typedef struct Budget Budget;

/* NULL when memory runs out. */
Budget *budget_new(void);
/* These two accept NULL. */
Budget *budget_retain(Budget *budget);
void budget_release(Budget *budget);

/* What one owner of memory has taken. Starts zeroed, and moves with the memory. */
typedef struct {
    Budget *budget;
    size_t bytes;
} Charge;

/* Call before the owner's memory grows to `bytes` in all, or after it has shrunk. Returns false, and changes nothing,
 * if growing would pass the limit of the thread's guard. */
bool charge_set(Charge *charge, size_t bytes);
/* On any thread, under any guard or none. */
void charge_drop(Charge *charge);

/* For memory with no lasting owner: it counts until it is given back, or else until the guard ends. */
bool budget_take(size_t bytes);
void budget_give_back(size_t bytes);

/* The bytes that can still be taken; INFINITY without a limit. */
double budget_room(void);
/* Whether they are at least that many. If not, the call's message will name the limit. */
bool budget_has_room(double bytes);
