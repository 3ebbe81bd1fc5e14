/* libyaml's events as a small tree, within stated limits. Scalars stay text: 9.10 is not 9.1. */
#pragma once

#include "base/text.h"

enum { YAML_MAX_KIB = 256, YAML_MAX_DEPTH = 16, YAML_MAX_NODES = 20000 };

/* Both count from 1. */
struct position {
    size_t line;
    size_t column;
};

enum yaml_kind { KIND_SCALAR, KIND_LIST, KIND_MAP };

typedef VEC(const struct yaml_node *) yaml_node_vec;

struct yaml_node {
    enum yaml_kind kind;
    struct position position;
    const char *text;       /* a scalar's; "" for null */
    yaml_node_vec children; /* a map's are key, value, key, value */
    size_t size;            /* how many nodes it holds, with aliases expanded */
};

struct yaml_document {
    const struct yaml_node *root; /* NULL if it is empty, or has a mistake */
    const char *mistake;
    struct position mistake_position;
};

struct yaml_document yaml_parse(const char *text, size_t length);
/* One line of TEXT, without its end. */
const char *yaml_line(const char *text, size_t number);
