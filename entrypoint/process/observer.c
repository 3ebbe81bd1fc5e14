#include "process/observer.h"

#include "output/print.h"

#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

/* The gate's calls carry no context. */
static struct shared_state *watched;
static int seconds_shown;

static void note_worker(pid_t worker)
{
    shared_state_note_worker(watched, worker);
}

static void show_progress(const char *activity, double seconds)
{
    int whole_seconds = (int)seconds;
    if (whole_seconds == 0 || whole_seconds == seconds_shown)
        return;

    /* A terminal that Ctrl-S has stopped must not hold up the checks. */
    if (!isatty(STDERR_FILENO) || !can_print_at_once(STDERR_FILENO))
        return;

    seconds_shown = whole_seconds;
    (void)print_text(STDERR_FILENO, text_format(CLEAR_LINE "cudagate: %s (%d s)", activity, whole_seconds));
}

static void move_deadline(double deadline)
{
    watched->deadline = deadline;
}

static void note_findings(const struct report *report)
{
    interim_save(&watched->interim, report);
}

void observer_attach(struct gate_request *request, struct shared_state *shared)
{
    static const struct pool_observer observer = {
        .worker_started = note_worker,
        .waiting = show_progress,
        .deadline_moved = move_deadline,
    };

    watched = shared;
    request->observer = &observer;
    request->note_findings = note_findings;
    request->deadline = shared->deadline;
}

void observer_clear_progress(void)
{
    if (seconds_shown && can_print_at_once(STDERR_FILENO))
        (void)print_text(STDERR_FILENO, CLEAR_LINE);
    seconds_shown = 0;
}
