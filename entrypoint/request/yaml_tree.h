/* libyaml's events as a small tree, within stated limits. Scalars stay text: 9.10 is not 9.1. */
#pragma once

#include "request/yaml_text.h"

enum { YAML_MAX_KIB = 256, YAML_MAX_DEPTH = 16, YAML_MAX_NODES = 20000 };

enum node_kind { NODE_SCALAR, NODE_LIST, NODE_MAP };

struct node {
    enum node_kind kind;
    struct position position;
    const char *text;            /* a scalar's; "" for null */
    bool was_misread_comparison; /* a bare > or !=, which YAML takes for a block or a tag */
    VEC(struct node *) children; /* a map's are key, value, key, value */
    size_t weight;               /* how many nodes it holds, with aliases expanded */
};

/* The root is NULL for an empty document. After a failure it holds what was read before it. */
struct node *yaml_tree_parse(const char *text, size_t length, struct yaml_failure *failure);
