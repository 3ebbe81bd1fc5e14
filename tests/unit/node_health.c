/* NVML's readings, the RDMA ports, the machine's limits, and why a driver did not start. */
#include "node_fixtures.h"

#include "rules/node/node_rules.h"

#include <sys/param.h>

static const char *health_judged(const char *before, const char *after)
{
    struct gpu gpu = attached_gpu(0);
    struct health health = {
        .gpus = &(gpu_vec){.items = &gpu, .count = 1},
        .period = "during the test",
        .job_uses_fabric = true,
    };
    vec_push(&health.readings, step_with(text_format("count=1 uuid=GPU-id0 %s", before)));
    vec_push(&health.readings, step_with(after));

    struct report *report = node_report_under("");
    judge_health(report, &health);
    return findings_text(report);
}

static void readings_mean_what_nvml_says(void **state)
{
    (void)state;
    static const struct {
        const char *before;
        const char *after;
        const char *findings;
    } cases[] = {
        {"ecc_uncorrected_errors=2", "ecc_uncorrected_errors=0", ""},
        {"", "ecc_uncorrected_errors=2", "ecc-history?@0"},
        {"recovery_action=0", "recovery_action=1", "gpu-needs-reset@0"},
        {"recovery_action=5", "", "fabric-unhealthy@0"},
        {"recovery_action=7", "", "gpu-needs-reset@0"},
        {"recovery_action=8", "", "health-unknown?@0"},
        {"recovery_action=1 ecc_uncorrected_errors=1 nvmlDeviceGetUUID=16", "", "ecc-errors@0"},
        {"row_remap_failed=1 row_remap_pending=1 recovery_action=1", "",
         "row-remap-failed@0 gpu-needs-reset@0"},
        {"", "nvmlDeviceGetHandleByIndex_v2=999", "gpu-lost@0"},
        {"", "nvmlDeviceGetMemoryInfo=999", "health-unknown?@0"},
        {"clock_event_reasons=0x717", "", ""},
        {"clock_event_reasons=0x801", "", "health-unknown?@0"},
        {"performance_state=32", "", ""},
        {"performance_state=16", "", "health-unknown?@0"},
        {"", "nvmlDeviceGetUUID=15", "gpu-lost@0"},
        {"clock_event_reasons=0x5", "", ""},
        {"clock_event_reasons=0x8", "", "gpu-throttled?@0"},
        {"clock_event_reasons=0x80", "", "gpu-throttled?@0"},
        {"pcie_max_width=16 pcie_width=4 performance_state=0", "pcie_width=16", ""},
        {"pcie_max_width=16 pcie_width=4 performance_state=8", "performance_state=2", "pcie-narrow?@0"},
        {"pcie_max_width=16 pcie_width=4", "", ""},
        {"pcie_max_width=16 performance_state=0", "", ""},
        {"pcie_replays=900", "pcie_replays=962", ""},
        {"pcie_replays=900", "pcie_replays=963", "pcie-replays?@0"},
        {"fabric_state=2", "fabric_state=3", ""},
        {"fabric_state=4", "", "health-unknown?@0"},
        {"fabric_state=3 fabric_health_mask=0x451aa fabric_health_summary=1", "", ""},
        {"fabric_state=3 fabric_health_mask=0x21aa", "", "fabric-unhealthy@0"},
        {"fabric_state=3 fabric_health_mask=0x91aa", "", "fabric-degraded?@0"},
        {"fabric_state=3 fabric_health_mask=0x91aa fabric_health_summary=2", "", "fabric-unhealthy@0"},
        {"fabric_state=3 fabric_health_mask=0x1ab", "", "health-unknown?@0"},
        {"fabric_state=3 fabric_health_mask=0xaaa", "", "health-unknown?@0"},
        {"fabric_state=3 fabric_health_mask=0x10001aa", "", "health-unknown?@0"},
        {"fabric_state=3 fabric_health_summary=4", "", "health-unknown?@0"},
        {"fabric_state=3 fabric_health_mask=0x1a6", "", "fabric-degraded?@0"},
        {"fabric_state=3 fabric_health_mask=0x16a", "", "fabric-unhealthy@0"},
        {"fabric_state=3 fabric_health_mask=0x4aa", "", "fabric-unhealthy@0"},
    };

    array_each (each, cases)
        assert_string_equal(health_judged(each->before, each->after), each->findings);
}

static void every_meaning_gives_its_finding(void **state)
{
    (void)state;
    array_each (kind, reading_kinds) {
        array_each (meaning, kind->meanings) {
            if (!meaning->finding)
                continue;

            uintmax_t lowest_bit = meaning->mask & -meaning->mask;
            uintmax_t value = MAX(meaning->first, lowest_bit);
            assert_true(text_starts_with(health_judged(text_format("%s=%ju", kind->name, value), ""),
                                         meaning->finding));
        }
    }
}

static void what_nvml_said_before_it_failed_counts(void **state)
{
    (void)state;
    struct gpu gpu = attached_gpu(0);
    struct health health = {.gpus = &(gpu_vec){.items = &gpu, .count = 1}};
    struct step *reading = step_with("count=1 uuid=GPU-id0 row_remap_failed=1");
    vec_push(&health.readings, reading);

    struct report *report = node_report_under("");
    reading->outcome = OUTCOME_TIMED_OUT;
    judge_health(report, &health);
    assert_string_equal(findings_text(report), "row-remap-failed@0 not-checked?");

    report = node_report_under("");
    *reading = (struct step){.outcome = OUTCOME_CALL_FAILED, .status = 15};
    judge_health(report, &health);
    assert_string_equal(findings_text(report), "gpu-lost");
}

static const char *nvlinks_judged(const char *manifest, struct gpu second)
{
    struct gpu both[] = {attached_gpu(0), second};
    struct step *reading = step_with("uuid=GPU-id0 nvlinks_present=4 nvlinks_active=4");
    add_facts(reading, 1, "uuid=GPU-id1 nvlinks_present=4 nvlinks_active=0");

    struct report *report = node_report_under(manifest);
    judge_nvlinks(report, &(step_vec){.items = &reading, .count = 1}, &(gpu_vec){.items = both, .count = 2});
    return findings_text(report);
}

static void nvlinks_are_compared_only_between_like_gpus(void **state)
{
    (void)state;
    struct gpu second = attached_gpu(1);
    assert_string_equal(nvlinks_judged("", second), "nvlink-down?@1");

    second.is_mig = true;
    assert_string_equal(nvlinks_judged("", second), "");
    assert_string_equal(nvlinks_judged("gpus: {nvlinks: 4}", second), "nvlinks-few@1");

    second = attached_gpu(1);
    second.name = "T4";
    assert_string_equal(nvlinks_judged("", second), "");
    second.is_ours = false;
    assert_string_equal(nvlinks_judged("gpus: {nvlinks: 4}", second), "");
}

/* Each word of GIGABITS is the rate of port 1 of one device, with 0 for a port that is down. */
static struct host host_with_ports(const char *gigabits)
{
    string_vec words = text_words(gigabits, " ");
    struct host host = {0};

    vec_each (word, &words) {
        struct rdma_port port = {
            .device = text_format("mlx5_%zu", host.rdma_ports.count + 1),
            .number = 1,
            .state = "DOWN",
            .rate = rdma_rate_of(text_format("%s Gb/sec (4X)", *word)),
        };
        port.is_active = port.rate > 0;
        vec_push(&host.rdma_ports, port);
    }
    return host;
}

static void a_dead_port_is_blamed_only_where_it_would_have_served(void **state)
{
    (void)state;
    static const char two[] = "host: {rdma: {ports: 2, rate: 400Gb/s}}";
    static const char ten_ports[] = "400 400 400 400 400 400 400 400 400 0";
    static const struct {
        const char *manifest;
        const char *variables;
        const char *gigabits;
        const char *findings;
    } cases[] = {
        {two, "", "400 400 0", ""},
        {two, "NCCL_IB_HCA=mlx5", "400 0", "rdma-port-down"},
        {two, "", "0 0", "rdma-port-down"},
        {two, "", "100 100 0 0", "rdma-ports-few"},
        {two, "NCCL_IB_HCA=mlx5", "400 200", "rdma-ports-few"},
        {"host: {rdma: {rate: 400Gb/s}}", "", "", "rdma-ports-few"},
        {"", "NCCL_IB_HCA=mlx5_1", ten_ports, "rdma-port-down?"},
        {"", "NCCL_IB_HCA==mlx5_1", ten_ports, ""},
        {"", "NCCL_IB_HCA=mlx5_1:1,mlx5_2:2", "400 0", ""},
        {"", "NCCL_IB_HCA=mlx5_1:1,mlx5_2:1", "400 0", "rdma-port-down?"},
        {"", "NCCL_IB_HCA=mlx5 NCCL_IB_DISABLE=1", "400 0", ""},
        {"", "NCCL_IB_HCA=mlx5_1,mlx5_2", "100 100 400", ""},
    };

    array_each (each, cases) {
        struct scope scope = check_begin(node_report_under(each->manifest), CHECK_HOST);
        struct host host = host_with_ports(each->gigabits);

        judge_rdma_ports(scope, &host);
        judge_named_rdma_ports(scope, &host, &(struct environment){text_words(each->variables, " ")});
        assert_string_equal(findings_text(scope.report), each->findings);
    }
}

static void a_host_that_shows_nothing_meets_no_expectation(void **state)
{
    (void)state;
    struct report *report = node_report_under("host: {memory: 1Gi, shm: 1Gi, memlock: 1Mi}");
    judge_host(report, &(struct host){0});
    judge_limits_for_nccl(check_begin(report, CHECK_HOST), &(struct host){0});
    assert_string_equal(findings_text(report), "not-checked shm-low memlock-low");
}

static const char *start_judged(int64_t status, struct driver_file loaded, struct command command)
{
    struct report *report = node_report_under("");
    struct step start = {.outcome = OUTCOME_CUDA_CALL_FAILED, .call = "cuInit", .status = status};
    command.environment = environment_with(&command.environment, "CUDA_VISIBLE_DEVICES", "");
    loaded.kind = DRIVER_REAL;
    loaded.file.path = "/compat/libcuda.so.1";

    struct driver_evidence evidence = {
        .files = &(struct driver_files){.loaded = loaded},
        .kernel = &(struct kernel_driver){.version = "550.54.15", .gpu_nodes = 1, .has_uvm_node = true},
        .command = &command,
        .address_space = SIZE_UNLIMITED,
    };
    judge_failed_start(report, evidence, &start);
    return findings_text(report);
}

static void a_script_excuses_only_the_failed_starts_that_it_could_cure(void **state)
{
    (void)state;
    struct driver_file own = {.version = "550.54.15"};
    struct driver_file compat = {.version = "535.54.03", .is_compat = true};
    struct command certain = {0};
    struct command unclear = {.may_set_gpu_variables = true};
    vec_push(&unclear.signs, (struct doubt){.strength = SIGN_STRONG, .reason = "eval"});

    assert_string_equal(start_judged(803, compat, certain), "compat-misapplied");
    assert_string_equal(start_judged(803, compat, unclear), "compat-misapplied?");
    assert_string_equal(start_judged(100, (struct driver_file){0}, certain), "gpus-hidden");
    assert_string_equal(start_judged(803, (struct driver_file){.is_compat = true}, certain),
                        "compat-misapplied");
    assert_string_equal(start_judged(100, own, unclear), "gpus-hidden?");
    assert_string_equal(start_judged(805, own, unclear), "mps-unavailable?");
    assert_string_equal(start_judged(803, own, unclear), "driver-out-of-step");
    assert_string_equal(start_judged(999, own, unclear), "cuda-init-failed");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(readings_mean_what_nvml_says),
    cmocka_unit_test(every_meaning_gives_its_finding),
    cmocka_unit_test(what_nvml_said_before_it_failed_counts),
    cmocka_unit_test(nvlinks_are_compared_only_between_like_gpus),
    cmocka_unit_test(a_dead_port_is_blamed_only_where_it_would_have_served),
    cmocka_unit_test(a_host_that_shows_nothing_meets_no_expectation),
    cmocka_unit_test(a_script_excuses_only_the_failed_starts_that_it_could_cure),
};
REGISTER_TESTS(tests)
