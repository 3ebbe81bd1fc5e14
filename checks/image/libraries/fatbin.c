/* nvcc writes a container for each source file, with an entry for each architecture. Only the headers are
 * read:
 *
 *     container  sm_80, sm_90, PTX 90
 *     container  sm_80, sm_90, PTX 90     two containers in one group
 *     container  sm_90a                   a group of its own, for kernels that only Hopper has */
#include "image/libraries/fatbin.h"

#include "base/parallel.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* The section is a row of containers, with zeros between some. Each is a header, then its entries. */
#define CONTAINER_MAGIC 0xBA55ED50U
enum { CONTAINER_MAGIC_AT = 0, CONTAINER_LENGTH_AT = 8, CONTAINER_HEADER_SIZE = 16, PADDING_SIZE = 4 };

/* An entry is a header, then the code for one architecture. */
enum {
    ENTRY_KIND_AT = 0,
    ENTRY_HEADER_SIZE_AT = 4,
    ENTRY_CODE_SIZE_AT = 8,
    ENTRY_ISA_MINOR_AT = 24,
    ENTRY_ISA_MAJOR_AT = 26,
    ENTRY_CAPABILITY_AT = 28,
    ENTRY_FLAGS_AT = 40,
    ENTRY_MIN_HEADER_SIZE = 48,
};
enum { KIND_PTX = 1, KIND_SASS = 2 };
enum { FLAGS_COMPRESSED = 0xa000, FLAG_SUFFIX_A = 0x100000, FLAG_SUFFIX_F = 0x200000 };

enum { MAX_CAPABILITY = 999, MAX_ARCHITECTURES = 128, MAX_GROUPS = 1024, MAX_PADDING_WORDS = 4096 };
/* nvcc's link step adds a cubin with no kernel, for its default architecture. It is 1.4 KB or less. */
enum { SMALLEST_CUBIN_WITH_A_KERNEL = 1700 };

/* The section is read with pread, because faulting in thousands of scattered pages through the mapping costs
 * several times more. A container's header and its first entry's come in one call. */
struct walk {
    struct file_extent section;
    uint8_t buffer[CONTAINER_HEADER_SIZE + ENTRY_MIN_HEADER_SIZE];
    uint64_t buffered_from;
    struct reader buffered;
    struct device_code code;
};

/* The SIZE bytes at OFFSET, which last until the next call. They are fewer if the file ends first. */
static struct reader read_header(struct walk *walk, uint64_t offset, size_t size)
{
    if (offset + size > walk->buffered_from + walk->buffered.size) {
        off_t in_file = (off_t)(walk->section.offset + offset);
        ssize_t length = pread(walk->section.fd, walk->buffer, sizeof walk->buffer, in_file);

        walk->buffered_from = offset;
        walk->buffered = (struct reader){.data = walk->buffer, .size = (uint64_t)MAX(length, 0)};
    }
    return reader_slice(walk->buffered, offset - walk->buffered_from, size);
}

static int compare_architectures(const void *left, const void *right)
{
    const struct architecture *a = left;
    const struct architecture *b = right;

    if (a->capability != b->capability)
        return a->capability - b->capability;
    if (a->suffix != b->suffix)
        return a->suffix - b->suffix;
    if (a->is_ptx != b->is_ptx)
        return a->is_ptx - b->is_ptx;
    return version_compare(a->ptx_isa, b->ptx_isa);
}

/* Returns false if the set has grown too large. */
static bool add_once(architecture_vec *set, struct architecture architecture)
{
    vec_each (known, set)
        if (compare_architectures(known, &architecture) == 0)
            return true;

    vec_push(set, architecture);
    return set->count <= MAX_ARCHITECTURES;
}

static bool are_equal(const architecture_vec *a, const architecture_vec *b)
{
    if (a->count != b->count)
        return false;

    for (size_t i = 0; i < a->count; i++)
        if (compare_architectures(&a->items[i], &b->items[i]) != 0)
            return false;
    return true;
}

/* Returns false if there are too many groups. */
static bool count_container(struct device_code *code, const architecture_vec *set)
{
    code->containers++;
    vec_each (group, &code->groups) {
        if (are_equal(&group->architectures, set)) {
            group->containers++;
            return true;
        }
    }

    struct code_group group = {.containers = 1};
    vec_append(&group.architectures, set);
    vec_push(&code->groups, group);
    return code->groups.count <= MAX_GROUPS;
}

struct entry {
    uint64_t size; /* with its header */
    bool is_code;
    bool may_hold_a_kernel;
    struct architecture architecture;
};

static struct architecture read_architecture(struct reader *header)
{
    uint64_t flags = reader_u64(header, ENTRY_FLAGS_AT);
    struct architecture architecture = {
        .capability = reader_u16(header, ENTRY_CAPABILITY_AT),
        .is_ptx = reader_u16(header, ENTRY_KIND_AT) == KIND_PTX,
    };

    if (flags & FLAG_SUFFIX_A)
        architecture.suffix = 'a';
    else if (flags & FLAG_SUFFIX_F)
        architecture.suffix = 'f';

    if (architecture.is_ptx)
        architecture.ptx_isa =
            VERSION(reader_u16(header, ENTRY_ISA_MAJOR_AT), reader_u16(header, ENTRY_ISA_MINOR_AT));
    return architecture;
}

/* ROOM is what is left of the container. */
static bool read_entry(struct walk *walk, uint64_t at, uint64_t room, struct entry *entry)
{
    struct reader header = read_header(walk, at, ENTRY_MIN_HEADER_SIZE);
    uint64_t kind = reader_u16(&header, ENTRY_KIND_AT);
    uint64_t header_size = reader_u32(&header, ENTRY_HEADER_SIZE_AT);
    uint64_t code_size = reader_u64(&header, ENTRY_CODE_SIZE_AT);
    if (header_size < ENTRY_MIN_HEADER_SIZE || header_size > room || code_size > room - header_size)
        return false;

    bool is_compressed = reader_u64(&header, ENTRY_FLAGS_AT) & FLAGS_COMPRESSED;
    *entry = (struct entry){
        .size = header_size + code_size,
        .is_code = kind == KIND_PTX || kind == KIND_SASS,
        .may_hold_a_kernel = kind == KIND_PTX || is_compressed || code_size >= SMALLEST_CUBIN_WITH_A_KERNEL,
        .architecture = read_architecture(&header),
    };
    return !header.bad && (!entry->is_code || reader_u32(&header, ENTRY_CAPABILITY_AT) <= MAX_CAPABILITY);
}

static bool read_container(struct walk *walk, uint64_t at, uint64_t end)
{
    /* On the stack, since there are thousands of containers and the arena frees nothing. */
    struct architecture storage[MAX_ARCHITECTURES + 1];
    architecture_vec set = {.items = storage, .capacity = array_count(storage)};
    bool has_kernels = false;

    for (struct entry entry; at < end; at += entry.size) {
        if (!read_entry(walk, at, end - at, &entry))
            return false;
        if (!entry.is_code)
            continue;

        if (entry.may_hold_a_kernel)
            has_kernels = true;
        if (!add_once(&set, entry.architecture) || !add_once(&walk->code.architectures, entry.architecture))
            return false;
    }
    return !has_kernels || count_container(&walk->code, &set);
}

static bool read_containers(struct walk *walk)
{
    uint64_t size = walk->section.size;
    size_t padding_words = 0;

    for (uint64_t at = 0; size - at >= CONTAINER_HEADER_SIZE;) {
        struct reader header = read_header(walk, at, CONTAINER_HEADER_SIZE);
        uint32_t magic = reader_u32(&header, CONTAINER_MAGIC_AT);
        uint64_t length = reader_u64(&header, CONTAINER_LENGTH_AT);
        if (header.bad)
            return false;

        if (!magic && padding_words < MAX_PADDING_WORDS) {
            padding_words++;
            at += PADDING_SIZE;
            continue;
        }

        at += CONTAINER_HEADER_SIZE;
        if (magic != CONTAINER_MAGIC || length > size - at || !read_container(walk, at, at + length))
            return false;

        at += length;
        padding_words = 0;
    }
    return true;
}

struct device_code fatbin_parse(struct file_extent section)
{
    struct walk walk = {.section = section};
    architecture_vec *all = &walk.code.architectures;

    walk.code.is_damaged = !read_containers(&walk);
    if (all->count)
        qsort(all->items, all->count, sizeof *all->items, compare_architectures);
    return walk.code;
}

bool binary_has_device_code(const struct binary *binary)
{
    return elf_section(binary->elf, ".nv_fatbin").size > 0;
}

struct open_section {
    struct file_extent extent;
    struct device_code *code;
};

/* Returns whether there is anything left to read. */
static bool open_section(const struct image *image, const struct candidate *file,
                         struct open_section *section)
{
    struct binary *binary = file->binary;
    if (binary->device_code)
        return false;

    binary->device_code = arena_new(struct device_code);
    struct reader bytes = elf_section(binary->elf, ".nv_fatbin");
    if (!bytes.size)
        return false;

    struct stat status;
    struct file_extent extent;
    if (!file_open_extent(&image->root, file->path, &status, &extent)) {
        binary->device_code->is_damaged = true;
        return false;
    }

    extent.offset += (uint64_t)(bytes.data - binary->elf->bytes.data);
    extent.size = bytes.size;
    *section = (struct open_section){.extent = extent, .code = binary->device_code};
    return true;
}

static void read_section(void *context, size_t index)
{
    struct open_section *section = (struct open_section *)context + index;

    (void)posix_fadvise(section->extent.fd, 0, 0, POSIX_FADV_RANDOM);
    *section->code = fatbin_parse(section->extent);
    (void)close(section->extent.fd);
}

void device_code_read(const struct image *image, const object_vec *objects)
{
    enum { MAX_OPEN_FILES = 8 };
    struct open_section sections[MAX_OPEN_FILES];
    size_t count = 0;

    vec_each (object, objects) {
        if (open_section(image, &(*object)->file, &sections[count]))
            count++;

        if (count == MAX_OPEN_FILES) {
            parallel_for(count, read_section, sections);
            count = 0;
        }
    }
    parallel_for(count, read_section, sections);
}

string_vec device_code_names(const struct device_code *code, enum code_form form)
{
    string_vec names = {0};

    vec_each (architecture, &code->architectures)
        if (architecture->is_ptx == (form == FORM_PTX))
            strings_add_once(&names, text_format("%d%.1s", architecture->capability, &architecture->suffix));
    return names;
}
