#include "job/workloads/stack.h"

#include "base/path.h"
#include "image/libraries/versions.h"
#include "job/frameworks/frameworks.h"
#include "known/gpus.h"

/* Source: Triton's knobs.py and backends/nvidia/compiler.py, from 2.1 to 3.9. Some releases have a second
 * ptxas for Blackwell, with a variable of its own. */
static struct compiler bundled_ptxas(const struct python *python, int capability)
{
    struct compiler ptxas = {.name = "Triton's ptxas", .wheel = "nvidia-cuda-nvcc"};

    if (capability >= FIRST_BLACKWELL)
        ptxas.path = python_find_file(python, "triton/*/*/bin/ptxas-blackwell");
    if (ptxas.path) {
        bool is_3_3 = !python_find_file(python, "triton/knobs.py");
        ptxas.variable = is_3_3 ? "TRITON_PTXAS-BLACKWELL_PATH" : "TRITON_PTXAS_BLACKWELL_PATH";
        return ptxas;
    }

    ptxas.path = python_find_file(python, "triton/*/*/bin/ptxas");
    ptxas.variable = "TRITON_PTXAS_PATH";
    return ptxas;
}

static void add_ptxas(compiler_vec *compilers, const struct stack *stack, const struct command *command,
                      int capability)
{
    struct image *image = command->image;
    struct compiler ptxas = bundled_ptxas(stack->python, capability);
    if (strings_contain(&command->computed_variables, ptxas.variable))
        return;

    /* Triton falls back to its own if the variable names no program. */
    const char *chosen = environment_value(&stack->imports.environment, ptxas.variable);
    if (chosen && file_is_executable(&image->root, path_join(image->working_directory, chosen)))
        ptxas.path = path_join(image->working_directory, chosen);

    const struct binary *binary = ptxas.path ? image_binary(image, ptxas.path) : NULL;
    if (!binary)
        return;

    ptxas.version = version_from_contents(binary->elf, "ptxas").number;
    vec_push(compilers, ptxas);
}

static void add_nvrtc(compiler_vec *compilers, const struct workload *workload, struct version first_cuda)
{
    const struct library *nvrtc = workload_library(workload, "nvrtc");
    if (!nvrtc)
        return;

    /* The whole version lies megabytes into the file, and the major alone often settles it. */
    struct version version = version_cut(soname_version(nvrtc->soname), 1);
    if (version.part[0] <= first_cuda.part[0])
        version = library_version(workload->process->image, nvrtc->object->file.binary, nvrtc->path)->number;

    struct compiler compiler = {
        .name = "NVRTC", .path = nvrtc->path, .version = version, .wheel = "nvidia-cuda-nvrtc"};
    vec_push(compilers, compiler);
}

compiler_vec compilers_for_gpu(const struct stack *stack, const struct command *command, int capability)
{
    const struct gpu_generation *generation = gpu_generation_of(capability);
    compiler_vec compilers = {0};
    if (!generation)
        return compilers;

    if (stack->python && job_uses_triton(stack->python, &stack->imports))
        add_ptxas(&compilers, stack, command, capability);
    vec_each (workload, &stack->workloads)
        if ((*workload)->is_in_stack)
            add_nvrtc(&compilers, *workload, version_of(generation->first_cuda));
    return compilers;
}
