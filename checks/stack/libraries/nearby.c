#include "stack/libraries/nearby.h"

#include "base/path.h"
#include "stack/loader/search.h"

static const char *const usual_places[] = {
    "usr/local/cuda*/lib64",
    "usr/local/cuda*/lib",
    "usr/local/cuda*/targets/*/lib",
    "usr/local/lib",
    "usr/local/lib64",
    "usr/local/nvidia/lib64",
    "usr/lib64",
    "opt/*",
    "opt/*/lib",
    "opt/*/lib64",
    "opt/conda/envs/*/lib",
    "opt/*/lib/python3*/site-packages/nvidia/lib",
    "opt/*/lib/python3*/site-packages/nvidia/*/lib",
    "usr/local/lib/python3*/*-packages/nvidia/*/lib",
};

struct places {
    struct image *image;
    string_vec directories;
    struct map seen;
};

static void add_place(struct places *places, const char *path)
{
    const char *directory = image_directory(places->image, path);
    if (!directory || map_get(&places->seen, directory))
        return;
    const char *real_path = file_real_path(&places->image->root, directory);
    if (real_path && !map_get(&places->seen, real_path))
        vec_push(&places->directories, directory);
    map_put(&places->seen, directory, places);
    map_put(&places->seen, real_path ? real_path : directory, places);
}

static void add_places(struct places *places, string_vec paths)
{
    vec_each (path, &paths)
        add_place(places, *path);
}

static string_vec nearby_directories(const struct workload *workload, const struct python *python)
{
    const struct process *process = workload->process;
    struct places places = {.image = process->image};
    const struct root *root = &process->image->root;
    if (python) {
        vec_each (site, &python->search_path) {
            add_places(&places, file_glob(root, *site, "nvidia/*/lib"));
            add_place(&places, path_join(*site, "torch/lib"));
        }
        add_place(&places, path_join(python->prefix, "lib"));
    }
    add_places(&places, process->library_path.entries);
    vec_each (object, &workload->objects) {
        add_place(&places, (*object)->origin);
        if ((*object)->search_path)
            add_places(&places, (*object)->search_path->entries);
    }
    array_each (pattern, usual_places)
        add_places(&places, file_glob(root, "/", *pattern));
    add_places(&places, process->glibc->default_directories);
    vec_each (path, &image_cache(process->image)->paths)
        add_place(&places, path_directory(*path));
    string_vec configurations = file_glob(root, "/etc", "ld.so.conf.d/*.conf");
    vec_push(&configurations, "/etc/ld.so.conf");
    vec_each (path, &configurations)
        add_places(&places, text_words(file_text(root, *path), "\n"));
    return places.directories;
}

static void explain(struct problem *problem, struct image *image, const string_vec *files)
{
    const char *stem = soname_stem(problem->name);
    string_vec majors = {0};
    vec_each (path, files) {
        const char *name = path_name(*path);
        if (!text_equal(soname_stem(name), stem))
            continue;
        const struct binary *binary = image_binary(image, *path);
        if (!binary || binary->elf->state != ELF_USABLE)
            continue;
        if (text_equal(name, problem->name)) {
            vec_push(&problem->off_path, *path);
        } else if (text_equal(name, binary->elf->soname) && !strings_contain(&majors, name)) {
            vec_push(&majors, name);
            vec_push(&problem->other_majors, *path);
        }
    }
}

void nearby_explain_missing(struct workload *workload, const struct python *python)
{
    enum { MAX_EXPLAINED = 32 };
    string_vec directories = {0};
    size_t explained = 0;
    vec_each (problem, &workload->problems) {
        if (problem->kind != PROBLEM_MISSING || !soname_stem(problem->name) || ++explained > MAX_EXPLAINED)
            continue;
        if (!directories.count)
            directories = nearby_directories(workload, python);
        string_vec files = {0};
        vec_each (directory, &directories) {
            string_vec names = file_list(&workload->process->image->root, *directory,
                                         text_format("lib%s.so*", soname_stem(problem->name)));
            vec_each (name, &names)
                vec_push(&files, path_join(*directory, *name));
        }
        explain(problem, workload->process->image, &files);
    }
}

void nearby_find_alternatives(struct workload *workload, const struct python *python)
{
    string_vec directories = nearby_directories(workload, python);
    vec_each (directory, &directories) {
        vec_each (library, &workload->libraries) {
            const struct binary *copy =
                library->kind ? image_binary(workload->process->image, path_join(*directory, library->soname))
                              : NULL;
            if (copy && copy != library->object->file.binary && copy->elf->state == ELF_USABLE)
                strings_add_once(&workload->alternatives, *directory);
        }
    }
}

const char *nearby_newest_soname(struct process *process, const struct object *caller, const char *stem)
{
    static const char *const suffixes[] = {"14", "13", "12", "11.2", "11.0", "11", "10.2", "10.1", "10.0",
                                           "10", "9",  "8",  "7",    "3",    "2",  "1",    "0"};
    struct candidate file;
    array_each (suffix, suffixes) {
        const char *soname = text_format("lib%s.so.%s", stem, *suffix);
        if (process_loaded(process, soname) || search_first(process, caller, soname, &file))
            return soname;
    }
    return NULL;
}
