#include "live/worker_pool.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/quantity.h"
#include "base/trace.h"
#include "host/host.h"
#include "live/probe_process.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NCCL_FILE_PREFIX "/dev/shm/nccl-"
#define MAX_MAPS_SIZE (16 * MIB)

/* So that a worker that floods us can neither hold off the deadline nor fill our memory. */
enum { MAX_READS_AT_ONCE = 256, MAX_LINES_TRACED = 20000 };

/* A worker that hangs in the driver never stops, so the wait is short. */
static const double seconds_to_stop = 0.1;
enum { STOP_POLL_MICROSECONDS = 200 };

/* NCCL unlinks its files in /dev/shm once its peers have them, so a rank that dies can leave some behind.
 * This adds those that the process has open or mapped. The others may be another job's. */
static void shared_files_note(pid_t pid, string_vec *paths)
{
    const char *maps = file_head(&own_root, text_format("/proc/%d/maps", pid), MAX_MAPS_SIZE);

    for (const char *name = text_after(maps, NCCL_FILE_PREFIX); name;
         name = text_after(name, NCCL_FILE_PREFIX)) {
        const char *path = text_format(NCCL_FILE_PREFIX "%s", text_until(name, "\n"));
        if (!text_ends_with(path, " (deleted)"))
            strings_add_once(paths, path);
    }

    const char *descriptors = text_format("/proc/%d/fd", pid);
    string_vec names = file_list(&own_root, descriptors, "*");
    vec_each (name, &names) {
        const char *path = file_real_path(&own_root, path_join(descriptors, *name));
        if (text_starts_with(path, NCCL_FILE_PREFIX))
            strings_add_once(paths, path);
    }
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        (void)close(*fd);
    *fd = -1;
}

struct worker *worker_start(const struct environment *job_environment)
{
    static int workers_started;
    struct worker *worker = arena_new(struct worker);
    *worker = (struct worker){.number = workers_started, .socket = -1, .output = -1, .started = clock_now()};
    worker->oom_kills_before = memory_oom_kills(&own_root);
    workers_started++;

    pid_t pid = probe_process_start(job_environment, &worker->socket, &worker->output);
    if (!pid)
        worker->why_unusable = text_format("cannot start a worker: %s", strerror(errno));
    worker->pid = pid;
    worker->group = pid;
    return worker;
}

struct step *worker_busy_with(const struct worker *worker)
{
    if (worker->current == worker->steps.count)
        return NULL;
    return worker->steps.items[worker->current];
}

static void send_record(const struct worker *worker, enum wire_kind kind, const struct step *step,
                        const char *text)
{
    struct wire_record record;
    size_t size = wire_encode(&record, kind, step->index, step->value, NULL, text);
    (void)send(worker->socket, &record, size, MSG_NOSIGNAL | MSG_DONTWAIT); /* waitid notices a death. */
}

static bool is_among_ranks(const struct step *step)
{
    return step && step->command >= WIRE_NCCL_JOIN && step->command <= WIRE_NCCL_LEAVE;
}

static void begin_step(struct worker *worker, struct step *step)
{
    step->started = clock_now();
    step->last_reply = step->started;

    if (worker->why_unusable) {
        step->outcome = OUTCOME_UNCHECKED;
        step->detail = worker->why_unusable;
        return;
    }
    if (worker->has_failed || !worker->pid) {
        step->outcome = OUTCOME_NOT_RUN;
        return;
    }

    if (is_among_ranks(step)) /* A rank may exit, or be killed, with no chance to stop first. */
        shared_files_note(worker->pid, &worker->shared_files);

    if (step->command == WIRE_ATTACH)
        trace("worker %d: takes GPU %d", worker->number, step->index);
    vec_each (file, &step->files) {
        trace("worker %d: opens %s", worker->number, *file);
        send_record(worker, WIRE_FILE, step, *file);
    }
    send_record(worker, step->command, step, step->text);
}

static void end_step(struct worker *worker, struct step *step)
{
    step->ended = clock_now();
    if (!step_succeeded(step) && step->call)
        trace("worker %d: stopped in %s after %.3f s: %s", worker->number, step->call, step_seconds(step),
              text_or(step->detail, "it was ended"));

    worker->current++;
    worker->seconds_loading += step->seconds_loading;
    if (step_failed(step))
        worker->has_failed = true;

    /* Without a process, a driver and a context, nothing else can run. */
    bool is_needed_later = step->command == WIRE_START_DRIVER || step->command == WIRE_ATTACH;
    if (step->outcome == OUTCOME_UNCHECKED && (is_needed_later || !worker->has_replied || !worker->pid))
        worker->why_unusable = step->detail;
}

/* Goes on through the queue until a step is in progress, or none is left. */
static void advance_queue(struct worker *worker)
{
    for (struct step *step = worker_busy_with(worker); step; step = worker_busy_with(worker)) {
        bool has_begun = step->started > 0;
        if (!has_begun)
            begin_step(worker, step);
        if (step->outcome == OUTCOME_PENDING)
            return;
        end_step(worker, step);
    }
}

struct step *worker_queue(struct worker *worker, struct step step)
{
    struct step *queued = arena_copy(&step, sizeof step);
    vec_push(&worker->steps, queued);
    advance_queue(worker);
    return queued;
}

static void end_line(struct worker *worker, struct step *step)
{
    if (worker->line_length == 0)
        return;
    worker->line[worker->line_length] = '\0';
    worker->line_length = 0;

    if (worker->lines_traced < MAX_LINES_TRACED) {
        trace("worker %d: output: %s", worker->number, worker->line);
        worker->lines_traced++;
    }
    if (step)
        step_take_line(step, worker->line);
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

static void take_reply(struct worker *worker, struct step *step, const struct wire_record *record,
                       size_t size)
{
    step->last_reply = clock_now();
    step_take_reply(step, record, size);
    if (!wire_is_valid(record, size))
        return;

    /* A probe that could not be executed sends only an ending. */
    if (record->kind != WIRE_DONE)
        worker->has_replied = true;

    if (record->kind == WIRE_RETURNED)
        trace("worker %d: %s returned %jd in %.6f s", worker->number, record->name, (intmax_t)record->value,
              record->index / 1e6);
    else if (record->kind == WIRE_FACT && *record->text)
        trace("worker %d: fact %s[%d] = %s", worker->number, record->name, record->index, record->text);
    else if (record->kind == WIRE_FACT)
        trace("worker %d: fact %s[%d] = %jd", worker->number, record->name, record->index,
              (intmax_t)record->value);
}

static void take_replies(struct worker *worker, struct step *step)
{
    for (int reads = 0; worker->socket >= 0 && reads < MAX_READS_AT_ONCE; reads++) {
        if (step && step->outcome != OUTCOME_PENDING)
            return;

        struct wire_record record;
        ssize_t size = recv(worker->socket, &record, sizeof record, MSG_DONTWAIT);
        if (size == 0)
            close_once(&worker->socket);
        if (size <= 0)
            return;

        if (step)
            take_reply(worker, step, &record, (size_t)size);
    }
}

static bool is_loading(const struct worker *worker, const struct step *step)
{
    return !worker->has_replied || step_is_loading(step);
}

/* These come from a person, a limit or a sandbox, and never from a fault of the GPU. */
static bool comes_from_outside(int signal_number)
{
    static const int signals[] = {SIGKILL, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGXCPU, SIGXFSZ, SIGSYS};

    array_each (number, signals)
        if (*number == signal_number)
            return true;
    return false;
}

static void explain_death(const struct worker *worker, struct step *step, int status)
{
    int signal_number = 0;
    const char *how = text_format("exited with status %d", WEXITSTATUS(status));
    if (WIFSIGNALED(status)) {
        signal_number = WTERMSIG(status);
        how = text_format("died of signal %d (%s)", signal_number, strsignal(signal_number));
    }
    step->status = signal_number;

    if (signal_number == SIGKILL && memory_oom_kills(&own_root) > worker->oom_kills_before) {
        step->outcome = OUTCOME_OUT_OF_MEMORY;
        step->detail = how;
    } else if (is_loading(worker, step)) {
        step->outcome = OUTCOME_UNCHECKED; /* Only the loader model judges what can load. */
        step->detail = text_format("the worker %s while loading", how);
        if (step->output.count)
            step->detail = text_format("%s: %s", step->detail, step->output.items[step->output.count - 1]);
    } else if (comes_from_outside(signal_number)) {
        step->outcome = OUTCOME_UNCHECKED;
        step->detail = text_format("the worker %s, which another process or a limit sent", how);
    } else {
        step->outcome = OUTCOME_CRASHED;
        step->detail = how;
    }
}

static bool has_event(const struct worker *worker, int events)
{
    siginfo_t event = {0};
    return worker->pid && waitid(P_PID, (id_t)worker->pid, &event, events | WNOHANG) == 0 && event.si_pid;
}

/* A rank stops itself on a fatal signal, since a dead process no longer shows what it held. */
static void let_die_if_stopped(struct worker *worker)
{
    if (!has_event(worker, WSTOPPED))
        return;

    shared_files_note(worker->pid, &worker->shared_files);
    (void)kill(worker->pid, SIGCONT);
}

/* A closed socket would not do as the sign of death, because a child of the worker may hold it open. */
static bool reap(struct worker *worker, int *status)
{
    if (!has_event(worker, WEXITED | WNOWAIT))
        return false;

    (void)kill(-worker->pid, SIGKILL); /* While it is a zombie, its group's number is still its own. */
    (void)waitpid(worker->pid, status, 0);
    worker->pid = 0;

    vec_each (path, &worker->shared_files)
        (void)unlink(*path);
    return true;
}

void worker_advance(struct worker *worker)
{
    struct step *step = worker_busy_with(worker);
    int status = 0;
    let_die_if_stopped(worker);
    bool has_died = reap(worker, &status);

    take_replies(worker, step);
    take_output(worker, step);

    if (has_died) {
        end_line(worker, step);
        take_replies(worker, step); /* The first read may only have reported the reset. */
        if (step && step->outcome == OUTCOME_PENDING)
            explain_death(worker, step, status);
        close_once(&worker->socket);
        close_once(&worker->output);
    }
    advance_queue(worker);
}

/* A rank that ran on could make a file after we had listed those that it holds. */
static void freeze(const struct worker *worker)
{
    double until = clock_now() + seconds_to_stop;

    (void)kill(worker->pid, SIGSTOP);
    while (!has_event(worker, WSTOPPED | WEXITED | WNOWAIT) && clock_now() < until)
        (void)usleep(STOP_POLL_MICROSECONDS);
}

void worker_abandon(struct worker *worker, enum outcome outcome)
{
    struct step *step = worker_busy_with(worker);
    if (step)
        step->outcome = outcome;

    worker->has_failed = true;
    if (outcome == OUTCOME_STALLED || outcome == OUTCOME_TIMED_OUT)
        worker->has_hung = true;

    if (worker->pid) {
        if (is_among_ranks(step))
            freeze(worker);
        shared_files_note(worker->pid, &worker->shared_files);
        (void)kill(-worker->pid, SIGKILL);
        (void)kill(worker->pid, SIGKILL);
    }
    advance_queue(worker);
}

void worker_time_out(struct worker *worker, bool lost_most_time)
{
    struct step *step = worker_busy_with(worker);
    double seconds_loading = worker->seconds_loading + step->seconds_loading;

    /* Slow is not broken: if most of the time went into reading files, the GPU never had its chance. */
    if (lost_most_time || is_loading(worker, step) || seconds_loading > (clock_now() - worker->started) / 2) {
        step->detail = "the time ran out on reading or importing the job's libraries; raise --timeout";
        worker->why_unusable = step->detail;
    }
    worker_abandon(worker, worker->why_unusable ? OUTCOME_UNCHECKED : OUTCOME_TIMED_OUT);
}

void worker_dismiss(struct worker *worker)
{
    if (worker->has_failed || worker->why_unusable || worker_busy_with(worker))
        worker_abandon(worker, OUTCOME_NOT_RUN);
    else if (worker->socket >= 0)
        (void)shutdown(worker->socket, SHUT_WR);
}
