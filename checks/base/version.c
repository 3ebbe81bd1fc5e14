#include "base/version.h"

#include <ctype.h>
#include <stdlib.h>

const char *version_scan(const char *text, char separator, struct version *version)
{
    enum { MAX_DIGITS = 9 };
    *version = (struct version){0};

    const char *end = text;
    while (version->count < VERSION_MAX_PARTS) {
        size_t digits = strspn(text, "0123456789");
        if (!digits || digits > MAX_DIGITS)
            break;

        version->part[version->count] = (uint32_t)strtoul(text, NULL, 10);
        version->count++;

        end = text + digits;
        if (*end != separator)
            break;
        text = end + 1;
    }
    return end;
}

struct version version_of(const char *text)
{
    struct version version;
    (void)version_scan(text_or(text, ""), '.', &version);
    return version;
}

struct version version_cut(struct version version, size_t parts)
{
    while (version.count > parts) {
        version.count--;
        version.part[version.count] = 0;
    }
    return version;
}

const char *version_text(struct version version)
{
    if (!version.count)
        return "unknown";

    struct buffer text = {0};
    buffer_format(&text, "%u", version.part[0]);
    for (size_t i = 1; i < version.count; i++)
        buffer_format(&text, ".%u", version.part[i]);
    return buffer_text(&text);
}

int version_compare(struct version a, struct version b)
{
    for (size_t i = 0; i < a.count && i < b.count; i++) {
        if (a.part[i] < b.part[i])
            return -1;
        if (a.part[i] > b.part[i])
            return 1;
    }
    return 0;
}

bool version_below(struct version a, struct version b)
{
    return version_compare(a, b) < 0;
}

const char *comparison_scan(const char *text, unsigned *admits)
{
    static const struct {
        const char *text;
        unsigned admits;
    } operators[] = {
        {"==", ADMITS_EQUAL},
        {"!=", ADMITS_LOWER | ADMITS_HIGHER},
        {"<=", ADMITS_LOWER | ADMITS_EQUAL},
        {">=", ADMITS_HIGHER | ADMITS_EQUAL},
        {"=", ADMITS_EQUAL},
        {"<", ADMITS_LOWER},
        {">", ADMITS_HIGHER},
    };

    array_each (candidate, operators) {
        if (text_starts_with(text, candidate->text)) {
            *admits = candidate->admits;
            return text + strlen(candidate->text);
        }
    }

    *admits = 0;
    return text;
}

bool comparison_holds(unsigned admits, int order)
{
    if (order < 0)
        return admits & ADMITS_LOWER;
    if (order > 0)
        return admits & ADMITS_HIGHER;
    return admits & ADMITS_EQUAL;
}

/* Skips the `.x` or `.*` of 12.x, which means the same as 12. */
static const char *skip_wildcards(const char *text)
{
    while (text[0] == '.' && text[1] && strchr("xX*", text[1]))
        text += 2;
    return text;
}

static bool comparison_parse(const char *text, struct comparison *comparison, struct error *error)
{
    const char *rest = comparison_scan(text, &comparison->admits);
    if (!comparison->admits)
        comparison->admits = ADMITS_EQUAL;

    rest += strspn(rest, " ");
    if (tolower((unsigned char)*rest) == 'v')
        rest++;
    rest = version_scan(rest, '.', &comparison->version);
    if (!comparison->version.count)
        return error_set(error, "`%s` is not a version such as 12.4, or a comparison such as >=12.4", text);

    rest = skip_wildcards(rest);
    if (*rest == ' ')
        return error_set(error, "`%s` has more after the version; join comparisons with commas", text);
    if (*rest)
        return error_set(error, "`%s` has `%s` after the version", text, rest);
    return true;
}

bool constraint_parse(const char *text, struct constraint *constraint, struct error *error)
{
    *constraint = (struct constraint){.text = text_trim(text)};

    string_vec pieces = text_split(text, ",");
    size_t exact = 0;
    vec_each (piece, &pieces) {
        struct comparison comparison;
        if (!comparison_parse(text_trim(*piece), &comparison, error))
            return false;
        if (comparison.admits == ADMITS_EQUAL)
            exact++;
        vec_push(&constraint->comparisons, comparison);
    }

    if (exact > 1)
        return error_set(error,
                         "`%s` asks for two versions at once: a comma means \"and\", and the parts of a "
                         "version are joined by dots",
                         text);
    return true;
}

bool constraint_admits(const struct constraint *constraint, struct version version)
{
    vec_each (comparison, &constraint->comparisons)
        if (!comparison_holds(comparison->admits, version_compare(version, comparison->version)))
            return false;
    return true;
}
