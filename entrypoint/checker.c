#include "checker.h"

#include "base/clock.h"
#include "output/output.h"
#include "request/image_config.h"
#include "request/manifest.h"

#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#define DEFAULT_MANIFEST "cudagate.yaml"
static const double seconds_to_print = 5, seconds_before_progress = 1;

/* The observer's calls carry no context, and there is one checker in a process. */
static struct shared_state *shared;
static bool shows_progress;

static void note_worker(pid_t pid)
{
    if (shared->worker_count < MAX_WORKERS_NOTED) {
        shared->workers[shared->worker_count] = pid;
        shared->worker_count++;
    }
}

static void show_progress(const char *activity, double seconds)
{
    static int shown;
    if (seconds < seconds_before_progress || (int)seconds == shown || !isatty(STDERR_FILENO))
        return;
    shown = (int)seconds;
    shows_progress = true;
    output_text(STDERR_FILENO, text_format("\r\033[Kcudagate: %s (%d s)", activity, shown));
}

static void move_deadline(double deadline)
{
    shared_state_move_deadline(shared, deadline);
}

static const struct pool_observer observer = {note_worker, show_progress, move_deadline};

static void read_image_config(const struct options *options, struct gate_request *request,
                              struct report *report)
{
    struct image_config config;
    struct error error;
    request->root = file_real_path(&own_root, options->root);
    if (!request->root || !file_is_directory(&own_root, request->root)) {
        report_add(report, F_USAGE_INVALID, "--root: %s is not a directory", options->root);
    } else if (!image_config_read(options->config, &config, &error)) {
        report_add(report, F_USAGE_INVALID, "%s", error.message);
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
    const struct root root = {request->root};
    const char *named_inside =
        request->root ? environment_value(&request->environment, "CUDAGATE_MANIFEST") : NULL;
    if (options->manifest)
        manifest_read_file(spec, report, &own_root, options->manifest);
    else if (named_inside)
        manifest_read_file(spec, report, &root, named_inside);
    else if (file_exists(&root, "/etc/" DEFAULT_MANIFEST) ||
             file_list(&root, "/etc", DEFAULT_MANIFEST).count) /* a dangling link */
        manifest_read_file(spec, report, &root, "/etc/" DEFAULT_MANIFEST);
    string_vec settings =
        text_words(request->root ? environment_get(&request->environment, "CUDAGATE_SET") : NULL, ";");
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
        report_add(report, F_USAGE_INVALID,
                   "smoke.nccl.scope is job, and neither the launcher's variables nor an option gives %s",
                   lacking);
    else if (layout->member >= layout->members || layout->members > MAX_MEMBERS)
        report_add(report, F_USAGE_INVALID, "this is node %d of %d; nodes count from 0, up to %d",
                   layout->member, layout->members, MAX_MEMBERS);
}

static struct gate_request read_request(const struct checker *checker, struct spec *spec,
                                        struct report *report)
{
    const struct options *options = checker->options;
    char directory[PATH_MAX];
    struct gate_request request = {
        .spec = spec,
        .environment = checker->environment,
        .observer = &observer,
        .working_directory = text_format("%s", getcwd(directory, sizeof directory) ? directory : "/"),
        .wants_every_detail =
            options->format == FORMAT_JSON || options->report_file || options->verb == VERB_INSPECT};
    for (char **word = options->command; *word; word++)
        vec_push(&request.command, *word);
    check_begin(report, CHECK_MANIFEST);
    if (options->mistake)
        report_add(report, F_USAGE_INVALID, "%s", options->mistake);
    else if (options->root)
        read_image_config(options, &request, report);
    read_manifest(options, &request, spec, report);

    bool is_on_host = options->verb == VERB_RUN || options->verb == VERB_CHECK;
    spec->mode = options->has_mode ? options->mode : is_on_host ? spec->mode : MODE_ENFORCE;
    spec->targets = options->targets.count ? options->targets : spec->targets;
    spec->nccl_spans_job &= spec->smoke[TEST_NCCL] != SMOKE_OFF;
    request.deadline = checker->started + (options->timeout > 0 ? options->timeout : spec->timeout);
    request.layout = launcher_layout(&checker->environment, options->layout);
    if (is_on_host && spec->nccl_spans_job)
        check_layout(&request.layout, report);
    return request;
}

static void conclude(const struct checker *checker, const struct report *report, const struct gate *gate)
{
    const struct options *options = checker->options;
    double now = clock_now();
    shared->exit_code = report_exit_code(report, NULL);
    /* A job must not wait long for a blocked stream, while a report that is the whole output may. */
    move_deadline(options->verb == VERB_RUN ? now + seconds_to_print
                                            : MAX(shared->deadline, now + seconds_to_print));
    if (shows_progress)
        output_text(STDERR_FILENO, "\r\033[K");
    if (options->verb == VERB_INIT && gate)
        output_text(STDOUT_FILENO, render_pinned_manifest(gate));
    if (options->verb != VERB_INIT || report_has_error(report))
        output_result(&(struct result){options, report, gate, (enum mode)shared->mode, now - checker->started,
                                       shared->watchdog, -1});
}

static const struct gate *run_gate(const struct options *options, const struct gate_request *request,
                                   struct report *report)
{
    if (options->verb == VERB_RUN || options->verb == VERB_CHECK)
        return gate_check(request, report);
    if (options->verb == VERB_IMAGE)
        return gate_image(request, report);
    const struct gate *gate = gate_inspect(request, report);
    judge_command(report, &gate->command);
    if (options->verb == VERB_INIT) /* A manifest of a broken image would not pass on it. */
        judge_libraries(report, &gate->stack, request->spec);
    return gate->command.exec_error ? NULL : gate;
}

void checker_run(void *context)
{
    const struct checker *checker = context;
    const struct options *options = checker->options;
    struct spec spec = manifest_defaults();
    struct report report = {.is_strict = options->is_strict};
    shared = checker->shared;
    struct gate_request request = read_request(checker, &spec, &report);
    shared->mode = (int)spec.mode;
    shared->may_pass_unchecked =
        !spec_expects_something(&spec) && !report.findings.count && !options->is_strict;
    move_deadline(request.deadline);
    if (spec.mode == MODE_OFF) {
        shared->exit_code = 0;
        return;
    }
    report.ignored = spec.ignored;
    const struct gate *gate = report.findings.count ? NULL : run_gate(options, &request, &report);
    vec_each (finding, &report.findings)
        if (options->root && !options->config && (*finding)->check != CHECK_MANIFEST)
            finding_note(*finding,
                         "without --config, the image's variables, such as LD_LIBRARY_PATH, are unknown");
    conclude(checker, &report, gate);
}

void checker_report_failure(void *context)
{
    const struct checker *checker = context;
    struct report report = {0};
    shared = checker->shared;
    check_begin(&report, shared->worker_count ? CHECK_DRIVER : CHECK_LIBRARIES);
    if (checker->ending.timed_out)
        report_add(&report, F_DEADLINE_PASSED,
                   "the checks had not finished at the deadline; a file system may be hanging");
    else
        check_cannot(&report, !shared->may_pass_unchecked || checker->options->verb > VERB_CHECK,
                     "the checker died (%s)",
                     checker->ending.crash_signal ? strsignal(checker->ending.crash_signal)
                                                  : "it exited early")
            ->fix = "if no memory limit killed it, this is a fault of cudagate: please report it";
    conclude(checker, &report, NULL);
}
