/* `cudagate inspect`: what will load, and from where. */
#include "output/output.h"

#include "base/escape.h"
#include "output/table.h"
#include "rules/fit/driver_rules.h"

static void add_library(struct table *table, const struct library *library)
{
    table_add(table, NULL, library->name,
              library->version.number.count ? version_text(library->version.number) : "-", library->path,
              library->found_by, NULL);
    vec_each (path, &library->shadowed)
        table_add(table, DIM, "", "shadows", *path, NULL);
}

static void add_problem(struct table *table, const struct problem *problem)
{
    if (problem->kind == PROBLEM_MISSING)
        table_add(table, RED, problem->name, "-", "not found", NULL);
    else if (problem->kind == PROBLEM_INVALID)
        table_add(table, RED, problem->name, "-", problem->file.path, problem->why, NULL);
    vec_each (path, &problem->off_path)
        table_add(table, DIM, "", "off path", *path, NULL);
}

static void print_workload(struct buffer *out, const struct workload *workload, bool colour)
{
    const char *release = workload->build.release;
    const char *note = workload->is_absent           ? "not found"
                       : workload->why_unchecked     ? workload->why_unchecked
                       : workload->build.is_cpu_only ? "built without CUDA"
                       : workload->is_bare           ? "what a dlopen by name finds"
                       : workload->is_judged         ? NULL
                                                     : "its findings would be warnings";
    const char *title = text_format("%s%s%s", workload->name, release ? " " : "", release ? release : "");
    buffer_format(out, "%s  %s%s\n", styled(escape_printable(title), BOLD, colour),
                  escape_printable(workload->path ? workload->path : ""),
                  note ? escape_printable(text_format("  (%s)", note)) : "");
    struct table table = {0};
    table_add(&table, BOLD, "LIBRARY", "VERSION", "PATH", "FOUND BY", NULL);
    vec_each (library, &workload->libraries)
        add_library(&table, library);
    string_vec shown = {0}; /* Several files may need one library. */
    vec_each (problem, &workload->problems) {
        if (!strings_contain(&shown, problem->name))
            add_problem(&table, problem);
        vec_push(&shown, problem->name);
    }
    if (table.rows.count > 1)
        table_print(&table, out, colour);
    buffer_format(out, "\n");
}

const char *render_inspection(const struct gate *gate, bool colour)
{
    struct buffer out = {0};
    const struct python *python = gate->stack.python;
    const struct driver_file *driver = &gate->stack.driver.loaded;
    if (python)
        buffer_format(&out, "%s\n\n",
                      escape_printable(text_format("Python %s  %s  (%s)", version_text(python->version),
                                                   python->path, python->reason)));
    if (gate->stack.why_no_python)
        buffer_format(&out, "%s\n\n", escape_printable(gate->stack.why_no_python));
    vec_each (workload, &gate->stack.workloads)
        print_workload(&out, *workload, colour);
    buffer_format(&out, "driver  %s%s\n",
                  driver->kind == DRIVER_ABSENT ? "none; the host supplies it"
                                                : escape_printable(driver_file_line(driver)),
                  driver->kind == DRIVER_STUB      ? ", a stub"
                  : driver->kind == DRIVER_INVALID ? ", not a library"
                                                   : "");
    return buffer_text(&out);
}
