#include "stack/libraries/version_marks.h"

#include "base/quantity.h"
#include "nvidia/statuses.h"
#include "stack/elf/elf_symbols.h"

#include <elf.h>

static struct found_version found(struct version number, const char *source)
{
    return (struct found_version){.number = number, .source = number.count ? source : NULL};
}

/* The text after each MARKER in the constants, until one starts with a version of at least PARTS parts. */
static const char *find_marked_text(const struct elf *elf, uint64_t limit, const char *marker, char separator,
                                    size_t parts)
{
    enum { LONGEST = 64 };
    struct reader constants = reader_slice(elf_section(elf, ".rodata"), 0, limit);
    for (uint64_t at = 0; elf_scan(constants, &at, marker, strlen(marker));) {
        struct reader rest = reader_slice(constants, at, LONGEST);
        const char *text = text_slice((const char *)rest.data, rest.size);
        struct version version;
        version_scan(text, separator, &version);
        if (version.count >= parts)
            return text;
    }
    return NULL;
}

/* Instruction bytes mean something on x86-64 only. */
static struct reader code_at(const struct elf *elf, uint64_t address, uint64_t size)
{
    return elf->machine == EM_X86_64 ? reader_slice(elf_at(elf, address), 0, size) : (struct reader){0};
}

static struct reader function_code(const struct elf *elf, const char *name)
{
    struct elf_symbol symbol;
    return elf_export(elf, name, &symbol) ? code_at(elf, symbol.address, symbol.size) : (struct reader){0};
}

/* The first 32-bit operand after OPCODE that DECODE takes for a version. */
static struct version find_operand(struct reader code, const char *opcode, struct version (*decode)(uint32_t))
{
    for (uint64_t at = 0; reader_find(code, &at, opcode, strlen(opcode));) {
        struct version version = decode(reader_u32(&code, at));
        if (version.count)
            return version;
    }
    return (struct version){0};
}

static struct version decode_cuda(uint32_t value)
{
    bool plausible = value >= 9000 && value < 30000 && value % 10 == 0 && value % 1000 < 200;
    return plausible ? VERSION(value / 1000, value % 1000 / 10) : (struct version){0};
}

static struct version decode_cublas(uint32_t value)
{
    if (value >= 10000 && value < 12000)
        return VERSION(value / 1000, value % 1000 / 100, value % 100);
    return value >= 110000 && value < 300000 ? VERSION(value / 10000, value % 10000 / 100, value % 100)
                                             : (struct version){0};
}

static struct version decode_packed_cudnn(uint32_t value)
{
    return value >> 16 >= 8 && value >> 16 < 16 ? VERSION(value >> 16, value >> 8 & 0xff, value & 0xff)
                                                : (struct version){0};
}

static struct version decode_cudnn_9(uint32_t value)
{
    return value >= 90000 && value < 99999 ? VERSION(9, value % 10000 / 100, value % 100)
                                           : (struct version){0};
}

/* cudaRuntimeGetVersion calls a function that starts by storing the version: movl $N, (%rdi). */
static struct found_version cudart_version(const struct elf *elf)
{
    enum { CALLEE_BYTES = 15 };
    struct elf_symbol function = {0};
    elf_export(elf, "cudaRuntimeGetVersion", &function);
    struct reader code = code_at(elf, function.address, function.size);
    struct version version = find_operand(reader_slice(code, 0, CALLEE_BYTES), "\xc7\x07", decode_cuda);
    for (uint64_t at = 0; !version.count && reader_find(code, &at, "\xe8", 1);) {
        uint64_t callee = function.address + at + 4 + (uint64_t)(int64_t)(int32_t)reader_u32(&code, at);
        version = find_operand(code_at(elf, callee, CALLEE_BYTES), "\xc7\x07", decode_cuda);
    }
    return found(version, "contents: cudaRuntimeGetVersion");
}

/* With no symbol to start from, that function is known by its whole shape. */
static struct version static_cudart_version(const struct elf *elf)
{
    static const char test_and_store[] = "\x48\x85\xff\x74\x0b\xc7\x07", return_zero[] = "\x31\xc0\xc3";
    struct reader code = elf->machine == EM_X86_64 ? elf_section(elf, ".text") : (struct reader){0};
    for (uint64_t at = 0; elf_scan(code, &at, test_and_store, strlen(test_and_store));) {
        struct version version = decode_cuda(reader_u32(&code, at));
        const uint8_t *after = reader_at(&code, at + 4, strlen(return_zero));
        if (version.count && after && memcmp(after, return_zero, strlen(return_zero)) == 0)
            return version;
    }
    return (struct version){0};
}

static struct found_version cudnn_string_version(const struct elf *elf, uint64_t limit)
{
    struct version version;
    const char *text = find_marked_text(elf, limit, "cudnn_version_", '_', 3);
    version_scan(text ? text : "", '_', &version);
    struct found_version result = found(version_cut(version, 3), "contents: version string");
    result.built_with_cuda = find_operand(function_code(elf, "cudnnGetCudartVersion"), "\xb8", decode_cuda);
    return result;
}

static struct version cudnn_object_version(const struct elf *elf)
{
    static const char *const objects[] = {"cudnn_graph_version", "cudnn_ops_infer_version",
                                          "cudnn_ops_train_version", "cudnn_cnn_infer_version",
                                          "cudnn_adv_infer_version"};
    struct elf_symbol symbol;
    array_each (name, objects) {
        if (elf_export(elf, *name, &symbol)) {
            struct reader data = elf_at(elf, symbol.address);
            return decode_packed_cudnn(reader_u32(&data, 0));
        }
    }
    return (struct version){0};
}

/* Just before its exported check, a part compares another part's version with its own: cmpl $N, (%rax). */
static struct version cudnn_check_version(const struct elf *elf)
{
    enum { BYTES_BEFORE = 128 };
    static const char *const checks[] = {"cudnnCnnVersionCheck", "cudnnCnnTrainVersionCheck",
                                         "cudnnAdvTrainVersionCheck"};
    struct elf_symbol symbol;
    array_each (name, checks)
        if (elf_export(elf, *name, &symbol))
            return find_operand(code_at(elf, symbol.address - BYTES_BEFORE, BYTES_BEFORE + symbol.size),
                                "\x81\x38", decode_packed_cudnn);
    return (struct version){0};
}

/* An engine compares its argument with its version, beside loading the status for a mismatch. */
static struct version cudnn_engine_version(const struct elf *elf)
{
    static const uint32_t mismatch = CUDNN_9_VERSION_MISMATCH;
    enum { BEFORE = 11, AROUND = 21, MOVE_TO_EAX = 0xb8 };
    struct reader code =
        elf->machine == EM_X86_64 ? reader_slice(elf_section(elf, ".text"), 0, 2 * MIB) : (struct reader){0};
    struct version version = {0};
    for (uint64_t at = BEFORE; !version.count && elf_scan(code, &at, &mismatch, sizeof mismatch);)
        if (reader_u8(&code, at - sizeof mismatch - 1) == MOVE_TO_EAX)
            version = find_operand(reader_slice(code, at - BEFORE, AROUND), "\x81\xff", decode_cudnn_9);
    return version;
}

static struct found_version cudnn_version(const struct elf *elf, const char *stem)
{
    if (text_starts_with(stem, "cudnn_engines") || text_equal(stem, "cudnn_heuristic"))
        return found(cudnn_engine_version(elf), "contents: version check");
    struct found_version result = {0};
    if (text_is_one_of(stem, "cudnn cudnn_graph cudnn_ops_infer"))
        result = cudnn_string_version(elf, 4 * MIB);
    if (!result.source)
        result = found(cudnn_object_version(elf), "contents: version object");
    return result.source ? result : found(cudnn_check_version(elf), "contents: version check");
}

static struct found_version nccl_version(const struct elf *elf, uint64_t limit)
{
    const char *text = find_marked_text(elf, limit, "NCCL version ", '.', 3);
    struct found_version result = found(version_of(text), "contents: version string");
    result.built_with_cuda =
        version_of(strchr(text ? text : "", '+') ? text_after(text, "+cuda") : text_after(text, "CUDA "));
    return result;
}

static struct found_version compiler_version(const struct elf *elf)
{
    const char *text = find_marked_text(elf, 16 * MIB, "Cuda compilation tools, release ", '.', 2);
    struct version full = version_of(text_after(text, ", V"));
    return found(full.count ? full : version_of(text), "contents: version string");
}

struct found_version version_from_contents(const struct elf *elf, const char *stem)
{
    if (text_equal(stem, "cudart"))
        return cudart_version(elf);
    if (text_starts_with(stem, "cudnn"))
        return cudnn_version(elf, stem);
    if (text_equal(stem, "nccl"))
        return nccl_version(elf, 4 * MIB);
    if (text_equal(stem, "cublasLt"))
        return found(find_operand(function_code(elf, "cublasLtGetVersion"), "\xb8", decode_cublas),
                     "contents: cublasLtGetVersion");
    if (text_is_one_of(stem, "nvrtc nvJitLink"))
        return compiler_version(elf);
    return (struct found_version){0};
}

struct found_version version_of_static_copy(const struct elf *elf, const char *stem)
{
    struct found_version result = {0};
    bool is_there;
    if (text_equal(stem, "cudart")) {
        is_there = elf_mentions(elf, "cudaErrorInsufficientDriver");
        if (is_there)
            result.number = static_cudart_version(elf);
    } else {
        result = text_equal(stem, "nccl") ? nccl_version(elf, 32 * MIB) : cudnn_string_version(elf, 32 * MIB);
        is_there = result.source;
    }
    result.source = is_there ? "contents: statically linked" : NULL;
    return result;
}

const char *driver_version_mark(const struct elf *elf)
{
    const char *text = find_marked_text(elf, 2 * MIB, "Version ", '.', 2);
    const char *end = text ? strstr(text, ". Copyright") : NULL;
    return end ? text_slice(text, (size_t)(end - text)) : NULL;
}
