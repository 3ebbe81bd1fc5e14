#include "archive/excerpt.h"

#include "base/quantity.h"

#include <elf.h>
#include <sys/param.h>
#include <sys/stat.h>

enum { HEAD_SIZE = 4 * KIB, MIN_KEPT = 256, MAX_TEXT_SIZE = 8 * MIB };
/* A hole saves room only where it covers whole blocks of the disk. */
enum { MIN_HOLE = 8 * KIB };

/* The layout of GPU code, as docs/binaries.md gives it: containers, each a header and a run of entries. */
enum { CONTAINER_HEADER = 16, CONTAINER_LENGTH_AT = 8 };
enum { ENTRY_HEADER = 48, ENTRY_VERSION_AT = 2, ENTRY_HEADER_SIZE_AT = 4, ENTRY_PAYLOAD_SIZE_AT = 8 };
enum { ENTRY_VERSION = 0x0101 };
static const uint8_t container_signature[] = {0x50, 0xed, 0x55, 0xba, 1, 0, CONTAINER_HEADER, 0};

static bool is_all_zeros(struct reader bytes)
{
    return bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0;
}

static void copy(struct tar *tar, struct spool *spool, uint64_t count)
{
    while (count && !spool->failure) {
        struct reader bytes = reader_slice(tar_peek(tar, 1), 0, count);
        if (!bytes.size)
            return;

        if (bytes.size >= MIN_HOLE && is_all_zeros(bytes))
            spool_skip(spool, bytes.size);
        else
            spool_write(spool, bytes);
        tar_advance(tar, bytes.size);
        count -= bytes.size;
    }
}

static void leave_out(struct tar *tar, struct spool *spool, uint64_t count)
{
    if (count < MIN_HOLE) {
        copy(tar, spool, count);
        return;
    }

    tar_advance(tar, count);
    spool_skip(spool, count);
}

/* Returns early where the bytes are no container after all. The caller then keeps them as any others. */
static void copy_container_headers(struct tar *tar, struct spool *spool, uint64_t left_in_file)
{
    struct reader container = tar_peek(tar, CONTAINER_HEADER);
    uint64_t left = reader_u64(&container, CONTAINER_LENGTH_AT);
    copy(tar, spool, CONTAINER_HEADER);
    if (container.bad || left > left_in_file - CONTAINER_HEADER)
        return;

    while (left >= ENTRY_HEADER && !spool->failure) {
        struct reader entry = tar_peek(tar, ENTRY_HEADER);
        uint64_t header_size = reader_u32(&entry, ENTRY_HEADER_SIZE_AT);
        uint64_t payload_size = reader_u64(&entry, ENTRY_PAYLOAD_SIZE_AT);
        if (reader_u16(&entry, ENTRY_VERSION_AT) != ENTRY_VERSION)
            return;
        if (header_size < ENTRY_HEADER || header_size > left || payload_size > left - header_size)
            return;

        copy(tar, spool, header_size);
        leave_out(tar, spool, payload_size);
        left -= header_size + payload_size;
    }
}

/* The section table comes last, so GPU code is known by its signature and not by its section. */
static void copy_without_gpu_code(struct tar *tar, struct spool *spool, uint64_t size)
{
    uint64_t end = spool->size + size;
    while (spool->size < end && !spool->failure) {
        struct reader bytes = tar_peek(tar, HEAD_SIZE);
        if (bytes.size < HEAD_SIZE) {
            copy(tar, spool, end - spool->size);
            break;
        }

        const uint8_t *container = reader_first_match(bytes, container_signature, sizeof container_signature);
        if (container) {
            copy(tar, spool, (uint64_t)(container - bytes.data));
            copy_container_headers(tar, spool, end - spool->size);
        } else {
            /* The last bytes may be the start of a signature. */
            copy(tar, spool, bytes.size - sizeof container_signature);
        }
    }

    /* A sparse file may end in a hole, which the tar does not give. */
    if (spool->size < end)
        spool_skip(spool, end - spool->size);
}

static bool is_program_or_library(struct reader head)
{
    if (!reader_starts_with(head, ELFMAG))
        return false;

    uint16_t type = reader_u16(&head, offsetof(Elf64_Ehdr, e_type));
    uint16_t machine = reader_u16(&head, offsetof(Elf64_Ehdr, e_machine));
    return (type == ET_DYN || type == ET_EXEC) && machine != EM_CUDA;
}

/* Packages that compile kernels at run time ship hundreds of megabytes of these. Versions are read from some
 * files that end in .h, so those are not among them. */
static bool is_compilers_input(const char *path)
{
    return text_is_one_of(strrchr(path, '.'), ".cu .cuh .hpp .inl .cc .cpp .ptx");
}

static uint64_t length_to_keep(struct reader head, const struct tar_entry *entry)
{
    uint64_t size = entry->size;
    if (is_compilers_input(entry->path))
        return MIN(size, MIN_KEPT);

    bool is_loader_cache =
        reader_starts_with(head, "glibc-ld.so.cache") || reader_starts_with(head, "ld.so-1.7.0");
    if (is_loader_cache)
        return size;

    bool is_utf16 = reader_starts_with(head, "\xff\xfe") || reader_starts_with(head, "\xfe\xff");
    const uint8_t *zero = reader_first_match(head, (const uint8_t[]){0}, 1);
    if (size <= MAX_TEXT_SIZE && (!zero || is_utf16))
        return size;

    /* Whoever reads the file as a string stops at its first zero, and so misses nothing. */
    if (zero)
        return MIN(head.size, MAX(MIN_KEPT, (uint64_t)(zero - head.data) + 1));
    return head.size;
}

void excerpt_keep(struct tar *tar, struct tar_entry *entry, struct spool *spool)
{
    if (!S_ISREG(entry->mode) || entry->is_hard_link || entry->has_extent)
        return;

    uint64_t start = spool->size;
    struct reader head = reader_slice(tar_peek(tar, HEAD_SIZE), 0, HEAD_SIZE);
    if (is_program_or_library(head))
        copy_without_gpu_code(tar, spool, entry->size);
    else
        copy(tar, spool, length_to_keep(head, entry));

    entry->has_extent = true;
    entry->extent =
        (struct file_extent){.fd = spool_descriptor(spool), .offset = start, .size = spool->size - start};
    if (spool->failure)
        tar_fail(tar, "%s", spool->failure);
}
