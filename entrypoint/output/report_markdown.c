/* The report for a CI job's summary or a merge request: the verdict, the tables, and then each finding. */
#include "output/formats.h"

#include "output/overview.h"

enum { MAX_NODES_NAMED = 200 };

static void print_paragraph(struct buffer *out, const char *text)
{
    buffer_format(out, "\n%s\n", markdown_text(text));
}

static void print_list(struct buffer *out, string_vec items)
{
    if (items.count)
        buffer_format(out, "\n");
    vec_each (item, &items)
        buffer_format(out, "- %s\n", markdown_text(*item));
}

static void print_table(struct buffer *out, struct table table)
{
    buffer_format(out, "\n");
    table_print_markdown(&table, out);
}

static const char *verdict_text(const struct result *result)
{
    if (result->job_exit_code)
        return text_format("the job exited %d", result->job_exit_code);
    if (result_verdict(result) == VERDICT_PASS)
        return "passed";
    if (result_verdict(result) == VERDICT_WARN)
        return "passed with warnings";

    int exit_code = result_exit_code(result);
    const char *advice = advice_for(result->report, exit_code);
    if (result_stops(result))
        return text_format("failed (exit %d: %s)", exit_code, advice);
    return text_format("failed, but not enforced (would exit %d: %s)", exit_code, advice);
}

static void print_overview(struct buffer *out, const struct result *result)
{
    const struct gate *gate = result->gate;
    print_paragraph(out, overview_facts(gate));

    if (gate->has_host) {
        print_paragraph(out, text_format("Live tests: %s", overview_tests(result->report)));
    } else if (gate->targets.count) {
        print_table(out, overview_targets(gate));

        const char *fleet = overview_fleet(gate, MAX_NODES_NAMED);
        if (fleet)
            print_paragraph(out, text_format("The image %s", fleet));
    } else if (result->options->verb == VERB_IMAGE) {
        print_list(out, overview_envelope(&gate->envelope));
    }
}

static void print_finding(struct buffer *out, const struct finding *finding)
{
    enum severity severity = policy_ruling(finding).severity;
    buffer_format(out, "\n### %s: %s\n", severity_name(severity), catalogue[finding->id].id);

    if (finding->scope.target)
        print_paragraph(out, text_format("%s: %s", finding->scope.target, finding_summary(finding)));
    else
        print_paragraph(out, finding_summary(finding));
    if (severity == SEVERITY_IGNORED)
        return;

    print_list(out, finding_details(finding));
    if (finding->fix)
        buffer_format(out, "\n**Fix:** %s\n", markdown_text(finding->fix));
}

const char *render_markdown(const struct result *result)
{
    struct buffer out = {0};
    buffer_format(&out, "## cudagate: %s\n", markdown_text(verdict_text(result)));

    if (result->gate)
        print_overview(&out, result);
    if (result->report->nodes.count)
        print_table(&out, overview_nodes(result->report));

    finding_vec findings = findings_by_importance(result->report);
    vec_each (finding, &findings)
        print_finding(&out, *finding);
    return buffer_text(&out);
}
