#include "commands/init.h"

#include "base/escape.h"

/* In single quotes YAML has no escapes but the doubled quote. */
static const char *quoted(const char *text)
{
    string_vec between_quotes = text_split(escape_printable(text), "'");
    return text_format("'%s'", text_join(&between_quotes, "''"));
}

static void print_pin(struct buffer *out, const struct stack *stack, const char *key, const char *name,
                      const char *comment)
{
    const struct library *library = stack_library(stack, name);
    if (library && library->version.number.count)
        buffer_format(out, "%-23s # %s\n",
                      text_format("%s: '%s'", key, version_text(version_cut(library->version.number, 3))),
                      comment);
}

static void print_workloads(struct buffer *out, const struct stack *stack)
{
    string_vec names = {0};
    bool uses_python = false;
    vec_each (each, &stack->workloads) {
        const struct workload *workload = *each;
        bool is_package =
            workload->framework || workload->loaded_after || (workload->is_named && *workload->name != '/');
        uses_python |= is_package && workload->is_judged;
        if (workload->is_judged && !workload->is_bare)
            vec_push(&names, is_package ? workload->name : quoted(workload->path));
    }
    if (uses_python && stack->python)
        buffer_format(out, "python: %s\n", quoted(stack->python->path));
    if (names.count)
        buffer_format(out, "workload: [%s]\n", text_join(&names, ", "));
}

const char *render_pinned_manifest(const struct gate *gate)
{
    struct buffer out = {0};
    buffer_format(&out, "# What this image loads. Save it as /etc/cudagate.yaml.\nversion: 1\n");
    print_workloads(&out, &gate->stack);
    print_pin(&out, &gate->stack, "cuda", "cuda", "the runtime, by major and minor");
    print_pin(&out, &gate->stack, "cudnn", "cudnn", "a shorter version matches as a prefix");
    print_pin(&out, &gate->stack, "nccl", "nccl", "naming it makes a failed NCCL test an error");
    const struct library *cublas = stack_library(&gate->stack, "cublas");
    if (cublas && cublas->version.number.count)
        buffer_format(&out, "libraries:\n");
    print_pin(&out, &gate->stack, "  cublas", "cublas", "or a range, such as '>=12.4, <13'");
    buffer_format(
        &out,
        "\n# What the job needs of a host:\n# gpus: {count: 8, memory: 80GB}\n# host: {memory: 64Gi, shm: "
        "1Gi}\n"
        "# Hosts for `cudagate image` to judge against:\n# targets: [{driver: 580.65.06, gpu: H100}]\n");
    return buffer_text(&out);
}
