#include "gate/nccl_attempt.h"

#include "base/clock.h"
#include "known/programs.h"
#include "rules/node/blame.h"

#include <assert.h>

/* Trouble in leaving is no fault that the job would meet, so it is not waited out. */
static const double seconds_to_leave = 5;

static struct attempt attempt_with(struct gate *gate, const gpu_worker_vec *ranks)
{
    assert(ranks->count > 0);
    struct attempt attempt = {
        .gate = gate,
        .ranks = *ranks,
        .stall_limit = nccl_stall_limit(gate->request.spec),
        .run = {.host = &gate->host, .command = &gate->command},
    };
    attempt.run.rank_count = (int)ranks->count;
    attempt.run.local_count = (int)ranks->count;

    vec_each (rank, ranks)
        if (may_be_compiling(gate, "nccl", rank->gpu))
            attempt.run.may_be_compiling = true;
    return attempt;
}

struct attempt attempt_afresh(struct gate *gate, const gpu_worker_vec *ranks,
                              const struct environment *environment)
{
    gpu_worker_vec fresh = {0};
    vec_each (old, ranks)
        vec_push(&fresh, (struct gpu_worker){.gpu = old->gpu, .worker = pool_add(gate->pool, environment)});

    struct attempt attempt = attempt_with(gate, &fresh);
    vec_each (rank, &fresh) {
        vec_push(&attempt.run.steps, queue_driver_start(gate, rank->worker, WIRE_LIST_NOTHING));
        vec_push(&attempt.run.steps, worker_queue(rank->worker, (struct step){.command = WIRE_ATTACH,
                                                                              .index = rank->gpu->index}));
    }
    return attempt;
}

static bool launcher_sets_here(const struct gate *gate, const struct launcher_setting *setting)
{
    if (gate->gpus.count < 2 || !gate->driver_version)
        return false;
    if (!version_below(version_of(gate->driver_version), version_of(setting->below_driver)))
        return false;

    vec_each (gpu, &gate->gpus)
        if (strstr(gpu->name, setting->gpu_name))
            return true;
    return false;
}

struct attempt attempt_first(struct gate *gate, const gpu_worker_vec *ranks)
{
    struct environment *environment = &gate->command.environment;
    bool has_changed = false;

    vec_each (setting, &gate->command.node_settings) {
        if (!environment_get(environment, (*setting)->name) && launcher_sets_here(gate, *setting)) {
            *environment = environment_with(environment, (*setting)->name, (*setting)->value);
            has_changed = true;
        }
    }

    struct attempt attempt = attempt_with(gate, ranks);
    if (!has_changed)
        return attempt;

    (void)attempt_end(&attempt);
    return attempt_afresh(gate, ranks, environment);
}

void attempt_queue(struct attempt *attempt, enum wire_kind command)
{
    struct step step = {
        .command = command,
        .index = attempt->run.first_rank,
        .value = attempt->run.rank_count,
        .text = attempt->nccl_id,
    };
    if (command == WIRE_NCCL_MAKE_ID || command == WIRE_NCCL_JOIN)
        step.files = files_to_open(attempt->gate, "nccl");
    if (command == WIRE_NCCL_VERIFY)
        step.stall_limit = attempt->stall_limit;

    vec_each (rank, &attempt->ranks) {
        if (command != WIRE_NCCL_MAKE_ID || step.index == 0)
            vec_push(&attempt->run.steps, worker_queue(rank->worker, step));
        step.index++;
    }

    if (command == WIRE_NCCL_JOIN)
        attempt->has_joined = true;
}

/* Finds the GPU of the failure. A rank that loaded another NCCL than the job's shows nothing, whatever else
 * happened, so that becomes the failure. */
static void place_failure(struct attempt *attempt)
{
    struct nccl_run *run = &attempt->run;

    vec_each (rank, &attempt->ranks) {
        vec_each (each, &rank->worker->steps) {
            struct step *step = *each;
            if (step->command == WIRE_NCCL_JOIN && step->outcome != OUTCOME_UNCHECKED) {
                invalidate_if_unlike_job(attempt->gate, rank->gpu, step);
                if (step->outcome == OUTCOME_UNCHECKED)
                    run->failure = step;
            }
            if (step == run->failure)
                run->failed_gpu = rank->gpu;
        }
    }
}

/* A hang in a launch lasts until the deadline and leaves no time for a diagnosis, but the other ranks have
 * made the same call. */
static bool hung_alone(const struct attempt *attempt)
{
    const struct nccl_run *run = &attempt->run;
    bool hung_in_launch =
        run->failure->command == WIRE_NCCL_LAUNCH && run->failure->outcome == OUTCOME_TIMED_OUT;
    if (!hung_in_launch || run->local_count < run->rank_count)
        return false;

    bool has_sibling = false;
    vec_each (rank, &attempt->ranks) {
        const step_vec *steps = &rank->worker->steps;
        const struct step *launch = steps->items[steps->count - 1];
        if (launch == run->failure)
            continue;
        if (!step_succeeded(launch) || !failure_stands_out(run->failure, launch))
            return false;
        if (text_equal(rank->gpu->name, run->failed_gpu->name))
            has_sibling = true;
    }
    return has_sibling;
}

static bool all_succeeded(const step_vec *steps)
{
    vec_each (step, steps)
        if (!step_succeeded(*step))
            return false;
    return true;
}

bool attempt_await(struct attempt *attempt, const char *activity, int interrupter)
{
    struct nccl_run *run = &attempt->run;

    run->failure = pool_wait_for_ranks(attempt->gate->pool, &run->steps, activity, interrupter);
    if (run->failure || all_succeeded(&run->steps))
        place_failure(attempt);

    if (run->failure) {
        run->failed_gpu_hung_alone = hung_alone(attempt);
        attempt_abandon(attempt);
    }
    if (run->failure || !all_succeeded(&run->steps))
        return false;

    vec_each (step, &run->steps)
        if ((*step)->command == WIRE_NCCL_MAKE_ID)
            attempt->nccl_id = step_text(*step, "id", 0);
    return true;
}

void attempt_abandon(struct attempt *attempt)
{
    vec_each (rank, &attempt->ranks)
        worker_abandon(rank->worker, OUTCOME_NOT_RUN);
    attempt->has_joined = false;
}

bool attempt_end(struct attempt *attempt)
{
    const struct step leave = {.command = WIRE_NCCL_LEAVE, .stall_limit = seconds_to_leave};
    worker_vec workers = {0};
    step_vec steps = {0};

    vec_each (rank, &attempt->ranks) {
        vec_push(&workers, rank->worker);
        if (attempt->has_joined)
            vec_push(&steps, worker_queue(rank->worker, leave));
    }
    attempt->has_joined = false;

    struct worker_pool *pool = attempt->gate->pool;
    pool_wait(pool, &steps, "ending the NCCL test");
    return pool_dismiss(pool, &workers) == 0 && clock_now() < pool->deadline;
}
