#include "stack/libraries/fatbin.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define CONTAINER_MAGIC 0xBA55ED50U
enum { CONTAINER_HEADER = 16, ENTRY_HEADER = 48, KIND_PTX = 1, KIND_SASS = 2 };
enum { FLAGS_COMPRESSED = 0xa000, FLAG_SUFFIX_A = 0x100000, FLAG_SUFFIX_F = 0x200000 };
enum { MAX_ARCHITECTURES = 128, MAX_GROUPS = 1024, MAX_PADDING = 4096 };
/* nvcc's link step adds a cubin with no kernel, for its default architecture. It is 1.4 KB or less. */
enum { SMALLEST_CUBIN_WITH_A_KERNEL = 1700 };

struct walk {
    fatbin_read *read;
    void *source;
    struct device_code code;
};

static int compare_architectures(const void *left, const void *right)
{
    const struct architecture *a = left, *b = right;
    if (a->capability != b->capability)
        return a->capability - b->capability;
    if (a->suffix != b->suffix)
        return a->suffix - b->suffix;
    return a->is_ptx != b->is_ptx ? a->is_ptx - b->is_ptx : version_compare(a->ptx_isa, b->ptx_isa);
}

static bool add_once(architecture_vec *set, struct architecture architecture)
{
    vec_each (known, set)
        if (compare_architectures(known, &architecture) == 0)
            return true;
    vec_push(set, architecture);
    return set->count <= MAX_ARCHITECTURES;
}

static bool same_set(const architecture_vec *a, const architecture_vec *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = compare_architectures(&a->items[i], &b->items[i]) == 0;
    return same;
}

static bool count_container(struct device_code *code, architecture_vec set)
{
    code->containers++;
    vec_each (group, &code->groups) {
        if (same_set(&group->architectures, &set)) {
            group->containers++;
            return true;
        }
    }
    set.items = arena_copy(set.items, set.count * sizeof *set.items);
    set.capacity = set.count;
    vec_push(&code->groups, (struct code_group){set, 1});
    return code->groups.count <= MAX_GROUPS;
}

static bool read_container(struct walk *walk, uint64_t at, uint64_t end)
{
    struct architecture storage[MAX_ARCHITECTURES + 1];
    architecture_vec set = {storage, 0, array_count(storage)};
    bool has_kernels = false;
    while (at < end) {
        uint8_t bytes[ENTRY_HEADER];
        struct reader header = {bytes, sizeof bytes, false};
        if (end - at < sizeof bytes || !walk->read(walk->source, at, bytes, sizeof bytes))
            return false;
        uint64_t kind = reader_u16(&header, 0), header_size = reader_u32(&header, 4),
                 size = reader_u64(&header, 8);
        uint64_t capability = reader_u32(&header, 28), flags = reader_u64(&header, 40);
        if (header_size < sizeof bytes || header_size > end - at || size > end - at - header_size)
            return false;
        at += header_size + size;
        if (kind != KIND_PTX && kind != KIND_SASS)
            continue;
        struct architecture architecture = {.capability = (int)(capability & 0xffff),
                                            .is_ptx = kind == KIND_PTX};
        if (flags & (FLAG_SUFFIX_A | FLAG_SUFFIX_F))
            architecture.suffix = flags & FLAG_SUFFIX_A ? 'a' : 'f';
        if (architecture.is_ptx)
            architecture.ptx_isa = VERSION(reader_u16(&header, 26), reader_u16(&header, 24));
        has_kernels |=
            architecture.is_ptx || (flags & FLAGS_COMPRESSED) || size >= SMALLEST_CUBIN_WITH_A_KERNEL;
        if (capability > 999 || !add_once(&set, architecture) ||
            !add_once(&walk->code.architectures, architecture))
            return false;
    }
    return !has_kernels || count_container(&walk->code, set);
}

struct device_code fatbin_parse(fatbin_read *read, void *source, uint64_t size)
{
    struct walk walk = {.read = read, .source = source};
    bool good = true;
    for (uint64_t at = 0, padding = 0; good && size - at >= CONTAINER_HEADER;) {
        uint8_t bytes[CONTAINER_HEADER] = {0};
        struct reader header = {bytes, sizeof bytes, false};
        good = read(source, at, bytes, sizeof bytes);
        if (reader_u32(&header, 0) != CONTAINER_MAGIC) {
            good = good && !reader_u32(&header, 0) && ++padding < MAX_PADDING;
            at += 4;
            continue;
        }
        uint64_t length = reader_u64(&header, 8);
        at += CONTAINER_HEADER;
        good = length <= size - at && read_container(&walk, at, at + length);
        at += length;
        padding = 0;
    }
    walk.code.is_damaged = !good;
    if (walk.code.architectures.count)
        qsort(walk.code.architectures.items, walk.code.architectures.count, sizeof(struct architecture),
              compare_architectures);
    return walk.code;
}

/* pread, because faulting in thousands of scattered pages through the mapping costs several times more.
 * A container's header and its first entry's come in one call. */
struct file_source {
    int fd;
    uint64_t section, held_from, held;
    uint8_t bytes[CONTAINER_HEADER + ENTRY_HEADER];
};

static bool read_from_file(void *source, uint64_t offset, void *buffer, size_t size)
{
    struct file_source *file = source;
    if (offset < file->held_from || offset + size > file->held_from + file->held) {
        ssize_t got = pread(file->fd, file->bytes, sizeof file->bytes, (off_t)(file->section + offset));
        file->held_from = offset;
        file->held = got < 0 ? 0 : (uint64_t)got;
    }
    return offset + size <= file->held_from + file->held &&
           memcpy(buffer, file->bytes + (offset - file->held_from), size);
}

bool binary_has_device_code(const struct binary *binary)
{
    return elf_section(binary->elf, ".nv_fatbin").size;
}

const struct device_code *binary_device_code(struct image *image, struct binary *binary, const char *path)
{
    if (binary->device_code)
        return binary->device_code;
    binary->device_code = arena_new(struct device_code);
    struct reader section = elf_section(binary->elf, ".nv_fatbin");
    if (section.size) {
        struct stat status;
        struct file_source file = {.fd = file_open(&image->root, path, &status),
                                   .section = (uint64_t)(section.data - binary->elf->bytes.data)};
        posix_fadvise(file.fd, 0, 0, POSIX_FADV_RANDOM);
        *binary->device_code = fatbin_parse(read_from_file, &file, section.size);
        if (file.fd >= 0)
            close(file.fd);
    }
    return binary->device_code;
}

string_vec device_code_names(const struct device_code *code, bool ptx)
{
    string_vec names = {0};
    vec_each (architecture, &code->architectures)
        if (architecture->is_ptx == ptx)
            strings_add_once(&names, text_format("%d%.1s", architecture->capability, &architecture->suffix));
    return names;
}
