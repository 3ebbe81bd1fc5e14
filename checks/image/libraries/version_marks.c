/* Versions in the contents of NVIDIA's binaries. Some hold a string, such as "NCCL version 2.21.5+cuda12.4".
 * Others hold only a number in their code: cudaRuntimeGetVersion has the bytes c7 07 08 2f 00 00, which store
 * 12040, and that is 12.4. None of this is a documented format, so every reader checks its result's range and
 * answers "unknown" rather than guess. */
#include "image/libraries/versions.h"

#include "base/quantity.h"
#include "known/statuses.h"

#include <elf.h>
#include <sys/param.h>

/* x86-64 opcodes, each followed by a 32-bit operand. */
static const char load_eax[] = "\xb8";                               /* mov $N, %eax */
static const char store_at_rdi[] = "\xc7\x07";                       /* movl $N, (%rdi) */
static const char compare_at_rax[] = "\x81\x38";                     /* cmpl $N, (%rax) */
static const char compare_edi[] = "\x81\xff";                        /* cmp $N, %edi */
static const char call_relative[] = "\xe8";                          /* call N */
static const char test_and_store[] = "\x48\x85\xff\x74\x0b\xc7\x07"; /* if (%rdi) movl $N, (%rdi) */
enum { OPERAND_SIZE = 4 };

/* The functions and objects that hold a version, in them or just before them. */
#define CUDNN_OBJECTS                                                                                       \
    "cudnn_graph_version", "cudnn_ops_infer_version", "cudnn_ops_train_version", "cudnn_cnn_infer_version", \
        "cudnn_adv_infer_version"
#define CUDNN_CHECKS "cudnnCnnVersionCheck", "cudnnCnnTrainVersionCheck", "cudnnAdvTrainVersionCheck"
static const char cudnn_runtime_function[] = "cudnnGetCudartVersion";
static const char cublas_lt_function[] = "cublasLtGetVersion";
static const char cudart_function[] = "cudaRuntimeGetVersion";
enum { BYTES_BEFORE_A_CHECK = 128, ENGINE_CODE_SEARCHED = 2 * MIB };

static const struct version no_version = {0};

static struct found_version found(struct version number, const char *source)
{
    if (!number.count)
        return (struct found_version){0};
    return (struct found_version){.number = number, .source = source};
}

/* A version that is written as text after MARKER. */
struct text_mark {
    const char *marker;
    char separator;
    size_t min_parts;
};

static const struct text_mark cudnn_mark = {.marker = "cudnn_version_", .separator = '_', .min_parts = 3};
static const struct text_mark nccl_mark = {.marker = "NCCL version ", .separator = '.', .min_parts = 3};
static const struct text_mark compiler_mark = {
    .marker = "Cuda compilation tools, release ", .separator = '.', .min_parts = 2};
static const struct text_mark driver_mark = {.marker = "Version ", .separator = '.', .min_parts = 2};

/* The text from the version on, or "". Only the first LIMIT bytes of the constants are searched. */
static const char *find_marked_text(const struct elf *elf, const struct text_mark *mark, uint64_t limit)
{
    enum { MAX_LENGTH = 64 };
    struct reader constants = elf_constants(elf, limit);

    for (uint64_t at = 0; elf_scan(constants, &at, mark->marker, strlen(mark->marker));) {
        struct reader rest = reader_slice(constants, at, MAX_LENGTH);
        const char *text = text_slice((const char *)rest.data, rest.size);
        struct version version;

        (void)version_scan(text, mark->separator, &version);
        if (version.count >= mark->min_parts)
            return text;
    }
    return "";
}

/* Instruction bytes mean something on x86-64 only. */
static struct reader as_code(const struct elf *elf, struct reader bytes, uint64_t limit)
{
    if (elf->machine != EM_X86_64)
        return (struct reader){0};
    return reader_slice(bytes, 0, limit);
}

static struct reader code_at(const struct elf *elf, uint64_t address, uint64_t size)
{
    return as_code(elf, elf_at(elf, address), size);
}

static struct reader function_code(const struct elf *elf, const char *name)
{
    struct elf_symbol symbol;

    if (!elf_export(elf, name, &symbol))
        return (struct reader){0};
    return code_at(elf, symbol.address, symbol.size);
}

/* Each decoder gives no version for a number that cannot be one. */
typedef struct version decoder(uint32_t value);

/* The first operand of OPCODE that DECODE takes for a version. */
static struct version find_operand(struct reader code, const char *opcode, decoder *decode)
{
    for (uint64_t at = 0; reader_find(code, &at, opcode, strlen(opcode));) {
        struct version version = decode(reader_u32(&code, at));
        if (version.count)
            return version;
    }
    return no_version;
}

/* 12040 is 12.4. */
static struct version decode_cuda(uint32_t value)
{
    if (value < 9000 || value >= 30000 || value % 10 != 0 || value % 1000 >= 200)
        return no_version;
    return cuda_version_of(value);
}

/* 11402 is 11.4.2, and 120405 is 12.4.5. */
static struct version decode_cublas(uint32_t value)
{
    if (value >= 10000 && value < 12000)
        return VERSION(value / 1000, value % 1000 / 100, value % 100);
    if (value >= 110000 && value < 300000)
        return VERSION(value / 10000, value % 10000 / 100, value % 100);
    return no_version;
}

/* 0x080902 is 8.9.2. */
static struct version decode_packed_cudnn(uint32_t value)
{
    uint32_t major = value >> 16;

    if (major < 8 || major >= 16)
        return no_version;
    return VERSION(major, (uint8_t)(value >> 8), (uint8_t)value);
}

/* 91900 is 9.19.0. */
static struct version decode_cudnn_9(uint32_t value)
{
    if (value < 90000 || value >= 99999)
        return no_version;
    return VERSION(9, value % 10000 / 100, value % 100);
}

/* cudaRuntimeGetVersion stores the version at once, or calls a function that does. */
static struct found_version cudart_version(const struct elf *elf)
{
    enum { BYTES_TO_THE_STORE = 15 };
    struct elf_symbol function = {0};
    (void)elf_export(elf, cudart_function, &function);

    struct reader code = code_at(elf, function.address, function.size);
    struct version version =
        find_operand(reader_slice(code, 0, BYTES_TO_THE_STORE), store_at_rdi, decode_cuda);

    for (uint64_t at = 0; !version.count && reader_find(code, &at, call_relative, strlen(call_relative));) {
        int64_t distance = (int32_t)reader_u32(&code, at);
        uint64_t callee = function.address + at + OPERAND_SIZE + (uint64_t)distance;
        version = find_operand(code_at(elf, callee, BYTES_TO_THE_STORE), store_at_rdi, decode_cuda);
    }
    return found(version, "contents: cudaRuntimeGetVersion");
}

/* With no symbol to start from, that function is known by its whole shape. */
static struct version find_version_function(struct reader code)
{
    static const char return_zero[] = "\x31\xc0\xc3";

    for (uint64_t at = 0; elf_scan(code, &at, test_and_store, strlen(test_and_store));) {
        struct version version = decode_cuda(reader_u32(&code, at));
        if (version.count &&
            reader_starts_with(reader_slice(code, at + OPERAND_SIZE, UINT64_MAX), return_zero))
            return version;
    }
    return no_version;
}

/* The linker puts a static library after the code that uses it, which may be hundreds of megabytes. */
static struct version static_cudart_version(const struct elf *elf)
{
    struct reader code = as_code(elf, elf_section(elf, ".text"), UINT64_MAX);
    uint64_t tail = MIN(code.size, 4 * MIB);

    struct version version = find_version_function(reader_slice(code, code.size - tail, tail));
    if (!version.count && tail < code.size)
        version = find_version_function(code);
    return version;
}

static struct found_version cudnn_string_version(const struct elf *elf, uint64_t limit)
{
    struct version version;
    (void)version_scan(find_marked_text(elf, &cudnn_mark, limit), cudnn_mark.separator, &version);

    struct found_version result =
        found(version_cut(version, cudnn_mark.min_parts), "contents: version string");
    result.built_with_cuda = find_operand(function_code(elf, cudnn_runtime_function), load_eax, decode_cuda);
    return result;
}

static struct version cudnn_object_version(const struct elf *elf)
{
    static const char *const objects[] = {CUDNN_OBJECTS};

    array_each (name, objects) {
        struct elf_symbol symbol;
        if (!elf_export(elf, *name, &symbol))
            continue;

        struct reader data = elf_at(elf, symbol.address);
        return decode_packed_cudnn(reader_u32(&data, 0));
    }
    return no_version;
}

/* Just before its exported check, a part compares another part's version with its own. */
static struct version cudnn_check_version(const struct elf *elf)
{
    static const char *const checks[] = {CUDNN_CHECKS};

    array_each (name, checks) {
        struct elf_symbol symbol;
        if (!elf_export(elf, *name, &symbol))
            continue;

        struct reader code =
            code_at(elf, symbol.address - BYTES_BEFORE_A_CHECK, BYTES_BEFORE_A_CHECK + symbol.size);
        return find_operand(code, compare_at_rax, decode_packed_cudnn);
    }
    return no_version;
}

/* An engine compares its argument with its version, right beside loading the status for a mismatch. */
static struct version cudnn_engine_version(const struct elf *elf)
{
    enum { BYTES_BEFORE = 11, BYTES_AROUND = 21 };
    static const uint32_t mismatch = CUDNN_9_VERSION_MISMATCH;
    struct reader code = as_code(elf, elf_section(elf, ".text"), ENGINE_CODE_SEARCHED);

    for (uint64_t at = BYTES_BEFORE; elf_scan(code, &at, &mismatch, sizeof mismatch);) {
        struct reader instruction = reader_slice(code, at - OPERAND_SIZE - strlen(load_eax), UINT64_MAX);
        if (!reader_starts_with(instruction, load_eax))
            continue;

        struct reader around = reader_slice(code, at - BYTES_BEFORE, BYTES_AROUND);
        struct version version = find_operand(around, compare_edi, decode_cudnn_9);
        if (version.count)
            return version;
    }
    return no_version;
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
    if (!result.source)
        result = found(cudnn_check_version(elf), "contents: version check");
    return result;
}

/* The text is "2.21.5+cuda12.4", or "2.21.5 compiled with CUDA 12.4". */
static struct found_version nccl_version(const struct elf *elf, uint64_t limit)
{
    const char *text = find_marked_text(elf, &nccl_mark, limit);
    struct found_version result = found(version_of(text), "contents: version string");

    result.built_with_cuda = version_of(text_or(text_after(text, "+cuda"), text_after(text, "CUDA ")));
    return result;
}

/* The text is "12.4, V12.4.127". */
static struct found_version compiler_version(const struct elf *elf)
{
    const char *text = find_marked_text(elf, &compiler_mark, 16 * MIB);
    struct version version = version_of(text_after(text, ", V"));

    if (!version.count)
        version = version_of(text);
    return found(version, "contents: version string");
}

static struct found_version cublas_lt_version(const struct elf *elf)
{
    struct reader code = function_code(elf, cublas_lt_function);
    return found(find_operand(code, load_eax, decode_cublas), "contents: cublasLtGetVersion");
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
        return cublas_lt_version(elf);
    if (text_is_one_of(stem, "nvrtc nvJitLink ptxas"))
        return compiler_version(elf);
    return (struct found_version){0};
}

struct found_version version_of_static_copy(const struct elf *elf, const char *stem)
{
    static const char source[] = "contents: statically linked";

    if (text_equal(stem, "cudart")) {
        if (!elf_mentions(elf, "cudaErrorInsufficientDriver"))
            return (struct found_version){0};
        return (struct found_version){.number = static_cudart_version(elf), .source = source};
    }

    struct found_version result;
    if (text_equal(stem, "nccl"))
        result = nccl_version(elf, 32 * MIB);
    else
        result = cudnn_string_version(elf, 32 * MIB);

    if (result.source)
        result.source = source;
    return result;
}

const char *driver_version_mark(const struct elf *elf)
{
    const char *text = find_marked_text(elf, &driver_mark, 2 * MIB);
    const char *end = strstr(text, ". Copyright");

    if (!end)
        return NULL;
    return text_slice(text, (size_t)(end - text));
}

static void add_range(elf_range_vec *ranges, const struct elf *elf, struct reader bytes, uint64_t limit)
{
    if (bytes.size)
        vec_push(ranges, (struct elf_range){.offset = (uint64_t)(bytes.data - elf->bytes.data),
                                            .size = MIN(bytes.size, limit)});
}

elf_range_vec version_marks_ranges(const struct elf *elf)
{
    static const char *const names[] = {CUDNN_OBJECTS, CUDNN_CHECKS, cudnn_runtime_function,
                                        cublas_lt_function};
    elf_range_vec ranges = {0};

    array_each (name, names) {
        struct elf_symbol symbol;
        if (!elf_export(elf, *name, &symbol))
            continue;

        add_range(&ranges, elf, elf_at(elf, symbol.address - BYTES_BEFORE_A_CHECK), BYTES_BEFORE_A_CHECK);
        add_range(&ranges, elf, elf_at(elf, symbol.address), MAX(symbol.size, OPERAND_SIZE));
    }

    if (text_starts_with(elf->soname, "libcudnn"))
        add_range(&ranges, elf, elf_section(elf, ".text"), ENGINE_CODE_SEARCHED);
    if (elf_export(elf, cudart_function, NULL))
        add_range(&ranges, elf, elf_section(elf, ".text"), UINT64_MAX);
    return ranges;
}

bool version_marks_in_code(struct reader code)
{
    uint64_t at = 0;
    return reader_find(code, &at, test_and_store, strlen(test_and_store));
}
