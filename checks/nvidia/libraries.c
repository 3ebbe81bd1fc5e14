#include "nvidia/libraries.h"

#include <strings.h>

enum { FIRST_CUDA_MAJOR = 11 };

/* Source: the file lists of NVIDIA's wheels for CUDA 11, 12 and 13. */
static const struct nvidia_library libraries[] = {
    {"cuda", "cudart", "CUDA", "cuda_runtime", {"11.0", "12", "13"}, false},
    {"cudnn", "cudnn", "cuDNN", "cudnn", {0}, true},
    {"nccl", "nccl", "NCCL", "nccl", {"2", "2", "2"}, true},
    {"cublas", "cublas", "cuBLAS", "cublas", {"11", "12", "13"}, false},
    {"cublasLt", "cublasLt", "cuBLASLt", "cublas", {"11", "12", "13"}, false},
    {"nvrtc", "nvrtc", "NVRTC", "cuda_nvrtc", {"11.2", "12", "13"}, false},
    {"nvrtc-builtins", "nvrtc-builtins", "NVRTC builtins", "cuda_nvrtc", {0}, false},
    {"nvJitLink", "nvJitLink", "nvJitLink", "nvjitlink", {NULL, "12", "13"}, false},
    {"cufft", "cufft", "cuFFT", "cufft", {"10", "11", "12"}, false},
    {"curand", "curand", "cuRAND", "curand", {"10", "10", "10"}, false},
    {"cusolver", "cusolver", "cuSOLVER", "cusolver", {"11", "11", "12"}, false},
    {"cusparse", "cusparse", "cuSPARSE", "cusparse", {"11", "12", "12"}, false},
    {"cusparseLt", "cusparseLt", "cuSPARSELt", "cusparselt", {"0", "0", "0"}, true},
    {"cupti", "cupti", "CUPTI", "cuda_cupti", {NULL, "12", "13"}, false},
    {"cufile", "cufile", "cuFile", "cufile", {"0", "0", "0"}, false},
    {"nvshmem_host", "nvshmem_host", "NVSHMEM", "nvshmem", {"3", "3", "3"}, true},
    {"nvToolsExt", "nvToolsExt", "NVTX", "nvtx", {"1", "1", NULL}, false},
};

const char *soname_stem(const char *soname)
{
    enum { HASH_DIGITS = 8 };
    const char *end = text_starts_with(soname, "lib") ? strstr(soname, ".so") : NULL;
    if (!end)
        return NULL;
    char *stem = text_slice(soname + 3, (size_t)(end - soname - 3));
    char *dash = strrchr(stem, '-');
    if (dash && strlen(dash + 1) == HASH_DIGITS && strspn(dash + 1, "0123456789abcdef") == HASH_DIGITS)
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
    static const char *const prefixes[] = {"libnpp",    "libnvinfer", "libnvjpeg",   "libnvcomp",
                                           "libnvblas", "libcudss",   "libcutensor", "libcusolverMg",
                                           "libcufftw", "libcufftMp"};
    array_each (prefix, prefixes)
        if (text_starts_with(soname, *prefix))
            return true;
    return false;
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
    uint32_t column = cuda_major - FIRST_CUDA_MAJOR;
    const char *suffix = column < array_count(library->suffixes) ? library->suffixes[column] : NULL;
    return suffix ? text_format("lib%s.so.%s", library->stem, suffix) : NULL;
}

const char *nvidia_library_package(const struct nvidia_library *library, uint32_t cuda_major)
{
    string_vec words = text_words(library->wheel_folder, "_");
    const char *base = text_format("nvidia-%s", text_join(&words, "-"));
    return cuda_major >= 13 && !library->released_separately ? base
                                                             : text_format("%s-cu%u", base, cuda_major);
}

uint32_t nvidia_library_cuda_major(const struct nvidia_library *library, const char *soname)
{
    uint32_t found = 0, matches = 0;
    for (uint32_t column = 0; column < array_count(library->suffixes); column++) {
        if (text_equal(library->suffixes[column], text_after(soname, ".so."))) {
            found = FIRST_CUDA_MAJOR + column;
            matches++;
        }
    }
    return matches == 1 ? found : 0;
}
