#include "output/output.h"

#include "base/quantity.h"
#include "rules/fit/driver_rules.h"

enum { MAX_PACKAGES_NAMED = 4, MAX_HOSTS_IN_A_ROW = 3, MAX_NODES_IN_TEXT = 10, MAX_NODES_IN_MARKDOWN = 200 };

distribution_vec workload_distributions(const struct workload *workload)
{
    if (!workload->python)
        return (distribution_vec){0};
    return distributions_of_package(&workload->python->installed, workload->name);
}

const char *workload_version(const struct workload *workload)
{
    distribution_vec distributions = workload_distributions(workload);
    if (workload->build.release || distributions.count != 1)
        return workload->build.release;
    return distributions.items[0]->version;
}

/* "PyTorch 2.6.0, vllm in /venv/bin/python (the command's interpreter)", or NULL. */
static const char *python_text(const struct stack *stack)
{
    string_vec packages = {0};
    vec_each (each, &stack->workloads) {
        const struct workload *workload = *each;
        bool is_the_jobs = workload->is_in_stack || each == stack->workloads.items;
        bool is_package = workload->framework || workload->loaded_after;
        if (is_the_jobs && is_package)
            strings_add_once(&packages, workload_title(workload));
    }

    if (!packages.count || !stack->python)
        return NULL;
    return text_format("%s in %s (%s)", list_of_first(&packages, MAX_PACKAGES_NAMED), stack->python->path,
                       stack->python->reason);
}

static const char *stack_text(const struct stack *stack)
{
    static const char *const libraries[] = {"cudnn", "nccl", "cublas"};
    string_vec parts = {0};

    const char *python = python_text(stack);
    if (python)
        vec_push(&parts, python);

    bool was_built_for_cuda = stack->workloads.count && stack->workloads.items[0]->build.cuda.count;
    if (stack_library(stack, "cuda") || was_built_for_cuda)
        vec_push(&parts, text_format("CUDA %s", version_text(stack_cuda(stack))));

    array_each (name, libraries) {
        const struct library *library = stack_library(stack, *name);
        if (library)
            vec_push(&parts,
                     text_format("%s %s", library->kind->title, version_text(library->version.number)));
    }

    if (!parts.count)
        return "no CUDA library";
    return text_join(&parts, ", ");
}

static const char *gpus_text(const gpu_vec *gpus)
{
    if (!gpus->count)
        return "no GPU";

    string_vec models = {0};
    vec_each (gpu, gpus)
        strings_add_once(&models, gpu->name);
    return text_format("%zu x %s", gpus->count, text_join(&models, " or "));
}

static const char *memory_text(const struct memory *memory)
{
    if (memory->limit < memory->machine)
        return text_format("memory limit %s", size_text(memory->limit));
    return text_format("memory %s", size_text(memory->machine));
}

const char *overview_facts(const struct gate *gate)
{
    const char *stack = stack_text(&gate->stack);
    if (gate->report->spec->is_node_only)
        stack = "the node alone";

    if (!gate->has_host)
        return stack;
    return text_format("%s; driver %s; %s; %s", stack, text_or(gate->driver_version, "unknown"),
                       gpus_text(&gate->gpus), memory_text(&gate->host.memory));
}

const char *overview_tests(const struct report *report)
{
    string_vec parts = {0};

    if (report->checks[CHECK_SMOKE_IMPORTS].was_begun) {
        const char *status = check_status_name(check_status(report, CHECK_SMOKE_IMPORTS));
        vec_push(&parts, text_format("imports %s", status));
    }

    for (enum live_test test = 0; test < TEST_COUNT; test++) {
        if (test == TEST_SPEED && report->spec->smoke[test] != SMOKE_REQUIRED)
            continue; /* It is off by default, which is no news. */

        enum check check = check_of_test(test);
        const char *part =
            text_format("%s %s", live_test_name(test), check_status_name(check_status(report, check)));

        /* A pass of NCCL says little without its ranks and transports. */
        const char *reason = report->checks[check].reason;
        if (test == TEST_NCCL && reason)
            part = text_format("%s (%s)", part, reason);
        vec_push(&parts, part);
    }
    return text_join(&parts, ", ");
}

/* "Ampere (8.0, 8.6), Hopper (9.0)" */
static const char *generations_text(const int_vec *capabilities)
{
    string_vec generations = {0};

    for (size_t i = 0; i < capabilities->count;) {
        const char *name = gpu_generation_of(capabilities->items[i])->name;
        string_vec members = {0};
        for (; i < capabilities->count && text_equal(gpu_generation_of(capabilities->items[i])->name, name);
             i++)
            vec_push(&members, capability_text(capabilities->items[i]));
        vec_push(&generations, text_format("%s (%s)", name, text_join(&members, ", ")));
    }

    if (!generations.count)
        return "none";
    return text_join(&generations, ", ");
}

static const char *drivers_text(const struct envelope *envelope)
{
    const char *lowest = envelope->lowest_driver;
    const char *full = envelope->full_support_driver;

    if (!lowest)
        return "unknown, because no CUDA version was found";
    if (!full || text_equal(lowest, full))
        return text_format("%s or later", lowest);
    return text_format("%s or later; full support from %s", lowest, full);
}

void overview_envelope(struct outline *outline, const struct envelope *envelope)
{
    outline_add(outline, ITEM, "driver: %s", drivers_text(envelope));
    if (envelope->has_device_code)
        outline_add(outline, ITEM, "GPUs:   %s", generations_text(&envelope->native));
    else
        outline_add(outline, ITEM, "GPUs:   unknown, because no library holds device code");

    if (envelope->through_ptx.count)
        outline_add(outline, ITEM, "by PTX: %s", generations_text(&envelope->through_ptx));
}

const char *target_reason(const struct report *report, const struct target_result *target)
{
    const char *name = target->target->name;
    const struct finding *reason = report_cause(report, name);
    vec_each (each, &report->findings)
        if (!reason && text_equal((*each)->scope.target, name) &&
            policy_ruling(*each).severity == SEVERITY_WARNING)
            reason = *each;

    if (!reason)
        return target->support;
    return text_format("%s: %s", catalogue[reason->id].id, reason->summary);
}

static void add_target(struct table *table, const struct report *report, const struct target *target)
{
    static const enum style styles[] = {
        [VERDICT_PASS] = STYLE_GREEN,
        [VERDICT_WARN] = STYLE_YELLOW,
        [VERDICT_FAIL] = STYLE_RED,
    };

    enum verdict verdict = report_verdict(report, target->name);
    const char *outcome = verdict_name(verdict);
    if (verdict == VERDICT_FAIL)
        outcome = text_format("%s %d", outcome, report_exit_code(report, target->name));

    const char *gpu = "-";
    if (target->gpu && !target->why_gpu_is_unknown)
        gpu = capability_text(target->model.capability);

    table_add(table, styles[verdict], target->name, text_or(target->driver, "-"), gpu, outcome, NULL);
}

static struct table table_of_targets(const struct gate *gate, bool has_nodes)
{
    struct table table = {0};
    table_add(&table, STYLE_BOLD, "TARGET", "DRIVER", "GPU", "VERDICT", NULL);
    if (has_nodes)
        table_extend(&table, "NODES");
    table_extend(&table, "REASON");

    vec_each (each, &gate->targets) {
        add_target(&table, gate->report, each->target);
        if (has_nodes)
            table_extend(&table, text_format("%zu", each->target->nodes.count));
        table_extend(&table, text_or(target_reason(gate->report, each), "-"));
    }
    return table;
}

static void outline_targets(struct outline *outline, const struct gate *gate)
{
    /* A node with two models of GPU is in two targets. */
    struct map all = {0};
    struct map is_failing = {0};
    string_vec failing = {0};

    vec_each (each, &gate->targets) {
        bool fails = report_cause(gate->report, each->target->name) != NULL;
        vec_each (node, &each->target->nodes) {
            map_put(&all, *node, node);
            if (fails && map_add(&is_failing, *node, node))
                vec_push(&failing, *node);
        }
    }

    bool is_markdown = outline->format == FORMAT_MARKDOWN;
    outline_table(outline, table_of_targets(gate, all.count > 0));
    if (all.count)
        outline_add(outline, PARAGRAPH, "%s image fails on %zu of %s%s%s",
                    is_markdown ? "The" : "cudagate: the", failing.count, text_count(all.count, "node"),
                    failing.count ? ": " : "",
                    list_of_first(&failing, is_markdown ? MAX_NODES_IN_MARKDOWN : MAX_NODES_IN_TEXT));
}

static bool continues_row(const struct node_verdict *previous, const struct node_verdict *node)
{
    return node->number == previous->number + 1 && node->exit_code == previous->exit_code &&
           text_equal(node->finding_id, previous->finding_id) &&
           text_equal(node->summary, previous->summary) &&
           exit_code_class(node->exit_code) != EXIT_CLASS_NODE; /* Every suspect is named. */
}

static void add_nodes(struct table *table, const struct node_verdict *first, size_t count)
{
    const char *numbers = text_format("%d", first->number);
    if (count > 1)
        numbers = text_format("%d-%d", first->number, first[count - 1].number);

    string_vec hosts = {0};
    for (size_t i = 0; i < count; i++)
        strings_add_once(&hosts, text_or(first[i].hostname, "-"));
    const char *names = list_of_first(&hosts, MAX_HOSTS_IN_A_ROW);

    if (first->exit_code == EXIT_PASSED) {
        table_add(table, STYLE_GREEN, numbers, names, "pass", NULL);
        return;
    }

    enum style style = first->exit_code == EXIT_OTHER_NODE ? STYLE_PLAIN : STYLE_RED;
    const char *reason = text_or(first->summary, "-");
    if (first->finding_id)
        reason = text_format("%s: %s", first->finding_id, reason);
    table_add(table, style, numbers, names, text_format("fail %d", first->exit_code), reason, NULL);
}

/* Neighbours with the same verdict share a row. */
void overview_tables(struct outline *outline, const struct result *result)
{
    const struct report *report = result->report;
    const struct node_verdict *nodes = report->nodes.items;
    struct table table = {0};
    table_add(&table, STYLE_BOLD, "NODE", "HOST", "VERDICT", "REASON", NULL);

    for (size_t first = 0; first < report->nodes.count;) {
        size_t end = first + 1;
        while (end < report->nodes.count && continues_row(&nodes[end - 1], &nodes[end]))
            end++;

        add_nodes(&table, &nodes[first], end - first);
        first = end;
    }

    outline_table(outline, table);
    if (result->gate)
        outline_targets(outline, result->gate);
}
