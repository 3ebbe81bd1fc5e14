/* What the NCCL test's steps mean. */
#pragma once

#include "host/host.h"
#include "live/rendezvous.h"
#include "rules/node/step_rules.h"

/* One run of the collectives over some GPUs. */
struct nccl_run {
    const struct step *failure; /* NULL if it passed */
    const struct gpu *failed_gpu;
    step_vec steps;
    int rank_count;
    bool may_be_compiling;
};

struct finding *judge_nccl_failure(struct scope scope, const struct nccl_run *run, const struct host *host);
/* The transport, and the bandwidth if it was measured. */
void judge_nccl_pass(struct scope scope, const struct nccl_run *run, const struct host *host,
                     const struct spec *spec);
void judge_meeting(struct scope scope, const struct meeting *meeting);

struct pair_result {
    int first, second;
    const struct step *failure;
};

struct nccl_diagnosis {
    bool tried_without_p2p, passes_without_p2p;
    VEC(struct pair_result) pairs;
    bool was_cut_short;
};

/* Adds to FIRST, the finding that it follows from, and never replaces it. */
void judge_nccl_diagnosis(const struct nccl_diagnosis *diagnosis, struct finding *first);
