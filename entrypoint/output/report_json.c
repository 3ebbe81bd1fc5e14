/* The report for programs: docs/reports.md. Fields may be added, and are never renamed. */
#include "output/output.h"

#include "base/escape.h"
#include "io/json_fields.h"
#include "release.h"
#include "request/values.h"

#include <time.h>

static json_t *version(struct version value)
{
    if (!value.count)
        return json_null();
    return json_of_text(version_text(value));
}

/* To the microsecond, which keeps the noise of a subtraction out of the report. */
static json_t *seconds(double value)
{
    return json_real((double)(int64_t)(value * 1e6) / 1e6);
}

static json_t *bytes_or_unlimited(uint64_t bytes)
{
    if (bytes > INT64_MAX)
        return json_null();
    return json_integer((json_int_t)bytes);
}

static json_t *capabilities(const int_vec *values)
{
    json_t *array = json_array();
    vec_each (value, values)
        json_push(array, json_of_text(capability_text(*value)));
    return array;
}

static json_t *json_of_labels(const label_vec *labels)
{
    json_t *object = json_object();
    vec_each (label, labels)
        json_put_text(object, escape_utf8(label->name), label->value);
    return object;
}

/* What the checks found. */

static void put_fix(json_t *object, const struct finding *finding)
{
    json_put_text(object, "fix", finding->fix);
    if (finding->fix_variable)
        json_put(object, "fix_env",
                 json_pack("{s:o}", finding->fix_variable, json_of_text(finding->fix_value)));

    if (finding->fix_pip.count)
        json_put(object, "fix_pip", json_array());
    vec_each (command, &finding->fix_pip)
        json_push(json_object_get(object, "fix_pip"), json_of_texts(*command));
}

static json_t *findings(const struct report *report)
{
    json_t *array = json_array();

    vec_each (each, &report->findings) {
        const struct finding *finding = *each;
        json_t *gpus = json_array();
        vec_each (gpu, &finding->gpus)
            json_push(gpus, json_integer(*gpu));

        json_t *object = json_push_object(array);
        json_put_text(object, "id", catalogue[finding->id].id);
        json_put_text(object, "severity", severity_name(policy_ruling(finding).severity));
        json_put_integer(object, "exit_code", finding_exit_code(finding));
        json_put_text(object, "check", check_name(finding->scope.check));
        json_put_text(object, "workload", finding->scope.workload);
        json_put_text(object, "target", finding->scope.target);
        json_put(object, "gpus", gpus);
        json_put_text(object, "summary", finding_summary(finding));
        json_put(object, "evidence", json_of_texts(finding_details(finding)));
        put_fix(object, finding);
    }
    return array;
}

static json_t *checks(const struct report *report)
{
    json_t *array = json_array();

    for (enum check check = 0; check < CHECK_COUNT; check++) {
        json_t *object = json_push_object(array);
        json_put_text(object, "name", check_name(check));
        json_put_text(object, "status", check_status_name(check_status(report, check)));
        json_put_text(object, "reason", check_reason(report, check));
        json_put(object, "seconds", seconds(report->checks[check].seconds));
    }
    return array;
}

static json_t *measurements(const struct report *report)
{
    json_t *array = json_array();

    vec_each (measurement, &report->measurements) {
        json_t *object = json_push_object(array);
        json_put_text(object, "name", measurement->name);
        json_put(object, "gpu", measurement->gpu == NO_GPU ? json_null() : json_integer(measurement->gpu));
        json_put(object, "value", json_real(measurement->value));
        json_put_text(object, "unit", measurement->unit);
    }
    return array;
}

static json_t *nodes(const struct report *report)
{
    json_t *array = json_array();

    vec_each (node, &report->nodes) {
        json_t *object = json_push_object(array);
        json_put_integer(object, "rank", node->number);
        json_put_text(object, "hostname", node->hostname);
        json_put_integer(object, "exit_code", node->exit_code);
        json_put_text(object, "finding", node->finding_id);
        json_put_text(object, "summary", node->summary);
    }
    return array;
}

/* The facts of the image. */

static json_t *libraries(const struct workload *workload)
{
    static const struct device_code no_code;
    json_t *array = json_array();

    vec_each (library, &workload->libraries) {
        const struct device_code *code = library->code ? library->code : &no_code;
        json_t *object = json_push_object(array);
        json_put_text(object, "name", library->name);
        json_put_text(object, "soname", library->soname);
        json_put_text(object, "path", library->path);
        json_put(object, "version", version(library->version.number));
        json_put_text(object, "version_source", library->version.source);
        json_put_text(object, "found_by", library->found_by);
        json_put(object, "shadowed", json_of_texts(library->shadowed));
        json_put(object, "sass", json_of_texts(device_code_names(code, false)));
        json_put(object, "ptx", json_of_texts(device_code_names(code, true)));
    }
    return array;
}

static json_t *loaded_files(const struct workload *workload)
{
    json_t *array = json_array();
    vec_each (loaded, &workload->objects)
        if (*(*loaded)->file.path)
            json_push(array, json_of_text((*loaded)->file.path));
    return array;
}

static json_t *workloads(const struct stack *stack, enum verb verb)
{
    json_t *array = json_array();

    vec_each (each, &stack->workloads) {
        const struct workload *workload = *each;
        json_t *object = json_push_object(array);
        json_put_text(object, "name", workload->name);
        json_put_text(object, "path", workload->path);
        json_put_text(object, "version", workload_version(workload));
        json_put(object, "judged", json_boolean(workload->is_in_stack));
        json_put(object, "libraries", libraries(workload));
        if (verb == VERB_INSPECT)
            json_put(object, "files", loaded_files(workload));
    }
    return array;
}

/* BY_NAME gives each name the first release that is listed for it, which is null for an absent package. */
static void list_package(json_t *by_name, const char *name, const char *release)
{
    name = escape_utf8(project_title(project_key(name)));
    if (!json_object_get(by_name, name))
        json_put_text(by_name, name, release);
}

static void list_workload_packages(json_t *by_name, const struct workload *workload)
{
    distribution_vec owners = workload_distributions(workload);
    vec_each (owner, &owners)
        list_package(by_name, (*owner)->name, (*owner)->version);

    const struct distribution *build = workload->build.distribution;
    if (build)
        list_package(by_name, build->name, build->version);
    else if (!owners.count && workload->build.release)
        list_package(by_name, workload->name, workload->build.release);
}

static json_t *packages(const struct stack *stack, const struct spec *spec)
{
    static const struct distributions none;
    const struct distributions *installed = stack->python ? &stack->python->installed : &none;
    json_auto_t *by_name = json_object();

    vec_each (pin, &spec->packages) {
        const struct distribution *pinned = distribution_or_egg(installed, pin->name);
        list_package(by_name, pin->name, pinned ? pinned->version : NULL);
    }
    vec_each (workload, &stack->workloads)
        list_workload_packages(by_name, *workload);
    vec_each (each, &installed->all)
        if (text_is_one_of(text_until((*each)->name, "_"), "nvidia cuda tensorrt"))
            list_package(by_name, (*each)->name, (*each)->version);

    json_t *array = json_array();
    const char *name;
    json_t *release;
    json_object_foreach (by_name, name, release)
        json_push(array, json_pack("{s:s, s:O}", "name", name, "version", release));
    return array;
}

static json_t *interpreter(const struct python *python)
{
    json_t *object = json_object();
    json_put_text(object, "path", python->path);
    json_put_text(object, "reason", python->reason);
    json_put(object, "version", version(python->version));
    json_put(object, "search_path", json_of_texts(python->search_path));
    return object;
}

static json_t *served_hosts(const struct envelope *envelope)
{
    json_t *object = json_object();
    json_put_text(object, "lowest_driver", envelope->lowest_driver);
    json_put_text(object, "full_support_driver", envelope->full_support_driver);
    json_put(object, "native", capabilities(&envelope->native));
    json_put(object, "ptx", capabilities(&envelope->through_ptx));
    return object;
}

static json_t *targets(const struct gate *gate)
{
    json_t *array = json_array();

    vec_each (each, &gate->targets) {
        const struct target *target = each->target;
        json_t *object = json_push_object(array);
        json_put_text(object, "name", target->name);
        json_put_text(object, "driver", target->driver);
        json_put_text(object, "gpu", target->gpu);
        json_put_text(object, "verdict", verdict_name(report_verdict(gate->report, target->name)));
        json_put_integer(object, "exit_code", report_exit_code(gate->report, target->name));
        json_put_text(object, "support", each->support);
        json_put_text(object, "reason", target_reason(gate->report, each));
        json_put(object, "nodes", json_of_texts(target->nodes));
    }
    return array;
}

/* The facts of the host. */

static json_t *driver(const struct gate *gate)
{
    json_t *object = json_object();
    json_put_text(object, "version", gate->driver_version);
    json_put(object, "cuda", version(gate->driver_cuda));
    json_put_text(object, "path", gate->stack.driver.loaded.file.path);
    return object;
}

static json_t *gpus(const struct gate *gate)
{
    json_t *array = json_array();

    vec_each (gpu, &gate->gpus) {
        json_t *object = json_push_object(array);
        json_put_integer(object, "index", gpu->index);
        json_put_text(object, "name", gpu->name);
        json_put_text(object, "uuid", gpu_full_uuid(gpu));
        json_put_text(object, "compute_capability", capability_text(gpu->capability));
        json_put_integer(object, "memory", (json_int_t)gpu->memory);
    }
    return array;
}

static json_t *limits(const struct host *host)
{
    json_t *object = json_object();
    json_put(object, "memory", bytes_or_unlimited(host->memory.machine));
    json_put(object, "memory_limit", bytes_or_unlimited(host->memory.limit));
    json_put(object, "shm", bytes_or_unlimited(host->shm_size));
    json_put(object, "memlock", bytes_or_unlimited(host->memlock));
    return object;
}

static void put_facts(json_t *root, const struct gate *gate, const struct spec *spec, enum verb verb)
{
    json_put(root, "workloads", workloads(&gate->stack, verb));
    json_put(root, "packages", packages(&gate->stack, spec));
    json_put(root, "driver", driver(gate));
    json_put(root, "gpus", gpus(gate));
    json_put(root, "targets", targets(gate));

    if (gate->stack.python)
        json_put(root, "python", interpreter(gate->stack.python));
    if (gate->has_host)
        json_put(root, "host", limits(&gate->host));
    if (verb == VERB_IMAGE && gate->image)
        json_put(root, "envelope", served_hosts(&gate->envelope));
}

static const char *utc_now(void)
{
    char text[sizeof "2000-01-01T00:00:00Z"] = "";
    time_t now = time(NULL);
    (void)strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
    return text_format("%s", text);
}

static void put_verdict(json_t *root, const struct result *result)
{
    const struct finding *cause = report_cause(result->report, NULL);

    json_put_text(root, "mode", mode_name(result->report->spec->mode));
    json_put_text(root, "verdict", verdict_name(result_verdict(result)));
    json_put_integer(root, "exit_code", result_exit_code(result));
    json_put_text(root, "cause", cause ? catalogue[cause->id].id : NULL);
    json_put(root, "stopped", json_boolean(!result->job_exit_code && result_stops(result)));
    if (result->job_exit_code)
        json_put(root, "after_job", json_true());
}

const char *render_json(const struct result *result)
{
    static const struct gate no_facts;
    const struct report *report = result->report;
    enum verb verb = result->options->verb;

    json_auto_t *root = json_object();
    json_put_integer(root, "schema", REPORT_SCHEMA);
    json_put_text(root, "cudagate", CUDAGATE_VERSION);
    json_put_text(root, "hostname", host_name());
    json_put_text(root, "time", utc_now());
    json_put_text(root, "image", image_name(report));
    json_put(root, "labels", json_of_labels(&report->spec->labels));
    put_verdict(root, result);
    json_put(root, "seconds", seconds(result->seconds));

    json_put(root, "findings", findings(report));
    json_put(root, "checks", checks(report));
    json_put(root, "measurements", measurements(report));
    if (report->nodes.count)
        json_put(root, "nodes", nodes(report));
    put_facts(root, result->gate ? result->gate : &no_facts, report->spec, verb);

    /* In `run` the report shares a stream with the job, and log collectors take a line at a time. */
    return json_render(root, verb == VERB_RUN ? JSON_COMPACT : JSON_INDENT(2));
}
