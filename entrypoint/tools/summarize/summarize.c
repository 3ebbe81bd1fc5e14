#include "tools/summarize/summarize.h"

#include "tools/tools.h"

enum { MAX_NAMES_SHOWN = 20 };

/* The matrix has a row for each report of `image`, and a column for each target that any of them has. The
 * targets' names are long, so the columns are numbered:
 *
 *   KIND  TARGET                 NODES        IMAGE   VERDICT  1        2     FAILS ON
 *   1     Tesla T4 on 550.90.07  120          speech  pass     pass     pass  0 of 500 nodes
 *   2     H100 on 580.65.06      380          vision  fail 91  fail 91  pass  120 of 500 nodes: gpu-1, ... */

static const char *cell_text(const json_t *cell)
{
    if (has_verdict(cell, "fail"))
        return text_format("fail %d", json_get_int(cell, "exit_code"));
    return text_or(json_get_text(cell, "verdict"), "-");
}

static const char *nodes_text(const json_t *row)
{
    int node_count = json_get_int(row, "nodes");
    int failing_count = json_get_int(row, "failing_nodes");
    if (!node_count)
        return "-";

    const char *share = text_format("%d of %s", failing_count, text_count((size_t)node_count, "node"));
    if (!failing_count)
        return share;

    string_vec named = json_get_texts(row, "first_failing_nodes");
    const char *ellipsis = failing_count > MAX_FAILING_NODES_NAMED ? ", ..." : "";
    return text_format("%s: %s%s", share, text_join(&named, ", "), ellipsis);
}

static void outline_matrix(struct outline *outline, const json_t *images, json_t *kinds)
{
    struct table legend = {0};
    struct table matrix = {0};
    table_add(&legend, STYLE_BOLD, "KIND", "TARGET", "NODES", NULL);
    table_add(&matrix, STYLE_BOLD, "IMAGE", "VERDICT", NULL);

    const char *kind;
    json_t *nodes;
    json_object_foreach (kinds, kind, nodes) {
        int node_count = (int)json_integer_value(nodes);
        const char *number = text_format("%zu", legend.rows.count);
        table_add(&legend, STYLE_PLAIN, number, kind, node_count ? text_format("%d", node_count) : "-", NULL);
        table_extend(&matrix, number);
    }
    table_extend(&matrix, "FAILS ON");

    json_each (row, images) {
        table_add(&matrix, STYLE_PLAIN, json_get_text(row, "name"), cell_text(row), NULL);
        json_object_foreach (kinds, kind, nodes)
            table_extend(&matrix, cell_text(json_object_get(json_object_get(row, "targets"), kind)));
        table_extend(&matrix, nodes_text(row));
    }

    if (json_object_size(kinds))
        outline_add(outline, HEADING, "Kinds of node");
    outline_table(outline, legend);
    if (json_array_size(images))
        outline_add(outline, HEADING, "Images");
    outline_table(outline, matrix);
}

/* "nodes: gpu-7 (12), gpu-9 (3) and 40 more" */
static void outline_tally(struct outline *outline, const char *title, const json_t *tally)
{
    string_vec names = {0};
    const char *rest = "";
    json_each (entry, tally) {
        int count = json_get_int(entry, "reports");
        if (json_get_text(entry, "name"))
            vec_push(&names, text_format("%s (%d)", json_get_text(entry, "name"), count));
        else
            rest = text_format("; names not kept: %d", count);
    }

    if (json_array_size(tally))
        outline_add(outline, ITEM, "%s: %s%s", title, list_of_first(&names, MAX_NAMES_SHOWN), rest);
}

static const char *count_text(const json_t *object, const char *key, const char *noun)
{
    return text_count((size_t)json_get_int(object, key), noun);
}

static void outline_finding(struct outline *outline, const json_t *row)
{
    const json_t *nodes = json_object_get(row, "nodes");
    const json_t *images = json_object_get(row, "images");

    const char *extent = count_text(row, "reports", "report");
    size_t count = json_array_size(nodes);
    bool has_every_name = json_get_text(json_array_get(nodes, count - 1), "name");
    if (count)
        extent =
            text_format("%s, on %s%s", extent, has_every_name ? "" : "at least ", text_count(count, "node"));
    outline_add(outline, HEADING, "%s[%s], exit code %d: %s", json_get_text(row, "severity"),
                json_get_text(row, "id"), json_get_int(row, "exit_code"), extent);

    outline_add(outline, ITEM, "for example: %s", json_get_text(row, "example"));
    outline_tally(outline, "images", images);
    outline_tally(outline, "nodes", nodes);

    const char *label;
    json_t *values;
    json_object_foreach (json_object_get(row, "labels"), label, values)
        if (!json_array_size(images) || !text_equal(label, "image"))
            outline_tally(outline, label, values);
}

static const char *render_for_people(const struct summary *summary, const struct report_finder *finder,
                                     enum format format)
{
    const json_t *counts = summary->document;
    int after_job = json_get_int(counts, "after_job");
    int failed = json_get_int(counts, "failed");
    int stopped = json_get_int(counts, "stopped");
    struct outline outline = {.format = format};

    outline_add(&outline, PARAGRAPH, "%s: %d passed, %d passed with warnings, %d failed.",
                text_count(finder->found_count - (size_t)after_job, "run"), json_get_int(counts, "passed"),
                json_get_int(counts, "warned"), failed);
    outline_add(&outline, PARAGRAPH, "The gate stopped %d. Enforcing every error would stop %d more.",
                stopped, failed - stopped);
    if (after_job)
        outline_add(&outline, PARAGRAPH, "Also counted: %s on why a supervised job failed.",
                    count_text(counts, "after_job", "report"));
    if (finder->unreadable_count)
        outline_add(&outline, PARAGRAPH, "Not counted: %s that could not be read, the first at %s:%zu.",
                    count_text(counts, "unreadable", "report"), finder->unreadable_path,
                    finder->unreadable_line);

    outline_matrix(&outline, json_object_get(counts, "images"), summary->kinds);
    if (json_get_int(counts, "images_left_out"))
        outline_add(&outline, PARAGRAPH, "Left out: %s, past the limit of %d images or %d kinds.",
                    count_text(counts, "images_left_out", "image"), MAX_IMAGES, MAX_KINDS);

    json_each (row, json_object_get(counts, "findings"))
        outline_finding(&outline, row);
    return buffer_text(&outline.text);
}

static bool read_reports(struct report_finder *finder, char *const *files, struct error *error)
{
    static char *const only_stdin[] = {"-", NULL};

    for (char *const *file = files[0] ? files : only_stdin; *file; file++)
        if (!report_finder_read(finder, *file, error))
            return false;
    return finder->found_count || report_finder_explain_none(finder, "the input", error);
}

const char *summarize_command(const struct options *options, struct error *error)
{
    json_auto_t *document = summary_document_new();
    json_auto_t *kinds = json_object();
    struct summary summary = {.document = document, .kinds = kinds};
    struct report_finder finder = {.take_report = summary_add, .context = &summary};
    if (!read_reports(&finder, options->command, error))
        return NULL;

    summary_finish(document);
    json_put_integer(document, "unreadable", (json_int_t)finder.unreadable_count);
    if (options->format == FORMAT_JSON)
        return json_render(document, JSON_INDENT(2));
    return render_for_people(&summary, &finder, options->format);
}
