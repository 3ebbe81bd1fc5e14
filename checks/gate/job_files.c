/* Makes a worker use the very files that the job will load, and checks afterwards that it did. */
#include "gate/stages.h"

#include "known/variables.h"
#include "rules/fit/device_code_rules.h"

struct file_list {
    string_vec paths;
    struct map seen;
};

/* Depth first: opened by path in the loader's own breadth-first order, a library would search for a
 * dependency that the job finds through another file's RPATH. */
static void add_with_dependencies(struct file_list *list, const struct object *object)
{
    const char *path = object->file.path;
    if (glibc_owns(object_soname(object)) || !map_add(&list->seen, path, path))
        return;

    vec_each (dependency, &object->dependencies)
        add_with_dependencies(list, *dependency);
    vec_push(&list->paths, path);
}

/* Whether API opens LIBRARY by name, and in the job finds it loaded already. */
static bool is_opened_by_name(const struct library *library, const struct library *api)
{
    if (library == api || library->is_static)
        return false;
    if (text_equal(api->name, "cudnn") && text_is_one_of(library->name, "cublas cublasLt nvrtc"))
        return true;

    /* No test calls cuDNN's adv parts, which are large. */
    return library->kind == api->kind && !strstr(library->name, "_adv") && !library->object->is_optional;
}

string_vec files_to_open(const struct gate *gate, const char *name)
{
    const struct workload *workload = stack_workload_with(&gate->stack, name);
    const struct library *api = workload_library(workload, name);
    struct file_list list = {0};

    /* NCCL's network plugins link libcudart, which in a pip image is on no search path. */
    vec_each (library, &workload->libraries)
        if (text_starts_with(library->soname, "libcudart") && !library->is_static)
            add_with_dependencies(&list, library->object);

    vec_each (library, &workload->libraries)
        if (is_opened_by_name(library, api))
            add_with_dependencies(&list, library->object);

    /* The worker takes its calls from the last file, so that one is named even if it is open already. */
    vec_each (dependency, &api->object->dependencies)
        add_with_dependencies(&list, *dependency);
    vec_push(&list.paths, api->path);
    return list.paths;
}

/* A host mounts one driver, which has the version of its kernel module. */
static bool driver_may_be_the_images(const struct gate *gate)
{
    const struct driver_file *loaded = &gate->stack.driver.loaded;
    const struct driver_file *shadowed = &gate->stack.driver.shadowed;
    const char *module = gate->host.kernel.version;

    if (loaded->is_compat || (loaded->version && module && !text_equal(loaded->version, module)))
        return true;
    return shadowed->kind == DRIVER_REAL && !shadowed->is_compat;
}

static const char *component_besides_driver(const struct gate *gate)
{
    const struct environment *environment = &gate->command.environment;
    const char *preloads = file_text(&gate->request.root, "/etc/ld.so.preload");

    if (driver_may_be_the_images(gate))
        return text_format("the image's own driver, %s,", gate->stack.driver.loaded.file.path);
    if (environment_value(environment, "LD_PRELOAD") || text_words(preloads, " \t\n").count)
        return "a preloaded library";

    array_each (name, injection_variables)
        if (environment_value(environment, *name))
            return text_format("the library of %s", *name);
    return NULL;
}

struct step *queue_driver_start(const struct gate *gate, struct worker *worker, enum wire_listing listing)
{
    struct step step = {
        .command = WIRE_START_DRIVER, .value = listing, .other_component = component_besides_driver(gate)};
    vec_push(&step.files, gate->stack.driver.loaded.file.path);
    return worker_queue(worker, step);
}

static const char *library_under_test(const struct step *step)
{
    if (step->command == WIRE_TEST)
        return tested_library((enum live_test)step->index);
    if (step->command == WIRE_NCCL_JOIN)
        return tested_library(TEST_NCCL);
    return NULL;
}

/* Whether the job loads another file of the library NAME in place of BINARY. */
static bool job_loads_another(const struct workload *workload, const char *name, const struct binary *binary)
{
    bool has_namesake = false;
    vec_each (library, &workload->libraries) {
        if (library->object->file.binary == binary)
            return false;
        if (text_starts_with(library->name, name) && text_equal(library->soname, binary->elf->soname))
            has_namesake = true;
    }
    return has_namesake;
}

static const char *find_foreign_file(const struct gate *gate, const struct step *step)
{
    const char *name = library_under_test(step);
    const struct workload *workload = name ? stack_workload_with(&gate->stack, name) : NULL;
    if (!workload)
        return NULL;

    vec_each (fact, &step->facts) {
        if (!text_equal(fact->name, FACT_MAPPED_FILE))
            continue;

        const struct binary *binary = image_binary(gate->image, fact->text);
        if (binary && job_loads_another(workload, name, binary))
            return fact->text;
    }
    return NULL;
}

void invalidate_if_unlike_job(const struct gate *gate, const struct gpu *gpu, struct step *step)
{
    const char *file = find_foreign_file(gate, step);
    const char *uuid = step_text(step, FACT_UUID, gpu->index);

    if (file)
        step->detail = text_format("the worker loaded %s, which the job would not", file);
    else if (uuid && !text_equal(uuid, gpu->uuid))
        step->detail = "the GPUs changed their order between two workers";
    else
        return;
    step->outcome = OUTCOME_UNCHECKED;
}

bool may_be_compiling(const struct gate *gate, const char *library, const struct gpu *gpu)
{
    const struct workload *workload = stack_workload_with(&gate->stack, library);
    if (!workload)
        return false;

    const struct library *worst;
    enum coverage coverage = workload_coverage(workload, library, gpu->capability, gate->driver_cuda, &worst);
    return coverage == CODE_PTX_ONLY || coverage == CODE_PATCHY;
}
