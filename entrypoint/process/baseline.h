/* How the node stood when a supervised job started, so that what changed under the job can be told. */
#pragma once

#include "gate/live_recheck.h"

enum { MAX_BASELINE_FINDINGS = 256 };

/* It lies in shared memory, and so holds no pointer. */
struct baseline {
    bool was_recorded;
    uint64_t oom_kills;

    struct health_record health;
    size_t finding_count;
    struct {
        enum finding_id id;
        int gpu; /* or NO_GPU */
    } findings[MAX_BASELINE_FINDINGS];
};

/* GATE is NULL if the checks did not get that far. */
void baseline_record(struct baseline *baseline, const struct gate *gate);
/* Whether the gate had this finding already, on each of its GPUs. */
bool baseline_has(const struct baseline *baseline, const struct finding *finding);
