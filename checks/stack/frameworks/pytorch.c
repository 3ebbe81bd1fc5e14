#include "stack/frameworks/pytorch.h"

#include "base/path.h"
#include "base/quantity.h"
#include "stack/python/wheels.h"

struct wheel_library {
    const char *folder, *pattern;
    bool is_required;
};

typedef VEC(struct wheel_library) wheel_library_vec;

struct preload_rules {
    wheel_library_vec after_failure, after_success;
    const char *success_needs; /* a path that must be mapped for the second list to load */
};

/* What the first line that starts with NAME assigns, without its quotes. */
static const char *assigned_text(const char *source, const char *name)
{
    const char *value = text_after(text_until(text_after(source, text_format("\n%s", name)), "\n"), "= ");
    return value && strchr("'\"", *value) && *value ? text_until(value + 1, "'\"") : NULL;
}

/* The build options, in a header where that is shipped, and otherwise as strings in libtorch_cpu. */
static struct version built_cudnn(const struct import *import)
{
    static const char key[] = "\0CUDNN_VERSION";
    const char *header =
        text_after(import_file_text(import, "include/caffe2/core/macros.h"), "{\"CUDNN_VERSION\", \"");
    if (header)
        return version_of(header);
    const struct binary *library =
        image_binary(import->image, path_join(import->workload->path, "lib/libtorch_cpu.so"));
    struct reader constants =
        library ? reader_slice(elf_section(library->elf, ".rodata"), 0, 32 * MIB) : (struct reader){0};
    uint64_t at = 0;
    return elf_scan(constants, &at, key, sizeof key) ? version_of(reader_string(&constants, at))
                                                     : (struct version){0};
}

void pytorch_read_build(struct import *import)
{
    struct build *build = &import->workload->build;
    const char *source = import_file_text(import, "version.py");
    source = text_format("\n%s", source ? source : "");
    build->release = assigned_text(source, "__version__");
    build->cuda = version_cut(version_of(assigned_text(source, "cuda")), 2);
    build->is_cpu_only = !build->cuda.count;
    if (build->is_cpu_only)
        return;
    build->cudnn = built_cudnn(import);
    build->skips_cudnn_check =
        text_equal(environment_get(import->environment, "PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK"), "1");
    build->requirements =
        wheels_nvidia_requirements(import->image, python_find_distribution(import->python, "torch"));
}

/* Every rule is written as two strings on one line: a wheel's folder, then a pattern such as lib*.so.*[0-9].
 */
static void read_rule(const char *line, bool after_success, struct preload_rules *rules)
{
    string_vec pieces = text_split(line, "'\"");
    if (pieces.count < 5 || !text_starts_with(pieces.items[3], "lib") || !strstr(pieces.items[3], ".so.*"))
        return;
    struct wheel_library library = {pieces.items[1], pieces.items[3], !strstr(line, "required=False")};
    vec_push(after_success ? &rules->after_success : &rules->after_failure, library);
}

static struct preload_rules read_rules(const char *source)
{
    struct preload_rules rules = {0};
    const char *start = text_after(source, "\ndef _preload_cuda"),
               *end = start ? strstr(start, "USE_RTLD_GLOBAL") : NULL;
    string_vec lines = text_words(end ? text_slice(start, (size_t)(end - start)) : start, "\n");
    bool after_success = false;
    vec_each (line, &lines) {
        if (strstr(*line, "not in _maps")) {
            rules.success_needs = text_until(text_after(*line, "\""), "\"");
            after_success = true;
        }
        after_success &= !strstr(*line, "except");
        read_rule(*line, after_success, &rules);
        bool all_optional = strstr(*line, "_preload_cuda_deps(required=False)");
        if (after_success && (all_optional || strstr(*line, "_preload_cuda_deps()"))) {
            vec_each (library, &rules.after_failure)
                vec_push(&rules.after_success, (struct wheel_library){library->folder, library->pattern,
                                                                      library->is_required && !all_optional});
        }
    }
    if (start && !rules.after_failure.count) { /* 1.13 */
        vec_push(&rules.after_failure, (struct wheel_library){"cublas", "libcublas.so.11", true});
        vec_push(&rules.after_failure, (struct wheel_library){"cudnn", "libcudnn.so.8", true});
    }
    return rules;
}

/* Returns false where Python would raise. */
static bool preload_each(struct import *import, const wheel_library_vec *libraries)
{
    vec_each (library, libraries) {
        const char *path = import_find_in_wheels(import, library->folder, library->pattern);
        if (path ? !process_open(import->process, NULL, path, OPEN_OR_UNDO) : library->is_required)
            return false;
    }
    return true;
}

static bool is_mapped(const struct process *process, const char *fragment)
{
    vec_each (object, &process->objects)
        if (fragment && strstr((*object)->file.path, fragment))
            return true;
    return false;
}

static bool failure_names_one_of(const struct problem *failure, const wheel_library_vec *libraries)
{
    vec_each (library, libraries) {
        const char *stem = text_until(library->pattern, ".");
        if (strstr(failure->name, stem) || (failure->kind != PROBLEM_MISSING && failure->requester &&
                                            strstr(failure->requester->file.path, stem)))
            return true;
    }
    return false;
}

void pytorch_preload(struct import *import)
{
    struct process *process = import->process;
    struct preload_rules rules = read_rules(import_file_text(import, "__init__.py"));
    const char *global_deps = path_join(import->workload->path, "lib/libtorch_global_deps.so");
    struct checkpoint start = process_checkpoint(process);
    process_open(process, NULL, global_deps, OPEN_GLOBAL);
    const struct problem *failure = process_failure_since(process, start);
    if (!failure && is_mapped(process, rules.success_needs))
        preload_each(import, &rules.after_success);
    if (!failure || !failure_names_one_of(failure, &rules.after_failure))
        return;
    process_rewind(process, start);
    if (!preload_each(import, &rules.after_failure))
        process_rewind(process, start);
    process_open(process, NULL, global_deps, OPEN_GLOBAL);
}

const struct object *pytorch_cnn_infer_opener(const struct process *process)
{
    const struct object *library = process_loaded(process, "libtorch_cuda.so");
    return library && process_loaded(process, "libcudnn.so.8") &&
                   elf_mentions(library->elf, "libcudnn_cnn_infer.so.8")
               ? library
               : NULL;
}
