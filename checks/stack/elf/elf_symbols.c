#include "stack/elf/elf_symbols.h"

#include "base/mapping.h"
#include "base/quantity.h"

#include <elf.h>

enum { VERSION_HIDDEN = 0x8000, FIRST_NAMED_VERSION = 2, NAMES_AHEAD = 8, CACHE_LINE = 64 };

struct symbol_query symbol_query(const char *name, const char *version)
{
    uint32_t hash = 5381;
    const unsigned char *bytes = (const unsigned char *)name;
    size_t length = strlen(name), i = 0;
    /* Four steps of hash * 33 + c at once. C++ names run to hundreds of bytes, and there are some 30,000. */
    for (; i + 4 <= length; i += 4)
        hash = hash * (33 * 33 * 33 * 33) + bytes[i] * (33U * 33 * 33) + bytes[i + 1] * (33U * 33) +
               bytes[i + 2] * 33U + bytes[i + 3];
    for (; i < length; i++)
        hash = hash * 33 + bytes[i];
    return (struct symbol_query){name, version, length, hash};
}

static bool read_symbol(const struct elf *elf, uint64_t index, Elf64_Sym *symbol)
{
    struct reader symbols = elf->symbols;
    const uint8_t *bytes = reader_at(&symbols, index * sizeof *symbol, sizeof *symbol);
    return bytes && memcpy(symbol, bytes, sizeof *symbol);
}

static const char *symbol_name(const struct elf *elf, const Elf64_Sym *symbol)
{
    struct reader strings = elf->strings;
    return reader_string(&strings, symbol->st_name);
}

/* Names lie scattered over megabytes, so waiting for memory is most of the cost of reading them. */
static void prefetch_name(const struct elf *elf, uint64_t index)
{
    Elf64_Sym symbol;
    if (read_symbol(elf, index, &symbol) && (uint64_t)symbol.st_name + CACHE_LINE < elf->strings.size) {
        __builtin_prefetch(elf->strings.data + symbol.st_name);
        __builtin_prefetch(elf->strings.data + symbol.st_name + CACHE_LINE);
    }
}

static uint16_t version_index(const struct elf *elf, uint64_t index)
{
    struct reader versions = elf->symbol_versions;
    return reader_u16(&versions, index * 2);
}

static const char *version_name(const struct elf *elf, uint16_t version)
{
    size_t index = version & (VERSION_HIDDEN - 1);
    return index >= FIRST_NAMED_VERSION && index < elf->versions.count ? elf->versions.items[index].name
                                                                       : NULL;
}

/* glibc's check_match: an unversioned definition serves any reference, and an unversioned reference
 * takes the default or the oldest version. */
static bool version_fits(const struct elf *elf, uint64_t index, const char *wanted)
{
    uint16_t version = version_index(elf, index);
    const char *name = version_name(elf, version);
    if (wanted && name)
        return strcmp(name, wanted) == 0;
    return !(version & VERSION_HIDDEN) || (!wanted && version == (VERSION_HIDDEN | FIRST_NAMED_VERSION));
}

static bool has_name(const struct elf *elf, const Elf64_Sym *symbol, const struct symbol_query *query)
{
    struct reader strings = elf->strings;
    const uint8_t *name = reader_at(&strings, symbol->st_name, query->length + 1);
    return name && memcmp(name, query->name, query->length + 1) == 0;
}

static bool matches(const struct elf *elf, uint64_t index, const struct symbol_query *query,
                    struct elf_symbol *found)
{
    Elf64_Sym symbol;
    if (!read_symbol(elf, index, &symbol) || symbol.st_shndx == SHN_UNDEF ||
        ELF64_ST_BIND(symbol.st_info) == STB_LOCAL || !has_name(elf, &symbol, query) ||
        !version_fits(elf, index, query->version))
        return false;
    if (found)
        *found = (struct elf_symbol){symbol.st_value, symbol.st_size};
    return true;
}

static bool lookup_gnu(const struct elf *elf, const struct symbol_query *query, struct elf_symbol *found)
{
    struct reader table = elf->gnu_hash;
    uint32_t buckets = reader_u32(&table, 0), first_hashed = reader_u32(&table, 4);
    uint64_t bloom_words = reader_u32(&table, 8), shift = reader_u32(&table, 12) & 31, hash = query->gnu_hash;
    if (!buckets || !bloom_words)
        return false;
    uint64_t bloom = reader_u64(&table, 16 + 8 * ((hash / 64) & (bloom_words - 1)));
    if (!((bloom >> (hash % 64)) & (bloom >> ((hash >> shift) % 64)) & 1))
        return false;
    uint64_t bucket_table = 16 + 8 * bloom_words, chains = bucket_table + 4 * (uint64_t)buckets;
    uint64_t index = reader_u32(&table, bucket_table + 4 * (uint64_t)(query->gnu_hash % buckets));
    for (bool last = !index || index < first_hashed; !last; index++) {
        uint32_t entry = reader_u32(&table, chains + 4 * (index - first_hashed));
        if ((entry | 1) == (hash | 1) && matches(elf, index, query, found))
            return true;
        last = (entry & 1) || !entry;
    }
    return false;
}

static bool lookup_sysv(const struct elf *elf, const struct symbol_query *query, struct elf_symbol *found)
{
    struct reader table = elf->sysv_hash;
    uint64_t buckets = reader_u32(&table, 0);
    if (!buckets)
        return false;
    uint32_t hash = 0;
    for (const unsigned char *c = (const unsigned char *)query->name; *c; c++) {
        hash = (hash << 4) + *c;
        hash = (hash ^ ((hash & 0xf0000000) >> 24)) & 0x0fffffff;
    }
    uint64_t index = reader_u32(&table, 8 + 4 * (hash % buckets));
    for (uint64_t steps = elf->symbols.size / sizeof(Elf64_Sym); index && steps;
         steps--) { /* A chain may loop. */
        if (matches(elf, index, query, found))
            return true;
        index = reader_u32(&table, 8 + 4 * (buckets + index));
    }
    return false;
}

bool elf_lookup(const struct elf *elf, const struct symbol_query *query, struct elf_symbol *symbol)
{
    return elf->gnu_hash.size ? lookup_gnu(elf, query, symbol) : lookup_sysv(elf, query, symbol);
}

bool elf_export(const struct elf *elf, const char *name, struct elf_symbol *symbol)
{
    struct symbol_query query = symbol_query(name, NULL);
    return elf_lookup(elf, &query, symbol);
}

static void add_import(const struct elf *elf, uint32_t index, bool copied, import_vec *imports)
{
    Elf64_Sym symbol;
    if (!index || !read_symbol(elf, index, &symbol) || (symbol.st_shndx != SHN_UNDEF && !copied) ||
        ELF64_ST_BIND(symbol.st_info) != STB_GLOBAL)
        return;
    const char *version = version_name(elf, version_index(elf, index));
    vec_push(imports, (struct elf_import){symbol_query(symbol_name(elf, &symbol), version), index});
}

/* Steps through the relocations that may name a symbol. Start with *CURSOR at 0. */
static bool next_relocation(const struct elf *elf, uint64_t *cursor, uint32_t *symbol, uint32_t *type)
{
    uint64_t eager = elf->relocations.size / sizeof(Elf64_Rela);
    if (!*cursor && elf->relative_relocations <= eager)
        *cursor = elf->relative_relocations;
    struct reader table = *cursor < eager ? elf->relocations : elf->plt_relocations;
    uint64_t index = *cursor < eager ? *cursor : *cursor - eager;
    uint64_t info = reader_u64(&table, index * sizeof(Elf64_Rela) + offsetof(Elf64_Rela, r_info));
    *symbol = (uint32_t)ELF64_R_SYM(info);
    *type = (uint32_t)ELF64_R_TYPE(info);
    ++*cursor;
    return !table.bad;
}

import_vec elf_imports(const struct elf *elf)
{
    import_vec imports = {0};
    struct reader table = elf->gnu_hash;
    uint32_t first_hashed = reader_u32(&table, 4);
    /* A library's undefined symbols come before its hashed ones, which spares reading its relocations. */
    if (!elf->is_program && first_hashed > 1) {
        for (uint32_t index = 1; index < first_hashed && index < elf->symbols.size / sizeof(Elf64_Sym);
             index++) {
            prefetch_name(elf, index + NAMES_AHEAD);
            add_import(elf, index, false, &imports);
        }
        return imports;
    }
    uint32_t symbol, type, copy = elf->machine == EM_AARCH64 ? R_AARCH64_COPY : R_X86_64_COPY;
    for (uint64_t cursor = 0; next_relocation(elf, &cursor, &symbol, &type);)
        add_import(elf, symbol, type == copy, &imports);
    return imports;
}

bool elf_imports_prefix(const struct elf *elf, const char *prefix)
{
    import_vec imports = elf_imports(elf);
    vec_each (import, &imports)
        if (text_starts_with(import->query.name, prefix))
            return true;
    return false;
}

const enum elf_binding *elf_bindings(const struct elf *elf, uint32_t count)
{
    enum elf_binding *bindings = arena_alloc(count * sizeof *bindings);
    uint32_t symbol, type, call = elf->machine == EM_AARCH64 ? R_AARCH64_JUMP_SLOT : R_X86_64_JUMP_SLOT;
    for (uint64_t cursor = 0; next_relocation(elf, &cursor, &symbol, &type);)
        if (symbol < count && bindings[symbol] != BOUND_AT_LOAD)
            bindings[symbol] = type == call ? BOUND_AT_CALL : BOUND_AT_LOAD;
    return bindings;
}
