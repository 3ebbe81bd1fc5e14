#include "rules/side_rules.h"

#include "rules/outcome.h"

size_t soundest_side(const side_vec *sides)
{
    for (size_t i = 0; i < sides->count; i++)
        if (!report_has_error(sides->items[i].report))
            return i;
    return 0;
}

static bool fails_in_class(const struct report *report, enum exit_class class)
{
    vec_each (finding, &report->findings)
        if (exit_code_class(finding_exit_code(*finding)) == class && policy_is_error(*finding))
            return true;
    return false;
}

/* The sides may fail for different reasons. What counts is that the same party must act on each. */
static bool holds_on_every_side(const struct finding *finding, const side_vec *sides)
{
    vec_each (side, sides)
        if (!fails_in_class(side->report, exit_code_class(finding_exit_code(finding))))
            return false;
    return true;
}

static bool is_about_files(const struct finding *finding)
{
    enum check check = finding->scope.check;
    return check == CHECK_LIBRARIES || check == CHECK_VERSIONS || check == CHECK_DRIVER;
}

static bool is_told(const struct report *report, const struct finding *finding)
{
    vec_each (known, &report->findings)
        if ((*known)->id == finding->id && text_equal((*known)->summary, finding->summary))
            return true;
    return false;
}

static void add_findings_of(struct report *report, const struct side *side)
{
    vec_each (each, &side->report->findings) {
        if (is_told(report, *each))
            continue;

        struct finding *finding = arena_copy(*each, sizeof **each);
        finding->scope.report = report;
        vec_push(&report->findings, finding);
    }
}

void weigh_sides(struct report *report, const side_vec *sides)
{
    vec_each (side, sides)
        add_findings_of(report, side);

    vec_each (each, &report->findings) {
        struct finding *finding = *each;
        if (is_about_files(finding) && !holds_on_every_side(finding, sides)) {
            finding->scope.confidence = CONFIDENCE_UNCLEAR;
            finding->scope.doubt = sides->items[0].command->branch;
        }
    }
}

static const char *fingerprint_of(const struct stack *stack)
{
    string_vec paths = {0};

    vec_each (workload, &stack->workloads) {
        if (!(*workload)->is_judged)
            continue;
        vec_each (library, &(*workload)->libraries)
            strings_add_once(&paths, library->path);
    }

    strings_sort(&paths);
    return text_join(&paths, "\n");
}

bool sides_load_alike(const side_vec *sides)
{
    const char *first = fingerprint_of(sides->items[0].stack);

    vec_each (side, sides)
        if (!text_equal(fingerprint_of(side->stack), first))
            return false;
    return true;
}

void note_script_variables(struct report *report, const struct command *command)
{
    static const char *const variables[] = {"LD_LIBRARY_PATH", "LD_PRELOAD"};

    array_each (variable, variables) {
        const char *place = command_place_of(command, *variable);
        if (!place)
            continue;

        const char *action = environment_get(&command->environment, *variable) ? "set" : "unset";
        vec_each (finding, &report->findings)
            if (is_about_files(*finding) && (*finding)->id != F_NOT_CHECKED)
                finding_note(*finding, "%s is %s at %s", *variable, action, place);
    }
}
