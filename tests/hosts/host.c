/* Takes the tour as hosts of several kinds would. Usage: host KIND CACHE_OPTION TRACE [FILE...]
 *
 * The tours go to folders named KIND-NUMBER, which test_host_process.py compares. */
#include <fcntl.h>
#include <fenv.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../unit/check.h"
#include "tour.h"

enum { THREADS = 4, FORKS = 3, DESCRIPTORS = 64, PATIENCE_SECONDS = 100, SMALL_STACK = 64 << 10 };

static Shared shared;
static const char *kind, *trace;

static void take_tour(void (*part)(const Shared *, const char *), int number)
{
    char folder[64];
    snprintf(folder, sizeof folder, "%s-%d", kind, number);
    part(&shared, folder);
}

/* ---- What the library must leave as it is ---- */

typedef struct {
    femode_t arithmetic;
    int exceptions;
    locale_t locale;
    char global_locale[256];
    sigset_t blocked;
    void (*handlers[NSIG])(int);
    cpu_set_t cpus;
} State;

static _Thread_local State expected;

static void read_state(State *state)
{
    memset(state, 0, sizeof *state);
    fegetmode(&state->arithmetic);
    state->exceptions = fetestexcept(FE_ALL_EXCEPT);
    state->locale = uselocale((locale_t)0);
    snprintf(state->global_locale, sizeof state->global_locale, "%s", setlocale(LC_ALL, NULL));
    pthread_sigmask(SIG_BLOCK, NULL, &state->blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        state->handlers[number] = action.sa_handler;
    }
    sched_getaffinity(0, sizeof state->cpus, &state->cpus);
}

#define IS_KEPT(field) (memcmp((const char *)&now.field, (const char *)&expected.field, sizeof now.field) == 0)

static void check_state(void)
{
    State now;
    read_state(&now);
    CHECK(IS_KEPT(arithmetic) && now.exceptions == expected.exceptions);
    CHECK(now.locale == expected.locale && IS_KEPT(global_locale));
    CHECK(IS_KEPT(blocked));
    CHECK(IS_KEPT(handlers));
    CHECK(IS_KEPT(cpus));
}

/* The files of the tours all lie under the working folder. */
static void check_descriptors_close_on_exec(void)
{
    char here[256], link[64];
    CHECK(getcwd(here, sizeof here));
    for (int descriptor = STDERR_FILENO + 1; descriptor < DESCRIPTORS; descriptor++) {
        char target[256] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        if (fcntl(descriptor, F_GETFD) == 0 && readlink(link, target, sizeof target - 1) > 0 && strstr(target, here))
            CHECK(fcntl(descriptor, F_GETFD) != 0);
    }
}

static int count_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

/* ---- Hosts with one thread ---- */

static void go_alone(void)
{
    const int descriptors = count_descriptors();
    read_state(&expected);
    shared_open(&shared, trace);
    take_tour(tour, 0);
    shared_close(&shared);
    check_state();
    CHECK(count_descriptors() == descriptors);
}

static void with_global_locale(void)
{
    CHECK(setlocale(LC_ALL, "tr_TR"));
    CHECK_TEXT(localeconv()->decimal_point, ",");
    CHECK(strcasecmp(strdupa("I"), "i") != 0);
    go_alone();
}

static void with_thread_locale(void)
{
    CHECK(uselocale(newlocale(LC_ALL_MASK, "tr_TR", (locale_t)0)));
    CHECK_TEXT(localeconv()->decimal_point, ",");
    go_alone();
}

static void on_signal(int number) { (void)number; }

/* With even inexact results trapped, any arithmetic in the host's mode ends the process. */
static void with_odd_state(void)
{
    fenv_t mode;
    CHECK(fesetround(FE_UPWARD) == 0 && feclearexcept(FE_ALL_EXCEPT) == 0 && fegetenv(&mode) == 0);
#if defined(__x86_64__)
    mode.__mxcsr |= 0x8040; /* subnormal results and operands are zero */
#elif defined(__aarch64__)
    mode.__fpcr |= 1U << 24;
#endif
    CHECK(fesetenv(&mode) == 0);
    feenableexcept(FE_ALL_EXCEPT);

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    CHECK(pthread_sigmask(SIG_BLOCK, &blocked, NULL) == 0);
    for (const int *number = (const int[]){SIGINT, SIGTERM, SIGPIPE, SIGALRM, 0}; *number; number++)
        CHECK(sigaction(*number, &(struct sigaction){.sa_handler = on_signal}, NULL) == 0);
    /* As a profiler's would, its signals interrupt whatever they can. */
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL) == 0);

    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    go_alone();
}

/* ---- Hosts with many ---- */

static atomic_int next_number, finished;
static atomic_bool must_stop;

static void start_threads(pthread_t *threads, int count, void *(*work)(void *))
{
    for (int n = 0; n < count; n++)
        CHECK(pthread_create(&threads[n], NULL, work, NULL) == 0);
}

static void join_threads(const pthread_t *threads, int count)
{
    for (int n = 0; n < count; n++)
        CHECK(pthread_join(threads[n], NULL) == 0);
}

static void *tour_once(void *unused)
{
    read_state(&expected);
    take_tour(tour, atomic_fetch_add(&next_number, 1));
    check_state();
    finished++;
    return unused;
}

static void with_threads(void)
{
    pthread_t threads[THREADS];
    shared_open(&shared, trace);
    start_threads(threads, THREADS, tour_once);
    for (; finished < THREADS; usleep(2000))
        check_descriptors_close_on_exec();
    join_threads(threads, THREADS);
    shared_close(&shared);
}

/* Runtimes such as the JVM check where their frames lie. */
static void check_state_and_stack(void)
{
    pthread_attr_t attributes;
    void *bottom = NULL;
    size_t size = 0;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, &bottom, &size) == 0 && pthread_attr_destroy(&attributes) == 0);
    CHECK((uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom < size);
    check_state();
}

static void *go_alone_on_thread(void *unused)
{
    go_alone();
    return unused;
}

static void with_small_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    shared.in_callback = check_state_and_stack;
    const size_t size = PTHREAD_STACK_MIN > SMALL_STACK ? (size_t)PTHREAD_STACK_MIN : SMALL_STACK;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, size) == 0);
    CHECK(pthread_create(&thread, &attributes, go_alone_on_thread, NULL) == 0);
    join_threads(&thread, 1);
}

/* Holds, most of the time, the lock of a shared program and those of LLVM. */
static void *keep_compiling(void *unused)
{
    static const char *const lanes[] = {"lanes=1", "lanes=4", "lanes=8", "lanes=16"};
    for (int n = 0; !must_stop; n++) {
        diderot_world *world = NULL;
        const char *options[] = {"cache=off", lanes[n % 4], n % 8 < 4 ? "skip=off" : "skip=on", NULL};
        CHECK(!diderot_world_new(shared.rays, options, &world) &&
              !diderot_world_set_array(world, "vol", shared.volume) && !diderot_world_start(world));
        diderot_world_free(world);
    }
    return unused;
}

/* Holds Teem's. */
static void *keep_loading(void *unused)
{
    while (!must_stop) {
        for (char *const *path = shared.files; *path; path++) {
            diderot_array *array = NULL;
            if (strstr(*path, ".nrrd") && !diderot_array_load(*path, &array))
                diderot_array_free(array);
        }
        usleep(500);
    }
    return unused;
}

/* Keeps the pool at work. */
static void *keep_probing(void *unused)
{
    for (; !must_stop; usleep(500)) {
        diderot_array *values = NULL;
        CHECK(!diderot_field_resample(shared.field, (int64_t[]){24, 24, 24}, NULL, shared.options, &values));
        diderot_array_free(values);
    }
    return unused;
}

static pid_t fork_for_tour(int number)
{
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child)
        return child;
    alarm(PATIENCE_SECONDS);
    take_tour(tour, number);
    _exit(0);
}

static void with_forks(void)
{
    pthread_t threads[3];
    pid_t children[FORKS];
    read_state(&expected);
    shared_open(&shared, trace);
    start_threads(threads, 1, keep_compiling);
    start_threads(threads + 1, 1, keep_loading);
    start_threads(threads + 2, 1, keep_probing);
    for (int n = 0; n + 1 < FORKS; n++) {
        usleep(15000);
        children[n] = fork_for_tour(n);
    }
    must_stop = true;
    join_threads(threads, 3);
    children[FORKS - 1] = fork_for_tour(FORKS - 1);
    for (int n = 0, status = 0; n < FORKS; n++)
        CHECK(waitpid(children[n], &status, 0) == children[n] && status == 0);
}

/* Registered before the library's first use, so it runs after any exit handler of that. */
static void use_at_exit(void)
{
    usleep(50000);
    take_tour(tour_programs, 0);
}

static void with_exit(void)
{
    static pthread_t threads[2];
    CHECK(atexit(use_at_exit) == 0);
    read_state(&expected);
    shared_open(&shared, trace);
    start_threads(threads, 1, keep_compiling);
    start_threads(threads + 1, 1, keep_probing);
    while (!diderot_program_specialization_count(shared.rays))
        usleep(1000);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*go)(void);
    } kinds[] = {{"plain", go_alone},
                 {"global-locale", with_global_locale},
                 {"thread-locale", with_thread_locale},
                 {"state", with_odd_state},
                 {"threads", with_threads},
                 {"small-stack", with_small_stack},
                 {"forks", with_forks},
                 {"exit", with_exit}};
    static const char *options[3] = {"threads=3"};
    CHECK(argc >= 4);
    kind = argv[1];
    options[1] = argv[2];
    trace = argv[3];
    shared = (Shared){options, argv + 4, check_state};
    fill_samples();
    for (size_t n = 0; n < sizeof kinds / sizeof *kinds; n++) {
        if (strcmp(kinds[n].name, kind) == 0) {
            kinds[n].go();
            return 0;
        }
    }
    return 2;
}
