#include "stack/libraries/workload.h"

#include "base/path.h"
#include "stack/libraries/library_version.h"
#include "stack/loader/search.h"

const struct library *workload_library(const struct workload *workload, const char *name)
{
    vec_each (library, &workload->libraries)
        if (library->kind && text_equal(library->name, name))
            return library;
    return NULL;
}

struct version workload_cuda(const struct workload *workload)
{
    const struct library *runtime = workload_library(workload, "cuda"),
                         *cudnn = workload_library(workload, "cudnn");
    if (runtime && runtime->version.number.count > 1)
        return runtime->version.number;
    if (workload->build.cuda.count)
        return workload->build.cuda;
    if (runtime && runtime->version.number.count)
        return runtime->version.number;
    const struct library *cublas = workload_library(workload, "cublas"),
                         *nccl = workload_library(workload, "nccl");
    return cudnn    ? cudnn->version.built_with_cuda
           : cublas ? version_cut(soname_version(cublas->soname), 1)
           : nccl   ? nccl->version.built_with_cuda
                    : (struct version){0};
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

static string_vec shadowed_copies(struct process *process, const struct object *object, const char *soname)
{
    string_vec paths = {0}, identities = {0};
    vec_push(&identities, object->file.binary->identity);
    candidate_vec copies = search_all(process, object->requester, soname);
    vec_each (copy, &copies) {
        if (!strings_contain(&identities, copy->binary->identity)) {
            vec_push(&identities, copy->binary->identity);
            vec_push(&paths, copy->path);
        }
    }
    return paths;
}

/* These hold their version megabytes into the file, and only a pin or a report needs it. */
static bool has_deep_version(const struct library *library)
{
    return library->kind && text_is_one_of(library->name, "nvrtc nvJitLink");
}

void workload_read_all_versions(struct workload *workload)
{
    vec_each (library, &workload->libraries)
        if (has_deep_version(library))
            library->version =
                *library_version(workload->process->image, library->object->file.binary, library->path);
}

static struct library describe(struct process *process, const struct object *object)
{
    struct library library = {
        .object = object, .path = object->file.path, .found_by = candidate_route_text(&object->file)};
    library.soname = library_soname(object->file.binary, library.path);
    library.kind = nvidia_library_of(library.soname);
    library.name = soname_stem(library.soname) ? soname_stem(library.soname) : library.soname;
    if (!library.kind)
        return library;
    if (text_equal(library.name, library.kind->stem))
        library.name = library.kind->name;
    if (!has_deep_version(&library))
        library.version = *library_version(process->image, object->file.binary, library.path);
    library.shadowed = shadowed_copies(process, object, library.soname);
    return library;
}

/* The dispatcher is not a part: it runs whichever parts it finds, and reports their version. */
static void take_cudnn_version_from_parts(struct workload *workload)
{
    const struct library *core = workload_library(workload, "cudnn_graph");
    core = core ? core : workload_library(workload, "cudnn_ops_infer");
    vec_each (library, &workload->libraries)
        if (core && text_equal(library->name, "cudnn") &&
            soname_version(library->soname).part[0] == soname_version(core->soname).part[0])
            library->version = core->version;
}

static void add_static_copy(struct workload *workload, const char *name)
{
    const struct nvidia_library *kind = nvidia_library_named(name);
    for (size_t i = 0; i < workload->libraries.count && !workload_library(workload, name); i++) {
        struct library host = workload->libraries.items[i];
        struct found_version version =
            host.kind ? (struct found_version){0} : version_of_static_copy(host.object->elf, kind->stem);
        if (version.source)
            vec_push(&workload->libraries, (struct library){.name = name,
                                                            .soname = host.soname,
                                                            .path = host.path,
                                                            .found_by = "statically linked",
                                                            .kind = kind,
                                                            .object = host.object,
                                                            .version = version,
                                                            .is_static = true});
    }
}

void workload_record(struct workload *workload, struct process *process, struct checkpoint since,
                     struct cudnn_caller caller)
{
    workload->process = process;
    if (!since.objects)
        workload->cudnn = cudnn_open_parts(process, caller);
    for (size_t i = since.problems; i < process->problems.count; i++)
        vec_push(&workload->problems, process->problems.items[i]);
    vec_each (object, &process->objects) {
        vec_push(&workload->objects, *object);
        const char *soname = library_soname((*object)->file.binary, (*object)->file.path);
        if ((*object)->index >= since.objects && !library_comes_from_host(soname) &&
            (nvidia_library_of(soname) || binary_has_device_code((*object)->file.binary)))
            vec_push(&workload->libraries, describe(process, *object));
    }
    take_cudnn_version_from_parts(workload);
    if (since.objects || process_failure_since(process, since))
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

void workload_read_device_code(struct workload *workload, bool all)
{
    vec_each (library, &workload->libraries) {
        library->code_is_judged = !library->is_static && has_known_layout(library);
        bool is_listed =
            library->kind && !library->is_static && text_is_one_of(library->kind->name, "cudnn cublasLt");
        if (library->code_is_judged || (all && is_listed))
            library->code =
                binary_device_code(workload->process->image, library->object->file.binary, library->path);
    }
}
