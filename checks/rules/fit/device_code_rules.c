#include "rules/fit/device_code_rules.h"

#include "base/path.h"
#include "nvidia/releases.h"

#include <sys/param.h>

static const char *const families[] = {NULL, "cudnn", "cublas", "nccl"};

/* Source: NVIDIA's architecture compatibility guides, and what ptxas accepts for the a and f suffixes. */
static bool runs_on(const struct architecture *code, int capability)
{
    if (code->suffix == 'a')
        return code->capability == capability;
    bool same_major = code->capability / 10 == capability / 10;
    return code->capability <= capability && (same_major || (code->is_ptx && !code->suffix));
}

struct tally {
    size_t native, through_ptx, ptx_too_new;
};

static struct tally count_containers(const struct device_code *code, int capability,
                                     struct version driver_cuda)
{
    struct tally tally = {0};
    vec_each (group, &code->groups) {
        bool native = false, ptx = false, too_new = false;
        vec_each (architecture, &group->architectures) {
            bool fits = runs_on(architecture, capability);
            bool compiles = !version_below(driver_cuda, ptx_cuda_version(architecture->ptx_isa));
            native |= fits && !architecture->is_ptx;
            ptx |= fits && architecture->is_ptx && compiles;
            too_new |= fits && architecture->is_ptx && !compiles;
        }
        if (native || ptx || too_new)
            *(native ? &tally.native : ptx ? &tally.through_ptx : &tally.ptx_too_new) += group->containers;
    }
    return tally;
}

/* Against the best-served GPU, not against all containers: many hold kernels for one architecture by design.
 */
enum coverage code_coverage(const struct device_code *code, int capability, struct version driver_cuda)
{
    size_t best = 0;
    vec_each (architecture, &code->architectures) {
        struct tally tally = count_containers(code, architecture->capability, (struct version){0});
        best = MAX(best, tally.native + tally.through_ptx);
    }
    struct tally tally = count_containers(code, capability, driver_cuda);
    if (tally.native * 2 >= best)
        return CODE_NATIVE;
    if (!tally.native && !tally.through_ptx)
        return tally.ptx_too_new ? CODE_PTX_TOO_NEW : CODE_NONE;
    return !tally.native || (tally.native + tally.through_ptx) * 2 >= best ? CODE_PTX_ONLY : CODE_PATCHY;
}

static bool is_judged_member(const struct library *library, const char *family)
{
    return library->code_is_judged && library->code && library->code->containers &&
           !library->code->is_damaged && !library->object->is_optional &&
           text_equal(library->kind ? library->kind->name : NULL, family);
}

/* Of a workload's own files, the one that surely runs: the program or module itself, or else the largest. */
static const struct library *main_own_code(const struct workload *workload, int capability,
                                           struct version driver_cuda)
{
    const struct library *largest = NULL;
    vec_each (library, &workload->libraries) {
        if (!is_judged_member(library, NULL))
            continue;
        if (text_equal(library->path, workload->path))
            return library;
        bool wins_tie = largest && library->code->containers == largest->code->containers &&
                        code_coverage(library->code, capability, driver_cuda) <
                            code_coverage(largest->code, capability, driver_cuda);
        if (!largest || library->code->containers > largest->code->containers || wins_tie)
            largest = library;
    }
    return largest;
}

enum coverage workload_coverage(const struct workload *workload, const char *family, int capability,
                                struct version driver_cuda, const struct library **worst)
{
    const struct library *main_code = family ? NULL : main_own_code(workload, capability, driver_cuda);
    enum coverage result = CODE_NATIVE;
    vec_each (library, &workload->libraries) {
        if (!is_judged_member(library, family))
            continue;
        enum coverage coverage = code_coverage(library->code, capability, driver_cuda);
        /* Its other libraries may be add-ons for one architecture, chosen at run time. */
        if (!family && library != main_code)
            coverage = workload->framework ? CODE_NATIVE : MIN(coverage, CODE_PATCHY);
        if (coverage > result || (coverage == result && library == main_code)) {
            result = coverage;
            *worst = library;
        }
    }
    return result;
}

static void note_code(struct finding *finding, const struct library *library)
{
    string_vec sass = device_code_names(library->code, false), ptx = device_code_names(library->code, true);
    finding_note(finding, "%s", library->kind ? library_line(library) : library->path);
    finding_note(finding, "machine code: %s; PTX: %s", sass.count ? text_join(&sass, " ") : "none",
                 ptx.count ? text_join(&ptx, " ") : "none");
}

static struct version newest_ptx_cuda(const struct device_code *code)
{
    struct version newest = VERSION(0);
    vec_each (architecture, &code->architectures)
        if (architecture->is_ptx && !version_below(ptx_cuda_version(architecture->ptx_isa), newest))
            newest = ptx_cuda_version(architecture->ptx_isa);
    return newest;
}

static struct finding *report_coverage(struct scope scope, const struct library *library,
                                       enum coverage coverage, struct gpu_to_judge gpu)
{
    const char *name = library->kind
                           ? text_format("%s %s", library->kind->title, version_text(library->version.number))
                           : path_name(library->path);
    const char *capability = capability_text(gpu.capability);
    if (coverage == CODE_NONE)
        return report_add(scope, F_NO_DEVICE_CODE, "%s has no code for compute capability %s", name,
                          capability);
    if (coverage == CODE_PTX_ONLY)
        return report_add(
            scope, F_PTX_ONLY,
            "%s has only PTX for compute capability %s: expect its first calls to compile for minutes", name,
            capability);
    if (coverage == CODE_PATCHY)
        return report_add(scope, F_DEVICE_CODE_PATCHY,
                          "%s lacks code for compute capability %s in much or all of its kernels: expect "
                          "some operations to fail",
                          name, capability);
    struct version needed = newest_ptx_cuda(library->code);
    struct finding *finding = report_add(
        scope, F_PTX_TOO_NEW,
        "%s has only PTX for compute capability %s, from CUDA %s, and the driver compiles PTX up to CUDA %s",
        name, capability, version_text(needed), version_text(gpu.driver_cuda));
    if (cuda_full_support_driver(needed))
        finding_fix(finding, "upgrade the driver to %s or later, or build with machine code for this GPU",
                    cuda_full_support_driver(needed));
    return finding;
}

static void judge_age(struct scope scope, const struct workload *workload, struct gpu_to_judge gpu)
{
    const struct gpu_generation *generation = gpu_generation_of(gpu.capability);
    struct version first = version_of(generation ? generation->first_cuda : NULL);
    const struct library *cudnn = workload_library(workload, "cudnn");
    bool cudnn_is_older = cudnn && version_below(cudnn->version.built_with_cuda, first);
    if (!cudnn_is_older && !version_below(workload_cuda(workload), first))
        return;
    const char *subject = cudnn_is_older ? text_format("cuDNN %s", version_text(cudnn->version.number))
                                         : path_name(workload->name);
    struct finding *finding = report_add(
        scope, F_STACK_OLDER_THAN_GPU,
        "%s was built with CUDA %s, from before compute capability %s: expect slow kernels, or none for some "
        "operations",
        subject, version_text(cudnn_is_older ? cudnn->version.built_with_cuda : workload_cuda(workload)),
        capability_text(gpu.capability));
    finding_on_gpu(finding, gpu.index);
    if (cudnn_is_older)
        finding_note(finding, "%s", library_line(cudnn));
    finding_fix(finding, "move to a stack built with CUDA %s or later", version_text(first));
}

static unsigned circumstances_of(const char *family, struct gpu_to_judge gpu)
{
    unsigned circumstances = 0;
    if (text_equal(family, "nccl"))
        circumstances |= CONCERNS_ONLY_NCCL;
    if (text_equal(family, "nccl") && gpu.has_no_peer)
        circumstances |= NCCL_HAS_NO_PEER;
    if (gpu.is_dispensable)
        circumstances |= ANOTHER_GPU_SUFFICES;
    if (gpu.index == NO_GPU && gpu_is_newer_than_table(gpu.capability))
        circumstances |= GPU_IS_NEWER_THAN_TABLES;
    return circumstances;
}

static void judge_workload_code(struct scope scope, const struct workload *workload, struct gpu_to_judge gpu)
{
    bool has_finding = false;
    array_each (family, families) {
        const struct library *library = NULL;
        enum coverage coverage =
            workload_coverage(workload, *family, gpu.capability, gpu.driver_cuda, &library);
        if (coverage == CODE_NATIVE)
            continue;
        struct finding *finding =
            report_coverage(scope_with(scope, circumstances_of(*family, gpu)), library, coverage, gpu);
        note_code(finding_on_gpu(finding, gpu.index), library);
        bool is_unused_nccl =
            text_equal(*family, "nccl") && (gpu.has_no_peer || !policy_nccl_matters(scope.report));
        has_finding |= coverage >= CODE_PTX_TOO_NEW && !is_unused_nccl;
    }
    if (!has_finding && !workload->loaded_after)
        judge_age(scope, workload, gpu);
    vec_each (library, &workload->libraries)
        if (library->code_is_judged && library->code && library->code->is_damaged)
            check_cannot(scope, REQUIRED_NEVER,
                         "the device code of %s is in a form that cudagate cannot read", library->path);
}

void judge_device_code(struct scope scope, const struct stack *stack, struct gpu_to_judge gpu)
{

    if (!stack_has_device_code(stack))
        check_skip(scope.report, CHECK_DEVICE_CODE, "no library holds device code that can be judged");
    vec_each (workload, &stack->workloads) {
        struct scope own = workload_scope(scope, stack, *workload);
        judge_workload_code(own, *workload, gpu);
    }
}

bool stack_runs_on(const struct stack *stack, int capability, struct version driver_cuda)
{
    const struct library *worst;
    vec_each (workload, &stack->workloads) {
        array_each (family, families)
            if ((*workload)->is_judged && !text_equal(*family, "nccl") &&
                workload_coverage(*workload, *family, capability, driver_cuda, &worst) >= CODE_PTX_TOO_NEW)
                return false;
    }
    return true;
}

bool stack_has_device_code(const struct stack *stack)
{
    vec_each (workload, &stack->workloads) {
        vec_each (library, &(*workload)->libraries)
            if (library->code_is_judged && library->code && library->code->containers)
                return true;
    }
    return false;
}
