/* This node's part in one verdict for a cluster. */
#include "gate/stages.h"

#include "base/clock.h"
#include "base/trace.h"
#include "cluster/membership.h"
#include "rules/node/blame.h"
#include "rules/node/cluster_rules.h"
#include "rules/node/node_rules.h"

#include <sys/param.h>

/* A peer may be silent for a share of the timeout, so that a user who raises that is never cut short. */
static const double silence_share_of_timeout = 0.25;
static const double seconds_to_leave = 5;

void join_cluster(struct gate *gate)
{
    const struct gate_request *request = &gate->request;
    if (!request->spec->nccl_spans_job || request->layout.node_count < 2)
        return;

    gate->membership = membership_join((struct local_node){
        .layout = &request->layout,
        .environment = &request->environment,
        .hostname = text_or(spec_label(request->spec, "node"), host_name()),
        .join_by = clock_now() + request->spec->join_timeout,
        .max_silence = MAX(request->spec->timeout * silence_share_of_timeout, LINGER_SECONDS),
        .trouble_stops_job = trouble_stops_job(gate->report),
    });

    if (gate->membership->helper.pid)
        request->observer->worker_started(gate->membership->helper.pid);
}

void compare_with_cluster(struct gate *gate)
{
    if (!gate->membership)
        return;

    /* A node that is certain to stop tells the others so without delay. */
    if (report_is_blocked(gate->report) && !report_cause(gate->report, NULL)->is_unsettled)
        return;

    struct message question = {.kind = MESSAGE_RESULTS};
    vec_each (gpu, &gate->gpus) {
        struct gpu_result result = {.model = gpu->name, .speed = gpu->speed};
        for (enum live_test test = 0; test < TEST_COUNT; test++)
            if (gpu_passed_test(gpu, test))
                result.tests_passed |= 1 << test;
        vec_push(&question.results, result);
    }
    membership_send(gate->membership, &question);

    struct message answer = membership_await(gate->membership, gate->pool);
    if (answer.results.count != gate->gpus.count)
        return;

    vec_each (gpu, &gate->gpus) {
        const struct gpu_result *of_its_model = &answer.results.items[gpu->index];
        gpu->passed_in_cluster = (unsigned)of_its_model->tests_passed;
        judge_speed_against(gate->report, gpu, of_its_model->speed, "in the job");
    }
    blame_by_comparison(gate->report, &gate->gpus);
}

void agree_on_verdict(struct gate *gate)
{
    struct membership *membership = gate->membership;
    if (!membership)
        return;
    if (!gate->pool)
        gate->pool = pool_new(gate->request.deadline, gate->request.observer);

    struct node_report verdict = own_verdict(gate->report);
    if (membership->test_was_called_off)
        verdict.needs_test = untested_job_stops(gate->report);
    membership_send(membership, &(struct message){.kind = MESSAGE_VERDICT, .verdict = verdict});
    trace("cluster: this node's verdict is %s", text_or(verdict.finding_id, "a pass"));

    while (membership_await(membership, gate->pool).kind != MESSAGE_DECISION)
        continue;
    pool_move_deadline(gate->pool, clock_now() + seconds_to_leave);
    helper_stop(&membership->helper);

    judge_decision(gate->report, &membership->local_node, &membership->decision);
}
