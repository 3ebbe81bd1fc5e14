#include "cluster/leader.h"

#include "base/clock.h"
#include "base/trace.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_STRAYS = 64, MAX_MESSAGES_AT_ONCE = 16 };
enum { MILLISECONDS_IN_A_TURN = 250, MILLISECONDS_FOR_DUPLICATE_SEARCH = 1000 };

static const double seconds_to_hang_up = 2;

void roster_note_trouble(struct roster *roster, enum trouble trouble, const char *detail)
{
    if (roster->trouble)
        return;
    roster->trouble = trouble;
    roster->detail = detail;
}

void roster_stop_listening(struct roster *roster)
{
    if (roster->listener >= 0)
        (void)close(roster->listener);
    roster->listener = -1;
}

/* Node 0 also calls at node 0's address, like any member, to learn whether another node has that number. */
static void search_for_duplicate(void *context, struct channel *parent)
{
    struct roster *roster = context;

    roster_stop_listening(roster);
    channel_close(&roster->nodes.items[0].channel);
    relay_run(roster->local_node, parent);
}

static void hear_duplicate_search(struct roster *roster)
{
    struct message message;
    if (!channel_receive(&roster->duplicate_search.channel, &message))
        return;

    if (message.decision.trouble == TROUBLE_DISAGREEMENT)
        roster_note_trouble(roster, TROUBLE_DISAGREEMENT, message.decision.detail);
    helper_stop(&roster->duplicate_search);
}

static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;

    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}

void roster_open(struct roster *roster, const struct local_node *local_node, const struct channel *checker)
{
    *roster = (struct roster){
        .local_node = local_node,
        .duplicate_search.channel = no_channel,
        .last_news = clock_now(),
        .trouble_stops_job = local_node->trouble_stops_job,
    };

    for (int number = 0; number < local_node->layout->node_count; number++)
        vec_push(&roster->nodes, (struct node){.report.number = number, .channel = no_channel});
    roster->nodes.items[0] = (struct node){
        .report = {.hostname = local_node->hostname, .state = NODE_CHECKING},
        .channel = *checker,
        .instance = local_node->instance,
        .join_by = local_node->join_by,
    };

    struct error error;
    raise_descriptor_limit();
    roster->listener = network_listen(local_node->layout, &error);
    (void)helper_start(&roster->duplicate_search, search_for_duplicate, roster);
    if (roster->listener >= 0)
        return;

    /* The port's holder may be another node 0, which is the better explanation. */
    struct pollfd duplicate_search = {.fd = roster->duplicate_search.channel.fd, .events = POLLIN};
    (void)poll(&duplicate_search, 1, MILLISECONDS_FOR_DUPLICATE_SEARCH);
    hear_duplicate_search(roster);
    roster_note_trouble(roster, TROUBLE_CANNOT_TALK, error.message);
}

/* Why a node of this job cannot join the cluster, or NULL. */
static const char *find_disagreement(const struct roster *roster, const struct greeting *greeting)
{
    const struct local_node *ours = roster->local_node;
    const char *theirs =
        node_title(&(struct node_report){.number = greeting->number, .hostname = greeting->hostname});

    if (greeting->protocol != PROTOCOL_VERSION)
        return text_format("%s runs a cudagate with version %d of the protocol, and node 0 (%s) version %d",
                           theirs, greeting->protocol, ours->hostname, PROTOCOL_VERSION);
    if (greeting->node_count != ours->layout->node_count)
        return text_format("%s counts %d nodes, and node 0 (%s) counts %d", theirs, greeting->node_count,
                           ours->hostname, ours->layout->node_count);

    /* A node that was restarted displaces its old self. If that one then comes back, both are alive. */
    const struct node *holder = &roster->nodes.items[greeting->number];
    bool is_another = holder->instance && !text_equal(holder->instance, greeting->instance);
    bool is_in_the_test = roster->test_has_begun && channel_is_open(&holder->channel);
    bool was_displaced = text_equal(holder->displaced, greeting->instance);
    if (is_another && (greeting->number == 0 || is_in_the_test || was_displaced))
        return text_format("two nodes claim rank %d: %s and %s", greeting->number, holder->report.hostname,
                           greeting->hostname);
    return NULL;
}

static void mark_lost(struct roster *roster, struct node *node)
{
    node->report = (struct node_report){
        .number = node->report.number,
        .hostname = node->report.hostname,
        .state = NODE_LOST,
    };
    trace("cluster: %s is lost", node_title(&node->report));
    roster_note_trouble(roster, TROUBLE_LOST, NULL);
}

/* Whether the cluster still needs its connection. */
static bool is_needed(const struct node *node)
{
    enum node_state state = node->report.state;
    return state != NODE_ABSENT && state != NODE_LOST && !node->report.stops && !node->was_released;
}

static void admit(struct roster *roster, struct channel *visitor, const struct greeting *greeting)
{
    struct node *node = &roster->nodes.items[greeting->number];

    if (roster->test_has_begun && is_needed(node))
        mark_lost(roster, node);
    if (!text_equal(node->instance, greeting->instance))
        node->displaced = node->instance;
    if (node->report.state == NODE_ABSENT)
        roster->last_news = clock_now();

    /* Once the node of this number is lost or has failed, a newcomer only comes to hear the decision. */
    if (node->report.state != NODE_LOST && !node->report.stops)
        node->report = (struct node_report){
            .number = greeting->number,
            .hostname = greeting->hostname,
            .state = NODE_CHECKING,
        };

    channel_close(&node->channel);
    node->channel = *visitor;
    *visitor = no_channel;
    node->instance = greeting->instance;
    node->join_by = clock_now() + greeting->seconds_to_join;
    node->gone_since = 0;
    node->awaits_comparison = false;
    node->was_concluded = false;
    node->was_released = false;

    if (greeting->trouble_stops_job)
        roster->trouble_stops_job = true;
    channel_send(&node->channel, &(struct message){.kind = MESSAGE_WELCOME});
    trace("cluster: %s has arrived", node_title(&node->report));
}

static void hear_visitor(struct roster *roster, struct channel *visitor)
{
    struct message message;
    if (!channel_receive(visitor, &message))
        return;

    const struct greeting *greeting = &message.greeting;
    if (message.kind != MESSAGE_HELLO ||
        !text_equal(greeting->identity, protocol_text(roster->local_node->layout->identity))) {
        channel_close(visitor);
        return;
    }

    const char *disagreement = find_disagreement(roster, greeting);
    if (disagreement) {
        struct decision decision = {.trouble = TROUBLE_DISAGREEMENT, .detail = disagreement};
        channel_send(visitor, &(struct message){.kind = MESSAGE_DECISION, .decision = decision});
        if (!roster->test_has_begun)
            roster_note_trouble(roster, TROUBLE_DISAGREEMENT, disagreement);
    } else if (greeting->number == 0) { /* our own search for another node 0 */
        channel_send(visitor, &(struct message){.kind = MESSAGE_DECISION});
    } else {
        admit(roster, visitor, greeting);
    }
}

static void take_reply(struct node *node, const struct reply *reply)
{
    node->replies_owed--;
    if (reply->was_slow)
        node->reply.was_slow = true;
    if (reply->nccl_id)
        node->reply.nccl_id = reply->nccl_id;
    if (reply->result > node->reply.result) {
        node->reply.result = reply->result;
        node->reply.failure = reply->failure;
    }
}

static void take_message(struct roster *roster, struct node *node, const struct message *message)
{
    struct node_report *report = &node->report;
    if (report->state != NODE_CHECKING && report->state != NODE_READY)
        return;

    if (message->kind == MESSAGE_RESULTS) {
        node->results = message->results;
        node->awaits_comparison = true;
    } else if (message->kind == MESSAGE_READY && report->state == NODE_CHECKING) {
        report->state = NODE_READY;
        node->readiness = message->readiness;
    } else if (message->kind == MESSAGE_REPLY && node->replies_owed) {
        take_reply(node, &message->reply);
    } else if (message->kind == MESSAGE_VERDICT) {
        struct node_report verdict = message->verdict;
        verdict.number = report->number;
        verdict.hostname = report->hostname;
        *report = verdict;
        roster->last_news = clock_now();
    }
}

static void forget_closed_visitors(struct roster *roster)
{
    size_t kept = 0;
    vec_each (visitor, &roster->visitors)
        if (channel_is_open(visitor))
            roster->visitors.items[kept++] = *visitor;
    roster->visitors.count = kept;
}

/* The visitors will be heard, or will time out. If members alone fill the table, no more of them can come. */
static void run_out_of_descriptors(struct roster *roster)
{
    roster->is_out_of_descriptors = true;
    if (roster->visitors.count)
        return;

    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    roster_note_trouble(roster, TROUBLE_NO_DESCRIPTORS,
                        text_format("node 0 needs a connection to each of %zu other nodes, and may open only "
                                    "%ju files (ulimit -n)",
                                    roster->nodes.count - 1, (uintmax_t)limit.rlim_cur));
}

static bool has_caller(const struct roster *roster)
{
    struct pollfd listener = {.fd = roster->listener, .events = POLLIN};
    return poll(&listener, 1, 0) > 0;
}

static void accept_visitors(struct roster *roster)
{
    size_t room = roster->nodes.count + MAX_STRAYS;
    roster->is_out_of_descriptors = false;

    for (size_t i = 0; i < room && has_caller(roster); i++) {
        int fd = accept4(roster->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE))
            run_out_of_descriptors(roster);
        if (fd < 0)
            return;

        if (roster->visitors.count == room) { /* The oldest makes way. */
            channel_close(&roster->visitors.items[0]);
            forget_closed_visitors(roster);
        }
        vec_push(&roster->visitors, channel_over_network(fd));
    }
}

static void beat(struct roster *roster)
{
    if (clock_now() < roster->next_beat)
        return;
    roster->next_beat = clock_now() + HEARTBEAT_SECONDS;

    /* Our own checker has the watchdog. */
    vec_each (node, &roster->nodes)
        if (node->report.number != 0)
            channel_beat(&node->channel, roster->local_node->max_silence);
    vec_each (visitor, &roster->visitors)
        channel_beat(visitor, LINGER_SECONDS);
}

static void notice_who_is_missing(struct roster *roster)
{
    double now = clock_now();

    /* A node that has gone may be left over from an earlier run, so its join_timeout does not count. */
    bool is_too_late = false;
    vec_each (node, &roster->nodes)
        if (channel_is_open(&node->channel) && now >= node->join_by)
            is_too_late = true;

    vec_each (node, &roster->nodes) {
        if (node->report.state == NODE_ABSENT && is_too_late)
            roster_note_trouble(roster, TROUBLE_ABSENT, NULL);
        if (channel_is_open(&node->channel) || !is_needed(node))
            continue;

        if (node->gone_since <= 0)
            node->gone_since = now;
        if (roster->test_has_begun || now >= node->gone_since + LINGER_SECONDS)
            mark_lost(roster, node);
    }
}

/* poll() refuses more entries than a process may have descriptors, so closed ones are left out. */
static void watch(struct roster *roster, int fd)
{
    if (fd >= 0)
        vec_push(&roster->watched, (struct pollfd){.fd = fd, .events = POLLIN});
}

/* Waits a moment for any input, and hears the nodes. */
static void wait_for_input(struct roster *roster)
{
    roster->watched.count = 0;
    vec_each (node, &roster->nodes)
        watch(roster, node->channel.fd);
    vec_each (visitor, &roster->visitors)
        watch(roster, visitor->fd);
    watch(roster, roster->duplicate_search.channel.fd);
    if (!roster->is_out_of_descriptors)
        watch(roster, roster->listener);
    (void)poll(roster->watched.items, roster->watched.count, MILLISECONDS_IN_A_TURN);

    struct message message;
    vec_each (node, &roster->nodes)
        for (int i = 0; i < MAX_MESSAGES_AT_ONCE && channel_receive(&node->channel, &message); i++)
            take_message(roster, node, &message);
}

void roster_serve(struct roster *roster)
{
    wait_for_input(roster);
    vec_each (visitor, &roster->visitors)
        hear_visitor(roster, visitor);
    hear_duplicate_search(roster);
    beat(roster);
    forget_closed_visitors(roster);

    if (!channel_is_open(&roster->nodes.items[0].channel)) {
        helper_stop(&roster->duplicate_search);
        _exit(EXIT_SUCCESS);
    }

    accept_visitors(roster);
    notice_who_is_missing(roster);
}

static bool has_connected_member(const struct roster *roster)
{
    vec_each (node, &roster->nodes)
        if (node->report.number != 0 && channel_is_open(&node->channel))
            return true;
    return false;
}

void roster_close(struct roster *roster)
{
    vec_each (visitor, &roster->visitors)
        channel_close(visitor);
    helper_stop(&roster->duplicate_search);

    double until = clock_now() + seconds_to_hang_up;
    while (has_connected_member(roster) && clock_now() < until)
        wait_for_input(roster);
}
