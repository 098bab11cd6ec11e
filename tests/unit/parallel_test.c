/* The data-parallel primitives, against plain loops. */
#include "base/memory.h"
#include "base/parallel.h"
#include "check.h"

enum { COUNT = 70001 };

static uint64_t keys[COUNT], originals[COUNT];
static int64_t numbers[COUNT];

static uint64_t random_bits(void)
{
    static uint64_t state = 1;
    state = (state * 6364136223846793005U) + 1442695040888963407U;
    return state ^ state >> 32;
}

static void test_sort(uint64_t mask, uint32_t threads)
{
    for (int64_t i = 0; i < COUNT; i++) {
        keys[i] = originals[i] = random_bits() & mask;
        numbers[i] = i;
    }
    CHECK(parallel_sort(keys, numbers, sizeof *numbers, COUNT, threads) == DIDEROT_OK);
    for (int64_t i = 0; i < COUNT; i++) {
        CHECK(keys[i] == originals[numbers[i]]);
        CHECK(!i || keys[i - 1] < keys[i] || (keys[i - 1] == keys[i] && numbers[i - 1] < numbers[i]));
    }
}

static void test_scan(uint32_t threads)
{
    for (int64_t i = 0; i < COUNT; i++)
        numbers[i] = (2 * i) + 1;
    CHECK(parallel_scan(numbers, COUNT, threads) == (int64_t)COUNT * COUNT);
    for (int64_t i = 0; i < COUNT; i++)
        CHECK(numbers[i] == i * i);
}

int main(void)
{
    for (uint32_t threads = 1; threads <= 3; threads += 2) {
        test_sort(~(uint64_t)0, threads);
        test_sort(0x8000000F00000300U, threads);
        test_sort(0x70, threads);
        test_sort(0, threads);
        test_scan(threads);
    }
    CHECK(!memory_new(INT64_MAX, 8, "everything"));
    CHECK_CONTAINS(error_message(), "everything needs 73786976294839 MB of memory, but only");
}
