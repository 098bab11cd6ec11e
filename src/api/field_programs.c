/* The programs of the latest fields, so that a like field over other images and values compiles nothing. */
#include <stdlib.h>
#include <string.h>

#include "api/fields.h"

enum { KEPT_PROGRAMS = 64 };

typedef struct {
    char *key;
    diderot_program *program;
} Kept;

static Kept kept[KEPT_PROGRAMS]; /* the most recently used first */
static pthread_mutex_t keeping = PTHREAD_MUTEX_INITIALIZER;

/* Puts `entry` first, and returns what was at `place`. */
static Kept move_to_front(size_t place, Kept entry)
{
    const Kept old = kept[place];
    memmove(kept + 1, kept, place * sizeof *kept);
    kept[0] = entry;
    atomic_fetch_add(&entry.program->references, 1);
    return old;
}

static diderot_program *find_kept(const char *key)
{
    DELAY_FORKS;
    size_t place = 0;
    pthread_mutex_lock(&keeping);
    while (place < KEPT_PROGRAMS && kept[place].key && strcmp(kept[place].key, key) != 0)
        place++;
    diderot_program *program = place < KEPT_PROGRAMS ? kept[place].program : NULL;
    if (program)
        move_to_front(place, kept[place]);
    pthread_mutex_unlock(&keeping);
    return program;
}

/* Takes over the key. */
static void keep(Kept entry)
{
    DELAY_FORKS;
    pthread_mutex_lock(&keeping);
    const Kept oldest = move_to_front(KEPT_PROGRAMS - 1, entry);
    pthread_mutex_unlock(&keeping);
    free(oldest.key);
    diderot_program_free(oldest.program);
}

diderot_status field_program(const char *source, const char *const *options, diderot_program **program)
{
    Text key = {0};
    for (const char *const *option = options; *option; option++)
        text_printf(&key, "%zu:%s", strlen(*option), *option);
    text_printf(&key, "%s", source);
    diderot_status status = key.failed ? fail_out_of_memory() : DIDEROT_OK;
    *program = status ? NULL : find_kept(key.bytes);
    const bool is_new = !status && !*program;
    if (is_new)
        status = diderot_compile(source, EXPRESSION_NAME, options, program);
    if (is_new && !status)
        keep((Kept){key.bytes, *program});
    else
        text_free(&key);
    return status;
}
