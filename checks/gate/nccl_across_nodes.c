/* This node's part in the NCCL test of a cluster. It obeys node 0's orders, and says how each went. */
#include "gate/nccl_attempt.h"

#include "base/clock.h"
#include "cluster/membership.h"
#include "rules/node/cluster_rules.h"
#include "rules/verdict.h"

#include <sys/param.h>

struct follower {
    struct attempt attempt; /* of the latest round */
    int rounds;
    bool has_own_fault;
};

/* A rank that waits for a bad peer fails too, and a bad image fails everywhere. So unless the node can name
 * the cause, it leaves the blame to node 0. */
static struct reply reply_to_failure(struct follower *follower)
{
    struct report *report = follower->attempt.gate->report;
    const struct nccl_run *run = &follower->attempt.run;

    if (run->local_count == run->rank_count)
        diagnose_nccl_failure(&follower->attempt);

    if (!nccl_failure_is_unsettled(report, run)) {
        follower->has_own_fault = true;
        const struct finding *finding = judge_nccl_failure(report, run);
        return (struct reply){.result = TRIAL_OWN_FAULT, .failure = finding_summary(finding)};
    }

    struct reply reply = {.result = TRIAL_FAILED, .failure = step_failure_text(run->failure)};
    if (run->diagnosis.without_nvls == REPETITION_PASSED)
        reply.failure = text_format("%s. It passes with NCCL_NVLS_ENABLE=0, so suspect Fabric Manager or the "
                                    "image's NCCL",
                                    reply.failure);

    enum outcome outcome = run->failure->outcome;
    if (outcome == OUTCOME_WRONG_RESULT || outcome == OUTCOME_CRASHED || outcome == OUTCOME_TIMED_OUT)
        reply.result = TRIAL_FAILED_FOR_GOOD;
    return reply;
}

/* One slow node slows every rank, so a low bandwidth has to be pinned on a node like any other failure. */
static struct reply reply_to_bandwidth(const struct attempt *attempt)
{
    const struct finding *slow = judge_nccl_bandwidth(report_new_trial(attempt->gate->report), &attempt->run);
    if (!slow || !finding_fails(slow))
        return (struct reply){.result = TRIAL_PASSED};
    return (struct reply){.result = TRIAL_FAILED, .failure = slow->summary};
}

/* Each round has the whole timeout, so that no node is blamed for having arrived with little of it left. */
static void begin_round(struct follower *follower, const struct order *order)
{
    struct attempt *attempt = &follower->attempt;
    struct gate *gate = attempt->gate;
    pool_move_deadline(gate->pool, clock_now() + gate->request.spec->timeout);

    if (follower->rounds > 0)
        *attempt = attempt_afresh(gate, &attempt->ranks, &gate->command.environment);
    attempt->run.first_rank = order->first_rank;
    attempt->run.rank_count = order->rank_count;
    follower->rounds++;
}

static struct reply obey(struct follower *follower, const struct order *order)
{
    struct attempt *attempt = &follower->attempt;

    if (order->command == WIRE_NCCL_LEAVE) {
        if (order->has_failed)
            attempt_abandon(attempt);
        (void)attempt_end(attempt);
        return (struct reply){.result = TRIAL_PASSED};
    }

    if (order->command == WIRE_NCCL_MAKE_ID)
        begin_round(follower, order);
    attempt->nccl_id = order->nccl_id;
    attempt_queue(attempt, order->command);

    int interrupter = attempt->gate->membership->helper.channel.fd;
    if (!attempt_await(attempt, "testing NCCL across the nodes", interrupter))
        return attempt->run.failure ? reply_to_failure(follower)
                                    : (struct reply){.result = TRIAL_INTERRUPTED};

    if (order->command == WIRE_NCCL_BANDWIDTH)
        return reply_to_bandwidth(attempt);

    double seconds_left = attempt->gate->pool->deadline - clock_now();
    return (struct reply){
        .result = TRIAL_PASSED,
        .nccl_id = attempt->nccl_id,
        .was_slow = seconds_left < attempt->gate->request.spec->timeout / 2,
    };
}

/* Returns node 0's conclusion. A decision that comes in its place calls the test off. */
static struct conclusion follow_orders(struct follower *follower)
{
    struct gate *gate = follower->attempt.gate;

    for (;;) {
        struct message message = membership_await(gate->membership, gate->pool);
        if (message.kind == MESSAGE_COMPARISON) /* a second answer, after a reconnection */
            continue;
        if (message.kind != MESSAGE_ORDER)
            return message.conclusion;

        struct reply reply = obey(follower, &message.order);
        membership_send(gate->membership, &(struct message){.kind = MESSAGE_REPLY, .reply = reply});
    }
}

void test_nccl_across_nodes(struct gate *gate, const gpu_worker_vec *ranks)
{
    struct follower follower = {.attempt = attempt_first(gate, ranks)};
    double seconds_left = MAX(gate->pool->deadline - clock_now(), 0);

    struct readiness readiness = {
        .gpu_count = (int)ranks->count,
        .model = ranks->items[0].gpu->name,
        .wants_bandwidth = gate->request.spec->bus_bandwidth.is_set,
    };
    membership_send(gate->membership, &(struct message){.kind = MESSAGE_READY, .readiness = readiness});

    struct conclusion conclusion = follow_orders(&follower);
    attempt_abandon(&follower.attempt); /* in case it was called off in the middle of a round */
    (void)attempt_end(&follower.attempt);
    pool_move_deadline(gate->pool, clock_now() + seconds_left);

    if (follower.has_own_fault)
        return;
    gate->membership->test_was_called_off = conclusion.ending == TEST_CALLED_OFF;
    judge_conclusion(gate->report, &gate->membership->local_node, &conclusion, &follower.attempt.run);
}
