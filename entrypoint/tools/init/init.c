/* `cudagate init`: a short manifest that pins what the job loads. */
#include "tools/tools.h"

#include "base/escape.h"
#include "io/print.h"

/* In single quotes YAML has no escapes but the doubled quote. */
static const char *quoted(const char *text)
{
    return text_format("'%s'", text_replace(escape_printable(text), "'", "''"));
}

/* Whatever else the job imports is judged without being named. */
static bool is_listed(const struct workload *workload)
{
    return workload->is_pinned && workload->is_in_stack;
}

/* NULL if there is none, or if the listed workloads disagree, since a pin must hold for each. */
static const char *version_to_pin(const struct stack *stack, const char *name)
{
    const char *version = NULL;

    vec_each (workload, &stack->workloads) {
        const struct library *library = workload_library(*workload, name);
        if (!library || !is_listed(*workload))
            continue;
        if (!library->version.number.count)
            return NULL;

        const char *own = version_text(version_cut(library->version.number, 3));
        if (version && !text_equal(version, own))
            return NULL;
        version = own;
    }
    return version;
}

static void print_pins(struct buffer *out, const struct stack *stack)
{
    static const struct {
        const char *library;
        const char *section;
        const char *key;
        const char *comment;
    } pins[] = {
        {"cuda", "", "cuda", "the runtime, by major and minor"},
        {"cudnn", "", "cudnn", "a shorter version matches as a prefix"},
        {"nccl", "", "nccl", "naming it makes a failed NCCL test an error"},
        {"cublas", "libraries:\n", "  cublas", "or a range, such as '>=12.4, <13'"},
    };

    array_each (pin, pins) {
        const char *version = version_to_pin(stack, pin->library);
        if (version)
            buffer_format(out, "%s%-23s # %s\n", pin->section, text_format("%s: '%s'", pin->key, version),
                          pin->comment);
    }
}

static void print_packages(struct buffer *out, const struct stack *stack)
{
    string_vec pins = {0};

    vec_each (each, &stack->workloads) {
        const struct workload *workload = *each;
        const struct distribution *record = workload->build.distribution;
        if (workload->framework && record && is_listed(workload) && workload->python == stack->python)
            strings_add_once(&pins, text_format("  %s: %s\n", escape_printable(distribution_title(record)),
                                                quoted(record->version)));
    }

    if (pins.count)
        buffer_format(out, "packages:\n%s", text_join(&pins, ""));
}

static void print_workloads(struct buffer *out, const struct stack *stack)
{
    string_vec names = {0};
    const struct python *python = NULL;

    vec_each (each, &stack->workloads) {
        const struct workload *workload = *each;
        bool is_package = workload->python && *workload->name != '/';
        if (!is_listed(workload) || workload->is_bare)
            continue;

        if (is_package && !python)
            python = workload->python;
        strings_add_once(&names, is_package ? workload->name : quoted(workload->path));
    }

    if (python)
        buffer_format(out, "python: %s\n", quoted(python->path));
    if (names.count)
        buffer_format(out, "workload: [%s]\n", text_join(&names, ", "));
}

/* Why the pins may not be those of the job, or NULL. */
static const char *find_caveat(const struct gate *gate)
{
    const struct workload *own = gate->stack.workloads.items[0];

    if (!gate->command.words.count && !own->is_named)
        return "no command was given, so this may not be what the job loads; run `cudagate init -- COMMAND`";
    vec_each (sign, &gate->stack.signs)
        if (sign->strength == SIGN_STRONG)
            return text_format("this may not be what the job loads: %s", doubt_text(sign));
    if (own->is_bare && own->libraries.count)
        return "the command links none of these libraries; they are what it would find by name";
    return NULL;
}

/* The manifest usually goes to a file, so the person who runs this is told as well. */
static void remark(struct buffer *out, const char *text)
{
    buffer_format(out, "# Note: %s.\n", escape_printable(text));
    print_complaint(text);
}

const char *render_pinned_manifest(const struct gate *gate)
{
    struct buffer pins = {0};
    print_packages(&pins, &gate->stack);
    print_pins(&pins, &gate->stack);

    struct buffer out = {0};
    buffer_format(&out, "# What the job loads. Save it as /etc/cudagate.yaml.\n");

    const char *caveat = find_caveat(gate);
    if (caveat)
        remark(&out, caveat);
    if (!pins.length)
        remark(&out, "no version of CUDA, cuDNN, NCCL or cuBLAS was found, so nothing is pinned");

    buffer_format(&out, "version: 1\n");
    print_workloads(&out, &gate->stack);
    buffer_format(&out, "%s\n", buffer_text(&pins));
    buffer_format(&out, "# What the job needs of a host:\n"
                        "# gpus: {count: 8, memory: 80GB}\n"
                        "# host: {memory: 64Gi, shm: 1Gi}\n"
                        "# Hosts for `cudagate image` to judge against:\n"
                        "# targets: [{driver: 580.65.06, gpu: H100}]\n");
    return buffer_text(&out);
}
