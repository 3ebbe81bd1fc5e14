#include "rules/fit/driver_rules.h"

#include "base/path.h"
#include "nvidia/releases.h"

/* Source: the CUDA Compatibility guide. From CUDA 11 on, any toolkit of a series runs on that series' floor.
 */
enum driver_support driver_support(struct version runtime, struct driver_offer offer)
{
    if (!version_below(offer.cuda, runtime))
        return offer.through_compat ? SUPPORT_FORWARD : SUPPORT_FULL;
    if (runtime.part[0] < 11 || offer.cuda.part[0] < runtime.part[0])
        return SUPPORT_NONE;
    if (offer.through_compat)
        return SUPPORT_FORWARD;
    return version_below(version_of(offer.version), version_of(cuda_lowest_driver(runtime)))
               ? SUPPORT_NONE
               : SUPPORT_MINOR_VERSION;
}

const char *driver_support_text(enum driver_support support)
{
    static const char *const texts[] = {"full support", "minor-version compatibility",
                                        "forward compatibility", "no support"};
    return texts[support];
}

struct version stack_cuda(const struct stack *stack)
{
    struct version newest = {0};
    vec_each (workload, &stack->workloads)
        if ((*workload)->is_judged && (!newest.count || version_below(newest, workload_cuda(*workload))))
            newest = workload_cuda(*workload);
    return newest;
}

const char *driver_file_line(const struct driver_file *driver)
{
    return text_format("%s%s%s  (%s)", driver->version ? driver->version : "", driver->version ? "  " : "",
                       driver->file.path, candidate_route_text(&driver->file));
}

void judge_driver_file(struct report *report, const struct stack *stack, const struct command *command,
                       bool will_be_mounted)
{
    const struct driver_files *files = &stack->driver;
    bool is_stub = files->loaded.kind == DRIVER_STUB;
    /* An empty file with nothing behind it is a mount point that nothing was mounted on. */
    if (!is_stub &&
        (files->loaded.kind != DRIVER_INVALID || (!will_be_mounted && files->shadowed.kind != DRIVER_REAL)))
        return;
    struct scope scope = check_begin(report, CHECK_DRIVER);
    /* A shell may yet put the driver on the path. */
    if (will_be_mounted || files->off_path || files->shadowed.kind == DRIVER_REAL) {
        scope.confidence = command->confidence;
        scope.doubt = command->doubt;
    }
    struct finding *finding =
        report_add(scope, F_DRIVER_STUB, "libcuda.so.1 resolves to %s",
                   is_stub ? "NVIDIA's link-time stub, which runs nothing" : "a file that is no library");
    finding_note(finding, "%s", driver_file_line(&files->loaded));
    if (files->shadowed.kind == DRIVER_REAL)
        finding_note(finding, "it shadows %s", driver_file_line(&files->shadowed));
    finding_fix(finding, "delete %s from the image", files->loaded.file.path);
    if (will_be_mounted && files->host_directory_is_first)
        finding_mark(finding, HOST_DRIVER_MAY_COME_FIRST);
}

/* The driver's own files are left out: cuInit judges those. */
static const struct object *first_to_await_the_host(const struct workload *workload)
{
    size_t first = workload->loaded_after ? workload->loaded_after->objects.count : 0;
    vec_each (object, &workload->objects)
        if ((*object)->index >= first && !(*object)->is_optional && !(*object)->was_only_tried &&
            (*object)->awaited.count && !library_comes_from_host((*object)->name))
            return *object;
    return NULL;
}

void judge_driver_libraries(struct report *report, const struct stack *stack)
{
    vec_each (workload, &stack->workloads) {
        const struct object *object = first_to_await_the_host(*workload);
        if (!object)
            continue;
        struct scope scope = workload_scope(check_begin(report, CHECK_DRIVER), stack, *workload);
        report_add(scope, F_DRIVER_LIBRARY_MISSING,
                   "%s needs the driver's %s, which the loader would not find", object->file.path,
                   text_join(&object->awaited, ", "));
    }
}

struct driver_offer compat_offer(const struct driver_file *compat, const char *host_version)
{
    struct version cuda =
        compat->compat_cuda.count ? compat->compat_cuda : driver_cuda_version(version_of(compat->version));
    return (struct driver_offer){host_version, cuda, true};
}

const char *compat_objection(const struct driver_file *compat, const char *host_version,
                             const char *gpu_brand)
{
    struct version host = version_of(host_version), own = version_of(compat->version);
    if (!host.count || (own.count && version_compare(own, host) == 0))
        return NULL;
    if (version_below(own, host))
        return text_format("it is older than the host's driver %s (error 803)", host_version);
    string_vec branches = {0};
    vec_each (branch, &compat->compat_branches)
        vec_push(&branches, text_format("%d", *branch));
    if (branches.count && !strings_contain(&branches, text_format("%u", host.part[0])))
        return text_format("it supports the driver branches %s, and not %s (error 803)",
                           text_join(&branches, ", "), host_version);
    return gpu_allows_forward_compatibility(gpu_brand)
               ? NULL
               : "forward compatibility does not work on GeForce or Titan GPUs (error 804)";
}

const struct driver_file *suitable_compat(const struct stack *stack, const char *host_version,
                                          const char *gpu_brand)
{
    vec_each (compat, &stack->driver.unused_compat)
        if (!compat_objection(compat, host_version, gpu_brand) &&
            driver_support(stack_cuda(stack), compat_offer(compat, host_version)) != SUPPORT_NONE)
            return compat;
    return NULL;
}

static struct finding *report_too_old(struct scope scope, const struct stack *stack, const char *subject,
                                      struct version needed, struct driver_offer offer)
{
    const char *lowest = cuda_lowest_driver(needed);
    struct finding *finding =
        report_add(scope, F_DRIVER_TOO_OLD, "%s needs driver %s or later, and %s is %s (CUDA %s)", subject,
                   lowest ? lowest : text_format("API %u.0", needed.part[0]),
                   offer.through_compat ? "the compat driver's host" : "the host's",
                   offer.version ? offer.version : "older", version_text(offer.cuda));
    finding_fix(finding, "upgrade the host's driver%s%s, or build the image for CUDA %u",
                lowest ? " to " : "", lowest ? lowest : "", offer.cuda.part[0]);
    const struct driver_file *compat = suitable_compat(stack, offer.version, NULL);
    if (compat)
        finding_note(finding, "on a data-centre GPU, %s would serve if it were on the search path",
                     path_directory(compat->file.path));
    return finding;
}

enum driver_support judge_driver_fit(struct scope scope, const struct stack *stack, struct driver_offer offer)
{
    vec_each (each, &stack->workloads) {
        const struct workload *workload = *each;
        const struct library *runtime = workload_library(workload, "cuda"),
                             *nccl = workload_library(workload, "nccl");
        struct version needed = workload_cuda(workload);
        struct scope own = workload_scope(scope, stack, workload);
        if (driver_support(needed, offer) == SUPPORT_NONE) {
            struct finding *finding =
                report_too_old(own, stack, text_format("CUDA %s", version_text(needed)), needed, offer);
            finding_note(finding, "%s", runtime ? library_line(runtime) : workload->path);
        } else if (nccl && driver_support(nccl->version.built_with_cuda, offer) == SUPPORT_NONE) {
            /* NCCL links its own runtime statically. */
            struct finding *finding = report_too_old(
                own, stack,
                text_format("NCCL built for CUDA %s", version_text(nccl->version.built_with_cuda)),
                nccl->version.built_with_cuda, offer);
            finding_note(finding, "%s", library_line(nccl));
            finding_mark(finding, CONCERNS_ONLY_NCCL);
        }
    }
    return driver_support(stack_cuda(stack), offer);
}

void judge_driver_version(struct scope scope, const struct spec *spec, const char *version)
{
    if (!spec->driver.is_set)
        return;
    if (!version)
        check_cannot(scope, REQUIRED_ALWAYS, "the host does not show its driver's version");
    else if (!constraint_admits(&spec->driver.constraint, version_of(version)))
        finding_expected_at(report_add(scope, F_DRIVER_VERSION_MISMATCH,
                                       "the host's driver is %s, and the manifest expects %s", version,
                                       spec->driver.constraint.text),
                            spec->driver.place);
}
