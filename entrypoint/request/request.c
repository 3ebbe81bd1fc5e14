/* What is expected comes from these sources, and a later one beats an earlier one:
 *
 *     the manifest   --manifest, or the one that the image names, or /etc/cudagate.yaml
 *     the image      its CUDAGATE_SET, and the --set of a gate in its command, if it is judged from outside
 *     our settings   CUDAGATE_SET, then --set
 *     our options    --mode, --timeout, --strict, --rehearse and the targets */
#include "request/request.h"

#include "base/path.h"
#include "request/manifest.h"
#include "request/node_list.h"
#include "rules/verdict.h"

#include <limits.h>
#include <unistd.h>

#define MANIFEST_DIRECTORY "/etc"
#define MANIFEST_NAME "cudagate.yaml"
#define DEFAULT_MANIFEST MANIFEST_DIRECTORY "/" MANIFEST_NAME

static void usage_mistake(struct report *report, const char *message)
{
    report_add(check_begin(report, CHECK_MANIFEST), F_USAGE_INVALID, "%s", message);
}

static bool has_computed_option(const string_vec *words)
{
    for (size_t i = 0; i < words->count && !text_equal(words->items[i], "--"); i++)
        if (strchr(words->items[i], '?'))
            return true;
    return false;
}

/* What the image would ask for at its start: its variables, and the options of a gate in its command. */
static struct options options_of_image(const struct other_image *other, struct report *report)
{
    static char *no_arguments[] = {NULL};
    const struct image_config *config = &other->config;
    struct options of_variables = options_parse(no_arguments, &config->environment);

    struct image *image = image_new(other->root, config->working_directory);
    string_vec words = command_resolve(image, &config->environment, config->command).gate_words;
    if (!words.count)
        return of_variables;

    bool is_computed = has_computed_option(&words);
    bool is_in_a_script = !strings_contain(&config->command, words.items[0]);
    vec_push(&words, NULL);
    struct options of_gate = options_parse((char **)words.items + 1, &config->environment);
    if (!runs_on_the_host(&of_gate))
        return of_variables;

    /* An ENTRYPOINT with no CMD gets its job later. */
    bool is_mistaken = of_gate.mistake && *of_gate.command;

    /* A script's mistake may only be a variable that the image gets at its start, as in `--nodes $NODES`. */
    if (is_computed || (is_in_a_script && is_mistaken)) {
        check_cannot(check_begin(report, CHECK_MANIFEST), REQUIRED_NEVER,
                     "the options of the image's gate are not known before its start%s",
                     is_computed ? "" : text_format(" (%s)", of_gate.mistake));
        return of_variables;
    }

    if (is_mistaken)
        usage_mistake(report, text_format("the gate in the image's command: %s", of_gate.mistake));
    return of_gate;
}

/* The image's variables, directory and command take the place of our own. Returns the image's options. */
static struct options enter_image(const struct options *options, struct gate_request *request,
                                  struct spec *spec, struct report *report)
{
    struct other_image image = {0};
    struct error error;
    if (!other_image_open(options, &request->environment, &image, &error)) {
        usage_mistake(report, error.message);
        return (struct options){0};
    }

    spec->image_name = image.name;
    request->is_other_image = true;
    request->root = image.root;
    request->environment = image.config.environment;
    request->working_directory = image.config.working_directory;
    if (!request->command.count)
        request->command = image.config.command;

    struct options of_image = options_of_image(&image, report);
    if (of_image.manifest)
        of_image.manifest = path_join(request->working_directory, of_image.manifest);
    return of_image;
}

/* A dangling link is listed, though it does not exist. It is a manifest that cannot be read. */
static bool has_default_manifest(const struct root *root)
{
    return file_exists(root, DEFAULT_MANIFEST) || file_list(root, MANIFEST_DIRECTORY, MANIFEST_NAME).count;
}

static void read_settings(const struct options *options, struct spec *spec, struct report *report)
{
    vec_each (setting, &options->variable_settings)
        manifest_read_shared_setting(spec, report, *setting);
    vec_each (setting, &options->settings)
        manifest_read_setting(spec, report, *setting);
}

static void read_expectations(const struct options *options, const struct options *of_image,
                              const struct root *root, struct spec *spec, struct report *report)
{
    if (options->manifest)
        manifest_read_file(spec, report, &own_root, options->manifest);
    else if (of_image->manifest)
        manifest_read_file(spec, report, root, of_image->manifest);
    else if (has_default_manifest(root))
        manifest_read_file(spec, report, root, DEFAULT_MANIFEST);

    read_settings(of_image, spec, report);
    spec->is_strict |= of_image->is_strict;
    read_settings(options, spec, report);

    /* Nothing is reported in `off` mode, and a mistake must be. */
    if (spec->mode == MODE_OFF && report_has_error(report))
        spec->mode = MODE_WARN;
}

static void add_default_label(struct spec *spec, const char *name, const char *value)
{
    if (value && !spec_label(spec, name))
        vec_push(&spec->labels, (struct label){.name = name, .value = value});
}

static void apply_options(const struct options *options, const struct environment *environment,
                          struct spec *spec)
{
    add_default_label(spec, "node", environment_value(environment, "NODE_NAME"));
    add_default_label(spec, "node", environment_value(environment, "SLURMD_NODENAME"));
    add_default_label(spec, "job", environment_value(environment, "SLURM_JOB_ID"));

    spec->mode = options_mode(options, spec->mode);
    if (!runs_on_the_host(options))
        spec->enforces_only_some = false;

    if (options->timeout > 0)
        spec->timeout = options->timeout;
    if (options->is_strict)
        spec->is_strict = true;
    if (options->rehearses)
        spec->smoke_imports = SMOKE_REQUIRED;
    spec->is_node_only = options->is_node_only;

    if (spec->smoke[TEST_NCCL] == SMOKE_OFF)
        spec->nccl_spans_job = false;
}

/* --target and --targets add up, and together they replace the manifest's targets. */
static void read_targets(const struct options *options, struct spec *spec, struct report *report)
{
    if (!options->targets.count && !options->targets_file)
        return;

    struct error error;
    spec->targets = options->targets;
    if (options->targets_file && !node_list_read(options->targets_file, &spec->targets, &error))
        usage_mistake(report, text_format("--targets %s: %s", options->targets_file, error.message));
}

static const char *find_layout_mistake(const struct cluster_layout *layout)
{
    const char *missing = NULL;
    if (layout->node_count < 1)
        missing = "the number of nodes (--nodes)";
    else if (layout->node < 0)
        missing = "this node's rank (--node-rank)";
    else if (!layout->address && layout->node_count > 1)
        missing = "node 0's address (--join-address)";

    if (missing)
        return text_format(
            "smoke.nccl.scope is job, and neither the launcher's variables nor an option gives %s", missing);
    if (layout->node >= layout->node_count || layout->node_count > MAX_NODES)
        return text_format("this is node %d of %d; nodes count from 0, up to %d", layout->node,
                           layout->node_count, MAX_NODES);
    return NULL;
}

struct gate_request request_read(const struct options *options, const struct environment *environment,
                                 struct spec *spec, struct report *report)
{
    struct gate_request request = {
        .spec = spec,
        .environment = *environment,
        .working_directory = text_or(getcwd(arena_alloc(PATH_MAX), PATH_MAX), "/"),
        .wants_every_detail =
            options->format == FORMAT_JSON || options->report_file || options->verb == VERB_INSPECT,
        .layout = launcher_layout(environment, options->layout),
    };
    for (char **word = options->command; *word; word++)
        vec_push(&request.command, *word);

    struct options of_image = {0};
    (void)check_begin(report, CHECK_MANIFEST);
    if (options->mistake)
        usage_mistake(report, options->mistake);
    else if (options->root || options->archive)
        of_image = enter_image(options, &request, spec, report);

    check_variable_names(report, environment);
    read_expectations(options, &of_image, &request.root, spec, report);
    apply_options(options, environment, spec);
    read_targets(options, spec, report);

    const char *layout_mistake = find_layout_mistake(&request.layout);
    if (runs_on_the_host(options) && spec->nccl_spans_job && layout_mistake) {
        usage_mistake(report, layout_mistake);
        spec->nccl_spans_job = false; /* The other nodes cannot be reached. */
    }
    return request;
}

struct spec request_spec_without_files(const struct options *options, const struct environment *environment)
{
    struct spec spec = spec_defaults();
    struct report unseen = {.spec = &spec};

    read_settings(options, &spec, &unseen);
    apply_options(options, environment, &spec);
    return spec;
}

void request_explain_findings(const struct options *options, const struct gate_request *request,
                              struct report *report)
{
    const struct file_user *user = request->root.user;

    vec_each (finding, &report->findings) {
        if ((*finding)->scope.check == CHECK_MANIFEST)
            continue;

        if (options->root && !options->config)
            finding_note(*finding,
                         "without --config, the image's variables, such as LD_LIBRARY_PATH, are unknown");
        if (user && user->denied)
            finding_note(*finding, "the image's User, %s, has no permission for %s", user->name,
                         file_tree_path(user->denied));
    }
}
