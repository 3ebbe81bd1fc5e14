/* One row for each framework, and what its own files say about its build. Every rule is taken from the
 * real package, and tests/frameworks holds it against the real interpreter. */
#include "stack/frameworks/frameworks.h"

#include "base/path.h"
#include "stack/frameworks/pytorch.h"
#include "stack/python/wheels.h"

static void read_record(struct import *import, const char *distribution_pattern)
{
    const struct distribution *distribution = python_find_distribution(import->python, distribution_pattern);
    import->workload->build.release = distribution ? distribution->version : NULL;
    import->workload->build.requirements = wheels_nvidia_requirements(import->image, distribution);
}

static const struct elf *package_elf(const struct import *import, const char *pattern)
{
    const char *path = file_glob_first(&import->image->root, import->workload->path, pattern);
    const struct binary *binary = path ? image_binary(import->image, path) : NULL;
    return binary ? binary->elf : NULL;
}

/* JAX refuses a cuDNN older than the one it was built with, which is the floor that its plugin declares. */
static void jax_read_build(struct import *import)
{
    struct build *build = &import->workload->build;
    string_vec plugins =
        file_glob(&import->image->root, import->workload->path, "../jax_plugins/xla_cuda*/*.so");
    build->is_cpu_only = !plugins.count && !package_elf(import, "../jaxlib/cuda/*.so");
    build->cuda = version_of(plugins.count ? text_after(plugins.items[0], "/xla_cuda") : NULL);
    read_record(import, text_format("jax_cuda%u_plugin", build->cuda.part[0]));
    vec_each (requirement, &build->requirements)
        if (text_starts_with(*requirement, "nvidia-cudnn"))
            build->cudnn = version_cut(version_of(text_after(*requirement, ">=")), 2);
    build->skips_cudnn_check = environment_value(import->environment, "JAX_SKIP_CUDA_CONSTRAINTS_CHECK");
}

static void jax_preload(struct import *import)
{
    if (text_after(import_file_text(import, "../jax_plugins/xla_cuda*/__init__.py"),
                   "_load_nvidia_libraries"))
        import_preload_wheels(
            import, "cuda nvrtc cublas cublasLt nccl cupti cusparse cusolver cufft nvshmem_host cudnn");
}

static void tensorflow_read_build(struct import *import)
{
    struct build *build = &import->workload->build;
    const char *info = import_file_text(import, "python/platform/build_info.py");
    const char *config = import_file_text(import, "include/third_party/gpus/cuda/cuda_config.h");
    const char *header = import_file_text(import, "include/third_party/gpus/cudnn/include/cudnn_version.h");
    read_record(import, "tensorflow");
    build->is_cpu_only = !text_after(info, "'is_cuda_build', True");
    build->cuda = version_cut(
        version_of(config ? text_after(config, "TF_CUDA_VERSION \"") : text_after(info, "'cuda_version', '")),
        2);
    build->cudnn = version_of(config ? text_after(config, "TF_CUDNN_VERSION \"")
                                     : text_after(info, "'cudnn_version', '"));
    struct version minor = version_of(text_after(header, "#define CUDNN_MINOR "));
    if (build->cudnn.count == 1 && minor.count)
        build->cudnn = VERSION(build->cudnn.part[0], minor.part[0]);
}

/* The major of the first library with this stem that ELF needs, or names as a string. */
static struct version major_wanted(const struct elf *elf, const char *stem)
{
    const char *prefix = text_format("lib%s.so.", stem);
    vec_each (name, &elf->needed)
        if (text_starts_with(*name, prefix))
            return version_cut(soname_version(*name), 1);
    uint64_t at = 0;
    struct reader constants = elf_section(elf, ".rodata");
    return elf_scan(constants, &at, prefix, strlen(prefix))
               ? version_cut(version_of(reader_string(&constants, at)), 1)
               : (struct version){0};
}

static void onnxruntime_read_build(struct import *import)
{
    struct build *build = &import->workload->build;
    const struct elf *provider = package_elf(import, "capi/libonnxruntime_providers_cuda.so");
    read_record(import, provider ? "onnxruntime_gpu" : "onnxruntime");
    build->is_cpu_only = !provider;
    if (!provider)
        return;
    build->cuda = major_wanted(provider, "cublas");
    build->cudnn = strings_contain(&provider->needed, "libcudnn.so.8") ? VERSION(8) : VERSION(9);
}

/* It finds NVIDIA's wheels only if the job calls preload_dlls(), or imports PyTorch first. */
static void onnxruntime_preload(struct import *import)
{
    struct process *process = import->process;
    if (!text_after(import_file_text(import, "__init__.py"), "def preload_dlls") &&
        !python_find_file(import->image, import->python, "torch/version.py"))
        return;
    struct checkpoint start = process_checkpoint(process);
    const char *runtime = import_soname(import, nvidia_library_named("cublas"));
    bool on_the_path =
        runtime && process_open(process, NULL, runtime, OPEN_OR_UNDO) &&
        process_open(process, NULL, import_soname(import, nvidia_library_named("cudnn")), OPEN_OR_UNDO);
    process_rewind(process, start);
    if (!on_the_path)
        import_preload_wheels(import, "cublasLt cublas nvrtc curand cufft cuda cudnn");
    import->workload->needs_preload_call = process->objects.count > start.objects;
}

static void ctranslate2_read_build(struct import *import)
{
    struct build *build = &import->workload->build;
    const struct elf *library = package_elf(import, "../ctranslate2.libs/libctranslate2*");
    read_record(import, "ctranslate2");
    build->is_cpu_only = library && !elf_section(library, ".nv_fatbin").size;
    if (library && !build->is_cpu_only)
        build->cuda = major_wanted(library, "cublas");
}

/* Its converters import PyTorch where there is one, whose libraries are then the ones that it finds. */
static void ctranslate2_preload(struct import *import)
{
    if (python_find_file(import->image, import->python, "torch/version.py"))
        import_preload_wheels(import, "cublasLt cublas");
}

static void cupy_read_build(struct import *import)
{
    read_record(import, "cupy*");
    import->workload->build.cuda =
        version_cut(version_of(text_after(import_file_text(import, ".data/_wheel.json"), "\"cuda\": \"")), 1);
}

/* From 14 it asks cuda-pathfinder, which prefers the wheels. */
static void cupy_preload(struct import *import)
{
    if (text_after(import_file_text(import, "_environment.py"), "cuda.pathfinder"))
        import_preload_wheels(import, "nvrtc cuda cublasLt cublas nccl");
}

/* In order of precedence: with nothing named, the first that is built for CUDA is the job's. */
static const struct framework frameworks[] = {
    {.name = "torch",
     .title = "PyTorch",
     .marker = "version.py",
     .gpu_package = "torch",
     .read_build = pytorch_read_build,
     .preload = pytorch_preload,
     .modules = "_C.*so"},
    {.name = "jax",
     .title = "JAX",
     .marker = "version.py",
     .gpu_package = "jax[cuda12]",
     .read_build = jax_read_build,
     .preload = jax_preload,
     .modules = "../jax_plugins/xla_cuda*/*.so",
     .opens = "cuda cudnn cublas cufft cusolver cusparse cupti",
     .may_open = "nccl",
     .compiles_with_xla = true},
    {.name = "tensorflow",
     .title = "TensorFlow",
     .marker = "python/platform/build_info.py",
     .gpu_package = "tensorflow[and-cuda]",
     .read_build = tensorflow_read_build,
     .modules = "python/_pywrap_tensorflow_internal.so",
     .opener = "libtensorflow_framework",
     .opens = "cuda cublas cublasLt cufft cusolver cusparse cudnn",
     .may_open = "nccl",
     .runs_on_cpu_too = true,
     .compiles_with_xla = true},
    {.name = "onnxruntime",
     .title = "ONNX Runtime",
     .marker = "capi",
     .gpu_package = "onnxruntime-gpu[cuda,cudnn]",
     .read_build = onnxruntime_read_build,
     .preload = onnxruntime_preload,
     .modules = "capi/onnxruntime_pybind11_state*.so +capi/libonnxruntime_providers_shared.so "
                "capi/libonnxruntime_providers_cuda.so",
     .may_open = "cudnn",
     .runs_on_cpu_too = true},
    {.name = "ctranslate2",
     .title = "CTranslate2",
     .marker = "_ext.*so",
     .gpu_package = "ctranslate2",
     .read_build = ctranslate2_read_build,
     .preload = ctranslate2_preload,
     .modules = "_ext.*so",
     .opener = "libctranslate2",
     .opens = "cublas",
     .may_open = "nccl",
     .runs_on_cpu_too = true},
    {.name = "cupy",
     .title = "CuPy",
     .marker = "_core",
     .gpu_package = "cupy-cuda12x[ctk]",
     .read_build = cupy_read_build,
     .preload = cupy_preload,
     .modules = "_core/core.*so",
     .opens = "nvrtc",
     .may_open = "cuda cublas nccl",
     .runs_on_cpu_too = true},
};

static const struct extension extensions[] = {
    {"torchvision", "_C*.so"},
    {"torchaudio", "lib/libtorchaudio.*so"},
    {"vllm", "_C*.so"}, /* _C.abi3.so, or _C_stable_libtorch.abi3.so */
    {"flash_attn", "../flash_attn_2_cuda.*so"},
    {"xformers", "_C.so"},
    {"bitsandbytes", "libbitsandbytes_cuda{cuda}.so"},
};

const struct framework *frameworks_all(size_t *count)
{
    *count = array_count(frameworks);
    return frameworks;
}

const struct extension *extensions_all(size_t *count)
{
    *count = array_count(extensions);
    return extensions;
}

const struct framework *framework_named(const char *name)
{
    array_each (framework, frameworks)
        if (text_equal(framework->name, name))
            return framework;
    return NULL;
}
