/* The result in Prometheus' text format, as node_exporter's textfile collector and the Pushgateway take it.
 * Every metric is a gauge. docs/operations.md lists them. */
#include "output/output.h"

#include "base/escape.h"
#include "release.h"
#include "request/values.h"

#include <ctype.h>
#include <time.h>

/* The labels that cudagate or Prometheus itself puts on a sample. */
static const char reserved_labels[] = "check gpu id le mode quantile severity status verdict version";

struct page {
    struct buffer out;
    const char *user_labels; /* each as ,name="value" */
    const char *metric;      /* the one that got the last sample */
};

/* With a comma before it. Of the unprintable characters, the format has an escape only for the newline. */
static const char *label(const char *name, const char *value)
{
    string_vec lines = text_split(value, "\n");
    vec_each (line, &lines) {
        *line = text_replace(escape_printable(*line), "\\", "\\\\");
        *line = text_replace(*line, "\"", "\\\"");
    }
    return text_format(",%s=\"%s\"", name, text_join(&lines, "\\n"));
}

/* "app.kubernetes.io/name" becomes app_kubernetes_io_name, and "costCentre" cost_centre. */
static const char *snake_case(const char *name)
{
    struct buffer out = {0};

    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        if (out.length && islower(c[-1]) && isupper(*c))
            buffer_format(&out, "_");
        buffer_format(&out, "%c", isalnum(*c) ? tolower(*c) : '_');
    }
    return buffer_text(&out);
}

static const char *user_labels(const label_vec *labels)
{
    string_vec names = text_words(reserved_labels, " ");
    struct buffer out = {0};

    vec_each (each, labels) {
        const char *name = snake_case(each->name);
        while (!isalpha((unsigned char)*name) || strings_contain(&names, name))
            name = text_format("label_%s", name);

        vec_push(&names, name);
        buffer_format(&out, "%s", label(name, each->value));
    }
    return buffer_text(&out);
}

/* The samples of one metric must follow each other. */
static void add_sample(struct page *page, const char *name, const char *own_labels, double value,
                       const char *help)
{
    if (!text_equal(page->metric, name))
        buffer_format(&page->out, "# HELP cudagate_%s %s\n# TYPE cudagate_%s gauge\n", name, help, name);
    page->metric = name;

    const char *labels = text_format("%s%s", own_labels, page->user_labels);
    if (*labels)
        labels = text_format("{%s}", labels + strlen(","));
    buffer_format(&page->out, "cudagate_%s%s %.15g\n", name, labels, value);
}

static const char *two_labels(const char *name, const char *value, const char *other, const char *its_value)
{
    return text_format("%s%s", label(name, value), label(other, its_value));
}

static void add_verdict(struct page *page, const struct result *result)
{
    add_sample(page, "info",
               two_labels("version", CUDAGATE_VERSION, "mode", mode_name(result->report->spec->mode)), 1,
               "The version of cudagate, and its mode.");
    for (enum verdict verdict = VERDICT_PASS; verdict <= VERDICT_FAIL; verdict++)
        add_sample(page, "verdict", label("verdict", verdict_name(verdict)),
                   verdict == result_verdict(result),
                   "1 for the verdict that was reached, whether or not it was enforced.");

    add_sample(page, "exit_code", "", result_exit_code(result),
               "The exit code of the verdict, whether or not it was enforced.");
    add_sample(page, "stopped", "", result_stops(result), "1 if the gate exited with that code.");
    add_sample(page, "duration_seconds", "", result->seconds, "How long the checks took.");
}

static void add_findings_and_checks(struct page *page, const struct report *report)
{
    int counts[FINDING_COUNT][SEVERITY_IGNORED + 1] = {0};
    vec_each (finding, &report->findings)
        counts[(*finding)->id][policy_ruling(*finding).severity]++;

    for (enum finding_id id = 0; id < FINDING_COUNT; id++)
        for (enum severity severity = SEVERITY_ERROR; severity <= SEVERITY_IGNORED; severity++)
            if (counts[id][severity])
                add_sample(page, "findings",
                           two_labels("id", catalogue[id].id, "severity", severity_name(severity)),
                           counts[id][severity], "How many findings have this id and severity.");

    for (enum check check = 0; check < CHECK_COUNT; check++) {
        const char *status = check_status_name(check_status(report, check));
        add_sample(page, "check", two_labels("check", check_name(check), "status", status), 1,
                   "1 for the status of each check.");
    }
}

/* By convention a name ends with its unit, and only a histogram's ends with "count". */
static const char *metric_name_of(const struct measurement *measurement)
{
    const char *name = snake_case(measurement->name);
    const char *unit = snake_case(measurement->unit);

    if (!*unit || text_equal(unit, "count") || text_ends_with(name, unit))
        return name;
    return text_format("%s_%s", name, unit);
}

static void add_measurements(struct page *page, const struct report *report)
{
    string_vec names = {0};
    vec_each (each, &report->measurements)
        strings_add_once(&names, each->name);

    vec_each (name, &names) {
        vec_each (each, &report->measurements) {
            if (!text_equal(each->name, *name))
                continue;

            const char *gpu = each->gpu == NO_GPU ? "" : label("gpu", text_format("%d", each->gpu));
            add_sample(page, metric_name_of(each), gpu, each->value,
                       text_format("The report's measurement %s.", *name));
        }
    }
}

const char *render_metrics(const struct result *result)
{
    struct page page = {.user_labels = user_labels(&result->report->spec->labels)};

    add_sample(&page, "finished", "", !result->is_placeholder,
               "0 while the checks run, and if the gate was ended before its verdict.");
    add_sample(&page, "timestamp_seconds", "", (double)time(NULL), "When this was written, in Unix time.");
    if (!result->is_placeholder) {
        add_verdict(&page, result);
        add_findings_and_checks(&page, result->report);
        add_measurements(&page, result->report);
    }
    return buffer_text(&page.out);
}
