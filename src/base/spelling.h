/* Finding the name that a misspelt one was meant to be. */
#pragma once

/* Start with `{.wanted = name}`, offer each known name, then read `best`, which is NULL if none came close. */
typedef struct {
    const char *wanted;
    const char *best;
    unsigned distance; /* of `best` */
    unsigned work;     /* pairs of letters compared; after a million, further offers are ignored */
} NearMiss;

/* Keeps the pointer if `candidate` is the closest so far. The first wins a tie. */
void near_miss_offer(NearMiss *search, const char *candidate);
