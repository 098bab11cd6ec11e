/* A scenario uses the library as a careful host would. It runs once with no fault, and then once for each allocation,
 * in a new process and an empty folder. What it notes must come out the same each time. */
#pragma once

#include <diderot/render.h>

#include "../unit/check.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The call gives that status. If an allocation fails in it, it may first give DIDEROT_ERR_MEMORY, and is made again. */
#define EXPECT(status, call)                                                                                           \
    do                                                                                                                 \
        begin_call();                                                                                                  \
    while (must_repeat(call, status, __FILE__, __LINE__))
#define TRY(call) EXPECT(DIDEROT_OK, call)

void begin_call(void);
bool must_repeat(diderot_status status, diderot_status expected, const char *file, int line);
/* Whether an allocation has failed so far. */
bool has_had_fault(void);

void note(const void *bytes, size_t count);
void note_text(const char *text);
void note_file(const char *path);
/* These also free. */
void note_array(diderot_array *array);
void note_mesh(diderot_mesh *mesh);

/* Of random numbers between 0 and 1, as DIDEROT_FLOAT32. */
diderot_array *new_noise(size_t rank, const int64_t *shape);
#define NOISE(...) new_noise(COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

typedef struct {
    const char *name;
    void (*play)(const char *argument);
} Scenario;

/* Each list ends with an empty one. */
extern const Scenario program_scenarios[], file_scenarios[], operator_scenarios[];
