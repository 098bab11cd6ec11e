/* allocations SCENARIO ARGUMENT engine|llvm all|N
 *
 * Fails a scenario's allocations in turn: each alone, and each with all that follow in the same call. With a number, it
 * takes that many, from different places in the code. With no arguments, it lists the scenarios. */
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "allocator.h"
#include "scenario.h"

enum { SECONDS_PER_TRIAL = 60, STACK_BYTES = 16 << 20 };

typedef struct {
    uint64_t notes;
    int64_t mapped_bytes;
    int descriptors;
} Outcome;

typedef struct {
    Census census;
    Outcome outcome;
} Shared;

static Shared *shared;
static Owner owner;

/* ---- What scenarios call ---- */

static bool had_fault;

void begin_call(void) { had_fault |= allocator_recover(); }

bool has_had_fault(void)
{
    begin_call();
    return had_fault;
}

bool must_repeat(diderot_status status, diderot_status expected, const char *file, int line)
{
    const bool has_failed = allocator_recover();
    had_fault |= has_failed;
    if (status == expected)
        return false;
    if (has_failed && status == DIDEROT_ERR_MEMORY && strstr(diderot_error_message(), "memory"))
        return true;
    fprintf(stderr, "status %d: %s\n", status, diderot_error_message());
    check_fail(file, line, has_failed ? "the right status, or DIDEROT_ERR_MEMORY" : "the right status");
}

void note(const void *bytes, size_t count)
{
    uint64_t hash = shared->outcome.notes;
    for (size_t n = 0; n < count; n++)
        hash = (hash ^ ((const uint8_t *)bytes)[n]) * 0x100000001B3U;
    shared->outcome.notes = hash;
}

void note_text(const char *text) { note(text ? text : "", text ? strlen(text) + 1 : 0); }

void note_file(const char *path)
{
    const int descriptor = open(path, O_RDONLY);
    CHECK(descriptor >= 0);
    char bytes[4096];
    for (ssize_t count = 0; (count = read(descriptor, bytes, sizeof bytes)) > 0;)
        note(bytes, (size_t)count);
    close(descriptor);
}

static void note_samples(const diderot_array *array, const char *first, size_t axis)
{
    static const size_t sample_bytes[] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    if (axis == diderot_array_rank(array))
        note(first, sample_bytes[diderot_array_sample_type(array)]);
    else
        for (int64_t n = 0; n < diderot_array_shape(array)[axis]; n++)
            note_samples(array, first + (n * diderot_array_strides(array)[axis]), axis + 1);
}

void note_array(diderot_array *array)
{
    if (!array)
        return;
    double affine[64] = {0};
    diderot_array_affine(array, affine);
    note(affine, sizeof affine);
    note_text(diderot_array_space(array));
    note(diderot_array_shape(array), diderot_array_rank(array) * sizeof(int64_t));
    note_samples(array, diderot_array_data(array), 0);
    diderot_array_free(array);
}

void note_mesh(diderot_mesh *mesh)
{
    note_array(diderot_array_retain(diderot_mesh_points(mesh)));
    note_array(diderot_array_retain(diderot_mesh_cells(mesh)));
    note_array(diderot_array_retain(diderot_mesh_normals(mesh)));
    for (diderot_mesh_part part = DIDEROT_PER_POINT; part <= DIDEROT_PER_CELL; part++) {
        for (size_t n = 0; n < diderot_mesh_data_count(mesh, part); n++) {
            note_text(diderot_mesh_data_name(mesh, part, n));
            note_array(diderot_array_retain(diderot_mesh_data(mesh, part, diderot_mesh_data_name(mesh, part, n))));
        }
    }
    diderot_mesh_free(mesh);
}

static float noise[1 << 16];

diderot_array *new_noise(size_t rank, const int64_t *shape)
{
    diderot_array *array = NULL;
    TRY(diderot_array_wrap(noise, DIDEROT_FLOAT32, rank, shape, NULL, NULL, NULL, &array));
    return array;
}

/* ---- One trial ---- */

static int count_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < 64; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind;
    CHECK_TEXT(strstr(path + place->base, ".diderot-") ? path : "no litter", "no litter");
    return remove(path);
}

typedef struct {
    const Scenario *scenario;
    const char *argument;
    size_t doomed; /* with SIZE_MAX nothing fails, and the census is taken */
    bool lasts;
} Trial;

/* On a thread of its own, whose end frees what the library keeps for each thread. */
static void *play(void *data)
{
    const Trial *trial = data;
    if (trial->doomed == SIZE_MAX)
        allocator_survey(owner, &shared->census);
    else
        allocator_fail(owner, trial->doomed, trial->lasts);
    trial->scenario->play(trial->argument);
    allocator_stop();
    return NULL;
}

/* Under AddressSanitizer, exit looks for leaks. */
static bool run_trial(const Scenario *scenario, const char *argument, size_t doomed, bool lasts)
{
    CHECK(mkdir("trial", S_IRWXU) == 0);
    shared->outcome = (Outcome){1};
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        CHECK(chdir("trial") == 0);
        alarm(SECONDS_PER_TRIAL);
        pthread_attr_t attributes;
        pthread_t thread;
        Trial trial = {scenario, argument, doomed, lasts};
        CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, STACK_BYTES));
        CHECK(!pthread_create(&thread, &attributes, play, &trial) && !pthread_join(thread, NULL));
        shared->outcome.mapped_bytes = allocator_mapped_bytes();
        shared->outcome.descriptors = count_descriptors();
        exit(0);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status))
        fprintf(stderr, "%s\n", strsignal(WTERMSIG(status)));
    CHECK(nftw("trial", remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    return status == 0;
}

static const char *find_flaw(const Outcome *found, const Outcome *right)
{
    return found->notes != right->notes                ? "the results differ"
           : found->descriptors > right->descriptors   ? "a descriptor leaks"
           : found->mapped_bytes > right->mapped_bytes ? "a mapping leaks"
                                                       : NULL;
}

/* ---- All trials ---- */

static size_t chosen[MOST_ALLOCATIONS];

static size_t choose(const Census *census, size_t most)
{
    size_t count = 0;
    for (size_t number = 0; number < census->count; number++) {
        size_t earlier = most == SIZE_MAX ? count : 0;
        while (earlier < count && census->chains[chosen[earlier]] != census->chains[number])
            earlier++;
        if (earlier == count)
            chosen[count++] = number;
    }
    for (size_t n = 0; count > most && n < most; n++)
        chosen[n] = chosen[((2 * n) + 1) * count / (2 * most)];
    return count < most ? count : most;
}

static int run_trials(const Scenario *scenario, const char *argument, size_t most)
{
    for (int run = 0; run < 2; run++) /* The first fills the code cache. */
        CHECK(run_trial(scenario, argument, SIZE_MAX, false));
    const Outcome right = shared->outcome;
    const size_t count = choose(&shared->census, most);
    int flaws = 0;
    for (size_t n = 0; n < 2 * count; n++) {
        const bool lasts = n % 2;
        if (most != SIZE_MAX && count == most && lasts != n / 2 % 2)
            continue;
        const char *flaw =
            run_trial(scenario, argument, chosen[n / 2], lasts) ? find_flaw(&shared->outcome, &right) : "it failed";
        if (flaw)
            fprintf(stderr, "FLAW: %s with allocation %zu%s\n", flaw, chosen[n / 2], lasts ? " and the next" : "");
        flaws += flaw != NULL;
    }
    printf("%zu of %zu allocations, %d flaws\n", count, (size_t)shared->census.count, flaws);
    return flaws > 0 || count == 0;
}

int main(int count, char **words)
{
    const Scenario *lists[] = {program_scenarios, file_scenarios, operator_scenarios}, *scenario = NULL;
    for (size_t n = 0; n < COUNT_OF(lists); n++) {
        for (const Scenario *each = lists[n]; each->name; each++) {
            if (count == 1)
                puts(each->name);
            else if (strcmp(each->name, words[1]) == 0)
                scenario = each;
        }
    }
    if (count == 1)
        return 0;
    CHECK(count == 5 && scenario);
    uint32_t seed = 1;
    for (size_t n = 0; n < COUNT_OF(noise); n++)
        noise[n] = (float)((seed = (seed * 1664525) + 1013904223) >> 8) / (1 << 24);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);
    owner = strcmp(words[3], "llvm") == 0 ? OF_LLVM : OF_ENGINE;
    allocator_prepare();
    return run_trials(scenario, words[2], strcmp(words[4], "all") == 0 ? SIZE_MAX : strtoul(words[4], NULL, 10));
}
