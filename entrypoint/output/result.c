#include "output/output.h"

#include "base/escape.h"

#include <stdlib.h>
#include <unistd.h>

bool has_job(const struct options *options)
{
    return options->verb == VERB_RUN && options->command[0];
}

bool lacks_its_job(const struct options *options)
{
    return options->verb == VERB_RUN && !options->command[0];
}

bool result_stops(const struct result *result)
{
    return lacks_its_job(result->options) || report_stops_job(result->report);
}

int result_exit_code(const struct result *result)
{
    if (result->job_exit_code)
        return result->job_exit_code;
    return report_exit_code(result->report, NULL);
}

enum verdict result_verdict(const struct result *result)
{
    if (result->job_exit_code)
        return VERDICT_FAIL;
    return report_verdict(result->report, NULL);
}

int output_stream(const struct options *options)
{
    if (options->verb == VERB_RUN || options->verb == VERB_INIT)
        return STDERR_FILENO;
    return STDOUT_FILENO;
}

struct outline outline_for(const struct result *result)
{
    bool refuses_colour = *text_or(getenv("NO_COLOR"), "") || text_equal(getenv("TERM"), "dumb");
    return (struct outline){.has_colour = !refuses_colour && isatty(output_stream(result->options))};
}

const char *node_name(const struct report *report)
{
    return text_or(spec_label(report->spec, "node"), host_name());
}

const char *image_name(const struct report *report)
{
    return text_or(report->spec->image_name, spec_label(report->spec, "image"));
}

const char *advice_for(const struct report *report, int exit_code)
{
    if (exit_code_class(exit_code) == EXIT_CLASS_NODE)
        return text_format("%s, %s", exit_code_advice(exit_code), node_name(report));
    return exit_code_advice(exit_code);
}

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {
        [SEVERITY_ERROR] = "error",
        [SEVERITY_WARNING] = "warning",
        [SEVERITY_IGNORED] = "ignored",
    };
    return names[severity];
}

finding_vec findings_by_importance(const struct report *report)
{
    const struct finding *cause = report_cause(report, NULL);
    finding_vec sorted = {0};

    vec_each (finding, &report->findings)
        if (*finding == cause)
            vec_push(&sorted, *finding);

    for (enum severity severity = SEVERITY_ERROR; severity <= SEVERITY_IGNORED; severity++)
        vec_each (finding, &report->findings)
            if (*finding != cause && policy_ruling(*finding).severity == severity)
                vec_push(&sorted, *finding);
    return sorted;
}

const char *finding_statement(const struct finding *finding)
{
    if (finding->scope.target)
        return text_format("%s: %s", finding->scope.target, finding_summary(finding));
    return finding_summary(finding);
}

/* As in `docker run IMAGE bash`, where the lack of a GPU is no accident. */
static bool may_be_meant_without_a_gpu(const struct finding *finding)
{
    bool has_no_gpu = finding->id == F_KERNEL_MODULE_MISSING || finding->id == F_GPU_NOT_GRANTED;
    return has_no_gpu && finding_fails(finding) && !spec_needs_the_driver(finding->scope.report->spec);
}

string_vec finding_details(const struct finding *finding)
{
    string_vec details = finding_evidence(finding);

    if (exit_code_class(finding_exit_code(finding)) == EXIT_CLASS_NODE)
        vec_push(&details, text_format("node: %s", node_name(finding->scope.report)));
    if (may_be_meant_without_a_gpu(finding))
        vec_push(&details, "if this command needs no GPU, set CUDAGATE_SET='gpus.count=>=0'");
    return details;
}

string_vec finding_lines(const struct finding *finding)
{
    enum severity severity = policy_ruling(finding).severity;
    string_vec lines = {0};
    vec_push(&lines, text_format("%s[%s]: %s", severity_name(severity), catalogue[finding->id].id,
                                 finding_statement(finding)));
    if (severity == SEVERITY_IGNORED)
        return lines;

    string_vec details = finding_details(finding);
    vec_each (detail, &details)
        vec_push(&lines, text_format("  %s", *detail));

    if (finding->fix)
        vec_push(&lines, text_format("  fix: %s", finding->fix));
    return lines;
}

const char *check_reason(const struct report *report, enum check check)
{
    const struct check_result *result = &report->checks[check];

    if (result->reason)
        return result->reason;
    if (!result->was_begun)
        return "it was not reached";
    return "";
}

/* A whole command line given as one word, or an assignment in the program's place, has one of these. */
static const char ends_of_a_name[] = " \t\n=:";

static bool is_script(const char *word)
{
    return word && *word != '-' && !strpbrk(word, ends_of_a_name) &&
           text_is_one_of(strrchr(word, '.'), ".py .sh .jl .R .pl .js");
}

const char *command_text(char *const *command)
{
    const char *program = text_until(command[0], ends_of_a_name);
    bool is_whole = text_equal(program, command[0]);

    string_vec shown = {0};
    vec_push(&shown, escape_shell(program));
    if (is_whole && is_script(command[1]))
        vec_push(&shown, escape_shell(command[1]));

    if (!is_whole || command[shown.count])
        vec_push(&shown, "...");
    return text_join(&shown, " ");
}
