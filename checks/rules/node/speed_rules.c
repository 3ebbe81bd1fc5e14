#include "rules/node/node_rules.h"

static const struct {
    const char *name;
    const char *unit;
    double per_unit;
    double least_share; /* of the median. Copies vary more, with the slot and the NUMA node. */
} kinds[RATE_COUNT] = {
    [RATE_MATMUL] = {.name = "matrix product", .unit = "TFLOP/s", .per_unit = 1e12, .least_share = 0.75},
    [RATE_COPY] = {.name = "copy between host and GPU", .unit = "GB/s", .per_unit = 1e9, .least_share = 0.5},
};

static struct minimum_number floor_of(const struct spec *spec, enum rate rate)
{
    if (rate == RATE_MATMUL)
        return spec->matmul_flops;

    const struct minimum *copy = &spec->copy_bandwidth;
    return (struct minimum_number){
        .is_set = copy->is_set, .value = (double)copy->bytes, .place = copy->place};
}

static const char *rate_text(enum rate rate, double value)
{
    return text_format("%.1f %s", value / kinds[rate].per_unit, kinds[rate].unit);
}

static void note_rate(struct finding *finding, const struct gpu *gpu, enum rate rate)
{
    finding_note(finding_about_gpu(finding, gpu), "GPU %d: %s at best, in two runs", gpu->index,
                 rate_text(rate, gpu->speed.rates[rate]));
}

static speed_vec speeds_of_model(const gpu_vec *gpus, const char *model)
{
    speed_vec speeds = {0};
    vec_each (gpu, gpus)
        if (text_equal(gpu->name, model))
            vec_push(&speeds, gpu->speed);
    return speeds;
}

/* Only a sibling that meets the floor shows that this model can. */
static enum finding_id cause_of_missed_floor(const struct gpu *gpu, const speed_vec *siblings, enum rate rate,
                                             double floor)
{
    if (gpu->is_mig)
        return F_GPU_SPEED;
    if (!gpu->speed.is_comparable)
        return F_GPU_BUSY;

    vec_each (sibling, siblings)
        if (sibling->rates[rate] >= floor)
            return F_GPU_SLOW;
    return F_GPU_SPEED;
}

static void judge_floor(struct scope scope, const struct gpu *gpu, const speed_vec *siblings, enum rate rate)
{
    struct minimum_number floor = floor_of(scope.report->spec, rate);
    double measured = gpu->speed.rates[rate];
    if (!floor.is_set || measured >= floor.value)
        return;

    if (measured <= 0) {
        check_cannot(scope, REQUIRED_ALWAYS, "the manifest sets a floor for the %s, which could not be timed",
                     kinds[rate].name);
        return;
    }

    enum finding_id cause = cause_of_missed_floor(gpu, siblings, rate, floor.value);
    struct finding *finding =
        report_add(scope, cause, "the %s is slower than the %s that the manifest asks for", kinds[rate].name,
                   rate_text(rate, floor.value));
    note_rate(finding, gpu, rate);
    if (cause == F_GPU_BUSY)
        note_memory_held(finding, gpu);
    finding_expected_at(finding, floor.place);
}

void judge_speed_against(struct report *report, const struct gpu *gpu, struct gpu_speed median,
                         const char *where)
{
    if (!gpu->speed.is_comparable || !median.is_comparable || gpu_has_finding(report, gpu, F_GPU_SLOW))
        return;

    struct scope scope = scope_with_standing(check_begin(report, CHECK_SMOKE_SPEED), STANDING_ADVISORY);
    for (enum rate rate = 0; rate < RATE_COUNT; rate++) {
        double measured = gpu->speed.rates[rate];
        double usual = median.rates[rate];
        if (measured <= 0 || measured >= usual * kinds[rate].least_share)
            continue;

        struct finding *finding =
            report_add(scope, F_GPU_SLOW, "the %s is far below %s, the median of this model %s",
                       kinds[rate].name, rate_text(rate, usual), where);
        note_rate(finding, gpu, rate);
    }
}

void judge_speed(struct report *report, const gpu_vec *gpus)
{
    struct scope scope = check_begin(report, CHECK_SMOKE_SPEED);

    vec_each (gpu, gpus) {
        if (!gpu_passed_test(gpu, TEST_SPEED))
            continue;

        speed_vec siblings = speeds_of_model(gpus, gpu->name);
        for (enum rate rate = 0; rate < RATE_COUNT; rate++)
            judge_floor(scope, gpu, &siblings, rate);
        judge_speed_against(report, gpu, speed_median(&siblings), "on this node");
    }
}
