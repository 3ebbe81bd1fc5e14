/* Walks the YAML tree, and gives each value to the key that its path names. A setting enters the same walk
 * further down. So `gpus: {count: 8}` and `--set gpus.count=8` both end in read_node(source, "gpus.count",
 * 8). */
#include "request/manifest.h"

#include "base/quantity.h"
#include "base/user_file.h"
#include "base/yaml_tree.h"
#include "request/manifest_keys.h"
#include "request/values.h"

#include <errno.h>
#include <strings.h>
#include <sys/param.h>

enum {
    MAX_KEYS = 256, /* No section has that many, so a mapping that does has its mistakes among them. */
    MAX_MISTAKES = 10,
    MAX_LINE_SHOWN = 200,
};

/* A manifest beyond the parser's limit is refused, and this much of it is still searched for its mode. */
#define MAX_BYTES_SEARCHED (8 * MIB)

struct source {
    struct spec *spec;
    struct scope scope;
    const char *name;
    const char *text; /* NULL for a setting, which has no lines */
    bool forgives_unknown_ids;

    int merge_depth;
    size_t mistakes;
};

struct entry {
    const char *key; /* in lower case */
    const struct yaml_node *key_node;
    const struct yaml_node *value;
    bool is_contradicted; /* The key comes again with another value, so neither counts. */
};

typedef VEC(struct entry) entry_vec;

static const struct position nowhere = {0};

static const char *place_of(const struct source *source, struct position position)
{
    if (!source->text || !position.line)
        return source->name;
    return text_format("%s:%zu", source->name, position.line);
}

static void show_line(struct finding *finding, const struct source *source, struct position position)
{
    const char *line = yaml_line(source->text, position.line);
    if (!*line || strlen(line) > MAX_LINE_SHOWN)
        return;

    finding_note(finding, "| %s", text_replace(line, "\t", " "));
    finding_note(finding, "| %*s", (int)position.column, "^");
}

static void mistake(struct source *source, struct position position, const char *message)
{
    source->mistakes++;
    if (source->mistakes > MAX_MISTAKES)
        return;

    struct finding *finding =
        report_add(source->scope, F_MANIFEST_INVALID, "%s: %s", place_of(source, position), message);
    if (source->text && position.line)
        show_line(finding, source, position);
}

static bool is_null(const struct yaml_node *node)
{
    return node->kind == KIND_SCALAR && !*node->text;
}

static bool expect_scalar(struct source *source, const char *path, const struct yaml_node *node)
{
    static const char *const problems[] = {
        [KIND_SCALAR] = "has no value",
        [KIND_LIST] = "takes one value, not a list",
        [KIND_MAP] = "takes one value, not a mapping",
    };

    if (!*node->text)
        mistake(source, node->position, text_format("`%s` %s", path, problems[node->kind]));
    return *node->text;
}

static struct entry *find_entry(const entry_vec *entries, const char *key)
{
    vec_each (entry, entries)
        if (text_equal(entry->key, key))
            return entry;
    return NULL;
}

/* The items of a list, or else the node alone. */
static yaml_node_vec items_of(const struct yaml_node *node)
{
    if (node->kind == KIND_LIST)
        return node->children;

    yaml_node_vec alone = {0};
    vec_push(&alone, node);
    return alone;
}

static entry_vec entries_of(struct source *source, const struct yaml_node *map);

/* Adds what the mappings of a `<<` have, and ENTRIES do not. */
static void merge_into(struct source *source, entry_vec *entries, const struct yaml_node *merged)
{
    yaml_node_vec maps = items_of(merged);

    vec_each (map, &maps) {
        if ((*map)->kind != KIND_MAP || source->merge_depth >= YAML_MAX_DEPTH) {
            mistake(source, (*map)->position, "`<<` merges only mappings, at most 16 deep");
            continue;
        }

        source->merge_depth++;
        entry_vec inherited = entries_of(source, *map);
        source->merge_depth--;

        vec_each (entry, &inherited)
            if (!find_entry(entries, entry->key))
                vec_push(entries, *entry);
    }
}

static entry_vec entries_of(struct source *source, const struct yaml_node *map)
{
    entry_vec entries = {0};
    yaml_node_vec merges = {0};

    for (size_t i = 0; i + 1 < map->children.count && entries.count < MAX_KEYS; i += 2) {
        const struct yaml_node *key_node = map->children.items[i];
        struct entry entry = {
            .key = text_lower(key_node->text), .key_node = key_node, .value = map->children.items[i + 1]};
        struct entry *earlier = find_entry(&entries, entry.key);

        if (earlier) {
            earlier->is_contradicted |= !text_equal(earlier->value->text, entry.value->text);
            mistake(source, key_node->position,
                    text_format("duplicate key `%s`; it is also on line %zu", entry.key,
                                earlier->key_node->position.line));
        } else if (text_equal(entry.key, "<<")) {
            vec_push(&merges, entry.value);
        } else {
            vec_push(&entries, entry);
        }
    }

    vec_each (merged, &merges)
        merge_into(source, &entries, *merged);
    return entries;
}

static void read_target(struct source *source, const struct yaml_node *node)
{
    if (node->kind != KIND_MAP) {
        mistake(source, node->position, "a target is a mapping, such as {driver: 535.183.01, gpu: A100}");
        return;
    }

    struct target target = {0};
    struct error error;
    size_t earlier_mistakes = source->mistakes;
    entry_vec entries = entries_of(source, node);
    vec_each (entry, &entries) {
        if (!expect_scalar(source, entry->key, entry->value))
            continue;
        if (!target_set(&target, entry->key, entry->value->text, &error))
            mistake(source, entry->key_node->position, error.message);
    }

    if (source->mistakes == earlier_mistakes && !targets_add(&source->spec->targets, target, &error))
        mistake(source, node->position, error.message);
}

static void read_value(struct source *source, const struct manifest_key *key, const char *path,
                       const char *text, struct position position)
{
    struct assignment assignment = {
        .spec = source->spec,
        .path = path,
        .text = text,
        .place = place_of(source, position),
        .forgiving_scope = source->forgives_unknown_ids ? &source->scope : NULL,
    };

    struct error error;
    if (!manifest_key_read(key, assignment, &error))
        mistake(source, position, text_format("%s: %s", path, error.message));
}

/* A single value may stand for a list, with commas between its items. */
static void read_list(struct source *source, const struct manifest_key *key, const struct yaml_node *node)
{
    manifest_list_reset(source->spec, key, !is_null(node));
    if (is_null(node))
        return;

    size_t earlier_mistakes = source->mistakes;
    const char *separators = node->kind == KIND_LIST ? "" : ",";
    yaml_node_vec items = items_of(node);
    vec_each (each, &items) {
        const struct yaml_node *item = *each;
        if (key->shape == KEY_TARGETS) {
            read_target(source, item);
        } else if (expect_scalar(source, key->path, item)) {
            string_vec values = text_words(item->text, separators);
            vec_each (value, &values)
                read_value(source, key, key->path, text_trim(*value), item->position);
        }
    }

    /* A mistyped `enforce` must not excuse its own mistake. */
    if (source->mistakes > earlier_mistakes)
        manifest_list_reset(source->spec, key, false);
}

static void report_not_a_mapping(struct source *source, const char *path, const struct yaml_node *node)
{
    const char *subject = *path ? text_format("`%s`", path) : "the manifest";
    const char *message =
        text_format("%s must be a mapping, with a colon and a space after each key", subject);

    string_vec keys = manifest_keys_under(path);
    if (keys.count)
        message = text_format("%s: %s", message, text_join(&keys, ", "));
    mistake(source, node->position, message);
}

/* The path of the key NAME in SECTION. Only a label keeps its letter case. */
static const char *path_of(const char *section, const char *name)
{
    const char *path = *section ? text_format("%s.%s", section, name) : name;
    const char *lower = text_lower(path);

    if (text_starts_with(lower, "labels."))
        return text_format("labels.%s", text_after(path, "."));
    return lower;
}

static void read_node(struct source *source, const char *path, const struct yaml_node *node,
                      struct position key_position);

static void read_section(struct source *source, const char *path, const struct yaml_node *map)
{
    entry_vec entries = entries_of(source, map);

    vec_each (entry, &entries) {
        const struct yaml_node *key = entry->key_node;
        if (!*entry->key)
            mistake(source, key->position, "a key must be a name");
        else if (!entry->is_contradicted)
            read_node(source, path_of(path, key->text), entry->value, key->position);
    }
}

static void read_node(struct source *source, const char *path, const struct yaml_node *node,
                      struct position key_position)
{
    const struct manifest_key *key = manifest_key_find(path);
    bool is_section = manifest_is_section(path);
    if (is_section && is_null(node))
        return; /* All of its keys are commented out. */

    if (is_section && node->kind == KIND_MAP)
        read_section(source, path, node);
    else if (is_section && !key)
        report_not_a_mapping(source, path, node);
    else if (!key)
        mistake(source, key_position, text_format("unknown key `%s`%s", path, manifest_key_hint(path)));
    else if (key->shape != KEY_SCALAR)
        read_list(source, key, node);
    else if (expect_scalar(source, path, node))
        read_value(source, key, path, node->text, node->position);
}

/* Returns false if TEXT is not valid YAML. Then none of it counts. */
static bool read_yaml(struct source *source, const char *path, const char *text, size_t length)
{
    struct yaml_document document = yaml_parse(text, length);

    if (document.mistake)
        mistake(source, document.mistake_position, document.mistake);
    if (document.root)
        read_node(source, path, document.root, document.root->position);
    return !document.mistake;
}

/* A slip in the YAML must not stop a job in `warn` mode. If several lines give a mode, the strictest counts.
 */
static enum mode mode_of_invalid_yaml(const char *text)
{
    static const char key[] = "mode:";
    enum mode strictest = MODE_OFF;
    bool is_given = false;

    for (const char *line = text; *line; line += strspn(line, "\r\n")) {
        if (strncasecmp(line, key, strlen(key)) == 0) {
            enum mode mode = MODE_ENFORCE;
            string_vec words = text_words(text_until(line + strlen(key), "#\r\n"), " \t\"'");
            (void)mode_parse(text_join(&words, " "), &mode, &(struct error){0});
            strictest = MIN(strictest, mode);
            is_given = true;
        }
        line += strcspn(line, "\r\n");
    }
    return is_given ? strictest : MODE_ENFORCE;
}

static struct source source_new(struct spec *spec, struct report *report, const char *name)
{
    return (struct source){.spec = spec, .scope = check_begin(report, CHECK_MANIFEST), .name = name};
}

void manifest_read_text(struct spec *spec, struct report *report, const char *name, const char *text,
                        size_t length)
{
    struct source source = source_new(spec, report, name);
    source.text = text;

    /* Text that was pasted from a web page has no-break spaces. */
    if (strlen(text) == length) {
        source.text = text_replace(text, NO_BREAK_SPACE, " ");
        length = strlen(source.text);
    }

    if (!read_yaml(&source, "", source.text, length))
        spec->mode = mode_of_invalid_yaml(source.text);
}

void manifest_read_file(struct spec *spec, struct report *report, const struct root *root, const char *path)
{
    if (text_equal(path, "/dev/null"))
        return;

    size_t length = 0;
    char *bytes = file_read(root, path, MAX_BYTES_SEARCHED, &length);
    const char *text = user_text_read(user_text_of(bytes, length), MAX_BYTES_SEARCHED, &length);
    if (text) {
        manifest_read_text(spec, report, path, text, length);
        return;
    }

    const char *why = errno == EINVAL ? "it is not a regular file" : strerror(errno);
    struct finding *finding = report_add(check_begin(report, CHECK_MANIFEST), F_MANIFEST_INVALID,
                                         "cannot read the manifest %s: %s", path, why);
    finding_fix(finding, "put a readable file there, or correct --manifest or CUDAGATE_MANIFEST");
}

/* Only a list, a mapping or a quoted value is read as YAML, so that `cudnn=>=9` needs no quotes. */
static void read_setting(struct source *source, const char *setting)
{
    const char *path = path_of("", text_trim(text_until(setting, "=")));
    const char *value = text_after(setting, "=");
    if (!value || !*path) {
        mistake(source, nowhere, value ? "there is no key before the =" : "it is not KEY=VALUE");
        return;
    }

    value = text_trim(value);
    if (*value && strchr("[{\"'", *value))
        (void)read_yaml(source, path, value, strlen(value));
    else
        read_node(source, path, &(struct yaml_node){.text = value}, nowhere);
}

void manifest_read_setting(struct spec *spec, struct report *report, const char *setting)
{
    struct source source = source_new(spec, report, text_format("--set %s", setting));
    read_setting(&source, setting);
}

void manifest_read_shared_setting(struct spec *spec, struct report *report, const char *setting)
{
    struct source source = source_new(spec, report, text_format("CUDAGATE_SET's %s", setting));
    source.forgives_unknown_ids = true;
    read_setting(&source, setting);
}
