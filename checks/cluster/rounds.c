/* The NCCL test across nodes, as node 0 directs it. One bad node spoils a collective for all, so after a
 * failure further rounds look for a node that fails where others like it pass. With a bad cable on node 2:
 *
 *     together      0 1 2 3 fail, and fail again
 *     alone         0, 1, 2 and 3 pass                    One that failed here would be blamed.
 *     in pairs      0-1 pass, 2-3 fail
 *                   1-2 fail                              suspects.c chooses the pairs.
 *                   0-2 fail, 1-3 pass                    Node 2 is blamed.
 *
 * If every node fails alike, none is blamed. */
#include "cluster/leader.h"

#include "base/trace.h"

typedef VEC(struct node *) node_vec;

/* The nodes that form one communicator. */
struct group {
    node_vec nodes;
    bool was_ended;
    enum trial_result result; /* the most telling of its nodes' replies */
    const char *failure;
};

typedef VEC(struct group) group_vec;

static int count_ranks(const node_vec *nodes)
{
    int count = 0;
    vec_each (node, nodes)
        count += (*node)->readiness.gpu_count;
    return count;
}

static bool measures_bandwidth(const struct group *group)
{
    vec_each (node, &group->nodes)
        if ((*node)->readiness.wants_bandwidth)
            return count_ranks(&group->nodes) > 1;
    return false;
}

static void send_order(struct group *group, enum wire_kind command)
{
    if (group->was_ended || (command == WIRE_NCCL_BANDWIDTH && !measures_bandwidth(group)))
        return;

    struct order order = {
        .command = command,
        .rank_count = count_ranks(&group->nodes),
        .has_failed = group->result != TRIAL_PASSED,
        .nccl_id = group->nodes.items[0]->reply.nccl_id,
    };
    vec_each (node, &group->nodes) {
        channel_send(&(*node)->channel, &(struct message){.kind = MESSAGE_ORDER, .order = order});
        (*node)->replies_owed++;
        order.first_rank += (*node)->readiness.gpu_count;
    }
    group->was_ended = command == WIRE_NCCL_LEAVE;
}

/* Returns whether all are in. After a failure the other ranks would wait for ever, so it ends them. */
static bool collect_replies(struct group *group)
{
    vec_each (each, &group->nodes) {
        const struct node *node = *each;
        if (node->reply.result <= group->result)
            continue;

        group->result = node->reply.result;
        if (node->reply.failure)
            group->failure = text_format("%s saw: %s", node_title(&node->report), node->reply.failure);
    }

    if (group->result != TRIAL_PASSED)
        send_order(group, WIRE_NCCL_LEAVE);

    vec_each (node, &group->nodes)
        if ((*node)->replies_owed && (*node)->report.state == NODE_READY)
            return false;
    return true;
}

static void await_replies(struct roster *roster, group_vec *groups)
{
    while (!roster->trouble) {
        size_t finished = 0;
        vec_each (group, groups)
            if (collect_replies(group))
                finished++;

        if (finished == groups->count)
            return;
        roster_serve(roster);
    }
}

/* Tests NODES side by side, in groups of SIZE in their order. Returns the groups, or none if trouble cut the
 * round short, so that its results mean nothing. */
static group_vec run_round(struct roster *roster, const node_vec *nodes, size_t size)
{
    group_vec groups = {0};
    for (size_t first = 0; first < nodes->count; first += size)
        vec_push(&groups, (struct group){.nodes = {.items = nodes->items + first, .count = size}});
    vec_each (node, nodes)
        (*node)->reply = (struct reply){0};

    /* Every node finishes a command before any gets the next. */
    static const enum wire_kind commands[] = {NCCL_TEST_COMMANDS, WIRE_NCCL_BANDWIDTH, WIRE_NCCL_LEAVE};
    for (size_t i = 0; i < array_count(commands) && !roster->trouble; i++) {
        vec_each (group, &groups)
            send_order(group, commands[i]);
        await_replies(roster, &groups);
    }
    return roster->trouble ? (group_vec){0} : groups;
}

static struct group run_together(struct roster *roster, const node_vec *nodes)
{
    trace("cluster: testing NCCL on %zu nodes together", nodes->count);
    group_vec groups = run_round(roster, nodes, nodes->count);

    if (!groups.count)
        return (struct group){.result = TRIAL_INTERRUPTED};
    return groups.items[0];
}

/* Returns the nodes that pass. */
static node_vec run_alone(struct roster *roster, const node_vec *nodes)
{
    trace("cluster: testing NCCL on each of %zu nodes alone", nodes->count);
    group_vec groups = run_round(roster, nodes, 1);

    node_vec passed = {0};
    vec_each (group, &groups)
        if (group->result == TRIAL_PASSED)
            vec_push(&passed, group->nodes.items[0]);
    return passed;
}

/* Whether the pass of WITNESS says anything of SUSPECT. If it barely made the deadline, both may just be
 * slow. */
static bool is_comparable(const struct node *witness, const struct node *suspect)
{
    return text_equal(witness->readiness.model, suspect->readiness.model) && !witness->reply.was_slow;
}

/* A node with fewer GPUs has less to get wrong, so its pass shows nothing. */
static void blame_if_another_passed(struct node *suspect, const node_vec *passed)
{
    vec_each (each, passed) {
        const struct node *witness = *each;
        if (is_comparable(witness, suspect) && witness->readiness.gpu_count >= suspect->readiness.gpu_count) {
            suspect->conclusion.ending = TEST_FAILED_ALONE;
            suspect->conclusion.witnesses = node_title(&witness->report);
            return;
        }
    }
}

static node_vec without_own_faults(const node_vec *nodes)
{
    node_vec rest = {0};
    vec_each (node, nodes)
        if ((*node)->reply.result != TRIAL_OWN_FAULT)
            vec_push(&rest, *node);
    return rest;
}

static bool has_guilty_node(const node_vec *nodes)
{
    vec_each (node, nodes)
        if ((*node)->reply.result == TRIAL_OWN_FAULT || (*node)->conclusion.witnesses)
            return true;
    return false;
}

static void note_pair(struct suspects *suspects, struct node_pair pair, const struct group *group)
{
    if (group->result == TRIAL_PASSED) {
        suspects_note_pass(suspects, pair);
        return;
    }

    suspects_note_failure(suspects, pair);
    vec_each (node, &group->nodes)
        (*node)->conclusion.failure = group->failure;
    trace("cluster: a pair fails: %s", text_or(group->failure, "it was interrupted"));
}

/* Returns whether there may be another round. */
static bool run_pairs(struct roster *roster, const node_vec *nodes, struct suspects *suspects)
{
    node_pair_vec pairs = suspects_next_round(suspects);
    node_vec paired = {0};
    vec_each (pair, &pairs) {
        vec_push(&paired, nodes->items[pair->first]);
        vec_push(&paired, nodes->items[pair->second]);
    }

    group_vec groups = run_round(roster, &paired, 2);
    for (size_t i = 0; i < groups.count; i++)
        note_pair(suspects, pairs.items[i], &groups.items[i]);
    return groups.count > 0;
}

static bool model_is_cleared(const node_vec *nodes, const struct suspects *suspects,
                             const struct node *suspect)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (suspects->nodes.items[i].is_cleared && is_comparable(nodes->items[i], suspect))
            return true;
    return false;
}

static void blame_the_convicted(const node_vec *nodes, const struct suspects *suspects)
{
    for (size_t i = 0; i < nodes->count; i++) {
        int_vec witnesses = suspects_witnesses(suspects, (int)i);
        string_vec titles = {0};
        vec_each (witness, &witnesses)
            vec_push(&titles, node_title(&nodes->items[*witness]->report));

        if (titles.count && model_is_cleared(nodes, suspects, nodes->items[i])) {
            nodes->items[i]->conclusion.ending = TEST_FAILED_IN_PAIRS;
            nodes->items[i]->conclusion.witnesses = text_join(&titles, " and ");
        }
    }
}

static const char *describe_pairs(const node_vec *nodes, const struct suspects *suspects)
{
    enum { MAX_PAIRS_NAMED = 4 };
    string_vec failed = {0};

    for (size_t i = 0; i < nodes->count; i++) {
        vec_each (partner, &suspects->nodes.items[i].failed_beside)
            if ((size_t)*partner > i && failed.count < MAX_PAIRS_NAMED)
                vec_push(&failed, text_format("between nodes %d and %d", nodes->items[i]->report.number,
                                              nodes->items[*partner]->report.number));
    }

    if (!suspects->has_pass)
        return "each node passes alone, and every pair that was tried fails";
    if (!failed.count)
        return "each node passes alone, and so does every pair that was tried";
    return text_format("each node passes alone; it fails %s, and passes between others",
                       text_join(&failed, ", "));
}

/* Returns what the rounds showed, for when they convict no node. */
static const char *pin_failure(struct roster *roster, const node_vec *candidates)
{
    enum { FEWEST_TO_COMPARE = 3 };

    node_vec nodes = run_alone(roster, candidates);
    const char *failure_alone = NULL;
    vec_each (node, candidates) {
        if ((*node)->reply.result != TRIAL_FAILED && (*node)->reply.result != TRIAL_FAILED_FOR_GOOD)
            continue;
        blame_if_another_passed(*node, &nodes);
        failure_alone = text_format("%s fails alone too, and no node like it passes: %s",
                                    node_title(&(*node)->report), (*node)->reply.failure);
    }

    if (nodes.count < FEWEST_TO_COMPARE)
        return text_or(
            failure_alone,
            "each node passes alone, and it takes three nodes to tell which of a pair is at fault");

    struct suspects suspects = suspects_new(nodes.count);
    while (run_pairs(roster, &nodes, &suspects)) {
        /* A node's own fault may not stop the job, and may not be the only one. The rest begin again. */
        if (has_guilty_node(&nodes)) {
            nodes = without_own_faults(&nodes);
            suspects = suspects_new(nodes.count);
        }
        if (nodes.count < FEWEST_TO_COMPARE)
            return "a node has found the cause in itself";
    }

    blame_the_convicted(&nodes, &suspects);
    return text_or(failure_alone, describe_pairs(&nodes, &suspects));
}

static void conclude_all(const node_vec *nodes, enum test_ending ending, const char *failure)
{
    vec_each (node, nodes)
        (*node)->conclusion = (struct conclusion){.ending = ending, .failure = failure};
}

static void diagnose(struct roster *roster, const node_vec *nodes, const struct group *first)
{
    node_vec rest = without_own_faults(nodes);

    /* A stall may have been a passing slowness, and a node's own fault may have hidden a second one. */
    if (rest.count && (first->result == TRIAL_FAILED || first->result == TRIAL_OWN_FAULT)) {
        struct group retry = run_together(roster, &rest);
        if (retry.result == TRIAL_PASSED && first->result == TRIAL_FAILED)
            conclude_all(nodes, TEST_PASSED_ON_RETRY, first->failure);
        if (retry.result == TRIAL_PASSED)
            return;
        rest = without_own_faults(&rest);
    }

    const char *evidence = pin_failure(roster, &rest);
    if (!has_guilty_node(nodes))
        roster_note_trouble(roster, TROUBLE_UNSETTLED, text_format("%s\n%s", evidence, first->failure));
}

void rounds_test_nccl(struct roster *roster)
{
    node_vec nodes = {0};
    vec_each (node, &roster->nodes)
        if (node->report.state == NODE_READY)
            vec_push(&nodes, node);

    roster->test_has_begun = true;
    if (count_ranks(&nodes) < 2) /* The others have failed without stopping the job. */
        return;

    struct group first = run_together(roster, &nodes);
    if (first.result == TRIAL_PASSED)
        conclude_all(&nodes, TEST_PASSED, NULL);
    else if (first.result != TRIAL_INTERRUPTED)
        diagnose(roster, &nodes, &first);
}
