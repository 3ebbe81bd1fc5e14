/* What the gate is asked, and what its stages have found so far. */
#pragma once

#include "host/host.h"
#include "host/launcher.h"
#include "live/gpu.h"
#include "live/worker_pool.h"
#include "rules/fit/target_rules.h"
#include "rules/image/image_rules.h"
#include "rules/verdict.h"

struct gate_request {
    const struct spec *spec;

    struct root root;
    bool is_other_image; /* It is not the one that we run in, so nothing of it may be run. */
    const char *working_directory;
    struct environment environment;
    string_vec command;
    struct cluster_layout layout;

    bool wants_every_detail; /* also what no verdict needs */
    double deadline;
    const struct pool_observer *observer;

    /* Called after each stage, so that what was found outlives a hang in a later one. It may be NULL. */
    void (*note_findings)(const struct report *report);
};

struct target_result {
    const struct target *target;
    const char *support;
};

struct gate {
    struct gate_request request;
    struct report *report;

    struct image *image;
    struct command command;
    struct stack stack;

    /* For `image`. */
    VEC(struct target_result) targets;
    struct envelope envelope;

    /* For `run` and `check`. */
    bool has_host;
    struct host host;
    const char *driver_version;
    struct version driver_cuda;
    gpu_vec gpus;
    step_vec readings; /* NVML's; during the live stage the last may still be pending */
    struct worker_pool *pool;
    struct membership *membership; /* NULL unless the job has several nodes */
};
