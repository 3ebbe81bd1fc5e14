#include "base/yaml_tree.h"

#include "base/map.h"
#include "base/quantity.h"

#include <yaml.h>

#define BARE_COMPARISON "YAML reads a bare `>` or `!` as something else; quote it"

struct builder {
    const char *text;
    yaml_parser_t parser;
    yaml_event_t event; /* the next one */
    struct map anchors;
    size_t node_count; /* with aliases expanded */
    struct yaml_document document;
};

const char *yaml_line(const char *text, size_t number)
{
    for (; number > 1 && *text; number--) {
        text += strcspn(text, "\r\n");
        text += text_starts_with(text, "\r\n") ? 2 : strnlen(text, 1);
    }
    return text_until(text, "\r\n");
}

static struct position position_of(yaml_mark_t mark)
{
    return (struct position){.line = mark.line + 1, .column = mark.column + 1};
}

/* The first mistake stands. */
static void fail(struct builder *builder, struct position position, const char *mistake)
{
    if (!builder->document.mistake)
        builder->document = (struct yaml_document){.mistake = mistake, .mistake_position = position};
}

/* libyaml's words do not name the commonest slips, but the token at which it stopped does. */
static const char *name_slip(const char *text, struct position position)
{
    const char *line = yaml_line(text, position.line);
    const char *token = line + strnlen(line, position.column - 1);

    if (*token == '\t')
        return "this line is indented with a tab; YAML allows only spaces";
    if (*token == '`')
        return "this is a Markdown fence; remove it";
    if (*token == '>' || *token == '!')
        return text_format(BARE_COMPARISON ": \"%s\"", text_trim(text_until(token, "#}]")));
    return NULL;
}

static void explain_syntax_error(struct builder *builder)
{
    const yaml_parser_t *parser = &builder->parser;
    const char *problem = text_or(parser->problem, "out of memory");

    if (parser->error == YAML_READER_ERROR) {
        string_vec lines = text_split(text_format("%.*s", (int)parser->problem_offset, builder->text), "\n");
        struct position position = {.line = lines.count, .column = strlen(lines.items[lines.count - 1]) + 1};
        fail(builder, position, text_format("%s; save the file as UTF-8", problem));
        return;
    }

    const struct position suspects[] = {position_of(parser->context_mark), position_of(parser->problem_mark)};
    array_each (position, suspects) {
        const char *slip = name_slip(builder->text, *position);
        if (slip)
            fail(builder, *position, slip);
    }

    if (parser->context)
        problem = text_format("%s, %s", problem, parser->context);
    fail(builder, position_of(parser->problem_mark), text_format("not valid YAML: %s", problem));
}

static void advance(struct builder *builder)
{
    yaml_event_delete(&builder->event);
    if (!yaml_parser_parse(&builder->parser, &builder->event))
        explain_syntax_error(builder);
}

static const char *copy_of(const yaml_char_t *text)
{
    return text ? text_format("%s", (const char *)text) : NULL;
}

static void count_nodes(struct builder *builder, size_t count)
{
    builder->node_count += count;
    if (builder->node_count > YAML_MAX_NODES)
        fail(builder, position_of(builder->event.start_mark),
             text_format("it has more than %d nodes, with its aliases expanded", YAML_MAX_NODES));
}

/* The next three leave the node's last event as the next one. */

static const struct yaml_node *read_node(struct builder *builder, size_t depth);

static void read_scalar(struct builder *builder, struct yaml_node *node)
{
    const yaml_event_t *event = &builder->event;
    const char *value = (const char *)event->data.scalar.value;
    yaml_scalar_style_t style = event->data.scalar.style;

    node->text = text_trim(value);
    if (style == YAML_PLAIN_SCALAR_STYLE && text_is_one_of(node->text, "~ null Null NULL"))
        node->text = "";

    /* `!=9.1` is a tag, and `>9` starts a block. */
    bool has_local_tag = text_starts_with((const char *)event->data.scalar.tag, "!");
    if (has_local_tag || (style == YAML_FOLDED_SCALAR_STYLE && !*node->text))
        fail(builder, node->position, text_or(name_slip(builder->text, node->position), BARE_COMPARISON));
    if (strlen(value) != event->data.scalar.length)
        fail(builder, node->position, "this value holds a NUL character");
}

static void read_children(struct builder *builder, struct yaml_node *node, size_t depth)
{
    yaml_event_type_t end = node->kind == KIND_LIST ? YAML_SEQUENCE_END_EVENT : YAML_MAPPING_END_EVENT;
    if (depth == YAML_MAX_DEPTH)
        fail(builder, node->position, text_format("it is nested more than %d deep", YAML_MAX_DEPTH));

    for (advance(builder); !builder->document.mistake && builder->event.type != end; advance(builder))
        vec_push(&node->children, read_node(builder, depth + 1));
}

static const struct yaml_node *read_alias(struct builder *builder)
{
    const struct yaml_node *node = map_get(&builder->anchors, (const char *)builder->event.data.alias.anchor);

    if (node)
        count_nodes(builder, node->size);
    else
        fail(builder, position_of(builder->event.start_mark), "this alias has no anchor before it");
    return node;
}

static const struct yaml_node *read_node(struct builder *builder, size_t depth)
{
    const yaml_event_t *event = &builder->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(builder);

    struct yaml_node *node = arena_new(struct yaml_node);
    *node = (struct yaml_node){.position = position_of(event->start_mark), .text = ""};
    size_t count_before = builder->node_count;
    count_nodes(builder, 1);

    const char *anchor;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = copy_of(event->data.scalar.anchor);
        read_scalar(builder, node);
    } else {
        node->kind = event->type == YAML_SEQUENCE_START_EVENT ? KIND_LIST : KIND_MAP;
        anchor = copy_of(node->kind == KIND_LIST ? event->data.sequence_start.anchor
                                                 : event->data.mapping_start.anchor);
        read_children(builder, node, depth);
    }

    /* It is anchored only once it is whole, so that nothing can hold itself. */
    node->size = builder->node_count - count_before;
    if (anchor)
        map_put(&builder->anchors, anchor, node);
    return node;
}

static void read_document(struct builder *builder)
{
    advance(builder);
    const struct yaml_node *root = builder->document.mistake ? NULL : read_node(builder, 0);

    /* A last `---` starts an empty one. */
    if (builder->document.mistake || !root || (root->kind == KIND_SCALAR && !*root->text))
        return;

    if (builder->document.root)
        fail(builder, root->position, "a second YAML document starts here; there may be only one");
    else
        builder->document.root = root;
}

struct yaml_document yaml_parse(const char *text, size_t length)
{
    struct builder builder = {.text = text};
    if (length > YAML_MAX_KIB * KIB)
        return (struct yaml_document){.mistake = text_format("it is larger than %d KiB", YAML_MAX_KIB)};
    if (!yaml_parser_initialize(&builder.parser))
        return (struct yaml_document){.mistake = "out of memory"};

    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, length);
    while (!builder.document.mistake && builder.event.type != YAML_STREAM_END_EVENT) {
        advance(&builder);
        if (builder.event.type == YAML_DOCUMENT_START_EVENT)
            read_document(&builder);
    }

    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    return builder.document;
}
