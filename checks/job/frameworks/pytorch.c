/* PyTorch links all of NVIDIA's libraries, so its import loads them. Its _load_global_deps() first opens some
 * of the wheels' copies. Which ones differs by release, so that is read from torch/__init__.py. */
#include "job/frameworks/frameworks.h"

#include "base/path.h"
#include "base/quantity.h"

struct wheel_library {
    const char *folder;
    const char *pattern;
    bool is_required;
};

typedef VEC(struct wheel_library) wheel_library_vec;

/* The wheels' libraries that it opens, by whether libtorch_global_deps.so loaded without them. */
struct preload_rules {
    wheel_library_vec after_failure;
    wheel_library_vec after_success;
    const char *success_needs; /* a path that must be mapped for the second list to load */
};

/* Every rule is two strings on one line: a wheel's folder, then a pattern such as lib*.so.*[0-9]. */
static void read_rule(const char *line, wheel_library_vec *libraries)
{
    enum { FOLDER = 1, PATTERN = 3, MIN_PIECES = 5 };
    string_vec pieces = text_split(line, "'\"");
    if (pieces.count < MIN_PIECES)
        return;

    struct wheel_library library = {
        .folder = pieces.items[FOLDER],
        .pattern = pieces.items[PATTERN],
        .is_required = !strstr(line, "required=False"),
    };
    if (text_starts_with(library.pattern, "lib") && strstr(library.pattern, ".so.*"))
        vec_push(libraries, library);
}

/* After a success, the code may also ask for the whole list that it uses after a failure. */
static void read_line_after_success(const char *line, struct preload_rules *rules)
{
    bool all_are_optional = strstr(line, "_preload_cuda_deps(required=False)");

    read_rule(line, &rules->after_success);
    if (!all_are_optional && !strstr(line, "_preload_cuda_deps()"))
        return;

    vec_each (library, &rules->after_failure) {
        struct wheel_library copy = *library;
        copy.is_required = library->is_required && !all_are_optional;
        vec_push(&rules->after_success, copy);
    }
}

static struct preload_rules read_rules(const char *source)
{
    struct preload_rules rules = {0};
    const char *code = text_after(source, "\ndef _preload_cuda");
    if (!code)
        return rules;

    const char *end = strstr(code, "USE_RTLD_GLOBAL");
    if (end)
        code = text_slice(code, (size_t)(end - code));

    string_vec lines = text_words(code, "\n");
    bool is_after_success = false;
    vec_each (line, &lines) {
        if (strstr(*line, "not in _maps")) {
            rules.success_needs = text_until(text_after(*line, "\""), "\"");
            is_after_success = true;
        }
        if (strstr(*line, "except"))
            is_after_success = false;

        if (is_after_success)
            read_line_after_success(*line, &rules);
        else
            read_rule(*line, &rules.after_failure);
    }

    /* 1.13 has no table, and opens these two. */
    if (!rules.after_failure.count) {
        vec_push(
            &rules.after_failure,
            (struct wheel_library){.folder = "cublas", .pattern = "libcublas.so.11", .is_required = true});
        vec_push(&rules.after_failure,
                 (struct wheel_library){.folder = "cudnn", .pattern = "libcudnn.so.8", .is_required = true});
    }
    return rules;
}

/* Returns false where Python would raise. */
static bool preload_each(struct import *import, const wheel_library_vec *libraries)
{
    vec_each (library, libraries) {
        const char *path = import_find_in_wheels(import, library->folder, library->pattern);

        if (!path && library->is_required)
            return false;
        if (path && !process_open(import->process, NULL, path, OPEN_OR_UNDO))
            return false;
    }
    return true;
}

static bool is_mapped(const struct process *process, const char *fragment)
{
    vec_each (object, &process->objects)
        if (strstr((*object)->file.path, fragment))
            return true;
    return false;
}

/* PyTorch looks for these names in the loader's message, which names the requester unless a file is missing.
 */
static bool failure_names_one_of(const struct problem *failure, const wheel_library_vec *libraries)
{
    bool names_requester = failure->kind != PROBLEM_MISSING && failure->requester;

    vec_each (library, libraries) {
        const char *stem = text_until(library->pattern, ".");
        if (strstr(failure->name, stem) || (names_requester && strstr(failure->requester->file.path, stem)))
            return true;
    }
    return false;
}

static void load_global_dependencies(struct import *import)
{
    struct process *process = import->process;
    struct preload_rules rules = read_rules(import_file_text(import, "__init__.py"));
    const char *library = path_join(import->workload->path, "lib/libtorch_global_deps.so");
    struct checkpoint start = process_checkpoint(process);

    (void)process_open(process, NULL, library, OPEN_GLOBAL);
    const struct problem *failure = process_failure_since(process, start);
    if (!failure) {
        if (rules.success_needs && is_mapped(process, rules.success_needs))
            (void)preload_each(import, &rules.after_success);
        return;
    }
    if (!failure_names_one_of(failure, &rules.after_failure))
        return;

    process_rewind(process, start);
    if (!preload_each(import, &rules.after_failure))
        process_rewind(process, start);
    (void)process_open(process, NULL, library, OPEN_GLOBAL);
}

/* How it was built. */

/* The build options are in a header where that is shipped, and otherwise only in libtorch_cpu's strings. */
static struct version built_cudnn(const struct import *import)
{
    static const char key[] = "\0CUDNN_VERSION";
    const char *header = import_file_text(import, "include/caffe2/core/macros.h");
    const char *option = text_after(header, "{\"CUDNN_VERSION\", \"");
    if (option)
        return version_of(option);

    const struct elf *library = import_elf(import, "lib/libtorch_cpu.so");
    if (!library)
        return (struct version){0};

    /* The key lies megabytes in. A search for a few bytes that start with a rare one is ten times as fast. */
    static const char rare[] = "VERS";
    size_t read_of_key = 1 + strlen("CUDNN_") + strlen(rare);
    struct reader constants = elf_constants(library, 32 * MIB);

    for (uint64_t at = 0; elf_scan(constants, &at, rare, strlen(rare));) {
        struct reader rest = reader_slice(constants, at - read_of_key, UINT64_MAX);
        const uint8_t *found = reader_at(&rest, 0, sizeof key);
        if (found && memcmp(found, key, sizeof key) == 0)
            return version_of(reader_string(&rest, sizeof key));
    }
    return (struct version){0};
}

static void read_build(struct import *import)
{
    struct build *build = &import->workload->build;
    const char *source = text_format("\n%s", text_or(import_file_text(import, "version.py"), ""));

    import_read_record(import, "torch");
    build->release = assigned_text(source, "__version__");
    build->cuda = version_cut(version_of(assigned_text(source, "cuda")), 2);
    build->is_cpu_only = !build->cuda.count;
    if (build->is_cpu_only)
        return;

    build->cudnn = built_cudnn(import);
    build->skips_cudnn_check =
        text_equal(environment_get(import->environment, "PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK"), "1");
}

/* 2.0.1 to 2.3 open one part of cuDNN 8 themselves. */
static void load_at_first_use(struct import *import)
{
    const struct object *library = process_loaded(import->process, "libtorch_cuda.so");

    if (library && process_loaded(import->process, "libcudnn.so.8") &&
        elf_mentions(library->elf, "libcudnn_cnn_infer.so.8"))
        import->cudnn_caller.opens_cnn_infer = library;
}

const struct framework pytorch_framework = {
    .name = "torch",
    .title = "PyTorch",
    .marker = "version.py",
    .gpu_package = "torch",
    .module = "_C.*so",
    .read_build = read_build,
    .load_at_import = load_global_dependencies,
    .load_at_first_use = load_at_first_use,
    .find_missing_tools = jit_tools_for_triton,
    .own_libraries = "libtorch libc10",
};
