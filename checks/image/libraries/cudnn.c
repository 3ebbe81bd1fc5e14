/* libcudnn.so.8 and .so.9 hold no kernels. Each is a dispatcher, which opens a part such as libcudnn_ops.so.9
 * by name when the job first calls into it. Every part is searched for anew, so they can come from two
 * releases:
 *
 *     libcudnn_cnn_infer.so.8  8.9.2  the wheel's, which PyTorch opens itself through its RPATH
 *     libcudnn_cnn_train.so.8  8.9.5  the system's, as LD_LIBRARY_PATH beats the dispatcher's RUNPATH
 *
 * A part also links other parts, so the order of the job's calls can decide which copy loads. The model
 * therefore opens them both in the usual order and backwards. */
#include "image/libraries/cudnn.h"

#include "image/libraries/versions.h"
#include "known/libraries.h"

enum { CUDNN_8 = 8, CUDNN_9 = 9 };

enum part_use {
    USED_ALWAYS,
    USED_BY_GRAPH_JIT, /* always, and also in the reduced GRAPH_JIT_ONLY install */
    USED_FOR_RNN,      /* and for attention and CTC */
    USED_IF_PRESENT,   /* from 9.20 */
};

enum part_opener { BY_DISPATCHER, BY_FIRST_PART };

struct part {
    const char *name;
    enum part_use use;
    enum part_opener opener;
};

/* The first part serves cudnnCreate, so every job opens it first. Each part comes after those it needs. */
static const struct part parts_8[] = {
    {"ops_infer", USED_ALWAYS, BY_DISPATCHER},  {"cnn_infer", USED_ALWAYS, BY_DISPATCHER},
    {"ops_train", USED_ALWAYS, BY_DISPATCHER},  {"cnn_train", USED_ALWAYS, BY_DISPATCHER},
    {"adv_infer", USED_FOR_RNN, BY_DISPATCHER}, {"adv_train", USED_FOR_RNN, BY_DISPATCHER},
};
static const struct part parts_9[] = {
    {"graph", USED_BY_GRAPH_JIT, BY_DISPATCHER},
    {"ops", USED_ALWAYS, BY_DISPATCHER},
    {"cnn", USED_ALWAYS, BY_DISPATCHER},
    {"adv", USED_FOR_RNN, BY_DISPATCHER},
    {"heuristic", USED_ALWAYS, BY_FIRST_PART},
    {"engines_precompiled", USED_ALWAYS, BY_FIRST_PART},
    {"engines_runtime_compiled", USED_BY_GRAPH_JIT, BY_FIRST_PART},
    {"engines_tensor_ir", USED_IF_PRESENT, BY_FIRST_PART},
};

struct model {
    struct process *process;
    struct cudnn_caller caller;
    const struct object *dispatcher;
    uint32_t major;
    const struct part *parts;
    size_t part_count;
    bool is_graph_only;
};

static struct version version_of_object(const struct model *model, const struct object *object)
{
    return library_version(model->process->image, object->file.binary, object->file.path)->number;
}

static const char *part_file(const struct part *part, const char *suffix)
{
    return text_format("libcudnn_%s.so%s", part->name, suffix);
}

static const char *part_soname(const struct model *model, const struct part *part)
{
    return part_file(part, text_format(".%u", model->major));
}

static bool job_calls_rnn(const struct model *model)
{
    if (model->caller.imports_everything)
        return false;

    vec_each (object, &model->process->objects) {
        const struct elf *elf = (*object)->elf;
        bool is_a_user = !nvidia_library_of(object_soname(*object)) &&
                         strings_contain(&elf->needed, model->dispatcher->name);

        if (is_a_user && elf_imports_prefix(elf, "cudnnAdv cudnnRNN cudnnMultiHeadAttn cudnnCTCLoss"))
            return true;
    }
    return false;
}

/* Version 9 tries .so.9.19.0, .so.9.19, .so.9 and .so, and moves on after any failure. */
static string_vec names_to_try(const struct model *model, const struct object *opener,
                               const struct part *part)
{
    if (model->major == CUDNN_8)
        return words_of(part_soname(model, part));

    string_vec names = {0};
    struct version version = version_of_object(model, opener);
    for (size_t parts = version.count; parts > 1; parts--)
        vec_push(&names, part_file(part, text_format(".%s", version_text(version_cut(version, parts)))));
    vec_push(&names, part_soname(model, part));
    vec_push(&names, part_file(part, ""));
    return names;
}

/* NULL if the part is never opened. */
static const struct object *opener_of(const struct model *model, const struct part *part)
{
    const struct object *opener = model->dispatcher;

    if (part->opener == BY_FIRST_PART)
        opener = process_loaded(model->process, part_soname(model, &model->parts[0]));
    if (!opener || (model->is_graph_only && part->use != USED_BY_GRAPH_JIT))
        return NULL;
    if (part->use == USED_IF_PRESENT && version_below(version_of_object(model, opener), VERSION(9, 20)))
        return NULL;
    return opener;
}

static void open_part(const struct model *model, const struct part *part)
{
    struct process *process = model->process;
    const struct object *opener = opener_of(model, part);
    if (!opener)
        return;

    string_vec names = names_to_try(model, opener, part);
    const char *first_found = NULL;
    vec_each (name, &names) {
        if (!search_finds(process, opener, *name))
            continue;
        if (process_open(process, opener, *name, OPEN_OR_UNDO))
            return;
        first_found = text_or(first_found, *name);
    }

    /* Once more, so that the failure stays to be reported. */
    const char *name = text_or(first_found, part_soname(model, part));
    if (part->use == USED_FOR_RNN && !job_calls_rnn(model))
        process_open_optional(process, opener, name, "only RNN, attention and CTC calls need that part");
    else if (part->use != USED_IF_PRESENT)
        (void)process_open(process, opener, name, OPEN_NOW);
    else if (first_found)
        process_open_optional(process, opener, name, "cuDNN runs without that engine");
}

enum order { FORWARDS, BACKWARDS };

static void open_parts(const struct model *model, enum order order)
{
    open_part(model, &model->parts[0]);
    if (model->caller.opens_cnn_infer && model->major == CUDNN_8)
        (void)process_open(model->process, model->caller.opens_cnn_infer, "libcudnn_cnn_infer.so.8",
                           OPEN_LAZY | OPEN_OR_UNDO);

    for (size_t i = 1; i < model->part_count; i++)
        open_part(model, &model->parts[order == FORWARDS ? i : model->part_count - i]);
}

static struct cudnn_loading loaded_parts(const struct model *model)
{
    struct cudnn_loading loading = {.is_graph_only = model->is_graph_only};

    vec_each (object, &model->process->objects) {
        const char *soname = object_soname(*object);
        if (!text_starts_with(soname, "libcudnn_") || soname_version(soname).part[0] != model->major)
            continue;

        struct cudnn_part part = {
            .soname = soname, .file = (*object)->file, .version = version_of_object(model, *object)};
        vec_each (earlier, &loading.parts)
            if (version_compare(earlier->version, part.version) != 0)
                loading.is_mixed = true;
        vec_push(&loading.parts, part);
    }
    return loading;
}

/* What is wrong with the parts that were opened since START, or NULL. */
static const char *describe_fault(const struct model *model, struct checkpoint start)
{
    const struct process *process = model->process;

    if (loaded_parts(model).is_mixed)
        return "parts of two releases load";

    for (size_t i = start.problems; i < process->problems.count; i++) {
        const struct problem *problem = &process->problems.items[i];
        if (problem->requester && problem->requester->index >= start.objects)
            return text_format("%s cannot load, for want of %s", object_soname(problem->requester),
                               problem->name);
    }
    return NULL;
}

/* The order of the job's calls decides which search finds a part that another part also needs. */
static const char *fault_in_other_order(const struct model *model)
{
    struct checkpoint start = process_checkpoint(model->process);

    open_parts(model, BACKWARDS);
    const char *fault = describe_fault(model, start);
    process_rewind(model->process, start);
    return fault;
}

/* The symbols are slow to look up, and are the same in either order unless the files differ. */
static const char *fault_of_files_in_other_order(const struct model *model)
{
    model->process->skips_symbols = true;
    const char *fault = fault_in_other_order(model);
    model->process->skips_symbols = false;
    return fault;
}

/* In 8.4 and 8.5 it is cuBLASLt 11 that opens libnvrtc.so, if it loads with the parts. */
static bool cublas_lacks_nvrtc_link(struct process *process, size_t first_new)
{
    const struct object *blas = process_loaded(process, "libcublasLt.so.11");

    return blas && blas->index >= first_new && !search_finds(process, blas, "libnvrtc.so") &&
           elf_mentions(blas->elf, "libnvrtc.so");
}

/* From 8.4 to 8.8 the dispatcher takes a leftover dlerror for its own, and aborts if a part's constructor
 * failed to open an unversioned name. Seen with 8.4 and 8.5 on glibc 2.36; for 8.7 there are only reports. */
static void check_unversioned_links(const struct model *model, size_t first_new,
                                    struct cudnn_loading *loading)
{
    struct process *process = model->process;
    const struct object *cnn = process_loaded(process, "libcudnn_cnn_infer.so.8");
    struct version version = version_of_object(model, model->dispatcher);
    bool is_affected = version_below(VERSION(8, 3), version) && version_below(version, VERSION(8, 9));
    if (!is_affected || !cnn || cnn->index < first_new)
        return;

    bool was_seen = version_below(version, VERSION(8, 6));
    if (search_finds(process, cnn, "libcuda.so.1") && !search_finds(process, cnn, "libcuda.so"))
        loading->needs_link = "libcuda.so";
    if (was_seen && cublas_lacks_nvrtc_link(process, first_new))
        loading->needs_link = "libnvrtc.so";
    if (!was_seen && !search_finds(process, cnn, "libnvrtc.so"))
        loading->needs_link = "libnvrtc.so";

    loading->needs_link_for_certain =
        was_seen && elf_defines_version(process->glibc->binary->elf, "GLIBC_2.34");
}

static bool find_dispatcher(struct model *model, const object_vec *objects)
{
    const char *configuration = environment_get(model->caller.environment, "CUDNN_LIB_CONFIG");

    vec_each (object, objects) {
        const char *soname = object_soname(*object);
        if (!text_equal(soname_stem(soname), "cudnn"))
            continue;

        model->dispatcher = *object;
        model->major = soname_version(soname).part[0];
        if (model->major == CUDNN_8) {
            model->parts = parts_8;
            model->part_count = array_count(parts_8);
            return true;
        }
        if (model->major == CUDNN_9) {
            model->parts = parts_9;
            model->part_count = array_count(parts_9);
            model->is_graph_only = text_equal(configuration, "GRAPH_JIT_ONLY");
            return true;
        }
    }
    return false;
}

struct cudnn_loading cudnn_open_parts(struct process *process, const object_vec *objects,
                                      struct cudnn_caller caller)
{
    struct model model = {.process = process, .caller = caller};
    if (!find_dispatcher(&model, objects))
        return (struct cudnn_loading){0};

    const char *in_other_order = fault_of_files_in_other_order(&model);
    struct checkpoint start = process_checkpoint(process);
    open_parts(&model, FORWARDS);
    struct cudnn_loading loading = loaded_parts(&model);

    if (loading.is_mixed && !in_other_order) {
        process_rewind(process, start);
        loading.other_order_is_sound = !fault_in_other_order(&model);
        open_parts(&model, FORWARDS);
    }

    if (!process_failure_since(process, start) && !loading.is_mixed) {
        loading.in_other_order = in_other_order;
        check_unversioned_links(&model, start.objects, &loading);
    }
    return loading;
}
