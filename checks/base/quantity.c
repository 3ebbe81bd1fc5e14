#include "base/quantity.h"

#include <ctype.h>
#include <stdlib.h>

/* Reads digits with an optional fraction, and none of strtod's other forms. Returns what follows, or NULL. */
static const char *scan_decimal(const char *text, long double *value)
{
    size_t length = strspn(text, "0123456789");
    if (!length)
        return NULL;
    if (text[length] == '.' && isdigit((unsigned char)text[length + 1]))
        length += 1 + strspn(text + length + 1, "0123456789");
    *value = strtold(text_slice(text, length), NULL);
    return text + length + strspn(text + length, " ");
}

static bool unit_multiplier(const char *unit, long double *multiplier)
{
    static const char prefixes[] = "kmgtp";
    const char *lower = text_lower(unit);
    *multiplier = 1;
    if (!*lower || text_equal(lower, "b"))
        return true;
    const char *prefix = strchr(prefixes, *lower);
    if (!prefix || (lower[1] && !text_is_one_of(lower + 1, "b i ib")))
        return false;
    bool as_docker_writes_it = text_equal(unit, lower);
    for (const char *step = prefixes; step <= prefix; step++)
        *multiplier *= lower[1] == 'i' || as_docker_writes_it ? 1024 : 1000;
    return true;
}

bool size_parse(const char *text, uint64_t *bytes, struct error *error)
{
    long double value, multiplier;
    const char *unit = scan_decimal(text, &value);
    if (!unit || !unit_multiplier(unit, &multiplier))
        return error_set(error, "`%s` is not a size such as 64Gi, 64g or 80GB", text);
    if (value * multiplier >= (long double)INT64_MAX)
        return error_set(error, "`%s` is too large", text);
    *bytes = (uint64_t)(value * multiplier + 0.5L);
    return true;
}

bool rate_parse(const char *text, uint64_t *bytes_per_second, struct error *error)
{
    if (text_ends_with(text, "b/s") && isupper((unsigned char)text[strcspn(text, "b") - (*text != 'b')]))
        return error_set(error, "`%s` reads as bits; give bytes, such as 100GB/s", text);
    if (!text_ends_with(text_lower(text), "/s") ||
        !size_parse(text_slice(text, strlen(text) - 2), bytes_per_second, error))
        return error_set(error, "`%s` is not a rate such as 100GB/s", text);
    return true;
}

bool duration_parse(const char *text, double *seconds, struct error *error)
{
    static const struct {
        const char *names;
        long double seconds;
    } units[] = {{"ms", 0.001L}, {"s sec", 1}, {"m min", 60}, {"h", 3600}};
    static const long double week = 7 * 24 * 3600;

    long double total = 0, value;
    const char *rest = text_lower(text);
    for (bool first = true; first || *rest; first = false) {
        rest = scan_decimal(rest, &value);
        const char *name = text_until(rest, "0123456789 ");
        long double multiplier = first && rest && !*rest;
        array_each (unit, units)
            if (text_is_one_of(name, unit->names))
                multiplier = unit->seconds;
        if (!rest || multiplier <= 0)
            return error_set(error, "`%s` is not a duration such as 90s, 2m or 1m30s", text);
        total += value * multiplier;
        rest += strlen(name);
        rest += strspn(rest, " ");
    }
    if (total <= 0 || total > week)
        return error_set(error, "`%s` must be more than zero and at most a week", text);
    *seconds = (double)total;
    return true;
}

const char *size_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes == SIZE_UNLIMITED)
        return "unlimited";
    size_t power = 0;
    while (power + 1 < array_count(units) && bytes >> (10 * (power + 1)))
        power++;
    uint64_t unit = (uint64_t)1 << (10 * power);
    return text_format("%.*f %s", bytes % unit != 0, (double)bytes / (double)unit, units[power]);
}
