/* The parts of a cluster's decision that need no network. */
#include "unit.h"

#include "cluster/leader.h"
#include "rules/node/cluster_rules.h"
#include "rules/verdict.h"

#include <sys/socket.h>
#include <unistd.h>

/* Whom the rounds of pairs convict. */

typedef bool pair_fails(unsigned set, struct node_pair pair);

static bool has(unsigned set, int node)
{
    return set >> node & 1;
}

static bool either_is_in(unsigned set, struct node_pair pair)
{
    return has(set, pair.first) || has(set, pair.second);
}

static bool only_one_is_in(unsigned set, struct node_pair pair)
{
    return has(set, pair.first) != has(set, pair.second);
}

static unsigned convicted(int count, pair_fails *fails, unsigned set)
{
    struct suspects suspects = suspects_new((size_t)count);

    for (node_pair_vec pairs = suspects_next_round(&suspects); pairs.count;
         pairs = suspects_next_round(&suspects)) {
        vec_each (pair, &pairs) {
            if (fails(set, *pair))
                suspects_note_failure(&suspects, *pair);
            else
                suspects_note_pass(&suspects, *pair);
        }
    }

    unsigned guilty = 0;
    for (int node = 0; node < count; node++)
        if (suspects_witnesses(&suspects, node).count)
            guilty |= 1U << node;
    return guilty;
}

static void no_set_of_bad_nodes_gets_a_good_one_convicted(void **state)
{
    (void)state;
    for (int count = 2; count <= 10; count++)
        for (unsigned bad = 0; bad < 1U << count; bad++)
            assert_int_equal(convicted(count, either_is_in, bad) & ~bad, 0);
}

static void one_or_two_bad_nodes_are_convicted_wherever_they_stand(void **state)
{
    (void)state;
    for (int count = 4; count <= 17; count++) {
        for (int one = 0; one < count; one++) {
            for (int other = one; other < count; other++) {
                unsigned bad = 1U << one | 1U << other;
                assert_int_equal(convicted(count, either_is_in, bad), bad);
            }
        }
    }
}

static void a_dead_link_between_two_racks_convicts_no_node(void **state)
{
    (void)state;
    for (int count = 4; count <= 17; count++)
        for (int first_rack = 2; first_rack <= count - 2; first_rack++)
            assert_int_equal(convicted(count, only_one_is_in, (1U << first_rack) - 1), 0);
}

/* Node 0 has only one neighbour, so nothing but the count of witnesses protects it. */
static void one_witness_convicts_no_node(void **state)
{
    (void)state;
    struct suspects suspects = suspects_new(3);
    suspects_note_pass(&suspects, (struct node_pair){1, 2});
    suspects_note_failure(&suspects, (struct node_pair){0, 1});
    assert_int_equal(suspects_witnesses(&suspects, 0).count, 0);

    suspects_note_failure(&suspects, (struct node_pair){0, 2});
    assert_int_equal(suspects_witnesses(&suspects, 0).count, 2);
}

/* Messages. */

static void what_is_not_a_sound_message_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"greetings", "{}"},
        {"hello", "{}"},
        {"hello",
         "{'protocol':2,'job':'','instance':'a','rank':2,'nodes':2,'host':'h','patience':1,'stops':true}"},
        {"hello",
         "{'protocol':2,'job':'','instance':'a','rank':-1,'nodes':2,'host':'h','patience':1,'stops':true}"},
        {"hello",
         "{'protocol':2,'job':'','instance':'a','rank':1,'nodes':2,'host':'h','patience':-1,'stops':true}"},
        {"results", "[]"},
        {"results", "{'results':[{}]}"},
        {"reply", "{'result':0,'id':7,'slow':false}"},
        {"ready", "{}"},
        {"ready", "{'gpus':0,'model':'m','bandwidth':false}"},
        {"ready", "{'gpus':2000000000,'model':'m','bandwidth':false}"},
        {"order", "{}"},
        {"order", "{'command':5,'first':4,'ranks':4,'failed':false}"},
        {"order", "{'command':0,'first':0,'ranks':4,'failed':false}"},
        {"reply", "{}"},
        {"reply", "{'result':99,'slow':false}"},
        {"reply", "{'result':2,'slow':false}"},
        {"conclude", "{}"},
        {"conclude", "{'ending':99}"},
        {"verdict", "{'rank':0,'state':99,'exit':0,'stops':false,'needs_test':false}"},
        {"verdict", "{'rank':0,'state':3,'exit':256,'stops':false,'needs_test':false}"},
        {"verdict", "{'rank':0,'state':3,'exit':82,'stops':true,'needs_test':false}"},
        {"verdict", "{'rank':0,'state':3,'exit':0,'stops':true,'needs_test':false}"},
        {"verdict", "{'rank':0,'state':0,'exit':0,'stops':false,'needs_test':false}"},
        {"outcome", "{}"},
        {"outcome", "{'stops':true,'trouble':99,'nodes':[],'omitted':0}"},
        {"outcome", "{'stops':true,'trouble':0,'nodes':[{}],'omitted':0}"},
    };
    struct message message;

    array_each (each, cases) {
        char *line = text_format("{'cudagate':'%s','body':%s}", (*each)[0], (*each)[1]);
        for (char *quote = strchr(line, '\''); quote; quote = strchr(quote, '\''))
            *quote = '"';
        assert_false(message_decode(line, strlen(line), &message));
    }
    assert_false(message_decode("[]", 2, &message));
}

static void any_text_survives_the_wire_as_text(void **state)
{
    (void)state;
    struct message sent = {
        .kind = MESSAGE_VERDICT,
        .verdict = {.state = NODE_DECIDED,
                    .exit_code = 81,
                    .finding_id = "x",
                    .summary = text_format("a\n\"\xff%9999d", 1)},
    };
    struct message received;

    const char *line = message_encode(&sent);
    assert_ptr_equal(strchr(line, '\n'), line + strlen(line) - 1);
    assert_true(message_decode(line, strlen(line), &received));
    assert_true(text_starts_with(received.verdict.summary, "a\n\"\\xff"));
    assert_in_range(strlen(received.verdict.summary), 500, 700);
}

static struct channel channel_to(int *peer)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *peer = ends[1];
    return channel_over_network(ends[0]);
}

static void heartbeats_keep_a_quiet_peer_and_silence_loses_it(void **state)
{
    (void)state;
    int other_end;
    struct channel ours = channel_to(&other_end);
    struct channel theirs = channel_over_network(other_end);
    struct message message;

    for (int i = 0; i < 10; i++) {
        channel_beat(&theirs, 100 * HEARTBEAT_SECONDS);
        assert_false(channel_receive(&ours, &message));
        channel_beat(&ours, 2 * HEARTBEAT_SECONDS);
        assert_true(channel_is_open(&ours));
    }

    channel_beat(&ours, 2 * HEARTBEAT_SECONDS);
    channel_beat(&ours, 2 * HEARTBEAT_SECONDS);
    assert_false(channel_is_open(&ours));
    channel_close(&theirs);
}

static void a_line_without_an_end_closes_the_channel(void **state)
{
    (void)state;
    static const char piece[4096];
    int peer;
    struct channel channel = channel_to(&peer);
    struct message message;

    for (int i = 0; i < 17; i++) {
        assert_true(channel_is_open(&channel));
        assert_int_equal(write(peer, piece, sizeof piece), sizeof piece);
        assert_false(channel_receive(&channel, &message));
    }
    assert_false(channel_is_open(&channel));
    (void)close(peer);
}

static void gpus_are_compared_model_by_model(void **state)
{
    (void)state;
    static const struct gpu_result gpus[] = {
        {"H100", {{100, 10}, true}, 1}, {"H100", {{700, 50}, true}, 3}, {"H100", {{800, 51}, true}, 1},
        {"H100", {{1, 1}, false}, 0},   {"A100", {{300, 25}, true}, 7},
    };
    struct roster roster = {0};
    array_each (gpu, gpus) {
        struct node node = {.report.state = NODE_CHECKING, .channel = no_channel};
        vec_push(&node.results, *gpu);
        vec_push(&roster.nodes, node);
    }
    assert_true(comparison_is_due(&roster));

    int peer;
    struct node *asker = &roster.nodes.items[0];
    asker->channel = channel_to(&peer);
    asker->awaits_comparison = true;
    vec_push(&asker->results, (struct gpu_result){"L4", {{60, 12}, true}, 1});
    comparison_send(&roster);

    struct channel member = channel_over_network(peer);
    struct message answer;
    assert_true(channel_receive(&member, &answer));
    assert_float_equal(answer.results.items[0].speed.rates[RATE_MATMUL], 700, 0);
    assert_float_equal(answer.results.items[0].speed.rates[RATE_COPY], 50, 0);
    assert_int_equal(answer.results.items[0].tests_passed, 3);
    assert_int_equal(answer.results.items[1].tests_passed, 1);
    assert_false(answer.results.items[1].speed.is_comparable);
    channel_close(&member);
    channel_close(&asker->channel);

    vec_push(&roster.nodes, (struct node){.report.state = NODE_ABSENT});
    assert_false(comparison_is_due(&roster));
}

static void a_large_cluster_is_compared_in_little_memory(void **state)
{
    (void)state;
    enum { NODES = 128, GPUS_EACH = 8, MAX_BYTES_FOR_A_GPU = 1024 };
    struct node node = {.channel = no_channel, .awaits_comparison = true};
    while (node.results.count < GPUS_EACH)
        vec_push(&node.results, (struct gpu_result){"H100", {{700, 50}, true}, 1});

    struct roster roster = {0};
    while (roster.nodes.count < NODES)
        vec_push(&roster.nodes, node);

    size_t before = arena_size();
    comparison_send(&roster);
    assert_in_range(arena_size() - before, 0, NODES * GPUS_EACH * MAX_BYTES_FOR_A_GPU);
}

/* Node 0 hears of the death and of the newcomer in one turn, so the channel is never seen to be closed. */
static void a_node_that_is_restarted_in_the_test_is_lost(void **state)
{
    (void)state;
    const struct cluster_layout layout = {.node_count = 2, .identity = ""};
    struct roster roster = {
        .local_node = &(struct local_node){.layout = &layout, .max_silence = LINGER_SECONDS},
        .listener = -1,
        .duplicate_search.channel = no_channel,
        .test_has_begun = true,
    };
    int peers[3];
    for (int number = 0; number < 2; number++)
        vec_push(&roster.nodes, (struct node){.report = {.number = number, .state = NODE_READY},
                                              .channel = channel_to(&peers[number]),
                                              .instance = "old"});
    vec_push(&roster.visitors, channel_to(&peers[2]));

    const struct greeting greeting = {.protocol = PROTOCOL_VERSION,
                                      .identity = "",
                                      .instance = "new",
                                      .number = 1,
                                      .node_count = 2,
                                      .hostname = "h"};
    struct channel newcomer = channel_over_network(peers[2]);
    (void)close(peers[1]);
    channel_send(&newcomer, &(struct message){.kind = MESSAGE_HELLO, .greeting = greeting});
    roster_serve(&roster);

    assert_true(channel_is_open(&roster.nodes.items[1].channel));
    assert_int_equal(roster.nodes.items[1].report.state, NODE_LOST);
    assert_int_equal(roster.trouble, TROUBLE_LOST);
    assert_string_equal(text_or(roster.nodes.items[1].displaced, ""), "old");

    vec_each (node, &roster.nodes)
        channel_close(&node->channel);
    channel_close(&newcomer);
    (void)close(peers[0]);
}

/* What the decision means for one node. */

static struct report *judged(int number, const struct decision *decision)
{
    static struct spec spec;
    struct report *report = arena_new(struct report);
    spec = spec_defaults();
    report->spec = &spec;

    struct cluster_layout layout = {.node = number, .node_count = 40, .address = "head"};
    judge_decision(report, &(struct local_node){.layout = &layout, .trouble_stops_job = true}, decision);
    return report;
}

static void no_trouble_gives_a_node_10x_and_each_stops_it(void **state)
{
    (void)state;
    for (enum trouble trouble = TROUBLE_NONE + 1; trouble < TROUBLE_COUNT; trouble++) {
        for (int number = 0; number < 2; number++) {
            struct report *report = judged(number, &(struct decision){.trouble = trouble, .detail = "why"});
            assert_true(report_stops_job(report));
            assert_int_not_equal(exit_code_class(report_exit_code(report, NULL)), EXIT_CLASS_NODE);
        }
    }
}

static void many_failed_nodes_make_one_short_finding(void **state)
{
    (void)state;
    struct decision decision = {.stops = true, .trouble = TROUBLE_ABSENT, .omitted = 5};
    vec_push(&decision.nodes, (struct node_report){.number = 0, .state = NODE_DECIDED});
    vec_push(&decision.nodes, (struct node_report){.number = 1, .state = NODE_CHECKING});
    for (int number = 2; number < 12; number++)
        vec_push(&decision.nodes, (struct node_report){.number = number,
                                                       .state = NODE_DECIDED,
                                                       .exit_code = 81,
                                                       .finding_id = "x",
                                                       .summary = "y",
                                                       .stops = true});

    struct report *report = judged(0, &decision);
    assert_int_equal(report->findings.count, 1);
    assert_int_equal(report_exit_code(report, NULL), EXIT_OTHER_NODE);
    assert_non_null(strstr(report->findings.items[0]->summary, "node 9 and 7 more failed"));
    assert_string_equal(report->nodes.items[1].summary, "it had not finished its own checks");
}

static void only_the_nodes_that_are_the_cause_are_counted(void **state)
{
    (void)state;
    struct decision whole = {.stops = true, .trouble = TROUBLE_ABSENT};
    vec_push(&whole.nodes,
             (struct node_report){
                 .number = 0, .state = NODE_DECIDED, .exit_code = 81, .finding_id = "x", .summary = "y"});
    for (int number = 1; number < 40; number++)
        vec_push(&whole.nodes, (struct node_report){.number = number, .state = NODE_ABSENT});

    struct decision sent = decision_in_short(&whole, NO_NODE);
    assert_non_null(strstr(judged(1, &sent)->findings.items[0]->summary, "node 8 and 31 more of 40"));

    whole.nodes.items[0].stops = true;
    sent = decision_in_short(&whole, NO_NODE);
    assert_string_equal(judged(1, &sent)->findings.items[0]->summary, "node 0 failed, with x");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(no_set_of_bad_nodes_gets_a_good_one_convicted),
    cmocka_unit_test(one_or_two_bad_nodes_are_convicted_wherever_they_stand),
    cmocka_unit_test(a_dead_link_between_two_racks_convicts_no_node),
    cmocka_unit_test(one_witness_convicts_no_node),
    cmocka_unit_test(what_is_not_a_sound_message_is_refused),
    cmocka_unit_test(any_text_survives_the_wire_as_text),
    cmocka_unit_test(heartbeats_keep_a_quiet_peer_and_silence_loses_it),
    cmocka_unit_test(a_line_without_an_end_closes_the_channel),
    cmocka_unit_test(gpus_are_compared_model_by_model),
    cmocka_unit_test(a_large_cluster_is_compared_in_little_memory),
    cmocka_unit_test(a_node_that_is_restarted_in_the_test_is_lost),
    cmocka_unit_test(no_trouble_gives_a_node_10x_and_each_stops_it),
    cmocka_unit_test(many_failed_nodes_make_one_short_finding),
    cmocka_unit_test(only_the_nodes_that_are_the_cause_are_counted),
};
REGISTER_TESTS(tests)
