#include "process/launch.h"

#include "base/escape.h"
#include "base/quantity.h"
#include "output/output.h"
#include "process/signals.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

int launch_exec(char **command)
{
    execvp(command[0], command);
    int cause = errno;
    output_text(STDERR_FILENO, text_format("cudagate: cannot start `%s`: %s\n", escape_printable(command[0]),
                                           strerror(cause)));
    return cause == ENOENT ? 127 : 126;
}

/* The stream that is a terminal on which we are in the foreground, or -1. */
static int own_terminal(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (tcgetpgrp(fd) == getpgrp())
            return fd;
    return -1;
}

/* SIGTTOU is blocked, so this works from the background too. */
static void give_terminal(int terminal, pid_t group)
{
    if (terminal >= 0)
        tcsetpgrp(terminal, group);
}

/* After a Ctrl-Z, the shell above us must see us stop too. PID 1 cannot, and so the job goes on. */
static void stop_with(pid_t job, int terminal)
{
    give_terminal(terminal, getpgrp());
    raise(SIGSTOP);
    give_terminal(own_terminal(), job);
    kill(-job, SIGCONT);
}

static int forward_and_reap(pid_t job, int terminal, const sigset_t *all)
{
    for (;;) {
        int number = sigwaitinfo(all, NULL), status;
        if (number > 0 && number != SIGCHLD)
            kill(job, number);
        for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
            if (child == job && !WIFSTOPPED(status))
                return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
            if (child == job && terminal >= 0)
                stop_with(job, terminal);
        }
    }
}

/* The counter also rises when the victim is a child of the job, such as a data loader or a rank. */
static void explain_oom_kill(const struct options *options, const struct memory *before, int exit_code)
{
    struct memory after = memory_read(&own_root);
    if (after.oom_kills <= before->oom_kills)
        return;
    struct report report = {.spec = &(struct spec){.is_strict = true}};
    report_add(check_begin(&report, CHECK_HOST), F_OOM_KILLED,
               "the kernel's out-of-memory killer ended %s: the memory limit is %s, and the peak was %s",
               exit_code == 128 + SIGKILL ? "the job" : "a process of the job",
               size_text(after.limit < after.machine ? after.limit : after.machine),
               after.peak ? size_text(after.peak) : "not recorded");

    struct options without_file = *options; /* The report file keeps the gate's own verdict. */
    without_file.report_file = NULL;
    output_result(&(struct result){.options = &without_file, .report = &report, .job_exit = exit_code});
}

int launch_supervised(const struct options *options)
{
    struct memory before = memory_read(&own_root);
    int terminal = own_terminal();
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    pid_t job = fork();
    if (job <= 0) {
        /* In a group of its own, it gets each signal once. If we cannot fork, the job still starts. */
        if (job == 0 && setpgid(0, 0) == 0)
            give_terminal(terminal, getpid());
        signals_restore();
        _exit(launch_exec(options->command));
    }
    int exit_code = forward_and_reap(job, terminal, &all);
    give_terminal(terminal, getpgrp());
    if (exit_code)
        explain_oom_kill(options, &before, exit_code);
    return exit_code;
}
