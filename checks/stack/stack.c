/* Which workloads the job has, and which of them are judged. */
#include "stack/stack.h"

#include "base/path.h"
#include "stack/python/job_imports.h"
#include "stack/workload_kinds.h"

static void add(struct collector *collector, struct workload *workload)
{
    if (workload)
        vec_push(&collector->stack.workloads, workload);
}

static void find_python(struct collector *collector)
{
    const struct command *command = collector->request->command;
    const char *named = collector->request->python;
    const char *path =
        named ? command_find(collector->image, collector->environment, named) : command->python;
    const char *reason = named ? "named by the manifest" : command->python_reason;
    static const char *const usual_names[] = {"python", "python3"};
    for (size_t i = 0; !path && !named && i < array_count(usual_names); i++) {
        path = command_find(collector->image, collector->environment, usual_names[i]);
        reason = "the first on PATH";
    }
    struct error error = {named ? text_format("%s is not an executable file", named) : NULL};
    collector->stack.python = path ? python_describe(collector->image, command, path, reason, &error) : NULL;
    collector->stack.why_no_python = collector->stack.python ? NULL : error.message;
    if (collector->stack.python)
        collector->stack.wheel_damage = wheels_find_damage(collector->image, collector->stack.python);
}

static void discover_packages(struct collector *collector)
{
    size_t count;
    const struct framework *frameworks = frameworks_all(&count);
    for (size_t i = 0; i < count; i++)
        add(collector, framework_workload(collector, &frameworks[i]));
    const struct workload *pytorch = find_workload(collector, "torch");
    const struct extension *extensions = extensions_all(&count);
    for (size_t i = 0; i < count && pytorch && pytorch->process; i++) {
        struct workload *workload = package_workload(collector, extensions[i].name);
        add(collector, workload->process ? workload : NULL);
    }
}

/* With nothing named, the first one built for CUDA is the job's; failing that, a CPU-only framework. */
static void choose_the_jobs_own(struct stack *stack)
{
    size_t chosen = 0;
    while (chosen < stack->workloads.count && stack->workloads.items[chosen]->build.is_cpu_only)
        chosen++;
    struct workload **own = &stack->workloads.items[chosen < stack->workloads.count ? chosen : 0],
                    *first = *own;
    *own = stack->workloads.items[0];
    stack->workloads.items[0] = first;
    first->is_judged = true;
}

static void discover(struct collector *collector)
{
    const struct command *command = collector->request->command;
    struct stack *stack = &collector->stack;
    if (command->program) {
        add(collector, program_workload(collector, path_name(command->program), command->program));
        const char *real_path = file_real_path(&collector->image->root, command->program);
        const char *ggml =
            path_join(path_directory(real_path ? real_path : command->program), "libggml-cuda.so");
        if (image_binary(collector->image, ggml))
            add(collector, file_workload(collector, ggml));
    }
    if (!stack->workloads.count) {
        find_python(collector);
        if (stack->python)
            discover_packages(collector);
        if (stack->workloads.count && command->program && !command->python &&
            stack->confidence == CONFIDENCE_CERTAIN) {
            stack->confidence = CONFIDENCE_LIKELY;
            stack->doubt = text_format("%s is not Python, and may never start it", command->program);
        }
    }
    if (!stack->workloads.count)
        add(collector, bare_workload(collector));
    choose_the_jobs_own(stack);
}

static void load_named(struct collector *collector)
{
    find_python(collector);
    vec_each (name, &collector->request->workloads)
        if (!find_workload(collector, *name))
            add(collector,
                **name == '/' ? file_workload(collector, *name) : package_workload(collector, *name));
    /* Those that were not named are frameworks that a named module needs. */
    bool any_loads = false;
    vec_each (workload, &collector->stack.workloads) {
        (*workload)->is_judged = true;
        any_loads |= (*workload)->process || (*workload)->framework || (*workload)->is_absent ||
                     (*workload)->why_unchecked;
    }
    if (any_loads)
        return;
    /* Pure Python packages say nothing of the GPU stack beneath them. */
    struct collector beneath = {
        .request = collector->request, .image = collector->image, .environment = collector->environment};
    discover(&beneath);
    vec_each (workload, &collector->stack.workloads)
        add(&beneath, *workload);
    collector->stack = beneath.stack;
}

struct stack stack_collect(const struct stack_request *request)
{
    const struct command *command = request->command;
    struct collector collector = {
        .request = request, .image = request->image, .environment = &command->environment};
    collector.stack.confidence = command->confidence;
    collector.stack.doubt = command->doubt;
    if (request->workloads.count)
        load_named(&collector);
    else
        discover(&collector);

    collector.stack.job_python = collector.stack.python;
    if (collector.stack.python)
        collector.stack.imports = job_imports_read(request->image, collector.stack.python, command);
    vec_each (workload, &collector.stack.workloads) {
        (*workload)->is_pinned = (*workload)->is_judged;
        (*workload)->python = collector.stack.python;
    }

    struct process *process = NULL;
    vec_each (workload, &collector.stack.workloads)
        process = process ? process : (*workload)->process;
    if (!process)
        process = process_start(request->image, collector.environment, NULL, &(struct error){0});
    if (process)
        collector.stack.driver = driver_files_find(process);
    collector.stack.driver_was_sought = process;
    return collector.stack;
}

const struct workload *stack_workload_with(const struct stack *stack, const char *library)
{
    vec_each (workload, &stack->workloads)
        if ((*workload)->is_judged && workload_library(*workload, library))
            return *workload;
    return NULL;
}

const struct library *stack_library(const struct stack *stack, const char *name)
{
    const struct workload *workload = stack_workload_with(stack, name);
    return workload ? workload_library(workload, name) : NULL;
}
