/* Which GPU architectures a file has code for, from the headers in its .nv_fatbin section.
 * The format is not documented; docs/internals/binaries.md has the layout and what it was checked against. */
#pragma once

#include "base/version.h"
#include "image/loader/process.h"

struct architecture {
    int capability;
    char suffix; /* 'a', 'f' or none */
    bool is_ptx;
    struct version ptx_isa;
};

typedef VEC(struct architecture) architecture_vec;

/* Containers with the same architectures. A container is one source file's kernels. */
struct code_group {
    architecture_vec architectures;
    size_t containers;
};

struct device_code {
    architecture_vec architectures; /* the union, sorted */
    VEC(struct code_group) groups;  /* without the containers that hold no kernel */
    size_t containers;
    bool is_damaged;
};

struct device_code fatbin_parse(struct file_extent section);

bool binary_has_device_code(const struct binary *binary);
/* Fills in the device code of each object's binary. */
void device_code_read(const struct image *image, const object_vec *objects);

enum code_form { FORM_MACHINE_CODE, FORM_PTX };

/* "80", "90a" and so on. */
string_vec device_code_names(const struct device_code *code, enum code_form form);
