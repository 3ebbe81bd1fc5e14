#include "request/values.h"

#include "base/suggest.h"

static const char modes[] = "enforce warn off";

bool choice_parse(const char *text, const char *choices, int *index, struct error *error)
{
    string_vec words = text_words(choices, " ");
    for (*index = 0; (size_t)*index < words.count; ++*index)
        if (text_equal(words.items[*index], text_lower(text)))
            return true;
    return error_set(error, "`%s` is not one of %s%s", text, text_join(&words, ", "),
                     suggest_hint(text, &words));
}

bool boolean_parse(const char *text, bool *value, struct error *error)
{
    *value = text_is_one_of(text_lower(text), "true yes on 1");
    return *value || text_is_one_of(text_lower(text), "false no off 0") ||
           error_set(error, "`%s` is neither true nor false", text);
}

bool mode_parse(const char *text, enum mode *mode, struct error *error)
{
    int index;
    if (!choice_parse(text, modes, &index, error))
        return false;
    *mode = (enum mode)index;
    return true;
}

const char *mode_name(enum mode mode)
{
    return text_words(modes, " ").items[mode];
}

bool target_set(struct target *target, const char *key, const char *value, struct error *error)
{
    enum { NAME, DRIVER, GPU, OLDEST_DRIVER = 300 };
    int field;
    struct version version;
    if (!choice_parse(key, "name driver gpu", &field, error))
        return false;
    const char **slot = field == NAME ? &target->name : field == DRIVER ? &target->driver : &target->gpu;
    if (*slot)
        return error_set(error, "`%s` is given twice; a target is one host", key);
    *slot = value + (field == DRIVER && *value && strchr("vVrR", *value));
    if (field == DRIVER && (*version_scan(*slot, '.', &version) || version.part[0] < OLDEST_DRIVER))
        return error_set(error, "`%s` is not a driver version such as 535.183.01 or 535", value);
    return field != GPU || gpu_model_parse(value, &target->model, error);
}

bool targets_add(target_vec *targets, struct target target, struct error *error)
{
    if (!target.driver && !target.gpu)
        return error_set(error, "a target needs a driver, a gpu or both");
    if (!target.name || !*target.name)
        target.name = target.driver && target.gpu ? text_format("%s on %s", target.gpu, target.driver)
                      : target.gpu                ? target.gpu
                                                  : target.driver;
    vec_each (known, targets)
        if (text_equal(known->name, target.name))
            return (text_equal(known->driver, target.driver) && text_equal(known->gpu, target.gpu)) ||
                   error_set(error, "two targets are named `%s`", target.name);
    vec_push(targets, target);
    return true;
}
