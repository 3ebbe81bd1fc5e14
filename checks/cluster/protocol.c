/* A message on the wire. Each part of it is a table of fields, which serves for writing and for reading.
 *
 *     {"cudagate":"ready","body":{"gpus":8,"model":"NVIDIA H100 PCIe","bandwidth":false,"results":[]}} */
#include "cluster/protocol.h"

#include "base/escape.h"
#include "host/launcher.h"

#include <jansson.h>
#include <limits.h>
#include <stdlib.h>

enum { MAX_TEXT_LENGTH = 600, MAX_GPUS_EACH = 1024, MAX_EXIT_CODE = 255, MAX_NODES_NAMED = 8 };

enum field_type {
    FLAG,
    INTEGER,       /* an int or an enum, from 0 to the field's maximum */
    REAL,          /* not below 0 */
    TEXT,          /* NULL arrives as "". */
    OPTIONAL_TEXT, /* NULL arrives as NULL. */
};

struct field {
    const char *name;
    enum field_type type;
    size_t offset;
    int maximum;
};

static const struct field no_fields[] = {{0}};

static const struct field greeting_fields[] = {
    {"protocol", INTEGER, offsetof(struct greeting, protocol), INT_MAX},
    {"job", TEXT, offsetof(struct greeting, identity), 0},
    {"instance", TEXT, offsetof(struct greeting, instance), 0},
    {"rank", INTEGER, offsetof(struct greeting, number), MAX_NODES},
    {"nodes", INTEGER, offsetof(struct greeting, node_count), MAX_NODES},
    {"host", TEXT, offsetof(struct greeting, hostname), 0},
    {"patience", REAL, offsetof(struct greeting, seconds_to_join), 0},
    {"stops", FLAG, offsetof(struct greeting, trouble_stops_job), 0},
    {0},
};

static const struct field gpu_fields[] = {
    {"model", TEXT, offsetof(struct gpu_result, model), 0},
    {"matmul", REAL, offsetof(struct gpu_result, speed.rates[RATE_MATMUL]), 0},
    {"copy", REAL, offsetof(struct gpu_result, speed.rates[RATE_COPY]), 0},
    {"comparable", FLAG, offsetof(struct gpu_result, speed.is_comparable), 0},
    {"passed", INTEGER, offsetof(struct gpu_result, tests_passed), INT_MAX},
    {0},
};

static const struct field readiness_fields[] = {
    {"gpus", INTEGER, offsetof(struct readiness, gpu_count), MAX_GPUS_EACH},
    {"model", TEXT, offsetof(struct readiness, model), 0},
    {"bandwidth", FLAG, offsetof(struct readiness, wants_bandwidth), 0},
    {0},
};

static const struct field order_fields[] = {
    {"command", INTEGER, offsetof(struct order, command), WIRE_NCCL_LEAVE},
    {"first", INTEGER, offsetof(struct order, first_rank), INT_MAX},
    {"ranks", INTEGER, offsetof(struct order, rank_count), MAX_NODES *MAX_GPUS_EACH},
    {"failed", FLAG, offsetof(struct order, has_failed), 0},
    {"id", OPTIONAL_TEXT, offsetof(struct order, nccl_id), 0},
    {0},
};

static const struct field reply_fields[] = {
    {"result", INTEGER, offsetof(struct reply, result), TRIAL_RESULT_COUNT - 1},
    {"failure", OPTIONAL_TEXT, offsetof(struct reply, failure), 0},
    {"id", OPTIONAL_TEXT, offsetof(struct reply, nccl_id), 0},
    {"slow", FLAG, offsetof(struct reply, was_slow), 0},
    {0},
};

static const struct field conclusion_fields[] = {
    {"ending", INTEGER, offsetof(struct conclusion, ending), TEST_ENDING_COUNT - 1},
    {"failure", TEXT, offsetof(struct conclusion, failure), 0},
    {"witnesses", TEXT, offsetof(struct conclusion, witnesses), 0},
    {0},
};

static const struct field node_fields[] = {
    {"rank", INTEGER, offsetof(struct node_report, number), MAX_NODES},
    {"host", OPTIONAL_TEXT, offsetof(struct node_report, hostname), 0},
    {"state", INTEGER, offsetof(struct node_report, state), NODE_STATE_COUNT - 1},
    {"exit", INTEGER, offsetof(struct node_report, exit_code), MAX_EXIT_CODE},
    {"stops", FLAG, offsetof(struct node_report, stops), 0},
    {"needs_test", FLAG, offsetof(struct node_report, needs_test), 0},
    {"finding", OPTIONAL_TEXT, offsetof(struct node_report, finding_id), 0},
    {"summary", OPTIONAL_TEXT, offsetof(struct node_report, summary), 0},
    {0},
};

static const struct field decision_fields[] = {
    {"stops", FLAG, offsetof(struct decision, stops), 0},
    {"trouble", INTEGER, offsetof(struct decision, trouble), TROUBLE_COUNT - 1},
    {"detail", TEXT, offsetof(struct decision, detail), 0},
    {"omitted", INTEGER, offsetof(struct decision, omitted), MAX_NODES},
    {0},
};

/* Besides these fields, a DECISION lists nodes, and any other message may list the results of GPUs. */
static const struct {
    const char *name;
    const struct field *fields;
    size_t part;
} kinds[MESSAGE_KIND_COUNT] = {
    [MESSAGE_HELLO] = {"hello", greeting_fields, offsetof(struct message, greeting)},
    [MESSAGE_WELCOME] = {"welcome", no_fields, 0},
    [MESSAGE_RESULTS] = {"results", no_fields, 0},
    [MESSAGE_COMPARISON] = {"comparison", no_fields, 0},
    [MESSAGE_READY] = {"ready", readiness_fields, offsetof(struct message, readiness)},
    [MESSAGE_ORDER] = {"order", order_fields, offsetof(struct message, order)},
    [MESSAGE_REPLY] = {"reply", reply_fields, offsetof(struct message, reply)},
    [MESSAGE_CONCLUDE] = {"conclude", conclusion_fields, offsetof(struct message, conclusion)},
    [MESSAGE_VERDICT] = {"verdict", node_fields, offsetof(struct message, verdict)},
    [MESSAGE_DECISION] = {"outcome", decision_fields, offsetof(struct message, decision)},
};

const char *node_title(const struct node_report *node)
{
    if (!node->hostname)
        return text_format("node %d", node->number);
    return text_format("node %d (%s)", node->number, node->hostname);
}

static bool has_part_in(enum trouble trouble, const struct node_report *node, int reader)
{
    if (trouble)
        return node->state == (trouble == TROUBLE_ABSENT ? NODE_ABSENT : NODE_LOST);
    return node->exit_code && node->number != reader;
}

struct decision decision_in_short(const struct decision *whole, int reader)
{
    struct decision decision = *whole;
    decision.nodes = (node_report_vec){0};

    /* A node that stops the job explains any trouble, and those that only report a failure do not. */
    bool some_node_stops = false;
    vec_each (node, &whole->nodes)
        if (node->stops)
            some_node_stops = true;
    if (some_node_stops)
        decision.trouble = TROUBLE_NONE;

    vec_each (node, &whole->nodes) {
        bool is_cause = some_node_stops ? node->stops : has_part_in(whole->trouble, node, reader);
        if (is_cause && decision.nodes.count < MAX_NODES_NAMED)
            vec_push(&decision.nodes, *node);
        else if (is_cause)
            decision.omitted++;
    }
    return decision;
}

const char *protocol_text(const char *text)
{
    if (!text)
        return NULL;
    return escape_utf8(text_slice(text, strnlen(text, MAX_TEXT_LENGTH)));
}

/* NULL for a text that is NULL, which leaves the field out. */
static json_t *pack_field(const struct field *field, const void *place)
{
    switch (field->type) {
    case FLAG:
        return json_boolean(*(const bool *)place);
    case INTEGER:
        return json_integer(*(const int *)place);
    case REAL:
        return json_real(*(const double *)place);
    default:
        return json_string(protocol_text(*(const char *const *)place));
    }
}

static json_t *pack(const struct field *fields, const void *part)
{
    json_t *object = json_object();
    for (const struct field *field = fields; field->name; field++)
        (void)json_object_set_new(object, field->name, pack_field(field, (const char *)part + field->offset));
    return object;
}

static json_t *pack_body(const struct message *message)
{
    json_t *body = pack(kinds[message->kind].fields, (const char *)message + kinds[message->kind].part);
    json_t *list = json_array();

    vec_each (gpu, &message->results)
        (void)json_array_append_new(list, pack(gpu_fields, gpu));
    vec_each (node, &message->decision.nodes)
        (void)json_array_append_new(list, pack(node_fields, node));

    (void)json_object_set_new(body, message->kind == MESSAGE_DECISION ? "nodes" : "results", list);
    return body;
}

const char *message_encode(const struct message *message)
{
    json_t *document =
        json_pack("{ss so}", "cudagate", kinds[message->kind].name, "body", pack_body(message));
    char *text = json_dumps(document, JSON_COMPACT);
    if (!text)
        abort(); /* Only for want of memory, as in the arena. */

    const char *line = text_format("%s\n", text);
    free(text);
    json_decref(document);
    return line;
}

static bool unpack_field(const struct field *field, const json_t *value, void *place)
{
    switch (field->type) {
    case FLAG:
        *(bool *)place = json_is_true(value);
        return json_is_boolean(value);
    case INTEGER: {
        json_int_t number = json_integer_value(value);
        *(int *)place = (int)number;
        return json_is_integer(value) && number >= 0 && number <= field->maximum;
    }
    case REAL:
        *(double *)place = json_number_value(value);
        return json_is_number(value) && json_number_value(value) >= 0;
    default:
        if (value || field->type == TEXT)
            *(const char **)place = text_format("%s", text_or(json_string_value(value), ""));
        return !value || json_is_string(value);
    }
}

static bool unpack(const struct field *fields, const json_t *object, void *part)
{
    for (const struct field *field = fields; field->name; field++)
        if (!unpack_field(field, json_object_get(object, field->name), (char *)part + field->offset))
            return false;
    return json_is_object(object);
}

static bool is_sound_verdict(const struct node_report *node)
{
    if (node->exit_code)
        return node->finding_id && node->summary;
    return !node->stops;
}

static bool unpack_lists(const json_t *body, struct message *message)
{
    bool is_decision = message->kind == MESSAGE_DECISION;

    const json_t *gpus = is_decision ? NULL : json_object_get(body, "results");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        struct gpu_result gpu = {0};
        if (!unpack(gpu_fields, json_array_get(gpus, i), &gpu))
            return false;
        vec_push(&message->results, gpu);
    }

    const json_t *nodes = is_decision ? json_object_get(body, "nodes") : NULL;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        struct node_report node = {0};
        if (!unpack(node_fields, json_array_get(nodes, i), &node) || !is_sound_verdict(&node))
            return false;
        vec_push(&message->decision.nodes, node);
    }
    return true;
}

static bool fields_agree(const struct message *message)
{
    switch (message->kind) {
    case MESSAGE_HELLO:
        return message->greeting.number < message->greeting.node_count;
    case MESSAGE_READY:
        return message->readiness.gpu_count > 0;
    case MESSAGE_ORDER:
        return message->order.command >= WIRE_NCCL_MAKE_ID &&
               message->order.first_rank < message->order.rank_count;
    case MESSAGE_REPLY:
        return message->reply.failure || message->reply.result < TRIAL_FAILED;
    case MESSAGE_VERDICT:
        return message->verdict.state == NODE_DECIDED && is_sound_verdict(&message->verdict);
    default:
        return true;
    }
}

static bool unpack_message(const json_t *document, struct message *message)
{
    const char *name = json_string_value(json_object_get(document, "cudagate"));
    const json_t *body = json_object_get(document, "body");

    for (enum message_kind kind = 0; kind < MESSAGE_KIND_COUNT; kind++) {
        if (!text_equal(name, kinds[kind].name))
            continue;

        *message = (struct message){.kind = kind};
        return unpack(kinds[kind].fields, body, (char *)message + kinds[kind].part) &&
               unpack_lists(body, message) && fields_agree(message);
    }
    return false;
}

bool message_decode(const char *line, size_t length, struct message *message)
{
    json_t *document = json_loadb(line, length, 0, NULL);
    bool is_valid = unpack_message(document, message);

    json_decref(document);
    return is_valid;
}
