/* One ELF file as the dynamic loader sees it: through its program headers, because files that
 * went through patchelf keep their dynamic tables far from where the sections suggest. */
#pragma once

#include "base/reader.h"
#include "base/text.h"

enum elf_state {
    ELF_USABLE,
    ELF_OTHER_CLASS, /* The loader passes over these. */
    ELF_INVALID,     /* The loader stops at these. */
};

struct elf_segment {
    uint64_t address, offset, size;
};

/* A symbol version that the file defines, or needs from FILE. */
struct elf_version {
    const char *name, *file;
    bool weak;
};

struct elf {
    struct reader bytes;
    enum elf_state state;
    const char *why_invalid;
    uint16_t machine;
    bool is_program; /* It cannot be loaded as a library. */
    bool binds_now, skips_default_directories, defines_versions;
    const char *interpreter, *soname, *rpath, *runpath;
    string_vec needed;
    VEC(struct elf_segment) segments;
    VEC(struct reader) notes;
    VEC(struct elf_version) versions; /* by version index */
    struct reader strings, symbols, symbol_versions, gnu_hash, sysv_hash, relocations, plt_relocations;
    uint64_t relative_relocations;
};

struct elf *elf_parse(struct reader bytes);

/* The file's bytes from a virtual address to the end of its segment. */
struct reader elf_at(const struct elf *elf, uint64_t address);
/* Empty if there is no such section. */
struct reader elf_section(const struct elf *elf, const char *name);
/* The payload of the first note of this owner, or NULL. */
const char *elf_note(const struct elf *elf, const char *owner);
/* Finds the next TEXT in BYTES from *OFFSET on, reading ahead only as far as it must. */
bool elf_scan(struct reader bytes, uint64_t *offset, const void *needle, size_t length);
/* Whether the file's constants hold TEXT. */
bool elf_mentions(const struct elf *elf, const char *text);
bool elf_defines_version(const struct elf *elf, const char *name);
