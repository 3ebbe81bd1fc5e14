#include "gate/stages.h"

#include "base/clock.h"
#include "base/mapping.h"
#include "rules/fit/driver_rules.h"
#include "rules/node/node_rules.h"

/* The libraries that the manifest speaks of, which are looked for even if nothing links them. */
static string_vec expected_libraries(const struct spec *spec)
{
    string_vec names = {0};
    vec_each (pin, &spec->pins)
        vec_push(&names, pin->library);

    if (spec->smoke[TEST_CUBLAS] == SMOKE_REQUIRED || spec->matmul_flops.is_set)
        strings_add_once(&names, "cublas");
    return names;
}

struct stack collect_command_stack(const struct gate *gate, const struct command *command)
{
    const struct spec *spec = gate->request.spec;
    const struct pin *cuda = spec_pin(spec, "cuda");
    struct stack_request request = {
        .image = command->image,
        .command = command,
        .python = spec->python,
        .workloads = spec->workloads,
        .libraries = expected_libraries(spec),
        .pins_packages = spec->packages.count > 0,
        .is_rehearsed = spec->smoke_imports == SMOKE_REQUIRED,
    };
    if (cuda)
        request.cuda = &cuda->expected.constraint;
    if (spec->is_node_only)
        return stack_of_driver(&request);

    struct stack stack = stack_collect(&request);
    vec_each (workload, &stack.workloads)
        if (gate->request.wants_every_detail || spec->pins.count || (*workload)->problems.count)
            workload_read_all_versions(*workload);
    return stack;
}

static void read_device_code(struct gate *gate)
{
    enum code_extent extent = CODE_FOR_THE_VERDICT;
    if (gate->request.wants_every_detail)
        extent = CODE_OF_EVERY_LIBRARY;

    double started = clock_now();
    vec_each (workload, &gate->stack.workloads)
        workload_read_device_code(*workload, extent);
    gate->report->checks[CHECK_DEVICE_CODE].seconds += clock_now() - started;
}

/* In `./train; python notify.py`, the job is the program that uses the GPU. */
static void pass_over_last_step(struct gate *gate)
{
    if (gate->command.unknown_program || !stack_is_unused_by_job(&gate->stack))
        return;

    for (const struct command *earlier = gate->command.earlier; earlier; earlier = earlier->earlier) {
        struct stack stack = collect_command_stack(gate, earlier);
        if (stack_is_shown_by_job(&stack)) {
            gate->command = *earlier;
            gate->stack = stack;
            return;
        }
    }
}

void collect_files(struct gate *gate)
{
    const struct gate_request *request = &gate->request;
    double started = clock_now();

    struct image *image = image_new(request->root, request->working_directory);
    gate->command = command_resolve(image, &request->environment, request->command);
    gate->stack = collect_command_stack(gate, &gate->command);
    pass_over_last_step(gate);
    gate->image = gate->command.image;
    stack_add_settings(&gate->stack, &gate->command);
    gate->report->command_uses_nccl = gate->command.demand.uses_nccl;
    gate->report->checks[CHECK_LIBRARIES].seconds = clock_now() - started;

    read_device_code(gate);
}

static bool lacks_driver(const struct gate *gate, const struct stack *stack)
{
    if (!driver_is_unmounted(&stack->driver) || spec_admits_gpu_count(gate->request.spec, 0))
        return false;

    /* Without a loader there is nothing to find, and only the device nodes can tell. */
    return stack->driver_was_sought || !gate->host.kernel.gpu_nodes;
}

static void judge_driver_on_host(const struct gate *gate, const struct command *command,
                                 const struct stack *stack, struct report *report)
{
    if (stack->driver.loaded.kind == DRIVER_REAL)
        judge_driver_libraries(report, stack);

    judge_driver_file_on_host(report, stack, command);
    if (!lacks_driver(gate, stack))
        return;

    /* Only a driver that is mounted can still be put on the path by a script. */
    struct scope scope = check_begin(report, CHECK_DRIVER);
    if (stack->driver.off_path)
        scope = scope_of_stack(scope, stack);
    judge_absent_driver(scope,
                        (struct driver_evidence){.files = &stack->driver, .kernel = &gate->host.kernel});
}

void judge_command_stack(const struct gate *gate, const struct command *command, const struct stack *stack,
                         struct report *report)
{
    if (gate->request.spec->is_node_only) {
        check_skip(report, CHECK_LIBRARIES, "there is no job");
        check_skip(report, CHECK_VERSIONS, "there is no job");
    } else {
        judge_libraries(report, stack);
        judge_versions(report, stack);
    }

    if (gate->has_host)
        judge_driver_on_host(gate, command, stack, report);
    else
        judge_driver_file_in_image(report, stack, command);

    note_script_variables(report, command);
}

bool run_file_stage(struct gate *gate)
{
    struct report *report = gate->report;

    /* Without its command, the job's workload would be a guess. */
    judge_command(report, &gate->command);
    if (check_has_error(report, CHECK_COMMAND))
        return false;

    /* What we could not read, the job's loader could have, so nothing that we saw is proof. */
    const char *obstacle = gate->image->unreadable;
    if (mapping_was_cut_short())
        obstacle = "a library was cut short while it was being read";
    if (obstacle) {
        check_cannot(check_begin(report, CHECK_LIBRARIES), REQUIRED_IF_ANYTHING_IS_EXPECTED, "%s", obstacle);
        return false;
    }

    judge_command_stack(gate, &gate->command, &gate->stack, report);
    return true;
}
