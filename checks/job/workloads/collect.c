/* Collects the job's workloads, in the order that stack.h gives. */
#include "job/workloads/stack.h"

#include "base/trace.h"
#include "image/elf/elf.h"
#include "job/workloads/parts.h"

#include <assert.h>

/* The job's program if that uses CUDA, and the plug-ins that it loads. */
static void add_program(struct stack *stack, const struct stack_request *request)
{
    const char *path = request->command->program;
    if (!path)
        return;

    struct workload *program = program_workload(request, path);
    if (program)
        vec_push(&stack->workloads, program);

    workload_vec plugins = server_plugins(request);
    vec_append(&stack->workloads, &plugins);
}

/* Whether the file at PATH, which the manifest names, is a module and not a part of a native program. */
static bool file_loads_into_python(const struct stack_request *request, const char *path)
{
    const struct binary *binary = image_binary(request->image, path);

    if (!binary || (binary->elf->state == ELF_USABLE && binary->elf->is_program))
        return false;
    return !request->command->program || elf_imports_prefix(binary->elf, "Py");
}

/* Adds the files that the manifest names and that Python does not load, and returns the other names. */
static string_vec add_named_files(struct stack *stack, const struct stack_request *request)
{
    string_vec for_python = {0};

    vec_each (name, &request->workloads) {
        if (stack_workload_named(stack, *name))
            continue;

        if (stack->python && (**name != '/' || file_loads_into_python(request, *name)))
            strings_add_once(&for_python, *name);
        else
            vec_push(&stack->workloads, named_workload(request, *name));
    }
    return for_python;
}

/* A program that we do not know may be a wrapper, such as a profiler. */
static void add_program_among_arguments(struct stack *stack, const struct stack_request *request)
{
    const struct command *command = request->command;
    bool has_framework = stack->workloads.count && stack->workloads.items[0]->is_in_stack;

    for (size_t i = 1; i < command->job_words.count; i++) {
        const char *path = command_find(request->image, &command->environment, command->job_words.items[i]);
        struct workload *program = path ? program_workload(request, path) : NULL;
        if (!program || stack_workload_named(stack, program->name))
            continue;

        if (has_framework)
            workload_leave_out(program, text_format("%s may never start it", command->program));
        vec_push(&stack->workloads, program);
        return;
    }
}

static void find_driver(struct stack *stack, const struct stack_request *request)
{
    struct process *process = NULL;
    const char *other_name = NULL;

    vec_each (workload, &stack->workloads) {
        if (!process)
            process = (*workload)->process;
        if ((*workload)->is_in_stack)
            other_name = text_or(other_name, (*workload)->driver_name);
    }
    if (!process)
        process = process_start(request->image, &request->command->environment, NULL, &(struct error){0});
    if (!process)
        return;

    stack->driver = driver_files_find(process, other_name);
    stack->driver_was_sought = true;
}

static void trace_workload(const struct workload *workload)
{
    const char *role = workload->is_in_stack ? "it is in the job's stack" : workload->doubts.items[0].reason;

    if (workload->is_named)
        role = "the manifest names it";
    trace("workload: %s, %zu files, %zu problems: %s", workload->name, workload->objects.count,
          workload->problems.count, role);
}

struct stack stack_collect(const struct stack_request *request)
{
    const struct command *command = request->command;
    struct stack stack = {.imports.environment = command->environment};
    vec_append(&stack.signs, &command->signs);

    add_program(&stack, request);
    bool is_native = stack.workloads.count > 0;
    if (!is_native || request->workloads.count || request->pins_packages) {
        find_interpreter(&stack, request);
        string_vec names = add_named_files(&stack, request);
        if (stack.python) {
            stack.wheel_damage = wheels_find_damage(stack.python);
            add_signs_of_python(&stack, request);
            add_python_workloads(&stack, request, names);
        }
    }

    bool is_unknown_program = !is_native && command->program && !command->is_everyday;
    if (is_unknown_program && !request->workloads.count) {
        add_program_among_arguments(&stack, request);
        doubt_add(&stack.signs, SIGN_WEAK, command->place,
                  text_format("%s may give the job other search paths", command->program));
    }

    settle_pins(&stack, request);
    assert(stack.workloads.count > 0);

    vec_each (workload, &stack.workloads) {
        nearby_explain_missing(*workload);
        add_signs_of_workload(*workload, &stack, request);
        trace_workload(*workload);
    }
    find_driver(&stack, request);
    return stack;
}

struct stack stack_of_driver(const struct stack_request *request)
{
    struct stack stack = {0};
    struct workload *nothing = arena_new(struct workload);

    *nothing = (struct workload){.name = "system", .path = "", .is_bare = true};
    vec_push(&stack.workloads, nothing);
    find_driver(&stack, request);
    return stack;
}
