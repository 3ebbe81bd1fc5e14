#include "known/packages.h"

/* Each row names the package's file that shows it. tests/frameworks/test_packages.py imports the real ones.
 */
static const struct known_package packages[] = {
    /* extension.py swallows the failure, but from 0.16 the next file needs one of the module's operators. */
    {
        .name = "torchvision",
        .framework = "torch",
        .modules = "_C*.so",
        .needed_if_file = "_meta_registrations.py",
        .needed_if_line = "@torch.*(\"torchvision::nms\")",
    },
    /* _extension/__init__.py */
    {.name = "torchaudio", .framework = "torch", .modules = "lib/libtorchaudio.*so"},
    /* _extension.py */
    {.name = "torchtext", .framework = "torch", .modules = "lib/libtorchtext.so"},
    /* There is a module for each release of FFmpeg. By 1.0, ops.py loads one in a `try`. */
    {
        .name = "torchcodec",
        .framework = "torch",
        .modules = "libtorchcodec[4-9].so libtorchcodec_decoder[4-9].so libtorchcodec_core[4-9].so",
        .needs_only_one = true,
        .needed_if_file = "_core/ops.py decoders/_core/*ops.py",
        .needed_if_line = "*load_torchcodec_*()",
    },
    /* platforms/cuda.py, once it has seen a GPU */
    {
        .name = "vllm",
        .framework = "torch",
        .modules = "_C*.so",
        .optional_modules = "_[!C]*.so [!_]*.so vllm_flash_attn/*.so third_party/*/*.so",
        .always_runs_kernels = true,
    },
    /* flash_attn_interface.py */
    {.name = "flash_attn", .framework = "torch", .modules = "../flash_attn_2_cuda.*so"},
    /* _cpp_lib.py only logs the failure. */
    {.name = "xformers", .framework = "torch", .modules = "_C.so", .is_never_needed = true},
    /* Up to 0.42, cextension.py raises on a machine that has a GPU. Later releases only log the failure. */
    {
        .name = "bitsandbytes",
        .framework = "torch",
        .has_one_for_each_cuda = true,
        .needed_if_file = "cuda_setup/main.py",
        .needed_if_line = "*",
    },
    /* __init__.py */
    {.name = "cv2", .modules = "cv2.*so"},
    /* _ffi/base.py */
    {.name = "decord", .modules = "libdecord.so"},
};
const known_package_vec known_packages = {.items = packages, .count = array_count(packages)};

static const char launchers_and_servers[] =
    "accelerate colossalai composer deepspeed horovod ray torch "
    "lmdeploy sglang tensorrt_llm ts vllm xinference "
    "bentoml celery daphne dask distributed fastapi fastapi_cli flask gradio granian gunicorn hypercorn "
    "streamlit uvicorn waitress "
    "IPython ipykernel ipykernel_launcher jupyter jupyter_core jupyter_server jupyterhub jupyterlab notebook "
    "papermill "
    "_pytest debugpy mlflow pip pytest tensorboard wandb";

const struct known_package *known_package_named(const char *name)
{
    array_each (package, packages)
        if (text_equal(package->name, name))
            return package;
    return NULL;
}

const char gpu_packages[] = "torch nvidia jax tensorflow onnxruntime cupy paddle tensorrt* ctranslate2 numba";

bool package_serves_other_code(const char *name)
{
    return text_is_one_of(name, launchers_and_servers);
}

bool distribution_has_variants(const char *name)
{
    return text_matches(name, "nvidia_* onnxruntime* cupy*");
}

/* Each row names the package's files that show it. */
static const struct jit_package jit_packages[] = {
    {"vllm", COMPILES_WITH_TRITON, NULL},                       /* compilation/ */
    {"sglang", COMPILES_WITH_TRITON, NULL},                     /* srt/layers/attention/ */
    {"deepspeed", COMPILES_WITH_NVCC, NULL},                    /* ops/op_builder/builder.py */
    {"flashinfer", COMPILES_WITH_NVCC, "flashinfer_jit_cache"}, /* jit/ */
};

const struct jit_package *jit_package_named(const char *name, enum jit_compiler compiler)
{
    array_each (package, jit_packages)
        if (text_equal(package->name, name) && package->compiler == compiler)
            return package;
    return NULL;
}

const char *jit_tool_name(enum jit_tool tool)
{
    static const char *const names[] = {
        [TOOL_PTXAS] = "ptxas", [TOOL_LIBDEVICE] = "libdevice",     [TOOL_NVVM] = "libnvvm",
        [TOOL_NVCC] = "nvcc",   [TOOL_C_COMPILER] = "a C compiler", [TOOL_PYTHON_HEADERS] = "Python.h",
    };
    return names[tool];
}
