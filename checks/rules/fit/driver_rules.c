#include "rules/fit/driver_rules.h"

#include "base/path.h"
#include "known/releases.h"
#include "rules/doubts.h"

/* Source: the CUDA Compatibility guide. From this major on, any toolkit runs on its major's lowest driver. */
enum { FIRST_CUDA_WITH_MINOR_COMPATIBILITY = 11 };

enum driver_support driver_support(struct version runtime, struct driver_offer offer)
{
    bool is_new_enough = !version_below(offer.cuda, runtime);
    bool has_same_major =
        runtime.part[0] >= FIRST_CUDA_WITH_MINOR_COMPATIBILITY && offer.cuda.part[0] == runtime.part[0];

    if (!is_new_enough && !has_same_major)
        return SUPPORT_NONE;
    if (offer.through_compat)
        return SUPPORT_FORWARD;
    if (is_new_enough)
        return SUPPORT_FULL;
    if (version_below(version_of(offer.version), version_of(cuda_lowest_driver(runtime))))
        return SUPPORT_NONE;
    return SUPPORT_MINOR_VERSION;
}

const char *driver_support_text(enum driver_support support)
{
    static const char *const texts[] = {
        [SUPPORT_FULL] = "full support",
        [SUPPORT_MINOR_VERSION] = "minor-version compatibility",
        [SUPPORT_FORWARD] = "forward compatibility",
        [SUPPORT_NONE] = "no support",
    };
    return texts[support];
}

struct version stack_cuda(const struct stack *stack)
{
    struct version newest = {0};

    vec_each (workload, &stack->workloads) {
        struct version cuda = workload_cuda(*workload);
        if ((*workload)->is_in_stack && (!newest.count || version_below(newest, cuda)))
            newest = cuda;
    }
    return newest;
}

const char *driver_file_line(const struct driver_file *driver)
{
    const char *line = text_format("%s  (%s)", driver->file.path, candidate_route_text(&driver->file));

    if (!driver->version)
        return line;
    return text_format("%s  %s", driver->version, line);
}

static struct finding *report_useless_driver(struct scope scope, const struct driver_files *files)
{
    const char *name = "libcuda.so.1";
    const char *what = "a file that is no library";

    if (text_equal(path_name(files->loaded.file.path), "libcuda.so"))
        name = "libcuda.so";
    if (files->loaded.kind == DRIVER_STUB)
        what = "NVIDIA's link-time stub, which runs nothing";

    struct finding *finding = report_add(scope, F_DRIVER_STUB, "%s resolves to %s", name, what);
    finding_note(finding, "%s", driver_file_line(&files->loaded));
    if (files->shadowed.kind == DRIVER_REAL)
        finding_note(finding, "it shadows %s", driver_file_line(&files->shadowed));
    finding_fix(finding, "delete %s from the image", files->loaded.file.path);
    return finding;
}

static bool is_useless(const struct driver_file *driver)
{
    return driver->kind == DRIVER_STUB || driver->kind == DRIVER_INVALID;
}

void judge_driver_file_in_image(struct report *report, const struct stack *stack,
                                const struct command *command)
{
    if (!is_useless(&stack->driver.loaded))
        return;

    struct scope scope = scope_of_command(check_begin(report, CHECK_DRIVER), command);
    doubt_that_images_driver_loads(report_useless_driver(scope, &stack->driver), &stack->driver);
}

bool driver_is_unmounted(const struct driver_files *files)
{
    if (files->loaded.kind == DRIVER_ABSENT)
        return true;
    if (files->loaded.kind == DRIVER_REAL || files->shadowed.kind == DRIVER_REAL)
        return false;

    /* An empty file is a mount point with nothing on it. A stub behind the driver's directory is reached only
     * on a node that leaves that empty. */
    return files->loaded.kind == DRIVER_INVALID || files->host_directory_is_first;
}

void judge_driver_file_on_host(struct report *report, const struct stack *stack,
                               const struct command *command)
{
    const struct driver_files *files = &stack->driver;
    if (!is_useless(&files->loaded) || driver_is_unmounted(files))
        return;

    /* A script may yet put a real driver in front of it. */
    struct scope scope = check_begin(report, CHECK_DRIVER);
    if (files->off_path || files->shadowed.kind == DRIVER_REAL)
        scope = scope_of_command(scope, command);
    (void)report_useless_driver(scope, files);
}

/* The driver's own files are left out: cuInit judges those. */
static const struct object *first_to_await_the_host(const struct workload *workload)
{
    vec_each (each, &workload->objects) {
        const struct object *object = *each;
        bool is_needed = !object->is_optional && !object->was_only_tried;

        if (is_needed && object->awaited.count && !library_comes_from_host(object->name))
            return object;
    }
    return NULL;
}

void judge_driver_libraries(struct report *report, const struct stack *stack)
{
    vec_each (workload, &stack->workloads) {
        const struct object *object = first_to_await_the_host(*workload);
        if (!object)
            continue;

        struct scope scope = scope_of_workload(check_begin(report, CHECK_DRIVER), stack, *workload);
        (void)report_add(scope, F_DRIVER_LIBRARY_MISSING,
                         "%s needs the driver's %s, which the loader would not find", object->file.path,
                         text_join(&object->awaited, ", "));
    }
}

struct driver_offer compat_offer(const struct driver_file *compat, const char *host_version)
{
    struct driver_offer offer = {
        .version = host_version, .cuda = compat->compat_cuda, .through_compat = true};

    if (!offer.cuda.count)
        offer.cuda = driver_cuda_version(version_of(compat->version));
    return offer;
}

const char *compat_objection(const struct driver_file *compat, const char *host_version,
                             const char *gpu_brand)
{
    struct version host = version_of(host_version);
    struct version own = version_of(compat->version);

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

    if (!gpu_allows_forward_compatibility(gpu_brand))
        return "forward compatibility does not work on GeForce or Titan GPUs (error 804)";
    return NULL;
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
    const char *whose = "the host's";
    if (offer.through_compat)
        whose = "the compat driver's host";

    struct finding *finding =
        report_add(scope, F_DRIVER_TOO_OLD, "%s %s needs driver %s or later, and %s is %s (CUDA %s)", subject,
                   version_text(needed), text_or(lowest, text_format("API %u.0", needed.part[0])), whose,
                   text_or(offer.version, "older"), version_text(offer.cuda));

    const char *upgrade = "upgrade the host's driver";
    if (lowest)
        upgrade = text_format("%s to %s", upgrade, lowest);
    finding_fix(finding, "%s, or build the image for CUDA %u", upgrade, offer.cuda.part[0]);

    const struct driver_file *compat = suitable_compat(stack, offer.version, NULL);
    if (compat)
        finding_note(finding, "on a data-centre GPU, %s would serve if it were on the search path",
                     path_directory(compat->file.path));
    return finding;
}

/* NCCL links its own runtime statically. */
static void judge_nccl_runtime(struct scope scope, const struct stack *stack, const struct workload *workload,
                               struct driver_offer offer)
{
    const struct library *nccl = workload_library(workload, "nccl");
    if (!nccl || driver_support(nccl->version.built_with_cuda, offer) != SUPPORT_NONE)
        return;

    struct finding *finding = report_too_old(scope_of_nccl(scope), stack, "NCCL built for CUDA",
                                             nccl->version.built_with_cuda, offer);
    finding_note(finding, "%s", library_line(nccl));
}

enum driver_support judge_driver_fit(struct scope scope, const struct stack *stack, struct driver_offer offer)
{
    struct finding *error = NULL;

    vec_each (each, &stack->workloads) {
        const struct workload *workload = *each;
        struct scope own = scope_of_workload(scope, stack, workload);
        struct version needed = workload_cuda(workload);

        if (driver_support(needed, offer) != SUPPORT_NONE) {
            judge_nccl_runtime(own, stack, workload, offer);
        } else if (error) {
            finding_note(error, "%s needs CUDA %s too", workload->name, version_text(needed));
        } else {
            const struct library *runtime = workload_library(workload, "cuda");
            struct finding *finding = report_too_old(own, stack, "CUDA", needed, offer);
            finding_note(finding, "%s", runtime ? library_line(runtime) : workload->path);
            if (policy_is_error(finding))
                error = finding;
        }
    }
    return driver_support(stack_cuda(stack), offer);
}

void judge_driver_version(struct scope scope, const struct spec *spec, const char *version)
{
    const struct expectation *expected = &spec->driver;
    if (!expected->is_set)
        return;

    if (!version) {
        (void)check_cannot(scope, REQUIRED_ALWAYS, "the host does not show its driver's version");
    } else if (!constraint_admits(&expected->constraint, version_of(version))) {
        struct finding *finding = report_add(scope, F_DRIVER_VERSION_MISMATCH,
                                             "the host's driver is %s, and the manifest expects %s", version,
                                             expected->constraint.text);
        (void)finding_expected_at(finding, expected->place);
    }
}
