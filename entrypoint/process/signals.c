#include "process/signals.h"

#include "base/vec.h"

#include <sys/prctl.h>
#include <time.h>

static const int stop_signals[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT};
/* These change in this process only if it could not fork a checker. */
static const int changed_signals[] = {SIGCHLD, SIGTERM, SIGPIPE, SIGXFSZ, SIGBUS};

static struct sigaction given_actions[array_count(changed_signals)];
static sigset_t given_mask, taken;
static int given_subreaper;

sigset_t signals_take_over(void)
{
    sigprocmask(SIG_BLOCK, NULL, &given_mask);
    sigemptyset(&taken);
    sigaddset(&taken, SIGCHLD);
    array_each (number, stop_signals) {
        struct sigaction action;
        if (sigaction(*number, NULL, &action) == 0 && action.sa_handler != SIG_IGN &&
            !sigismember(&given_mask, *number))
            sigaddset(&taken, *number);
    }
    sigprocmask(SIG_BLOCK, &taken, NULL);
    for (size_t i = 0; i < array_count(changed_signals); i++)
        sigaction(changed_signals[i], NULL, &given_actions[i]);
    signal(SIGCHLD, SIG_DFL); /* While it is ignored, children vanish without a status. */
    prctl(PR_GET_CHILD_SUBREAPER, &given_subreaper);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return taken;
}

void signals_restore(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, given_subreaper);
    for (size_t i = 0; i < array_count(changed_signals); i++)
        sigaction(changed_signals[i], &given_actions[i], NULL);
    sigprocmask(SIG_SETMASK, &given_mask, NULL);
}

int signals_pending_stop(void)
{
    int number;
    while ((number = sigtimedwait(&taken, NULL, &(struct timespec){0})) == SIGCHLD)
        continue;
    return number > 0 ? number : 0;
}
