/* Node 0's part, which coordinator.c leads through these stages. Its own checker is one of the nodes.
 *
 *     gather      admits the nodes, and compares their GPUs          roster.c
 *     test        directs the rounds of the NCCL test                rounds.c, suspects.c
 *     collect     hears each verdict, and sends the decision         coordinator.c */
#pragma once

#include "cluster/channel.h"

#include <poll.h>

/* Who has come, what each has said, and who has gone. */

struct node {
    struct node_report report;
    struct channel channel;
    const char *instance;
    const char *displaced; /* the instance that held this number before */
    double join_by;        /* when its own wait for the others ends */
    double gone_since;

    gpu_result_vec results;
    bool awaits_comparison;

    struct readiness readiness;
    int replies_owed;
    struct reply reply; /* the most telling one of this round */

    struct conclusion conclusion;
    bool was_concluded;
    bool was_released;
};

struct roster {
    const struct local_node *local_node;
    VEC(struct node) nodes; /* by number; node 0's channel leads to our own checker */

    int listener;
    bool is_out_of_descriptors;
    VEC(struct channel) visitors; /* connections that are no member's, or not yet */
    struct helper duplicate_search;
    VEC(struct pollfd) watched; /* kept for its memory */

    double next_beat;
    double last_news; /* when a node last came, or gave its verdict */
    bool test_has_begun;

    enum trouble trouble; /* the first */
    const char *detail;
    bool trouble_stops_job; /* under the manifest of any node */
};

void roster_open(struct roster *roster, const struct local_node *local_node, const struct channel *checker);
/* Waits a moment, and takes in whatever has happened. It does not return once our checker has gone. */
void roster_serve(struct roster *roster);
void roster_note_trouble(struct roster *roster, enum trouble trouble, const char *detail);
/* From now on, a node that comes belongs to the job's next run. */
void roster_stop_listening(struct roster *roster);
/* Waits briefly for the members to hang up, which shows that they have the decision. */
void roster_close(struct roster *roster);

/* Whether every node has given its results, or has gone on without. */
bool comparison_is_due(const struct roster *roster);
/* Answers the nodes that wait, from the results that have come. */
void comparison_send(struct roster *roster);

/* Tests the nodes that are ready, and sets the conclusion of each. A failure that can be pinned on no node
 * becomes the roster's trouble. */
void rounds_test_nccl(struct roster *roster);

/* Which nodes to test in pairs next, and whom the results convict. Nodes are numbered from 0 here.
 *
 * A node is cleared by passing beside any other. It is convicted by failing beside two cleared ones, since
 * one failure may be the fault of the link between them, and beside its neighbours by number. */

struct suspect {
    bool is_cleared;
    int_vec failed_beside;
};

struct suspects {
    VEC(struct suspect) nodes;
    int rounds;
    bool has_pass;
};

struct node_pair {
    int first;
    int second;
};

typedef VEC(struct node_pair) node_pair_vec;

struct suspects suspects_new(size_t count);
/* Disjoint pairs for the next round, or none if another round would show nothing. */
node_pair_vec suspects_next_round(struct suspects *suspects);

void suspects_note_pass(struct suspects *suspects, struct node_pair pair);
void suspects_note_failure(struct suspects *suspects, struct node_pair pair);

/* The cleared nodes beside which NODE failed, if they convict it, and otherwise none. */
int_vec suspects_witnesses(const struct suspects *suspects, int node);
