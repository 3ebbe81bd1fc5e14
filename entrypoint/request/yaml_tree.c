#include "request/yaml_tree.h"

#include "base/map.h"

#include <yaml.h>

#define NO_BREAK_SPACE "\xc2\xa0"

struct builder {
    yaml_parser_t parser;
    struct node *root, *open[YAML_MAX_DEPTH];
    const char *open_anchors[YAML_MAX_DEPTH];
    size_t depth, weight;
    struct map anchors;
    struct yaml_failure *failure;
};

const char *yaml_source_line(const char *text, size_t length, size_t line)
{
    bool is_little = length >= 2 && text_starts_with(text, "\xff\xfe"),
         is_big = length >= 2 && text_starts_with(text, "\xfe\xff");
    size_t step = is_little || is_big ? 2 : 1, start = step == 2 ? 2 + (size_t)is_big
                                                       : text_starts_with(text, "\xef\xbb\xbf") ? 3
                                                                                                : 0;
    struct buffer out = {0};
    for (size_t at = start, current = 1; at < length && current <= line; at += step) {
        bool is_break =
            text[at] == '\n' || (text[at] == '\r' && (at + step >= length || text[at + step] != '\n'));
        if (current == line && !is_break && text[at] != '\r')
            buffer_append(&out, text[at] ? &text[at] : "?", 1);
        current += is_break;
    }
    return buffer_text(&out);
}

static struct position position_of(yaml_mark_t mark)
{
    return (struct position){mark.line + 1, mark.column + 1};
}

static bool fail(struct builder *builder, struct position position, const char *message)
{
    *builder->failure = (struct yaml_failure){message, position};
    return false;
}

/* libyaml's words for the commonest slips do not name them. */
static void explain_syntax_error(struct builder *builder, const char *text, size_t length)
{
    const yaml_parser_t *parser = &builder->parser;
    struct position position = position_of(parser->problem_mark);
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR) {
        position = (struct position){1, 1};
        for (size_t at = 0; at < parser->problem_offset && at < length; at++)
            position = text[at] == '\n' ? (struct position){position.line + 1, 1}
                                        : (struct position){position.line, position.column + 1};
        fail(builder, position, text_format("%s; save the file as UTF-8", problem));
        return;
    }
    const char *line = yaml_source_line(text, length, position.line);
    const char *comparison = strpbrk(line, ">!");
    bool is_bare = comparison && comparison > line && strchr(" \t[,", comparison[-1]) &&
                   strcspn(line, "\"'#") > (size_t)(comparison - line);
    /* A key that a no-break space follows is no key, which shows only on the next line. */
    size_t odd_space = strstr(line, NO_BREAK_SPACE) ? position.line
                       : strstr(yaml_source_line(text, length, position.line - 1), NO_BREAK_SPACE)
                           ? position.line - 1
                           : 0;
    if (odd_space)
        fail(builder,
             (struct position){odd_space,
                               strcspn(yaml_source_line(text, length, odd_space), NO_BREAK_SPACE) + 1},
             "this is a no-break space, as pasted from a web page; type a plain one");
    else if (text_starts_with(line, "```"))
        fail(builder, position, "this is a Markdown fence; remove it");
    else if (line[strspn(line, " ")] == '\t')
        fail(builder, (struct position){position.line, strspn(line, " ") + 1},
             "this line is indented with a tab; YAML allows only spaces");
    else if (is_bare)
        fail(builder, (struct position){position.line, (size_t)(comparison - line) + 1},
             text_format("YAML reads a bare `%c` as something else; quote it: \"%s\"", *comparison,
                         text_trim(text_until(comparison, "#}]"))));
    else
        fail(builder, position,
             text_format("not valid YAML: %s%s%s", problem, parser->context ? ", " : "",
                         parser->context ? parser->context : ""));
}

static bool attach(struct builder *builder, struct node *node, struct position position)
{
    builder->weight += node->weight;
    if (builder->weight > YAML_MAX_NODES)
        return fail(
            builder, position,
            text_format("the manifest has more than %d nodes, with its aliases expanded", YAML_MAX_NODES));
    for (size_t i = 0; i < builder->depth; i++)
        builder->open[i]->weight += node->weight;
    if (builder->depth)
        vec_push(&builder->open[builder->depth - 1]->children, node);
    else if (node->kind == NODE_SCALAR && !*node->text)
        return true; /* an empty document, as after a last --- */
    else if (builder->root)
        return fail(builder, position, "a second YAML document starts here; a manifest is one");
    else
        builder->root = node;
    return true;
}

static const char *copy_of(const yaml_char_t *text)
{
    return text ? text_format("%s", (const char *)text) : NULL;
}

static bool add_scalar(struct builder *builder, const yaml_event_t *event, struct node *node)
{
    const char *tag = (const char *)event->data.scalar.tag;
    node->text = text_trim((const char *)event->data.scalar.value);
    if (strlen((const char *)event->data.scalar.value) != event->data.scalar.length)
        return fail(builder, node->position, "this value holds a NUL character");
    if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && text_is_one_of(node->text, "~ null Null NULL"))
        node->text = "";
    node->was_misread_comparison =
        text_starts_with(tag, "!") || (event->data.scalar.style == YAML_FOLDED_SCALAR_STYLE && !*node->text);
    if (event->data.scalar.anchor)
        map_put(&builder->anchors, copy_of(event->data.scalar.anchor), node);
    return attach(builder, node, node->position);
}

static bool open_collection(struct builder *builder, struct node *node, enum node_kind kind,
                            const yaml_char_t *anchor)
{
    node->kind = kind;
    if (builder->depth == YAML_MAX_DEPTH)
        return fail(builder, node->position,
                    text_format("the manifest is nested more than %d deep", YAML_MAX_DEPTH));
    if (!attach(builder, node, node->position))
        return false;
    builder->open_anchors[builder->depth] = copy_of(anchor);
    builder->open[builder->depth++] = node;
    return true;
}

static bool take_event(struct builder *builder, const yaml_event_t *event)
{
    struct node *node = arena_new(struct node);
    *node = (struct node){.position = position_of(event->start_mark), .text = "", .weight = 1};
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(builder, event, node);
    case YAML_SEQUENCE_START_EVENT:
        return open_collection(builder, node, NODE_LIST, event->data.sequence_start.anchor);
    case YAML_MAPPING_START_EVENT:
        return open_collection(builder, node, NODE_MAP, event->data.mapping_start.anchor);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        /* Anchored only once it is whole, so that nothing can hold itself. */
        if (builder->open_anchors[--builder->depth])
            map_put(&builder->anchors, builder->open_anchors[builder->depth], builder->open[builder->depth]);
        return true;
    case YAML_ALIAS_EVENT: {
        struct node *anchored = map_get(&builder->anchors, (const char *)event->data.alias.anchor);
        return anchored ? attach(builder, anchored, node->position)
                        : fail(builder, node->position, "this alias has no anchor before it");
    }
    default:
        return event->type != YAML_STREAM_END_EVENT;
    }
}

struct node *yaml_tree_parse(const char *text, size_t length, struct yaml_failure *failure)
{
    struct builder builder = {.failure = failure};
    *failure = (struct yaml_failure){0};
    if (length > YAML_MAX_BYTES || !yaml_parser_initialize(&builder.parser)) {
        fail(&builder, (struct position){0},
             text_format("the manifest is larger than %d KiB", YAML_MAX_BYTES >> 10));
        return NULL;
    }
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, length);
    for (bool more = true; more;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&builder.parser, &event)) {
            explain_syntax_error(&builder, text, length);
            break;
        }
        more = take_event(&builder, &event);
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&builder.parser);
    return builder.root;
}
