#include "stack/loader/glibc.h"

#include "base/path.h"

#include <elf.h>

static const char *const usual_loaders[] = {
#ifdef __aarch64__
    "/lib/ld-linux-aarch64.so.1",
    "/lib64/ld-linux-x86-64.so.2",
#else
    "/lib64/ld-linux-x86-64.so.2",
    "/lib/ld-linux-aarch64.so.1",
#endif
};

/* The loader keeps its directories as consecutive strings that start and end with a slash. */
static string_vec read_default_directories(struct reader constants)
{
    string_vec directories = {0};
    for (uint64_t at = 0; at < constants.size && !constants.bad;) {
        const char *text = reader_string(&constants, at);
        at += strlen(text) + 1;
        const char *start = directories.count ? text : strchr(text, '/');
        if (text_starts_with(start, "/") && text_ends_with(start, "/") && strstr(start, "/lib") &&
            !strchr(start, ' '))
            vec_push(&directories, path_directory(start));
        else if (directories.count)
            break;
    }
    return directories;
}

static const struct glibc *describe(const char *path, struct binary *binary)
{
    const struct elf *elf = binary->elf;
    struct glibc glibc = {.path = path, .binary = binary, .machine = elf->machine};
    glibc.default_directories = read_default_directories(elf_section(elf, ".rodata"));
    if (!glibc.default_directories.count)
        glibc.default_directories = text_words("/lib64 /usr/lib64", " ");
    const char *first = glibc.default_directories.items[0];
    glibc.lib_token = strstr(first, "/lib") + 1;
    glibc.has_hwcaps = elf_mentions(elf, "glibc-hwcaps");                             /* from 2.33 */
    glibc.has_legacy_hwcaps = !glibc.has_hwcaps || elf_mentions(elf, "Legacy HWCAP"); /* up to 2.36 */
    return arena_copy(&glibc, sizeof glibc);
}

const struct glibc *glibc_find(struct image *image, const char *path, struct error *error)
{
    for (size_t i = 0; !path && i < array_count(usual_loaders); i++)
        if (image_binary(image, usual_loaders[i]))
            path = usual_loaders[i];
    if (path ? strstr(path, "ld-musl") != NULL : file_glob_first(&image->root, "/lib", "ld-musl-*") != NULL) {
        error->message = "this image is built on musl, and NVIDIA's libraries need glibc";
        return NULL;
    }
    struct binary *binary = path ? image_binary(image, path) : NULL;
    if (!binary || binary->elf->state != ELF_USABLE) {
        error->message = text_format("this image has no glibc loader (%s), which NVIDIA's libraries need",
                                     path ? path : usual_loaders[0]);
        return NULL;
    }
    if (!map_get(&image->loaders, path))
        map_put(&image->loaders, path, (void *)describe(path, binary));
    return map_get(&image->loaders, path);
}

#ifdef __x86_64__
#include <cpuid.h>

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/* The x86-64 psABI level. It is asked only when it matters, because cpuid traps in a virtual machine. */
static int processor_level(bool *is_intel)
{
    unsigned a, b, c, d, basic = 0, structured = 0;
    *is_intel = __get_cpuid(0, &a, &b, &c, &d) && b == signature_INTEL_ebx;
    __get_cpuid(1, &a, &b, &basic, &d);
    __get_cpuid_count(7, 0, &a, &structured, &c, &d);
    if (!has_all(basic, bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B))
        return 1;
    if (!has_all(basic, bit_AVX | bit_FMA | bit_MOVBE | bit_F16C | bit_OSXSAVE) ||
        !has_all(structured, bit_AVX2 | bit_BMI | bit_BMI2))
        return 2;
    return has_all(structured, bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL) ? 4
                                                                                                        : 3;
}
#else
/* An x86-64 image judged from another machine: every host with a current GPU has level 3. */
static int processor_level(bool *is_intel)
{
    *is_intel = false;
    return 3;
}
#endif

const char *glibc_platform(const struct glibc *glibc)
{
    bool is_intel;
    if (glibc->machine != EM_X86_64)
        return "aarch64";
    return processor_level(&is_intel) >= 3 && is_intel ? "haswell" : "x86_64";
}

string_vec glibc_hwcaps(const struct glibc *glibc)
{
    string_vec names = {0};
    bool is_intel;
    if (glibc->has_hwcaps && glibc->machine == EM_X86_64)
        for (int level = processor_level(&is_intel); level >= 2; level--)
            vec_push(&names, text_format("x86-64-v%d", level));
    return names;
}

bool glibc_owns(const char *soname)
{
    return text_starts_with(soname, "ld-linux") ||
           text_is_one_of(soname, "libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1");
}
