/* Whose fault a failure of NCCL is. The first of these that holds decides.
 *
 *     NCCL logs a cause that we know          that cause's finding, such as nccl-shm-full (94)
 *     it passes with NCCL_NVLS_ENABLE=0       112: Fabric Manager, or the image's NCCL
 *     it passes with NCCL_P2P_DISABLE=1       102, and nccl-p2p-broken
 *     some GPUs fail, and like ones pass      102, on that GPU or with nccl-bad-pair
 *     nothing more is known                   112, or 114 for the deadline */
#include "rules/node/nccl_rules.h"

#include "base/quantity.h"
#include "known/nccl_messages.h"
#include "rules/doubts.h"
#include "rules/node/blame.h"

#include <assert.h>
#include <signal.h>

/* Docker's default size. With more than this free, a SIGBUS has another cause. */
static const uint64_t little_shm = 64 * MIB;

static const char nvls_fix[] =
    "set NCCL_NVLS_ENABLE=0 for now. If a retry passes elsewhere, suspect this node, and restart its Fabric "
    "Manager. If not, the image's NCCL does not suit the driver: try a newer one";

/* The rank that logs the cause need not be the first to fail. No message explains away a wrong result. */
static const struct nccl_message *logged_cause(const struct nccl_run *run, const char **line)
{
    if (!step_failed(run->failure) || run->failure->outcome == OUTCOME_WRONG_RESULT)
        return NULL;

    string_vec lines = {0};
    vec_each (step, &run->steps) {
        string_vec details = text_words((*step)->detail, "\n");
        vec_append(&lines, &details);
        vec_append(&lines, &(*step)->output);
    }
    return nccl_message_among(&lines, line);
}

/* Adds a doubt if the job sets a variable, to a value that the test did not have, that could cure this. */
static struct scope scope_of_failure(struct report *report, const struct nccl_run *run,
                                     const struct nccl_message *message)
{
    struct scope scope = scope_of_nccl(check_begin(report, CHECK_SMOKE_NCCL));

    if (run->diagnosis.without_nvls == REPETITION_PASSED)
        return scope_of_unknown_settings(scope, run->command, NVLS_SETTINGS, "");
    if (run->diagnosis.without_p2p == REPETITION_PASSED)
        return scope_of_unknown_settings(scope, run->command, P2P_SETTINGS, "");
    if (message)
        return scope_of_unknown_settings(scope, run->command, message->settings, "");

    /* NCCL starts its network in any case, but on one node no data passes through it. */
    const char *any = "NCCL_* CUDA_VISIBLE_DEVICES " NETWORK_SETTINGS;
    bool network_is_idle = run->local_count == run->rank_count && run->failure->command == WIRE_NCCL_VERIFY;
    if (network_is_idle)
        return scope_of_unknown_settings(scope, run->command, any, INERT_SETTINGS " " NETWORK_SETTINGS);
    return scope_of_unknown_settings(scope, run->command, any, INERT_SETTINGS);
}

static struct finding *report_logged_cause(struct scope scope, const struct nccl_run *run,
                                           const struct nccl_message *message, const char *line)
{
    struct finding *finding =
        finding_unsettle(report_add(scope, finding_named(message->finding), "%s", message->summary));

    finding_note(finding, "%s", step_failure_text(run->failure));
    finding_note(finding, "output: %s", line);
    if (text_equal(message->settings, NVLS_SETTINGS))
        finding->fix = nvls_fix;
    return finding_on_gpu(finding, run->failed_gpu->index);
}

static struct finding *report_failed_step(struct scope scope, const struct nccl_run *run)
{
    const struct step *failure = run->failure;

    /* Touching a page that a full tmpfs cannot back raises SIGBUS. */
    if (failure->outcome == OUTCOME_CRASHED && failure->status == SIGBUS && run->host->shm_free <= little_shm)
        return report_add(scope, F_NCCL_SHM_FULL, "%s, which a full /dev/shm causes",
                          step_failure_text(failure));

    struct step_context context = {
        .test = TEST_NCCL,
        .requirement = REQUIRED_IF_TEST_IS,
        .may_be_compiling = run->may_be_compiling,
    };
    struct finding *finding = judge_step(scope, run->failed_gpu, failure, context);
    if (finding)
        return finding;
    return check_cannot(scope, REQUIRED_IF_TEST_IS, "a worker was gone before the test");
}

static void note_limits(struct finding *finding, const struct nccl_run *run)
{
    const struct host *host = run->host;

    if (finding->id == F_NCCL_SHM_FULL)
        finding_note(finding, "/dev/shm is %s, and had %s free", size_text(host->shm_size),
                     size_text(host->shm_free));
    if (finding->id == F_NCCL_MEMLOCK && host->memlock != SIZE_UNLIMITED)
        finding_note(finding, "locked memory is limited to %s", size_text(host->memlock));
    if (finding->id == F_NCCL_NO_NETWORK)
        note_nccl_plugins(finding, run);
}

/* Comparing the GPUs. */

static bool has_models(const struct gpu_trial *trial, const struct gpu *first, const struct gpu *second)
{
    return text_equal(trial->first->name, first->name) && text_equal(trial->second->name, second->name);
}

static bool has_same_models(const struct gpu_trial *a, const struct gpu_trial *b)
{
    if (!a->second)
        return text_equal(a->first->name, b->first->name);
    return has_models(a, b->first, b->second) || has_models(a, b->second, b->first);
}

/* Whether TRIAL failed, and one on the same models passed. */
static bool stands_out(const struct nccl_diagnosis *diagnosis, const struct gpu_trial *trial)
{
    vec_each (other, &diagnosis->trials)
        if (trial->failure && !other->failure && has_same_models(trial, other))
            return true;
    return false;
}

static bool fails_exactly_with(const struct nccl_diagnosis *diagnosis, const struct gpu *gpu)
{
    vec_each (trial, &diagnosis->trials) {
        bool takes_part = trial->first == gpu || trial->second == gpu;
        bool has_failed = trial->failure != NULL;
        if (takes_part != has_failed)
            return false;
    }
    return true;
}

/* The one GPU of TRIAL that accounts for every failure, or NULL. */
static const struct gpu *find_bad_gpu(const struct nccl_diagnosis *diagnosis, const struct gpu_trial *trial)
{
    bool is_first = fails_exactly_with(diagnosis, trial->first);
    bool is_second = fails_exactly_with(diagnosis, trial->second);
    if (is_first == is_second)
        return NULL;
    return is_first ? trial->first : trial->second;
}

static void blame_gpu(struct finding *failure, const struct gpu *gpu, const struct gpu_trial *trial)
{
    const char *how = trial->second ? "with every partner, and all other pairs pass"
                                    : "alone too, and the other GPU passes";

    failure->gpus = (int_vec){0}; /* It named the first to notice. */
    finding_settle(finding_on_gpu(failure, gpu->index), text_format("GPU %d fails %s", gpu->index, how));
}

static void blame_pair(struct finding *failure, const struct gpu_trial *pair)
{
    assert(pair->first && pair->second);
    struct finding *finding = report_add(failure->scope, F_NCCL_BAD_PAIR,
                                         "NCCL fails between GPU %d and GPU %d, and passes between others",
                                         pair->first->index, pair->second->index);

    (void)finding_on_gpu(finding, pair->first->index);
    (void)finding_on_gpu(finding, pair->second->index);
    finding_note(finding, "%s", step_failure_text(pair->failure));

    finding_settle(failure, "other pairs of the same models pass");
    failure->fix = finding->fix;
}

static void judge_trials(struct finding *failure, const struct nccl_diagnosis *diagnosis)
{
    size_t failed = 0;
    vec_each (trial, &diagnosis->trials)
        if (trial->failure)
            failed++;

    if (diagnosis->trials.count)
        finding_note(failure, "%zu of the %zu %s that were tried alone fail", failed, diagnosis->trials.count,
                     diagnosis->trials.items[0].second ? "pairs of GPUs" : "GPUs");

    vec_each (trial, &diagnosis->trials) {
        if (!stands_out(diagnosis, trial))
            continue;

        const struct gpu *bad_gpu = find_bad_gpu(diagnosis, trial);
        if (bad_gpu)
            blame_gpu(failure, bad_gpu, trial);
        else
            blame_pair(failure, trial);
    }
}

static void blame_p2p(struct finding *failure)
{
    struct finding *finding =
        report_add(failure->scope, F_NCCL_P2P_BROKEN,
                   "NCCL passes with NCCL_P2P_DISABLE=1: the IOMMU or PCIe ACS is likely to block "
                   "peer-to-peer transfers");

    finding_settle(failure, "it passes with NCCL_P2P_DISABLE=1");
    failure->fix = finding->fix;
}

static void judge_diagnosis(struct finding *failure, const struct nccl_diagnosis *diagnosis)
{
    if (diagnosis->unchanged == REPETITION_PASSED)
        finding_note(failure, "a second try passed, so the fault comes and goes");

    if (diagnosis->without_nvls == REPETITION_PASSED) {
        finding_note(failure, "it passes with NCCL_NVLS_ENABLE=0, so NVLink SHARP does not work");
        failure->fix = nvls_fix;
    }

    if (diagnosis->without_p2p == REPETITION_FAILED)
        finding_note(failure, "it also fails with NCCL_P2P_DISABLE=1");
    judge_trials(failure, diagnosis);
    if (diagnosis->without_p2p == REPETITION_PASSED)
        blame_p2p(failure);

    if (diagnosis->was_cut_short)
        finding_note(failure, "the deadline cut the diagnosis short");
}

struct finding *judge_nccl_failure(struct report *report, const struct nccl_run *run)
{
    const char *line = NULL;
    const struct nccl_message *message = logged_cause(run, &line);
    struct scope scope = scope_of_failure(report, run, message);

    struct finding *finding;
    if (message)
        finding = report_logged_cause(scope, run, message, line);
    else
        finding = report_failed_step(scope, run);

    note_limits(finding, run);
    judge_diagnosis(finding, &run->diagnosis);
    if (run->failed_gpu_hung_alone)
        finding_settle(finding, "the same call returned on every other GPU");
    return finding;
}

bool nccl_failure_is_unsettled(const struct report *report, const struct nccl_run *run)
{
    return judge_nccl_failure(report_new_trial(report), run)->is_unsettled;
}
