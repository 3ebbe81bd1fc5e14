/* What this node tells the rest of the cluster, and what their verdicts mean for it. */
#pragma once

#include "cluster/channel.h"
#include "rules/node/nccl_rules.h"

/* Whether the manifest has the job stop when another node is missing. */
bool trouble_stops_job(const struct report *report);
/* Whether it has the job stop for want of a required test that has not passed. */
bool untested_job_stops(const struct report *report);
struct node_report own_verdict(const struct report *report);

/* What node 0 concluded from the rounds of the NCCL test. RUN is this node's last. */
void judge_conclusion(struct report *report, const struct local_node *local_node,
                      const struct conclusion *conclusion, const struct nccl_run *run);
/* Adds what kept the job from passing. On node 0 it also lists every node's verdict. */
void judge_decision(struct report *report, const struct local_node *local_node,
                    const struct decision *decision);
