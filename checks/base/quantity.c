#include "base/quantity.h"

#include <ctype.h>
#include <stdlib.h>

#define DIGITS "0123456789"

enum { BITS_PER_BYTE = 8 };

/* The length of a MARK and the digits after it, as in ".5" or "e6", or 0. */
static size_t marked_digits(const char *text, const char *marks)
{
    if (!*text || !strchr(marks, *text) || !isdigit((unsigned char)text[1]))
        return 0;
    return 1 + strspn(text + 1, DIGITS);
}

/* Reads digits with an optional fraction and exponent, and none of strtod's other forms. Returns what
 * follows, or NULL. */
static const char *scan_decimal(const char *text, long double *value)
{
    size_t length = strspn(text, DIGITS);
    if (!length)
        return NULL;

    length += marked_digits(text + length, ".");
    if (text_starts_with(text + length, "e+") && isdigit((unsigned char)text[length + 2]))
        length += 2 + strspn(text + length + 2, DIGITS); /* as Helm prints a large number */
    else
        length += marked_digits(text + length, "eE");

    *value = strtold(text_slice(text, length), NULL);
    return text + length + strspn(text + length, " ");
}

/* BASE to the power that a prefix stands for: 1 for k, 2 for m and so on. Returns 0 for another letter. */
static long double prefix_multiplier(char prefix, long double base)
{
    long double multiplier = 1;

    for (const char *known = "kmgtp"; *known; known++) {
        multiplier *= base;
        if (*known == tolower((unsigned char)prefix))
            return multiplier;
    }
    return 0;
}

/* Returns 0 for what is no unit of size. */
static long double size_multiplier(const char *unit)
{
    const char *lower = text_lower(unit);
    if (!*lower || text_equal(lower, "b"))
        return 1;
    if (lower[1] && !text_is_one_of(lower + 1, "b i ib"))
        return 0;

    bool as_docker_writes_it = text_equal(unit, lower);
    bool is_binary = lower[1] == 'i' || as_docker_writes_it;
    return prefix_multiplier(*unit, is_binary ? 1024 : 1000);
}

static bool store_whole(const char *text, long double value, uint64_t *whole, struct error *error)
{
    if (value >= (long double)INT64_MAX)
        return error_set(error, "`%s` is too large", text);

    *whole = (uint64_t)(value + 0.5L);
    return true;
}

bool size_parse(const char *text, uint64_t *bytes, struct error *error)
{
    /* Kubernetes stores 1.2Gi as 1288490188800m, in thousandths of a byte. As Docker's MiB, a number this
     * large would be about a pebibyte. */
    static const long double least_in_thousandths = 1e9L;

    long double value = 0;
    const char *unit = scan_decimal(text, &value);
    if (!unit || size_multiplier(unit) <= 0)
        return error_set(error, "`%s` is not a size such as 64Gi, 64g or 80GB", text);

    if (text_equal(unit, "m") && value >= least_in_thousandths)
        return store_whole(text, value / 1000, bytes, error);
    return store_whole(text, value * size_multiplier(unit), bytes, error);
}

bool rate_parse(const char *text, uint64_t *bytes_per_second, struct error *error)
{
    if (text_ends_with(text, "b/s"))
        return error_set(error, "`%s` reads as bits; give bytes, such as 100GB/s", text);

    bool is_per_second = text_ends_with(text_lower(text), "/s");
    if (!is_per_second || !size_parse(text_slice(text, strlen(text) - strlen("/s")), bytes_per_second, error))
        return error_set(error, "`%s` is not a rate such as 100GB/s", text);
    return true;
}

bool link_rate_parse(const char *text, uint64_t *bytes_per_second, struct error *error)
{
    long double value = 0;
    const char *unit = scan_decimal(text, &value);
    long double multiplier = unit ? prefix_multiplier(*unit, 1000) : 0;

    if (multiplier > 0 && text_is_one_of(unit + 1, "b/s b/sec bps bit/s bit b"))
        return store_whole(text, value * multiplier / BITS_PER_BYTE, bytes_per_second, error);
    if (multiplier > 0 && text_is_one_of(unit + 1, "B/s B/sec"))
        return store_whole(text, value * multiplier, bytes_per_second, error);
    return error_set(error, "`%s` is not a link's rate such as 400Gb/s", text);
}

bool flops_parse(const char *text, double *per_second, struct error *error)
{
    long double value = 0;
    const char *unit = scan_decimal(text, &value);
    long double multiplier = unit ? prefix_multiplier(*unit, 1000) : 0;

    if (multiplier <= 0 || !text_is_one_of(text_lower(unit + 1), "flop/s flops flops/s"))
        return error_set(error, "`%s` is not a speed such as 500TFLOP/s", text);

    uint64_t whole;
    if (!store_whole(text, value * multiplier, &whole, error))
        return false;
    *per_second = (double)whole;
    return true;
}

bool share_parse(const char *text, double *share, struct error *error)
{
    long double percent = 0;
    const char *unit = scan_decimal(text, &percent);
    if (!text_equal(unit, "%") || percent > 100)
        return error_set(error, "`%s` is not a share from 0%% to 100%%", text);

    *share = (double)(percent / 100);
    return true;
}

/* Returns 0 for what is no unit of time. */
static long double seconds_in(const char *name)
{
    static const struct {
        const char *names;
        long double seconds;
    } units[] = {{"ms", 0.001L}, {"s sec", 1}, {"m min", 60}, {"h", 3600}};

    array_each (unit, units)
        if (text_is_one_of(name, unit->names))
            return unit->seconds;
    return 0;
}

/* A bare number of seconds, or numbers that each have a unit. */
static bool add_up_duration(const char *text, long double *total)
{
    if (text_equal(scan_decimal(text, total), ""))
        return true;

    *total = 0;
    do {
        long double value = 0;
        text = scan_decimal(text, &value);
        if (!text)
            return false;

        const char *unit = text_until(text, DIGITS " ");
        if (seconds_in(unit) <= 0)
            return false;
        *total += value * seconds_in(unit);

        text += strlen(unit);
        text += strspn(text, " ");
    } while (*text);
    return true;
}

bool duration_parse(const char *text, double *seconds, struct error *error)
{
    static const long double week = 7 * 24 * 3600;

    long double total = 0;
    if (!add_up_duration(text_lower(text), &total))
        return error_set(error, "`%s` is not a duration such as 90s, 2m or 1m30s", text);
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
    uint64_t unit = 1;
    while (power + 1 < array_count(units) && bytes / unit >= KIB) {
        power++;
        unit *= KIB;
    }

    int decimals = bytes % unit == 0 ? 0 : 1;
    return text_format("%.*f %s", decimals, (double)bytes / (double)unit, units[power]);
}
