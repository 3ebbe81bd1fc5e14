#include "request/request.h"

#include "request/image_config.h"
#include "request/manifest.h"

#include <limits.h>
#include <unistd.h>

#define DEFAULT_MANIFEST "cudagate.yaml"

static void read_image_config(const struct options *options, struct gate_request *request,
                              struct report *report)
{
    struct image_config config;
    struct error error;
    request->root.directory = file_real_path(&own_root, options->root);
    if (!request->root.directory || !file_is_directory(&own_root, request->root.directory)) {
        report_add(check_begin(report, CHECK_MANIFEST), F_USAGE_INVALID, "--root: %s is not a directory",
                   options->root);
    } else if (!image_config_read(options->config, &config, &error)) {
        report_add(check_begin(report, CHECK_MANIFEST), F_USAGE_INVALID, "%s", error.message);
    } else {
        request->environment = config.environment;
        request->working_directory = config.working_directory;
        request->command = request->command.count ? request->command : config.command;
    }
}

/* The variables of an unpacked image stand in for our own, and their paths lie inside it. */
static void read_manifest(const struct options *options, const struct gate_request *request,
                          struct spec *spec, struct report *report)
{
    const struct root root = request->root;
    const char *named_inside =
        request->root.directory ? environment_value(&request->environment, "CUDAGATE_MANIFEST") : NULL;
    if (options->manifest)
        manifest_read_file(spec, report, &own_root, options->manifest);
    else if (named_inside)
        manifest_read_file(spec, report, &root, named_inside);
    else if (file_exists(&root, "/etc/" DEFAULT_MANIFEST) ||
             file_list(&root, "/etc", DEFAULT_MANIFEST).count) /* a dangling link */
        manifest_read_file(spec, report, &root, "/etc/" DEFAULT_MANIFEST);
    string_vec settings = text_words(
        request->root.directory ? environment_get(&request->environment, "CUDAGATE_SET") : NULL, ";");
    vec_each (setting, &options->settings)
        vec_push(&settings, *setting);
    vec_each (setting, &settings)
        if (strchr(*setting, '='))
            manifest_read_setting(spec, report, *setting);
}

static void check_layout(const struct job_layout *layout, struct report *report)
{
    const char *lacking = layout->members < 1                       ? "the number of nodes (--nodes)"
                          : layout->member < 0                      ? "this node's rank (--node-rank)"
                          : !layout->address && layout->members > 1 ? "node 0's address (--join-address)"
                                                                    : NULL;
    if (lacking)
        report_add(check_begin(report, CHECK_MANIFEST), F_USAGE_INVALID,
                   "smoke.nccl.scope is job, and neither the launcher's variables nor an option gives %s",
                   lacking);
    else if (layout->member >= layout->members || layout->members > MAX_MEMBERS)
        report_add(check_begin(report, CHECK_MANIFEST), F_USAGE_INVALID,
                   "this is node %d of %d; nodes count from 0, up to %d", layout->member, layout->members,
                   MAX_MEMBERS);
}

struct gate_request request_read(const struct options *options, const struct environment *environment,
                                 struct spec *spec, struct report *report)
{

    char directory[PATH_MAX];
    struct gate_request request = {
        .spec = spec,
        .environment = *environment,

        .working_directory = text_format("%s", getcwd(directory, sizeof directory) ? directory : "/"),
        .wants_every_detail =
            options->format == FORMAT_JSON || options->report_file || options->verb == VERB_INSPECT};
    for (char **word = options->command; *word; word++)
        vec_push(&request.command, *word);
    check_begin(report, CHECK_MANIFEST);
    if (options->mistake)
        report_add(check_begin(report, CHECK_MANIFEST), F_USAGE_INVALID, "%s", options->mistake);
    else if (options->root)
        read_image_config(options, &request, report);
    read_manifest(options, &request, spec, report);

    bool is_on_host = options->verb == VERB_RUN || options->verb == VERB_CHECK;
    spec->mode = options->has_mode ? options->mode : is_on_host ? spec->mode : MODE_ENFORCE;
    spec->is_strict |= options->is_strict;
    spec->targets = options->targets.count ? options->targets : spec->targets;
    spec->nccl_spans_job &= spec->smoke[TEST_NCCL] != SMOKE_OFF;
    if (options->timeout > 0)
        spec->timeout = options->timeout;
    request.layout = launcher_layout(environment, options->layout);
    if (is_on_host && spec->nccl_spans_job)
        check_layout(&request.layout, report);
    return request;
}
