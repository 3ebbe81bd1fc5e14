/* The output of `kubectl get nodes -o json`. */
#pragma once

#include "request/listed_node.h"

/* Nodes with no GPU are left out. */
bool kubernetes_nodes_parse(const char *text, listed_node_vec *nodes, struct error *error);
