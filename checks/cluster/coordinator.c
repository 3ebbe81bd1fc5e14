#include "cluster/leader.h"

#include "base/clock.h"
#include "base/map.h"

#include <sys/param.h>

/* Once the job is held back, the members wait only this long to hear of a second failure. */
static const double seconds_for_other_failures = 3;

bool comparison_is_due(const struct roster *roster)
{
    vec_each (node, &roster->nodes) {
        bool is_early = node->report.state == NODE_ABSENT || node->report.state == NODE_CHECKING;
        if (is_early && !node->results.count)
            return false;
    }
    return true;
}

static struct gpu_result *result_of_model(const struct roster *roster, const char *model)
{
    struct gpu_result *result = arena_new(struct gpu_result);
    speed_vec speeds = {0};

    vec_each (node, &roster->nodes) {
        vec_each (gpu, &node->results) {
            if (!text_equal(gpu->model, model))
                continue;
            vec_push(&speeds, gpu->speed);
            result->tests_passed |= gpu->tests_passed;
        }
    }

    result->model = model;
    result->speed = speed_median(&speeds);
    return result;
}

void comparison_send(struct roster *roster)
{
    struct map results_by_model = {0};

    vec_each (node, &roster->nodes) {
        if (!node->awaits_comparison)
            continue;

        struct message answer = {.kind = MESSAGE_COMPARISON};
        vec_each (gpu, &node->results) {
            if (!map_get(&results_by_model, gpu->model)) /* Each costs a pass over the whole cluster. */
                map_put(&results_by_model, gpu->model, result_of_model(roster, gpu->model));

            const struct gpu_result *result = map_get(&results_by_model, gpu->model);
            vec_push(&answer.results, *result);
        }

        channel_send(&node->channel, &answer);
        node->awaits_comparison = false;
    }
}

static size_t count_in_state(const struct roster *roster, enum node_state state)
{
    size_t count = 0;
    vec_each (node, &roster->nodes)
        if (node->report.state == state)
            count++;
    return count;
}

/* A node that has dropped out may yet return, and until then nothing can be decided. */
static bool has_dropout(const struct roster *roster)
{
    vec_each (node, &roster->nodes)
        if (node->gone_since > 0 && node->report.state != NODE_LOST)
            return true;
    return false;
}

static bool job_is_held_back(const struct roster *roster)
{
    vec_each (node, &roster->nodes)
        if (node->report.stops || node->report.needs_test)
            return true;
    return roster->trouble && roster->trouble_stops_job;
}

/* Returns whether the NCCL test can begin. */
static bool gather(struct roster *roster)
{
    while (!roster->trouble && !job_is_held_back(roster)) {
        size_t prepared = count_in_state(roster, NODE_READY) + count_in_state(roster, NODE_DECIDED);
        if (prepared == roster->nodes.count && !has_dropout(roster))
            return true;

        if (comparison_is_due(roster))
            comparison_send(roster);
        roster_serve(roster);
    }
    return false;
}

/* Tells the nodes that wait for a comparison, or for the test, that no more will come of it. */
static void answer_the_waiting(struct roster *roster)
{
    comparison_send(roster);

    vec_each (node, &roster->nodes) {
        if (node->report.state != NODE_READY || node->was_concluded)
            continue;
        channel_send(&node->channel,
                     &(struct message){.kind = MESSAGE_CONCLUDE, .conclusion = node->conclusion});
        node->was_concluded = true;
    }
}

static struct decision decide(const struct roster *roster)
{
    struct decision decision = {
        .stops = job_is_held_back(roster),
        .trouble = roster->trouble,
        .detail = roster->detail,
    };
    vec_each (node, &roster->nodes)
        vec_push(&decision.nodes, node->report);
    return decision;
}

static void release_members(struct roster *roster)
{
    struct arena_mark mark = arena_mark(); /* Latecomers may bring us here thousands of times. */
    struct decision whole = decide(roster);
    struct message message = {.kind = MESSAGE_DECISION, .decision = decision_in_short(&whole, NO_NODE)};

    vec_each (node, &roster->nodes) {
        if (node->report.number == 0 || node->was_released || !channel_is_open(&node->channel))
            continue;
        channel_send(&node->channel, &message);
        node->was_released = true;
    }
    arena_release_to(mark);
}

/* Whether a node may still come, and should then be told. */
static bool expects_latecomers(const struct roster *roster)
{
    bool is_too_late = roster->trouble == TROUBLE_ABSENT || roster->listener < 0;
    return !is_too_late && count_in_state(roster, NODE_ABSENT);
}

static bool expects_verdicts(const struct roster *roster)
{
    vec_each (node, &roster->nodes) {
        bool is_undecided = node->report.state == NODE_CHECKING || node->report.state == NODE_READY;
        if (is_undecided && channel_is_open(&node->channel))
            return true;
    }
    return false;
}

/* While the job may still start, every verdict is waited for. */
static void collect_verdicts(struct roster *roster)
{
    while (!job_is_held_back(roster) && (expects_verdicts(roster) || has_dropout(roster))) {
        answer_the_waiting(roster);
        roster_serve(roster);
    }
}

/* Once it cannot, the members are let go. Node 0 stays for as long as news keeps coming, to tell the
 * latecomers and to complete its report. */
static void linger(struct roster *roster)
{
    double stopped_at = clock_now();

    for (;; roster_serve(roster)) {
        double now = clock_now();
        answer_the_waiting(roster);
        if (!expects_verdicts(roster) || now >= stopped_at + seconds_for_other_failures)
            release_members(roster);

        bool is_quiet = now >= MAX(stopped_at, roster->last_news) + LINGER_SECONDS;
        bool is_complete = !expects_verdicts(roster) && !expects_latecomers(roster);
        if (roster->nodes.items[0].report.state == NODE_DECIDED && (is_complete || is_quiet))
            return;
    }
}

void coordinator_run(const struct local_node *local_node, struct channel *checker)
{
    struct roster roster;

    roster_open(&roster, local_node, checker);
    if (gather(&roster))
        rounds_test_nccl(&roster);
    collect_verdicts(&roster);
    if (job_is_held_back(&roster))
        linger(&roster);

    roster_stop_listening(&roster);
    release_members(&roster);
    channel_send(&roster.nodes.items[0].channel,
                 &(struct message){.kind = MESSAGE_DECISION, .decision = decide(&roster)});
    roster_close(&roster);
}
