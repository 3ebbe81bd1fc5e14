#include "known/libraries.h"

#include <ctype.h>
#include <strings.h>

enum { FIRST_CUDA_MAJOR = 11, FIRST_CUDA_WITH_PLAIN_WHEEL_NAMES = 13 };

/* Source: the file lists of NVIDIA's wheels for CUDA 11, 12 and 13. */
static const struct nvidia_library libraries[] = {
    {"cuda", "cudart", "CUDA", "cuda_runtime", {"11.0", "12", "13"}, WITH_THE_TOOLKIT},
    {"cudnn", "cudnn", "cuDNN", "cudnn", {0}, SEPARATELY},
    {"nccl", "nccl", "NCCL", "nccl", {"2", "2", "2"}, SEPARATELY},
    {"cublas", "cublas", "cuBLAS", "cublas", {"11", "12", "13"}, WITH_THE_TOOLKIT},
    {"cublasLt", "cublasLt", "cuBLASLt", "cublas", {"11", "12", "13"}, WITH_THE_TOOLKIT},
    {"nvrtc", "nvrtc", "NVRTC", "cuda_nvrtc", {"11.2", "12", "13"}, WITH_THE_TOOLKIT},
    {"nvrtc-builtins", "nvrtc-builtins", "NVRTC builtins", "cuda_nvrtc", {0}, WITH_THE_TOOLKIT},
    {"nvJitLink", "nvJitLink", "nvJitLink", "nvjitlink", {NULL, "12", "13"}, WITH_THE_TOOLKIT},
    {"cufft", "cufft", "cuFFT", "cufft", {"10", "11", "12"}, WITH_THE_TOOLKIT},
    {"curand", "curand", "cuRAND", "curand", {"10", "10", "10"}, WITH_THE_TOOLKIT},
    {"cusolver", "cusolver", "cuSOLVER", "cusolver", {"11", "11", "12"}, WITH_THE_TOOLKIT},
    {"cusparse", "cusparse", "cuSPARSE", "cusparse", {"11", "12", "12"}, WITH_THE_TOOLKIT},
    {"cusparseLt", "cusparseLt", "cuSPARSELt", "cusparselt", {"0", "0", "0"}, SEPARATELY},
    {"cupti", "cupti", "CUPTI", "cuda_cupti", {NULL, "12", "13"}, WITH_THE_TOOLKIT},
    {"cufile", "cufile", "cuFile", "cufile", {"0", "0", "0"}, WITH_THE_TOOLKIT},
    {"nvshmem_host", "nvshmem_host", "NVSHMEM", "nvshmem", {"3", "3", "3"}, SEPARATELY},
    {"nvToolsExt", "nvToolsExt", "NVTX", "nvtx", {"1", "1", NULL}, WITH_THE_TOOLKIT},
};

/* auditwheel renames a library that it bundles, with a dash and eight digits of its hash. */
static bool is_hash(const char *text)
{
    enum { HASH_DIGITS = 8 };
    return strlen(text) == HASH_DIGITS && text_consists_of(text, "0123456789abcdef");
}

const char *soname_stem(const char *soname)
{
    if (!text_starts_with(soname, "lib"))
        return NULL;

    const char *start = soname + strlen("lib");
    const char *end = strstr(start, ".so");
    if (!end)
        return NULL;

    char *stem = text_slice(start, (size_t)(end - start));
    char *dash = strrchr(stem, '-');
    if (dash && is_hash(dash + 1))
        *dash = '\0';
    return stem;
}

struct version soname_version(const char *soname)
{
    return version_of(text_after(soname, ".so."));
}

const struct nvidia_library *nvidia_library_of(const char *soname)
{
    const char *stem = soname_stem(soname);
    if (text_starts_with(stem, "cudnn_"))
        stem = "cudnn";
    array_each (library, libraries)
        if (text_equal(library->stem, stem))
            return library;
    return NULL;
}

bool nvidia_also_ships(const char *soname)
{
    return text_matches(soname, "libnpp* libnvinfer* libnvjpeg* libnvcomp* libnvblas* libcudss* libcutensor* "
                                "libcusolverMg* libcufftw* libcufftMp*");
}

bool library_comes_from_host(const char *name)
{
    return text_starts_with(name, "libnvidia-") ||
           text_is_one_of(name,
                          "libcuda.so.1 libcuda.so libnvcuvid.so.1 libnvoptix.so.1 libcudadebugger.so.1");
}

const char *driver_library_of_symbol(const char *name)
{
    if (text_starts_with(name, "cudbg") || (text_starts_with(name, "cu") && isupper((unsigned char)name[2])))
        return "cuda";
    if (text_starts_with(name, "nvml"))
        return "nvidia-ml";
    return NULL;
}

const char *library_shipped_with(const char *stem, const char *major)
{
    if (text_equal(stem, "cublas"))
        return "cublasLt";
    if (!text_starts_with(stem, "cudnn"))
        return NULL;
    if (text_equal(major, "8"))
        return "cudnn_ops_infer";
    return "cudnn_graph";
}

const struct nvidia_library *nvidia_library_named(const char *name)
{
    array_each (library, libraries)
        if (strcasecmp(library->name, name) == 0 || strcasecmp(library->stem, name) == 0)
            return library;
    return NULL;
}

string_vec nvidia_library_names(void)
{
    string_vec names = {0};
    array_each (library, libraries)
        vec_push(&names, library->name);
    return names;
}

const char *nvidia_library_soname(const struct nvidia_library *library, uint32_t cuda_major)
{
    if (cuda_major < FIRST_CUDA_MAJOR || cuda_major >= FIRST_CUDA_MAJOR + array_count(library->suffixes))
        return NULL;

    const char *suffix = library->suffixes[cuda_major - FIRST_CUDA_MAJOR];
    if (!suffix)
        return NULL;
    return text_format("lib%s.so.%s", library->stem, suffix);
}

const char *toolkit_package(const char *name, uint32_t cuda_major)
{
    return cuda_major < FIRST_CUDA_WITH_PLAIN_WHEEL_NAMES ? text_format("%s-cu%u", name, cuda_major) : name;
}

const char *nvidia_library_package(const struct nvidia_library *library, uint32_t cuda_major)
{
    string_vec words = text_words(library->wheel_folder, "_");
    const char *name = text_format("nvidia-%s", text_join(&words, "-"));

    if (library->released == WITH_THE_TOOLKIT)
        return toolkit_package(name, cuda_major);
    return text_format("%s-cu%u", name, cuda_major);
}

uint32_t nvidia_library_cuda_major(const struct nvidia_library *library, const char *soname)
{
    const char *suffix = text_after(soname, ".so.");
    uint32_t major = 0;

    for (uint32_t column = 0; suffix && column < array_count(library->suffixes); column++) {
        if (!text_equal(library->suffixes[column], suffix))
            continue;
        if (major)
            return 0;
        major = FIRST_CUDA_MAJOR + column;
    }
    return major;
}
