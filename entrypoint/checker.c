#include "checker.h"

#include "base/clock.h"
#include "output/output.h"

#include "request/request.h"

#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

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

static void conclude(const struct checker *checker, const struct report *report, const struct gate *gate)
{
    const struct options *options = checker->options;
    double now = clock_now();
    shared->stops_job = report_stops_job(report);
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
    struct spec spec = spec_defaults();
    struct report report = {.spec = &spec};
    shared = checker->shared;
    struct gate_request request = request_read(options, &checker->environment, &spec, &report);
    request.observer = &observer;
    request.deadline = checker->started + spec.timeout;
    shared->mode = (int)spec.mode;
    shared->may_pass_unchecked =
        !spec_expects_something(&spec) && !report.findings.count && !options->is_strict;
    move_deadline(request.deadline);
    if (spec.mode == MODE_OFF) {
        shared->exit_code = 0;
        return;
    }

    const struct gate *gate = report.findings.count ? NULL : run_gate(options, &request, &report);
    vec_each (finding, &report.findings)
        if (options->root && !options->config && (*finding)->scope.check != CHECK_MANIFEST)
            finding_note(*finding,
                         "without --config, the image's variables, such as LD_LIBRARY_PATH, are unknown");
    conclude(checker, &report, gate);
}

void checker_report_failure(void *context)
{
    const struct checker *checker = context;
    shared = checker->shared;
    struct spec spec = {.is_strict = checker->options->is_strict, .mode = (enum mode)shared->mode};
    struct report report = {.spec = &spec};
    struct scope scope = check_begin(&report, shared->worker_count ? CHECK_DRIVER : CHECK_LIBRARIES);
    if (checker->ending.timed_out)
        report_add(scope, F_DEADLINE_PASSED,
                   "the checks had not finished at the deadline; a file system may be hanging");
    else
        check_cannot(scope,
                     shared->may_pass_unchecked && checker->options->verb <= VERB_CHECK ? REQUIRED_NEVER
                                                                                        : REQUIRED_ALWAYS,
                     "the checker died (%s)",
                     checker->ending.crash_signal ? strsignal(checker->ending.crash_signal)
                                                  : "it exited early")
            ->fix = "if no memory limit killed it, this is a fault of cudagate: please report it";
    conclude(checker, &report, NULL);
}
