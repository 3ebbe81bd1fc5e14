#include "node_fixtures.h"

#include "request/manifest.h"

#include <stdlib.h>

struct report *node_report_under(const char *manifest)
{
    struct spec defaults = spec_defaults();
    struct spec *spec = arena_copy(&defaults, sizeof defaults);
    struct report *report = report_new_trial(&(struct report){.spec = spec});

    manifest_read_text(spec, report, "node.yaml", manifest, strlen(manifest));
    assert_string_equal(findings_text(report), "");
    return report;
}

const char *findings_text(const struct report *report)
{
    string_vec words = {0};
    vec_each (finding, &report->findings) {
        struct buffer word = {0};
        buffer_format(&word, "%s%s", catalogue[(*finding)->id].id, finding_fails(*finding) ? "" : "?");
        vec_each (gpu, &(*finding)->gpus)
            buffer_format(&word, "@%d", *gpu);
        vec_push(&words, buffer_text(&word));
    }
    return text_join(&words, " ");
}

void add_facts(struct step *step, int gpu, const char *facts)
{
    string_vec words = text_words(facts, " ");
    vec_each (word, &words) {
        struct fact fact = {
            .name = text_until(*word, "="),
            .text = text_after(*word, "="),
            .gpu = gpu,
            .value = strtoll(text_after(*word, "="), NULL, 0),
        };
        vec_push(&step->facts, fact);
    }
}

struct step *step_with(const char *facts)
{
    struct step *step = arena_new(struct step);
    step->outcome = OUTCOME_SUCCEEDED;
    add_facts(step, 0, facts);
    return step;
}

struct gpu attached_gpu(int index)
{
    return (struct gpu){
        .index = index,
        .name = "A100",
        .uuid = text_format("id%d", index),
        .memory = 80 * GIB,
        .free_memory = 80 * GIB,
        .is_ours = true,
        .has_code = true,
        .start = step_with("api_version=12040"),
        .attach = step_with(""),
    };
}
