#include "live/worker.h"

#include "base/clock.h"
#include "live/probe_exec.h"
#include "live/shared_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_READS_AT_ONCE = 256 }; /* so that a worker that floods us cannot hold off the deadline */

/* The job's settings apply, less those that would make the test join the job or write its files. */
static struct environment worker_environment(const struct environment *job)
{
    struct environment environment = {0};
    vec_each (entry, &job->entries) {
        const char *name = text_until(*entry, "=");
        if (!text_is_one_of(name,
                            "NCCL_COMM_ID NCCL_DEBUG_FILE NCCL_DEBUG NCCL_DEBUG_SUBSYS NCCL_RAS_ENABLE") &&
            fnmatch("NCCL_*_DUMP_FILE", name, 0) != 0)
            vec_push(&environment.entries, *entry);
    }
    /* Only at INFO does NCCL name its transports. */
    vec_push(&environment.entries, "NCCL_DEBUG=INFO");
    vec_push(&environment.entries, "NCCL_DEBUG_SUBSYS=INIT,P2P,SHM,NET");
    vec_push(&environment.entries, "NCCL_RAS_ENABLE=0");
    if (!environment_get(job, "CUDA_MODULE_LOADING"))
        vec_push(&environment.entries, "CUDA_MODULE_LOADING=LAZY");
    return environment;
}

static _Noreturn void become_probe(const struct environment *environment, pid_t checker, int socket,
                                   int output)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != checker)
        _exit(EXIT_FAILURE);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    if (socket != WIRE_DESCRIPTOR)
        dup2(socket, WIRE_DESCRIPTOR);
    fcntl(WIRE_DESCRIPTOR, F_SETFD, 0);
    close(STDIN_FILENO);
    if (open("/dev/null", O_RDONLY) < 0)
        open("/", O_RDONLY);

    struct wire_record record;
    size_t size = wire_encode(&record, WIRE_DONE, WIRE_CANNOT_LOAD, 0, "execve", probe_exec(environment));
    send(WIRE_DESCRIPTOR, &record, size, MSG_NOSIGNAL);
    pause(); /* Exiting with commands unread would reset the connection, and lose that reply. */
    _exit(EXIT_FAILURE);
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

struct worker *worker_start(const struct environment *job_environment)
{
    struct worker *worker = arena_new(struct worker);
    struct environment environment = worker_environment(job_environment);
    int sockets[2] = {-1, -1}, output[2] = {-1, -1};
    pid_t checker = getpid(), pid = -1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0 && pipe2(output, O_CLOEXEC) == 0)
        pid = fork();
    if (pid == 0)
        become_probe(&environment, checker, sockets[1], output[1]);
    if (pid < 0)
        worker->why_unusable = text_format("cannot start a worker: %s", strerror(errno));
    close_once(&sockets[1]);
    close_once(&output[1]);
    worker->socket = sockets[0];
    worker->output = output[0];
    if (pid < 0) {
        close_once(&worker->socket);
        close_once(&worker->output);
        return worker;
    }
    worker->pid = pid;
    setpgid(pid, pid);
    fcntl(worker->output, F_SETFL, O_NONBLOCK);
    return worker;
}

struct step *worker_busy_with(const struct worker *worker)
{
    return worker->current < worker->steps.count ? worker->steps.items[worker->current] : NULL;
}

static void send_record(const struct worker *worker, enum wire_kind kind, const struct step *step,
                        const char *text)
{
    struct wire_record record;
    /* A worker that has died is noticed by waitpid. */
    send(worker->socket, &record, wire_encode(&record, kind, step->index, step->value, NULL, text),
         MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void send_next_command(struct worker *worker)
{
    for (struct step *step;
         (step = worker_busy_with(worker)) && (step->outcome != OUTCOME_PENDING || step->started <= 0);) {
        if (step->outcome != OUTCOME_PENDING) {
            step->ended = clock_now();
            worker->has_failed |= step_failed(step);
            /* Without a driver or a context, nothing else can run. */
            if (step->outcome == OUTCOME_UNCHECKED &&
                (step->command <= WIRE_ATTACH || !worker->has_replied || !worker->pid))
                worker->why_unusable = step->detail;
            worker->current++;
            continue;
        }
        step->started = step->last_reply = clock_now();
        if (worker->why_unusable || worker->has_failed || !worker->pid) {
            step->outcome = worker->why_unusable ? OUTCOME_UNCHECKED : OUTCOME_NOT_RUN;
            step->detail = worker->why_unusable;
            continue;
        }
        if (step->command == WIRE_NCCL_CONNECT || step->command == WIRE_NCCL_COLLECTIVES ||
            step->command == WIRE_NCCL_LEAVE)
            shared_files_note(worker->pid, &worker->shared_files); /* It may exit without a signal. */
        vec_each (file, &step->files)
            send_record(worker, WIRE_FILE, step, *file);
        send_record(worker, step->command, step, step->text);
    }
}

struct step *worker_queue(struct worker *worker, struct step step)
{
    struct step *queued = arena_copy(&step, sizeof step);
    vec_push(&worker->steps, queued);
    send_next_command(worker);
    return queued;
}

static void end_line(struct worker *worker, struct step *step)
{
    worker->line[worker->line_length] = '\0';
    if (step)
        step_take_line(step, worker->line);
    worker->line_length = 0;
}

static void take_output(struct worker *worker, struct step *step)
{
    char bytes[4096];
    for (int reads = 0; worker->output >= 0 && reads < MAX_READS_AT_ONCE; reads++) {
        ssize_t count = read(worker->output, bytes, sizeof bytes);
        if (count == 0)
            close_once(&worker->output);
        if (count <= 0)
            return;
        for (ssize_t i = 0; i < count; i++) {
            if (bytes[i] == '\n')
                end_line(worker, step);
            else if (worker->line_length < MAX_LINE_LENGTH - 1)
                worker->line[worker->line_length++] = bytes[i];
        }
    }
}

static void take_replies(struct worker *worker, struct step *step)
{
    for (int reads = 0;
         worker->socket >= 0 && reads < MAX_READS_AT_ONCE && (!step || step->outcome == OUTCOME_PENDING);
         reads++) {
        struct wire_record record;
        ssize_t size = recv(worker->socket, &record, sizeof record, MSG_DONTWAIT);
        if (size == 0)
            close_once(&worker->socket);
        if (size <= 0)
            return;
        worker->has_replied |= size > (ssize_t)sizeof record.kind && record.kind != WIRE_DONE;
        if (step) {
            step->last_reply = clock_now();
            step_take_reply(step, &record, (size_t)size);
        }
    }
}

static void explain_death(const struct worker *worker, struct step *step, int status)
{
    const char *how = WIFSIGNALED(status) ? text_format("died of signal %d (%s)", WTERMSIG(status),
                                                        strsignal(WTERMSIG(status)))
                                          : text_format("exited with status %d", WEXITSTATUS(status));
    /* Only the loader model judges what can load. */
    if (!worker->has_replied || text_equal(step->call, "dlopen")) {
        step->outcome = OUTCOME_UNCHECKED;
        step->detail = text_format("the worker %s while loading%s%s", how, step->output.count ? ": " : "",
                                   step->output.count ? step->output.items[step->output.count - 1] : "");
    } else {
        step->outcome = OUTCOME_CRASHED;
        step->detail = how;
        step->status = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    }
}

/* A rank stops itself on a fatal signal, since a dead process no longer shows what it held. */
static void let_die_if_stopped(struct worker *worker)
{
    siginfo_t stop = {0};
    if (worker->pid && waitid(P_PID, (id_t)worker->pid, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid) {
        shared_files_note(worker->pid, &worker->shared_files);
        kill(worker->pid, SIGCONT);
    }
}

/* By waitpid, because a child of the worker may hold its socket open. */
static bool reap(struct worker *worker, int *status)
{
    siginfo_t death = {0};
    if (!worker->pid || waitid(P_PID, (id_t)worker->pid, &death, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        !death.si_pid)
        return false;
    kill(-worker->pid, SIGKILL); /* While it is a zombie, its group's number is still its own. */
    waitpid(worker->pid, status, 0);
    worker->pid = 0;
    vec_each (path, &worker->shared_files)
        unlink(*path);
    return true;
}

void worker_advance(struct worker *worker)
{
    struct step *step = worker_busy_with(worker);
    int status = 0;
    let_die_if_stopped(worker);
    bool died = reap(worker, &status);
    take_replies(worker, step);
    take_output(worker, step);
    if (died) {
        end_line(worker, step);
        take_replies(worker, step); /* The first read may only have reported the reset. */
        if (step && step->outcome == OUTCOME_PENDING)
            explain_death(worker, step, status);
        close_once(&worker->socket);
        close_once(&worker->output);
    }
    send_next_command(worker);
}

void worker_abandon(struct worker *worker, enum outcome outcome)
{
    struct step *step = worker_busy_with(worker);
    worker->has_failed = true;
    if (step)
        step->outcome = outcome;
    if (worker->pid) {
        shared_files_note(worker->pid, &worker->shared_files);
        kill(-worker->pid, SIGKILL);
        kill(worker->pid, SIGKILL);
    }
    send_next_command(worker);
}

void worker_dismiss(struct worker *worker)
{
    if (worker->has_failed || worker->why_unusable || worker_busy_with(worker))
        worker_abandon(worker, OUTCOME_NOT_RUN);
    else if (worker->socket >= 0)
        shutdown(worker->socket, SHUT_WR);
}
