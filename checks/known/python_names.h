/* What it says of a job that its Python code uses a name. */
#pragma once

enum code_trait {
    TRAIT_NONE,
    TRAIT_STARTS_PROCESS,
    TRAIT_INSTALLS,
    TRAIT_SPELLS_INSTALLER, /* A string that is no message holds an installer's command. */
    TRAIT_CHANGES_SYS_PATH,
    TRAIT_PREPARES,        /* It sets variables, or changes its directory, in a way that is not read. */
    TRAIT_COMPILES,        /* kernels, as it runs */
    TRAIT_PRELOADS_WHEELS, /* NVIDIA's, for ONNX Runtime */
    TRAIT_USES_TENSORRT,   /* through ONNX Runtime */
    TRAIT_COUNT,
};

/* NAME is an imported name in full, as in subprocess.run, or the whole of a string. */
enum code_trait trait_of_name(const char *name);
