#include "rules/node/blame.h"

static const double far_longer = 2;

struct finding *finding_unsettle(struct finding *finding)
{
    int code = catalogue[finding->id].exit_code;
    if (exit_code_unsettled(code) == code)
        return finding;

    finding->is_unsettled = true;
    finding_fix(finding, "if a retry passes elsewhere, suspect this node. If not, suspect the image%s",
                code == EXIT_DEADLINE ? ", or raise --timeout" : " and its settings");
    return finding;
}

void finding_settle(struct finding *finding, const char *comparison)
{
    finding_note(finding, "%s", comparison);
    if (!finding->is_unsettled)
        return;

    finding->is_unsettled = false;
    finding_fix(finding, "take the node out of service, and look for Xid lines in its kernel log");
}

bool failure_stands_out(const struct step *failure, const struct step *success)
{
    if (failure->outcome != OUTCOME_TIMED_OUT)
        return true;
    return !failure->was_short_of_time && step_seconds(failure) > far_longer * step_seconds(success);
}

/* Where else the test that GPU failed has passed, or NULL. */
static const char *find_comparison(const struct gpu *gpu, enum live_test test, const gpu_vec *gpus)
{
    const struct step *failure = gpu->tests[test];

    vec_each (sibling, gpus) {
        bool has_passed = text_equal(sibling->name, gpu->name) && gpu_passed_test(sibling, test);
        if (has_passed && failure_stands_out(failure, sibling->tests[test]))
            return text_format("the same test passes on GPU %d, of the same model", sibling->index);
    }

    /* The other nodes do not say how long they took. */
    if ((gpu->passed_in_cluster & (1U << test)) && failure->outcome != OUTCOME_TIMED_OUT)
        return "the same test passes on another node's GPU of the same model";
    return NULL;
}

static void compare_gpu(struct finding *finding, const struct gpu *gpu, const gpu_vec *gpus)
{
    for (enum live_test test = 0; test < TEST_COUNT; test++) {
        if (check_of_test(test) != finding->scope.check || !step_failed(gpu->tests[test]))
            continue;

        const char *comparison = find_comparison(gpu, test, gpus);
        if (comparison)
            finding_settle(finding, comparison);
    }
}

void blame_by_comparison(struct report *report, const gpu_vec *gpus)
{
    vec_each (finding, &report->findings)
        vec_each (index, &(*finding)->gpus)
            if ((*finding)->is_unsettled)
                compare_gpu(*finding, &gpus->items[*index], gpus);
}
