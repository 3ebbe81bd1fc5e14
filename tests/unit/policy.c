#include "unit.h"

#include "rules/outcome.h"
#include "rules/required_rules.h"

#include "request/manifest.h"

/* An empty report under a manifest. */
static struct report *report_under(const char *manifest)
{
    struct spec *spec = arena_new(struct spec);
    struct report *report = arena_new(struct report);
    *spec = spec_defaults();
    report->spec = spec;

    manifest_read_text(spec, report, "test.yaml", manifest, strlen(manifest));
    assert_int_equal(report->findings.count, 0);
    return report;
}

static struct finding *add(struct report *report, enum finding_id id, unsigned circumstances)
{
    struct scope scope = scope_with(check_begin(report, CHECK_LIBRARIES), circumstances);
    scope.workload = "jax";
    return report_add(scope, id, "finding %zu", report->findings.count);
}

static void each_circumstance_excuses_unless_the_manifest_says_otherwise(void **state)
{
    (void)state;
    static const struct {
        unsigned circumstances;
        const char *manifest;
        const char *excuse; /* NULL for an error */
    } cases[] = {
        {0, "", NULL},
        {WORKLOAD_MAY_NOT_LOAD, "cuda: 12", "may never load jax"},
        {BOUND_AT_FIRST_CALL, "", "first call"},
        {DEPENDS_ON_CALL_ORDER, "", "order"},
        {FRAMEWORK_CHECK_IS_OFF, "", "own check off"},
        {FRAMEWORK_RUNS_ON_CPU, "", "on the CPU"},
        {FRAMEWORK_RUNS_ON_CPU, "cuda: 12", NULL},
        {HARMLESS_WITHOUT_A_GPU, "", NULL},
        {HARMLESS_WITHOUT_A_GPU, "gpus: {count: '>=0'}", "no GPU"},
        {HOST_DRIVER_MAY_COME_FIRST, "", "in front"},
        {ONLY_SUSPECTED, "", "do not prove"},
        {ONLY_SUSPECTED | WORKLOAD_MAY_NOT_LOAD | FAILED_IN_REHEARSAL, "", NULL},
        {CONCERNS_ONLY_NCCL, "", "uses NCCL"},
        {CONCERNS_ONLY_NCCL, "gpus: {count: '>=1'}", "uses NCCL"},
        {CONCERNS_ONLY_NCCL, "gpus: {count: 2}", NULL},
        {CONCERNS_ONLY_NCCL, "nccl: 2", NULL},
        {CONCERNS_ONLY_NCCL, "smoke: {nccl: true}", NULL},
        {CONCERNS_ONLY_NCCL | RESULT_IS_WRONG, "", NULL},
        {NCCL_HAS_NO_PEER, "nccl: 2", "one GPU"},
        {FABRIC_IS_UNUSED, "", "fabric"},
        {ANOTHER_GPU_SUFFICES, "", "another GPU"},
        {ANOTHER_GPU_SUFFICES, "gpus: {count: 2}", NULL},
        {GPU_MAY_BE_HIDDEN, "", "CUDA_VISIBLE_DEVICES"},
        {GPU_IS_NEWER_THAN_TABLES, "", "newer"},
        {MAY_BE_COMPILING_PTX, "", "compiling"},
        {UNSEEN_SETTING_MAY_CURE | RESULT_IS_WRONG, "", "may set a variable"},
    };

    array_each (each, cases) {
        struct report *report = report_under(each->manifest);
        struct ruling ruling = policy_ruling(add(report, F_LIBRARY_MISSING, each->circumstances));

        assert_int_equal(ruling.severity, each->excuse ? SEVERITY_WARNING : SEVERITY_ERROR);
        if (each->excuse)
            assert_non_null(strstr(ruling.excuse, each->excuse));
    }
}

static void a_launcher_makes_nccl_matter(void **state)
{
    (void)state;
    struct report *report = report_under("");
    report->command_uses_nccl = true;
    assert_true(policy_is_error(add(report, F_NCCL_TEST_FAILED, CONCERNS_ONLY_NCCL)));
}

static void a_pin_enforces_a_likely_reading_and_never_an_unclear_one(void **state)
{
    (void)state;
    static const struct {
        const char *manifest;
        enum confidence confidence;
        bool is_error;
    } cases[] = {
        {"", CONFIDENCE_CERTAIN, true},           {"", CONFIDENCE_LIKELY, false},
        {"cuda: 12", CONFIDENCE_LIKELY, true},    {"python: python3", CONFIDENCE_LIKELY, true},
        {"workload: a", CONFIDENCE_LIKELY, true}, {"cuda: 12", CONFIDENCE_UNCLEAR, false},
    };

    array_each (each, cases) {
        struct finding *finding = add(report_under(each->manifest), F_LIBRARY_MISSING, 0);
        finding->scope.confidence = each->confidence;
        finding->scope.doubt = "entry.sh:3";
        assert_int_equal(policy_is_error(finding), each->is_error);

        finding_mark(finding, FAILED_IN_REHEARSAL);
        assert_int_equal(policy_is_error(finding), each->is_error);
    }
}

static void what_was_not_checked_is_an_error_only_where_it_was_required(void **state)
{
    (void)state;
    static const struct {
        enum requirement requirement;
        enum check check;
        const char *lenient;
        const char *requiring;
    } cases[] = {
        {REQUIRED_IF_TEST_IS, CHECK_SMOKE_CUDNN, "smoke: true", "smoke: {cudnn: true}"},
        {REQUIRED_IF_TEST_IS, CHECK_SMOKE_IMPORTS, "smoke: true", "smoke: {imports: true}"},
        {REQUIRED_IF_STACK_IS_NAMED, CHECK_LIBRARIES, "gpus: {count: 1}", "cuda: 12"},
        {REQUIRED_IF_DRIVER_IS_NEEDED, CHECK_GPUS, "gpus: {count: '>=0'}", "gpus: {nvlinks: 4}"},
        {REQUIRED_IF_ANYTHING_IS_EXPECTED, CHECK_LIBRARIES, "timeout: 5", "host: {rdma: {ports: 1}}"},
    };

    array_each (each, cases) {
        struct scope lenient = check_begin(report_under(each->lenient), each->check);
        struct scope requiring = check_begin(report_under(each->requiring), each->check);

        assert_false(policy_is_error(check_cannot(lenient, each->requirement, "why")));
        assert_true(policy_is_error(check_cannot(requiring, each->requirement, "why")));
        assert_false(policy_is_error(check_cannot(requiring, REQUIRED_NEVER, "why else")));
        assert_int_equal(check_status(requiring.report, each->check), STATUS_SKIPPED);
    }
}

static void strict_promotes_a_warning_and_drops_its_excuse(void **state)
{
    (void)state;
    struct report *report = report_under("strict: [library-missing]");
    struct finding *promoted = add(report, F_LIBRARY_MISSING, BOUND_AT_FIRST_CALL);

    assert_true(finding_fails(promoted));
    assert_int_equal(finding_evidence(promoted).count, 0);
    assert_false(finding_fails(add(report, F_SHM_SMALL, 0)));
    assert_false(report_is_blocked(report));
    assert_true(report_stops_job(report));

    add(report, F_GPU_COUNT, 0);
    assert_int_equal(report_exit_code(report, NULL), EXIT_GPUS_UNFIT);
    assert_false(finding_fails(add(report_under("{strict: true, ignore: shm-small}"), F_SHM_SMALL, 0)));
}

static void enforce_takes_classes_codes_and_ids(void **state)
{
    (void)state;
    struct report *report = report_under("enforce: [10x, 91, driver-stub]");
    static const enum finding_id enforced[] = {F_GPU_LOST, F_DRIVER_TOO_OLD, F_DRIVER_STUB};
    static const enum finding_id reported[] = {F_LIBRARY_MISSING, F_GPU_COUNT, F_NOT_CHECKED};

    array_each (id, reported)
        assert_false(policy_is_enforced(add(report, *id, 0)));
    assert_false(report_stops_job(report));
    assert_int_equal(report_exit_code(report, NULL), EXIT_LIBRARIES);

    add(report, F_CUDNN_TEST_FAILED, 0);
    assert_true(report_stops_job(report));
    assert_int_equal(report_exit_code(report, NULL), EXIT_CUDNN_FAILED);
    array_each (id, enforced)
        assert_true(policy_is_enforced(add(report, *id, 0)));
}

static void nodes_stop_when_the_guilty_one_does(void **state)
{
    (void)state;
    struct report *lenient = report_under("{enforce: [], ignore: node-absent}");
    add(lenient, F_NODE_ABSENT, OTHER_NODE_STOPS);
    assert_true(report_stops_job(lenient));

    struct report *report = report_under("");
    add(report, F_NODE_ABSENT, OTHER_NODE_STARTS);
    assert_false(report_stops_job(report));
}

static void a_nodes_own_fault_beats_what_it_says_of_others(void **state)
{
    (void)state;
    struct report *report = report_under("");
    add(report, F_NODE_ABSENT, 0);
    add(report, F_NOT_CHECKED, REQUIRED_TEST_DID_NOT_PASS);
    assert_int_equal(report_exit_code(report, NULL), EXIT_NODE_ABSENT);

    add(report, F_CUDA_TEST_FAILED, 0);
    assert_int_equal(report_exit_code(report, NULL), EXIT_CUDA_FAILED);
}

static int exit_code_after_insisting(struct report *report)
{
    insist_on_rehearsal(report);
    insist_on_host_checks(report);
    return report_stops_job(report) ? report_exit_code(report, NULL) : EXIT_PASSED;
}

static void required_means_passed(void **state)
{
    (void)state;
    static const char *const manifests[] = {
        "{smoke: {nccl: true}, ignore: [not-checked]}",
        "smoke: {imports: true}",
        "gpus: {memory: 80GB}",
        "driver: 550",
        "{smoke: true, gpus: {count: '>=0'}}",
        "{smoke: true, enforce: 110}",
    };
    array_each (manifest, manifests)
        assert_int_equal(exit_code_after_insisting(report_under(*manifest)), EXIT_NOT_CHECKED);
    assert_int_equal(exit_code_after_insisting(report_under("gpus: {count: '>=0', memory: 80GB}")), 0);

    struct report *report = report_under("smoke: {cuda: true, nccl: true}");
    (void)check_begin(report, CHECK_GPUS);
    check_pass(check_begin(report, CHECK_SMOKE_CUDA));
    report_add(check_begin(report, CHECK_SMOKE_NCCL), F_NCCL_SHARED_NODE, "shared");
    assert_int_equal(exit_code_after_insisting(report), 0);
}

static void an_error_explains_the_tests_that_it_kept_from_running(void **state)
{
    (void)state;
    static const char *const manifests[] = {"smoke: true", "{smoke: true, enforce: 10x}"};

    array_each (manifest, manifests) {
        struct report *report = report_under(*manifest);
        add(report, F_DRIVER_MISSING, 0);
        (void)exit_code_after_insisting(report);
        assert_int_equal(report->findings.count, 1);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(each_circumstance_excuses_unless_the_manifest_says_otherwise),
    cmocka_unit_test(a_launcher_makes_nccl_matter),
    cmocka_unit_test(a_pin_enforces_a_likely_reading_and_never_an_unclear_one),
    cmocka_unit_test(what_was_not_checked_is_an_error_only_where_it_was_required),
    cmocka_unit_test(strict_promotes_a_warning_and_drops_its_excuse),
    cmocka_unit_test(enforce_takes_classes_codes_and_ids),
    cmocka_unit_test(nodes_stop_when_the_guilty_one_does),
    cmocka_unit_test(a_nodes_own_fault_beats_what_it_says_of_others),
    cmocka_unit_test(required_means_passed),
    cmocka_unit_test(an_error_explains_the_tests_that_it_kept_from_running),
};
REGISTER_TESTS(tests)
