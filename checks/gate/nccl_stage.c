/* The NCCL test, with one process for each GPU as under torchrun, and the diagnosis of its failure. */
#include "gate/stages.h"

#include "base/clock.h"
#include "rules/fit/device_code_rules.h"
#include "rules/node/nccl_rules.h"

#include <assert.h>

/* A pair has less to set up than the whole node, and a round of pairs may have to be waited out many times.
 */
static const double stall_limit = 15, pair_stall_limit = 5;

struct attempt {
    rank_vec ranks;
    struct step *id;
    struct nccl_run run;
};

static void queue_id(const struct gate *gate, struct attempt *attempt)
{
    assert(attempt->ranks.count > 0);
    attempt->id =
        worker_queue(attempt->ranks.items[0].worker,
                     (struct step){.command = WIRE_NCCL_MAKE_ID, .files = files_to_open(gate, "nccl")});
    vec_push(&attempt->run.steps, attempt->id);
}

static void queue_on_all(struct attempt *attempt, struct step step)
{
    vec_each (rank, &attempt->ranks) {
        vec_push(&attempt->run.steps, worker_queue(rank->worker, step));
        step.index++;
    }
}

static void queue_collectives(const struct gate *gate, struct attempt *attempt, const char *id,
                              int first_rank, double limit)
{
    queue_on_all(attempt, (struct step){.command = WIRE_NCCL_JOIN,
                                        .index = first_rank,
                                        .value = attempt->run.rank_count,
                                        .text = id,
                                        .files = files_to_open(gate, "nccl")});
    queue_on_all(attempt, (struct step){.command = WIRE_NCCL_COLLECTIVES, .stall_limit = limit});
}

/* The first failure is the cause. The other ranks would wait for ever, so they are killed. */
static bool await(struct gate *gate, struct attempt *attempt, const char *activity)
{
    struct nccl_run *run = &attempt->run;
    run->failure = pool_wait(gate->pool, &run->steps, STOP_AT_FIRST_FAILURE, activity);
    run->failed_gpu = attempt->ranks.items[0].gpu;
    vec_each (rank, &attempt->ranks) {
        vec_each (step, &rank->worker->steps) {
            bool was_sound = (*step)->outcome != OUTCOME_UNCHECKED;
            if ((*step)->command == WIRE_NCCL_JOIN)
                discount_if_foreign(gate, rank->gpu, *step);
            if (was_sound && (*step)->outcome == OUTCOME_UNCHECKED)
                run->failure = *step;
            if (*step == run->failure)
                run->failed_gpu = rank->gpu;
        }
    }
    for (size_t i = 0; run->failure && i < attempt->ranks.count; i++)
        worker_abandon(attempt->ranks.items[i].worker, OUTCOME_NOT_RUN);
    return !run->failure;
}

/* No rank leaves until all have verified. Trouble in leaving is no fault that the job would meet. */
static bool dismiss(struct gate *gate, const struct attempt *attempt)
{
    worker_vec workers = {0};
    step_vec steps = {0};
    vec_each (rank, &attempt->ranks) {
        vec_push(&workers, rank->worker);
        if (!attempt->run.failure && attempt->run.steps.count > 1)
            vec_push(&steps, worker_queue(rank->worker, (struct step){.command = WIRE_NCCL_LEAVE,
                                                                      .stall_limit = pair_stall_limit}));
    }
    pool_wait(gate->pool, &steps, WAIT_FOR_ALL, "ending the NCCL test");
    return !pool_dismiss(gate->pool, &workers);
}

/* NCCL reads its settings once, and a hung communicator is beyond repair, so a retry needs new processes. */
static struct attempt fresh_attempt(struct gate *gate, const rank_vec *ranks,
                                    const struct environment *environment)
{
    struct attempt attempt = {.run.rank_count = (int)ranks->count};
    vec_each (old, ranks) {
        struct rank rank = {old->gpu, pool_add(gate->pool, environment)};
        vec_push(&attempt.run.steps, queue_driver_start(gate, rank.worker, false));
        vec_push(&attempt.run.steps,
                 worker_queue(rank.worker, (struct step){.command = WIRE_ATTACH, .index = rank.gpu->index}));
        vec_push(&attempt.ranks, rank);
    }
    queue_id(gate, &attempt);
    return attempt;
}

/* Returns whether the diagnosis can go on. */
static bool run_side_by_side(struct gate *gate, struct attempt *attempts, size_t count, double limit)
{
    const char *activity = "diagnosing the NCCL failure";
    for (size_t i = 0; i < count; i++)
        if (await(gate, &attempts[i], activity))
            queue_collectives(gate, &attempts[i], step_text(attempts[i].id, "id", 0), 0, limit);
    for (size_t i = 0; i < count; i++)
        if (!attempts[i].run.failure)
            await(gate, &attempts[i], activity);
    bool all_gone = true;
    for (size_t i = 0; i < count; i++)
        all_gone &= dismiss(gate, &attempts[i]);
    return all_gone && clock_now() < gate->pool->deadline;
}

/* One round of a round-robin tournament, in which every pair meets once. Returns whether to play the next. */
static bool try_round_of_pairs(struct gate *gate, const rank_vec *ranks, size_t round,
                               struct nccl_diagnosis *diagnosis)
{
    size_t circle = ranks->count - 1 + ranks->count % 2, failures = 0;
    VEC(struct attempt) attempts = {0};
    for (size_t table = 0; table <= circle / 2; table++) {
        size_t a = (round + table) % circle, b = table ? (round + circle - table) % circle : circle;
        if (b >= ranks->count)
            continue;
        struct rank pair[] = {ranks->items[a < b ? a : b], ranks->items[a < b ? b : a]};
        vec_push(&attempts, fresh_attempt(gate, &(rank_vec){pair, 2, 2}, &gate->command.environment));
    }
    diagnosis->was_cut_short = !run_side_by_side(gate, attempts.items, attempts.count, pair_stall_limit);
    vec_each (attempt, &attempts) {
        const struct step *failure = attempt->run.failure;
        if (failure && (!step_failed(failure) || failure->outcome == OUTCOME_TIMED_OUT))
            continue;
        failures += failure != NULL;
        vec_push(&diagnosis->pairs, (struct pair_result){attempt->ranks.items[0].gpu->index,
                                                         attempt->ranks.items[1].gpu->index, failure});
    }
    return !diagnosis->was_cut_short && (attempts.count < 2 || failures < attempts.count);
}

static void diagnose(struct gate *gate, const rank_vec *ranks, struct finding *finding)
{
    struct nccl_diagnosis diagnosis = {0};
    const struct environment *job = &gate->command.environment;
    if (!text_equal(environment_get(job, "NCCL_P2P_DISABLE"), "1")) {
        struct environment without_p2p = environment_with(job, "NCCL_P2P_DISABLE", "1");
        struct attempt attempt = fresh_attempt(gate, ranks, &without_p2p);
        diagnosis.was_cut_short = !run_side_by_side(gate, &attempt, 1, stall_limit);
        diagnosis.tried_without_p2p = !diagnosis.was_cut_short;
        diagnosis.passes_without_p2p = !attempt.run.failure;
    }
    size_t rounds = ranks->count > 2 && !diagnosis.was_cut_short ? ranks->count - 1 + ranks->count % 2 : 0;
    for (size_t round = 0; round < rounds && try_round_of_pairs(gate, ranks, round, &diagnosis);)
        round++;
    judge_nccl_diagnosis(&diagnosis, finding);
}

/* Learns the id, and this node's ranks among all. Returns whether the test can go on. */
static bool gather(struct gate *gate, struct attempt *attempt, struct meeting *meeting)
{
    const struct spec *spec = gate->request.spec;
    bool spans_job = spec->nccl_spans_job && gate->request.layout.members > 1;
    *meeting = (struct meeting){.layout = &gate->request.layout,
                                .gpu_count = (int)attempt->ranks.count,
                                .timeout = spec->join_timeout,
                                .rank_count = (int)attempt->ranks.count};
    if (!spans_job || meeting->layout->member == 0) {
        queue_id(gate, attempt);
        if (!await(gate, attempt, "starting NCCL"))
            return false;
        meeting->id = step_text(attempt->id, "id", 0);
    }
    if (spans_job && !rendezvous(gate->pool, &gate->command.environment, meeting)) {
        judge_meeting(check_begin(gate->report, CHECK_SMOKE_NCCL), meeting);
        return false;
    }
    attempt->run.rank_count = meeting->rank_count;
    return true;
}

static void judge_failure(struct gate *gate, const struct attempt *attempt, bool workers_are_gone)
{
    enum outcome outcome = attempt->run.failure->outcome;
    struct scope scope = scope_with(check_begin(gate->report, CHECK_SMOKE_NCCL), CONCERNS_ONLY_NCCL);
    struct finding *finding = judge_nccl_failure(scope, &attempt->run, &gate->host);
    bool is_a_mystery =
        finding->id == F_NCCL_TEST_FAILED && (outcome == OUTCOME_STALLED || outcome == OUTCOME_WRONG_RESULT);
    if (is_a_mystery && workers_are_gone && attempt->ranks.count > 1 && !attempt->run.may_be_compiling) {
        if (attempt->run.rank_count == (int)attempt->ranks.count)
            diagnose(gate, &attempt->ranks, finding);
        else
            finding_note(finding, "the test spanned several nodes; run it with smoke.nccl.scope: node to "
                                  "tell whether this one is at fault");
    }
}

/* Says why, where it cannot. */
static bool can_run(struct gate *gate, const rank_vec *ranks)
{
    const struct spec *spec = gate->request.spec;
    const struct library *worst;
    bool has_peers = spec->nccl_spans_job && gate->request.layout.members > 1, has_code = true,
         is_mig = false;
    vec_each (rank, ranks) {
        has_code &= workload_coverage(stack_workload_with(&gate->stack, "nccl"), "nccl",
                                      rank->gpu->capability, gate->driver_cuda, &worst) < CODE_PTX_TOO_NEW;
        is_mig |= strstr(rank->gpu->name, " MIG ") != NULL;
    }
    const char *reason = NULL;
    if (gate->request.layout.shares_node && !has_peers) {
        reason = "other copies of cudagate share this node";
        report_add(check_begin(gate->report, CHECK_SMOKE_NCCL), F_NCCL_SHARED_NODE,
                   "NCCL was not tested: %s, and each tests only its own GPU", reason);
    } else if (is_mig || !has_code) {
        reason = is_mig ? "NCCL does not support MIG instances" : "NCCL has no code for these GPUs";
    } else if (ranks->count < (has_peers ? 1 : 2)) {
        reason = gate->gpus.count == 1 ? "there is only one GPU" : "fewer than two GPUs can be used";
        if (gate->gpus.count == 1 && spec->smoke[TEST_NCCL] == SMOKE_REQUIRED) {
            report_add(check_begin(gate->report, CHECK_GPUS), F_GPU_COUNT,
                       "the manifest requires the NCCL test, which needs 2 GPUs, and the container has 1");
        }
    }
    if (reason)
        check_skip(gate->report, CHECK_SMOKE_NCCL, reason);
    return !reason;
}

void run_nccl_stage(struct gate *gate, const rank_vec *ranks)
{
    const struct spec *spec = gate->request.spec;
    struct scope scope = check_begin(gate->report, CHECK_SMOKE_NCCL);
    if (!can_run(gate, ranks))
        return;
    double started = clock_now();
    struct attempt attempt = {.ranks = *ranks};
    vec_each (rank, ranks)
        attempt.run.may_be_compiling |= may_be_compiling(gate, "nccl", rank->gpu);
    struct meeting meeting;
    bool passed = gather(gate, &attempt, &meeting);
    if (passed) {
        queue_collectives(gate, &attempt, meeting.id, meeting.first_rank, stall_limit);
        passed = await(gate, &attempt, "testing NCCL");
    }
    if (passed && spec->bus_bandwidth.is_set) {
        queue_on_all(&attempt, (struct step){.command = WIRE_NCCL_BANDWIDTH});
        passed = await(gate, &attempt, "measuring NCCL's bandwidth");
    }
    if (passed)
        judge_nccl_pass(scope, &attempt.run, &gate->host, spec);
    bool workers_are_gone = dismiss(gate, &attempt);
    if (attempt.run.failure)
        judge_failure(gate, &attempt, workers_are_gone);
    gate->report->checks[CHECK_SMOKE_NCCL].seconds = clock_now() - started;
}
