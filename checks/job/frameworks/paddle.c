/* PaddlePaddle 2 opens NVIDIA's libraries by their unversioned names, which only a development package has.
 * Source: paddle/phi/backends/dynload/dynamic_loader.cc. */
#include "job/frameworks/frameworks.h"

#include "base/path.h"

static void read_build(struct import *import)
{
    struct build *build = &import->workload->build;
    const char *source = import_file_text(import, "version/__init__.py");

    import_read_record(import, "paddlepaddle_gpu");
    if (!build->distribution)
        import_read_record(import, "paddlepaddle");

    build->cuda = version_cut(version_of(assigned_text(source, "cuda_version")), 2);
    build->is_cpu_only = !build->cuda.count;

    /* Of a cuDNN with an older minor it only warns, so the major is all that counts. */
    build->cudnn = version_cut(version_of(assigned_text(source, "cudnn_version")), 1);
}

/* The names that it tries in turn. A variable such as FLAGS_cudnn_dir names a directory to try first. */
static string_vec names_to_try(const struct import *import, const char *library)
{
    const char *file = text_format("lib%s.so", library);
    const char *variable = "FLAGS_cuda_dir";
    string_vec names = {0};

    if (text_is_one_of(library, "cudnn nccl"))
        variable = text_format("FLAGS_%s_dir", library);

    const char *directory = environment_value(import->environment, variable);
    if (directory)
        vec_push(&names, path_join(directory, file));
    vec_push(&names, file);
    if (text_equal(library, "cudnn"))
        vec_push(&names, path_join("/usr/local/cuda/lib64", file));
    return names;
}

static bool open_first_that_loads(struct import *import, const struct object *opener, const char *library)
{
    string_vec names = names_to_try(import, library);

    vec_each (name, &names)
        if (process_open(import->process, opener, *name, OPEN_LAZY | OPEN_OR_UNDO))
            return true;
    return false;
}

static void open_unversioned(struct import *import)
{
    const struct object *opener = import_loaded_file(import, "libphi");
    string_vec needed = text_words(paddle_framework.opens, " ");
    string_vec optional = text_words(paddle_framework.may_open, " ");

    /* The second attempt leaves the failure in place, to be reported. */
    vec_each (library, &needed)
        if (!open_first_that_loads(import, opener, *library))
            (void)process_open(import->process, opener, text_format("lib%s.so", *library), OPEN_LAZY);

    vec_each (library, &optional)
        (void)open_first_that_loads(import, opener, *library);
}

static void load_at_first_use(struct import *import)
{
    /* The builds that require NVIDIA's wheels point their own search at those. */
    if (import->workload->build.requirements.count)
        import_preload_wheels(import);
    else
        open_unversioned(import);
}

const struct framework paddle_framework = {
    .name = "paddle",
    .title = "PaddlePaddle",
    .marker = "version/__init__.py",
    .gpu_package = "paddlepaddle-gpu",
    .module = "[bf]*/libpaddle.so", /* in base, or in fluid up to 2.5 */
    .read_build = read_build,
    .load_at_first_use = load_at_first_use,
    .preloads = "cublasLt cublas cudnn nccl",
    .opens = "cudnn cublas",
    .may_open = "cublasLt nccl",
    .own_libraries = "libpaddle. libphi",
    .uses_systems_toolkit = true,
};
