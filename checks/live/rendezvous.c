/* Each side sends one line. A member says "cudagate1 hello MEMBER MEMBERS GPUS". Member 0 answers
 * "cudagate1 go FIRST-RANK RANKS ID" once all are there, or "cudagate1 absent MEMBER..." when time is up.
 * Anything else is a stray, and is dropped. */
#include "live/rendezvous.h"

#include "base/clock.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define GREETING "cudagate1"
enum { MAX_MESSAGE_LENGTH = 1024, MAX_STRAYS = 64, MAX_ABSENT_NAMED = 64, MAX_GPUS_EACH = 1024 };
/* A member waits a little longer than member 0, which knows who is absent. */
static const double retry_interval = 0.25, seconds_to_connect = 3, seconds_for_verdict = 3;

struct peer {
    int fd, member, gpu_count;
    char text[MAX_MESSAGE_LENGTH];
    size_t length;
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct session {
    struct worker_pool *pool;
    struct meeting *meeting;
    double started, until;
};

static bool parse_address(const char *text, int port, union address *address)
{
    *address = (union address){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)}};
    if (inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1)
        return true;
    *address = (union address){.v4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)}};
    return inet_pton(AF_INET, text, &address->v4.sin_addr) == 1;
}

static void wait_a_moment(const struct session *session, struct pollfd *watched, size_t count, double until)
{
    session->pool->observer->waiting("waiting for the job's other nodes", clock_now() - session->started);
    pool_poll(session->pool, watched, count, until);
}

static void say(int fd, const char *line)
{
    send(fd, line, strlen(line), MSG_NOSIGNAL);
}

/* The words of the peer's line once it is whole. *GONE is set if it never will be. */
static string_vec hear(struct peer *peer, bool *gone)
{
    ssize_t count = recv(peer->fd, peer->text + peer->length, sizeof peer->text - 1 - peer->length, 0);
    *gone = count == 0 || (count < 0 && errno != EAGAIN);
    peer->length += count > 0 ? (size_t)count : 0;
    if (!strchr(peer->text, '\n'))
        return (string_vec){0};
    string_vec words = text_words(peer->text, " \n");
    *gone |= words.count < 3 || !text_equal(words.items[0], GREETING);
    return words.count >= 3 && text_equal(words.items[0], GREETING) ? words : (string_vec){0};
}

static int listen_on(const char *text, int port)
{
    union address address;
    parse_address(text, port, &address);
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, &address.any, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* Our own name may resolve differently here than for the others, so only loopback narrows the listener. */
static int open_listener(const struct job_layout *layout)
{
    struct rlimit descriptors; /* One for each member. */
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
    if (text_equal(layout->address, "localhost"))
        return listen_on("127.0.0.1", layout->port);
    if (text_starts_with(layout->address, "127.") || text_equal(layout->address, "::1"))
        return listen_on(layout->address, layout->port);
    int fd = listen_on("::", layout->port);
    return fd < 0 && errno != EADDRINUSE ? listen_on("0.0.0.0", layout->port) : fd;
}

struct host {
    const struct job_layout *layout;
    struct peer *members; /* by member; fd is -1 until it has said hello */
    struct peer strays[MAX_STRAYS];
    size_t next_stray;
};

static void drop(struct peer *peer)
{
    if (peer->fd >= 0)
        close(peer->fd);
    *peer = (struct peer){.fd = -1};
}

/* A newcomer is a stray until it says hello. A member that comes again replaces its old connection. */
static void hear_stray(struct host *host, struct peer *stray)
{
    bool gone;
    string_vec words = hear(stray, &gone);
    if (!gone && words.count == 5 && text_equal(words.items[1], "hello")) {
        int member = text_to_int(words.items[2], 0), gpu_count = text_to_int(words.items[4], 0);
        if (member > 0 && member < host->layout->members &&
            text_to_int(words.items[3], 0) == host->layout->members && gpu_count > 0 &&
            gpu_count <= MAX_GPUS_EACH) {
            drop(&host->members[member]);
            host->members[member] = (struct peer){.fd = stray->fd, .member = member, .gpu_count = gpu_count};
            stray->fd = -1;
        }
    }
    if (gone || words.count)
        drop(stray);
}

static void serve_once(const struct session *session, struct host *host, int listener)
{
    struct pollfd watched[MAX_STRAYS + 1] = {{listener, POLLIN, 0}};
    size_t count = 1;
    array_each (stray, host->strays)
        if (stray->fd >= 0)
            watched[count++] = (struct pollfd){stray->fd, POLLIN, 0};
    wait_a_moment(session, watched, count, session->until);
    array_each (stray, host->strays)
        if (stray->fd >= 0)
            hear_stray(host, stray);
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0) {
        struct peer *slot = &host->strays[host->next_stray++ % MAX_STRAYS];
        drop(slot);
        slot->fd = fd;
    }
}

static bool all_present(struct host *host)
{
    for (int member = 1; member < host->layout->members; member++)
        if (host->members[member].fd < 0)
            return false;
    /* One that said hello may have died since. */
    bool present = true;
    for (int member = 1; member < host->layout->members; member++) {
        bool gone;
        hear(&host->members[member], &gone);
        if (gone)
            drop(&host->members[member]);
        present &= !gone;
    }
    return present;
}

static void answer_members(struct host *host, struct meeting *meeting)
{
    struct buffer absent = {0};
    meeting->rank_count = meeting->gpu_count;
    for (int member = 1; member < host->layout->members; member++) {
        meeting->rank_count += host->members[member].gpu_count;
        if (host->members[member].fd < 0 && meeting->absent.count < MAX_ABSENT_NAMED) {
            vec_push(&meeting->absent, member);
            buffer_format(&absent, " %d", member);
        }
    }
    for (int member = 1, rank = meeting->gpu_count; member < host->layout->members; member++) {
        struct peer *peer = &host->members[member];
        if (peer->fd >= 0)
            say(peer->fd, absent.length ? text_format(GREETING " absent%s\n", absent.data)
                                        : text_format(GREETING " go %d %d %s\n", rank, meeting->rank_count,
                                                      meeting->id));
        rank += peer->gpu_count;
        drop(peer);
    }
}

static bool host_meeting(const struct session *session)
{
    struct meeting *meeting = session->meeting;
    int listener = open_listener(meeting->layout);
    if (listener < 0) {
        meeting->could_not_try = true;
        meeting->detail = text_format("cannot listen on port %d: %s", meeting->layout->port, strerror(errno));
        return false;
    }
    struct host *host = arena_new(struct host);
    host->layout = meeting->layout;
    host->members = arena_alloc((size_t)host->layout->members * sizeof *host->members);
    for (int member = 0; member < host->layout->members; member++)
        host->members[member].fd = -1;
    array_each (stray, host->strays)
        stray->fd = -1;
    while (!all_present(host) && clock_now() < session->until)
        serve_once(session, host, listener);
    answer_members(host, meeting);
    array_each (stray, host->strays)
        drop(stray);
    close(listener);
    return !meeting->absent.count;
}

static int connect_to(const struct session *session, const char *text)
{
    union address address;
    int cause = EINVAL;
    int fd = parse_address(text, session->meeting->layout->port, &address)
                 ? socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)
                 : -1;
    if (fd >= 0)
        cause = connect(fd, &address.any, sizeof address) == 0 ? 0 : errno;
    struct pollfd watched = {fd, POLLOUT, 0};
    for (double until = MIN(session->until, clock_now() + seconds_to_connect); cause == EINPROGRESS;) {
        wait_a_moment(session, &watched, 1, until);
        if (watched.revents)
            getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
        else if (clock_now() >= until)
            cause = ETIMEDOUT;
    }
    if (!cause)
        return fd;
    session->meeting->detail =
        text_format("%s port %d: %s", text, session->meeting->layout->port, strerror(cause));
    if (fd >= 0)
        close(fd);
    return -1;
}

static string_vec resolve(const struct session *session, struct worker *resolver)
{
    string_vec addresses = {0};
    const char *name = session->meeting->layout->address;
    if (!resolver) {
        vec_push(&addresses, name);
        return addresses;
    }
    struct step *step = worker_queue(resolver, (struct step){.command = WIRE_RESOLVE, .text = name});
    while (step->outcome == OUTCOME_PENDING && clock_now() < session->until)
        wait_a_moment(session, NULL, 0, session->until);
    vec_each (fact, &step->facts)
        if (text_equal(fact->name, "address"))
            strings_add_once(&addresses, fact->text);
    if (!addresses.count)
        session->meeting->detail =
            text_format("%s does not resolve: %s", name,
                        step_text(step, "failure", 0) ? step_text(step, "failure", 0) : "no answer");
    return addresses;
}

/* Returns whether member 0 gave a verdict. */
static bool greet(const struct session *session, int fd)
{
    struct meeting *meeting = session->meeting;
    struct peer host = {.fd = fd};
    string_vec words = {0};
    say(fd, text_format(GREETING " hello %d %d %d\n", meeting->layout->member, meeting->layout->members,
                        meeting->gpu_count));
    double until = session->until + seconds_for_verdict;
    bool gone = false;
    while (!gone && !words.count && clock_now() < until) {
        wait_a_moment(session, &(struct pollfd){fd, POLLIN, 0}, 1, until);
        words = hear(&host, &gone);
    }
    close(fd);
    meeting->detail = gone ? "node 0 hung up: does it count the same number of nodes?"
                           : "node 0 was reached, and was still waiting for others";
    if (words.count == 5 && text_equal(words.items[1], "go")) {
        meeting->first_rank = text_to_int(words.items[2], 0);
        meeting->rank_count = text_to_int(words.items[3], 0);
        meeting->id =
            meeting->first_rank + (int64_t)meeting->gpu_count <= meeting->rank_count ? words.items[4] : NULL;
    }
    for (size_t i = 2; i < words.count && text_equal(words.items[1], "absent"); i++)
        vec_push(&meeting->absent, text_to_int(words.items[i], 0));
    if (meeting->absent.count)
        meeting->detail = NULL;
    return meeting->id || meeting->absent.count || !gone;
}

static bool attend_meeting(const struct session *session, const struct environment *environment)
{
    struct meeting *meeting = session->meeting;
    struct worker *resolver = parse_address(meeting->layout->address, 0, &(union address){0})
                                  ? NULL
                                  : pool_add(session->pool, environment);
    while (clock_now() < session->until) {
        string_vec addresses = resolve(session, resolver);
        vec_each (address, &addresses) {
            int fd = connect_to(session, *address);
            if (fd >= 0 && greet(session, fd))
                return meeting->id;
        }
        for (double again = MIN(session->until, clock_now() + retry_interval); clock_now() < again;)
            wait_a_moment(session, NULL, 0, again);
    }
    vec_push(&meeting->absent, 0);
    return false;
}

bool rendezvous(struct worker_pool *pool, const struct environment *environment, struct meeting *meeting)
{
    double now = clock_now(), left = pool->deadline - now;
    struct session session = {pool, meeting, now, now + meeting->timeout};
    pool_move_deadline(pool, session.until + seconds_for_verdict + left);
    bool met = meeting->layout->member == 0 ? host_meeting(&session) : attend_meeting(&session, environment);
    pool_move_deadline(pool, clock_now() + left);
    return met;
}
