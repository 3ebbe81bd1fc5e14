/* Dynamic symbols, looked up through the file's own hash table as the loader does it. In DT_GNU_HASH, the
 * hash of "cudnnCreate" picks two bits of a Bloom filter, which rules out most files at once. It then picks a
 * bucket, whose chain holds the hashes of a run of symbols. Only a symbol with an equal hash has its name
 * compared. */
#include "image/elf/elf.h"

#include <elf.h>
#include <sys/param.h>

/* A symbol's entry in DT_VERSYM. The indexes 0 and 1 stand for no version. */
enum { VERSION_HIDDEN = 0x8000, VERSION_INDEX_MASK = 0x7fff, FIRST_NAMED_VERSION = 2 };
enum { GNU_HASH_SEED = 5381, GNU_HASH_FACTOR = 33, BLOOM_WORD_BITS = 64, END_OF_CHAIN = 1 };
/* DT_HASH is a list of 32-bit words: the two counts, the buckets, then the chains. */
enum { SYSV_BUCKET_COUNT = 0, SYSV_FIRST_BUCKET = 2 };

static struct symbol_query symbol_query(const char *name, const char *version)
{
    size_t length = strlen(name);
    uint32_t hash = GNU_HASH_SEED;

    for (size_t i = 0; i < length; i++)
        hash = hash * GNU_HASH_FACTOR + (unsigned char)name[i];

    return (struct symbol_query){.name = name, .version = version, .length = length, .gnu_hash = hash};
}

/* A word outside the table reads as 0. */
static uint32_t table_entry(struct reader table, uint64_t index)
{
    return reader_u32(&table, index * sizeof(uint32_t));
}

static uint64_t symbol_count_bound(const struct elf *elf)
{
    return elf->symbols.size / sizeof(Elf64_Sym);
}

/* A symbol outside the table reads as zeros, which neither define nor need anything. */
static Elf64_Sym read_symbol(const struct elf *elf, uint64_t index)
{
    struct reader symbols = elf->symbols;
    Elf64_Sym symbol = {0};

    const uint8_t *bytes = reader_at(&symbols, index * sizeof symbol, sizeof symbol);
    if (bytes)
        memcpy(&symbol, bytes, sizeof symbol);
    return symbol;
}

static const char *symbol_name(const struct elf *elf, const Elf64_Sym *symbol)
{
    struct reader strings = elf->strings;
    return reader_string(&strings, symbol->st_name);
}

static void prefetch(struct reader bytes, uint64_t offset)
{
    if (offset < bytes.size)
        __builtin_prefetch(bytes.data + offset);
}

/* Names lie scattered over megabytes, so waiting for memory is most of the cost of reading them. */
static void prefetch_name(const struct elf *elf, uint64_t index)
{
    enum { CACHE_LINE = 64 };
    uint64_t name = read_symbol(elf, index).st_name;

    prefetch(elf->strings, name);
    prefetch(elf->strings, name + CACHE_LINE);
}

static uint16_t version_entry(const struct elf *elf, uint64_t symbol)
{
    struct reader versions = elf->symbol_versions;
    return reader_u16(&versions, symbol * sizeof(Elf64_Versym));
}

static const char *version_name(const struct elf *elf, uint16_t entry)
{
    size_t index = entry & VERSION_INDEX_MASK;
    if (index < FIRST_NAMED_VERSION || index >= elf->versions.count)
        return NULL;
    return elf->versions.items[index].name;
}

/* This follows check_match in glibc's dl-lookup.c. */
static bool version_fits(const struct elf *elf, uint64_t symbol, const char *wanted)
{
    uint16_t entry = version_entry(elf, symbol);
    const char *name = version_name(elf, entry);

    if (wanted && name)
        return strcmp(name, wanted) == 0;
    if (!(entry & VERSION_HIDDEN))
        return true;

    /* A reference with no version also takes the oldest one. */
    return !wanted && (entry & VERSION_INDEX_MASK) == FIRST_NAMED_VERSION;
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
    Elf64_Sym symbol = read_symbol(elf, index);

    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL)
        return false;
    if (!has_name(elf, &symbol, query) || !version_fits(elf, index, query->version))
        return false;

    if (found)
        *found = (struct elf_symbol){.address = symbol.st_value, .size = symbol.st_size};
    return true;
}

static bool passes_bloom_filter(const struct elf_gnu_hash *table, uint32_t hash)
{
    struct reader bloom = table->bloom;
    uint64_t index = (hash / BLOOM_WORD_BITS) & table->bloom_mask;
    uint64_t word = reader_u64(&bloom, index * sizeof word);
    uint64_t first_bit = word >> (hash % BLOOM_WORD_BITS);
    uint64_t second_bit = word >> ((hash >> table->bloom_shift) % BLOOM_WORD_BITS);

    return first_bit & second_bit & 1;
}

/* The index of the first symbol in HASH's chain, or 0. */
static uint64_t chain_start(const struct elf_gnu_hash *table, uint32_t hash)
{
    if (!passes_bloom_filter(table, hash))
        return 0;

    uint64_t index = table_entry(table->buckets, hash % table->bucket_count);
    return index < table->first_hashed ? 0 : index;
}

/* A chain holds the symbols' hashes, with the lowest bit given over to marking its end. */
static uint64_t next_in_chain(const struct elf_gnu_hash *table, uint64_t index)
{
    uint32_t entry = table_entry(table->chains, index - table->first_hashed);
    return !entry || (entry & END_OF_CHAIN) ? 0 : index + 1;
}

/* The first symbol from INDEX on in its chain that has this hash, or 0. */
static uint64_t seek_hash(const struct elf_gnu_hash *table, uint64_t index, uint32_t hash)
{
    for (; index; index = next_in_chain(table, index))
        if ((table_entry(table->chains, index - table->first_hashed) | END_OF_CHAIN) == (hash | END_OF_CHAIN))
            break;
    return index;
}

static bool lookup_gnu(const struct elf *elf, const struct symbol_query *query, struct elf_symbol *found)
{
    const struct elf_gnu_hash *table = &elf->gnu_hash;
    uint64_t index = seek_hash(table, chain_start(table, query->gnu_hash), query->gnu_hash);

    while (index && !matches(elf, index, query, found))
        index = seek_hash(table, next_in_chain(table, index), query->gnu_hash);
    return index != 0;
}

/* From the System V ABI, "Hash Table". */
static uint32_t sysv_hash(const char *name)
{
    uint32_t hash = 0;

    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        hash = (hash << 4) + *c;
        hash ^= (hash & 0xf0000000) >> 24;
        hash &= 0x0fffffff;
    }
    return hash;
}

static bool lookup_sysv(const struct elf *elf, const struct symbol_query *query, struct elf_symbol *found)
{
    uint64_t bucket_count = table_entry(elf->sysv_hash, SYSV_BUCKET_COUNT);
    if (!bucket_count)
        return false;

    uint64_t first_chain = SYSV_FIRST_BUCKET + bucket_count;
    uint64_t index = table_entry(elf->sysv_hash, SYSV_FIRST_BUCKET + sysv_hash(query->name) % bucket_count);

    /* The steps are counted, because a corrupt chain may loop. */
    for (uint64_t steps = 0; index && steps < symbol_count_bound(elf); steps++) {
        if (matches(elf, index, query, found))
            return true;
        index = table_entry(elf->sysv_hash, first_chain + index);
    }
    return false;
}

static bool lookup(const struct elf *elf, const struct symbol_query *query, struct elf_symbol *symbol)
{
    if (elf->gnu_hash.bucket_count)
        return lookup_gnu(elf, query, symbol);
    return lookup_sysv(elf, query, symbol);
}

bool elf_export(const struct elf *elf, const char *name, struct elf_symbol *symbol)
{
    struct symbol_query query = symbol_query(name, NULL);
    return lookup(elf, &query, symbol);
}

/* In a large library, each step of a lookup waits for memory. Taking a step for all lets the waits overlap.
 */
static void prefetch_lookups(const struct elf *elf, const struct import_batch *batch)
{
    const struct elf_gnu_hash *table = &elf->gnu_hash;
    uint64_t symbols[IMPORT_BATCH_SIZE];

    for (size_t i = 0; i < batch->count; i++) {
        symbols[i] = chain_start(table, batch->items[i].query.gnu_hash);
        prefetch(table->chains, (symbols[i] - table->first_hashed) * sizeof(uint32_t));
    }
    for (size_t i = 0; i < batch->count; i++) {
        symbols[i] = seek_hash(table, symbols[i], batch->items[i].query.gnu_hash);
        prefetch(elf->symbols, symbols[i] * sizeof(Elf64_Sym));
        prefetch(elf->symbol_versions, symbols[i] * sizeof(Elf64_Versym));
    }
    for (size_t i = 0; i < batch->count; i++)
        if (symbols[i])
            prefetch_name(elf, symbols[i]);
}

void elf_remove_defined(const struct elf *elf, struct import_batch *batch)
{
    enum { MANY_BUCKETS = 1000 };
    if (elf->gnu_hash.bucket_count >= MANY_BUCKETS)
        prefetch_lookups(elf, batch);

    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (!lookup(elf, &batch->items[i].query, NULL))
            batch->items[kept++] = batch->items[i];
    batch->count = kept;
}

struct relocation {
    uint32_t symbol;
    bool is_call;
    bool is_copy;
};

/* Steps through the relocations that may name a symbol, the PLT's last. Start with *CURSOR at 0. */
static bool next_relocation(const struct elf *elf, uint64_t *cursor, struct relocation *relocation)
{
    uint64_t eager_count = elf->relocations.size / sizeof(Elf64_Rela);
    if (!*cursor && elf->relative_relocations <= eager_count)
        *cursor = elf->relative_relocations;

    struct reader table = elf->relocations;
    uint64_t index = *cursor;
    if (index >= eager_count) {
        table = elf->plt_relocations;
        index -= eager_count;
    }

    uint64_t info = reader_u64(&table, index * sizeof(Elf64_Rela) + offsetof(Elf64_Rela, r_info));
    uint64_t type = ELF64_R_TYPE(info);

    /* Neither machine uses the other's numbers. */
    *relocation = (struct relocation){
        .symbol = (uint32_t)ELF64_R_SYM(info),
        .is_call = type == R_X86_64_JUMP_SLOT || type == R_AARCH64_JUMP_SLOT,
        .is_copy = type == R_X86_64_COPY || type == R_AARCH64_COPY,
    };
    *cursor += 1;
    return !table.bad;
}

/* A library's undefined symbols come before its hashed ones, which spares reading its relocations. */
static bool next_use(const struct elf *elf, uint64_t *cursor, struct relocation *use)
{
    enum { NAMES_AHEAD = 8 };
    if (elf->is_program || elf->gnu_hash.first_hashed <= 1)
        return next_relocation(elf, cursor, use);

    *cursor += 1;
    *use = (struct relocation){.symbol = (uint32_t)*cursor};
    prefetch_name(elf, *cursor + NAMES_AHEAD);
    return *cursor < MIN(elf->gnu_hash.first_hashed, symbol_count_bound(elf));
}

static bool next_import(const struct elf *elf, uint64_t *cursor, struct elf_import *import)
{
    for (struct relocation use; next_use(elf, cursor, &use);) {
        Elf64_Sym symbol = read_symbol(elf, use.symbol);

        /* A program defines the variables that it copies from a library, and needs them all the same. */
        bool is_needed = symbol.st_shndx == SHN_UNDEF || use.is_copy;
        if (!use.symbol || !is_needed || ELF64_ST_BIND(symbol.st_info) != STB_GLOBAL)
            continue;

        const char *version = version_name(elf, version_entry(elf, use.symbol));
        import->query = symbol_query(symbol_name(elf, &symbol), version);
        import->index = use.symbol;
        return true;
    }
    return false;
}

bool elf_next_imports(const struct elf *elf, uint64_t *cursor, struct import_batch *batch)
{
    batch->count = 0;
    while (batch->count < IMPORT_BATCH_SIZE && next_import(elf, cursor, &batch->items[batch->count]))
        batch->count++;
    return batch->count > 0;
}

bool elf_imports_prefix(const struct elf *elf, const char *list)
{
    string_vec prefixes = text_words(list, " ");
    struct elf_import import;

    for (uint64_t cursor = 0; next_import(elf, &cursor, &import);)
        vec_each (prefix, &prefixes)
            if (text_starts_with(import.query.name, *prefix))
                return true;
    return false;
}

const enum elf_binding *elf_bindings(const struct elf *elf, uint32_t count)
{
    enum elf_binding *bindings = arena_alloc(count * sizeof *bindings);
    struct relocation relocation;

    for (uint64_t cursor = 0; next_relocation(elf, &cursor, &relocation);) {
        if (relocation.symbol >= count)
            continue;

        enum elf_binding *binding = &bindings[relocation.symbol];
        if (!relocation.is_call)
            *binding = BOUND_AT_LOAD;
        else if (*binding == BOUND_NEVER)
            *binding = BOUND_AT_CALL;
    }
    return bindings;
}
