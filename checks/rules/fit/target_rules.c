#include "rules/fit/target_rules.h"

#include "base/path.h"
#include "known/releases.h"
#include "rules/fit/driver_rules.h"
#include "rules/node/node_rules.h"

static struct scope begin_for_target(struct report *report, enum check check, const struct target *target)
{
    struct scope scope = check_begin(report, check);
    scope.target = target->name;
    return scope;
}

/* The libcuda that the job would get on a target. */
struct prediction {
    struct driver_offer offer;
    bool cannot_start;
};

static struct finding *report_own_driver(struct scope scope, const struct driver_files *files,
                                         const char *objection)
{
    const struct driver_file *own = &files->loaded;
    struct finding *finding;
    if (own->is_compat)
        finding = report_add(scope, F_COMPAT_MISAPPLIED, "the image's cuda-compat driver would load, and %s",
                             objection);
    else
        finding =
            report_add(scope, F_DRIVER_OUT_OF_STEP, "the image's own libcuda would load, and %s", objection);

    finding_note(finding, "%s", driver_file_line(own));
    if (own->file.route == ROUTE_LIBRARY_PATH)
        finding_fix(finding, "remove %s from LD_LIBRARY_PATH, and let the container runtime decide",
                    path_directory(own->file.path));
    doubt_that_images_driver_loads(finding, files);
    return finding;
}

/* Where the build host's driver is mounted, that libcuda is no part of the image. */
static bool image_brings_its_driver(const struct driver_files *files)
{
    if (files->loaded.kind != DRIVER_REAL)
        return false;
    return files->loaded.is_compat || !files->host_directory_is_first;
}

static struct prediction predict_driver(struct scope scope, const struct stack *stack,
                                        const struct target *target)
{
    struct driver_offer of_host = {.version = target->driver,
                                   .cuda = driver_cuda_version(version_of(target->driver))};

    if (image_brings_its_driver(&stack->driver)) {
        const struct driver_file *own = &stack->driver.loaded;
        const char *objection = compat_objection(own, target->driver, target->model.brand);
        if (!objection)
            return (struct prediction){.offer = compat_offer(own, target->driver)};

        const struct finding *finding = report_own_driver(scope, &stack->driver, objection);
        return (struct prediction){.offer = of_host, .cannot_start = policy_is_error(finding)};
    }

    const struct driver_file *compat = suitable_compat(stack, target->driver, target->model.brand);
    if (!compat || driver_support(stack_cuda(stack), of_host) != SUPPORT_NONE)
        return (struct prediction){.offer = of_host};

    struct finding *finding =
        report_add(scope, F_COMPAT_NEEDED,
                   "driver %s is too old for CUDA %s, so the image runs only if the container runtime or "
                   "NGC's entrypoint switches on its compat directory",
                   target->driver, version_text(stack_cuda(stack)));
    finding_note(finding, "%s  %s", text_or(compat->version, ""), compat->file.path);
    return (struct prediction){.offer = compat_offer(compat, target->driver)};
}

static void judge_requirements(struct scope scope, const struct command *command, const struct target *target)
{
    static const char *const faults[] = {
        [REQUIREMENT_UNMET] = "not met", [REQUIREMENT_MALFORMED] = "malformed"};

    struct requirement_host host = {.driver = version_of(target->driver), .brand = target->model.brand};
    host.cuda = driver_cuda_version(host.driver);
    if (target->gpu)
        host.capability = capability_version(target->model.capability);

    string_vec requirements = requirements_of(&command->environment);
    vec_each (entry, &requirements) {
        const char *expression = text_after(*entry, "=");
        enum requirement_result result = requirement_evaluate(expression, &host);
        if (result == REQUIREMENT_MET)
            continue;

        struct finding *finding =
            report_add(scope, F_DRIVER_REQUIREMENT_UNMET,
                       "%s is %s: NVIDIA's legacy hook would refuse the container, and CDI would not",
                       text_until(*entry, "="), faults[result]);
        finding_note(finding, "its first alternative: %s", text_until(expression, " "));
    }
}

/* Returns whether the target's driver drives its GPU at all. */
static bool judge_driver_for_gpu(struct scope scope, const struct target *target)
{
    const struct gpu_generation *generation = gpu_generation_of(target->model.capability);
    struct version driver = version_of(target->driver);
    if (!generation)
        return true;

    if (version_below(version_of(generation->last_driver), driver)) {
        report_add(scope, F_DRIVER_DROPPED_GPU, "the last driver for %s GPUs is %s, and the target has %s",
                   generation->name, generation->last_driver, target->driver);
        return false;
    }
    if (version_below(driver, version_of(generation->first_driver))) {
        struct finding *finding =
            report_add(scope, F_DRIVER_TOO_OLD,
                       "the first driver for compute capability %s is %s, and the target has %s",
                       capability_text(generation->capability), generation->first_driver, target->driver);
        finding_fix(finding, "correct the target, or upgrade that host's driver to %s or later",
                    generation->first_driver);
        return false;
    }
    return true;
}

static const char *judge_support(struct scope scope, const struct stack *stack, struct prediction driver)
{
    if (!stack_cuda(stack).count) {
        const char *reason = "the image's CUDA version is unknown";
        struct finding *finding = check_cannot(scope, REQUIRED_ALWAYS, "%s", reason);
        finding_fix(finding, "give the job's command after `--`, or name its program or framework with "
                             "`workload:` in the manifest");
        return reason;
    }

    if (driver.cannot_start)
        return driver_support_text(SUPPORT_NONE);
    return driver_support_text(judge_driver_fit(scope, stack, driver.offer));
}

static void judge_gpu(struct report *report, const struct stack *stack, const compiler_vec *compilers,
                      const struct target *target, struct version driver_cuda)
{
    if (report->spec->gpu_capability.is_set)
        judge_capability(begin_for_target(report, CHECK_GPUS, target), report->spec, target->model.capability,
                         NO_GPU);

    struct scope scope = begin_for_target(report, CHECK_DEVICE_CODE, target);
    struct gpu_to_judge gpu = {
        .index = NO_GPU, .capability = target->model.capability, .driver_cuda = driver_cuda};
    judge_device_code(scope, stack, gpu);
    judge_compilers(scope, stack, compilers, gpu);
    if (target->driver || stack_has_device_code(stack))
        return;

    /* Nothing at all was judged. A list's gap is no mistake of the user's, unless no list could have helped.
     */
    enum requirement requirement = REQUIRED_ALWAYS;
    if (target->nodes.count && stack_cuda(stack).count)
        requirement = REQUIRED_NEVER;
    check_cannot(
        scope, requirement,
        "the target gives only a GPU, and no library of the job holds device code that can be judged");
}

static void report_gaps_in_list(struct report *report, const struct target *target)
{
    if (target->why_gpu_is_unknown) {
        struct scope scope = begin_for_target(report, CHECK_DEVICE_CODE, target);
        struct finding *finding = check_cannot(scope, REQUIRED_NEVER, "%s", target->why_gpu_is_unknown);
        finding_fix(finding, "judge these nodes by their compute capability, as in --target gpu=8.6");
    }
    if (!target->driver) {
        struct scope scope = begin_for_target(report, CHECK_DRIVER, target);
        struct finding *finding =
            check_cannot(scope, REQUIRED_NEVER, "the list does not give the driver's version on these nodes");
        finding_fix(finding, "judge their driver too, as in --target driver=535.183.01");
    }
}

const char *judge_target(struct report *report, const struct stack *stack, const struct command *command,
                         const compiler_vec *compilers, const struct target *target)
{
    struct prediction driver = {0};
    const char *support = "no driver was given";

    if (target->driver) {
        struct scope scope = begin_for_target(report, CHECK_DRIVER, target);
        driver = predict_driver(scope, stack, target);
        support = judge_support(scope, stack, driver);
        judge_driver_version(scope, report->spec, target->driver);
        judge_requirements(scope, command, target);
        if (!judge_driver_for_gpu(scope, target))
            support = driver_support_text(SUPPORT_NONE);
    }

    if (target->gpu)
        judge_gpu(report, stack, compilers, target, driver.offer.cuda);
    if (target->nodes.count) /* Only a list of nodes gives their names. */
        report_gaps_in_list(report, target);
    return support;
}

const char *target_not_judged(struct report *report, const struct target *target)
{
    /* An error in the image fails every target, and is the one cause. */
    if (!report_cause(report, target->name))
        check_cannot(begin_for_target(report, target->driver ? CHECK_DRIVER : CHECK_DEVICE_CODE, target),
                     REQUIRED_ALWAYS, "the image's libraries could not be judged");
    return "not judged";
}

static string_vec unanswered_keys(const struct spec *spec, enum check check)
{
    bool lacks_driver = !spec->targets.count;
    bool lacks_gpu = !spec->targets.count;
    vec_each (target, &spec->targets) {
        lacks_driver = lacks_driver || !target->driver;
        lacks_gpu = lacks_gpu || !target->gpu;
    }

    const struct {
        const char *name;
        enum check check;
        bool is_unanswered;
    } keys[] = {
        {"driver", CHECK_DRIVER, spec->driver.is_set && lacks_driver},
        {"gpus.compute_capability", CHECK_GPUS, spec->gpu_capability.is_set && lacks_gpu},
        {"gpus.count", CHECK_GPUS, spec->gpu_count.is_set},
        {"gpus.memory", CHECK_GPUS, spec->gpu_memory.is_set},
        {"gpus.free_memory", CHECK_GPUS, spec->gpu_free_memory.is_set || spec->gpu_free_share.is_set},
        {"gpus.nvlinks", CHECK_HEALTH, spec->gpu_nvlinks.is_set},
        {"host.memory", CHECK_HOST, spec->host_memory.is_set},
        {"host.shm", CHECK_HOST, spec->shm.is_set},
        {"host.memlock", CHECK_HOST, spec->memlock.is_set},
        {"host.rdma", CHECK_HOST, spec->rdma_ports.is_set || spec->rdma_rate.is_set},
    };

    string_vec names = {0};
    array_each (key, keys)
        if (key->check == check && key->is_unanswered)
            vec_push(&names, key->name);

    for (enum live_test test = 0; test < TEST_COUNT; test++)
        if (check_of_test(test) == check && spec->smoke[test] == SMOKE_REQUIRED)
            vec_push(&names, text_format("smoke.%s", live_test_name(test)));
    return names;
}

void skip_unanswered_expectations(struct report *report, const struct spec *spec)
{
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        string_vec names = unanswered_keys(spec, check);
        if (names.count)
            check_skip(report, check,
                       text_format("%s can be checked only on the host", text_join(&names, ", ")));
    }
}

struct envelope stack_envelope(const struct stack *stack)
{
    static const struct version any_driver = {0};
    struct version cuda = stack_cuda(stack);
    struct envelope envelope = {.lowest_driver = cuda_lowest_driver(cuda),
                                .has_device_code = stack_has_device_code(stack)};
    if (cuda.count > 1)
        envelope.full_support_driver = cuda_full_support_driver(cuda);
    if (!envelope.has_device_code)
        return envelope;

    vec_each (generation, &gpu_generations) {
        enum coverage coverage = stack_coverage(stack, generation->capability, any_driver);
        if (coverage == CODE_NATIVE)
            vec_push(&envelope.native, generation->capability);
        else if (coverage == CODE_PTX_ONLY)
            vec_push(&envelope.through_ptx, generation->capability);
    }
    return envelope;
}
