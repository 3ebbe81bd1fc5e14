/* The report for people. A pass is one or two lines; a failure gives the cause, the evidence and the fix. */
#include "output/output.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/quantity.h"
#include "output/table.h"
#include "rules/fit/driver_rules.h"
#include "stack/frameworks/frameworks.h"

static const char *severity_name(const struct finding *finding)
{
    return finding_fails(finding)                                ? "error"
           : policy_ruling(finding).severity == SEVERITY_WARNING ? "warning"
                                                                 : "ignored";
}

string_vec finding_lines(const struct finding *finding)
{
    string_vec lines = {0};
    vec_push(&lines, text_format("%s[%s]: %s%s%s", severity_name(finding), catalogue[finding->id].id,
                                 finding->scope.target ? finding->scope.target : "",
                                 finding->scope.target ? ": " : "", finding_summary(finding)));
    if (policy_ruling(finding).severity == SEVERITY_IGNORED)
        return lines;
    string_vec evidence = finding_evidence(finding);
    vec_each (line, &evidence)
        vec_push(&lines, text_format("  %s", *line));
    if (finding->fix)
        vec_push(&lines, text_format("  fix: %s", finding->fix));
    return lines;
}

static void print_findings(struct buffer *out, const struct report *report, bool colour)
{
    /* Errors last, next to the verdict: logs are read from their end. */
    for (int severity = SEVERITY_IGNORED; severity >= SEVERITY_ERROR; severity--) {
        vec_each (finding, &report->findings) {
            string_vec lines =
                (int)policy_ruling(*finding).severity == severity ? finding_lines(*finding) : (string_vec){0};
            const char *style = finding_fails(*finding) ? RED : severity == SEVERITY_WARNING ? YELLOW : DIM;
            vec_each (line, &lines)
                buffer_format(out, "%s\n",
                              styled(escape_printable(*line), line == lines.items ? style : NULL, colour));
        }
    }
}

const char *target_reason(const struct report *report, const struct target_result *target)
{
    const struct finding *cause = report_cause(report, target->target->name);
    vec_each (finding, &report->findings)
        if (!cause && policy_ruling(*finding).severity == SEVERITY_WARNING &&
            text_equal((*finding)->scope.target, target->target->name))
            cause = *finding;
    return cause ? text_format("%s: %s", catalogue[cause->id].id, cause->summary) : target->support;
}

static void print_targets(struct buffer *out, const struct gate *gate, bool colour)
{
    struct table table = {0};
    table_add(&table, BOLD, "TARGET", "DRIVER", "GPU", "VERDICT", "REASON", NULL);
    vec_each (each, &gate->targets) {
        const struct target *target = each->target;
        int code = report_exit_code(gate->report, target->name);
        const char *verdict = verdict_name(report_verdict(gate->report, target->name));
        table_add(&table,
                  code              ? RED
                  : *verdict == 'w' ? YELLOW
                                    : GREEN,
                  target->name, target->driver ? target->driver : "-",
                  target->gpu ? capability_text(target->model.capability) : "-",
                  code ? text_format("%s %d", verdict, code) : verdict, target_reason(gate->report, each),
                  NULL);
    }
    table_print(&table, out, colour);
}

/* "Ampere (8.0, 8.6), Hopper (9.0)" */
static const char *generations_text(const int_vec *capabilities)
{
    struct buffer text = {0};
    const char *previous = NULL;
    vec_each (capability, capabilities) {
        const char *name = gpu_generation_of(*capability)->name;
        if (text_equal(name, previous))
            buffer_format(&text, ", %s", capability_text(*capability));
        else
            buffer_format(&text, "%s%s (%s", previous ? "), " : "", name, capability_text(*capability));
        previous = name;
    }
    return previous ? text_format("%s)", text.data) : "none";
}

static void print_envelope(struct buffer *out, const struct envelope *envelope)
{
    if (envelope->lowest_driver)
        buffer_format(out, "  driver: %s or later", envelope->lowest_driver);
    if (envelope->lowest_driver && envelope->full_support_driver &&
        !text_equal(envelope->lowest_driver, envelope->full_support_driver))
        buffer_format(out, "; full support from %s", envelope->full_support_driver);
    buffer_format(out, "%s\n", envelope->lowest_driver ? "" : "  driver: unknown, since the CUDA version is");
    buffer_format(out, "  GPUs:   %s\n",
                  envelope->has_device_code ? generations_text(&envelope->native)
                                            : "unknown, since no library holds device code");
    if (envelope->through_ptx.count)
        buffer_format(out, "  by PTX: %s\n", generations_text(&envelope->through_ptx));
}

static const char *stack_text(const struct gate *gate)
{
    static const char *const names[] = {"cudnn", "nccl", "cublas"};
    string_vec parts = {0};
    const struct workload *own = gate->stack.workloads.items[0];
    if (own->framework)
        vec_push(&parts, text_format("%s %s in %s (%s)", own->framework->title,
                                     own->build.release ? own->build.release : "", gate->stack.python->path,
                                     gate->stack.python->reason));
    if (stack_library(&gate->stack, "cuda") || own->build.cuda.count)
        vec_push(&parts, text_format("CUDA %s", version_text(stack_cuda(&gate->stack))));
    array_each (name, names) {
        const struct library *library = stack_library(&gate->stack, *name);
        if (library)
            vec_push(&parts,
                     text_format("%s %s", library->kind->title, version_text(library->version.number)));
    }
    return parts.count ? text_join(&parts, ", ") : "no CUDA library";
}

static const char *host_text(const struct gate *gate)
{
    string_vec names = {0};
    vec_each (gpu, &gate->gpus)
        strings_add_once(&names, gpu->name);
    const struct memory *memory = &gate->host.memory;
    return text_format(
        "; driver %s; %s; memory %s%s", gate->driver_version ? gate->driver_version : "unknown",
        gate->gpus.count ? text_format("%zu x %s", gate->gpus.count, text_join(&names, " or ")) : "no GPU",
        memory->limit < memory->machine ? "limit " : "",
        size_text(memory->limit < memory->machine ? memory->limit : memory->machine));
}

static const char *tests_text(const struct report *report)
{
    string_vec parts = {0};
    for (enum check check = CHECK_SMOKE_CUDA; check <= CHECK_SMOKE_NCCL; check++) {
        const char *status = check_status_name(check_status(report, check)),
                   *reason = report->checks[check].reason;
        bool tells_why = check == CHECK_SMOKE_NCCL && reason &&
                         (report->checks[check].was_begun || strstr(reason, "one GPU"));
        vec_push(&parts, text_format("%s %s%s", text_after(check_name(check), "-"), status,
                                     tells_why ? text_format(" (%s)", reason) : ""));
    }
    return text_join(&parts, ", ");
}

static void print_pass(struct buffer *out, const struct result *result, bool colour)
{
    const struct gate *gate = result->gate;
    const char *verdict =
        report_verdict(result->report, NULL) == VERDICT_WARN ? "passed with warnings" : "passed";
    const char *facts =
        gate ? text_format(": %s%s", stack_text(gate), gate->has_host ? host_text(gate) : "") : "";
    buffer_format(out, "cudagate: %s in %.2f s%s\n", styled(verdict, GREEN, colour), result->seconds,
                  escape_printable(facts));
    if (gate && gate->has_host)
        buffer_format(out, "cudagate: live tests: %s\n", escape_printable(tests_text(result->report)));
    else if (gate && !gate->targets.count)
        print_envelope(out, &gate->envelope);
}

/* The program and its script. The other arguments may hold secrets. */
static const char *command_text(char **command)
{
    bool shows_script =
        command[1] && !strpbrk(command[1], "= :") && *command[1] != '-' && strchr(path_name(command[1]), '.');
    return text_format("%s%s%s%s", escape_shell(command[0]), shows_script ? " " : "",
                       shows_script ? escape_shell(command[1]) : "",
                       command[1] && (!shows_script || command[2]) ? " ..." : "");
}

static void print_failure(struct buffer *out, const struct result *result)
{
    const struct options *options = result->options;
    const struct catalogue_entry *cause = &catalogue[report_cause(result->report, NULL)->id];
    bool has_job = options->verb == VERB_RUN && *options->command;
    const struct python *python = result->gate ? result->gate->stack.python : NULL;
    if (python && cause->exit_code / 10 == 8)
        buffer_format(out, "cudagate: the interpreter is %s\n",
                      escape_printable(text_format("%s (%s)", python->path, python->reason)));
    const char *action =
        has_job ? text_format("`%s`", escape_printable(command_text(options->command))) : NULL;
    const char *why = result->mode == MODE_WARN ? "in warn mode" : "as `enforce` does not list this error";
    if (!report_stops_job(result->report))
        buffer_format(out, "cudagate: %s%s anyway, %s (would exit %d: %s)\n",
                      has_job ? "starting " : "passing", has_job ? action : "", why, cause->exit_code,
                      exit_code_advice(cause->exit_code));
    else
        buffer_format(out, "cudagate: %s%s (exit %d: %s)\n", has_job ? "not starting " : "failed",
                      has_job ? action : "", cause->exit_code, exit_code_advice(cause->exit_code));
    bool can_override = has_job && report_stops_job(result->report) && cause->exit_code < 126;
    buffer_format(out, "  more: cudagate explain %s%s\n", cause->id,
                  can_override ? "    start anyway: CUDAGATE_MODE=warn" : "");
}

const char *render_text(const struct result *result, bool colour)
{
    struct buffer out = {0};
    print_findings(&out, result->report, colour);
    if (result->job_exit >= 0)
        return buffer_text(&out);
    if (result->gate && result->gate->targets.count)
        print_targets(&out, result->gate, colour);
    if (report_cause(result->report, NULL))
        print_failure(&out, result);
    else
        print_pass(&out, result, colour);
    return buffer_text(&out);
}

/* Cut between characters, not inside one. */
static const char *shortened(const char *text, size_t limit)
{
    text = escape_printable(text);
    if (strlen(text) <= limit)
        return text;
    while ((text[limit] & 0xc0) == 0x80)
        limit--;
    return text_format("%.*s...", (int)limit, text);
}

const char *render_termination_message(const struct result *result)
{
    enum { MAX_PART_LENGTH = 440 };
    const struct finding *cause = report_cause(result->report, NULL);
    cause = cause ? cause : result->report->findings.items[0];
    const char *fix = cause->fix ? text_format("fix: %s\n", shortened(cause->fix, MAX_PART_LENGTH)) : "";
    return text_format("cudagate: exit %d [%s]: %s\n%s",
                       result->job_exit >= 0 ? result->job_exit : catalogue[cause->id].exit_code,
                       catalogue[cause->id].id, shortened(finding_summary(cause), MAX_PART_LENGTH), fix);
}
