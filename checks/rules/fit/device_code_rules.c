/* What to say of the libraries that serve a GPU badly. coverage.c works out how well each serves it. */
#include "rules/fit/device_code_rules.h"

#include "base/path.h"
#include "known/releases.h"
#include "rules/doubts.h"

/* The libraries whose code is judged, each with its parts. NULL stands for the workload's own files. */
static const char *const families[] = {NULL, "cudnn", "cublas", "nccl"};

/* One library that serves the GPU less than well. */
struct shortfall {
    const struct workload *workload;
    const struct library *library;
    enum coverage coverage;
    bool is_nccl;
};

typedef VEC(struct shortfall) shortfall_vec;

static shortfall_vec find_shortfalls(const struct stack *stack, int capability, struct version driver_cuda)
{
    shortfall_vec shortfalls = {0};

    vec_each (workload, &stack->workloads) {
        array_each (family, families) {
            struct shortfall shortfall = {.workload = *workload, .is_nccl = text_equal(*family, "nccl")};

            shortfall.coverage =
                workload_coverage(*workload, *family, capability, driver_cuda, &shortfall.library);
            if (shortfall.coverage != CODE_NATIVE)
                vec_push(&shortfalls, shortfall);
        }
    }
    return shortfalls;
}

/* The worst among the code that the job surely runs, or NULL. A job on one GPU does without NCCL. */
static const struct shortfall *worst_for_the_job(const shortfall_vec *shortfalls)
{
    const struct shortfall *worst = NULL;

    vec_each (shortfall, shortfalls) {
        const struct workload *workload = shortfall->workload;
        if (!workload->is_in_stack || workload->kernel_doubts.count || shortfall->is_nccl)
            continue;

        if (!worst || shortfall->coverage > worst->coverage)
            worst = shortfall;
    }
    return worst;
}

enum coverage stack_coverage(const struct stack *stack, int capability, struct version driver_cuda)
{
    shortfall_vec shortfalls = find_shortfalls(stack, capability, driver_cuda);
    const struct shortfall *worst = worst_for_the_job(&shortfalls);

    if (!worst)
        return CODE_NATIVE;
    return worst->coverage;
}

static const char *library_title(const struct library *library)
{
    if (!library->kind)
        return path_name(library->path);
    return text_format("%s %s", library->kind->title, version_text(library->version.number));
}

static void note_code(struct finding *finding, const struct library *library)
{
    string_vec machine_code = device_code_names(library->code, FORM_MACHINE_CODE);
    string_vec ptx = device_code_names(library->code, FORM_PTX);

    finding_note(finding, "%s", library->kind ? library_line(library) : library->path);
    finding_note(finding, "machine code: %s; PTX: %s",
                 machine_code.count ? text_join(&machine_code, " ") : "none",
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

static struct finding *report_ptx_too_new(struct scope scope, const struct library *library,
                                          struct gpu_to_judge gpu)
{
    struct version needed = newest_ptx_cuda(library->code);
    const char *driver = cuda_full_support_driver(needed);
    struct finding *finding = report_add(
        scope, F_PTX_TOO_NEW,
        "%s has only PTX for compute capability %s, from CUDA %s, and the driver compiles PTX up to CUDA %s",
        library_title(library), capability_text(gpu.capability), version_text(needed),
        version_text(gpu.driver_cuda));

    if (driver)
        finding_fix(finding, "upgrade the driver to %s or later, or build with machine code for this GPU",
                    driver);
    return finding;
}

static struct finding *report_coverage(struct scope scope, const struct shortfall *shortfall,
                                       struct gpu_to_judge gpu)
{
    const char *name = library_title(shortfall->library);
    const char *capability = capability_text(gpu.capability);

    switch (shortfall->coverage) {
    case CODE_PTX_ONLY:
        return report_add(
            scope, F_PTX_ONLY,
            "%s has only PTX for compute capability %s: expect its first calls to compile for minutes", name,
            capability);
    case CODE_PATCHY:
        return report_add(scope, F_DEVICE_CODE_PATCHY,
                          "%s lacks code for compute capability %s in much or all of its kernels: expect "
                          "some operations to fail",
                          name, capability);
    case CODE_PTX_TOO_NEW:
        return report_ptx_too_new(scope, shortfall->library, gpu);
    default:
        return report_add(scope, F_NO_DEVICE_CODE, "%s has no code for compute capability %s", name,
                          capability);
    }
}

static struct scope scope_of_shortfall(struct scope scope, const struct shortfall *shortfall,
                                       struct gpu_to_judge gpu)
{
    scope = scope_with_doubts(scope, &shortfall->workload->kernel_doubts);
    if (shortfall->is_nccl)
        scope = scope_of_nccl(scope);
    if (shortfall->is_nccl && gpu.has_no_peer)
        scope = scope_with_doubt(scope, DOUBT_OF_USE, "a job on one GPU does not use NCCL");
    if (gpu.is_dispensable)
        scope = scope_of_spare_gpu(scope);
    if (gpu.index == NO_GPU && gpu_is_newer_than_table(gpu.capability))
        scope = scope_with_doubt(scope, DOUBT_OF_CONDITIONS, "this GPU is newer than cudagate's tables");
    return scope;
}

static struct finding *report_shortfall(struct scope scope, const struct stack *stack,
                                        const struct shortfall *shortfall, struct gpu_to_judge gpu)
{
    const struct workload *workload = shortfall->workload;
    struct scope own = scope_of_shortfall(scope_of_workload(scope, stack, workload), shortfall, gpu);
    struct finding *finding = finding_on_gpu(report_coverage(own, shortfall, gpu), gpu.index);

    note_code(finding, shortfall->library);
    return finding;
}

/* That the job cannot run on this GPU is one fact, however many libraries show it. */
static void report_as_one(struct scope scope, const struct stack *stack, const shortfall_vec *shortfalls,
                          const struct shortfall *worst, struct gpu_to_judge gpu)
{
    struct finding *finding = report_shortfall(scope, stack, worst, gpu);
    string_vec likewise = {0};

    vec_each (other, shortfalls) {
        if (other == worst || other->coverage < CODE_PTX_TOO_NEW)
            continue;

        /* The manifest may ignore one id and not the other. */
        if (other->coverage == worst->coverage)
            strings_add_once(&likewise, library_title(other->library));
        else
            (void)report_shortfall(scope, stack, other, gpu);
    }

    if (likewise.count)
        finding_note(finding, "the same holds for %s", text_join(&likewise, ", "));
}

static void judge_age(struct scope scope, const struct workload *workload, struct gpu_to_judge gpu)
{
    const struct gpu_generation *generation = gpu_generation_of(gpu.capability);
    if (!generation)
        return;

    struct version first = version_of(generation->first_cuda);
    const struct library *cudnn = workload_library(workload, "cudnn");
    bool cudnn_is_older = cudnn && version_below(cudnn->version.built_with_cuda, first);
    const char *subject = path_name(workload->name);
    struct version built_with = workload_cuda(workload);
    if (cudnn_is_older) {
        subject = library_title(cudnn);
        built_with = cudnn->version.built_with_cuda;
    }
    if (!version_below(built_with, first))
        return;

    struct finding *finding = report_add(
        scope, F_STACK_OLDER_THAN_GPU,
        "%s was built with CUDA %s, from before compute capability %s: expect slow kernels, or none for some "
        "operations",
        subject, version_text(built_with), capability_text(gpu.capability));
    (void)finding_on_gpu(finding, gpu.index);
    if (cudnn_is_older)
        finding_note(finding, "%s", library_line(cudnn));
    finding_fix(finding, "move to a stack built with CUDA %s or later", version_text(first));
}

static void report_each(struct scope scope, const struct stack *stack, const shortfall_vec *shortfalls,
                        struct gpu_to_judge gpu)
{
    string_vec without_code = {0};
    vec_each (shortfall, shortfalls) {
        (void)report_shortfall(scope, stack, shortfall, gpu);
        if (shortfall->coverage >= CODE_PTX_TOO_NEW)
            vec_push(&without_code, shortfall->workload->name);
    }

    /* Its age is no news where a workload lacks code for the GPU anyway. */
    vec_each (workload, &stack->workloads)
        if (!(*workload)->loaded_after && !strings_contain(&without_code, (*workload)->name))
            judge_age(scope_of_workload(scope, stack, *workload), *workload, gpu);
}

static void report_unreadable_code(struct scope scope, const struct workload *workload)
{
    vec_each (library, &workload->libraries)
        if (library->code_is_judged && library->code && library->code->is_damaged)
            (void)check_cannot(scope, REQUIRED_NEVER,
                               "the device code of %s is in a form that cudagate cannot read", library->path);
}

void judge_device_code(struct scope scope, const struct stack *stack, struct gpu_to_judge gpu)
{
    if (!stack_has_device_code(stack))
        check_skip(scope.report, CHECK_DEVICE_CODE, "no library holds device code that can be judged");

    shortfall_vec shortfalls = find_shortfalls(stack, gpu.capability, gpu.driver_cuda);
    const struct shortfall *worst = worst_for_the_job(&shortfalls);
    if (worst && worst->coverage >= CODE_PTX_TOO_NEW)
        report_as_one(scope, stack, &shortfalls, worst, gpu);
    else
        report_each(scope, stack, &shortfalls, gpu);

    vec_each (workload, &stack->workloads)
        report_unreadable_code(scope_of_workload(scope, stack, *workload), *workload);
}

bool stack_runs_on(const struct stack *stack, int capability, struct version driver_cuda)
{
    return stack_coverage(stack, capability, driver_cuda) < CODE_PTX_TOO_NEW;
}

/* Whether the compilers that the job runs know the GPU. */

static void advise(struct finding *finding, const struct compiler *compiler, struct version cuda)
{
    const char *wheel =
        text_format("%s>=%s", toolkit_package(compiler->wheel, cuda.part[0]), version_text(cuda));

    /* A program is linked with one major of NVRTC, while any ptxas will do. */
    if (compiler->variable)
        finding_fix(finding, "set %s to a ptxas of CUDA %s, such as that of `pip install '%s'`",
                    compiler->variable, version_text(cuda), wheel);
    else if (compiler->version.part[0] == cuda.part[0])
        finding_fix(finding, "install a newer %s, as with `pip install '%s'`", compiler->name, wheel);
    else
        finding_fix(finding, "move to a stack built with CUDA %s", version_text(cuda));
}

void judge_compilers(struct scope scope, const struct stack *stack, const compiler_vec *compilers,
                     struct gpu_to_judge gpu)
{
    /* Where the job cannot run at all, its compilers are no news. */
    const struct gpu_generation *generation = gpu_generation_of(gpu.capability);
    if (!generation || !compilers->count || !stack_runs_on(stack, gpu.capability, gpu.driver_cuda))
        return;

    vec_each (compiler, compilers) {
        struct version first = version_of(generation->first_cuda);
        struct version last = version_of(generation->last_cuda);
        bool is_too_old = version_below(compiler->version, first);
        if (!is_too_old && !version_below(last, compiler->version))
            continue;

        struct finding *finding = report_add(
            scope, F_COMPILER_LACKS_GPU,
            "%s is of CUDA %s, which is too %s for compute capability %s: expect the kernels that it "
            "compiles to fail",
            compiler->name, version_text(version_cut(compiler->version, 2)), is_too_old ? "old" : "new",
            capability_text(gpu.capability));
        finding_note(finding_on_gpu(finding, gpu.index), "%s", compiler->path);
        advise(finding, compiler, is_too_old ? first : last);
    }
}
