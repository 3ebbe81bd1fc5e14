#include "job/command/shell/values.h"

#include <fnmatch.h>

/* Matching takes time in proportion to the product of the two lengths. */
enum { MAX_MATCH_COST = 1 << 20 };

enum truth truth_of(bool fact)
{
    return fact ? YES : NO;
}

enum truth truth_not(enum truth truth)
{
    return truth == MAYBE ? MAYBE : truth_of(truth == NO);
}

enum truth truths_join(enum truth a, enum truth b)
{
    return a == b ? a : MAYBE;
}

enum truth truth_and(enum truth a, enum truth b)
{
    return a == NO || b == NO ? NO : truths_join(a, b);
}

enum truth truth_or(enum truth a, enum truth b)
{
    return truth_not(truth_and(truth_not(a), truth_not(b)));
}

bool is_known(const char *value)
{
    return !value || !strpbrk(value, UNKNOWN_MARKS);
}

enum truth value_is_empty(const char *value)
{
    if (!value || !*value)
        return YES;
    if (text_consists_of(value, UNKNOWN_MARKS))
        return MAYBE;
    return NO;
}

/* In a joined search path, a mark may stand for no directory at all, and then its colon is not there. */
static bool starts_unknown(const char *text)
{
    return strspn(text + (*text == ':'), UNKNOWN_MARKS) > 0;
}

enum truth values_equal(const char *a, const char *b)
{
    if (is_known(a) && is_known(b))
        return truth_of(text_equal(a, b));

    /* They differ for sure only if they part before the first mark. */
    size_t same = 0;
    while (a[same] == b[same] && !strchr(UNKNOWN_MARKS, a[same]))
        same++;

    if (starts_unknown(a + same) || starts_unknown(b + same))
        return MAYBE;
    return NO;
}

/* bash's repeated groups, such as +(a|b), can take exponential time. One group of alternatives cannot. */
static bool has_costly_group(const char *pattern)
{
    const char *group = strchr(pattern, '(');
    if (!group)
        return false;
    return strchr(group + 1, '(') || (group > pattern && strchr("*+!", group[-1]));
}

enum truth value_matches(const char *value, const char *pattern)
{
    if (text_equal(pattern, "*"))
        return YES;
    if (!strpbrk(pattern, "*?[(\\"))
        return values_equal(value, pattern);

    /* The shells disagree about [^a]. */
    if (!is_known(value) || !is_known(pattern) || has_costly_group(pattern) || strstr(pattern, "[^"))
        return MAYBE;
    if (strlen(value) * strlen(pattern) > MAX_MATCH_COST)
        return MAYBE;
    return truth_of(fnmatch(pattern, value, FNM_EXTMATCH) == 0);
}

const char *values_join(const char *a, const char *b)
{
    if (text_equal(a, b))
        return a;
    return UNKNOWN;
}

const char *search_paths_join(const char *a, const char *b)
{
    string_vec first = text_split(a, ":");
    string_vec second = text_split(b, ":");
    if (first.count * second.count > MAX_MATCH_COST)
        return UNKNOWN;

    string_vec joined = {0};
    size_t i = 0;
    for (; i < first.count && is_known(first.items[i]) && text_equal(first.items[i], word_at(second, i)); i++)
        vec_push(&joined, first.items[i]);

    vec_push(&joined, UNKNOWN);
    second = words_from(second, i);
    for (; i < first.count; i++)
        if (*first.items[i] && is_known(first.items[i]) && strings_contain(&second, first.items[i]))
            vec_push(&joined, first.items[i]);
    return text_equal(joined.items[0], "") ? UNKNOWN : text_join(&joined, ":");
}

const char *value_shown(const char *value)
{
    string_vec known_parts = text_split(value, UNKNOWN_MARKS);
    return text_join(&known_parts, "?");
}

bool words_are_counted(string_vec words, size_t count)
{
    for (size_t i = 0; i < count && i < words.count; i++)
        if (strstr(words.items[i], UNKNOWN_WORDS))
            return false;
    return true;
}

bool words_equal(string_vec a, string_vec b)
{
    if (a.count != b.count)
        return false;

    for (size_t i = 0; i < a.count && a.items != b.items; i++)
        if (!text_equal(a.items[i], b.items[i]))
            return false;
    return true;
}

string_vec words_join(string_vec a, string_vec b)
{
    if (words_equal(a, b))
        return a;

    string_vec joined = {0};
    size_t same = 0;
    for (; same < a.count && text_equal(a.items[same], word_at(b, same)); same++)
        vec_push(&joined, a.items[same]);

    if (words_are_counted(joined, joined.count))
        vec_push(&joined, UNKNOWN_WORDS);
    else
        joined.items[same - 1] = UNKNOWN_WORDS;
    return joined;
}
