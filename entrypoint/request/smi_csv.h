/* The output of `nvidia-smi --query-gpu=name,driver_version --format=csv`, of one machine or many. */
#pragma once

#include "request/listed_node.h"

bool smi_csv_parse(const char *text, listed_node_vec *nodes, struct error *error);
