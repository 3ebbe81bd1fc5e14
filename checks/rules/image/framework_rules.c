/* Whether the libraries that load suit the framework, and each other. */
#include "rules/image/image_rules.h"

#include "base/escape.h"
#include "stack/frameworks/frameworks.h"

static const char *title_of(const struct workload *workload)
{
    const char *release = workload->build.release;
    return text_format("%s%s%s", workload->framework->title, release ? " " : "", release ? release : "");
}

/* A program built against cuDNN x.z runs on x.y when y >= z. */
static void judge_cudnn_age(struct scope scope, const struct workload *workload)
{
    const struct library *cudnn = workload_library(workload, "cudnn");
    struct version built = version_cut(workload->build.cudnn, 2);
    if (!cudnn || workload->cudnn.is_mixed || !version_below(cudnn->version.number, built))
        return;
    struct finding *finding = report_add(
        scope, F_CUDNN_TOO_OLD, "cuDNN %s would load, and %s was built with %s",
        version_text(cudnn->version.number), title_of(workload), version_text(workload->build.cudnn));
    finding_note(finding, "%s", library_line(cudnn));
    if (workload->cudnn.parts.count)
        finding_note(finding, "its parts: %s  (%s)", workload->cudnn.parts.items[0].file.path,
                     candidate_route_text(&workload->cudnn.parts.items[0].file));
    finding_fix(finding, "pip install %s", escape_shell(package_for(workload, cudnn->kind, cudnn->soname)));
    if (workload->build.skips_cudnn_check)
        finding_mark(finding, FRAMEWORK_CHECK_IS_OFF);
}

static void judge_cuda_majors(struct scope scope, const struct workload *workload)
{
    const struct workload *host = workload->loaded_after ? workload->loaded_after : workload;
    struct version runtime = version_cut(workload_cuda(host), 1);
    vec_each (library, &workload->libraries) {
        bool is_runtime = library->kind && text_equal(library->name, "cuda") && !library->is_static;
        struct version built = is_runtime ? library->version.number : library->version.built_with_cuda;
        if (!library->kind || !text_is_one_of(library->name, "cuda cudnn nccl") ||
            version_compare(built, runtime) == 0)
            continue;
        struct finding *finding =
            report_add(scope, F_CUDA_MAJOR_MIXED, "%s was built for CUDA %s, and the runtime is CUDA %s",
                       is_runtime ? workload->name : library->kind->title, version_text(built),
                       version_text(workload_cuda(host)));
        finding->subject = library->name;
        finding_note(finding, "%s", library_line(library));
        if (!is_runtime)
            finding_fix(finding, "install %s instead",
                        escape_shell(package_for(workload, library->kind, library->soname)));
    }
}

void judge_framework(struct scope scope, const struct workload *workload)
{
    judge_cuda_majors(scope, workload);
    if (!workload->framework)
        return;
    if (workload->build.is_cpu_only && workload->is_judged) {
        struct finding *finding =
            report_add(scope, F_CPU_ONLY_BUILD, "%s is a build without CUDA", title_of(workload));
        finding_note(finding, "%s", workload->path);
        finding_fix(finding, "pip uninstall -y %s, then pip install %s from an index that has CUDA builds",
                    workload->name, escape_shell(workload->framework->gpu_package));
        if (!workload->is_named)
            finding_mark(finding, HARMLESS_WITHOUT_A_GPU);
    }
    judge_cudnn_age(scope, workload);
    if (workload->needs_preload_call)
        report_add(scope, F_WHEEL_PRELOAD_NEEDED, "%s finds the CUDA wheels only if the job loads them first",
                   title_of(workload));
    vec_each (tool, &workload->missing_tools) {
        struct finding *finding =
            report_add(scope, F_JIT_TOOL_MISSING, "%s compiles kernels at run time, and would not find %s",
                       title_of(workload), *tool);
        uint32_t cuda = workload->build.cuda.part[0];
        finding->subject = *tool;
        if (!workload->framework->compiles_with_xla)
            finding_fix(finding, "if the job uses torch.compile or Triton, install gcc or set CC");
        else
            finding_fix(finding, "pip install nvidia-cuda-nvcc%s",
                        cuda >= 13 ? "" : text_format("-cu%u", cuda));
    }
}
