/* libyaml's events as a small tree, within stated limits. Scalars stay text: 9.10 is not 9.1. */
#pragma once

#include "base/text.h"

enum { YAML_MAX_BYTES = 256 << 10, YAML_MAX_DEPTH = 16, YAML_MAX_NODES = 20000 };

/* Both count from 1. */
struct position {
    size_t line, column;
};

enum node_kind { NODE_SCALAR, NODE_LIST, NODE_MAP };

struct node {
    enum node_kind kind;
    struct position position;
    const char *text;            /* a scalar's; "" for null */
    bool was_misread_comparison; /* a bare > or !=, which YAML takes for a block or a tag */
    VEC(struct node *) children; /* a map's are key, value, key, value */
    size_t weight;               /* its nodes, with aliases expanded */
};

struct yaml_failure {
    const char *message;
    struct position position;
};

/* The root is NULL for an empty document. After a failure it holds what was read before it. */
struct node *yaml_tree_parse(const char *text, size_t length, struct yaml_failure *failure);
/* The text of one line, for a message. */
const char *yaml_source_line(const char *text, size_t length, size_t line);
