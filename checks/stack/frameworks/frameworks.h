/* The frameworks and their common extensions: what each links, preloads or opens by name. */
#pragma once

#include "stack/libraries/workload.h"
#include "stack/python/python.h"

/* One framework being loaded into its interpreter. */
struct import {
    struct image *image;
    const struct environment *environment;
    const struct python *python;
    struct process *process;
    struct workload *workload; /* Its path is the package's directory. */
    struct cudnn_caller cudnn_caller;
};

struct framework {
    const char *name; /* as imported */
    const char *title;
    const char *marker;      /* a file, relative to the package, that only a real install has */
    const char *gpu_package; /* what to install for a CUDA build */
    void (*read_build)(struct import *import);
    /* Whatever it loads by absolute path before its own modules. May be NULL. */
    void (*preload)(struct import *import);
    const char
        *modules; /* patterns relative to the package, in order; one that starts with + is RTLD_GLOBAL */
    const char *
        opener; /* the start of the name of the file that opens libraries by name; NULL for the last module */
    const char *opens, *may_open; /* names of NVIDIA's libraries */
    bool runs_on_cpu_too; /* One wheel serves CPU and GPU, so having no CUDA at all may be intended. */
    bool compiles_with_xla;
};

/* A package whose modules are loaded after PyTorch. {cuda} stands for PyTorch's CUDA version, as in 124. */
struct extension {
    const char *name, *modules;
};

const struct framework *frameworks_all(size_t *count);
const struct framework *framework_named(const char *name);
const struct extension *extensions_all(size_t *count);

/* Loads the framework's modules and the libraries that it opens by name. */
void framework_load(struct import *import);

/* For the frameworks' own files. */
const char *import_file_text(const struct import *import, const char *relative_path);
/* The wheel's copy of a library, anywhere on sys.path, or NULL. */
const char *import_find_in_wheels(const struct import *import, const char *folder, const char *pattern);
/* The soname of a library for the CUDA or cuDNN major that the framework was built with, or NULL. */
const char *import_soname(const struct import *import, const struct nvidia_library *library);
/* Opens the wheels' copies of the named libraries, where there are any. */
void import_preload_wheels(struct import *import, const char *names);
