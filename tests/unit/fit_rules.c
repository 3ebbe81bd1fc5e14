#include "unit.h"

#include "base/path.h"
#include "request/manifest.h"
#include "rules/fit/device_code_rules.h"
#include "rules/fit/driver_rules.h"
#include "rules/fit/target_rules.h"
#include "rules/policy.h"

static const struct command plain_command = {0};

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

/* The ids in order, with a ? after each that is no error. */
static const char *verdict(const struct report *report)
{
    string_vec ids = {0};

    vec_each (finding, &report->findings) {
        const char *id = catalogue[(*finding)->id].id;
        if (!policy_is_error(*finding))
            id = text_format("%s?", id);
        vec_push(&ids, id);
    }
    return text_join(&ids, " ");
}

static void assert_says(const struct report *report, const char *words)
{
    const struct finding *first = report->findings.items[0];
    const char *text =
        text_format("%s\n%s\n%s", first->summary, text_join(&first->evidence, "\n"), text_or(first->fix, ""));

    if (!strstr(text, words))
        fail_msg("`%s` is not in: %s", words, text);
}

/* ARCHITECTURES are words such as 80, 90a, or 90:8.4 for PTX of that ISA. */
static void add_containers(struct device_code *code, size_t count, const char *architectures)
{
    string_vec words = text_words(architectures, " ");
    struct code_group group = {.containers = count};

    vec_each (word, &words) {
        struct architecture architecture = {
            .capability = (int)version_of(*word).part[0],
            .suffix = text_until(*word + strspn(*word, "0123456789"), ":")[0],
            .is_ptx = strchr(*word, ':') != NULL,
            .ptx_isa = version_of(text_after(*word, ":")),
        };
        vec_push(&group.architectures, architecture);
        vec_push(&code->architectures, architecture);
    }
    vec_push(&code->groups, group);
    code->containers += count;
}

static struct device_code *code_for(const char *architectures)
{
    struct device_code *code = arena_new(struct device_code);
    add_containers(code, 10, architectures);
    return code;
}

static struct workload *add_workload(struct stack *stack, const char *name, const char *cuda)
{
    struct workload *workload = arena_new(struct workload);

    *workload = (struct workload){
        .name = name, .path = path_join("/app", name), .is_in_stack = true, .build.cuda = version_of(cuda)};
    vec_push(&stack->workloads, workload);
    return workload;
}

/* The pointer holds until the next library is added. */
static struct library *add_library(struct workload *workload, const char *name,
                                   const struct device_code *code)
{
    struct library library = {
        .name = name,
        .soname = name,
        .path = path_join("/app", name),
        .found_by = "RPATH",
        .kind = nvidia_library_named(name),
        .code = code,
        .code_is_judged = code != NULL,
    };

    vec_push(&workload->libraries, library);
    return &workload->libraries.items[workload->libraries.count - 1];
}

static struct report *on_target(const struct stack *stack, const char *manifest)
{
    struct report *report = report_under(manifest);

    vec_each (target, &report->spec->targets)
        (void)judge_target(report, stack, &plain_command, &(compiler_vec){0}, target);
    return report;
}

static struct report *on_host(const struct stack *stack, const char *driver, const char *gpu)
{
    return on_target(stack, text_format("targets: [{driver: %s, gpu: %s}]", driver, gpu));
}

static void suffixes_narrow_what_code_runs_on(void **state)
{
    (void)state;
    static const struct {
        const char *code;
        int capability;
        enum coverage coverage;
    } cases[] = {
        {"90a", 90, CODE_NATIVE},
        {"100a", 103, CODE_NONE},
        {"100f", 103, CODE_NATIVE},
        {"100f:8.8", 103, CODE_PTX_ONLY},
        {"100f:8.8", 120, CODE_NONE},
        {"80:9.9 75:7.0", 90, CODE_PTX_ONLY},
        {"75:7.0 80:9.9", 90, CODE_PTX_ONLY},
    };

    array_each (each, cases)
        assert_int_equal(
            code_coverage(code_for(each->code),
                          (struct platform){.capability = each->capability, .driver_cuda = VERSION(13, 0)}),
            each->coverage);

    struct device_code *mostly_ptx = code_for("80:7.0");
    add_containers(mostly_ptx, 1, "90");
    assert_int_equal(
        code_coverage(mostly_ptx, (struct platform){.capability = 90, .driver_cuda = VERSION(13, 0)}),
        CODE_PTX_ONLY);
}

static void a_jetson_runs_other_code_only_from_cuda_13_2(void **state)
{
    (void)state;
    static const struct {
        const char *code;
        const char *toolkit;
        const char *driver;
        int capability;
        enum coverage coverage;
    } cases[] = {
        {"80 86", "12.6", "", 87, CODE_NONE},     {"80 86", "13.2", "", 87, CODE_NATIVE},
        {"80 86", "13.2", "13.0", 87, CODE_NONE}, {"80 86:7.0", "12.6", "", 87, CODE_PTX_ONLY},
        {"87", "12.6", "", 87, CODE_NATIVE},      {"87", "13.2", "", 89, CODE_NONE},
        {"86", "12.6", "", 89, CODE_NATIVE},      {"70", "11.4", "", 72, CODE_NONE},
        {"101", "12.8", "", 110, CODE_NATIVE},    {"110a", "13.0", "", 101, CODE_NATIVE},
        {"100", "13.2", "", 101, CODE_NONE},      {"101", "12.8", "", 103, CODE_NONE},
    };

    array_each (each, cases) {
        struct stack stack = {0};
        (void)add_library(add_workload(&stack, "train", each->toolkit), "train", code_for(each->code));
        assert_int_equal(stack_coverage(&stack, each->capability, version_of(each->driver)), each->coverage);
    }
}

static void a_gpu_that_is_too_old_is_one_finding(void **state)
{
    (void)state;
    struct stack stack = {0};
    struct workload *job = add_workload(&stack, "train", "12.4");
    (void)add_library(job, "train", code_for("80 90"));
    (void)add_library(job, "cudnn", code_for("80"));
    (void)add_library(job, "cublas", code_for("60:7.0"));
    (void)add_library(job, "nccl", code_for("80"));

    struct report *report = on_host(&stack, "550.54.15", "V100");
    assert_string_equal(verdict(report), "no-device-code");
    assert_says(report, "machine code: 80 90; PTX: none");
    assert_says(report, "the same holds for cuDNN");
    assert_false(stack_runs_on(&stack, 70, VERSION(12, 4)));

    job->libraries.items[2].code = code_for("60:8.8");
    assert_string_equal(verdict(on_host(&stack, "550.54.15", "V100")), "no-device-code ptx-too-new");
}

static void ptx_needs_a_driver_that_can_compile_it(void **state)
{
    (void)state;
    struct stack stack = {0};
    struct library *library =
        add_library(add_workload(&stack, "train", "12.4"), "train", code_for("70 80:8.4 75:7.0"));
    assert_string_equal(verdict(on_host(&stack, "535.54.03", "H100")), "ptx-only?");

    library->code = code_for("70 80:8.4");
    struct report *report = on_host(&stack, "535.54.03", "H100");
    assert_string_equal(verdict(report), "ptx-too-new");
    assert_says(report, "upgrade the driver to 550.54.14");

    library->code = code_for("80:12.0");
    assert_says(on_host(&stack, "535.54.03", "H100"), "from CUDA 16.0");
}

static void code_that_the_job_may_not_run_only_warns(void **state)
{
    (void)state;
    struct stack stack = {0};
    struct workload *job = add_workload(&stack, "job", "12.4");
    (void)add_library(job, "libhopper.so", code_for("90a"));
    (void)add_library(job, "libampere.so", code_for("80"));
    assert_string_equal(verdict(on_host(&stack, "550.54.15", "A100")), "device-code-patchy?");

    job->libraries.count = 1;
    assert_string_equal(verdict(on_host(&stack, "550.54.15", "A100")), "no-device-code");
    doubt_add(&job->kernel_doubts, DOUBT_OF_USE, NULL, "it may not run them");
    assert_string_equal(verdict(on_host(&stack, "550.54.15", "A100")), "no-device-code?");
    job->kernel_doubts.count = 0;

    struct report *report = report_under("");
    struct gpu_to_judge one_of_two = {.index = 1, .capability = 80, .is_dispensable = true};
    judge_device_code(check_begin(report, CHECK_DEVICE_CODE), &stack, one_of_two);
    assert_string_equal(verdict(report), "no-device-code?");
    assert_string_equal(verdict(on_target(&stack, "targets: [{gpu: '14.0'}]")), "no-device-code?");

    workload_leave_out(job, "it may not load");
    assert_string_equal(verdict(on_target(&stack, "targets: [{gpu: A100}]")), "no-device-code?");
}

static void nccl_counts_only_where_the_job_uses_it(void **state)
{
    (void)state;
    struct stack stack = {0};
    struct workload *job = add_workload(&stack, "train", "11.8");
    add_library(job, "nccl", code_for("80"))->version.built_with_cuda = VERSION(12, 4);

    assert_string_equal(verdict(on_target(&stack, "targets: [{gpu: B200}]")), "no-device-code?");
    assert_string_equal(verdict(on_target(&stack, "nccl: 2\ntargets: [{gpu: B200}]")), "no-device-code");
    assert_string_equal(verdict(on_target(&stack, "targets: [{driver: 520.61.05}]")), "driver-too-old?");

    struct report *report = report_under("nccl: 2");
    struct gpu_to_judge alone = {.capability = 90, .has_no_peer = true};
    judge_device_code(check_begin(report, CHECK_DEVICE_CODE), &stack, alone);
    assert_string_equal(verdict(report), "no-device-code?");
}

static void an_old_cudnn_and_unreadable_code_are_said(void **state)
{
    (void)state;
    struct stack stack = {0};
    struct device_code *code = code_for("90");
    add_library(add_workload(&stack, "train", "12.4"), "cudnn", code)->version.built_with_cuda =
        VERSION(11, 7);

    struct report *report = on_host(&stack, "550.54.15", "H100");
    assert_string_equal(verdict(report), "stack-older-than-gpu?");
    assert_says(report, "was built with CUDA 11.7");

    code->is_damaged = true;
    assert_string_equal(verdict(on_host(&stack, "550.54.15", "A100")), "not-checked?");
}

static void a_driver_that_is_too_old_is_one_finding(void **state)
{
    (void)state;
    struct stack stack = {0};
    struct workload *first = add_workload(&stack, "torch", "13.0");
    add_library(first, "cuda", NULL)->version.number = VERSION(13, 0);
    (void)add_workload(&stack, "jax", "13.1");

    struct report *report = on_host(&stack, "550.54.15", "H100");
    assert_string_equal(verdict(report), "driver-too-old");
    assert_says(report, "jax needs CUDA 13.1 too");
    assert_says(report, "upgrade the host's driver to 580.65.06");

    workload_leave_out(first, "it may not load");
    assert_string_equal(verdict(on_host(&stack, "550.54.15", "H100")), "driver-too-old? driver-too-old");

    stack.workloads.count = 0;
    (void)add_workload(&stack, "future", "19.0");
    assert_says(on_host(&stack, "550.54.15", "H100"), "API 19.0");
}

static struct driver_file compat_575(void)
{
    struct driver_file compat = {
        .kind = DRIVER_REAL,
        .file = {.path = "/compat/libcuda.so.1", .route = ROUTE_LIBRARY_PATH},
        .version = "575.57.08",
        .is_compat = true,
    };

    vec_push(&compat.compat_branches, 470);
    vec_push(&compat.compat_branches, 535);
    return compat;
}

static void a_compat_driver_serves_only_the_hosts_that_it_lists(void **state)
{
    (void)state;
    struct stack stack = {.driver.loaded = compat_575()};
    (void)add_workload(&stack, "train", "12.9");

    assert_string_equal(verdict(on_host(&stack, "470.57.02", "A100")), "");
    assert_string_equal(verdict(on_host(&stack, "575.57.08", "RTX 4090")), "");
    assert_says(on_host(&stack, "580.65.06", "A100"), "older than the host's");
    assert_says(on_host(&stack, "550.54.15", "A100"), "remove /compat from LD_LIBRARY_PATH");
    assert_says(on_host(&stack, "535.54.03", "RTX 4090"), "GeForce");
    assert_null(compat_objection(&stack.driver.loaded, NULL, NULL));

    stack.driver.loaded.compat_cuda = VERSION(11, 8);
    assert_says(on_host(&stack, "470.57.02", "A100"), "the compat driver's host");

    stack.driver.host_directory_is_first = true;
    assert_string_equal(verdict(on_host(&stack, "580.65.06", "A100")), "compat-misapplied?");
    stack.driver.loaded.is_compat = false;
    assert_string_equal(verdict(on_host(&stack, "580.65.06", "A100")), "");
    stack.driver.host_directory_is_first = false;
    stack.driver.loaded.file.route = ROUTE_RPATH;
    assert_string_equal(verdict(on_host(&stack, "580.65.06", "A100")), "driver-out-of-step");
}

static void an_unused_compat_driver_is_offered(void **state)
{
    (void)state;
    struct stack stack = {0};
    (void)add_workload(&stack, "train", "12.9");
    vec_push(&stack.driver.unused_compat, compat_575());

    assert_string_equal(verdict(on_host(&stack, "535.54.03", "A100")), "");
    assert_says(on_host(&stack, "470.57.02", "A100"), "switches on its compat directory");
    assert_says(on_host(&stack, "470.57.02", "RTX 3090"), "on a data-centre GPU, /compat would serve");

    stack.workloads.items[0]->build.cuda = VERSION(13, 0);
    assert_string_equal(verdict(on_host(&stack, "470.57.02", "A100")), "driver-too-old");
}

static void a_stub_is_the_images_fault_unless_the_node_exposes_it(void **state)
{
    (void)state;
    static const struct {
        enum driver_file_kind loaded;
        enum driver_file_kind shadowed;
        bool host_directory_is_first;
        const char *in_image;
        const char *on_host;
    } cases[] = {
        {DRIVER_ABSENT, DRIVER_ABSENT, false, "", ""},
        {DRIVER_REAL, DRIVER_ABSENT, false, "", ""},
        {DRIVER_STUB, DRIVER_ABSENT, false, "driver-stub", "driver-stub"},
        {DRIVER_STUB, DRIVER_ABSENT, true, "driver-stub?", ""},
        {DRIVER_STUB, DRIVER_REAL, true, "driver-stub?", "driver-stub"},
        {DRIVER_INVALID, DRIVER_ABSENT, false, "driver-stub", ""},
        {DRIVER_INVALID, DRIVER_REAL, false, "driver-stub", "driver-stub"},
    };

    array_each (each, cases) {
        struct stack stack = {.driver = {
                                  .loaded = {.kind = each->loaded, .file.path = "/stubs/libcuda.so"},
                                  .shadowed = {.kind = each->shadowed, .file.path = "/usr/lib/libcuda.so.1"},
                                  .host_directory_is_first = each->host_directory_is_first,
                              }};
        struct report *in_image = report_under("");
        struct report *on_a_host = report_under("");

        judge_driver_file_in_image(in_image, &stack, &plain_command);
        judge_driver_file_on_host(on_a_host, &stack, &plain_command);
        assert_string_equal(verdict(in_image), each->in_image);
        assert_string_equal(verdict(on_a_host), each->on_host);
        if (each->shadowed == DRIVER_REAL)
            assert_says(on_a_host, "it shadows");
        assert_int_equal(driver_is_unmounted(&stack.driver), each->loaded != DRIVER_REAL && !*each->on_host);
    }
}

static void only_a_needed_file_must_find_the_drivers_other_libraries(void **state)
{
    (void)state;
    struct stack stack = {0};
    struct workload *job = add_workload(&stack, "train", "12.4");
    struct object objects[] = {
        {.name = "liboptional.so", .is_optional = true},
        {.name = "libtried.so", .was_only_tried = true},
        {.name = "libnvidia-encode.so.1"},
        {.name = "libvideo.so", .file.path = "/app/libvideo.so"},
    };

    array_each (object, objects) {
        struct report *report = report_under("");
        judge_driver_libraries(report, &stack);
        assert_string_equal(verdict(report), "");

        vec_push(&object->awaited, "libnvcuvid.so.1");
        vec_push(&job->objects, object);
    }

    struct report *report = report_under("");
    judge_driver_libraries(report, &stack);
    assert_says(report, "/app/libvideo.so needs the driver's libnvcuvid.so.1");
}

static void a_target_is_held_against_the_manifest_and_the_images_variables(void **state)
{
    (void)state;
    struct stack stack = {0};
    (void)add_library(add_workload(&stack, "train", "12.4"), "train", code_for("70"));

    assert_string_equal(verdict(on_target(&stack, "driver: '>=550'\ntargets: [{driver: 550.54.15}]")), "");
    assert_string_equal(verdict(on_target(&stack, "driver: '>=560'\ntargets: [{driver: 550.54.15}]")),
                        "driver-version-mismatch");
    assert_says(on_target(&stack, "gpus: {compute_capability: '>=8.0'}\ntargets: [{gpu: V100}]"), "8.0");
    assert_says(on_host(&stack, "590.44.01", "V100"), "the last driver for Volta");
    assert_string_equal(verdict(on_host(&stack, "990.1", "V100")), "driver-dropped-gpu");

    struct report *report = report_under("driver: 550\ntargets: [{driver: 550.54.15, gpu: V100}]");
    struct command command = {.environment.entries =
                                  text_words("NVIDIA_REQUIRE_A=cuda>=12 NVIDIA_REQUIRE_B=arch>=8.0", " ")};
    (void)judge_target(report, &stack, &command, &(compiler_vec){0}, report->spec->targets.items);
    judge_driver_version(check_begin(report, CHECK_DRIVER), report->spec, NULL);
    assert_string_equal(verdict(report), "driver-requirement-unmet? not-checked");
}

static void no_target_passes_unjudged(void **state)
{
    (void)state;
    struct stack stack = {0};
    struct workload *job = add_workload(&stack, "train", NULL);
    assert_string_equal(verdict(on_target(&stack, "targets: [{driver: 550.54.15}]")), "not-checked");
    assert_string_equal(verdict(on_target(&stack, "targets: [{gpu: H100}]")), "not-checked");

    struct target listed = {
        .name = "pool", .gpu = "H100", .model.capability = 90, .nodes = text_words("a b", " ")};
    struct report *report = report_under("");
    job->build.cuda = VERSION(12, 4);
    (void)judge_target(report, &stack, &plain_command, &(compiler_vec){0}, &listed);
    assert_string_equal(verdict(report), "not-checked? not-checked?");

    listed = (struct target){
        .name = "new", .driver = "550.54.15", .why_gpu_is_unknown = "a new model", .nodes = listed.nodes};
    report = report_under("");
    (void)judge_target(report, &stack, &plain_command, &(compiler_vec){0}, &listed);
    assert_says(report, "a new model");

    report = report_under("");
    (void)target_not_judged(report, &listed);
    (void)target_not_judged(report, &(struct target){.name = "other"});
    assert_string_equal(verdict(report), "not-checked not-checked");

    report = report_under("");
    (void)report_add(check_begin(report, CHECK_LIBRARIES), F_LIBRARY_MISSING, "the cause");
    (void)target_not_judged(report, &listed);
    assert_string_equal(verdict(report), "library-missing");
}

static void what_only_a_host_can_answer_is_named(void **state)
{
    (void)state;
    static const struct {
        const char *manifest;
        const char *keys;
    } cases[] = {
        {"driver: 550\ngpus: {compute_capability: '9.0'}", "driver gpus.compute_capability"},
        {"driver: 550\ngpus: {compute_capability: '9.0'}\ntargets: [{driver: 550.1, gpu: H100}]", ""},
        {"driver: 550\ntargets: [{gpu: H100}, {driver: 550.1}]", "driver"},
        {"gpus: {free_memory: 1GB}\nhost: {rdma: {ports: 1}}", "host.rdma gpus.free_memory"},
        {"gpus: {free_memory: 90%}\nsmoke: {cudnn: true}", "gpus.free_memory smoke.cudnn"},
    };

    array_each (each, cases) {
        struct report *report = report_under(each->manifest);
        skip_unanswered_expectations(report, report->spec);

        string_vec keys = {0};
        array_each (check, report->checks)
            if (check->was_skipped)
                vec_push(&keys, text_until(check->reason, " "));
        assert_string_equal(text_join(&keys, " "), each->keys);
    }
}

static void the_envelope_lists_the_gpus_that_the_code_serves(void **state)
{
    (void)state;
    struct stack stack = {0};
    struct workload *job = add_workload(&stack, "train", "12");
    struct envelope envelope = stack_envelope(&stack);
    assert_string_equal(envelope.lowest_driver, "525.60.13");
    assert_true(!envelope.full_support_driver && !envelope.has_device_code);

    job->build.cuda = VERSION(12, 4);
    (void)add_library(job, "train", code_for("90 90:8.4"));
    envelope = stack_envelope(&stack);
    assert_string_equal(envelope.full_support_driver, "550.54.14");
    assert_int_equal(envelope.native.count, 1);
    assert_int_equal(envelope.native.items[0], 90);
    assert_int_equal(envelope.through_ptx.items[0], 100);
}

static const char *fix_for_nvrtc(const char *version)
{
    enum { HOPPER = 90 };
    struct spec spec = spec_defaults();
    struct report report = {.spec = &spec};
    struct compiler nvrtc = {
        .name = "NVRTC", .path = "/lib/libnvrtc.so", .wheel = "nvrtc", .version = version_of(version)};
    compiler_vec compilers = {0};

    vec_push(&compilers, nvrtc);
    judge_compilers(check_begin(&report, CHECK_DEVICE_CODE), &(struct stack){0}, &compilers,
                    (struct gpu_to_judge){.index = NO_GPU, .capability = HOPPER});
    assert_int_equal(report.findings.count, 1);
    return report.findings.items[0]->fix;
}

static void a_newer_nvrtc_is_offered_only_within_its_major(void **state)
{
    (void)state;
    assert_non_null(strstr(fix_for_nvrtc("11.7"), "pip install 'nvrtc-cu11>=11.8'"));
    assert_string_equal(fix_for_nvrtc("10.2"), "move to a stack built with CUDA 11.8");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(suffixes_narrow_what_code_runs_on),
    cmocka_unit_test(a_jetson_runs_other_code_only_from_cuda_13_2),
    cmocka_unit_test(a_gpu_that_is_too_old_is_one_finding),
    cmocka_unit_test(ptx_needs_a_driver_that_can_compile_it),
    cmocka_unit_test(code_that_the_job_may_not_run_only_warns),
    cmocka_unit_test(nccl_counts_only_where_the_job_uses_it),
    cmocka_unit_test(an_old_cudnn_and_unreadable_code_are_said),
    cmocka_unit_test(a_driver_that_is_too_old_is_one_finding),
    cmocka_unit_test(a_compat_driver_serves_only_the_hosts_that_it_lists),
    cmocka_unit_test(an_unused_compat_driver_is_offered),
    cmocka_unit_test(a_stub_is_the_images_fault_unless_the_node_exposes_it),
    cmocka_unit_test(only_a_needed_file_must_find_the_drivers_other_libraries),
    cmocka_unit_test(a_target_is_held_against_the_manifest_and_the_images_variables),
    cmocka_unit_test(no_target_passes_unjudged),
    cmocka_unit_test(what_only_a_host_can_answer_is_named),
    cmocka_unit_test(the_envelope_lists_the_gpus_that_the_code_serves),
    cmocka_unit_test(a_newer_nvrtc_is_offered_only_within_its_major),
};
REGISTER_TESTS(tests)
