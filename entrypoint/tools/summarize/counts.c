/* Until summary_finish, the findings are an object with keys such as "error no-device-code", and each tally
 * of nodes, images or a label's values is an object such as {"gpu-7": 12, "gpu-9": 3}. */
#include "tools/summarize/summarize.h"

#include "base/escape.h"

#include <stdlib.h>

enum { MAX_FINDINGS = 1000, MAX_LABELS = 32, MAX_NAMES_IN_A_TALLY = 10000, MAX_NAMES = 100000 };
enum { MAX_NAME_LENGTH = 256, MAX_EXAMPLE_LENGTH = 1000 };

/* What a tally counts the names under that it has no room for. */
static const char unnamed[] = "";

json_t *summary_document_new(void)
{
    static const char *const counts[] = {"reports", "passed",    "warned",     "failed",
                                         "stopped", "after_job", "unreadable", "images_left_out"};

    json_t *document = json_object();
    array_each (count, counts)
        json_put_integer(document, *count, 0);
    json_put(document, "findings", json_object());
    json_put(document, "images", json_array());
    return document;
}

static void increment(json_t *object, const char *key)
{
    json_put_integer(object, key, json_get_int(object, key) + 1);
}

/* Findings. */

static bool fits(const char *name)
{
    return name && strlen(name) <= MAX_NAME_LENGTH;
}

static void tally_add(struct summary *summary, json_t *tally, const char *name)
{
    if (!json_object_get(tally, name)) {
        if (fits(name) && json_object_size(tally) < MAX_NAMES_IN_A_TALLY && summary->name_count < MAX_NAMES)
            summary->name_count++;
        else
            name = unnamed;
    }
    increment(tally, name);
}

/* The id is taken as text, since a later release may have written the report. NULL if there is no room. */
static json_t *row_for(json_t *rows, const json_t *finding)
{
    const char *id = json_get_text(finding, "id");
    const char *severity = json_get_text(finding, "severity");
    if (!fits(id) || !fits(severity))
        return NULL;

    const char *key = text_format("%s %s", severity, id);
    if (!json_object_get(rows, key) && json_object_size(rows) < MAX_FINDINGS) {
        const char *example =
            text_format("%.*s", MAX_EXAMPLE_LENGTH, text_or(json_get_text(finding, "summary"), ""));
        json_put(rows, key,
                 json_pack("{s:s, s:s, s:i, s:i, s:o, s:{}, s:{}, s:{}}", "id", id, "severity", severity,
                           "exit_code", json_get_int(finding, "exit_code"), "reports", 0, "example",
                           json_of_text(example), "nodes", "images", "labels"));
    }
    return json_object_get(rows, key);
}

static void count_labels(struct summary *summary, json_t *tallies, json_t *labels)
{
    const char *name;
    json_t *value;
    json_object_foreach (labels, name, value) {
        bool has_room = fits(name) && json_object_size(tallies) < MAX_LABELS;
        if (!json_object_get(tallies, name) && has_room && !text_equal(name, "node"))
            json_put(tallies, name, json_object());
        if (json_object_get(tallies, name))
            tally_add(summary, json_object_get(tallies, name), json_string_value(value));
    }
}

/* The machine that judged an image has no part in the verdict. A target that stands for no nodes is counted
 * under its own name. */
static string_vec nodes_of(const json_t *report, const json_t *finding, const char *image)
{
    const char *label = json_get_text(json_object_get(report, "labels"), "node");
    const char *name =
        image ? json_get_text(finding, "target") : text_or(label, json_get_text(report, "hostname"));
    string_vec nodes = {0};

    json_each (target, json_object_get(report, "targets"))
        if (name && text_equal(json_get_text(target, "name"), name))
            nodes = json_get_texts(target, "nodes");
    if (!nodes.count && name)
        vec_push(&nodes, name);
    return nodes;
}

/* A report with several findings of one row counts once for the row, and once for each of their nodes. */
static bool is_first_time(json_t *seen, const json_t *row, const char *node)
{
    const char *key = text_format("%p %s", (const void *)row, node);
    bool is_first = !json_object_get(seen, key);

    if (!*node || json_object_size(seen) < MAX_NAMES)
        json_put(seen, key, json_true());
    return is_first;
}

/* IMAGE is the name of the image that the report judges, or NULL if it is a node's report. */
static void count_findings(struct summary *summary, const json_t *report, const char *image)
{
    json_auto_t *seen = json_object();

    json_each (finding, json_object_get(report, "findings")) {
        json_t *row = row_for(json_object_get(summary->document, "findings"), finding);
        if (!row)
            continue;

        if (is_first_time(seen, row, unnamed)) {
            increment(row, "reports");
            count_labels(summary, json_object_get(row, "labels"), json_object_get(report, "labels"));
            if (image)
                tally_add(summary, json_object_get(row, "images"), image);
        }

        struct arena_mark scratch = arena_mark();
        string_vec nodes = nodes_of(report, finding, image);
        vec_each (node, &nodes)
            if (is_first_time(seen, row, *node))
                tally_add(summary, json_object_get(row, "nodes"), *node);
        arena_release_to(scratch);
    }
}

/* Images against kinds of node. */

/* JUDGED is a report or one of its targets. */
static json_t *verdict_of(const json_t *judged)
{
    return json_pack("{s:s?, s:i}", "verdict", json_get_text(judged, "verdict"), "exit_code",
                     json_get_int(judged, "exit_code"));
}

static void add_image(struct summary *summary, const json_t *report, const char *image)
{
    json_t *images = json_object_get(summary->document, "images");
    if (json_array_size(images) == MAX_IMAGES || json_object_size(summary->kinds) >= MAX_KINDS) {
        increment(summary->document, "images_left_out");
        return;
    }

    json_auto_t *by_node = report_targets_by_node(report);
    json_t *row = json_pack("{s:s, s:{}, s:i, s:i, s:[]}", "name", image, "targets", "nodes",
                            (int)json_object_size(by_node), "failing_nodes", 0, "first_failing_nodes");
    (void)json_object_update_new(row, verdict_of(report));

    json_each (target, json_object_get(report, "targets")) {
        const char *kind = json_get_text(target, "name");
        json_put(json_object_get(row, "targets"), kind, verdict_of(target));
        json_put_integer(summary->kinds, kind, (json_int_t)json_array_size(json_object_get(target, "nodes")));
    }

    const char *node;
    json_t *target;
    json_object_foreach (by_node, node, target) {
        if (!has_verdict(target, "fail"))
            continue;
        if (json_get_int(row, "failing_nodes") < MAX_FAILING_NODES_NAMED)
            json_push(json_object_get(row, "first_failing_nodes"), json_string(node));
        increment(row, "failing_nodes");
    }
    json_push(images, row);
}

/* One report. */

/* Release 1.0.0 has no `stopped`, and enforced every error unless its mode was `warn`. */
static bool was_stopped(const json_t *report)
{
    const json_t *stopped = json_object_get(report, "stopped");
    if (stopped)
        return json_is_true(stopped);
    return text_equal(json_get_text(report, "mode"), "enforce");
}

static void count_verdict(json_t *counts, const json_t *report)
{
    increment(counts, "reports");

    if (json_is_true(json_object_get(report, "after_job"))) {
        increment(counts, "after_job"); /* What --supervise said of a job is no verdict of the gate. */
    } else if (has_verdict(report, "pass")) {
        increment(counts, "passed");
    } else if (has_verdict(report, "warn")) {
        increment(counts, "warned");
    } else {
        increment(counts, "failed");
        if (was_stopped(report))
            increment(counts, "stopped");
    }
}

/* Only `image` gives an envelope or targets, and only an archive gives a name that is no label. */
static bool is_of_an_image(const json_t *report)
{
    const char *name = json_get_text(report, "image");
    bool is_of_an_archive =
        name && !text_equal(name, json_get_text(json_object_get(report, "labels"), "image"));

    return is_of_an_archive || json_object_get(report, "envelope") ||
           json_array_size(json_object_get(report, "targets"));
}

void summary_add(void *context, json_t *report, const char *place)
{
    struct summary *summary = context;
    const char *image = NULL;

    if (is_of_an_image(report)) {
        const char *file =
            text_ends_with(place, ":1") ? text_slice(place, strlen(place) - strlen(":1")) : place;
        image = text_or(report_image_name(report), escape_utf8(file));
        add_image(summary, report, image);
    }
    count_verdict(summary->document, report);
    count_findings(summary, report, image);
}

/* The final form. */

static int importance(const json_t *row)
{
    const char *severity = json_get_text(row, "severity");
    if (text_equal(severity, "error"))
        return 2;
    return text_equal(severity, "warning");
}

/* Of two findings, or of two entries of a tally, where the names that were not kept come last. */
static int compare_rows(const void *first, const void *second)
{
    const json_t *a = *(json_t *const *)first;
    const json_t *b = *(json_t *const *)second;
    const char *name_of_a = text_or(json_get_text(a, "id"), json_get_text(a, "name"));
    const char *name_of_b = text_or(json_get_text(b, "id"), json_get_text(b, "name"));

    if (!name_of_a || !name_of_b)
        return !name_of_a - !name_of_b;
    if (importance(a) != importance(b))
        return importance(b) - importance(a);
    if (json_get_int(a, "reports") != json_get_int(b, "reports"))
        return json_get_int(b, "reports") - json_get_int(a, "reports");
    return strverscmp(name_of_a, name_of_b);
}

/* Replaces the tally or the findings under KEY with a sorted list. */
static void make_list(json_t *parent, const char *key)
{
    VEC(json_t *) rows = {0};
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(parent, key), name, value) {
        if (json_is_object(value))
            vec_push(&rows, json_incref(value));
        else
            vec_push(&rows, json_pack("{s:s?, s:O}", "name", *name ? name : NULL, "reports", value));
    }
    if (rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, compare_rows);

    json_t *list = json_array();
    vec_each (row, &rows)
        json_push(list, *row);
    json_put(parent, key, list);
}

void summary_finish(json_t *document)
{
    make_list(document, "findings");

    json_each (row, json_object_get(document, "findings")) {
        make_list(row, "nodes");
        make_list(row, "images");

        json_t *labels = json_object_get(row, "labels");
        const char *name;
        json_t *tally;
        json_object_foreach (labels, name, tally)
            make_list(labels, name);
    }
}
