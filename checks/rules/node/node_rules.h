/* The rules for a real node, from its driver to its tests. Each part names its file. blame.h says whose
 * fault a failure is. */
#pragma once

#include "host/host.h"
#include "job/workloads/stack.h"
#include "live/gpu.h"
#include "live/worker_pool.h"
#include "verdict/report.h"

/* What a worker's step on one GPU means (step_rules.c). */

struct step_context {
    enum live_test test;
    enum requirement requirement;
    bool may_be_compiling; /* The library has only PTX for this GPU. */
    bool gpu_is_dispensable;
};

/* Returns the finding, or NULL if the step passed or an earlier failure accounts for it. The signs in
 * SCOPE count only where the cause lies in the job's libraries. */
struct finding *judge_step(struct scope scope, const struct gpu *gpu, const struct step *step,
                           struct step_context context);

/* START is the step that called cuInit, and nothing about the host explains its failure. */
struct finding *report_failed_start(struct scope scope, const struct step *start);

/* WORKERS have been dismissed, and waited for until the deadline. */
void judge_leftover_workers(struct report *report, const worker_vec *workers);

/* "cuInit returned 100 (CUDA_ERROR_NO_DEVICE)" */
const char *step_failure_text(const struct step *step);
void note_step_output(struct finding *finding, const struct step *step);

/* Puts the finding on the GPU, with its name and UUID as evidence. Returns FINDING. */
struct finding *finding_about_gpu(struct finding *finding, const struct gpu *gpu);
void note_memory_held(struct finding *finding, const struct gpu *gpu);
bool gpu_has_finding(const struct report *report, const struct gpu *gpu, enum finding_id id);

/* Why there is no GPU (no_gpu_rules.c). These rules never fail a driver that did start. */

struct driver_evidence {
    const struct driver_files *files;
    const struct kernel_driver *kernel;

    /* Only for a start that failed. */
    const struct command *command;
    const struct step *health; /* NVML's view, or NULL */
    uint64_t address_space;    /* the limit on it */
};

/* No usable libcuda.so.1 resolves. */
void judge_absent_driver(struct scope scope, struct driver_evidence evidence);
/* START is the step that called cuInit. It failed, or found no GPU. */
void judge_failed_start(struct report *report, struct driver_evidence evidence, const struct step *start);

/* cuInit sometimes fails on a healthy node, and works a moment later. */
bool start_deserves_retry(const struct step *start);
void report_retried_start(struct report *report, const struct step *failed_start);

/* The machine against the manifest (host_rules.c). */

void judge_host(struct report *report, const struct host *host);
/* NCCL needs shared and locked memory, which a job on one GPU does not. */
void judge_limits_for_nccl(struct scope scope, const struct host *host);
/* GPU is NO_GPU for a target. */
void judge_capability(struct scope scope, const struct spec *spec, int capability, int gpu);

/* Memory is sold by a rounder number than it reports, so nine tenths will do. */
bool is_nearly_enough(uint64_t bytes, const struct minimum *minimum);

/* Against the manifest's host.rdma. */
void judge_rdma_ports(struct scope scope, const struct host *host);
/* Warns of the ports that NCCL_IB_HCA names in the job's ENVIRONMENT. Call it after judge_rdma_ports. */
void judge_named_rdma_ports(struct scope scope, const struct host *host,
                            const struct environment *environment);

/* The GPUs against the manifest (gpu_rules.c). */

void judge_gpu_count(struct scope scope, size_t count, const struct command *command);
void judge_gpu_kind(struct scope scope, const struct gpu *gpu);

/* Whether the GPU gave a context, with the free memory that the manifest and the job's server ask for. */
bool gpu_is_available(const struct gpu *gpu, const struct spec *spec);
/* Call this after the tests are judged: what one of them has said already is not said again. */
void judge_free_memory(struct scope scope, const struct gpu *gpu);

/* Which live tests run, and what their steps on all the GPUs come to (test_plan.c). */

enum test_action {
    ACTION_RUN,
    ACTION_RUN_CUT_DOWN,
    ACTION_SKIP,
    ACTION_CANNOT_RUN,
};

struct planned_test {
    enum test_action action;
    const char *reason; /* for every action but ACTION_RUN */
    bool uses_library;
};

struct test_plan {
    struct planned_test tests[TEST_COUNT];
};

struct test_plan plan_tests(const struct spec *spec, const struct stack *stack);
/* Leaves out the NCCL test, unless the manifest requires it. */
void plan_for_one_gpu(struct test_plan *plan, const struct spec *spec);
bool plan_includes(const struct test_plan *plan, enum live_test test);
/* Whether anything calls for a context on each GPU. */
bool plan_needs_contexts(const struct test_plan *plan, const struct spec *spec);
/* Says why, for each test that will not run. */
void report_tests_left_out(struct report *report, const struct test_plan *plan);

/* What there is to run the NCCL test on, once each GPU has been tested alone. */
struct nccl_candidates {
    const struct stack *stack;
    struct version driver_cuda;
    VEC(const struct gpu *) usable;
    size_t visible_count;
    bool shares_node; /* with other copies of cudagate */
    bool spans_nodes;
};

/* If not, it says why. */
bool nccl_test_can_run(struct report *report, const struct nccl_candidates *nccl);

/* Whether the job could do without this GPU, given another that works. */
bool gpu_is_dispensable(const struct gpu *gpu, const struct spec *spec);
/* Once each GPU's step has been judged: whether TEST has passed, how long it took, and on how many GPUs. */
void conclude_test(struct report *report, const struct test_plan *plan, enum live_test test,
                   const gpu_vec *gpus);

/* The speed test's rates (speed_rules.c). A comparison only warns, and a floor in the manifest blocks. */

/* Each GPU against the floors, and against the others of its model on this node. */
void judge_speed(struct report *report, const gpu_vec *gpus);
/* Warns if GPU is far below MEDIAN, unless it has been reported as slow already. WHERE says whose median it
 * is, as in "on this node". */
void judge_speed_against(struct report *report, const struct gpu *gpu, struct gpu_speed median,
                         const char *where);

/* NVML's readings (health_rules.c). One that is absent was not supported, which never means unhealthy. */

struct health {
    step_vec readings;   /* oldest first; empty if the container has no NVML */
    const gpu_vec *gpus; /* empty if CUDA did not start */
    const char *period;  /* between the first reading and the last: "during the test" */

    bool some_gpus_are_hidden; /* by CUDA_VISIBLE_DEVICES, which NVML ignores */
    bool job_uses_fabric;
};

void judge_health(struct report *report, const struct health *health);
/* VISIBLE is CUDA_VISIBLE_DEVICES, or NULL. If it names more GPUs than CUDA lists, one of the job's own is
 * gone. */
bool visible_devices_may_hide_gpus(const char *visible, const gpu_vec *gpus);

/* A GPU's PCIe link and NVLinks (link_rules.c). */

/* GPUS are all of the container's, for comparison. */
void judge_pcie_width(struct scope scope, struct readings readings, const struct gpu *gpu,
                      const gpu_vec *gpus);
/* PERIOD lies between the first reading and the last. */
void judge_pcie_replays(struct scope scope, struct readings readings, const struct gpu *gpu,
                        const char *period);
/* Against the manifest's gpus.nvlinks, and against each other. READINGS may be empty. */
void judge_nvlinks(struct report *report, const step_vec *readings, const gpu_vec *gpus);

/* The numbers that the live stage adds to the report (measurements.c). docs/live-tests.md lists them. */

/* READINGS are NVML's, and may be empty. */
void measure_gpu(struct report *report, const struct gpu *gpu, const step_vec *readings);
