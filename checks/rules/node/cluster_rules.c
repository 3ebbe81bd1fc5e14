#include "rules/node/cluster_rules.h"

#include "rules/node/blame.h"
#include "rules/verdict.h"

bool trouble_stops_job(const struct report *report)
{
    struct report *trial = report_new_trial(report);

    (void)report_add(check_begin(trial, CHECK_SMOKE_NCCL), F_NODE_ABSENT, "a node is absent");
    return report_stops_job(trial);
}

bool untested_job_stops(const struct report *report)
{
    struct report *trial = report_new_trial(report);
    memcpy(trial->checks, report->checks, sizeof trial->checks);
    vec_append(&trial->findings, &report->findings);

    insist_on_host_checks(trial);
    return report_stops_job(trial);
}

struct node_report own_verdict(const struct report *report)
{
    const struct finding *cause = report_cause(report, NULL);
    if (!cause)
        return (struct node_report){.state = NODE_DECIDED};

    return (struct node_report){
        .state = NODE_DECIDED,
        .exit_code = finding_exit_code(cause),
        .finding_id = catalogue[cause->id].id,
        .summary = finding_summary(cause),
        .stops = report_stops_job(report),
    };
}

static void report_bad_node(struct report *report, const struct local_node *local_node,
                            const struct conclusion *conclusion)
{
    const struct node_report self = {.number = local_node->layout->node, .hostname = local_node->hostname};
    struct finding *finding =
        report_add(check_begin(report, CHECK_SMOKE_NCCL), F_NCCL_BAD_NODE,
                   "NCCL fails with %s, and passes between other nodes", node_title(&self));

    finding_note(finding, "it failed beside %s, each of which passed beside another", conclusion->witnesses);
    finding_note(finding, "%s", conclusion->failure);
}

static void report_failure_alone(struct report *report, const struct nccl_run *run, const char *witness)
{
    struct finding *finding =
        run->failure ? judge_nccl_failure(report, run) : judge_nccl_bandwidth(report, run);
    if (finding)
        finding_settle(finding, text_format("this node fails alone too, and %s passes alone", witness));
}

void judge_conclusion(struct report *report, const struct local_node *local_node,
                      const struct conclusion *conclusion, const struct nccl_run *run)
{
    switch (conclusion->ending) {
    case TEST_PASSED:
    case TEST_PASSED_ON_RETRY:
        judge_nccl_pass(report, run);
        (void)judge_nccl_bandwidth(report, run);
        if (conclusion->ending == TEST_PASSED_ON_RETRY)
            judge_nccl_retry(report, conclusion->failure);
        break;
    case TEST_FAILED_ALONE:
        report_failure_alone(report, run, conclusion->witnesses);
        break;
    case TEST_FAILED_IN_PAIRS:
        report_bad_node(report, local_node, conclusion);
        break;
    case TEST_CALLED_OFF:
    case TEST_ENDING_COUNT:
        check_skip(report, CHECK_SMOKE_NCCL, "it could not be completed with the job's other nodes");
        break;
    }
}

/* What kept the job from passing. DECISION is in short. */

static const char *name_nodes(const struct decision *decision)
{
    string_vec titles = {0};
    vec_each (node, &decision->nodes)
        vec_push(&titles, node_title(node));

    const char *names = titles.count ? text_join(&titles, ", ") : "a node";
    if (decision->omitted)
        return text_format("%s and %d more", names, decision->omitted);
    return names;
}

static struct finding *report_failed_nodes(struct scope scope, const struct decision *decision)
{
    if (!decision->nodes.count)
        return report_add(scope, F_OTHER_NODE_FAILED,
                          "another node requires the NCCL test, which could not be completed");

    struct finding *finding = report_add(scope, F_OTHER_NODE_FAILED, "%s failed, with %s",
                                         name_nodes(decision), decision->nodes.items[0].finding_id);
    vec_each (node, &decision->nodes)
        finding_note(finding, "%s: exit %d, %s: %s", node_title(node), node->exit_code, node->finding_id,
                     node->summary);
    return finding;
}

static struct finding *with_detail(struct finding *finding, const struct decision *decision)
{
    string_vec lines = text_words(decision->detail, "\n");
    vec_each (line, &lines)
        finding_note(finding, "%s", *line);
    return finding;
}

static struct finding *report_absence(struct scope scope, const struct cluster_layout *layout,
                                      const struct decision *decision)
{
    struct finding *finding =
        report_add(scope, F_NODE_ABSENT, "%s of %d did not arrive within %g s", name_nodes(decision),
                   layout->node_count, scope.report->spec->join_timeout);

    finding_note(finding, "this is node %d; node 0 is %s, port %d", layout->node, layout->address,
                 layout->port);
    return with_detail(finding, decision);
}

/* Returns the finding that the node READER gets if it has no failure of its own, or NULL if all is well. */
static const struct finding *report_the_others(struct report *report, const struct local_node *local_node,
                                               const struct decision *whole, int reader)
{
    const struct decision decision = decision_in_short(whole, reader);

    /* Node 0 has weighed the trouble for all, unless the trouble is that node 0 could not be heard. */
    bool stops = decision.stops || (decision.trouble && local_node->trouble_stops_job);
    if (!stops && !decision.trouble && !decision.nodes.count)
        return NULL;

    struct scope scope = {
        .report = report,
        .check = CHECK_SMOKE_NCCL,
        .standing = stops ? STANDING_OTHER_NODE_STOPS : STANDING_OTHER_NODE_STARTS,
    };

    switch (decision.trouble) {
    case TROUBLE_DISAGREEMENT:
        return report_add(scope, F_NODES_DISAGREE, "%s", decision.detail);
    case TROUBLE_ABSENT:
        return report_absence(scope, local_node->layout, &decision);
    case TROUBLE_LOST:
        return report_add(scope, F_NODE_LOST, "%s was lost before the job's verdict", name_nodes(&decision));
    case TROUBLE_UNSETTLED:
        return with_detail(report_add(scope, F_NCCL_UNSETTLED,
                                      "NCCL fails across the nodes, and no one node is shown to be at fault"),
                           &decision);
    case TROUBLE_NO_DESCRIPTORS:
        return report_add(scope, reader == 0 ? F_NODE_FILE_LIMIT : F_OTHER_NODE_FAILED, "%s",
                          decision.detail);
    case TROUBLE_CANNOT_TALK:
        return check_cannot(scope, REQUIRED_ALWAYS, "%s", decision.detail);
    default:
        return report_failed_nodes(scope, &decision);
    }
}

/* Node 0's list. */

static struct node_verdict verdict_of(const struct node_report *node, const struct finding *shared)
{
    struct node_verdict verdict = {.number = node->number, .hostname = node->hostname};

    if (node->state == NODE_ABSENT) {
        verdict.exit_code = EXIT_NODE_ABSENT;
        verdict.summary = "it had not arrived";
    } else if (node->state == NODE_LOST) {
        verdict.exit_code = EXIT_OTHER_NODE;
        verdict.summary = "it was lost before it gave a verdict";
    } else if (node->state != NODE_DECIDED) {
        verdict.exit_code = EXIT_OTHER_NODE;
        verdict.summary = "it had not finished its own checks";
    } else if (node->exit_code) {
        verdict.exit_code = node->exit_code;
        verdict.finding_id = node->finding_id;
        verdict.summary = node->summary;
    } else if (shared && finding_fails(shared)) {
        verdict.exit_code = finding_exit_code(shared);
        verdict.finding_id = catalogue[shared->id].id;
        verdict.summary = shared->summary;
    }
    return verdict;
}

void judge_decision(struct report *report, const struct local_node *local_node,
                    const struct decision *decision)
{
    if (local_node->layout->node == 0) {
        const struct finding *on_leader =
            report_the_others(report_new_trial(report), local_node, decision, 0);
        const struct finding *on_members =
            report_the_others(report_new_trial(report), local_node, decision, NO_NODE);
        vec_each (node, &decision->nodes)
            vec_push(&report->nodes, verdict_of(node, node->number == 0 ? on_leader : on_members));
    }

    /* A node that stops anyway has its own cause to tell. */
    if (!report_stops_job(report))
        (void)report_the_others(report, local_node, decision, local_node->layout->node);
}
