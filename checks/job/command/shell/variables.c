#include "job/command/shell/variables.h"

#include "job/command/syntax/tree.h"

struct variables variables_from(const struct environment *environment)
{
    struct variables variables = {0};

    vec_each (entry, &environment->entries) {
        const char *name = text_until(*entry, "=");
        struct variable variable = {.text = text_after(*entry, "="), .is_exported = YES};
        (void)map_add(&variables.inherited, name, arena_copy(&variable, sizeof variable));
    }
    return variables;
}

struct variables variables_copy(struct variables *variables)
{
    variables->shares_changed = true;
    return *variables;
}

struct variable variables_get(const struct variables *variables, const char *name)
{
    const struct variable *variable = map_get(&variables->changed, name);
    if (!variable)
        variable = map_get(&variables->inherited, name);
    if (!variable)
        return (struct variable){0};
    return *variable;
}

void variables_put(struct variables *variables, const char *name, struct variable variable)
{
    struct map *changed = &variables->changed;
    if (variables->shares_changed)
        changed->slots = arena_copy(changed->slots, changed->capacity * sizeof *changed->slots);
    variables->shares_changed = false;

    map_put(changed, name, arena_copy(&variable, sizeof variable));
}

static string_vec names_in(const struct map *map)
{
    string_vec names = {0};
    map_each (slot, map)
        vec_push(&names, slot->key);
    return names;
}

/* What `local X` hides at depth 1 is kept as the variable "1 X", so branches join it like any other. */
bool variables_make_local(struct variables *variables, const char *name, int depth)
{
    const char *saved_name = text_format("%d %s", depth, name);
    if (variables_get(variables, saved_name).is_saved)
        return false;

    struct variable saved = variables_get(variables, name);
    saved.is_saved = true;
    variables_put(variables, saved_name, saved);
    return true;
}

void variables_restore(struct variables *variables, int depth)
{
    const char *prefix = text_format("%d ", depth);
    string_vec names = names_in(&variables->changed);

    vec_each (name, &names) {
        struct variable saved = variables_get(variables, *name);
        if (!saved.is_saved || !text_starts_with(*name, prefix))
            continue;

        saved.is_saved = false;
        variables_put(variables, *name + strlen(prefix), saved);
        variables_put(variables, *name, (struct variable){0});
    }
}

void variables_clear(struct variables *variables, const char *place)
{
    string_vec names = words_concat(names_in(&variables->inherited), names_in(&variables->changed));

    vec_each (name, &names)
        if (variables_get(variables, *name).text)
            variables_put(variables, *name, (struct variable){.place = place});
}

static bool variable_equal(const struct variable *a, const struct variable *b)
{
    /* A file that is read twice gives two trees for one function. */
    bool is_same_function = a->function == b->function ||
                            (a->function && b->function && text_equal(a->function->text, b->function->text));

    return is_same_function && text_equal(a->text, b->text) && words_equal(a->elements, b->elements) &&
           a->is_array == b->is_array && a->is_exported == b->is_exported &&
           a->is_readonly == b->is_readonly && a->is_saved == b->is_saved;
}

void variables_keep_exported(struct variables *variables)
{
    string_vec names = names_in(&variables->changed);

    vec_each (name, &names) {
        struct variable old = variables_get(variables, *name);
        struct variable kept = {.place = old.place, .step = old.step};
        if (old.is_exported != NO && old.text && !old.is_saved) {
            kept.text = old.is_exported == YES ? old.text : UNKNOWN;
            kept.function = old.function;
            kept.is_exported = YES;
        }
        if (!variable_equal(&old, &kept))
            variables_put(variables, *name, kept);
    }
}

static bool changes_hold_in(const struct variables *variables, const struct variables *other)
{
    const struct map *changed = &variables->changed;

    map_each (slot, changed) {
        struct variable counterpart = variables_get(other, slot->key);
        if (!variable_equal(slot->value, &counterpart))
            return false;
    }
    return true;
}

bool variables_equal(const struct variables *a, const struct variables *b)
{
    return a->changed.slots == b->changed.slots || (changes_hold_in(a, b) && changes_hold_in(b, a));
}

static struct variable variable_join(const char *name, struct variable a, struct variable b)
{
    struct variable joined = a.step >= b.step ? a : b;

    joined.function = NULL;
    joined.is_exported = a.is_saved == b.is_saved ? truths_join(a.is_exported, b.is_exported) : MAYBE;
    joined.is_readonly = a.is_readonly || b.is_readonly;
    joined.is_saved = a.is_saved || b.is_saved;
    joined.is_array = a.is_array && b.is_array;
    joined.elements = joined.is_array ? words_join(a.elements, b.elements) : (string_vec){0};
    joined.text = joined.is_array ? NULL : UNKNOWN;
    if (text_ends_with(name, "PATH") && a.text && b.text)
        joined.text = search_paths_join(a.text, b.text);
    return joined;
}

void variables_join(struct variables *variables, const struct variables *other)
{
    if (variables_equal(variables, other))
        return;

    string_vec names = words_concat(names_in(&variables->changed), names_in(&other->changed));
    vec_each (name, &names) {
        struct variable a = variables_get(variables, *name);
        struct variable b = variables_get(other, *name);
        if (!variable_equal(&a, &b))
            variables_put(variables, *name, variable_join(*name, a, b));
    }
}

string_vec variables_changed_names(const struct variables *variables)
{
    string_vec names = names_in(&variables->changed);
    strings_sort(&names);
    return names;
}
