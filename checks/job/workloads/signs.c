#include "job/workloads/parts.h"

#include "base/path.h"
#include "job/frameworks/frameworks.h"
#include "known/programs.h"

/* The job's interpreter stands in for each step's own, since only the step's code is of interest. */
static void add_signs_of_step(struct stack *stack, const struct command *command, struct python_code step)
{
    struct job_imports code =
        job_imports_read(python_running(stack->python, command, step), command, framework_names());

    if (code.trait_places[TRAIT_INSTALLS])
        doubt_add(&stack->signs, SIGN_STRONG, code.trait_places[TRAIT_INSTALLS],
                  "an earlier step runs an installer");
    vec_append(&stack->imports.named_libraries, &code.named_libraries);
}

void add_signs_of_python(struct stack *stack, const struct stack_request *request)
{
    enum { MAX_STEPS_READ = 8 };
    const python_code_vec *steps = &request->command->python_steps;
    const char *installer = stack->imports.trait_places[TRAIT_INSTALLS];

    if (installer)
        doubt_add(&stack->signs, SIGN_STRONG, installer, "the job runs an installer");
    vec_each (variable, &stack->imports.computed_variables)
        if (text_is_one_of(variable->text, "LD_LIBRARY_PATH PYTHONPATH"))
            doubt_add(&stack->signs, SIGN_STRONG, variable->place,
                      text_format("the job assigns %s", variable->text));

    /* A .pth file may preload a library. */
    vec_each (line, &stack->python->sys_path.start_code) {
        struct source source = source_read(line->text, SOURCE_IS_MODULE);
        vec_each (event, &source.events)
            if (event->kind == EVENT_LIBRARY_NAME)
                vec_push(&stack->imports.named_libraries, (struct mention){event->name, line->place});
    }

    for (size_t i = 0; i < steps->count && i < MAX_STEPS_READ; i++)
        add_signs_of_step(stack, request->command, steps->items[i]);
}

/* A library that the job names. */

/* libcudnn, for /lib/libcudnn_ops.so.9 and for libcudnn*.so. */
static const char *family_of(const char *library)
{
    return text_until(path_name(library), "._-*{$");
}

/* The libraries that fail to load. Where none does, a fault can only be that one has the wrong version. */
static string_vec families_in_question(const struct workload *workload, const struct stack_request *request)
{
    string_vec families = {0};

    vec_each (problem, &workload->problems) {
        strings_add_once(&families, family_of(problem->name));
        if (problem->file.path)
            strings_add_once(&families, family_of(problem->file.path));
    }
    if (workload->cudnn.is_mixed || workload->cudnn.needs_link || workload_cudnn_is_too_old(workload))
        vec_push(&families, "libcudnn");
    if (families.count)
        return families;

    vec_each (name, &request->libraries)
        vec_push(&families, text_format("lib%s", nvidia_library_named(*name)->stem));
    return families;
}

static void add_sign_of_name(struct workload *workload, const string_vec *families, const mention_vec *names)
{
    vec_each (name, names) {
        const char *family = family_of(name->text);
        bool names_every_library = *path_name(name->text) == '*' || text_equal(family, "lib");

        if (names_every_library || strings_contain(families, family)) {
            const char *named = names_every_library ? "libraries by a pattern" : family;
            doubt_add(&workload->doubts, SIGN_STRONG, name->place,
                      text_format("the job names %s, and may supply it", named));
            return;
        }
    }
}

/* A file that the start command writes. */

/* With the links followed in as much of it as exists. */
static const char *settled_path(const struct root *root, const char *path)
{
    const char *real_path = file_real_path(root, path);
    if (real_path || text_equal(path, "/"))
        return text_or(real_path, path);
    return path_join(settled_path(root, path_directory(path)), path_name(path));
}

/* The working directory, which an empty entry stands for, is left out: jobs write their logs there. */
static void add_entries(string_vec *directories, string_vec entries)
{
    vec_each (entry, &entries)
        if (**entry == '/')
            strings_add_once(directories, *entry);
}

static void add_sign_of_write(struct workload *workload, const mention_vec *written_paths)
{
    const struct process *process = workload->process;
    const struct root *root = &process->image->root;
    string_vec searched = {0};

    add_entries(&searched, process->library_path.entries);
    size_t library_path_count = searched.count;
    add_entries(&searched, process->default_path.entries);
    add_entries(&searched, ldconfig_lines(root));
    size_t common_count = searched.count; /* The rest are single libraries' own paths. */
    vec_each (object, &workload->objects)
        if ((*object)->search_path)
            add_entries(&searched, (*object)->search_path->entries);
    vec_each (directory, &searched)
        *directory = settled_path(root, *directory);

    vec_each (written, written_paths) {
        const char *target = settled_path(root, written->text);
        const char *parent = settled_path(root, path_directory(written->text));
        bool is_unpacked = text_equal(path_name(written->text), ANY_TREE);
        size_t unpacked_count = text_equal(parent, "/") ? library_path_count : common_count;

        /* A link or a copy of a directory brings all that lies under it. An archive is taken to bring less,
         * or data unpacked in / or beside a venv would excuse every fault. */
        for (size_t i = 0; i < searched.count; i++) {
            const char *directory = searched.items[i];
            const char *tree = is_unpacked && i < unpacked_count ? parent : target;

            if (text_equal(parent, directory) || text_equal(tree, directory) ||
                path_is_under(directory, tree)) {
                doubt_add(
                    &workload->doubts, SIGN_STRONG, written->place,
                    text_format("the start command writes to %s, which the loader searches", directory));
                return;
            }
        }
    }
}

/* Another copy of a package. */

/* mylibrary/backends/torch is a part of another package. */
static void add_sign_of_copy(struct workload *workload, const char *copy)
{
    const struct root *root = &workload->python->image->root;
    if (!copy || !file_exists(root, path_join(copy, "__init__.py")) ||
        file_exists(root, path_join(path_directory(copy), "__init__.py")) ||
        text_equal(file_real_path(root, copy), file_real_path(root, workload->path)))
        return;

    doubt_add(&workload->doubts, SIGN_STRONG, NULL, text_format("the job may import its own copy, %s", copy));
}

/* It may lie in the job's folder or, if the job changes sys.path, in any directory that its code names. */
static void look_for_copy(struct workload *workload, const struct job_imports *imports)
{
    bool changes_path = imports->trait_places[TRAIT_CHANGES_SYS_PATH] != NULL;

    if (changes_path || workload->problems.count)
        add_sign_of_copy(workload, job_folder_find(workload->python, workload->name).path);
    if (changes_path && !workload_is_sound(workload))
        vec_each (path, &imports->named_paths)
            add_sign_of_copy(workload, path_join(*path, workload->name));
}

void add_signs_of_workload(struct workload *workload, const struct stack *stack,
                           const struct stack_request *request)
{
    const struct command *command = request->command;
    string_vec families = families_in_question(workload, request);
    if (!workload->process || !families.count)
        return;

    add_sign_of_name(workload, &families, &command->named_libraries);
    add_sign_of_name(workload, &families, &stack->imports.named_libraries);
    if (command->written_paths.count)
        add_sign_of_write(workload, &command->written_paths);
    if (workload->python && workload->is_in_stack)
        look_for_copy(workload, &stack->imports);
}
