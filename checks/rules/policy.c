/* An error needs proof, or an expectation of the manifest held against a fact. What rests on a guess is a
 * warning. The steps below are those of "What blocks a job" in docs/checks.md, in the same order. */
#include "rules/policy.h"

static const struct ruling an_error = {.severity = SEVERITY_ERROR};
static const struct ruling a_warning = {.severity = SEVERITY_WARNING};

static const struct spec *spec_of(const struct finding *finding)
{
    return finding->scope.report->spec;
}

/* A check that could not be done is an error only if the manifest required it. */

static bool test_is_required(const struct spec *spec, enum check check)
{
    if (check == CHECK_SMOKE_IMPORTS)
        return spec->smoke_imports == SMOKE_REQUIRED;

    for (enum live_test test = 0; test < TEST_COUNT; test++)
        if (check_of_test(test) == check)
            return spec->smoke[test] == SMOKE_REQUIRED;
    return false;
}

static bool check_is_required(const struct finding *finding)
{
    const struct spec *spec = spec_of(finding);

    switch (finding->requirement) {
    case REQUIRED_NEVER:
        return false;
    case REQUIRED_IF_TEST_IS:
        return test_is_required(spec, finding->scope.check);
    case REQUIRED_IF_STACK_IS_NAMED:
        return spec_names_the_stack(spec);
    case REQUIRED_IF_DRIVER_IS_NEEDED:
        return spec_needs_the_driver(spec);
    case REQUIRED_IF_ANYTHING_IS_EXPECTED:
        return spec_expects_something(spec);
    case REQUIRED_ALWAYS:
        break;
    }
    return true;
}

/* Each of the next functions returns its reason why an error is only a warning, or NULL. */

/* The reading of the start command may be wrong. A pin does not turn a guess into a fact. */
static const char *doubt_about_the_command(const struct finding *finding)
{
    const struct scope *scope = &finding->scope;

    if (scope->confidence == CONFIDENCE_UNCLEAR)
        return scope->doubt;
    if (scope->confidence == CONFIDENCE_LIKELY && !spec_names_the_stack(spec_of(finding)))
        return text_format("%s; pin a version in the manifest to enforce it", scope->doubt);
    return NULL;
}

/* The job may never load the broken code, or never call it. */
static const char *doubt_about_the_use(const struct finding *finding)
{
    const struct spec *spec = spec_of(finding);

    if (finding_has(finding, IN_AN_OPTIONAL_PART))
        return finding->why_optional;
    if (finding_has(finding, BOUND_AT_FIRST_CALL))
        return "it is bound at its first call, which the job may never make";
    if (finding_has(finding, DEPENDS_ON_CALL_ORDER))
        return "whether they mix depends on the order of the job's calls";
    if (finding_has(finding, FRAMEWORK_CHECK_IS_OFF))
        return "the job's environment turns the framework's own check off";
    if (finding_has(finding, FRAMEWORK_RUNS_ON_CPU) && !spec_names_the_stack(spec))
        return "the framework also runs on the CPU, and the image has no other copy";
    if (finding_has(finding, HARMLESS_WITHOUT_A_GPU) && spec_admits_gpu_count(spec, 0))
        return "the manifest allows a host with no GPU";

    bool is_unproven = finding_has(finding, ONLY_SUSPECTED) || finding_has(finding, WORKLOAD_MAY_NOT_LOAD);
    if (is_unproven && finding->why_optional)
        return finding->why_optional;
    if (finding_has(finding, ONLY_SUSPECTED))
        return "the files do not prove that the job will meet it";
    if (finding_has(finding, WORKLOAD_MAY_NOT_LOAD))
        return text_format("the job may never load %s; name it in `workload:` to enforce it",
                           finding->scope.workload);
    return NULL;
}

bool policy_nccl_matters(const struct report *report)
{
    const struct spec *spec = report->spec;
    bool needs_several_gpus = !spec_admits_gpu_count(spec, 0) && !spec_admits_gpu_count(spec, 1);

    return report->command_uses_nccl || needs_several_gpus || spec_pin(spec, "nccl") ||
           spec->smoke[TEST_NCCL] == SMOKE_REQUIRED;
}

/* Frameworks link NCCL, and nodes have a fabric, whether or not the job uses them. */
static const char *doubt_about_the_links(const struct finding *finding)
{
    if (finding_has(finding, CONCERNS_ONLY_NCCL) && !policy_nccl_matters(finding->scope.report))
        return "nothing says that the job uses NCCL";
    if (finding_has(finding, NCCL_HAS_NO_PEER))
        return "a job on one GPU does not use NCCL";
    if (finding_has(finding, FABRIC_IS_UNUSED))
        return "nothing says that the job uses the fabric";
    return NULL;
}

/* The job may not get this GPU, or may not need it. */
static const char *doubt_about_the_gpu(const struct finding *finding)
{
    if (finding_has(finding, ANOTHER_GPU_SUFFICES) && !spec_of(finding)->gpu_count.is_set)
        return "another GPU can run the job, and the manifest gives no gpus.count";
    if (finding_has(finding, GPU_MAY_BE_HIDDEN))
        return "CUDA_VISIBLE_DEVICES may not include it";
    if (finding_has(finding, GPU_IS_NEWER_THAN_TABLES))
        return "this GPU is newer than cudagate's tables";
    return NULL;
}

/* The job may meet other conditions than the check did. */
static const char *doubt_about_the_conditions(const struct finding *finding)
{
    if (finding_has(finding, HOST_DRIVER_MAY_COME_FIRST))
        return "the host's driver may be mounted in front of it";
    if (finding_has(finding, MAY_BE_COMPILING_PTX))
        return "the library has only PTX for this GPU, and may still be compiling it";
    if (finding_has(finding, UNSEEN_SETTING_MAY_CURE))
        return "the start command may set a variable that cures it, unseen by the test";
    return NULL;
}

static const char *find_excuse(const struct finding *finding)
{
    static const char *(*const doubts[])(const struct finding *) = {
        doubt_about_the_command, doubt_about_the_use,        doubt_about_the_links,
        doubt_about_the_gpu,     doubt_about_the_conditions,
    };

    array_each (doubt, doubts) {
        const char *excuse = (*doubt)(finding);
        if (excuse)
            return excuse;
    }
    return NULL;
}

static struct ruling ruling_on_excuse(const char *excuse)
{
    if (!excuse)
        return an_error;
    return (struct ruling){.severity = SEVERITY_WARNING, .excuse = excuse};
}

static struct ruling ruling_before_strict(const struct finding *finding)
{
    const struct catalogue_entry *entry = &catalogue[finding->id];

    /* Required means passed, and the nodes of a job stop together, whatever is ignored. */
    if (finding_has(finding, REQUIRED_TEST_DID_NOT_PASS) || finding_has(finding, OTHER_NODE_STOPS))
        return an_error;
    if (strings_contain(&spec_of(finding)->ignored, entry->id))
        return (struct ruling){.severity = SEVERITY_IGNORED};

    /* A real import that failed settles all doubts, except whether this is the job's interpreter. */
    if (finding_has(finding, FAILED_IN_REHEARSAL))
        return ruling_on_excuse(doubt_about_the_command(finding));

    if (entry->severity == SEVERITY_WARNING || finding_has(finding, NOT_ASKED_FOR))
        return a_warning;
    if (!check_is_required(finding))
        return a_warning;

    /* A wrong result is an error whatever the job uses, unless its own settings would avoid it. */
    if (finding_has(finding, RESULT_IS_WRONG))
        return ruling_on_excuse(doubt_about_the_conditions(finding));

    return ruling_on_excuse(find_excuse(finding));
}

struct ruling policy_ruling(const struct finding *finding)
{
    const struct spec *spec = spec_of(finding);
    struct ruling ruling = ruling_before_strict(finding);
    bool is_strict = spec->is_strict || strings_contain(&spec->strict_ids, catalogue[finding->id].id);

    if (ruling.severity == SEVERITY_WARNING && is_strict)
        return an_error;
    return ruling;
}

bool policy_is_error(const struct finding *finding)
{
    return ruling_before_strict(finding).severity == SEVERITY_ERROR;
}

bool policy_is_enforced(const struct finding *finding)
{
    const struct spec *spec = spec_of(finding);
    if (finding_has(finding, OTHER_NODE_STARTS))
        return false;
    if (finding_has(finding, OTHER_NODE_STOPS) || !spec->enforces_only_some)
        return true;

    int code = finding_exit_code(finding);
    return strings_contain(&spec->enforced, catalogue[finding->id].id) ||
           strings_contain(&spec->enforced, text_format("%d", code)) ||
           strings_contain(&spec->enforced, text_format("%dx", (int)exit_code_class(code)));
}
