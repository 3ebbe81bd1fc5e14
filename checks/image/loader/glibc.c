#include "image/loader/image.h"

#include "base/path.h"

#include <elf.h>

/* This machine's comes first. */
static const char *const usual_loaders[] = {
#ifdef __aarch64__
    "/lib/ld-linux-aarch64.so.1",
    "/lib64/ld-linux-x86-64.so.2",
#else
    "/lib64/ld-linux-x86-64.so.2",
    "/lib/ld-linux-aarch64.so.1",
#endif
};

static bool looks_like_library_directory(const char *text)
{
    return text_starts_with(text, "/") && text_ends_with(text, "/") && strstr(text, "/lib") &&
           !strchr(text, ' ');
}

/* The loader keeps its directories as consecutive strings that start and end with a slash. */
static string_vec read_default_directories(struct reader constants)
{
    string_vec directories = {0};

    for (uint64_t at = 0; at < constants.size && !constants.bad;) {
        const char *text = reader_string(&constants, at);
        at += strlen(text) + 1;

        /* The first may follow other data with no NUL between. */
        if (!directories.count)
            text = strchr(text, '/');

        if (looks_like_library_directory(text))
            vec_push(&directories, path_directory(text));
        else if (directories.count)
            break;
    }
    return directories;
}

struct processor {
    int level; /* of the x86-64 psABI, from 1 to 4 */
    bool is_intel;
};

#ifdef __x86_64__
#define HAS(feature) __builtin_cpu_supports(feature)

static int psabi_level(void)
{
    if (!HAS("ssse3") || !HAS("sse4.1") || !HAS("sse4.2") || !HAS("popcnt"))
        return 1;
    if (!HAS("avx2") || !HAS("fma") || !HAS("bmi") || !HAS("bmi2"))
        return 2;
    if (!HAS("avx512f") || !HAS("avx512bw") || !HAS("avx512cd") || !HAS("avx512dq") || !HAS("avx512vl"))
        return 3;
    return 4;
}

static struct processor ask_processor(void)
{
    return (struct processor){.level = psabi_level(), .is_intel = __builtin_cpu_is("intel")};
}
#else
/* For an x86-64 image that is judged from another machine: every host with a current GPU has level 3. */
static struct processor ask_processor(void)
{
    return (struct processor){.level = 3};
}
#endif

/* The glibc-hwcaps folders came with 2.33, and the legacy ones went with 2.37. */
static void describe_subdirectories(struct glibc *glibc, const struct elf *loader)
{
    struct processor processor = ask_processor();
    bool has_hwcaps = elf_mentions(loader, "glibc-hwcaps");
    string_vec legacy = text_words("tls/x86_64 tls x86_64", " ");

    glibc->platform = "x86_64";
    if (glibc->machine != EM_X86_64) {
        glibc->platform = "aarch64";
        legacy = text_words("tls/aarch64 tls aarch64", " ");
    } else if (processor.is_intel && processor.level >= 3) {
        glibc->platform = "haswell";
        legacy = text_words("tls/haswell tls/x86_64 tls haswell x86_64", " ");
    }

    if (has_hwcaps && glibc->machine == EM_X86_64)
        for (int level = processor.level; level >= 2; level--)
            vec_push(&glibc->hwcaps, text_format("x86-64-v%d", level));

    vec_each (name, &glibc->hwcaps)
        vec_push(&glibc->subdirectories, path_join("glibc-hwcaps", *name));
    if (!has_hwcaps || elf_mentions(loader, "Legacy HWCAP"))
        vec_append(&glibc->subdirectories, &legacy);
}

static struct glibc *describe(const char *path, struct binary *binary)
{
    const struct elf *elf = binary->elf;
    struct glibc glibc = {.path = path, .binary = binary, .machine = elf->machine};

    glibc.default_directories = read_default_directories(elf_section(elf, ".rodata"));
    if (!glibc.default_directories.count)
        glibc.default_directories = text_words("/lib64 /usr/lib64", " ");
    glibc.lib_token = strstr(glibc.default_directories.items[0], "/lib") + 1;
    describe_subdirectories(&glibc, elf);

    /* The tunable came with that change. Its name is in a table among the loader's data. */
    static const char tunable[] = "glibc.rtld.execstack";
    uint64_t at = 0;
    glibc.settles_stack_at_start = elf_scan(elf_section(elf, ".data.rel.ro"), &at, tunable, strlen(tunable));

    return arena_copy(&glibc, sizeof glibc);
}

static const char *find_usual_loader(struct image *image)
{
    array_each (path, usual_loaders)
        if (image_binary(image, *path))
            return *path;
    return NULL;
}

static bool is_musl(struct image *image, const char *loader)
{
    if (loader)
        return strstr(loader, "ld-musl") != NULL;
    return file_glob_first(&image->root, "/lib", "ld-musl-*") != NULL;
}

const struct glibc *glibc_find(struct image *image, const char *path, struct error *error)
{
    if (!path)
        path = find_usual_loader(image);
    if (is_musl(image, path)) {
        error->message = "this image is built on musl, and NVIDIA's libraries need glibc";
        return NULL;
    }

    path = text_or(path, usual_loaders[0]);
    struct binary *binary = image_binary(image, path);
    if (!binary || binary->elf->state != ELF_USABLE) {
        error->message =
            text_format("this image has no glibc loader (%s), which NVIDIA's libraries need", path);
        return NULL;
    }
    return describe(path, binary);
}

bool glibc_owns(const char *soname)
{
    return text_starts_with(soname, "ld-linux") ||
           text_is_one_of(soname, "libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1");
}
