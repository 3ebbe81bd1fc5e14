#include "stack/workload_kinds.h"

#include "base/path.h"
#include "stack/elf/elf_symbols.h"
#include "stack/frameworks/jit_tools.h"
#include "stack/frameworks/pytorch.h"
#include "stack/libraries/nearby.h"
#include "stack/python/packages.h"

static struct workload *new_workload(struct collector *collector, const char *name, const char *path)
{
    struct workload *workload = arena_new(struct workload);
    workload->name = name;
    workload->path = path;
    workload->is_named = strings_contain(&collector->request->workloads, name);
    workload->is_absent = !path;
    return workload;
}

static struct process *start_host(struct collector *collector, struct workload *workload, const char *program)
{
    struct error error;
    struct process *process = process_start(collector->image, collector->environment, program, &error);
    if (!process)
        workload->why_unchecked = error.message;
    return process;
}

static void record(struct collector *collector, struct workload *workload, struct process *process,
                   struct checkpoint since, struct cudnn_caller caller)
{
    caller.graph_only =
        text_equal(environment_get(collector->environment, "CUDNN_LIB_CONFIG"), "GRAPH_JIT_ONLY");
    workload_record(workload, process, since, caller);
    nearby_explain_missing(workload, collector->stack.python);
}

static bool holds_library(const struct process *process, const struct nvidia_library *kind)
{
    vec_each (object, &process->objects)
        if (nvidia_library_of((*object)->elf->soname) == kind)
            return true;
    vec_each (problem, &process->problems)
        if (nvidia_library_of(problem->name) == kind)
            return true;
    return false;
}

/* A library that the manifest pins and that OWNER does not link may be one that it opens by name. */
static void open_pinned_libraries(struct collector *collector, struct process *process,
                                  const struct object *owner)
{
    vec_each (name, &collector->request->libraries) {
        const struct nvidia_library *kind = nvidia_library_named(*name);
        const char *soname =
            holds_library(process, kind) ? NULL : nearby_newest_soname(process, owner, kind->stem);
        if (soname && elf_mentions(owner->elf, text_format("lib%s.so", kind->stem)))
            process_open(process, owner, soname, 0);
    }
}

struct workload *program_workload(struct collector *collector, const char *name, const char *path)
{
    struct workload *workload = new_workload(collector, name, path);
    struct process *process = start_host(collector, workload, path);
    if (!workload->is_named && (!process || !process_uses_cuda(process)))
        return NULL;
    if (process) {
        open_pinned_libraries(collector, process, process->program);
        record(collector, workload, process, (struct checkpoint){0}, (struct cudnn_caller){0});
    }
    return workload;
}

struct workload *bare_workload(struct collector *collector)
{
    const struct command *command = collector->request->command;
    const char *host = command->python && collector->stack.python ? collector->stack.python->path
                       : command->indirect_through                ? NULL
                                                                  : command->program;
    struct workload *workload = new_workload(collector, "system", host ? host : "");
    workload->is_bare = true;
    struct process *process = start_host(collector, workload, host);
    if (!process)
        return workload;
    string_vec names = text_words("cuda cudnn nccl", " ");
    vec_each (name, &collector->request->libraries)
        strings_add_once(&names, *name);
    vec_each (name, &names) {
        const char *soname = nearby_newest_soname(process, NULL, nvidia_library_named(*name)->stem);
        if (soname)
            process_open(process, NULL, soname, 0);
    }
    record(collector, workload, process, (struct checkpoint){0}, (struct cudnn_caller){0});
    return workload;
}

struct workload *find_workload(const struct collector *collector, const char *name)
{
    vec_each (workload, &collector->stack.workloads)
        if (text_equal((*workload)->name, name))
            return *workload;
    return NULL;
}

struct workload *framework_workload(struct collector *collector, const struct framework *framework)
{
    const struct python *python = collector->stack.python;
    const char *package = python_find_import(collector->image, python, framework->name);
    if (!package || !file_glob_first(&collector->image->root, package, framework->marker))
        return NULL;
    struct workload *workload = new_workload(collector, framework->name, package);
    struct import import = {collector->image, collector->environment, python, NULL, workload, {0}};
    workload->framework = framework;
    framework->read_build(&import);
    if (workload->build.is_cpu_only || !(import.process = start_host(collector, workload, python->path)))
        return workload;
    framework_load(&import);
    import.cudnn_caller.opens_cnn_infer = pytorch_cnn_infer_opener(import.process);
    record(collector, workload, import.process, (struct checkpoint){0}, import.cudnn_caller);
    workload->missing_tools = jit_tools_missing(&import);
    return workload;
}

static bool needs_pytorch(struct image *image, const string_vec *modules)
{
    vec_each (module, modules) {
        const struct binary *binary = image_binary(image, *module);
        for (size_t i = 0; binary && i < binary->elf->needed.count; i++)
            if (text_starts_with(binary->elf->needed.items[i], "libtorch") ||
                text_starts_with(binary->elf->needed.items[i], "libc10"))
                return true;
    }
    return false;
}

/* The workload after which MODULES are loaded, or NULL. */
static const struct workload *pytorch_beneath(struct collector *collector)
{
    const struct framework *pytorch = framework_named("torch");
    struct workload *workload = find_workload(collector, pytorch->name);
    if (!workload && collector->stack.python && (workload = framework_workload(collector, pytorch)))
        vec_push(&collector->stack.workloads, workload);
    return workload;
}

/* Those that load go first, since the package's own order is unknown. */
static void open_files(struct process *process, const struct package *package)
{
    string_vec loaded = {0}, failed = {0}, dispensable = {0};
    vec_each (file, &package->files) {
        bool is_only_tried = package_may_do_without(package, *file, &package->files);
        if (is_only_tried ? process_try(process, NULL, *file, OPEN_NOW)
                          : process_open(process, NULL, *file, OPEN_OR_UNDO))
            vec_push(&loaded, *file);
        else
            vec_push(&failed, *file);
    }
    vec_each (file, &failed) {
        if (package_may_do_without(package, *file, &loaded))
            vec_push(&dispensable, *file);
        else
            process_open(process, NULL, *file, 0);
    }
    vec_each (file, &dispensable)
        process_open_optional(process, NULL, *file,
                              "others beside it load, so the package may do without it; name the file in "
                              "`workload:` to enforce it");
}

static void load_package(struct collector *collector, struct workload *workload,
                         const struct package *package, const char *host, bool after_pytorch)
{
    const struct workload *beneath = after_pytorch ? pytorch_beneath(collector) : NULL;
    workload->loaded_after = beneath;
    if (beneath && (!beneath->process || !process_loaded(beneath->process, "libtorch_python.so")))
        return; /* PyTorch's own finding is the cause. */
    struct process *process = beneath ? beneath->process : start_host(collector, workload, host);
    if (!process)
        return;
    struct checkpoint since = beneath ? process_checkpoint(process) : (struct checkpoint){0};
    process->wheel_path = (struct search_path){.entries = package->preloaded_from};
    open_files(process, package);
    vec_each (file, &package->files) {
        const struct object *object = process_loaded(process, *file);
        if (object && !beneath)
            open_pinned_libraries(collector, process, object);
    }
    record(collector, workload, process, since, (struct cudnn_caller){0});
    process->wheel_path = (struct search_path){0};
    if (beneath)
        process_rewind(process, since);
}

static string_vec extension_modules(struct collector *collector, const struct extension *extension,
                                    const char *package)
{
    const char *pattern = extension->modules, *rest = text_after(pattern, "{cuda}");
    const struct workload *pytorch = rest ? pytorch_beneath(collector) : NULL;
    if (pytorch)
        pattern = text_format("%s%u%u%s", text_until(pattern, "{"), pytorch->build.cuda.part[0],
                              pytorch->build.cuda.part[1], rest);
    string_vec modules = file_glob(&collector->image->root, package, pattern);
    vec_each (module, &modules)
        *module = path_join(image_directory(collector->image, path_directory(*module)), path_name(*module));
    return modules;
}

static const struct extension *extension_named(const char *name)
{
    size_t count;
    const struct extension *extensions = extensions_all(&count);
    for (size_t i = 0; i < count; i++)
        if (text_equal(extensions[i].name, name))
            return &extensions[i];
    return NULL;
}

struct workload *package_workload(struct collector *collector, const char *name)
{
    const struct python *python = collector->stack.python;
    const struct framework *framework = framework_named(name);
    struct workload *workload = python && framework ? framework_workload(collector, framework) : NULL;
    if (workload)
        return workload;
    workload =
        new_workload(collector, name, python ? python_find_import(collector->image, python, name) : NULL);
    if (!workload->path)
        return workload;
    const struct extension *extension = extension_named(name);
    struct package package =
        extension ? (struct package){.path = workload->path,
                                     .files = extension_modules(collector, extension, workload->path),
                                     .has_modules = true}
                  : package_describe(collector->image, python, workload->path);
    if (package.files.count)
        load_package(collector, workload, &package, python->path,
                     extension || needs_pytorch(collector->image, &package.files));
    else if (extension)
        workload->why_unchecked =
            text_format("%s has no %s for this PyTorch", workload->path, extension->modules);
    return workload;
}

struct workload *file_workload(struct collector *collector, const char *path)
{
    const struct command *command = collector->request->command;
    const struct python *python = collector->stack.python;
    const struct binary *binary = image_binary(collector->image, path);
    if (binary && binary->elf->state == ELF_USABLE && binary->elf->is_program)
        return program_workload(collector, path, path);
    struct workload *workload = new_workload(collector, path, binary ? path : NULL);
    struct package alone = {0};
    vec_push(&alone.files, path);
    bool in_python = python && binary && (!command->program || elf_imports_prefix(binary->elf, "Py"));
    if (binary)
        load_package(collector, workload, &alone, in_python ? python->path : command->program,
                     in_python && needs_pytorch(collector->image, &alone.files));
    return workload;
}
