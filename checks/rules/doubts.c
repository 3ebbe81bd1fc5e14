#include "rules/doubts.h"

struct scope scope_of_command(struct scope scope, const struct command *command)
{
    return scope_with_doubts(scope, &command->signs);
}

struct scope scope_of_stack(struct scope scope, const struct stack *stack)
{
    return scope_with_doubts(scope, &stack->signs);
}

struct scope scope_of_workload(struct scope scope, const struct stack *stack, const struct workload *workload)
{
    scope = scope_with_doubts(scope_of_stack(scope, stack), &workload->doubts);
    scope.workload = workload->name;
    return scope;
}

struct scope scope_without_signs(struct scope scope)
{
    doubt_vec kept = {0};
    vec_each (doubt, &scope.doubts)
        if (doubt->strength == DOUBT_OF_USE || doubt->strength == DOUBT_OF_CONDITIONS)
            vec_push(&kept, *doubt);

    scope.doubts = kept;
    return scope;
}

bool job_uses_nccl(const struct report *report)
{
    const struct spec *spec = report->spec;
    bool needs_several_gpus = !spec_admits_gpu_count(spec, 0) && !spec_admits_gpu_count(spec, 1);

    return report->command_uses_nccl || needs_several_gpus || spec_pin(spec, "nccl") ||
           spec->smoke[TEST_NCCL] == SMOKE_REQUIRED;
}

struct scope scope_of_nccl(struct scope scope)
{
    if (job_uses_nccl(scope.report))
        return scope;
    return scope_with_doubt(scope, DOUBT_OF_USE, "nothing says that the job uses NCCL");
}

struct scope scope_of_spare_gpu(struct scope scope)
{
    if (scope.report->spec->gpu_count.is_set)
        return scope;
    return scope_with_doubt(scope, DOUBT_OF_USE,
                            "another GPU can run the job, and the manifest gives no gpus.count");
}

struct scope scope_of_unknown_settings(struct scope scope, const struct command *command, const char *cures,
                                       const char *except)
{
    vec_each (name, &command->computed_variables)
        if (text_matches(*name, cures) && !text_matches(*name, except))
            return scope_with_doubt(
                scope, DOUBT_OF_CONDITIONS,
                text_format("the job sets %s to a value unseen by the test, which may cure it", *name));

    if (!command->may_set_gpu_variables || !*cures)
        return scope;
    return scope_with_doubt(scope, DOUBT_OF_CONDITIONS,
                            "the start command may set a variable that cures it, unseen by the test");
}

void doubt_that_gpu_is_meant(struct finding *finding)
{
    if (!spec_names_the_stack(finding->scope.report->spec))
        finding_doubt(finding, DOUBT_OF_USE,
                      "the framework also runs on the CPU, and the image has no other copy");
}

void doubt_that_images_driver_loads(struct finding *finding, const struct driver_files *files)
{
    if (files->host_directory_is_first)
        finding_doubt(finding, DOUBT_OF_CONDITIONS, "the host's driver may be mounted in front of it");
}
