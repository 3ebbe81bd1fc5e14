/* What the later stages ask of a stack. */
#include "job/workloads/stack.h"

const struct workload *stack_workload_named(const struct stack *stack, const char *name)
{
    vec_each (workload, &stack->workloads)
        if (text_equal((*workload)->name, name))
            return *workload;
    return NULL;
}

const struct workload *stack_workload_with(const struct stack *stack, const char *library)
{
    vec_each (workload, &stack->workloads)
        if (((*workload)->is_in_stack || (*workload)->is_pinned) && workload_library(*workload, library))
            return *workload;
    return NULL;
}

const struct library *stack_library(const struct stack *stack, const char *name)
{
    const struct workload *workload = stack_workload_with(stack, name);
    if (!workload)
        return NULL;
    return workload_library(workload, name);
}

bool stack_is_shown_by_job(const struct stack *stack)
{
    vec_each (each, &stack->workloads) {
        const struct workload *workload = *each;
        bool is_program = !workload->python && !workload->is_bare && !workload->is_named;
        if (workload->is_in_stack && (is_program || (workload->framework && workload->import)))
            return true;
    }
    return false;
}

bool stack_is_unused_by_job(const struct stack *stack)
{
    bool was_read_whole = stack->imports.is_complete && !stack->imports.trait_places[TRAIT_STARTS_PROCESS];
    return stack->workloads.items[0]->is_bare || (was_read_whole && !stack_is_shown_by_job(stack));
}

/* A job that hides every GPU from itself may still hand them to a process that it starts. */
static bool hides_every_gpu(const struct job_step *setting)
{
    return text_equal(setting->name, "CUDA_VISIBLE_DEVICES") && (!*setting->value || *setting->value == '-');
}

void stack_add_settings(const struct stack *stack, struct command *command)
{
    vec_each (step, &stack->imports.steps) {
        if (step->kind != STEP_SETTING || !is_gpu_variable(step->name))
            continue;

        map_put(&command->places_by_variable, step->name, (void *)step->place);
        if (hides_every_gpu(step))
            strings_add_once(&command->computed_variables, step->name);
        else
            command->environment = environment_with(&command->environment, step->name, step->value);
    }

    vec_each (variable, &stack->imports.computed_variables)
        vec_push(&command->computed_variables, variable->text);
}
