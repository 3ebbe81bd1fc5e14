#include "request/manifest.h"

#include "base/suggest.h"
#include "request/manifest_keys.h"
#include "request/values.h"
#include "request/yaml_tree.h"

#include <errno.h>
#include <unistd.h>

/* No section has that many keys, so a mapping that does has its mistakes among them. */
enum { MAX_KEYS = 256, MAX_MISTAKES = 10, MAX_LINE_SHOWN = 200 };

struct source {
    struct spec *spec;
    struct report *report;
    const char *name;
    const char *text; /* NULL for a --set value, which has no lines */
    size_t length;
    int depth;
};

static const char *place_of(const struct source *source, struct position position)
{
    return source->text && position.line ? text_format("%s:%zu", source->name, position.line) : source->name;
}

static void mistake(const struct source *source, struct position position, const char *message)
{
    if (source->report->findings.count >= MAX_MISTAKES)
        return;
    struct finding *finding = report_add(check_begin(source->report, CHECK_MANIFEST), F_MANIFEST_INVALID,
                                         "%s: %s", place_of(source, position), message);
    const char *line =
        source->text && position.line ? yaml_source_line(source->text, source->length, position.line) : "";
    if (!*line || strlen(line) > MAX_LINE_SHOWN)
        return;
    string_vec between_tabs = text_split(line, "\t");
    finding_note(finding, "| %s", text_join(&between_tabs, " "));
    finding_note(finding, "| %*s", (int)position.column, "^");
}

static bool is_scalar(const struct source *source, const char *path, const struct node *node)
{
    if (node->was_misread_comparison)
        mistake(source, node->position,
                "YAML reads a bare `>` or `!` as something else; quote it, as in \">=12.1\"");
    else if (node->kind != NODE_SCALAR)
        mistake(source, node->position,
                text_format("`%s` takes one value, not a %s", path,
                            node->kind == NODE_LIST ? "list" : "mapping"));
    else if (!*node->text)
        mistake(source, node->position, text_format("`%s` has no value", path));
    return node->kind == NODE_SCALAR && *node->text && !node->was_misread_comparison;
}

struct entry {
    const char *key;
    const struct node *key_node, *value;
};

typedef VEC(struct entry) entry_vec;

static struct entry *find_entry(const entry_vec *entries, const char *key)
{
    vec_each (entry, entries)
        if (text_equal(entry->key, key))
            return entry;
    return NULL;
}

/* A map's own entries, then those of its << that it does not have. */
static entry_vec entries_of(struct source *source, const struct node *map)
{
    entry_vec entries = {0};
    VEC(const struct node *) merged = {0};
    for (size_t i = 0; i + 1 < map->children.count && entries.count < MAX_KEYS; i += 2) {
        struct entry entry = {text_lower(map->children.items[i]->text), map->children.items[i],
                              map->children.items[i + 1]};
        const struct entry *earlier = find_entry(&entries, entry.key);
        if (earlier) {
            mistake(source, entry.key_node->position,
                    text_format("duplicate key `%s`; it is also on line %zu", entry.key,
                                earlier->key_node->position.line));
        } else if (!text_equal(entry.key, "<<")) {
            vec_push(&entries, entry);
        } else if (entry.value->kind == NODE_LIST) {
            vec_each (item, &entry.value->children)
                vec_push(&merged, *item);
        } else {
            vec_push(&merged, entry.value);
        }
    }
    vec_each (other, &merged) {
        if ((*other)->kind != NODE_MAP || source->depth >= YAML_MAX_DEPTH) {
            mistake(source, (*other)->position, "`<<` merges only mappings, at most 16 deep");
            continue;
        }
        source->depth++;
        entry_vec inherited = entries_of(source, *other);
        source->depth--;
        vec_each (entry, &inherited)
            if (!find_entry(&entries, entry->key))
                vec_push(&entries, *entry);
    }
    return entries;
}

static void read_target(struct source *source, const struct node *node)
{
    if (node->kind != NODE_MAP) {
        mistake(source, node->position, "a target is a mapping, such as {driver: 535.183.01, gpu: A100}");
        return;
    }
    struct target target = {0};
    struct error error;
    size_t mistakes = source->report->findings.count;
    entry_vec entries = entries_of(source, node);
    vec_each (entry, &entries)
        if (is_scalar(source, entry->key, entry->value) &&
            !target_set(&target, entry->key, entry->value->text, &error))
            mistake(source, entry->key_node->position, error.message);
    if (source->report->findings.count == mistakes && !targets_add(&source->spec->targets, target, &error))
        mistake(source, node->position, error.message);
}

static void read_value(struct source *source, const struct manifest_key *key, const char *path,
                       const char *text, struct position position)
{
    struct error error;
    if (!key->read(&(struct assignment){source->spec, key, path, text, place_of(source, position)}, &error))
        mistake(source, position, text_format("%s: %s", path, error.message));
}

/* A list replaces the one before it. A single value may stand for a list, with commas between its items. */
static void read_list(struct source *source, const struct manifest_key *key, const struct node *node)
{
    manifest_key_clear(source->spec, key);
    bool is_list = node->kind == NODE_LIST;
    size_t count = is_list ? node->children.count : node->kind == NODE_MAP || *node->text;
    for (size_t i = 0; i < count; i++) {
        const struct node *item = is_list ? node->children.items[i] : node;
        if (!key->read) {
            read_target(source, item);
        } else if (is_scalar(source, key->path, item)) {
            string_vec values = text_words(item->text, is_list ? "" : ",");
            vec_each (value, &values)
                read_value(source, key, key->path, text_trim(*value), item->position);
        }
    }
}

static void report_unknown_key(const struct source *source, const char *path, struct position position)
{
    const char *dot = strrchr(path, '.'), *name = dot ? dot + 1 : path;
    string_vec siblings = manifest_keys_under(dot ? text_slice(path, (size_t)(dot - path)) : "");
    const char *hint = suggest_hint(name, &siblings), *elsewhere = manifest_key_elsewhere(name);
    if (elsewhere)
        hint = text_format("; did you mean `%s`?", elsewhere);
    mistake(source, position,
            text_format("unknown key `%s`%s%s", path, hint,
                        *hint || !siblings.count
                            ? ""
                            : text_format("; the keys here are %s", text_join(&siblings, ", "))));
}

static void read_node(struct source *source, const char *path, const struct node *node,
                      struct position key_position)
{
    const struct manifest_key *key = manifest_key_find(path);
    bool is_section = manifest_keys_under(path).count;
    if (is_section && node->kind == NODE_MAP) {
        entry_vec entries = entries_of(source, node);
        vec_each (entry, &entries) {
            if (*entry->key)
                read_node(source, *path ? text_format("%s.%s", path, entry->key) : entry->key, entry->value,
                          entry->key_node->position);
            else
                mistake(source, entry->key_node->position, "a key must be a name");
        }
    } else if (is_section && node->kind == NODE_SCALAR && !*node->text && !node->was_misread_comparison) {
        return; /* All of its keys are commented out. */
    } else if (is_section && !key) {
        string_vec keys = manifest_keys_under(path);
        mistake(source, node->position,
                text_format("%s must be a mapping, with a colon and a space after each key: %s",
                            *path ? text_format("`%s`", path) : "the manifest", text_join(&keys, ", ")));
    } else if (!key) {
        report_unknown_key(source, path, key_position);
    } else if (key->is_list) {
        read_list(source, key, node);
    } else if (is_scalar(source, path, node)) {
        read_value(source, key, path, node->text, node->position);
    }
}

static void read_yaml(struct source *source, const char *path, const char *text, size_t length)
{
    struct yaml_failure failure;
    const struct node *root = yaml_tree_parse(text, length, &failure);
    struct report *report = source->report;
    if (failure.message) {
        mistake(source, failure.position, failure.message);
        source->report =
            report_new_trial(report); /* What was read before it is still searched for the mode. */
    }
    if (root)
        read_node(source, path, root, root->position);
    source->report = report;
}

void manifest_read_text(struct spec *spec, struct report *report, const char *name, const char *text,
                        size_t length)
{
    read_yaml(&(struct source){spec, report, name, text, length, 0}, "", text, length);
}

void manifest_read_file(struct spec *spec, struct report *report, const struct root *root, const char *path)
{
    if (text_equal(path, "/dev/null"))
        return;
    struct stat status;
    size_t length;
    int fd = file_open(root, path, &status);
    const char *text = fd < 0 ? NULL : file_read_descriptor(fd, YAML_MAX_BYTES + 1, &length);
    if (text)
        manifest_read_text(spec, report, path, text, length);
    else
        report_add(check_begin(report, CHECK_MANIFEST), F_MANIFEST_INVALID, "cannot read the manifest %s: %s",
                   path, errno == EINVAL ? "it is not a regular file" : strerror(errno))
            ->fix = "put a readable file there, or correct --manifest or CUDAGATE_MANIFEST";
    if (fd >= 0)
        close(fd);
}

/* Only a list or a mapping is read as YAML, so that `cudnn=>=9` needs no quotes. */
void manifest_read_setting(struct spec *spec, struct report *report, const char *setting)
{
    struct source source = {spec, report, text_format("--set %s", setting), NULL, 0, 0};
    const char *path = text_lower(text_trim(text_until(setting, "="))),
               *value = text_trim(text_after(setting, "="));
    if (!*path)
        mistake(&source, (struct position){0}, "there is no key before the =");
    else if (*value && strchr("[{\"'", *value))
        read_yaml(&source, path, value, strlen(value));
    else
        read_node(&source, path, &(struct node){.text = value}, (struct position){0});
}
