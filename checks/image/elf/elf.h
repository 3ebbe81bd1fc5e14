/* One ELF file as the dynamic loader sees it. It is read through its program headers, because files that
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
    uint64_t address;
    uint64_t offset;
    uint64_t size;
};

/* A symbol version that the file defines, or needs from FILE. */
struct elf_version {
    const char *name;
    const char *file;
    bool is_weak;
};

/* DT_GNU_HASH, cut into its parts. BUCKET_COUNT is 0 if the file has no usable table. */
struct elf_gnu_hash {
    uint32_t bucket_count;
    uint32_t first_hashed; /* The symbols before this index are not in the table. */
    uint32_t bloom_mask;
    uint32_t bloom_shift;
    struct reader bloom;
    struct reader buckets;
    struct reader chains;
};

struct elf {
    struct reader bytes;
    enum elf_state state;
    const char *why_invalid;
    uint16_t machine;
    bool needs_executable_stack;
    bool is_program; /* It cannot be loaded as a library. */
    bool binds_now;
    bool skips_default_directories;
    bool defines_versions;

    const char *interpreter;
    const char *soname;
    const char *rpath;
    const char *runpath;
    string_vec needed;

    VEC(struct elf_segment) segments;
    VEC(struct reader) notes;
    VEC(struct elf_version) versions; /* by version index */

    struct reader strings;
    struct reader symbols;
    struct reader symbol_versions;
    struct elf_gnu_hash gnu_hash;
    struct reader sysv_hash;
    struct reader relocations;
    struct reader plt_relocations;
    uint64_t relative_relocations; /* how many of RELOCATIONS, from the first on, name no symbol */
};

struct elf *elf_parse(struct reader bytes);

/* The file's bytes from a virtual address to the end of its segment. */
struct reader elf_at(const struct elf *elf, uint64_t address);

struct elf_range {
    uint64_t offset;
    uint64_t size;
};

typedef VEC(struct elf_range) elf_range_vec;

struct elf_section {
    const char *name;
    uint32_t type;
    struct elf_range range;
};

/* False past the last. */
bool elf_section_at(const struct elf *elf, uint64_t index, struct elf_section *section);

/* The sections that a check may ask for. From a compressed layer no others are kept, of .rodata only the
 * strings, and of .text only what versions.h names. */
#define ELF_SECTIONS_READ ".rodata", ".text", ".data.rel.ro", ".nv_fatbin"

bool elf_section_is_read(const char *name);
/* NAME must be one of those. Empty if there is no such section. */
struct reader elf_section(const struct elf *elf, const char *name);
/* The first LIMIT bytes of .rodata. */
struct reader elf_constants(const struct elf *elf, uint64_t limit);
/* The payload of the first note of this owner, or NULL. */
const char *elf_note(const struct elf *elf, const char *owner);
/* Moves *OFFSET to just after the next NEEDLE in BYTES. It reads ahead only as far as it must. */
bool elf_scan(struct reader bytes, uint64_t *offset, const void *needle, size_t length);
/* Whether the file's constants hold TEXT. */
bool elf_mentions(const struct elf *elf, const char *text);
bool elf_defines_version(const struct elf *elf, const char *name);
bool elf_needs_prefix(const struct elf *elf, const char *prefix);

/* Dynamic symbols (elf_symbols.c). */

struct symbol_query {
    const char *name;
    const char *version; /* NULL if any will do */
    size_t length;
    uint32_t gnu_hash;
};

struct elf_symbol {
    uint64_t address;
    uint64_t size;
};

/* SYMBOL may be NULL. */
bool elf_export(const struct elf *elf, const char *name, struct elf_symbol *symbol);

/* A symbol that the file cannot do without. Weak ones are left out. */
struct elf_import {
    struct symbol_query query;
    uint32_t index;
};

enum { IMPORT_BATCH_SIZE = 64 };

struct import_batch {
    struct elf_import items[IMPORT_BATCH_SIZE];
    size_t count;
};

/* Steps through the imports, some perhaps twice. Start with *CURSOR at 0. */
bool elf_next_imports(const struct elf *elf, uint64_t *cursor, struct import_batch *batch);
/* Takes out of BATCH what ELF defines. */
void elf_remove_defined(const struct elf *elf, struct import_batch *batch);
/* Whether an import starts with one of the space-separated words of LIST. */
bool elf_imports_prefix(const struct elf *elf, const char *list);

enum elf_binding { BOUND_NEVER, BOUND_AT_CALL, BOUND_AT_LOAD };

/* How each of the first COUNT symbols is bound, by index. It reads every relocation, so it is slow. */
const enum elf_binding *elf_bindings(const struct elf *elf, uint32_t count);
