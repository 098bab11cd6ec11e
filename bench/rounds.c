/* rounds SOURCE COUNT OPTION: compiles, runs and frees that many programs. It prints the resident bytes, those of them
 * that no file backs, the bytes in use on the heap, the descriptors and the mappings, after the first round and the
 * last. */
#include <diderot/diderot.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Noreturn void give_up(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    exit(1);
}

static long count_lines(const char *path, const char *start, long *last_number)
{
    FILE *file = fopen(path, "r");
    if (!file)
        give_up(path);
    long count = 0;
    for (char line[4200]; fgets(line, sizeof line, file); count++)
        if (strncmp(line, start, strlen(start)) == 0)
            *last_number = strtol(line + strlen(start), NULL, 10);
    fclose(file);
    return count;
}

static void report(void)
{
    long resident = 0, anonymous = 0;
    count_lines("/proc/self/smaps_rollup", "Rss:", &resident);
    count_lines("/proc/self/smaps_rollup", "Anonymous:", &anonymous);
    const long mappings = count_lines("/proc/self/maps", "", &(long){0});
    int descriptors = 0;
    for (int descriptor = 0; descriptor < sysconf(_SC_OPEN_MAX) && descriptor < 1 << 16; descriptor++)
        descriptors += fcntl(descriptor, F_GETFD) >= 0;
    const struct mallinfo2 heap = mallinfo2();
    dprintf(STDOUT_FILENO, "%ld %ld %zu %d %ld\n", 1024 * resident, 1024 * anonymous, heap.uordblks + heap.hblkhd,
            descriptors, mappings);
}

static void play(const char *pattern, long gain, const char *option)
{
    static const float samples[] = {0, 2, 4, 6};
    char source[1024];
    const char *place = strstr(pattern, "GAIN*");
    if (!place)
        give_up("the source has no GAIN");
    snprintf(source, sizeof source, "%.*s%ld%s", (int)(place - pattern), pattern, gain, place + strlen("GAIN"));
    diderot_program *program = NULL;
    diderot_world *world = NULL;
    diderot_array *line = NULL, *seen = NULL;
    if (diderot_compile(source, NULL, (const char *[]){option, NULL}, &program) ||
        diderot_world_new(program, NULL, &world) ||
        diderot_array_wrap(samples, DIDEROT_FLOAT32, 1, (int64_t[]){4}, NULL, NULL, NULL, &line) ||
        diderot_world_set_array(world, "line", line) || diderot_world_start(world) ||
        diderot_world_run(world, 0, NULL) || diderot_world_output(world, "seen", &seen))
        give_up(diderot_error_message());
    for (int i = 0; i < 3; i++)
        if (((const float *)diderot_array_data(seen))[i] != (float)(gain * ((2 * i) + 1)))
            give_up("a wrong output");
    diderot_array_free(seen);
    diderot_array_free(line);
    diderot_world_free(world);
    diderot_program_free(program);
}

int main(int count, char **words)
{
    if (count != 4)
        give_up("usage: rounds SOURCE COUNT OPTION");
    const long rounds = strtol(words[2], NULL, 10);
    for (long round = 1; round <= rounds; round++) {
        play(words[1], round + 2, words[3]);
        if (round == 1 || round == rounds)
            report();
    }
}
