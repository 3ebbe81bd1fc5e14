#include "base/suggest.h"

#include <ctype.h>
#include <sys/param.h>

enum { MAX_COMPARED = 48 };

/* Edit distance that ignores case, and counts two swapped letters as one edit. */
static size_t distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, MAX_COMPARED);
    size_t columns = strnlen(b, MAX_COMPARED);

    /* cost[i][j] is the distance between the first i letters of A and the first j of B. */
    size_t cost[MAX_COMPARED + 1][MAX_COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= MAX_COMPARED; i++) {
        cost[i][0] = i;
        cost[0][i] = i;
    }

    for (size_t i = 1; i <= rows; i++) {
        for (size_t j = 1; j <= columns; j++) {
            size_t by_replacing = cost[i - 1][j - 1];
            if (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]))
                by_replacing++;
            size_t by_adding_or_dropping = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            cost[i][j] = MIN(by_replacing, by_adding_or_dropping);

            bool is_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (is_swap)
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

/* NULL if every candidate is taken. */
static const char *nearest_not_taken(const char *word, const string_vec *candidates, const string_vec *taken)
{
    const char *nearest = NULL;
    size_t nearest_distance = SIZE_MAX;
    vec_each (candidate, candidates) {
        size_t edits = distance(word, *candidate);
        if (edits < nearest_distance && !strings_contain(taken, *candidate)) {
            nearest = *candidate;
            nearest_distance = edits;
        }
    }
    return nearest;
}

string_vec suggest_nearest(const char *word, const string_vec *candidates, size_t limit)
{
    string_vec nearest = {0};
    while (nearest.count < limit) {
        const char *next = nearest_not_taken(word, candidates, &nearest);
        if (!next)
            break;
        vec_push(&nearest, next);
    }
    return nearest;
}

const char *suggest_hint(const char *word, const string_vec *candidates)
{
    size_t max_edits = 1 + strlen(word) / 3;
    string_vec nearest = suggest_nearest(word, candidates, 1);
    if (!nearest.count || distance(word, nearest.items[0]) > max_edits)
        return "";
    return text_format("; did you mean `%s`?", nearest.items[0]);
}
