/* A run that is cancelled over and over, at any moment, ends with the outputs and prints of one that is left alone. */
#include <diderot/diderot.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "check.h"

#define STRAND(statements)                                                                                             \
    "#version 2.0\n"                                                                                                   \
    "int ticks = 0;\n"                                                                                                 \
    "strand S(int i) {\n"                                                                                              \
    "  output int hash = i;\n"                                                                                         \
    "  int[] trail = {i};\n"                                                                                           \
    "  start { hash += 1; }\n"                                                                                         \
    "  update {\n"                                                                                                     \
    "    trail = trail @ hash;\n"                                                                                      \
    "    hash = 31*hash + trail[length(trail)/2];\n"                                                                   \
    "    if (length(trail) > (i*i) % 401) { " statements " stabilize; }\n"                                             \
    "  }\n"                                                                                                            \
    "}\n"

static const char *const programs[] = {
    STRAND("") "create_array { S(70*y + x) | y in 0..49, x in 0..69 }",
    STRAND("if (hash % 3 == 0) { die; }") "create_collection { S(i) | i in 0..3499 }",
    STRAND("print(hash);") "create_collection { S(i) | i in 0..3499 }",
    STRAND("print(hash);") "update { ticks += 1; } create_collection { S(i) | i in 0..3499 }",
};

typedef struct {
    diderot_world *world;
    atomic_bool is_over;
    uint64_t printed; /* a hash */
    uint64_t steps;
    diderot_array *output;
} Run;

static void hash_text(void *context, const char *text, size_t length)
{
    Run *run = context;
    for (size_t n = 0; n < length; n++)
        run->printed = 1000003 * run->printed + (unsigned char)text[n];
}

static void *keep_cancelling(void *context)
{
    Run *run = context;
    while (!atomic_load(&run->is_over)) {
        diderot_world_cancel(run->world);
        usleep(300);
    }
    return NULL;
}

static void run_to_the_end(Run *run, bool takes_snapshots)
{
    while (diderot_world_active_count(run->world)) {
        uint64_t steps = 0;
        const diderot_status status = diderot_world_run(run->world, 0, &steps);
        CHECK(status == DIDEROT_OK || status == DIDEROT_CANCELLED);
        run->steps += steps;
        if (takes_snapshots) {
            diderot_array_free(run->output);
            CHECK(diderot_world_output(run->world, "hash", &run->output) == DIDEROT_OK);
        }
    }
    diderot_array_free(run->output);
    CHECK(diderot_world_output(run->world, "hash", &run->output) == DIDEROT_OK);
}

static void run_program(diderot_program *program, const char *threads, bool cancels, bool takes_snapshots, Run *run)
{
    CHECK(diderot_world_new(program, (const char *[]){threads, NULL}, &run->world) == DIDEROT_OK);
    diderot_world_on_print(run->world, hash_text, run);
    CHECK(diderot_world_start(run->world) == DIDEROT_OK);
    atomic_store(&run->is_over, !cancels);
    pthread_t canceller;
    CHECK(pthread_create(&canceller, NULL, keep_cancelling, run) == 0);
    run_to_the_end(run, takes_snapshots);
    atomic_store(&run->is_over, true);
    CHECK(pthread_join(canceller, NULL) == 0);
    diderot_world_free(run->world);
}

static void check_program(const char *source)
{
    diderot_program *program = NULL;
    CHECK(diderot_compile(source, "resume", NULL, &program) == DIDEROT_OK);
    Run calm = {0};
    run_program(program, "threads=1", false, false, &calm);
    CHECK(calm.steps == 400); /* 400 is a square modulo 401 */
    const size_t bytes = (size_t)diderot_array_shape(calm.output)[0] * (size_t)diderot_array_strides(calm.output)[0];
    for (int variant = 0; variant < 3; variant++) {
        Run troubled = {0};
        run_program(program, variant ? "threads=3" : "threads=1", true, variant == 2, &troubled);
        CHECK(troubled.printed == calm.printed && troubled.steps == calm.steps);
        CHECK(diderot_array_shape(troubled.output)[0] == diderot_array_shape(calm.output)[0]);
        CHECK(memcmp(diderot_array_data(troubled.output), diderot_array_data(calm.output), bytes) == 0);
        diderot_array_free(troubled.output);
    }
    diderot_array_free(calm.output);
    diderot_program_free(program);
}

int main(void)
{
    for (size_t n = 0; n < sizeof programs / sizeof programs[0]; n++)
        check_program(programs[n]);
    return 0;
}
