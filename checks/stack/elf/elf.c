#include "stack/elf/elf.h"

#include "base/mapping.h"
#include "base/quantity.h"

#include <elf.h>

enum { MAX_VERSIONS = 0x7fff };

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

static bool invalid(struct elf *elf, const char *why)
{
    elf->state = ELF_INVALID;
    elf->why_invalid = why;
    return false;
}

static bool read_header(struct elf *elf)
{
    struct reader file = elf->bytes;
    if (!reader_at(&file, 0, sizeof(Elf64_Ehdr)))
        return invalid(elf, file.size ? "file too short" : "file too short: it is empty");
    if (memcmp(file.data, ELFMAG, SELFMAG) != 0)
        return invalid(elf, "invalid ELF header");
    if (file.data[EI_CLASS] != ELFCLASS64 || file.data[EI_DATA] != ELFDATA2LSB) {
        elf->state = ELF_OTHER_CLASS;
        return false;
    }
    elf->machine = (uint16_t)FIELD(&file, 0, Elf64_Ehdr, e_machine);
    uint64_t type = FIELD(&file, 0, Elf64_Ehdr, e_type);
    elf->is_program = type == ET_EXEC;
    return type == ET_DYN || type == ET_EXEC || invalid(elf, "neither a shared library nor a program");
}

static bool read_segments(struct elf *elf, struct reader *dynamic)
{
    struct reader file = elf->bytes;
    uint64_t at = FIELD(&file, 0, Elf64_Ehdr, e_phoff), dynamic_address = 0;
    for (uint64_t left = FIELD(&file, 0, Elf64_Ehdr, e_phnum); left && !file.bad;
         left--, at += sizeof(Elf64_Phdr)) {
        struct elf_segment segment = {FIELD(&file, at, Elf64_Phdr, p_vaddr),
                                      FIELD(&file, at, Elf64_Phdr, p_offset),
                                      FIELD(&file, at, Elf64_Phdr, p_filesz)};
        uint64_t type = FIELD(&file, at, Elf64_Phdr, p_type);
        if (type == PT_LOAD && segment.size && reader_at(&file, segment.offset, segment.size))
            vec_push(&elf->segments, segment);
        else if (type == PT_DYNAMIC)
            dynamic_address = segment.address;
        else if (type == PT_INTERP)
            elf->interpreter = reader_string(&file, segment.offset);
        else if (type == PT_NOTE)
            vec_push(&elf->notes, reader_slice(file, segment.offset, segment.size));
    }
    if (file.bad)
        return invalid(elf, "the file is cut short");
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
    elf->defines_versions = table.size;
    for (uint64_t at = 0, next = 1, count = 0; next && count < MAX_VERSIONS; at += next, count++) {
        uint64_t index = FIELD(&table, at, Elf64_Verdef, vd_ndx);
        uint64_t name = FIELD(&table, at + FIELD(&table, at, Elf64_Verdef, vd_aux), Elf64_Verdaux, vda_name);
        next = FIELD(&table, at, Elf64_Verdef, vd_next);
        if (table.bad)
            return;
        set_version(elf, index, (struct elf_version){.name = reader_string(&elf->strings, name)});
    }
}

static void read_needed_versions(struct elf *elf, struct reader table)
{
    uint64_t count = 0;
    for (uint64_t at = 0, next = 1; next && count < MAX_VERSIONS; at += next) {
        uint64_t file = FIELD(&table, at, Elf64_Verneed, vn_file);
        uint64_t entry = at + FIELD(&table, at, Elf64_Verneed, vn_aux);
        next = FIELD(&table, at, Elf64_Verneed, vn_next);
        for (uint64_t step = 1; step && count < MAX_VERSIONS; entry += step, count++) {
            uint64_t name = FIELD(&table, entry, Elf64_Vernaux, vna_name);
            uint64_t index = FIELD(&table, entry, Elf64_Vernaux, vna_other);
            bool weak = FIELD(&table, entry, Elf64_Vernaux, vna_flags) & VER_FLG_WEAK;
            step = FIELD(&table, entry, Elf64_Vernaux, vna_next);
            if (table.bad)
                return;
            set_version(elf, index,
                        (struct elf_version){reader_string(&elf->strings, name),
                                             reader_string(&elf->strings, file), weak});
        }
    }
}

/* The value of the last entry with this tag, or 0. */
static uint64_t dynamic_value(struct reader dynamic, uint64_t wanted)
{
    uint64_t value = 0, tag;
    for (uint64_t at = 0; (tag = FIELD(&dynamic, at, Elf64_Dyn, d_tag)); at += sizeof(Elf64_Dyn))
        if (tag == wanted)
            value = FIELD(&dynamic, at, Elf64_Dyn, d_un);
    return value;
}

static struct reader dynamic_table(const struct elf *elf, struct reader dynamic, uint64_t tag,
                                   uint64_t size_tag)
{
    uint64_t address = dynamic_value(dynamic, tag);
    struct reader table = address ? elf_at(elf, address) : (struct reader){0};
    return size_tag ? reader_slice(table, 0, dynamic_value(dynamic, size_tag)) : table;
}

static void read_names(struct elf *elf, struct reader dynamic)
{
    uint64_t tag;
    for (uint64_t at = 0; (tag = FIELD(&dynamic, at, Elf64_Dyn, d_tag)); at += sizeof(Elf64_Dyn)) {
        uint64_t value = FIELD(&dynamic, at, Elf64_Dyn, d_un);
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
    if (elf->runpath)
        elf->rpath = NULL; /* The loader ignores it. */
}

static void read_dynamic(struct elf *elf, struct reader dynamic)
{
    elf->strings = dynamic_table(elf, dynamic, DT_STRTAB, DT_STRSZ);
    elf->symbols = dynamic_table(elf, dynamic, DT_SYMTAB, 0);
    elf->symbol_versions = dynamic_table(elf, dynamic, DT_VERSYM, 0);
    elf->gnu_hash = dynamic_table(elf, dynamic, DT_GNU_HASH, 0);
    elf->sysv_hash = dynamic_table(elf, dynamic, DT_HASH, 0);
    elf->relocations = dynamic_table(elf, dynamic, DT_RELA, DT_RELASZ);
    elf->plt_relocations = dynamic_table(elf, dynamic, DT_JMPREL, DT_PLTRELSZ);
    elf->relative_relocations = dynamic_value(dynamic, DT_RELACOUNT);

    uint64_t flags = dynamic_value(dynamic, DT_FLAGS_1);
    elf->binds_now = (flags & DF_1_NOW) || (dynamic_value(dynamic, DT_FLAGS) & DF_BIND_NOW);
    elf->skips_default_directories = flags & DF_1_NODEFLIB;
    elf->is_program |= (flags & DF_1_PIE) != 0;

    read_names(elf, dynamic);
    read_defined_versions(elf, dynamic_table(elf, dynamic, DT_VERDEF, 0));
    read_needed_versions(elf, dynamic_table(elf, dynamic, DT_VERNEED, 0));
    if (elf->strings.bad)
        invalid(elf, "its dynamic section is corrupt");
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

struct reader elf_section(const struct elf *elf, const char *name)
{
    struct reader file = elf->bytes;
    uint64_t table = FIELD(&file, 0, Elf64_Ehdr, e_shoff), count = FIELD(&file, 0, Elf64_Ehdr, e_shnum);
    uint64_t names_header = table + FIELD(&file, 0, Elf64_Ehdr, e_shstrndx) * sizeof(Elf64_Shdr);
    uint64_t names = FIELD(&file, names_header, Elf64_Shdr, sh_offset);
    for (uint64_t at = table; count && !file.bad; count--, at += sizeof(Elf64_Shdr))
        if (text_equal(reader_string(&file, names + FIELD(&file, at, Elf64_Shdr, sh_name)), name) &&
            FIELD(&file, at, Elf64_Shdr, sh_type) != SHT_NOBITS)
            return reader_slice(elf->bytes, FIELD(&file, at, Elf64_Shdr, sh_offset),
                                FIELD(&file, at, Elf64_Shdr, sh_size));
    return (struct reader){0};
}

static uint64_t padded(uint64_t size)
{
    return (size + 3) & ~(uint64_t)3;
}

const char *elf_note(const struct elf *elf, const char *owner)
{
    vec_each (segment, &elf->notes) {
        struct reader notes = *segment;
        for (uint64_t at = 0; !notes.bad;) {
            uint64_t name = at + sizeof(Elf64_Nhdr), size = FIELD(&notes, at, Elf64_Nhdr, n_descsz);
            uint64_t payload = name + padded(FIELD(&notes, at, Elf64_Nhdr, n_namesz));
            if (text_equal(reader_string(&notes, name), owner) && reader_at(&notes, payload, size))
                return text_slice((const char *)notes.data + payload, size);
            at = payload + padded(size);
        }
    }
    return NULL;
}

bool elf_scan(struct reader bytes, uint64_t *offset, const void *needle, size_t length)
{
    for (uint64_t start = *offset, window = 32 * KIB; start < bytes.size;
         start += window, window += window < MIB ? window : 0) {
        mapping_prefetch(reader_slice(bytes, start, window));
        uint64_t found = start;
        if (reader_find(reader_slice(bytes, 0, start + window + length), &found, needle, length)) {
            *offset = found;
            return true;
        }
    }
    return false;
}

bool elf_mentions(const struct elf *elf, const char *text)
{
    uint64_t offset = 0;
    return elf_scan(reader_slice(elf_section(elf, ".rodata"), 0, 32 * MIB), &offset, text, strlen(text));
}

bool elf_defines_version(const struct elf *elf, const char *name)
{
    vec_each (version, &elf->versions)
        if (!version->file && text_equal(version->name, name))
            return true;
    return false;
}
