/* What the NCCL test's steps mean. */
#pragma once

#include "base/environment.h"
#include "host/host.h"
#include "rules/node/step_rules.h"

/* One run of the collectives, as this node saw it. */
struct nccl_run {
    int rank_count;
    int first_rank; /* This node has LOCAL_COUNT ranks, from this one on. */
    int local_count;
    bool may_be_compiling;

    step_vec steps;
    const struct step *failure; /* NULL if it passed */
    const struct gpu *failed_gpu;
};

/* The seconds for which a collective may make no progress, once its connections stand. */
double nccl_stall_limit(const struct spec *spec);

struct finding *judge_nccl_failure(struct scope scope, const struct nccl_run *run, const struct host *host);
/* Notes the transports, and the bandwidth if it was measured. JOB is the job's environment. */
void judge_nccl_pass(struct scope scope, const struct nccl_run *run, const struct host *host,
                     const struct environment *job);
/* Returns the finding if the bandwidth is below the manifest's floor, and otherwise NULL. */
struct finding *judge_nccl_bandwidth(struct scope scope, const struct nccl_run *run);
/* Warns that the test passed only at its second try. */
void judge_nccl_retry(struct scope scope, const char *first_failure);

struct pair_result {
    int first;
    int second;
    const struct step *failure;
};

struct nccl_diagnosis {
    bool passes_on_retry;
    bool passes_without_p2p; /* If neither this nor the next is set, it was not tried to its end. */
    bool fails_without_p2p;
    VEC(struct pair_result) pairs;
    bool was_cut_short;
};

/* Adds to FIRST, the finding that it follows from, and never replaces it. */
void judge_nccl_diagnosis(const struct nccl_diagnosis *diagnosis, struct finding *first);
