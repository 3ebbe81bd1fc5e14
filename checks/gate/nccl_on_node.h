/* The NCCL test between the GPUs of one node, and the diagnosis of its failure. */
#pragma once

#include "gate/stages.h"

void test_nccl_on_node(struct gate *gate, const rank_vec *ranks);
