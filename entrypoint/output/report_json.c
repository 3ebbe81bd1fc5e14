/* The report for programs: docs/reports.md. Fields may be added, and never renamed. */
#include "output/output.h"

#include "base/escape.h"
#include "release.h"
#include "request/values.h"

#include <jansson.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>

enum { SCHEMA = 1 };

static json_t *text(const char *value)
{
    return value ? json_string(escape_utf8(value)) : json_null();
}

static json_t *version(struct version value)
{
    return text(value.count ? version_text(value) : NULL);
}

static json_t *texts(string_vec values)
{
    json_t *array = json_array();
    vec_each (value, &values)
        json_array_append_new(array, text(*value));
    return array;
}

static json_t *capabilities(const int_vec *values)
{
    json_t *array = json_array();
    vec_each (value, values)
        json_array_append_new(array, text(capability_text(*value)));
    return array;
}

/* To the microsecond, which keeps the noise of a subtraction out of the report. */
static json_t *seconds(double value)
{
    return json_real((double)(int64_t)(value * 1e6) / 1e6);
}

static json_t *pip_arguments(const pip_commands *commands)
{
    json_t *array = json_array();
    vec_each (command, commands)
        json_array_append_new(array, texts(*command));
    return array;
}

static json_t *labels(const label_vec *values)
{
    json_t *object = json_object();
    vec_each (label, values)
        json_object_set_new(object, escape_utf8(label->name), text(label->value));
    return object;
}

static json_t *measurements(const struct report *report)
{
    json_t *array = json_array();
    vec_each (each, &report->measurements) {
        json_t *gpu = each->gpu == NO_GPU ? NULL : json_integer(each->gpu);
        json_array_append_new(array, json_pack("{so so? so? so}", "name", text(each->name), "gpu", gpu,
                                               "value", json_real(each->value), "unit", text(each->unit)));
    }
    return array;
}

static json_t *nodes(const struct report *report)
{
    json_t *array = json_array();
    vec_each (node, &report->nodes)
        json_array_append_new(array, json_pack("{si so si so so}", "rank", node->rank, "hostname",
                                               text(node->hostname), "exit_code", node->exit_code, "finding",
                                               text(node->finding_id), "summary", text(node->summary)));
    return array;
}

static json_t *findings(const struct report *report)
{
    static const char *const severities[] = {"error", "warning", "ignored"};
    json_t *array = json_array();
    vec_each (each, &report->findings) {
        const struct finding *finding = *each;
        json_t *gpus = json_array();
        vec_each (gpu, &finding->gpus)
            json_array_append_new(gpus, json_integer(*gpu));
        json_t *object = json_pack(
            "{ss ss si ss so so so so so so}", "id", catalogue[finding->id].id, "severity",
            severities[policy_ruling(finding).severity], "exit_code", catalogue[finding->id].exit_code,
            "check", check_name(finding->scope.check), "workload", text(finding->scope.workload), "target",
            text(finding->scope.target), "gpus", gpus, "summary", text(finding_summary(finding)), "evidence",
            texts(finding_evidence(finding)), "fix", text(finding->fix));
        if (finding->fix_variable)
            json_object_set_new(object, "fix_env",
                                json_pack("{so}", finding->fix_variable, text(finding->fix_value)));
        if (finding->fix_pip.count)
            json_object_set_new(object, "fix_pip", pip_arguments(&finding->fix_pip));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *checks(const struct report *report)
{
    json_t *array = json_array();
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        const struct check_result *result = &report->checks[check];
        const char *reason = result->reason ? result->reason : result->was_begun ? "" : "it was not reached";
        json_array_append_new(array, json_pack("{ss ss so so}", "name", check_name(check), "status",
                                               check_status_name(check_status(report, check)), "reason",
                                               text(reason), "seconds", seconds(result->seconds)));
    }
    return array;
}

static json_t *libraries(const struct workload *workload)
{
    static const struct device_code none;
    json_t *array = json_array();
    vec_each (library, &workload->libraries) {
        const struct device_code *code = library->code ? library->code : &none;
        json_array_append_new(array, json_pack("{so so so so so so so so so}", "name", text(library->name),
                                               "soname", text(library->soname), "path", text(library->path),
                                               "version", version(library->version.number), "version_source",
                                               text(library->version.source), "found_by",
                                               text(library->found_by), "shadowed", texts(library->shadowed),
                                               "sass", texts(device_code_names(code, false)), "ptx",
                                               texts(device_code_names(code, true))));
    }
    return array;
}

static json_t *workloads(const struct stack *stack, bool with_every_file)
{
    json_t *array = json_array();
    vec_each (each, &stack->workloads) {
        const struct workload *workload = *each;
        json_t *object = json_pack("{so so so sb so}", "name", text(workload->name), "path",
                                   text(workload->path), "version", text(workload->build.release), "judged",
                                   workload->is_judged, "libraries", libraries(workload));
        string_vec files = {0};
        vec_each (loaded, &workload->objects)
            if (*(*loaded)->file.path)
                vec_push(&files, (*loaded)->file.path);
        if (with_every_file)
            json_object_set_new(object, "files", texts(files));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *gpus(const struct gate *gate)
{
    json_t *array = json_array();
    vec_each (gpu, &gate->gpus)
        json_array_append_new(
            array,
            json_pack("{si so so so sI}", "index", gpu->index, "name", text(gpu->name), "uuid",
                      text(text_format("%s-%s", strstr(gpu->name, " MIG ") ? "MIG" : "GPU", gpu->uuid)),
                      "compute_capability", text(capability_text(gpu->capability)), "memory",
                      (json_int_t)gpu->memory));
    return array;
}

static json_t *targets(const struct gate *gate)
{
    json_t *array = json_array();
    vec_each (each, &gate->targets) {
        const struct target *target = each->target;
        json_array_append_new(
            array,
            json_pack("{so so so ss si so so so}", "name", text(target->name), "driver", text(target->driver),
                      "gpu", text(target->gpu), "verdict",
                      verdict_name(report_verdict(gate->report, target->name)), "exit_code",
                      report_exit_code(gate->report, target->name), "support", text(each->support), "reason",
                      text(target_reason(gate->report, each)), "nodes", texts(target->nodes)));
    }
    return array;
}

static json_t *limit(uint64_t bytes)
{
    return bytes > INT64_MAX ? json_null() : json_integer((json_int_t)bytes);
}

static void add_facts(json_t *root, const struct gate *gate, enum verb verb)
{
    const struct python *python = gate->stack.python;
    const struct host *host = &gate->host;
    const struct envelope *envelope = &gate->envelope;
    json_object_update_new(root, json_pack("{so s{so so so} so so}", "workloads",
                                           workloads(&gate->stack, verb == VERB_INSPECT), "driver", "version",
                                           text(gate->driver_version), "cuda", version(gate->driver_cuda),
                                           "path", text(gate->stack.driver.loaded.file.path), "gpus",
                                           gpus(gate), "targets", targets(gate)));
    if (python)
        json_object_set_new(root, "python",
                            json_pack("{so so so so}", "path", text(python->path), "reason",
                                      text(python->reason), "version", version(python->version),
                                      "search_path", texts(python->search_path)));
    if (gate->has_host)
        json_object_set_new(root, "host",
                            json_pack("{so so so so}", "memory", limit(host->memory.machine), "memory_limit",
                                      limit(host->memory.limit), "shm", limit(host->shm_size), "memlock",
                                      limit(host->memlock)));
    if (verb == VERB_IMAGE && gate->image)
        json_object_set_new(root, "envelope",
                            json_pack("{so so so so}", "lowest_driver", text(envelope->lowest_driver),
                                      "full_support_driver", text(envelope->full_support_driver), "native",
                                      capabilities(&envelope->native), "ptx",
                                      capabilities(&envelope->through_ptx)));
}

const char *render_json(const struct result *result)
{
    static const struct gate no_facts;
    struct utsname machine = {0};
    uname(&machine);
    char now[32] = "";
    strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", gmtime(&(time_t){time(NULL)}));
    json_t *root = json_pack(
        "{si ss so ss ss ss si so so so so so}", "schema", SCHEMA, "cudagate", CUDAGATE_VERSION, "hostname",
        text(machine.nodename), "time", now, "mode", mode_name(result->mode), "verdict",
        result->job_exit > 0 ? "fail" : verdict_name(report_verdict(result->report, NULL)), "exit_code",
        result->job_exit >= 0 ? result->job_exit : report_exit_code(result->report, NULL), "seconds",
        seconds(result->seconds), "findings", findings(result->report), "checks", checks(result->report),
        "labels", labels(&result->report->spec->labels), "measurements", measurements(result->report));
    if (result->report->nodes.count)
        json_object_set_new(root, "nodes", nodes(result->report));
    add_facts(root, result->gate ? result->gate : &no_facts, result->options->verb);
    /* In `run` the report shares a stream with the job, and log collectors take a line at a time. */
    char *dumped = json_dumps(root, JSON_REAL_PRECISION(15) | JSON_ENSURE_ASCII |
                                        (result->options->verb == VERB_RUN ? JSON_COMPACT : JSON_INDENT(2)));
    const char *json = text_format("%s\n", dumped ? dumped : "{}");
    free(dumped);
    json_decref(root);
    return json;
}
