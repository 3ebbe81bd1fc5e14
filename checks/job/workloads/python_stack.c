/* Take an image with a broken PyTorch and a sound JAX.
 *
 *     import torch, jax                    Both are in the stack.
 *     import jax; def f(): import torch    Only JAX is, since the job may never call f.
 *     def f(): import torch                PyTorch is, since the job shows no other.
 *     import uvicorn                       The job shows none, and may mean JAX, so only that is.
 *
 * A package that is no framework is in the stack if it has a row, and the job cannot start without it. */
#include "job/workloads/python_parts.h"

static const char *why_job_may_do_without(const struct workload *workload)
{
    const struct job_import *import = workload->import;

    if (!import)
        return text_format("nothing shows that the job imports %s", workload->name);
    if (import->required_by)
        return text_format("%s requires %s, but may not import it", import->required_by, workload->name);
    if (import->guard.is_caught)
        return text_format("%s imports it, but may catch its failure", import->place);
    if (import->guard.may_not_run)
        return text_format("%s imports it, but in a function or a branch", import->place);
    return text_format("%s may do without that file", workload->name);
}

/* Frameworks. */

static bool lacks_its_cuda_wheels(const struct workload *workload)
{
    const struct distribution *own = workload->build.distribution;
    string_vec extras = text_words(workload->framework->cuda_extra, " ");
    if (!own || !extras.count)
        return false;

    vec_each (dependency, &own->dependencies) {
        bool is_of_extra =
            !dependency->is_active && marker_holds(dependency->marker, workload->python->version, &extras);
        if (is_of_extra && !distribution_meeting(&workload->python->installed, dependency_text(dependency)))
            return true;
    }
    return false;
}

static bool has_other_framework(const struct python *python)
{
    vec_each (other, &all_frameworks)
        if (!(*other)->runs_on_cpu_too && !(*other)->is_used_for_gpu &&
            python_find_import(python, (*other)->name))
            return true;
    return false;
}

/* Plain TensorFlow is often there only to read data or to write logs, beside the framework that trains. */
static bool is_there_for_the_cpu(const struct package *package)
{
    return !package->workload->is_named && package->state == LOADED &&
           lacks_its_cuda_wheels(package->workload) && has_other_framework(package->workload->python);
}

/* The CUDA frameworks, by what shows that the job loads them. Each list has the likeliest first. */
struct candidates {
    workload_vec at_start;
    workload_vec later; /* in a function or a branch */
    workload_vec tried;
    workload_vec possible;
    workload_vec unseen; /* the possible ones, and those that are merely installed */
};

static struct candidates sort_frameworks(const struct plan *plan)
{
    package_vec packages = plan_frameworks(plan, BUILT_FOR_CUDA);
    struct candidates candidates = {0};

    vec_each (package, &packages) {
        struct workload *workload = (*package)->workload;
        const struct job_import *import = workload->import;

        if ((*package)->is_for_the_cpu && !import_is_certain(import))
            continue;

        if (!import)
            vec_push(&candidates.unseen, workload);
        else if (import->guard.is_caught)
            vec_push(&candidates.tried, workload);
        else if (import->guard.may_not_run)
            vec_push(&candidates.later, workload);
        else
            vec_push(&candidates.at_start, workload);

        if (!import && (*package)->is_possible)
            vec_push(&candidates.possible, workload);
    }
    return candidates;
}

static workload_vec sound_among(const workload_vec *workloads)
{
    workload_vec sound = {0};

    vec_each (workload, workloads)
        if (workload_is_sound(*workload))
            vec_push(&sound, *workload);
    return sound;
}

/* The job needs one of these. That is one which is sound or, if none is, any of them. */
static struct workload *take_one_of(const workload_vec *alternatives)
{
    workload_vec sound = sound_among(alternatives);
    if (!sound.count) {
        vec_each (workload, alternatives)
            (*workload)->is_in_stack = true;
        return alternatives->items[0];
    }

    struct workload *chosen = sound.items[0];
    if (sound.count > 1 && !chosen->is_named)
        doubt_add(&chosen->kernel_doubts, DOUBT_OF_USE, NULL,
                  text_format("the job may use %s instead", sound.items[1]->name));
    chosen->is_in_stack = true;
    return chosen;
}

/* NULL if the job imports no CUDA framework. */
static struct workload *take_imported(const struct candidates *candidates, doubt_vec *signs)
{
    vec_each (workload, &candidates->at_start)
        (*workload)->is_in_stack = true;
    if (candidates->at_start.count && (sound_among(&candidates->at_start).count || !candidates->later.count))
        return candidates->at_start.items[0];

    bool a_tried_one_is_sound = sound_among(&candidates->tried).count;
    if (candidates->later.count && (!a_tried_one_is_sound || sound_among(&candidates->later).count))
        return take_one_of(&candidates->later);
    if (!candidates->tried.count)
        return NULL;

    struct workload *own = take_one_of(&candidates->tried);
    if (!own->is_named && !candidates->at_start.count)
        doubt_add(signs, SIGN_STRONG, own->import->place,
                  text_format("the job may catch a failure to import %s", own->name));
    return own;
}

/* Whether the manifest, a native program, or a package that the job imports at its start says where the job's
 * CUDA is. */
static bool shows_other_cuda(const struct plan *plan)
{
    vec_each (package, &plan->packages) {
        const struct workload *workload = (*package)->workload;
        bool is_compiled = workload->process || workload->framework || workload->loaded_after;

        if (workload->is_named && is_compiled)
            return true;
        if (import_is_certain(workload->import) && !workload->framework && workload_library(workload, "cuda"))
            return true;
    }
    return plan->stack->workloads.count > 0;
}

static void add_signs_of_unseen_start(const struct plan *plan)
{
    doubt_vec *signs = &plan->stack->signs;
    const char *subprocess = plan->stack->imports.trait_places[TRAIT_STARTS_PROCESS];

    if (plan->request->command->is_everyday)
        doubt_add(signs, SIGN_STRONG, NULL,
                  "the command is a shell or an everyday tool, which loads no framework");
    if (subprocess)
        doubt_add(signs, SIGN_WEAK, subprocess,
                  "the job starts another process, which may get other search paths");
}

static struct workload *take_unseen(const struct plan *plan, const struct candidates *candidates)
{
    package_vec cpu_builds = plan_frameworks(plan, BUILT_FOR_THE_CPU);
    struct workload *cpu_build = cpu_builds.count ? cpu_builds.items[0]->workload : NULL;
    const struct job_import *import = cpu_build ? cpu_build->import : NULL;
    bool job_names_cpu_build = import && !import->required_by;
    const workload_vec *alternatives = job_names_cpu_build ? &candidates->possible : &candidates->unseen;

    if (alternatives->count) {
        add_signs_of_unseen_start(plan);
        return take_one_of(alternatives);
    }

    /* A CPU build is a fault only where Python is known to be the job, and to need it. */
    bool is_native = plan->request->command->program != NULL;
    if (!cpu_build || is_native || (import && import->guard.is_caught))
        return NULL;

    if (!import)
        add_signs_of_unseen_start(plan);
    cpu_build->is_in_stack = true;
    return cpu_build;
}

/* Other packages. */

static void take_known_package(const struct package *package)
{
    struct workload *workload = package->workload;

    if (!package->row->always_runs_kernels)
        doubt_add(&workload->kernel_doubts, DOUBT_OF_USE, NULL,
                  text_format("the job may never run a kernel of %s; name it in `workload:` to enforce it",
                              workload->name));

    if (workload->problems.count && !known_package_needs_its_modules(package)) {
        vec_each (problem, &workload->problems)
            problem->survives_import = true;
        workload_leave_out(
            workload, text_format("%s can be imported in spite of it; name it in `workload:` to enforce it",
                                  workload->name));
    } else if (import_is_certain(workload->import)) {
        workload->is_in_stack = true;
    }
}

/* A module that the manifest names needs the framework beneath it too. */
static void take_named(const struct package *package)
{
    package->workload->is_in_stack = true;
    package->workload->is_pinned = true;
    if (package->beneath)
        take_named(package->beneath);
}

struct workload *plan_choose_stack(const struct plan *plan)
{
    static const char for_the_cpu[] =
        "it lacks its CUDA wheels, beside another framework, so it may be meant for the CPU";
    const char *proposal = plan->request->is_rehearsed ? "" : "`--rehearse` would settle it, and ";

    vec_each (package, &plan->packages) {
        (*package)->is_for_the_cpu = (*package)->workload->framework && is_there_for_the_cpu(*package);
        if ((*package)->workload->is_named)
            take_named(*package);
        else if ((*package)->row)
            take_known_package(*package);
    }

    struct candidates candidates = sort_frameworks(plan);
    struct workload *own = take_imported(&candidates, &plan->stack->signs);
    if (!own && !shows_other_cuda(plan))
        own = take_unseen(plan, &candidates);

    vec_each (package, &plan->packages) {
        struct workload *workload = (*package)->workload;

        if ((*package)->is_for_the_cpu && workload == own)
            doubt_add(&own->doubts, DOUBT_OF_USE, NULL, for_the_cpu);
        else if ((*package)->is_for_the_cpu)
            workload_leave_out(workload, for_the_cpu);
        else if (!workload->is_in_stack && !workload->doubts.count)
            workload_leave_out(workload, text_format("%s; %s`workload:` enforces it",
                                                     why_job_may_do_without(workload), proposal));
    }

    if (own)
        own->is_pinned = true;
    return own;
}
