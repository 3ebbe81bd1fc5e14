/* The versions of NVIDIA's libraries. */
#pragma once

#include "base/version.h"
#include "image/loader/image.h"

struct found_version {
    struct version number;
    const char *source;
    struct version built_with_cuda;
};

/* From the best source there is: the contents, then a file name or a package record (library_version.c). */

/* PATH is where BINARY was found. */
const struct found_version *library_version(struct image *image, struct binary *binary, const char *path);

/* From the contents alone (version_marks.c). */

/* For the library libSTEM.so. */
struct found_version version_from_contents(const struct elf *elf, const char *stem);
/* For a copy of cudart, cuDNN or NCCL that is linked into ELF. SOURCE is NULL if there is none. */
struct found_version version_of_static_copy(const struct elf *elf, const char *stem);
/* A driver library's version as NVIDIA spells it, leading zeros included, or NULL. */
const char *driver_version_mark(const struct elf *elf);

/* For whoever keeps only a part of a file. Besides strings, the readers above look at these ranges, and at
 * any machine code for which the second function is true. */
elf_range_vec version_marks_ranges(const struct elf *elf);
bool version_marks_in_code(struct reader code);
