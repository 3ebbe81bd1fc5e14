#include "job/frameworks/workload.h"

#include "base/path.h"

#include <assert.h>

const struct library *workload_library(const struct workload *workload, const char *name)
{
    const struct library *first = NULL;

    /* Where the wheels of two CUDA majors are installed, both may load, and the framework calls its own. */
    vec_each (library, &workload->libraries) {
        if (!library->kind || !text_equal(library->name, name))
            continue;
        if (text_equal(library->soname, nvidia_library_soname(library->kind, workload->build.cuda.part[0])))
            return library;
        if (!first)
            first = library;
    }
    return first;
}

/* With no runtime, the other libraries tell which one they were built for. */
static struct version cuda_of_other_libraries(const struct workload *workload)
{
    const struct library *cudnn = workload_library(workload, "cudnn");
    const struct library *cublas = workload_library(workload, "cublas");
    const struct library *nccl = workload_library(workload, "nccl");

    if (cudnn)
        return cudnn->version.built_with_cuda;
    if (cublas)
        return version_cut(soname_version(cublas->soname), 1);
    if (nccl)
        return nccl->version.built_with_cuda;
    return (struct version){0};
}

struct version workload_cuda(const struct workload *workload)
{
    const struct library *runtime = workload_library(workload, "cuda");

    if (runtime && runtime->version.number.count > 1)
        return runtime->version.number;
    if (workload->build.cuda.count)
        return workload->build.cuda;
    if (runtime && runtime->version.number.count)
        return runtime->version.number;
    return cuda_of_other_libraries(workload);
}

bool process_uses_cuda(const struct process *process)
{
    vec_each (object, &process->objects) {
        if ((*object)->file.route == ROUTE_PRELOAD)
            continue;
        if (binary_has_device_code((*object)->file.binary))
            return true;

        vec_each (name, &(*object)->elf->needed)
            if (nvidia_library_of(path_name(*name)) || text_starts_with(*name, "libcuda.so"))
                return true;
    }
    return false;
}

static bool holds(const struct workload *workload, const struct object *object)
{
    return workload && map_get(&workload->objects_by_identity, object->file.binary->identity);
}

static void take_object(struct workload *workload, struct object *object)
{
    if (holds(workload, object) || holds(workload->loaded_after, object))
        return;

    map_put(&workload->objects_by_identity, object->file.binary->identity, object);
    vec_push(&workload->objects, object);
}

void workload_take_program(struct workload *workload)
{
    const struct process *process = workload->process;
    assert(process);

    for (size_t i = 0; i < process->started.problems; i++)
        vec_push(&workload->problems, process->problems.items[i]);
    for (size_t i = 0; i < process->started.objects; i++)
        take_object(workload, process->objects.items[i]);
}

void workload_take_loads(struct workload *workload, struct checkpoint since)
{
    const struct process *process = workload->process;
    assert(process);

    for (size_t i = since.problems; i < process->problems.count; i++)
        vec_push(&workload->problems, process->problems.items[i]);

    object_vec opened = process_opened_since(process, since);
    vec_each (object, &opened)
        take_object(workload, *object);
}

void workload_open_cudnn(struct workload *workload, struct cudnn_caller caller)
{
    struct checkpoint start = process_checkpoint(workload->process);

    workload->cudnn = cudnn_open_parts(workload->process, &workload->objects, caller);
    workload_take_loads(workload, start);
}

static string_vec shadowed_copies(struct process *process, const struct object *object, const char *soname)
{
    candidate_vec copies = search_all(process, object->requester, soname);
    string_vec identities = {0};
    string_vec paths = {0};

    vec_push(&identities, object->file.binary->identity);
    vec_each (copy, &copies) {
        if (strings_contain(&identities, copy->binary->identity))
            continue;

        vec_push(&identities, copy->binary->identity);
        vec_push(&paths, copy->path);
    }
    return paths;
}

/* These hold their version megabytes into the file, and only a pin or a report needs it. */
static bool has_deep_version(const struct library *library)
{
    return library->kind && text_is_one_of(library->name, "nvrtc nvJitLink");
}

static void read_version(const struct workload *workload, struct library *library)
{
    library->version =
        *library_version(workload->process->image, library->object->file.binary, library->path);
}

void workload_read_all_versions(struct workload *workload)
{
    vec_each (library, &workload->libraries)
        if (has_deep_version(library))
            read_version(workload, library);
}

static struct library describe(const struct workload *workload, const struct object *object)
{
    const char *soname = object_soname(object);
    struct library library = {
        .name = text_or(soname_stem(soname), soname),
        .soname = soname,
        .path = object->file.path,
        .found_by = candidate_route_text(&object->file),
        .kind = nvidia_library_of(soname),
        .object = object,
    };
    if (!library.kind)
        return library;

    /* A part of cuDNN keeps its own name. */
    if (text_equal(library.name, library.kind->stem))
        library.name = library.kind->name;
    if (!has_deep_version(&library))
        read_version(workload, &library);
    library.shadowed = shadowed_copies(workload->process, object, soname);
    return library;
}

/* The dispatcher is not a part: it runs whichever parts it finds, and reports their version. */
static void take_cudnn_version_from_parts(struct workload *workload)
{
    const struct library *core = workload_library(workload, "cudnn_graph");
    if (!core)
        core = workload_library(workload, "cudnn_ops_infer");
    if (!core)
        return;

    uint32_t major = soname_version(core->soname).part[0];
    vec_each (library, &workload->libraries)
        if (text_equal(library->name, "cudnn") && soname_version(library->soname).part[0] == major)
            library->version = core->version;
}

static void add_static_copy(struct workload *workload, const char *name)
{
    const struct nvidia_library *kind = nvidia_library_named(name);
    if (workload_library(workload, name))
        return;

    vec_each (holder, &workload->libraries) {
        if (holder->kind)
            continue;

        struct library copy = {
            .name = name,
            .soname = holder->soname,
            .path = holder->path,
            .found_by = "statically linked",
            .kind = kind,
            .object = holder->object,
            .version = version_of_static_copy(holder->object->elf, kind->stem),
            .is_static = true,
        };
        if (copy.version.source) {
            vec_push(&workload->libraries, copy);
            return;
        }
    }
}

static bool fails_to_load(const struct workload *workload)
{
    vec_each (problem, &workload->problems)
        if (!problem->at_first_call)
            return true;
    return false;
}

void workload_find_libraries(struct workload *workload)
{
    vec_each (object, &workload->objects) {
        const char *soname = object_soname(*object);
        if (library_comes_from_host(soname))
            continue;

        if (nvidia_library_of(soname) || binary_has_device_code((*object)->file.binary))
            vec_push(&workload->libraries, describe(workload, *object));
    }
    take_cudnn_version_from_parts(workload);

    /* Otherwise, what seems absent is the framework's, or is the very file that did not load. */
    if (workload->loaded_after || fails_to_load(workload))
        return;
    add_static_copy(workload, "cuda");
    add_static_copy(workload, "cudnn");
    add_static_copy(workload, "nccl");
}

/* The others keep code outside .nv_fatbin, or hold a few kernels for every architecture by design. */
static bool has_known_layout(const struct library *library)
{
    if (!library->kind)
        return !nvidia_also_ships(library->soname);
    return text_is_one_of(library->name, "cudnn cudnn_ops cudnn_cnn cudnn_ops_infer cudnn_ops_train "
                                         "cudnn_cnn_infer cudnn_cnn_train cublas nccl");
}

static bool code_is_wanted(const struct library *library, enum code_extent extent)
{
    bool is_listed =
        library->kind && !library->is_static && text_is_one_of(library->kind->name, "cudnn cublasLt");
    return library->code_is_judged || (is_listed && extent == CODE_OF_EVERY_LIBRARY);
}

void workload_read_device_code(struct workload *workload, enum code_extent extent)
{
    object_vec wanted = {0};

    vec_each (library, &workload->libraries) {
        library->code_is_judged =
            !library->is_static && !library->object->is_optional && has_known_layout(library);
        if (code_is_wanted(library, extent))
            vec_push(&wanted, (struct object *)library->object);
    }
    if (!wanted.count)
        return;

    device_code_read(workload->process->image, &wanted);
    vec_each (library, &workload->libraries)
        if (code_is_wanted(library, extent))
            library->code = library->object->file.binary->device_code;
}

/* A program built against cuDNN x.z runs on x.y when y >= z. */
bool workload_cudnn_is_too_old(const struct workload *workload)
{
    const struct library *cudnn = workload_library(workload, "cudnn");
    return cudnn && version_below(cudnn->version.number, version_cut(workload->build.cudnn, 2));
}

bool workload_is_sound(const struct workload *workload)
{
    vec_each (problem, &workload->problems)
        if (!problem->doubts.count && !problem->at_first_call)
            return false;
    return !workload->why_unchecked && !workload->cudnn.is_mixed && !workload_cudnn_is_too_old(workload);
}

void workload_leave_out(struct workload *workload, const char *why)
{
    if (workload->is_named)
        return;

    workload->is_in_stack = false;
    workload->is_pinned = false;
    doubt_add(&workload->doubts, DOUBT_OF_USE, NULL, why);
}
