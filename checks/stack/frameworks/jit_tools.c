#include "stack/frameworks/jit_tools.h"

#include "base/path.h"

/* The places in which XLA looks for a toolkit. */
static bool toolkit_has(const struct import *import, const char *pattern)
{
    const struct environment *environment = import->environment;
    const char *roots[] = {
        text_until(text_after(environment_get(environment, "XLA_FLAGS"), "xla_gpu_cuda_data_dir="), " "),
        environment_value(environment, "CUDA_HOME"),
        environment_value(environment, "CUDA_DIR"),
        environment_value(environment, "CUDA_ROOT"),
        import->python->prefix,
        "/usr/local/cuda",
        "/opt/cuda",
        "/usr/lib/cuda"};
    array_each (root, roots)
        if (*root && file_glob_first(&import->image->root, *root, pattern))
            return true;
    return python_find_file(import->image, import->python, path_join("nvidia/cu*", pattern));
}

string_vec jit_tools_missing(const struct import *import)
{
    string_vec missing = {0};
    struct image *image = import->image;
    const struct environment *environment = import->environment;
    if (import->workload->framework->compiles_with_xla) {
        if (!toolkit_has(import, "bin/ptxas") && !command_find(image, environment, "ptxas"))
            vec_push(&missing, "ptxas");
        if (!toolkit_has(import, "nvvm/libdevice/libdevice.10.bc"))
            vec_push(&missing, "libdevice");
    }
    /* torch.compile builds Triton's launcher with the system's compiler. */
    if (text_equal(import->workload->name, "torch") &&
        python_find_file(image, import->python, "triton/__init__.py") &&
        !environment_value(environment, "CC") && !command_find(image, environment, "gcc") &&
        !command_find(image, environment, "clang"))
        vec_push(&missing, "a C compiler");
    return missing;
}
