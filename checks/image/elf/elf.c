/* Reads what the loader reads, in the same order:
 *
 *     ELF header -> program headers -> PT_DYNAMIC -> the tables that its entries point at
 *
 *     DT_NEEDED   libcudnn.so.9              a library to load, by name
 *     DT_RUNPATH  $ORIGIN/../../cudnn/lib    where to look for it
 *     DT_VERNEED  libc.so.6: GLIBC_2.28      a symbol version that it must have
 *
 * Those entries hold virtual addresses, which elf_at turns into bytes of the file. A read outside the file
 * gives 0 and marks the reader as bad, so a loop over a damaged table ends by itself. */
#include "image/elf/elf.h"

#include "base/mapping.h"
#include "base/quantity.h"

#include <assert.h>
#include <elf.h>

enum { MAX_VERSIONS = 0x7fff, NOTE_ALIGNMENT = 4 };

/* The start of DT_GNU_HASH, which <elf.h> does not declare. */
struct gnu_hash_header {
    uint32_t bucket_count;
    uint32_t first_hashed;
    uint32_t bloom_words;
    uint32_t bloom_shift;
};

/* One field of the record of this TYPE that starts at BASE. */
#define FIELD(reader, base, type, field) \
    reader_number(reader, (base) + offsetof(type, field), sizeof(((type *)0)->field))

struct reader elf_at(const struct elf *elf, uint64_t address)
{
    vec_each (segment, &elf->segments) {
        uint64_t into = address - segment->address;
        if (address >= segment->address && into < segment->size)
            return reader_slice(elf->bytes, segment->offset + into, segment->size - into);
    }
    return (struct reader){0};
}

/* Always false, so that a caller can return it. */
static bool mark_invalid(struct elf *elf, const char *why)
{
    elf->state = ELF_INVALID;
    elf->why_invalid = why;
    return false;
}

static bool read_header(struct elf *elf)
{
    struct reader file = elf->bytes;

    if (!file.size)
        return mark_invalid(elf, "file too short: it is empty");
    if (!reader_at(&file, 0, sizeof(Elf64_Ehdr)))
        return mark_invalid(elf, "file too short");
    if (memcmp(file.data, ELFMAG, SELFMAG) != 0)
        return mark_invalid(elf, "invalid ELF header");
    if (file.data[EI_CLASS] != ELFCLASS64 || file.data[EI_DATA] != ELFDATA2LSB) {
        elf->state = ELF_OTHER_CLASS;
        return false;
    }

    uint64_t type = FIELD(&file, 0, Elf64_Ehdr, e_type);
    elf->machine = (uint16_t)FIELD(&file, 0, Elf64_Ehdr, e_machine);
    elf->is_program = type == ET_EXEC;
    elf->needs_executable_stack = elf->machine == EM_X86_64; /* unless PT_GNU_STACK says otherwise */
    if (type != ET_DYN && type != ET_EXEC)
        return mark_invalid(elf, "neither a shared library nor a program");
    return true;
}

static void read_segment(struct elf *elf, struct reader *file, uint64_t at, uint64_t *dynamic_address)
{
    struct elf_segment segment = {
        .address = FIELD(file, at, Elf64_Phdr, p_vaddr),
        .offset = FIELD(file, at, Elf64_Phdr, p_offset),
        .size = FIELD(file, at, Elf64_Phdr, p_filesz),
    };

    switch (FIELD(file, at, Elf64_Phdr, p_type)) {
    case PT_LOAD:
        if (segment.size && reader_at(file, segment.offset, segment.size))
            vec_push(&elf->segments, segment);
        break;
    case PT_DYNAMIC:
        *dynamic_address = segment.address;
        break;
    case PT_INTERP:
        elf->interpreter = reader_string(file, segment.offset);
        break;
    case PT_NOTE:
        vec_push(&elf->notes, reader_slice(*file, segment.offset, segment.size));
        break;
    case PT_GNU_STACK:
        elf->needs_executable_stack = FIELD(file, at, Elf64_Phdr, p_flags) & PF_X;
        break;
    default:
        break;
    }
}

static bool read_segments(struct elf *elf, struct reader *dynamic)
{
    struct reader file = elf->bytes;
    uint64_t table = FIELD(&file, 0, Elf64_Ehdr, e_phoff);
    uint64_t count = FIELD(&file, 0, Elf64_Ehdr, e_phnum);
    uint64_t dynamic_address = 0;

    for (uint64_t i = 0; i < count && !file.bad; i++)
        read_segment(elf, &file, table + i * sizeof(Elf64_Phdr), &dynamic_address);
    if (file.bad)
        return mark_invalid(elf, "the file is cut short");

    if (dynamic_address)
        *dynamic = elf_at(elf, dynamic_address);
    else
        elf->is_program = true;
    return true;
}

static void set_version(struct elf *elf, uint64_t index, struct elf_version version)
{
    index &= MAX_VERSIONS;
    while (elf->versions.count <= index)
        vec_push(&elf->versions, (struct elf_version){0});
    elf->versions.items[index] = version;
}

static void read_defined_versions(struct elf *elf, struct reader table)
{
    uint64_t at = 0;

    elf->defines_versions = table.size > 0;
    for (size_t count = 0; count < MAX_VERSIONS; count++) {
        uint64_t index = FIELD(&table, at, Elf64_Verdef, vd_ndx);
        uint64_t first_name = at + FIELD(&table, at, Elf64_Verdef, vd_aux);
        uint64_t name = FIELD(&table, first_name, Elf64_Verdaux, vda_name);
        uint64_t next = FIELD(&table, at, Elf64_Verdef, vd_next);
        if (table.bad)
            return;

        set_version(elf, index, (struct elf_version){.name = reader_string(&elf->strings, name)});
        if (!next)
            return;
        at += next;
    }
}

/* A list of files, each with a list of the versions that are needed from it. */
static void read_needed_versions(struct elf *elf, struct reader table)
{
    uint64_t file_at = 0;
    uint64_t at = FIELD(&table, file_at, Elf64_Verneed, vn_aux);

    for (size_t count = 0; count < MAX_VERSIONS; count++) {
        uint64_t file = FIELD(&table, file_at, Elf64_Verneed, vn_file);
        uint64_t next_file = FIELD(&table, file_at, Elf64_Verneed, vn_next);
        uint64_t name = FIELD(&table, at, Elf64_Vernaux, vna_name);
        uint64_t index = FIELD(&table, at, Elf64_Vernaux, vna_other);
        uint64_t flags = FIELD(&table, at, Elf64_Vernaux, vna_flags);
        uint64_t next = FIELD(&table, at, Elf64_Vernaux, vna_next);
        if (table.bad)
            return;

        struct elf_version version = {
            .name = reader_string(&elf->strings, name),
            .file = reader_string(&elf->strings, file),
            .is_weak = flags & VER_FLG_WEAK,
        };
        set_version(elf, index, version);

        if (next) {
            at += next;
        } else if (next_file) {
            file_at += next_file;
            at = file_at + FIELD(&table, file_at, Elf64_Verneed, vn_aux);
        } else {
            return;
        }
    }
}

/* The value of the last entry with this tag, or 0. */
static uint64_t dynamic_value(struct reader dynamic, uint64_t wanted)
{
    uint64_t value = 0;

    for (uint64_t at = 0;; at += sizeof(Elf64_Dyn)) {
        uint64_t tag = FIELD(&dynamic, at, Elf64_Dyn, d_tag);
        if (tag == DT_NULL)
            return value;
        if (tag == wanted)
            value = FIELD(&dynamic, at, Elf64_Dyn, d_un);
    }
}

/* A table whose size is not recorded runs to the end of its segment. */
static struct reader dynamic_table(const struct elf *elf, struct reader dynamic, uint64_t tag)
{
    uint64_t address = dynamic_value(dynamic, tag);
    if (!address)
        return (struct reader){0};
    return elf_at(elf, address);
}

static struct reader sized_table(const struct elf *elf, struct reader dynamic, uint64_t tag,
                                 uint64_t size_tag)
{
    return reader_slice(dynamic_table(elf, dynamic, tag), 0, dynamic_value(dynamic, size_tag));
}

static struct elf_gnu_hash read_gnu_hash(struct reader table)
{
    enum { HASH_BITS = 32 };
    uint64_t bucket_count = FIELD(&table, 0, struct gnu_hash_header, bucket_count);
    uint64_t bloom_words = FIELD(&table, 0, struct gnu_hash_header, bloom_words);
    if (!bucket_count || !bloom_words)
        return (struct elf_gnu_hash){0};

    uint64_t bloom = sizeof(struct gnu_hash_header);
    uint64_t buckets = bloom + bloom_words * sizeof(uint64_t);
    uint64_t chains = buckets + bucket_count * sizeof(uint32_t);
    return (struct elf_gnu_hash){
        .bucket_count = (uint32_t)bucket_count,
        .first_hashed = (uint32_t)FIELD(&table, 0, struct gnu_hash_header, first_hashed),
        .bloom_mask = (uint32_t)(bloom_words - 1),
        .bloom_shift = (uint32_t)FIELD(&table, 0, struct gnu_hash_header, bloom_shift) % HASH_BITS,
        .bloom = reader_slice(table, bloom, buckets - bloom),
        .buckets = reader_slice(table, buckets, chains - buckets),
        .chains = reader_slice(table, chains, UINT64_MAX),
    };
}

static void read_names(struct elf *elf, struct reader dynamic)
{
    for (uint64_t at = 0;; at += sizeof(Elf64_Dyn)) {
        uint64_t tag = FIELD(&dynamic, at, Elf64_Dyn, d_tag);
        uint64_t value = FIELD(&dynamic, at, Elf64_Dyn, d_un);

        if (tag == DT_NULL)
            break;
        if (tag == DT_NEEDED)
            vec_push(&elf->needed, reader_string(&elf->strings, value));
        else if (tag == DT_SONAME)
            elf->soname = reader_string(&elf->strings, value);
        else if (tag == DT_RPATH)
            elf->rpath = reader_string(&elf->strings, value);
        else if (tag == DT_RUNPATH)
            elf->runpath = reader_string(&elf->strings, value);
        else if (tag == DT_BIND_NOW)
            elf->binds_now = true;
    }

    /* The loader ignores an RPATH that stands beside a RUNPATH. */
    if (elf->runpath)
        elf->rpath = NULL;
}

static void read_flags(struct elf *elf, struct reader dynamic)
{
    uint64_t flags = dynamic_value(dynamic, DT_FLAGS);
    uint64_t flags_1 = dynamic_value(dynamic, DT_FLAGS_1);

    elf->binds_now = (flags & DF_BIND_NOW) || (flags_1 & DF_1_NOW);
    elf->skips_default_directories = flags_1 & DF_1_NODEFLIB;
    if (flags_1 & DF_1_PIE)
        elf->is_program = true;
}

static void read_dynamic(struct elf *elf, struct reader dynamic)
{
    elf->strings = sized_table(elf, dynamic, DT_STRTAB, DT_STRSZ);
    elf->symbols = dynamic_table(elf, dynamic, DT_SYMTAB);
    elf->symbol_versions = dynamic_table(elf, dynamic, DT_VERSYM);
    elf->gnu_hash = read_gnu_hash(dynamic_table(elf, dynamic, DT_GNU_HASH));
    elf->sysv_hash = dynamic_table(elf, dynamic, DT_HASH);
    elf->relocations = sized_table(elf, dynamic, DT_RELA, DT_RELASZ);
    elf->plt_relocations = sized_table(elf, dynamic, DT_JMPREL, DT_PLTRELSZ);
    elf->relative_relocations = dynamic_value(dynamic, DT_RELACOUNT);

    read_flags(elf, dynamic);
    read_names(elf, dynamic);
    read_defined_versions(elf, dynamic_table(elf, dynamic, DT_VERDEF));
    read_needed_versions(elf, dynamic_table(elf, dynamic, DT_VERNEED));

    if (elf->strings.bad)
        (void)mark_invalid(elf, "its dynamic section is corrupt");
}

struct elf *elf_parse(struct reader bytes)
{
    struct elf *elf = arena_new(struct elf);
    struct reader dynamic = {0};

    elf->bytes = bytes;
    if (read_header(elf) && read_segments(elf, &dynamic))
        read_dynamic(elf, dynamic);
    return elf;
}

bool elf_section_at(const struct elf *elf, uint64_t index, struct elf_section *section)
{
    struct reader file = elf->bytes;
    if (index >= FIELD(&file, 0, Elf64_Ehdr, e_shnum))
        return false;

    uint64_t table = FIELD(&file, 0, Elf64_Ehdr, e_shoff);
    uint64_t names_header = table + FIELD(&file, 0, Elf64_Ehdr, e_shstrndx) * sizeof(Elf64_Shdr);
    uint64_t names = FIELD(&file, names_header, Elf64_Shdr, sh_offset);
    uint64_t at = table + index * sizeof(Elf64_Shdr);

    *section = (struct elf_section){
        .name = reader_string(&file, names + FIELD(&file, at, Elf64_Shdr, sh_name)),
        .type = (uint32_t)FIELD(&file, at, Elf64_Shdr, sh_type),
        .range.offset = FIELD(&file, at, Elf64_Shdr, sh_offset),
        .range.size = FIELD(&file, at, Elf64_Shdr, sh_size),
    };
    return !file.bad;
}

bool elf_section_is_read(const char *name)
{
    static const char *const names[] = {ELF_SECTIONS_READ};

    array_each (each, names)
        if (text_equal(*each, name))
            return true;
    return false;
}

struct reader elf_section(const struct elf *elf, const char *name)
{
    assert(elf_section_is_read(name));

    struct elf_section section;
    for (uint64_t index = 0; elf_section_at(elf, index, &section); index++)
        if (text_equal(section.name, name) && section.type != SHT_NOBITS)
            return reader_slice(elf->bytes, section.range.offset, section.range.size);
    return (struct reader){0};
}

struct reader elf_constants(const struct elf *elf, uint64_t limit)
{
    return reader_slice(elf_section(elf, ".rodata"), 0, limit);
}

static uint64_t note_padded(uint64_t size)
{
    return (size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT;
}

const char *elf_note(const struct elf *elf, const char *owner)
{
    vec_each (segment, &elf->notes) {
        struct reader notes = *segment;

        for (uint64_t at = 0; !notes.bad;) {
            uint64_t name = at + sizeof(Elf64_Nhdr);
            uint64_t payload = name + note_padded(FIELD(&notes, at, Elf64_Nhdr, n_namesz));
            uint64_t size = FIELD(&notes, at, Elf64_Nhdr, n_descsz);

            if (text_equal(reader_string(&notes, name), owner) && reader_at(&notes, payload, size))
                return text_slice((const char *)notes.data + payload, size);
            at = payload + note_padded(size);
        }
    }
    return NULL;
}

/* Files are mapped without read-ahead, so the scan fetches its own, in windows that double. */
bool elf_scan(struct reader bytes, uint64_t *offset, const void *needle, size_t length)
{
    uint64_t window = 32 * KIB;

    for (uint64_t start = *offset; start < bytes.size;) {
        uint64_t found = start;

        mapping_prefetch(reader_slice(bytes, start, window));
        if (reader_find(reader_slice(bytes, 0, start + window + length), &found, needle, length)) {
            *offset = found;
            return true;
        }

        start += window;
        if (window < MIB)
            window *= 2;
    }
    return false;
}

bool elf_mentions(const struct elf *elf, const char *text)
{
    uint64_t offset = 0;
    return elf_scan(elf_constants(elf, 32 * MIB), &offset, text, strlen(text));
}

bool elf_defines_version(const struct elf *elf, const char *name)
{
    vec_each (version, &elf->versions)
        if (!version->file && text_equal(version->name, name))
            return true;
    return false;
}

bool elf_needs_prefix(const struct elf *elf, const char *prefix)
{
    vec_each (name, &elf->needed)
        if (text_starts_with(*name, prefix))
            return true;
    return false;
}
