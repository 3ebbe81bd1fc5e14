/* How the node stood when a supervised job started, so that what changed under the job can be told. */
#pragma once

#include "verdict/report.h"

enum { MAX_BASELINE_FINDINGS = 256 };

/* It lies in shared memory, and so holds no pointer. */
struct baseline {
    bool was_recorded;
    uint64_t oom_kills;

    bool health_was_read;
    size_t health_finding_count;
    struct {
        enum finding_id id;
        int gpu; /* or NO_GPU */
    } health_findings[MAX_BASELINE_FINDINGS];
};

/* REPORT is the gate's. */
void baseline_record(struct baseline *baseline, const struct report *report);
/* Whether the gate had this finding of health already, on each of its GPUs. */
bool baseline_has(const struct baseline *baseline, const struct finding *finding);
