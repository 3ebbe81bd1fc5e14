#include "base/environment.h"

struct environment environment_from(char *const *entries)
{
    struct environment environment = {0};
    for (; entries && *entries; entries++)
        vec_push(&environment.entries, *entries);
    return environment;
}

/* The value in ENTRY, or NULL if it sets another variable than NAME. */
static const char *value_in(const char *entry, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(entry, name, length) != 0 || entry[length] != '=')
        return NULL;
    return entry + length + 1;
}

const char *environment_get(const struct environment *environment, const char *name)
{
    vec_each (entry, &environment->entries) {
        const char *value = value_in(*entry, name);
        if (value)
            return value;
    }
    return NULL;
}

const char *environment_value(const struct environment *environment, const char *name)
{
    const char *value = environment_get(environment, name);
    if (text_equal(value, ""))
        return NULL;
    return value;
}

struct environment environment_with(const struct environment *environment, const char *name,
                                    const char *value)
{
    struct environment changed = {0};
    vec_each (entry, &environment->entries)
        if (!value_in(*entry, name))
            vec_push(&changed.entries, *entry);

    if (value)
        vec_push(&changed.entries, text_format("%s=%s", name, value));
    return changed;
}

char **environment_array(const struct environment *environment)
{
    size_t count = environment->entries.count;
    char **array = arena_alloc((count + 1) * sizeof *array);
    if (count)
        memcpy(array, environment->entries.items, count * sizeof *array);
    return array;
}
