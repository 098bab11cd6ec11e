#include "base/spelling.h"

#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "base/utf8.h"

enum { MAX_LETTERS = 64, CASE_COST = 1, EDIT_COST = 2, MOST_WORK = 1000 * 1000 };

typedef struct {
    uint32_t letters[MAX_LETTERS];
    unsigned count;
} Word;

/* False for a word that is too long to compare. */
static bool spell(const char *text, Word *word)
{
    size_t left = strnlen(text, sizeof word->letters + 1);
    for (word->count = 0; left && word->count < MAX_LETTERS; word->count++) {
        const Character next = utf8_decode(text, left);
        word->letters[word->count] = next.code;
        text += next.bytes;
        left -= next.bytes;
    }
    return !left;
}

static uint32_t lower_case(uint32_t letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }

static unsigned replacement_cost(uint32_t a, uint32_t b)
{
    if (a == b)
        return 0;
    return lower_case(a) == lower_case(b) ? CASE_COST : EDIT_COST;
}

/* The cheapest way from one word to the other by inserting, deleting, replacing and swapping neighbours. */
static unsigned edit_distance(const Word *a, const Word *b)
{
    unsigned rows[3][MAX_LETTERS + 1] = {0};
    for (unsigned i = 0; i <= a->count; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *above = rows[(i + 2) % 3];
        const unsigned *two_above = rows[(i + 1) % 3];
        for (unsigned j = 0; j <= b->count; j++) {
            if (!i || !j) {
                row[j] = (i + j) * EDIT_COST;
                continue;
            }
            const unsigned replaced = above[j - 1] + replacement_cost(a->letters[i - 1], b->letters[j - 1]);
            row[j] = MIN(MIN(above[j], row[j - 1]) + EDIT_COST, replaced);
            if (i > 1 && j > 1 && a->letters[i - 1] == b->letters[j - 2] && a->letters[i - 2] == b->letters[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + EDIT_COST);
        }
    }
    return rows[a->count % 3][b->count];
}

void near_miss_offer(NearMiss *search, const char *candidate)
{
    Word wanted;
    Word offered;
    if (search->work > MOST_WORK || !spell(search->wanted, &wanted) || !spell(candidate, &offered))
        return;
    search->work += (wanted.count + 1) * (offered.count + 1);
    const unsigned longer = wanted.count > offered.count ? wanted.count : offered.count;
    const unsigned distance = edit_distance(&wanted, &offered);
    /* One edit in three letters, and a change of case besides. */
    if (distance <= (longer / 3 * EDIT_COST) + CASE_COST && (!search->best || distance < search->distance)) {
        search->best = candidate;
        search->distance = distance;
    }
}
