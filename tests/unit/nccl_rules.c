#include "unit.h"

#include "base/quantity.h"
#include "rules/node/nccl_rules.h"
#include "rules/outcome.h"

#include <signal.h>

static const struct gpu a_gpu = {.name = "GPU", .uuid = "a0"};
static const struct host roomy_host = {.shm_size = GIB, .shm_free = GIB};
static const struct environment no_variables;

static struct scope scope_under(struct spec spec)
{
    struct report *report = arena_new(struct report);
    report->spec = arena_copy(&spec, sizeof spec);
    return check_begin(report, CHECK_SMOKE_NCCL);
}

/* Two local ranks of RANK_COUNT, whose one step ended as STEP did, after it printed LOG. */
static struct nccl_run run_of(int rank_count, struct step step, const char *log)
{
    struct nccl_run run = {.rank_count = rank_count, .local_count = 2, .failed_gpu = &a_gpu};
    struct step *kept = arena_copy(&step, sizeof step);

    string_vec lines = text_words(log, "\n");
    vec_each (line, &lines)
        step_take_line(kept, *line);

    vec_push(&run.steps, kept);
    if (!step_succeeded(kept))
        run.failure = kept;
    return run;
}

static const char *cause_of(struct step step, const char *log, struct host host)
{
    struct nccl_run run = run_of(2, step, log);
    return catalogue[judge_nccl_failure(scope_under(spec_defaults()), &run, &host)->id].id;
}

/* The lines are those of NCCL's source, with their blanks filled in. */
static void a_logged_cause_decides_the_finding(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"Error while creating shared memory segment /dev/shm/nccl-a (size 9637888)", "nccl-shm-full"},
        {"Error while attaching to shared memory segment x (size 1), error: No space left on device (28)",
         "nccl-shm-full"},
        {"Error: failed to extend /dev/shm/nccl-a to 9637892 bytes, error: No space left on device (28)",
         "nccl-shm-full"},
        {"Call to posix_fallocate failed : No space left on device", "nccl-shm-full"},
        {"Error while creating shared memory segment x (size 1), error: Too many open files (24)",
         "nccl-setup"},
        {"Bootstrap : no socket interface found", "nccl-no-interface"},
        {"NET/Socket : no interface found", "nccl-no-interface"},
        {"NET/Socket : No usable listening interface found", "nccl-no-interface"},
        {"Error: network IB not found.", "nccl-no-network"},
        {"Failed to initialize any NET plugin", "nccl-no-network"},
        {"Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory", "nccl-memlock"},
        {"Call to ibv_create_cq failed with error Cannot allocate memory", "nccl-memlock"},
        {"Failed to open libnvidia-ml.so.1", "nccl-no-nvml"},
        {"nvmlInit_v2() failed: Driver/library version mismatch", "nccl-no-nvml"},
        {"Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'", "driver-too-old"},
        {"Cuda failure 'no kernel image is available for execution on the device'", "no-device-code"},
        {"Cuda failure 2 'out of memory'", "gpu-memory-short"},
        {"Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 1b000", "nccl-duplicate-gpu"},
        {"Multiple Ranks are using the same GPU/Partition.", "nccl-duplicate-gpu"},
        {"Mismatched NCCL version detected : rank 1 version 22809 rank 0 version 22705",
         "nccl-versions-differ"},
        {"No algorithm/protocol available for function AllGather with datatype ncclInt8.", "nccl-setup"},
        {"Unrecognized element token \"Rong\" when parsing \"Rong\"", "nccl-setup"},
        {"XML Parse : Unexpected EOF", "nccl-setup"},
        {"XML Topology has wrong version 2, 1 needed", "nccl-setup"},
        {"Could not find real path of /sys/class/pci_bus/0000:1b/../../0000:1b:00.0", "nccl-setup"},
        {"MNNVL (cliqueSize 8) is available but not working on this system. Check the IMEX configuration",
         "nccl-setup"},
        {"Call to pthread_create failed: Resource temporarily unavailable", "nccl-setup"},
        {"Failed to malloc 4096 bytes", "nccl-setup"},
        {"Call to ibv_reg_mr failed with error Bad address", "nccl-test-failed"},
        {"socketStartConnect: Connect to 10.0.0.2<4000> failed : Connection refused", "nccl-test-failed"},
    };
    const struct step failed = {.outcome = OUTCOME_CALL_FAILED, .status = 2};
    const struct step wrong = {.outcome = OUTCOME_WRONG_RESULT, .detail = ""};

    array_each (each, cases) {
        const char *line = text_format("host:1:1 [0] init.cc:1 NCCL WARN %s", (*each)[0]);
        assert_string_equal(cause_of(failed, line, roomy_host), (*each)[1]);
        assert_string_equal(cause_of(wrong, line, roomy_host), "nccl-test-failed");
    }
    assert_string_equal(cause_of(failed, "NCCL INFO Failed to malloc 1 bytes", roomy_host),
                        "nccl-test-failed");
}

static void sigbus_blames_shm_only_where_that_is_nearly_full(void **state)
{
    (void)state;
    const struct host cramped_host = {.shm_size = 64 * MIB, .shm_free = MIB};
    struct step crash = {.outcome = OUTCOME_CRASHED, .status = SIGBUS, .detail = "died"};

    assert_string_equal(cause_of(crash, "", cramped_host), "nccl-shm-full");
    assert_string_equal(cause_of(crash, "", roomy_host), "nccl-test-failed");
    crash.status = SIGSEGV;
    assert_string_equal(cause_of(crash, "", cramped_host), "nccl-test-failed");
    assert_string_equal(cause_of((struct step){.outcome = OUTCOME_NOT_RUN}, "", roomy_host), "not-checked");
}

static void bus_bandwidth_is_that_of_nccl_tests(void **state)
{
    (void)state;
    static const struct {
        int ranks;
        uint64_t bandwidth;
    } cases[] = {{2, 1000}, {4, 1500}, {8, 1750}};

    struct step step = {.outcome = OUTCOME_SUCCEEDED};
    vec_push(&step.facts, (struct fact){.name = "bytes", .value = 2000});
    vec_push(&step.facts, (struct fact){.name = "nanoseconds", .value = 2000000000});

    array_each (each, cases) {
        struct nccl_run run = run_of(each->ranks, step, "");
        struct scope scope = scope_under(spec_defaults());
        judge_nccl_pass(scope, &run, &roomy_host, &no_variables);
        assert_float_equal(scope.report->measurements.items[0].value, each->bandwidth, 0.001);

        struct spec spec = {.bus_bandwidth = {.is_set = true, .bytes = each->bandwidth - 1}};
        assert_null(judge_nccl_bandwidth(scope_under(spec), &run));
        spec.bus_bandwidth.bytes = each->bandwidth + 1;
        assert_non_null(judge_nccl_bandwidth(scope_under(spec), &run));
    }
}

static void only_a_slow_route_that_could_be_avoided_is_a_warning(void **state)
{
    (void)state;
    static const struct {
        const char *route;
        const char *rdma_devices;
        const char *warning;
    } cases[] = {
        {"0[0] -> 1[1] via P2P/CUMEM/read", "mlx5_0", NULL},
        {"0[0] -> 1[1] [send] via NET/Socket/0", "", "between the GPUs of this node"},
        {"1[1] -> 2[0] [send] via NET/Socket/0", "", NULL},
        {"3[1] -> 0[0] [receive] via NET/Socket/0", "mlx5_0", "RDMA devices mlx5_0"},
        {"1[1] -> 2[0] [send] via NET/IB/0/GDRDMA", "mlx5_0", NULL},
        {"1[1] -> 2[0] [send] via NET/AWS Libfabric/0", "", "NET/AWS Libfabric without GPUDirect"},
    };

    array_each (each, cases) {
        const char *line = text_format("host:1:1 [0] NCCL INFO Channel 00/0 : %s", each->route);
        struct nccl_run run = run_of(4, (struct step){.outcome = OUTCOME_SUCCEEDED}, line);
        struct host host = {.rdma_devices = text_words(each->rdma_devices, " ")};
        struct scope scope = scope_under(spec_defaults());
        judge_nccl_pass(scope, &run, &host, &no_variables);

        assert_false(report_has_error(scope.report));
        assert_int_equal(scope.report->findings.count, each->warning != NULL);
        if (each->warning)
            assert_non_null(strstr(scope.report->findings.items[0]->summary, each->warning));
    }
}

static void the_stall_limit_grows_with_the_timeout_unless_it_is_set(void **state)
{
    (void)state;
    assert_float_equal(nccl_stall_limit(&(struct spec){.timeout = 10}), 15, 0);
    assert_float_equal(nccl_stall_limit(&(struct spec){.timeout = 800}), 100, 0);
    assert_float_equal(nccl_stall_limit(&(struct spec){.timeout = 800, .stall_timeout = 2}), 2, 0);
}

static void no_pair_is_blamed_where_all_fail(void **state)
{
    (void)state;
    const struct step stall = {.outcome = OUTCOME_STALLED};
    struct nccl_diagnosis diagnosis = {.was_cut_short = true};
    vec_push(&diagnosis.pairs, (struct pair_result){.first = 0, .second = 1, .failure = &stall});

    struct scope scope = scope_under(spec_defaults());
    struct finding *first = report_add(scope, F_NCCL_TEST_FAILED, "it hung");
    judge_nccl_diagnosis(&diagnosis, first);
    assert_int_equal(scope.report->findings.count, 1);
    assert_true(strings_contain(&first->evidence, "the deadline cut the diagnosis short"));

    vec_push(&diagnosis.pairs, (struct pair_result){.first = 2, .second = 3});
    judge_nccl_diagnosis(&diagnosis, first);
    assert_int_equal(scope.report->findings.items[1]->id, F_NCCL_BAD_PAIR);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_logged_cause_decides_the_finding),
    cmocka_unit_test(sigbus_blames_shm_only_where_that_is_nearly_full),
    cmocka_unit_test(bus_bandwidth_is_that_of_nccl_tests),
    cmocka_unit_test(only_a_slow_route_that_could_be_avoided_is_a_warning),
    cmocka_unit_test(the_stall_limit_grows_with_the_timeout_unless_it_is_set),
    cmocka_unit_test(no_pair_is_blamed_where_all_fail),
};
REGISTER_TESTS(tests)
