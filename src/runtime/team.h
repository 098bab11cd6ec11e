/* A pack of independent strands, and one round of running them on all threads. */
#pragma once

#include "runtime/state.h"

typedef enum { TEAM_UNBORN, TEAM_CREATED, TEAM_STARTED } TeamStage;

typedef struct Team {
    TeamStage stage;
    uint32_t mask;
    uint64_t tile; /* while unborn */
    struct Team *next_spare;
    Charge charge;
    uint64_t ids[MAX_LANES], ages[MAX_LANES]; /* an age counts steps */
    alignas(PACK_ALIGNMENT) char pack[];
} Team;

static inline Team *team_of_pack(char *pack) { return (Team *)(pack - offsetof(Team, pack)); }

typedef struct {
    Team *team;
    uint64_t first_id; /* no strand of the team has a lower one */
} Parked;

/* Zeroed. NULL when memory runs out. */
Team *team_new(const World *world);
/* Accepts NULL. */
void team_free(Team *team);
/* Stores the outputs of some lanes, and their status. */
void team_write(const World *world, Team *team, uint32_t mask, StrandStatus status);

/* Runs the parked teams and then the new tiles, until every strand has stopped or is `last_step` old. With 0 they are
 * only created. Returns false if it broke off, to collect garbage or because it was cancelled. */
bool run_round(World *world, uint64_t last_step);
