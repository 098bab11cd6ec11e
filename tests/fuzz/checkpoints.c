/* Resumes from a checkpoint and runs on. What was accepted must make a checkpoint that is accepted too. */
#include <string.h>
#include <zlib.h>

#include "reading.h"

static void ignore(void *context, const char *text, size_t length) { (void)context, (void)text, (void)length; }

static diderot_program *compile_file(const char *path)
{
    char source[1024] = {0};
    FILE *file = fopen(path, "re");
    PROMISE(file && fread(source, 1, sizeof source - 1, file) < sizeof source - 1 && fclose(file) == 0);
    diderot_program *program = NULL;
    PROMISE(diderot_compile(source, NULL, (const char *[]){"threads=1", "lanes=4", NULL}, &program) == DIDEROT_OK);
    return program;
}

/* Counts near their limits may stop the run. */
static void run_on(diderot_program *program, diderot_world *world, uint64_t steps)
{
    const diderot_status status = diderot_world_run(world, steps, NULL);
    PROMISE(status == DIDEROT_OK || status == DIDEROT_ERR_RUN);
    if (status != DIDEROT_OK)
        return;
    for (size_t n = 0; n < diderot_program_output_count(program); n++) {
        diderot_array *output = NULL;
        PROMISE(diderot_world_output(world, diderot_program_output(program, n)->name, &output) == DIDEROT_OK);
        diderot_array_free(output);
    }
    PROMISE(diderot_world_checkpoint(world, private_path("again").text) == DIDEROT_OK);
    PROMISE(diderot_world_resume(world, private_path("again").text) == DIDEROT_OK);
}

static bool resume(const char *source_path, const char *path, size_t choice)
{
    static diderot_program *program;
    program = program ? program : compile_file(source_path);
    diderot_world *world = NULL;
    PROMISE(diderot_world_new(program, NULL, &world) == DIDEROT_OK);
    diderot_world_on_print(world, ignore, NULL);
    const bool is_accepted = was_accepted(diderot_world_resume(world, path));
    if (is_accepted)
        run_on(program, world, 1 + choice % 3);
    diderot_world_free(world);
    return is_accepted;
}

static bool resume_apart(const char *path, size_t choice) { return resume(SOURCES "/apart.diderot", path, choice); }
static bool resume_together(const char *path, size_t choice)
{
    return resume(SOURCES "/together.diderot", path, choice);
}

/* A block is a tag, a length, that many bytes, and the CRC of all three. */
static void mend_blocks(uint8_t *bytes, size_t size)
{
    for (size_t at = 20; at + 16 <= size;) {
        uint64_t length = 0;
        memcpy(&length, bytes + at + 4, sizeof length);
        if (length > size - at - 16)
            return;
        memcpy(bytes + at + 12 + length, &(uint32_t){(uint32_t)crc32_z(0, bytes + at, 12 + length)}, sizeof(uint32_t));
        at += 16 + length;
    }
}

const FuzzedReader fuzzed_readers[] = {
    {"apart", resume_apart, {"a"}, "DIDEROT-CHECKPT\n", .mend = mend_blocks},
    {"together", resume_together, {"a"}, "DIDEROT-CHECKPT\n", .mend = mend_blocks},
    {0},
};
