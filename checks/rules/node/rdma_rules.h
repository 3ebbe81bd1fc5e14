/* The RDMA ports. NCCL skips a dead port without a word, so a collective that passes does not vouch for them.
 * Unused ports are common, so only the manifest and NCCL_IB_HCA can say which ones matter. */
#pragma once

#include "base/environment.h"
#include "host/host.h"
#include "verdict/report.h"

/* Against the manifest's host.rdma. */
void judge_rdma_ports(struct scope scope, const struct host *host);
/* Warns of the ports that NCCL_IB_HCA names in the job's ENVIRONMENT. Call it after judge_rdma_ports. */
void judge_named_rdma_ports(struct scope scope, const struct host *host,
                            const struct environment *environment);
