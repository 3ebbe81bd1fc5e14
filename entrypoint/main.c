/* This process only waits and execs. All checking happens in a child, so the job inherits nothing of it. */
#include "base/clock.h"
#include "base/escape.h"
#include "base/trace.h"
#include "checker.h"
#include "commands/copy.h"
#include "commands/explain.h"
#include "output/output.h"
#include "process/launch.h"
#include "process/signals.h"
#include "release.h"
#include "request/manifest.h"

#include <unistd.h>

static const double seconds_to_report_failure = 2;

static int print(const char *text, const char *mistake)
{
    if (text)
        output_text(STDOUT_FILENO, text);
    else
        output_text(STDERR_FILENO, text_format("cudagate: %s\n", escape_printable(mistake)));
    return text ? 0 : catalogue[F_USAGE_INVALID].exit_code;
}

static int run_utility(const struct options *options)
{
    struct error error = {options->mistake};
    const char *operand = options->command[0];
    if (options->verb == VERB_HELP || options->verb == VERB_VERSION)
        return print(options->verb == VERB_HELP ? options_help() : "cudagate " CUDAGATE_VERSION "\n", NULL);
    if (!error.message && (operand ? options->command[1] != NULL : options->verb == VERB_COPY))
        error.message = "this command takes one argument; see `cudagate --help`";
    if (error.message)
        return print(NULL, error.message);
    const char *text = options->verb == VERB_COPY
                           ? (copy_program(operand, options->copies_probe, &error) ? "" : NULL)
                       : options->as_markdown ? explain_as_markdown()
                                              : explain_topic(operand, &error);
    return print(text, error.message);
}

/* Returns the signal that told the gate to stop, or 0. The verdict is in the shared state. */
static int run_checker(struct checker *checker, const sigset_t *signals)
{
    struct shared_state *shared = checker->shared;
    checker->ending = watchdog_run(shared, signals, checker_run, checker);
    int stop_signal = checker->ending.stop_signal ? checker->ending.stop_signal : signals_pending_stop();
    if (stop_signal || shared->exit_code >= 0)
        return stop_signal;
    shared->deadline = clock_now() + seconds_to_report_failure;
    stop_signal = watchdog_run(shared, signals, checker_report_failure, checker).stop_signal;
    if (shared->exit_code < 0) {
        shared->stops_job = shared->mode == MODE_ENFORCE;
        shared->exit_code = catalogue[F_NOT_CHECKED].exit_code;
    }
    return stop_signal ? stop_signal : signals_pending_stop();
}

int main(int argc, char **argv)
{
    struct environment environment = environment_from(environ);
    struct options options = options_parse(argv + (argc > 0), &environment);
    if (options.is_verbose)
        trace_enable();
    if (options.verb >= VERB_EXPLAIN)
        return run_utility(&options);
    bool has_job = options.verb == VERB_RUN && *options.command;
    if (options.mode == MODE_OFF && (has_job || options.verb != VERB_RUN))
        return has_job ? launch_exec(options.command) : 0;

    sigset_t signals = signals_take_over();
    struct checker checker = {.options = &options, .environment = environment, .started = clock_now()};
    checker.shared = shared_state_new(
        checker.started + (options.timeout > 0 ? options.timeout : spec_defaults().timeout), options.mode);
    int stop_signal = run_checker(&checker, &signals);
    if (stop_signal)
        return 128 + stop_signal;
    if (checker.shared->exit_code && (checker.shared->stops_job || (options.verb == VERB_RUN && !has_job)))
        return checker.shared->exit_code;
    if (!has_job)
        return 0;
    if (options.supervises && checker.shared->mode != MODE_OFF)
        return launch_supervised(&options);
    signals_restore();
    return launch_exec(options.command);
}
