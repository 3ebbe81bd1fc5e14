/* What the reports for people say besides the findings: the stack, the host, the targets and the nodes. */
#pragma once

#include "output/result.h"
#include "output/table.h"

/* "CUDA 12.4, cuDNN 9.1.0; driver 550.54.15; 8 x H100; memory 2 TiB" */
const char *overview_facts(const struct gate *gate);
/* "cuda passed, cudnn passed, ..." */
const char *overview_tests(const struct report *report);
/* The drivers and the GPUs that the image serves, a line for each. */
string_vec overview_envelope(const struct envelope *envelope);

struct table overview_targets(const struct gate *gate);
/* Why a target got its verdict. */
const char *target_reason(const struct report *report, const struct target_result *target);
/* "fails on 120 of 500 nodes: a, b and 118 more", or NULL if the targets stand for no nodes. */
const char *overview_fleet(const struct gate *gate, size_t max_names);

/* The verdicts of a job's nodes. Neighbouring ranks with the same verdict share a row. */
struct table overview_nodes(const struct report *report);
