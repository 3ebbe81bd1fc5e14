#include "base/suggest.h"

#include <ctype.h>
#include <sys/param.h>

enum { LONGEST_WORD = 48 };

/* Edit distance that ignores case, and counts two swapped letters as one edit. */
static size_t distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

string_vec suggest_nearest(const char *word, const string_vec *candidates, size_t limit)
{
    string_vec nearest = {0};
    while (nearest.count < limit) {
        const char *best = NULL;
        vec_each (candidate, candidates)
            if (!strings_contain(&nearest, *candidate) &&
                (!best || distance(word, *candidate) < distance(word, best)))
                best = *candidate;
        if (!best)
            break;
        vec_push(&nearest, best);
    }
    return nearest;
}

const char *suggest_hint(const char *word, const string_vec *candidates)
{
    string_vec nearest = suggest_nearest(word, candidates, 1);
    if (!nearest.count || distance(word, nearest.items[0]) > 1 + strlen(word) / 3)
        return "";
    return text_format("; did you mean `%s`?", nearest.items[0]);
}
