/* The nodes on which a job runs are a cluster. They agree through node 0, so that all start the job or none
 * does. Each message is one line of JSON.
 *
 *     any node              node 0
 *     HELLO           ->
 *                     <-    WELCOME       A node of another job is hung up on.
 *     RESULTS         ->                  of the tests that each GPU takes alone
 *                     <-    COMPARISON    what GPUs of the same models did on all the nodes
 *     READY           ->                  for the NCCL test
 *                     <-    ORDER         the next command of a round of that test,
 *     REPLY           ->                  as often as it takes
 *                     <-    CONCLUDE      what the rounds showed of this node
 *     VERDICT         ->                  of this node alone
 *                     <-    DECISION      whether the job starts
 *
 * A node that has failed skips to its VERDICT. CONCLUDE and DECISION may come early, and call off whatever is
 * going on. */
#pragma once

#include "live/gpu.h"

/* HELLO and DECISION must stay readable to every version, so that a mismatch can be told. */
enum { PROTOCOL_VERSION = 3 };

/* How long a node that has failed waits to say so, and one that has dropped out may take to return. */
#define LINGER_SECONDS 10.0

enum message_kind {
    MESSAGE_HELLO,
    MESSAGE_WELCOME,
    MESSAGE_RESULTS,
    MESSAGE_COMPARISON,
    MESSAGE_READY,
    MESSAGE_ORDER,
    MESSAGE_REPLY,
    MESSAGE_CONCLUDE,
    MESSAGE_VERDICT,
    MESSAGE_DECISION,
    MESSAGE_KIND_COUNT,
};

struct greeting {
    int protocol;
    const char *identity;
    const char *instance; /* tells a node that connects again from another with the same number */
    int number;
    int node_count;
    const char *hostname;
    double seconds_to_join; /* what is left of its join_timeout */
    bool trouble_stops_job; /* under its manifest */
};

/* In RESULTS, what one GPU did. In COMPARISON, the median speed of its model in the whole cluster, and the
 * tests that any GPU of that model passed. */
struct gpu_result {
    const char *model;
    struct gpu_speed speed;
    int tests_passed; /* a bit for each */
};

typedef VEC(struct gpu_result) gpu_result_vec;

struct readiness {
    int gpu_count;
    const char *model; /* of its first GPU */
    bool wants_bandwidth;
};

/* One node's part in a round of the NCCL test, which begins with WIRE_NCCL_MAKE_ID and ends with
 * WIRE_NCCL_LEAVE. */
struct order {
    enum wire_kind command;
    int first_rank;
    int rank_count;
    bool has_failed;     /* Some node of its group failed, so no rank can leave in good order. */
    const char *nccl_id; /* once the node with rank 0 has made one */
};

/* From the least to the most telling. */
enum trial_result {
    TRIAL_PASSED,
    TRIAL_INTERRUPTED,
    TRIAL_FAILED,          /* This and the next may be the fault of any node, or of the image. */
    TRIAL_FAILED_FOR_GOOD, /* No retry excuses a wrong result, a crash or the deadline. */
    TRIAL_OWN_FAULT,       /* The node has found the cause itself, and reports it. */
    TRIAL_RESULT_COUNT,
};

struct reply {
    enum trial_result result;
    const char *failure;
    const char *nccl_id; /* from the node that has rank 0 */
    bool was_slow;       /* It has passed so far, and took over half of its timeout for that. */
};

enum test_ending {
    TEST_CALLED_OFF, /* DECISION will say why. */
    TEST_PASSED,
    TEST_PASSED_ON_RETRY,
    TEST_FAILED_ALONE,    /* while a node like it passed alone */
    TEST_FAILED_IN_PAIRS, /* beside nodes that passed beside others */
    TEST_ENDING_COUNT,
};

struct conclusion {
    enum test_ending ending;
    const char *failure;
    const char *witnesses; /* the good nodes with which a blamed one was compared */
};

enum node_state {
    NODE_ABSENT,
    NODE_CHECKING,
    NODE_READY,
    NODE_DECIDED,
    NODE_LOST,
    NODE_STATE_COUNT,
};

struct node_report {
    int number;
    const char *hostname;
    enum node_state state;

    /* Its verdict, once it has decided. */
    int exit_code;
    const char *finding_id;
    const char *summary;
    bool stops;      /* Its mode and `enforce` let that failure count. */
    bool needs_test; /* It cannot start without the NCCL test, which was called off. */
};

typedef VEC(struct node_report) node_report_vec;

/* What went wrong that is no one node's verdict. */
enum trouble {
    TROUBLE_NONE,
    TROUBLE_DISAGREEMENT,
    TROUBLE_ABSENT,
    TROUBLE_LOST,
    TROUBLE_UNSETTLED,
    TROUBLE_NO_DESCRIPTORS,
    TROUBLE_CANNOT_TALK,
    TROUBLE_COUNT,
};

struct decision {
    bool stops;
    enum trouble trouble;
    const char *detail;
    node_report_vec nodes; /* all of them for node 0, and for the others those of decision_in_short */
    int omitted;           /* how many more are at fault */
};

enum { NO_NODE = -1 };

/* The decision with only its cause, and the first few nodes that are a part of that. READER is the node for
 * which it is meant, or NO_NODE. */
struct decision decision_in_short(const struct decision *whole, int reader);

/* Only the part that belongs to KIND is sent. */
struct message {
    enum message_kind kind;
    struct greeting greeting;
    gpu_result_vec results;
    struct readiness readiness;
    struct order order;
    struct reply reply;
    struct conclusion conclusion;
    struct node_report verdict;
    struct decision decision;
};

/* The line, with its newline. Long texts are cut. */
const char *message_encode(const struct message *message);
bool message_decode(const char *line, size_t length, struct message *message);

/* TEXT as another node would receive it. It may be NULL. */
const char *protocol_text(const char *text);
/* "node 3 (gpu-17)" */
const char *node_title(const struct node_report *node);
