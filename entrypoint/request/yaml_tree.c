#include "request/yaml_tree.h"

#include "base/map.h"
#include "base/quantity.h"

#include <assert.h>
#include <yaml.h>

/* A list or a mapping whose end has not come yet. */
struct open_node {
    struct node *node;
    const char *anchor;
};

struct builder {
    struct node *root;
    struct open_node open[YAML_MAX_DEPTH];
    size_t depth;
    size_t weight;
    struct map anchors;
    struct yaml_failure failure;
};

static struct position position_of(yaml_mark_t mark)
{
    return (struct position){.line = mark.line + 1, .column = mark.column + 1};
}

static void fail(struct builder *builder, struct position position, const char *message)
{
    builder->failure = (struct yaml_failure){.message = message, .position = position};
}

static struct yaml_failure explain_syntax_error(const yaml_parser_t *parser, const char *text, size_t length)
{
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR)
        return (struct yaml_failure){.message = text_format("%s; save the file as UTF-8", problem),
                                     .position = yaml_position_at(text, length, parser->problem_offset)};

    /* libyaml's words for the commonest slips do not name them. */
    struct position position = position_of(parser->problem_mark);
    struct yaml_failure slip = yaml_find_slip(text, length, position);
    if (slip.message)
        return slip;

    if (parser->context)
        problem = text_format("%s, %s", problem, parser->context);
    return (struct yaml_failure){.message = text_format("not valid YAML: %s", problem), .position = position};
}

static void attach_root(struct builder *builder, struct node *node, struct position position)
{
    if (node->kind == NODE_SCALAR && !*node->text)
        return; /* an empty document, as after a last --- */

    if (builder->root)
        fail(builder, position, "a second YAML document starts here; a manifest is one");
    else
        builder->root = node;
}

/* POSITION is that of the alias, where NODE is reached through one. */
static void attach(struct builder *builder, struct node *node, struct position position)
{
    builder->weight += node->weight;
    if (builder->weight > YAML_MAX_NODES) {
        fail(builder, position,
             text_format("the manifest has more than %d nodes, with its aliases expanded", YAML_MAX_NODES));
        return;
    }
    if (builder->depth == 0) {
        attach_root(builder, node, position);
        return;
    }

    for (size_t i = 0; i < builder->depth; i++)
        builder->open[i].node->weight += node->weight;
    vec_push(&builder->open[builder->depth - 1].node->children, node);
}

static const char *copy_of(const yaml_char_t *text)
{
    return text ? text_format("%s", (const char *)text) : NULL;
}

static struct node *node_new(const yaml_event_t *event, enum node_kind kind)
{
    struct node *node = arena_new(struct node);
    *node = (struct node){.kind = kind, .position = position_of(event->start_mark), .text = "", .weight = 1};
    return node;
}

static void add_scalar(struct builder *builder, const yaml_event_t *event)
{
    struct node *node = node_new(event, NODE_SCALAR);
    const char *value = (const char *)event->data.scalar.value;
    if (strlen(value) != event->data.scalar.length) {
        fail(builder, node->position, "this value holds a NUL character");
        return;
    }

    yaml_scalar_style_t style = event->data.scalar.style;
    node->text = text_trim(value);
    if (style == YAML_PLAIN_SCALAR_STYLE && text_is_one_of(node->text, "~ null Null NULL"))
        node->text = "";

    bool has_local_tag = text_starts_with((const char *)event->data.scalar.tag, "!");
    bool is_empty_block = style == YAML_FOLDED_SCALAR_STYLE && !*node->text;
    node->was_misread_comparison = has_local_tag || is_empty_block;

    if (event->data.scalar.anchor)
        map_put(&builder->anchors, copy_of(event->data.scalar.anchor), node);
    attach(builder, node, node->position);
}

static void open_collection(struct builder *builder, struct node *node, const yaml_char_t *anchor)
{
    if (builder->depth == YAML_MAX_DEPTH) {
        fail(builder, node->position,
             text_format("the manifest is nested more than %d deep", YAML_MAX_DEPTH));
        return;
    }

    attach(builder, node, node->position);
    builder->open[builder->depth] = (struct open_node){.node = node, .anchor = copy_of(anchor)};
    builder->depth++;
}

static void close_collection(struct builder *builder)
{
    assert(builder->depth > 0);
    builder->depth--;

    /* It is anchored only once it is whole, so that nothing can hold itself. */
    const struct open_node *closed = &builder->open[builder->depth];
    if (closed->anchor)
        map_put(&builder->anchors, closed->anchor, closed->node);
}

static void add_alias(struct builder *builder, const yaml_event_t *event)
{
    struct position position = position_of(event->start_mark);
    struct node *anchored = map_get(&builder->anchors, (const char *)event->data.alias.anchor);

    if (anchored)
        attach(builder, anchored, position);
    else
        fail(builder, position, "this alias has no anchor before it");
}

static void take_event(struct builder *builder, const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        add_scalar(builder, event);
        break;
    case YAML_SEQUENCE_START_EVENT:
        open_collection(builder, node_new(event, NODE_LIST), event->data.sequence_start.anchor);
        break;
    case YAML_MAPPING_START_EVENT:
        open_collection(builder, node_new(event, NODE_MAP), event->data.mapping_start.anchor);
        break;
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        close_collection(builder);
        break;
    case YAML_ALIAS_EVENT:
        add_alias(builder, event);
        break;
    default:
        break;
    }
}

static void take_events(struct builder *builder, yaml_parser_t *parser, const char *text, size_t length)
{
    bool is_at_end = false;

    while (!is_at_end && !builder->failure.message) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event)) {
            builder->failure = explain_syntax_error(parser, text, length);
            return;
        }

        take_event(builder, &event);
        is_at_end = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
}

struct node *yaml_tree_parse(const char *text, size_t length, struct yaml_failure *failure)
{
    if (length > YAML_MAX_KIB * KIB) {
        *failure =
            (struct yaml_failure){.message = text_format("the manifest is larger than %d KiB", YAML_MAX_KIB)};
        return NULL;
    }

    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) {
        *failure = (struct yaml_failure){.message = "out of memory"};
        return NULL;
    }

    struct builder builder = {0};
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    take_events(&builder, &parser, text, length);
    yaml_parser_delete(&parser);

    *failure = builder.failure;
    return builder.root;
}
