/* A library that the loader does not find is often in the image all the same: in a wheel, in a conda
 * environment, under /usr/local/cuda-12.4. A tour visits each such directory once, and its visitor notes what
 * lies there. */
#include "job/workloads/parts.h"

#include "base/child.h"
#include "base/path.h"
#include "base/trace.h"

enum { MAX_EXPLAINED = 32 };
static const double explanation_budget_seconds = 2;

static const char *const places_in_wheels[] = {"nvidia/*/lib", "torch/lib", "tensorrt_libs"};

/* Those under /opt come last, since anything may be mounted there. */
static const char *const usual_places[] = {
    "usr/local/cuda*/lib64",
    "usr/local/cuda*/lib",
    "usr/local/cuda*/targets/*/lib",
    "usr/local/lib",
    "usr/local/lib64",
    "usr/local/nvidia/lib64",
    "usr/lib64",
    "usr/local/lib/python3*/*-packages/nvidia/*/lib",
    "opt/*",
    "opt/*/lib",
    "opt/*/lib64",
    "opt/conda/envs/*/lib",
    "opt/*/lib/python3*/site-packages/nvidia/lib",
    "opt/*/lib/python3*/site-packages/nvidia/*/lib",
};

struct tour {
    const struct workload *workload;
    const struct python *python;
    void (*visit)(struct tour *tour, const char *directory);
    struct map seen;

    string_vec wanted;             /* names of files, or the stems of the missing libraries */
    string_vec *copies;            /* where the results go, */
    struct child_answers *answers; /* or in a child process */
};

static void visit_once(struct tour *tour, const char *path)
{
    struct image *image = tour->workload->process->image;
    const char *directory = image_directory(image, path);
    if (!directory || map_get(&tour->seen, directory))
        return;

    const char *real_path = text_or(file_real_path(&image->root, directory), directory);
    bool is_new = !map_get(&tour->seen, real_path);
    map_put(&tour->seen, directory, tour);
    map_put(&tour->seen, real_path, tour);
    if (is_new)
        tour->visit(tour, directory);
}

static void visit_each(struct tour *tour, string_vec paths)
{
    vec_each (path, &paths)
        visit_once(tour, *path);
}

string_vec ldconfig_lines(const struct root *root)
{
    string_vec files = file_glob(root, "/etc", "ld.so.conf.d/*.conf");
    struct buffer text = {0};

    vec_push(&files, "/etc/ld.so.conf");
    vec_each (file, &files)
        buffer_format(&text, "%s\n", text_or(file_text(root, *file), ""));
    return text_words(buffer_text(&text), "\n");
}

static void take_tour(struct tour *tour)
{
    const struct process *process = tour->workload->process;
    const struct root *root = &process->image->root;

    if (tour->python) {
        array_each (pattern, places_in_wheels)
            visit_each(tour, python_glob(tour->python, *pattern));
        visit_once(tour, path_join(tour->python->prefix, "lib"));
    }

    visit_each(tour, process->library_path.entries);
    vec_each (object, &tour->workload->objects) {
        visit_once(tour, (*object)->origin);
        visit_each(tour, (*object)->search_path->entries);
    }

    visit_each(tour, process->glibc->default_directories);
    string_vec cached = ldcache_paths(image_cache(process->image), process->glibc, NULL);
    vec_each (path, &cached)
        visit_once(tour, path_directory(*path));
    visit_each(tour, ldconfig_lines(root));
    array_each (pattern, usual_places)
        visit_each(tour, file_glob(root, "/", *pattern));
}

/* Other copies of what it loads. */

static void add_copies(struct tour *tour, const char *directory)
{
    struct image *image = tour->workload->process->image;

    vec_each (name, &tour->wanted) {
        const char *path = path_join(directory, *name);
        const struct binary *copy = image_binary(image, path);
        if (copy && copy->elf->state == ELF_USABLE && !process_loaded_file(tour->workload->process, copy))
            strings_add_once(tour->copies, path);
    }
}

/* The files that have a part in a failure, NVIDIA's libraries, and those that are wanted of the host. */
static string_vec names_worth_replacing(const struct workload *workload)
{
    string_vec names = {0};

    vec_each (problem, &workload->problems) {
        /* Another glibc cannot run under this loader, which the model does not see. */
        if (problem->file.path && !glibc_owns(path_name(problem->file.path)))
            strings_add_once(&names, path_name(problem->file.path));
        if (problem->requester && problem->requester->elf->soname)
            strings_add_once(&names, problem->requester->elf->soname);
    }
    vec_each (library, &workload->libraries)
        if (library->kind)
            strings_add_once(&names, library->soname);
    vec_each (object, &workload->objects)
        vec_each (name, &(*object)->awaited)
            if (!text_equal(*name, "libcuda.so.1"))
                strings_add_once(&names, *name);

    if (workload->cudnn.needs_link)
        strings_add_once(&names, workload->cudnn.needs_link);
    return names;
}

void nearby_find_copies(const struct workload *workload, const struct python *python, string_vec *copies)
{
    struct tour tour = {.workload = workload, .python = python, .visit = add_copies, .copies = copies};

    tour.wanted = names_worth_replacing(workload);
    if (tour.wanted.count)
        take_tour(&tour);
}

/* Relatives of what it misses. */

/* The child answers with these strings for each usable file that has the stem of a missing library. */
enum { ANSWER_PATH, ANSWER_SONAME, ANSWER_LENGTH };

static void answer_with_relatives(struct tour *tour, const char *directory)
{
    struct image *image = tour->workload->process->image;
    string_vec names = file_list(&image->root, directory, "lib*.so*");

    vec_each (name, &names) {
        if (!strings_contain(&tour->wanted, soname_stem(*name)))
            continue;

        const char *path = path_join(directory, *name);
        const struct binary *binary = image_binary(image, path);
        if (binary && binary->elf->state == ELF_USABLE) {
            child_answer(tour->answers, path);
            child_answer(tour->answers, text_or(binary->elf->soname, ""));
        }
    }
}

static void find_relatives(void *context, struct child_answers *answers)
{
    struct tour *tour = context;

    tour->answers = answers;
    take_tour(tour);
}

static void explain(struct problem *problem, const string_vec *answers)
{
    const char *stem = soname_stem(problem->name);
    string_vec majors = {0};

    for (size_t at = 0; at + ANSWER_LENGTH <= answers->count; at += ANSWER_LENGTH) {
        const char *path = answers->items[at + ANSWER_PATH];
        const char *name = path_name(path);
        if (!text_equal(soname_stem(name), stem))
            continue;

        if (text_equal(name, problem->name)) {
            vec_push(&problem->off_path, path);
        } else if (text_equal(name, answers->items[at + ANSWER_SONAME]) && !strings_contain(&majors, name)) {
            vec_push(&majors, name);
            vec_push(&problem->other_majors, path);
        }
    }
}

void nearby_explain_missing(struct workload *workload)
{
    struct tour tour = {.workload = workload, .python = workload->python, .visit = answer_with_relatives};
    VEC(struct problem *) missing = {0};

    vec_each (problem, &workload->problems) {
        if (problem->kind == PROBLEM_MISSING && soname_stem(problem->name) && missing.count < MAX_EXPLAINED) {
            vec_push(&missing, problem);
            strings_add_once(&tour.wanted, soname_stem(problem->name));
        }
    }
    if (!missing.count || workload->process->image->base->has_hung)
        return;

    /* The job never touches these directories, so one that hangs must cost only the explanation. */
    struct child_result result = child_run(find_relatives, &tour, explanation_budget_seconds);
    if (!result.has_finished) {
        trace("libraries: the search for other copies was cut short; a file system may be slow");
        workload->process->image->base->has_hung = true;
    }

    vec_each (problem, &missing)
        explain(*problem, &result.answers);
}
