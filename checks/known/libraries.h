/* NVIDIA's user-space libraries: their names, sonames and wheels. */
#pragma once

#include "base/version.h"

/* The wheel of a library that is released separately is always named for a CUDA major. */
enum release_cycle { WITH_THE_TOOLKIT, SEPARATELY };

struct nvidia_library {
    const char *name; /* as in manifests and reports */
    const char *stem; /* libSTEM.so.N */
    const char *title;
    const char *wheel_folder; /* nvidia/FOLDER/lib, up to CUDA 12 */
    const char *suffixes[3];  /* of the soname, under CUDA 11, 12 and 13 */
    enum release_cycle released;
};

/* "cudart" of libcudart.so.12, and also of auditwheel's libcudart-e409450e.so.11.0. NULL for other forms. */
const char *soname_stem(const char *soname);
/* 12 of libcudart.so.12. */
struct version soname_version(const char *soname);

/* A part of cuDNN gives cuDNN's row. NULL for what is not NVIDIA's. */
const struct nvidia_library *nvidia_library_of(const char *soname);
/* Whether it is one of NVIDIA's further libraries, such as TensorRT, of which nothing else is known here. */
bool nvidia_also_ships(const char *soname);
/* Whether the container runtime mounts this library from the host. */
bool library_comes_from_host(const char *name);
/* "cuda" or "nvidia-ml" for a symbol of the driver's, and NULL for any other. */
const char *driver_library_of_symbol(const char *name);
/* Some files hold no version, but are only ever shipped with one that does. This is its stem, or NULL. */
const char *library_shipped_with(const char *stem, const char *major);
/* By name or stem, in any letter case. */
const struct nvidia_library *nvidia_library_named(const char *name);
string_vec nvidia_library_names(void);

/* NULL where the CUDA major does not settle it. */
const char *nvidia_library_soname(const struct nvidia_library *library, uint32_t cuda_major);
/* The names on PyPI of a part of the toolkit, such as nvidia-cuda-nvcc, and of a library. */
const char *toolkit_package(const char *name, uint32_t cuda_major);
const char *nvidia_library_package(const struct nvidia_library *library, uint32_t cuda_major);
/* The CUDA major that a soname belongs to, or 0 where several share it. */
uint32_t nvidia_library_cuda_major(const struct nvidia_library *library, const char *soname);
