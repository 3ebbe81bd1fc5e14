/* Makes a worker use the very files that the job will load, and checks afterwards that it did. */
#include "gate/stages.h"

#include "base/path.h"
#include "rules/fit/device_code_rules.h"
#include "stack/libraries/library_version.h"

/* Depth first: opened by path in the loader's own breadth-first order, a library would search for a
 * dependency that the job finds through another file's RPATH. */
static void add_with_dependencies(const struct object *object, struct map *seen, string_vec *files)
{
    if (map_get(seen, object->file.path) ||
        glibc_owns(library_soname(object->file.binary, object->file.path)))
        return;
    map_put(seen, object->file.path, seen);
    vec_each (dependency, &object->dependencies)
        add_with_dependencies(*dependency, seen, files);
    vec_push(files, object->file.path);
}

string_vec files_to_open(const struct gate *gate, const char *name)
{
    const struct workload *workload = stack_workload_with(&gate->stack, name);
    const struct library *api = workload_library(workload, name);
    struct map seen = {0};
    string_vec files = {0};
    vec_each (library, &workload->libraries) {
        /* cuDNN opens these by name, and in the job finds them already loaded. */
        bool is_helper = text_equal(name, "cudnn") && text_is_one_of(library->name, "cublas cublasLt nvrtc");
        bool is_part = library->kind == api->kind && library != api && !strstr(library->name, "_adv") &&
                       !library->object->is_optional;
        if (!library->is_static && (is_helper || is_part))
            add_with_dependencies(library->object, &seen, &files);
    }
    vec_each (dependency, &api->object->dependencies)
        add_with_dependencies(*dependency, &seen, &files);
    vec_push(&files, api->path);
    return files;
}

struct step *queue_driver_start(const struct gate *gate, struct worker *worker, bool list_gpus)
{
    struct step step = {.command = WIRE_START_DRIVER, .value = list_gpus};
    vec_push(&step.files, gate->stack.driver.loaded.file.path);
    return worker_queue(worker, step);
}

static const char *find_foreign_file(const struct gate *gate, const struct step *step)
{
    const char *name = NULL;
    if (step->command == WIRE_TEST)
        name = tested_library((enum live_test)step->index);
    if (step->command == WIRE_NCCL_JOIN)
        name = tested_library(TEST_NCCL);

    const struct workload *workload = name ? stack_workload_with(&gate->stack, name) : NULL;
    for (size_t i = 0; workload && i < step->facts.count; i++) {
        const struct fact *fact = &step->facts.items[i];
        const struct binary *binary =
            text_equal(fact->name, "mapped") ? image_binary(gate->image, fact->text) : NULL;
        bool is_modelled = false, is_same = false;
        vec_each (library, &workload->libraries) {
            is_modelled |= binary && text_starts_with(library->name, name) &&
                           text_equal(library->soname, binary->elf->soname);
            is_same |= library->object->file.binary == binary;
        }
        if (is_modelled && !is_same)
            return fact->text;
    }
    return NULL;
}

void discount_if_foreign(const struct gate *gate, const struct gpu *gpu, struct step *step)
{
    const char *file = find_foreign_file(gate, step), *uuid = step_text(step, "uuid", gpu->index);
    if (!file && (!uuid || text_equal(uuid, gpu->uuid)))
        return;
    step->outcome = OUTCOME_UNCHECKED;
    step->detail = file ? text_format("the worker loaded %s, which the job would not", file)
                        : "the GPUs changed their order between two workers";
}

bool may_be_compiling(const struct gate *gate, const char *library, const struct gpu *gpu)
{
    const struct workload *workload = stack_workload_with(&gate->stack, library);
    const struct library *worst;
    enum coverage coverage =
        workload ? workload_coverage(workload, library, gpu->capability, gate->driver_cuda, &worst)
                 : CODE_NATIVE;
    return coverage == CODE_PTX_ONLY || coverage == CODE_PATCHY;
}
