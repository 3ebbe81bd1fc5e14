#include "base/version.h"

#include <ctype.h>

const char *version_scan(const char *text, char separator, struct version *version)
{
    enum { MAX_DIGITS = 9 };
    *version = (struct version){0};
    const char *end = text;
    while (version->count < VERSION_MAX_PARTS) {
        size_t digits = strspn(text, "0123456789");
        if (!digits || digits > MAX_DIGITS)
            break;
        uint32_t *part = &version->part[version->count++];
        for (end = text; end < text + digits; end++)
            *part = *part * 10 + (uint32_t)(*end - '0');
        if (*end != separator)
            break;
        text = end + 1;
    }
    return end;
}

struct version version_of(const char *text)
{
    struct version version;
    version_scan(text ? text : "", '.', &version);
    return version;
}

struct version version_cut(struct version version, size_t parts)
{
    while (version.count > parts)
        version.part[--version.count] = 0;
    return version;
}

const char *version_text(struct version version)
{
    struct buffer text = {0};
    for (size_t i = 0; i < version.count; i++)
        buffer_format(&text, "%s%u", i ? "." : "", version.part[i]);
    return version.count ? buffer_text(&text) : "unknown";
}

int version_compare(struct version a, struct version b)
{
    for (size_t i = 0; i < a.count && i < b.count; i++)
        if (a.part[i] != b.part[i])
            return a.part[i] < b.part[i] ? -1 : 1;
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
    return admits & (order < 0 ? ADMITS_LOWER : order > 0 ? ADMITS_HIGHER : ADMITS_EQUAL);
}

static bool comparison_parse(const char *text, struct comparison *comparison, struct error *error)
{
    const char *rest = comparison_scan(text, &comparison->admits);
    if (!comparison->admits)
        comparison->admits = ADMITS_EQUAL;
    rest += strspn(rest, " ");
    rest += tolower((unsigned char)*rest) == 'v';
    rest = version_scan(rest, '.', &comparison->version);
    if (!comparison->version.count)
        return error_set(error, "`%s` is not a version such as 12.4, or a comparison such as >=12.4", text);
    while (rest[0] == '.' && rest[1] && strchr("xX*", rest[1]))
        rest += 2;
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
        exact += comparison.admits == ADMITS_EQUAL;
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
