#include "rules/fit/target_rules.h"

#include "base/path.h"
#include "nvidia/releases.h"
#include "rules/fit/device_code_rules.h"
#include "rules/fit/driver_rules.h"
#include "rules/fit/requirements.h"
#include "rules/node/host_rules.h"

static struct scope begin_for_target(struct report *report, enum check check, const struct target *target)
{
    struct scope scope = check_begin(report, check);
    scope.target = target->name;
    return scope;
}

/* A driver in the image that loads in place of the host's. Returns whether it would serve. */
static bool judge_own_driver(struct scope scope, const struct driver_files *files,
                             const struct target *target)
{
    const struct driver_file *own = &files->loaded;
    const char *objection = compat_objection(own, target->driver, target->model.brand);
    if (!objection)
        return true;
    struct finding *finding = report_add(scope, own->is_compat ? F_COMPAT_MISAPPLIED : F_DRIVER_OUT_OF_STEP,
                                         "the image's %s would load, and %s",
                                         own->is_compat ? "cuda-compat driver" : "own libcuda", objection);
    finding_note(finding, "%s", driver_file_line(own));
    if (own->file.route == ROUTE_LIBRARY_PATH)
        finding_fix(finding, "remove %s from LD_LIBRARY_PATH, and let the container runtime decide",
                    path_directory(own->file.path));
    if (files->host_directory_is_first)
        finding_mark(finding, HOST_DRIVER_MAY_COME_FIRST);
    return false;
}

static struct driver_offer predict_offer(struct scope scope, const struct stack *stack,
                                         const struct target *target)
{
    const struct driver_file *own = &stack->driver.loaded;
    struct driver_offer host = {target->driver, driver_cuda_version(version_of(target->driver)), false};
    /* Where the build host's own driver is mounted, it is no part of the image. */
    if (own->kind == DRIVER_REAL && (own->is_compat || !stack->driver.host_directory_is_first))
        return judge_own_driver(scope, &stack->driver, target) ? compat_offer(own, target->driver) : host;
    const struct driver_file *compat = suitable_compat(stack, target->driver, target->model.brand);
    if (!compat || driver_support(stack_cuda(stack), host) != SUPPORT_NONE)
        return host;
    finding_note(
        report_add(scope, F_COMPAT_NEEDED,
                   "driver %s is too old for CUDA %s, so the image runs only if the container runtime or "
                   "NGC's entrypoint switches on its compat directory",
                   target->driver, version_text(stack_cuda(stack))),
        "%s  %s", compat->version ? compat->version : "", compat->file.path);
    return compat_offer(compat, target->driver);
}

static void judge_requirements(struct scope scope, const struct command *command, const struct target *target)
{
    struct requirement_host host = {.driver = version_of(target->driver), .brand = target->model.brand};
    host.cuda = driver_cuda_version(host.driver);
    if (target->gpu)
        host.capability = capability_version(target->model.capability);
    string_vec requirements = requirements_of(&command->environment);
    vec_each (entry, &requirements) {
        const char *expression = text_after(*entry, "=");
        enum requirement_result result = requirement_evaluate(expression, &host);
        if (result != REQUIREMENT_MET)
            finding_note(
                report_add(scope, F_DRIVER_REQUIREMENT_UNMET,
                           "%s is %s: NVIDIA's legacy hook would refuse the container, and CDI would not",
                           text_until(*entry, "="), result == REQUIREMENT_UNMET ? "not met" : "malformed"),
                "its first alternative: %s", text_until(expression, " "));
    }
}

const char *judge_target(struct report *report, const struct stack *stack, const struct command *command,
                         const struct spec *spec, const struct target *target)
{
    struct driver_offer offer = {0};
    const char *support = "no driver was given";

    if (target->driver) {
        struct scope scope = begin_for_target(report, CHECK_DRIVER, target);
        size_t first = report->findings.count;
        offer = predict_offer(scope, stack, target);
        bool is_blocked = report->findings.count > first && policy_is_error(report->findings.items[first]);
        support = driver_support_text(is_blocked ? SUPPORT_NONE : judge_driver_fit(scope, stack, offer));
        if (!stack_cuda(stack).count) {
            support = "the image's CUDA version is unknown";
            check_cannot(scope, REQUIRED_NEVER, "%s", support);
        }
        judge_driver_version(scope, spec, target->driver);
        judge_requirements(scope, command, target);
        const struct gpu_generation *generation = gpu_generation_of(target->model.capability);
        if (generation && version_below(version_of(generation->last_driver), version_of(target->driver)) &&
            offer.cuda.count)
            report_add(scope, F_DRIVER_DROPPED_GPU,
                       "the last driver for %s GPUs is %s, and the target has %s", generation->name,
                       generation->last_driver, target->driver);
    }
    if (target->gpu) {
        if (spec->gpu_capability.is_set) {
            struct scope scope = begin_for_target(report, CHECK_GPUS, target);
            judge_capability(scope, spec, target->model.capability, -1);
        }
        judge_device_code(begin_for_target(report, CHECK_DEVICE_CODE, target), stack,
                          (struct gpu_to_judge){.index = NO_GPU,
                                                .capability = target->model.capability,
                                                .driver_cuda = offer.cuda});
    }

    return support;
}

struct envelope stack_envelope(const struct stack *stack)
{
    static const char *const families[] = {NULL, "cudnn", "cublas"};
    struct version cuda = stack_cuda(stack);
    struct envelope envelope = {cuda_lowest_driver(cuda),
                                cuda.count > 1 ? cuda_full_support_driver(cuda) : NULL,
                                .has_device_code = stack_has_device_code(stack)};
    size_t count;
    const struct gpu_generation *generations = gpu_generations(&count);
    for (size_t i = 0; i < count && envelope.has_device_code; i++) {
        enum coverage worst = CODE_NATIVE;
        const struct library *library;
        vec_each (workload, &stack->workloads) {
            array_each (family, families) {
                enum coverage coverage = workload_coverage(*workload, *family, generations[i].capability,
                                                           (struct version){0}, &library);
                worst = (*workload)->is_judged && coverage > worst ? coverage : worst;
            }
        }
        if (worst <= CODE_PTX_ONLY)
            vec_push(worst == CODE_NATIVE ? &envelope.native : &envelope.through_ptx,
                     generations[i].capability);
    }
    return envelope;
}
