/* The only code that sequences: collect, judge, try fixes, test, diagnose. */
#pragma once

#include "host/host.h"
#include "host/launcher.h"
#include "live/gpu.h"
#include "live/worker_pool.h"
#include "rules/fit/target_rules.h"
#include "rules/image/command_rules.h"
#include "rules/outcome.h"

struct gate_request {
    const struct spec *spec;
    struct root root;
    bool is_other_image; /* It is not the one that we run in, so nothing of it may be run. */
    const char *working_directory;
    struct environment environment;
    string_vec command;
    bool wants_every_detail; /* also what no verdict needs */
    struct job_layout layout;
    double deadline;
    const struct pool_observer *observer;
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
    struct worker_pool *pool;
};

/* Collects the facts of the image, and judges nothing. */
struct gate *gate_inspect(const struct gate_request *request, struct report *report);
/* The image alone, and against the targets. */
struct gate *gate_image(const struct gate_request *request, struct report *report);
/* The image on this host, with the live tests. No worker is left when it returns, unless it is stuck. */
struct gate *gate_check(const struct gate_request *request, struct report *report);
