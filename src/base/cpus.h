/* Where the pool's threads run. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* Keeps the pool's `number`-th thread, counted from 1, near its memory. Calls must not overlap. */
void cpus_place(pthread_t thread, uint32_t number);
