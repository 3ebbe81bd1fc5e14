/* How nodes reach each other. A channel is a stream socket that carries messages, and an empty line on it is
 * a heartbeat. */
#pragma once

#include "base/error.h"
#include "cluster/protocol.h"
#include "host/launcher.h"

#include <sys/types.h>

#define HEARTBEAT_SECONDS 2.0

struct channel {
    int fd; /* -1 once it is closed */
    size_t max_line;
    char *line; /* what has come of the next one */
    size_t length;
    int missed_beats; /* how many we have sent since the peer last sent anything */
};

extern const struct channel no_channel;

/* Takes over a connected TCP socket. */
struct channel channel_over_network(int fd);
bool channel_is_open(const struct channel *channel);
void channel_close(struct channel *channel);

/* A failure shows later, when there is nothing more to receive. */
void channel_send(const struct channel *channel, const struct message *message);
/* Takes the next message if all of it has come, and reads no further, so that poll() shows any other.
 * Closes the channel at its end, and on anything that is not a message. */
bool channel_receive(struct channel *channel, struct message *message);

/* Sends a heartbeat, or closes the channel if the peer has been silent for SECONDS. Silence is counted in
 * our own beats, so a time in which this process did not run is not held against the peer. */
void channel_beat(struct channel *channel, double seconds);

/* A child process with a channel to its parent. It dies with that. */
struct helper {
    pid_t pid; /* 0 if there is none */
    struct channel channel;
};

typedef void helper_work(void *context, struct channel *parent);

/* WORK must return soon after its channel to the parent closes. Sets errno on failure. */
bool helper_start(struct helper *helper, helper_work *work, void *context);
void helper_stop(struct helper *helper);

/* The ports on which node 0 may listen, in the order in which it tries them. After the usual one come a few
 * that follow from the job's identity, for when another job on its host has taken that. */
int_vec network_ports(const struct cluster_layout *layout);
/* A listening socket on the first free port, or -1. */
int network_listen(const struct cluster_layout *layout, struct error *error);

bool network_is_address(const char *text);
/* A socket whose connection is made or under way, or -1 with errno set. ADDRESS is numeric. */
int network_connect(const char *address, int port);

/* Each node talks to the others from a helper process, so that it arrives, and keeps up its heartbeat,
 * however long its own checks take. Node 0's helper coordinates. The other nodes are its members, and theirs
 * relay. */

/* This node, as it joins the cluster. */
struct local_node {
    const struct cluster_layout *layout;
    const struct environment *environment;
    const char *hostname;
    const char *instance;
    double join_by;
    double max_silence;     /* seconds, after which a peer counts as lost */
    bool trouble_stops_job; /* so that there is no point in waiting for the other verdicts */
};

/* Passes messages between CHECKER and node 0. The last is always a DECISION: if node 0 cannot be reached, or
 * is lost, the relay says so itself. */
void relay_run(const struct local_node *local_node, struct channel *checker);
void coordinator_run(const struct local_node *local_node, struct channel *checker);
