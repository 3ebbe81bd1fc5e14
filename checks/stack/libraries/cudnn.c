#include "stack/libraries/cudnn.h"

#include "nvidia/libraries.h"
#include "stack/elf/elf_symbols.h"
#include "stack/libraries/library_version.h"
#include "stack/loader/search.h"

enum part_use {
    USED_ALWAYS,
    USED_BY_GRAPH_JIT, /* always, and also in the reduced GRAPH_JIT_ONLY install */
    USED_FOR_RNN,      /* and for attention and CTC */
    USED_IF_PRESENT,
};

struct part {
    const char *name;
    enum part_use use;
    bool opened_by_graph;
};

/* The first part serves cudnnCreate, so every job opens it first. Each part comes after those it needs. */
static const struct part parts_8[] = {
    {"ops_infer", USED_ALWAYS, false}, {"cnn_infer", USED_ALWAYS, false},  {"ops_train", USED_ALWAYS, false},
    {"cnn_train", USED_ALWAYS, false}, {"adv_infer", USED_FOR_RNN, false}, {"adv_train", USED_FOR_RNN, false},
};
static const struct part parts_9[] = {
    {"graph", USED_BY_GRAPH_JIT, false},
    {"ops", USED_ALWAYS, false},
    {"cnn", USED_ALWAYS, false},
    {"adv", USED_FOR_RNN, false},
    {"heuristic", USED_ALWAYS, true},
    {"engines_precompiled", USED_ALWAYS, true},
    {"engines_runtime_compiled", USED_BY_GRAPH_JIT, true},
    {"engines_tensor_ir", USED_IF_PRESENT, true},
};

struct model {
    struct process *process;
    struct cudnn_caller caller;
    const struct object *dispatcher;
    const struct part *parts;
    size_t part_count;
    uint32_t major;
};

static const char *soname_of(const struct object *object)
{
    return library_soname(object->file.binary, object->file.path);
}

static struct version version_of_object(const struct model *model, const struct object *object)
{
    return library_version(model->process->image, object->file.binary, object->file.path)->number;
}

static const char *part_soname(const struct model *model, const struct part *part)
{
    return text_format("libcudnn_%s.so.%u", part->name, model->major);
}

static bool job_calls_rnn(const struct model *model)
{
    if (model->caller.imports_everything)
        return false;
    vec_each (object, &model->process->objects) {
        const struct elf *elf = (*object)->elf;
        if (!nvidia_library_of(soname_of(*object)) &&
            strings_contain(&elf->needed, model->dispatcher->name) &&
            (elf_imports_prefix(elf, "cudnnAdv") || elf_imports_prefix(elf, "cudnnRNN") ||
             elf_imports_prefix(elf, "cudnnMultiHeadAttn") || elf_imports_prefix(elf, "cudnnCTCLoss")))
            return true;
    }
    return false;
}

/* Version 9 tries .so.9.19.0, .so.9.19, .so.9 and .so, and moves on after any failure. */
static string_vec names_to_try(const struct model *model, const struct object *opener,
                               const struct part *part)
{
    string_vec names = {0};
    struct version version = version_of_object(model, opener);
    for (size_t parts = version.count; model->major >= 9 && parts > 1; parts--)
        vec_push(&names,
                 text_format("libcudnn_%s.so.%s", part->name, version_text(version_cut(version, parts))));
    vec_push(&names, part_soname(model, part));
    if (model->major >= 9)
        vec_push(&names, text_format("libcudnn_%s.so", part->name));
    return names;
}

static void open_part(const struct model *model, const struct part *part)
{
    struct process *process = model->process;
    const struct object *opener =
        part->opened_by_graph ? process_loaded(process, part_soname(model, model->parts)) : model->dispatcher;
    if (!opener || (model->caller.graph_only && model->major >= 9 && part->use != USED_BY_GRAPH_JIT) ||
        (part->use == USED_IF_PRESENT && version_below(version_of_object(model, opener), VERSION(9, 20))))
        return;
    string_vec names = names_to_try(model, opener, part);
    const char *present = NULL;
    vec_each (name, &names) {
        struct candidate file;
        if (!process_loaded(process, *name) && !search_first(process, opener, *name, &file))
            continue;
        if (process_open(process, opener, *name, OPEN_OR_UNDO))
            return;
        present = present ? present : *name;
    }
    /* Once more, so that the failure stays to be reported. */
    const char *name = present ? present : part_soname(model, part);
    if (part->use == USED_FOR_RNN && !job_calls_rnn(model))
        process_open_optional(process, opener, name, "only RNN, attention and CTC calls need that part");
    else if (part->use != USED_IF_PRESENT)
        process_open(process, opener, name, 0);
    else if (present)
        process_open_optional(process, opener, name, "cuDNN runs without that engine");
}

static void open_in_order(const struct model *model, bool backwards)
{
    open_part(model, model->parts);
    if (model->caller.opens_cnn_infer && model->major == 8)
        process_open(model->process, model->caller.opens_cnn_infer, "libcudnn_cnn_infer.so.8",
                     OPEN_LAZY | OPEN_OR_UNDO);
    for (size_t i = 1; i < model->part_count; i++)
        open_part(model, &model->parts[backwards ? model->part_count - i : i]);
}

static struct cudnn_loading loaded_parts(const struct model *model)
{
    struct cudnn_loading loading = {0};
    vec_each (loaded, &model->process->objects) {
        const char *soname = soname_of(*loaded);
        if (!text_starts_with(soname, "libcudnn_") || soname_version(soname).part[0] != model->major)
            continue;
        struct cudnn_part part = {soname, (*loaded)->file, version_of_object(model, *loaded)};
        vec_each (earlier, &loading.parts)
            loading.is_mixed |= version_compare(earlier->version, part.version) != 0;
        vec_push(&loading.parts, part);
    }
    return loading;
}

/* The order of the job's calls decides which search finds a part that another part also needs. */
static const char *try_other_order(const struct model *model, bool check_symbols)
{
    struct process *process = model->process;
    struct checkpoint start = process_checkpoint(process);
    process->skips_symbols = !check_symbols;
    open_in_order(model, true);
    const char *outcome = loaded_parts(model).is_mixed ? "parts of two releases load" : NULL;
    for (size_t i = start.problems; !outcome && i < process->problems.count; i++) {
        const struct problem *problem = &process->problems.items[i];
        if (problem->requester && problem->requester != model->dispatcher &&
            problem->requester->index >= start.objects)
            outcome =
                text_format("%s cannot load, for want of %s", soname_of(problem->requester), problem->name);
    }
    process->skips_symbols = false;
    process_rewind(process, start);
    return outcome;
}

static bool can_find(struct process *process, const struct object *opener, const char *name)
{
    struct candidate file;
    return process_loaded(process, name) || search_first(process, opener, name, &file);
}

/* Up to 8.8 the dispatcher takes a leftover dlerror for its own, and aborts if a part's constructor failed
 * to open an unversioned name. Seen with 8.4 and 8.5 on glibc 2.36; for 8.7 there are only reports. */
static void check_unversioned_links(const struct model *model, size_t first_new,
                                    struct cudnn_loading *loading)
{
    struct process *process = model->process;
    const struct object *cnn = process_loaded(process, "libcudnn_cnn_infer.so.8");
    const struct object *blas = process_loaded(process, "libcublasLt.so.11");
    struct version version = version_of_object(model, model->dispatcher);
    if (!cnn || cnn->index < first_new || !version_below(VERSION(8, 3), version) ||
        !version_below(version, VERSION(8, 9)))
        return;
    bool measured = version_below(version, VERSION(8, 6));
    if (can_find(process, cnn, "libcuda.so.1") && !can_find(process, cnn, "libcuda.so"))
        loading->needs_link = "libcuda.so";
    if (measured ? blas && blas->index >= first_new && !can_find(process, blas, "libnvrtc.so") &&
                       elf_mentions(blas->elf, "libnvrtc.so")
                 : !can_find(process, cnn, "libnvrtc.so"))
        loading->needs_link = "libnvrtc.so";
    loading->needs_link_for_certain =
        measured && elf_defines_version(process->glibc->binary->elf, "GLIBC_2.34");
}

struct cudnn_loading cudnn_open_parts(struct process *process, struct cudnn_caller caller)
{
    struct model model = {.process = process, .caller = caller};
    vec_each (object, &process->objects) {
        uint32_t major = soname_version(soname_of(*object)).part[0];
        if (!model.dispatcher && text_equal(soname_stem(soname_of(*object)), "cudnn") &&
            (major == 8 || major == 9)) {
            model.dispatcher = *object;
            model.major = major;
        }
    }
    if (!model.dispatcher)
        return (struct cudnn_loading){0};
    model.parts = model.major == 8 ? parts_8 : parts_9;
    model.part_count = model.major == 8 ? array_count(parts_8) : array_count(parts_9);

    const char *in_other_order = try_other_order(&model, false);
    struct checkpoint start = process_checkpoint(process);
    open_in_order(&model, false);
    struct cudnn_loading loading = loaded_parts(&model);
    if (loading.is_mixed && !in_other_order) {
        process_rewind(process, start);
        loading.other_order_is_sound = !try_other_order(&model, true);
        open_in_order(&model, false);
    }
    if (!process_failure_since(process, start) && !loading.is_mixed) {
        loading.in_other_order = in_other_order;
        check_unversioned_links(&model, start.objects, &loading);
    }
    return loading;
}
