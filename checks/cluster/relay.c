#include "cluster/channel.h"

#include "base/clock.h"
#include "live/worker_pool.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

static const double retry_interval = 0.25;
static const double seconds_to_connect = 3;
static const double seconds_to_connect_to_spare = 1; /* A firewall may well drop these. */
static const double seconds_for_welcome = 5;

struct relay {
    const struct local_node *local_node;
    struct channel *checker;
    struct channel leader; /* to node 0 */

    struct worker_pool *pool; /* Its one worker looks up names, and is no business of the watchdog's. */
    struct worker *resolver;
    int_vec ports;
    size_t attempts;
    double give_up_at;
    double tell_by;       /* A node that has failed gives up by then in any case. */
    const char *obstacle; /* why the last attempt failed */

    bool is_welcome;
    bool was_ever_welcome;
    bool test_has_begun;
    bool has_decision;

    /* The checker's latest RESULTS, READY or VERDICT, to be repeated on each new connection. */
    bool has_status;
    struct message status;
};

static bool has_time(const struct relay *relay)
{
    return clock_now() < MIN(relay->give_up_at, relay->tell_by);
}

static void hear_checker(struct relay *relay)
{
    struct message message;
    while (channel_receive(relay->checker, &message)) {
        if (relay->is_welcome)
            channel_send(&relay->leader, &message);
        if (message.kind == MESSAGE_REPLY)
            continue;

        relay->has_status = true;
        relay->status = message;
        if (message.kind == MESSAGE_VERDICT && message.verdict.stops)
            relay->tell_by = clock_now() + LINGER_SECONDS;
    }

    if (!channel_is_open(relay->checker)) {
        (void)pool_dismiss(relay->pool, &relay->pool->workers);
        _exit(EXIT_SUCCESS);
    }
}

/* Waits a moment for EVENTS on FD, which may be -1. It does not return once the checker has gone. */
static bool wait_for(struct relay *relay, int fd, short events, double until)
{
    struct pollfd watched[] = {{.fd = fd, .events = events}, {.fd = relay->checker->fd, .events = POLLIN}};

    pool_poll(relay->pool, watched, array_count(watched), until);
    hear_checker(relay);
    return watched[0].revents != 0;
}

static string_vec resolve(struct relay *relay)
{
    const char *name = relay->local_node->layout->address;
    string_vec addresses = {0};
    if (network_is_address(name)) {
        vec_push(&addresses, name);
        return addresses;
    }

    if (!relay->resolver)
        relay->resolver = pool_add(relay->pool, relay->local_node->environment);
    struct step *step = worker_queue(relay->resolver, (struct step){.command = WIRE_RESOLVE, .text = name});
    while (step->outcome == OUTCOME_PENDING && has_time(relay))
        (void)wait_for(relay, -1, 0, relay->give_up_at);

    vec_each (fact, &step->facts)
        if (text_equal(fact->name, "address"))
            strings_add_once(&addresses, fact->text);

    const char *failure = text_or(step_text(step, "failure", 0), step->detail);
    if (!addresses.count)
        relay->obstacle = text_format("%s does not resolve: %s", name, text_or(failure, "no answer"));
    return addresses;
}

/* Returns 0, or the number of the error. */
static int connect_within(struct relay *relay, const char *address, int port, double seconds)
{
    int fd = network_connect(address, port);
    if (fd < 0)
        return errno;

    int cause = ETIMEDOUT;
    double until = clock_now() + seconds;
    bool has_answer = false;
    while (!has_answer && clock_now() < until)
        has_answer = wait_for(relay, fd, POLLOUT, until);
    if (has_answer)
        (void)getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});

    if (cause)
        (void)close(fd);
    else
        relay->leader = channel_over_network(fd);
    return cause;
}

static void pass_to_checker(struct relay *relay, const struct message *message)
{
    channel_send(relay->checker, message);
    if (message->kind == MESSAGE_DECISION)
        relay->has_decision = true;
    else if (message->kind != MESSAGE_COMPARISON)
        relay->test_has_begun = true;
}

/* Returns NULL if the peer is our node 0, and otherwise what it seems to be. */
static const char *greet(struct relay *relay)
{
    const struct local_node *local_node = relay->local_node;
    const struct greeting greeting = {
        .protocol = PROTOCOL_VERSION,
        .identity = local_node->layout->identity,
        .instance = local_node->instance,
        .number = local_node->layout->node,
        .node_count = local_node->layout->node_count,
        .hostname = local_node->hostname,
        .seconds_to_join = MAX(local_node->join_by - clock_now(), 0),
        .trouble_stops_job = local_node->trouble_stops_job,
    };
    channel_send(&relay->leader, &(struct message){.kind = MESSAGE_HELLO, .greeting = greeting});

    struct message answer;
    double until = clock_now() + seconds_for_welcome;
    while (!channel_receive(&relay->leader, &answer)) {
        if (!channel_is_open(&relay->leader))
            return "it hung up, as another program or the node 0 of another job would; if it is this job's, "
                   "give every node the same --job-id";
        if (clock_now() >= until)
            return "it took the connection, and did not answer";
        (void)wait_for(relay, relay->leader.fd, POLLIN, until);
    }

    if (answer.kind == MESSAGE_WELCOME)
        relay->is_welcome = true;
    else if (answer.kind == MESSAGE_DECISION)
        pass_to_checker(relay, &answer);
    else
        return "it did not answer as a node 0 would";
    return NULL;
}

/* Returns NULL if node 0 answered, and otherwise the obstacle. */
static const char *try_port(struct relay *relay, const char *address, int port, double seconds)
{
    int cause = connect_within(relay, address, port, seconds);
    if (cause == ECONNREFUSED)
        return "Connection refused. Node 0 has not started, or it has finished its checks and this node "
               "was restarted alone";
    if (cause)
        return strerror(cause);

    const char *obstacle = greet(relay);
    if (!relay->is_welcome)
        channel_close(&relay->leader);
    return obstacle;
}

/* Tries the usual port, and one of the spare ones. Returns whether node 0 answered. */
static bool try_address(struct relay *relay, const char *address)
{
    int port = relay->ports.items[0];
    const char *obstacle = try_port(relay, address, port, seconds_to_connect);
    if (!obstacle)
        return true;
    relay->obstacle = text_format("%s port %d: %s", address, port, obstacle);

    size_t spares = relay->ports.count - 1;
    if (!spares)
        return false;
    port = relay->ports.items[1 + relay->attempts % spares];
    return !try_port(relay, address, port, seconds_to_connect_to_spare);
}

/* Returns whether node 0 answered in time. */
static bool find_leader(struct relay *relay)
{
    do {
        string_vec addresses = resolve(relay);
        vec_each (address, &addresses)
            if (try_address(relay, *address))
                return true;

        relay->attempts++;
        double again = clock_now() + retry_interval;
        while (clock_now() < again)
            (void)wait_for(relay, -1, 0, again);
    } while (has_time(relay));

    return false;
}

/* A decision may come early, and node 0 then still wants this node's verdict for its report. */
static bool has_finished(const struct relay *relay)
{
    return relay->has_decision && relay->status.kind == MESSAGE_VERDICT;
}

static void pass_messages(struct relay *relay)
{
    if (relay->has_status)
        channel_send(&relay->leader, &relay->status);

    double next_beat = clock_now() + HEARTBEAT_SECONDS;
    while (channel_is_open(&relay->leader) && !has_finished(relay)) {
        (void)wait_for(relay, relay->leader.fd, POLLIN, next_beat);

        struct message message;
        while (channel_receive(&relay->leader, &message))
            pass_to_checker(relay, &message);

        if (clock_now() >= next_beat && channel_is_open(&relay->leader)) {
            channel_beat(&relay->leader, relay->local_node->max_silence);
            next_beat = clock_now() + HEARTBEAT_SECONDS;
        }
    }
}

/* A node 0 that hangs up has ended, and gets a moment to be started again. One that fell silent may be cut
 * off or rebooting, and is waited for like one that has not arrived. */
static void allow_for_return(struct relay *relay)
{
    enum { BEATS_MISSED_BY_THE_LIVING = 2 };
    relay->give_up_at = clock_now() + LINGER_SECONDS;
    if (relay->leader.missed_beats > BEATS_MISSED_BY_THE_LIVING)
        relay->give_up_at = MAX(relay->give_up_at, relay->local_node->join_by);
}

static void give_up(struct relay *relay)
{
    struct decision decision = {.trouble = TROUBLE_ABSENT, .detail = relay->obstacle};
    struct node_report leader = {.number = 0, .state = NODE_ABSENT};
    if (relay->was_ever_welcome) {
        decision = (struct decision){.trouble = TROUBLE_LOST};
        leader.state = NODE_LOST;
    }

    vec_push(&decision.nodes, leader);
    pass_to_checker(relay, &(struct message){.kind = MESSAGE_DECISION, .decision = decision});
}

void relay_run(const struct local_node *local_node, struct channel *checker)
{
    struct relay relay = {
        .local_node = local_node,
        .checker = checker,
        .leader = no_channel,
        .pool = pool_new(INFINITY, NULL),
        .ports = network_ports(local_node->layout),
        .give_up_at = local_node->join_by,
        .tell_by = INFINITY,
    };

    while (!relay.has_decision && !relay.test_has_begun && find_leader(&relay)) {
        relay.was_ever_welcome = true;
        pass_messages(&relay);
        relay.is_welcome = false;
        allow_for_return(&relay);
    }

    channel_close(&relay.leader);
    if (!relay.has_decision)
        give_up(&relay);

    for (;;) /* until the checker hangs up */
        (void)wait_for(&relay, -1, 0, INFINITY);
}
