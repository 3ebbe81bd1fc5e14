#include "job/workloads/parts.h"

#include "job/frameworks/frameworks.h"

static const struct python *describe(struct stack *stack, const struct command *command, const char *path,
                                     const char *reason)
{
    struct error error = {0};
    const struct python *python = python_describe(command, path, reason, &error);

    stack->why_no_python = error.message;
    return python;
}

static const char *find_program(const struct command *command, const char *name)
{
    return command_find(command->image, &command->environment, name);
}

static bool has_same_packages(const struct python *a, const struct python *b)
{
    return text_equal(text_join(&a->search_path, ":"), text_join(&b->search_path, ":"));
}

/* Whether the interpreter that the command starts may be only a launcher's, which starts the job in another.
 */
static bool may_be_a_launchers(const struct stack *stack, const struct stack_request *request)
{
    string_vec names = framework_names();
    bool has_any = false;

    vec_append(&names, &request->workloads);
    vec_each (name, &names) {
        if (**name == '/' || !python_find_import(stack->python, *name))
            continue;
        if (job_imports_find(&stack->imports, *name))
            return false;
        has_any = true;
    }
    return !has_any || stack->imports.trait_places[TRAIT_STARTS_PROCESS];
}

/* What a launcher imports says nothing of the job. Its settings and its signs of a cure reach the job all the
 * same. */
static void forget_imports(struct job_imports *imports)
{
    job_step_vec settings = {0};
    vec_each (step, &imports->steps)
        if (step->kind == STEP_SETTING)
            vec_push(&settings, *step);

    imports->steps = settings;
    imports->packages.count = 0;
    imports->why_unread = "the command does not start the manifest's `python:` itself";
    imports->entry_is_absent = false;
    imports->is_complete = false;
}

/* The manifest's `python:` says what the command does not. It never hides the interpreter that really runs.
 */
static void consider_manifests(struct stack *stack, const struct stack_request *request)
{
    const char *path = find_program(request->command, request->python);
    if (!path) {
        stack->why_no_python = text_format("%s is not an executable file", request->python);
        return;
    }

    const struct python *named = describe(stack, request->command, path, "named by the manifest");
    if (!named)
        return;

    if (stack->python && (has_same_packages(named, stack->python) || !may_be_a_launchers(stack, request)))
        return;

    stack->python = named;
    forget_imports(&stack->imports);
}

void find_interpreter(struct stack *stack, const struct stack_request *request)
{
    const struct command *command = request->command;

    if (command->python) {
        stack->python = describe(stack, command, command->python, command->python_reason);
    } else if (!request->python) {
        const char *path = find_program(command, "python");
        if (!path)
            path = find_program(command, "python3");
        stack->python = path ? describe(stack, command, path, "the first on PATH") : NULL;
    }

    if (stack->python)
        stack->imports = job_imports_read(stack->python, command, framework_names());
    if (request->python)
        consider_manifests(stack, request);
}
