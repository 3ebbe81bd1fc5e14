#include "gate/live_state.h"

#include "base/clock.h"
#include "base/trace.h"
#include "known/statuses.h"
#include "rules/fit/driver_rules.h"

#include <sys/param.h>

enum { MAX_GUESS = 16 };

static const char reading_health[] = "reading the GPUs' health";

void begin_reading(struct live *live)
{
    struct gate *gate = live->gate;
    if (!gate->stack.driver.nvml)
        return;
    if (!live->nvml_worker)
        live->nvml_worker = pool_add(gate->pool, &gate->command.environment);

    struct step step = {.command = WIRE_READ_HEALTH, .value = gate->host.kernel.sandbox != NULL};
    vec_push(&step.files, gate->stack.driver.nvml);
    vec_push(&gate->readings, worker_queue(live->nvml_worker, step));
}

void await_readings(const struct live *live)
{
    pool_wait(live->gate->pool, &live->gate->readings, reading_health);
}

void await_readings_for_a_while(const struct live *live)
{
    struct worker_pool *pool = live->gate->pool;
    double started = clock_now();
    double until = started + (pool->deadline - started) / 2;

    while (live->nvml_worker && worker_busy_with(live->nvml_worker) && clock_now() < until) {
        pool->observer->waiting(reading_health, clock_now() - started);
        pool_poll(pool, NULL, 0, until);
    }
}

static const struct step *first_reading(const struct gate *gate)
{
    return gate->readings.count ? gate->readings.items[0] : NULL;
}

static size_t guess_worker_count(const struct live *live)
{
    const struct gate *gate = live->gate;
    if (report_is_blocked(gate->report) || !plan_needs_contexts(&live->plan, gate->request.spec))
        return 1;

    size_t count = gate->host.kernel.permitted_gpu_nodes;
    const char *visible = live_visible_devices(live);
    size_t listed = text_words(visible, ",").count;
    if (visible && (count == 0 || listed < count))
        count = listed;

    int gpus = (int)MIN(count, MAX_GUESS);
    size_t ours = 0;
    for (int index = 0; index < gpus; index++)
        if (layout_owns_gpu(&gate->request.layout, index, gpus))
            ours++;
    return MAX(ours, 1);
}

static struct worker *start_worker(struct gate *gate, enum wire_listing listing)
{
    struct worker *worker = pool_add(gate->pool, &gate->command.environment);
    (void)queue_driver_start(gate, worker, listing);
    return worker;
}

/* Returns the step of the one that lists the GPUs. */
static struct step *start_workers(struct live *live)
{
    size_t count = guess_worker_count(live);
    trace("starting the driver in %zu processes at once", count);

    vec_push(&live->spare_workers, start_worker(live->gate, WIRE_LIST_GPUS));
    while (live->spare_workers.count < count)
        vec_push(&live->spare_workers, start_worker(live->gate, WIRE_LIST_NOTHING));
    return live->spare_workers.items[0]->steps.items[0];
}

struct worker *take_worker(struct live *live)
{
    worker_vec *spares = &live->spare_workers;
    if (spares->count == 0)
        return start_worker(live->gate, WIRE_LIST_NOTHING);

    /* The first that is taken is the one that listed the GPUs, which has started for certain. */
    struct worker *worker = spares->items[0];
    spares->count--;
    spares->items[0] = spares->items[spares->count];
    return worker;
}

void drop_spare_workers(struct live *live)
{
    vec_each (worker, &live->spare_workers)
        worker_dismiss(*worker);
    live->spare_workers.count = 0;
}

void note_sandbox(const struct gate *gate, struct step *start, const struct step *step)
{
    if (step->outcome == OUTCOME_CUDA_CALL_FAILED && step->status == CUDA_UNKNOWN)
        start->other_component = text_or(start->other_component, gate->host.kernel.sandbox);
}

static const struct step *await_listing(struct live *live, struct step *start)
{
    struct gate *gate = live->gate;
    pool_wait_for(gate->pool, start, "starting the driver");
    note_sandbox(gate, start, start);
    if (!start_deserves_retry(start) || clock_now() >= gate->pool->deadline)
        return start;

    /* A process whose cuInit has failed cannot call it again. */
    drop_spare_workers(live);
    struct step *retry = start_workers(live);
    pool_wait_for(gate->pool, retry, "starting the driver again");
    if (!step_succeeded(retry))
        return start;

    report_retried_start(gate->report, start);
    return retry;
}

static void explain_no_gpu(struct live *live, const struct step *start)
{
    struct gate *gate = live->gate;
    if (start->outcome != OUTCOME_TIMED_OUT)
        await_readings(live);

    struct driver_evidence evidence = {
        .files = &gate->stack.driver,
        .kernel = &gate->host.kernel,
        .health = first_reading(gate),
        .address_space = gate->host.address_space,
        .command = &gate->command,
    };
    judge_failed_start(gate->report, evidence, start);
}

/* WSL2, Jetson and gVisor have no /proc/driver/nvidia/version. */
static const char *find_driver_version(const struct live *live)
{
    const struct gate *gate = live->gate;
    const struct driver_file *loaded = &gate->stack.driver.loaded;
    if (gate->driver_version)
        return gate->driver_version;

    await_readings_for_a_while(live);
    const char *version = step_text(first_reading(gate), FACT_DRIVER_VERSION, 0);
    if (!version && !loaded->is_compat && !gate->host.kernel.is_jetson)
        return loaded->version;
    return version;
}

static void judge_fit(struct scope scope, const struct gate *gate)
{
    const struct driver_file *loaded = &gate->stack.driver.loaded;
    struct driver_offer offer = {
        .version = gate->driver_version,
        .cuda = gate->driver_cuda,
        .through_compat = loaded->is_compat && !text_equal(loaded->version, gate->driver_version),
    };
    enum driver_support support = judge_driver_fit(scope, &gate->stack, offer);

    struct version needed = stack_cuda(&gate->stack);
    if (needed.count)
        check_remark(scope, "%s for CUDA %s", driver_support_text(support), version_text(needed));
}

bool start_driver(struct live *live)
{
    struct gate *gate = live->gate;
    const struct spec *spec = gate->request.spec;
    double started = clock_now();

    struct step *first_start = start_workers(live);
    begin_reading(live);
    const struct step *start = await_listing(live, first_start);

    struct scope scope = check_begin(gate->report, CHECK_DRIVER);
    gate->report->checks[CHECK_DRIVER].seconds = clock_now() - started;
    gate->driver_cuda = cuda_version_of(step_number(start, FACT_DRIVER_API, 0, 0));
    if (start->outcome == OUTCOME_UNCHECKED) {
        (void)check_cannot(scope, REQUIRED_IF_DRIVER_IS_NEEDED, "%s", start->detail);
        judge_driver_version(scope, spec, gate->driver_version);
        return false;
    }

    if (step_succeeded(start))
        gate->gpus = gpus_listed_by(start);
    if (gate->gpus.count == 0) {
        explain_no_gpu(live, start);
        return false;
    }

    gate->driver_version = find_driver_version(live);
    if (!spec->is_node_only)
        judge_fit(scope, gate);
    judge_driver_version(scope, spec, gate->driver_version);
    return true;
}
