/* The checker's part in a cluster. A helper process does the talking. */
#pragma once

#include "cluster/channel.h"
#include "live/worker_pool.h"

struct membership {
    struct local_node local_node;
    struct helper helper; /* Its channel is readable when node 0 has something to say. */

    bool test_was_called_off; /* through no fault of this node */
    bool has_decision;
    struct decision decision;
};

/* Fills in the instance. If no helper can be started, the decision is there at once. */
struct membership *membership_join(struct local_node local_node);
void membership_send(const struct membership *membership, const struct message *message);

/* The next message from node 0; once the DECISION has come, always that. The wait is bounded by the other
 * nodes' deadlines and by join_timeout, and does not count against the deadline of POOL. */
struct message membership_await(struct membership *membership, struct worker_pool *pool);
