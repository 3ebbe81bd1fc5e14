#include "cluster/membership.h"

#include "base/clock.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>
#include <sys/random.h>

/* What the watchdog allows for one turn of the waiting loop. */
static const double seconds_for_a_turn = 10;

static void run_helper(void *context, struct channel *checker)
{
    const struct local_node *local_node = context;

    if (local_node->layout->node == 0)
        coordinator_run(local_node, checker);
    else
        relay_run(local_node, checker);
}

static void lose_helper(struct membership *membership, const char *detail)
{
    membership->has_decision = true;
    membership->decision = (struct decision){.trouble = TROUBLE_CANNOT_TALK, .detail = detail};
}

struct membership *membership_join(struct local_node local_node)
{
    uint64_t chance = 0;
    (void)!getrandom(&chance, sizeof chance, GRND_NONBLOCK);
    local_node.instance = text_format("%jx-%.6f", (uintmax_t)chance, clock_monotonic());

    struct membership *membership = arena_new(struct membership);
    membership->local_node = local_node;
    if (!helper_start(&membership->helper, run_helper, &membership->local_node))
        lose_helper(membership,
                    text_format("cannot start a process to talk to the other nodes: %s", strerror(errno)));
    return membership;
}

void membership_send(const struct membership *membership, const struct message *message)
{
    channel_send(&membership->helper.channel, message);
}

/* Returns whether a message has come. */
static bool receive(struct membership *membership, struct message *message)
{
    struct channel *channel = &membership->helper.channel;

    if (!membership->has_decision && channel_receive(channel, message)) {
        if (message->kind != MESSAGE_DECISION)
            return true;
        membership->has_decision = true;
        membership->decision = message->decision;
    }

    if (!membership->has_decision && !channel_is_open(channel))
        lose_helper(membership, "the process that talks to the other nodes has died");

    *message = (struct message){.kind = MESSAGE_DECISION, .decision = membership->decision};
    return membership->has_decision;
}

struct message membership_await(struct membership *membership, struct worker_pool *pool)
{
    double started = clock_now();
    double seconds_left = MAX(pool->deadline - started, 0);
    struct message message;

    while (!receive(membership, &message)) {
        struct pollfd input = {.fd = membership->helper.channel.fd, .events = POLLIN};

        pool_move_deadline(pool, clock_now() + seconds_for_a_turn);
        pool->observer->waiting("waiting for the other nodes", clock_now() - started);
        pool_poll(pool, &input, 1, INFINITY);
    }

    pool_move_deadline(pool, clock_now() + seconds_left);
    return message;
}
