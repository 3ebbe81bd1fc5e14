#include "rules/fit/requirements.h"

#include <strings.h>

/* Unlike a manifest's, these versions are whole: 535.104 is greater than 535, and 12.0 equals 12. */
static struct version padded(struct version version)
{
    version.count = VERSION_MAX_PARTS;
    return version;
}

static enum requirement_result evaluate_term(const char *term, const struct requirement_host *host)
{
    const char *key = text_lower(text_until(term, "=!<>"));
    unsigned admits;
    const char *value = comparison_scan(term + strlen(key), &admits);
    if (!admits || !*value || strstr(term, "=="))
        return REQUIREMENT_MALFORMED;
    if (text_equal(key, "brand")) {
        if (admits != ADMITS_EQUAL && admits != (ADMITS_LOWER | ADMITS_HIGHER))
            return REQUIREMENT_MALFORMED;
        return !host->brand || comparison_holds(admits, strcasecmp(host->brand, value)) ? REQUIREMENT_MET
                                                                                        : REQUIREMENT_UNMET;
    }
    if (!text_is_one_of(key, "cuda driver arch") || value[strspn(value, "0123456789.")])
        return REQUIREMENT_MALFORMED;
    struct version actual = *key == 'c' ? host->cuda : *key == 'd' ? host->driver : host->capability;
    bool holds =
        !actual.count || comparison_holds(admits, version_compare(padded(actual), padded(version_of(value))));
    return holds ? REQUIREMENT_MET : REQUIREMENT_UNMET;
}

enum requirement_result requirement_evaluate(const char *expression, const struct requirement_host *host)
{
    string_vec alternatives = text_words(expression, " ");
    enum requirement_result result = REQUIREMENT_MET;
    vec_each (alternative, &alternatives) {
        string_vec terms = text_words(*alternative, ",");
        result = REQUIREMENT_MET;
        for (size_t i = 0; i < terms.count && result == REQUIREMENT_MET; i++)
            result = evaluate_term(terms.items[i], host);
        if (result != REQUIREMENT_UNMET)
            break;
    }
    return result;
}

string_vec requirements_of(const struct environment *environment)
{
    string_vec requirements = {0};
    if (text_is_one_of(environment_get(environment, "NVIDIA_DISABLE_REQUIRE"), "1 t T true True TRUE"))
        return requirements;
    vec_each (entry, &environment->entries)
        if (text_starts_with(*entry, "NVIDIA_REQUIRE_") &&
            !text_starts_with(*entry, "NVIDIA_REQUIRE_JETPACK") && strchr(*entry, '='))
            vec_push(&requirements, *entry);
    struct version legacy = version_of(environment_get(environment, "CUDA_VERSION"));
    if (legacy.count && !environment_value(environment, "NVIDIA_REQUIRE_CUDA"))
        vec_push(&requirements, text_format("CUDA_VERSION=cuda>=%s", version_text(version_cut(legacy, 2))));
    return requirements;
}
