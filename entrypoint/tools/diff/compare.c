#include "tools/diff/diff.h"

#include "base/map.h"
#include "base/version.h"
#include "job/python/dependencies.h"

#include <ctype.h>

/* Facts: the drivers and GPUs that the image serves, and its versions. */

enum kind { DRIVER, GPU, PYTHON, WORKLOAD, LIBRARY, PACKAGE, KIND_COUNT };

static const struct {
    const char *name;
    const char *list; /* the field of the document that gets its changes */
} kinds[KIND_COUNT] = {
    [DRIVER] = {"driver", "drivers"},    [GPU] = {"gpu", "gpus"},
    [PYTHON] = {"python", "versions"},   [WORKLOAD] = {"workload", "versions"},
    [LIBRARY] = {"library", "versions"}, [PACKAGE] = {"package", "versions"},
};

/* The value of a thing that a report has, without saying more. It is never a change. */
static const char unknown[] = "unknown";

/* FACTS gives each name a string_vec, since a library may have other versions in two workloads. */
static void add_fact(struct map *facts, const char *name, const char *value)
{
    if (!name)
        return;

    (void)map_add(facts, name, arena_new(string_vec));
    if (value)
        strings_add_once(map_get(facts, name), value);
}

static void add_version(struct map *facts, const json_t *thing)
{
    add_fact(facts, json_get_text(thing, "name"), json_get_text(thing, "version"));
}

static void read_facts(const json_t *report, struct map facts[KIND_COUNT])
{
    const json_t *envelope = json_object_get(report, "envelope");
    add_fact(&facts[DRIVER], "lowest_driver", json_get_text(envelope, "lowest_driver"));
    add_fact(&facts[DRIVER], "full_support_driver", json_get_text(envelope, "full_support_driver"));
    json_each (capability, json_object_get(envelope, "native"))
        add_fact(&facts[GPU], json_string_value(capability), "native");
    json_each (capability, json_object_get(envelope, "ptx"))
        add_fact(&facts[GPU], json_string_value(capability), "ptx");

    const json_t *python = json_object_get(report, "python");
    if (python)
        add_fact(&facts[PYTHON], "python", json_get_text(python, "version"));

    json_each (workload, json_object_get(report, "workloads")) {
        add_version(&facts[WORKLOAD], workload);
        json_each (library, json_object_get(workload, "libraries"))
            add_version(&facts[LIBRARY], library);
    }

    /* Here a version of null stands for a pinned package that is absent. */
    json_each (package, json_object_get(report, "packages"))
        if (json_get_text(package, "version"))
            add_version(&facts[PACKAGE], package);
}

static const char *fact_value(const struct map *facts, const char *name)
{
    string_vec *values = map_get(facts, name);
    if (!values)
        return NULL;
    if (!values->count)
        return unknown;

    strings_sort(values);
    return text_join(values, ", ");
}

/* The package torch repeats the workload torch, and cudnn_ops the library cudnn. */
static bool repeats(const json_t *changes, enum kind kind, const char *name, const char *was, const char *now)
{
    json_each (earlier, changes) {
        const char *its_name = json_get_text(earlier, "name");
        if (kind == PACKAGE && text_equal(json_get_text(earlier, "kind"), "workload") &&
            text_equal(project_key(its_name), project_key(name)))
            return true;
        if (text_starts_with(name, "cudnn_") && text_equal(its_name, "cudnn") &&
            text_equal(json_get_text(earlier, "old"), was) && text_equal(json_get_text(earlier, "new"), now))
            return true;
    }
    return false;
}

static void compare_kind(json_t *changes, enum kind kind, const struct map *before, const struct map *after)
{
    string_vec names = {0};
    map_each (slot, before)
        vec_push(&names, slot->key);
    map_each (slot, after)
        if (!map_get(before, slot->key))
            vec_push(&names, slot->key);
    strings_sort(&names);

    vec_each (name, &names) {
        const char *was = fact_value(before, *name);
        const char *now = fact_value(after, *name);
        if (was == unknown || now == unknown || text_equal(was, now) ||
            repeats(changes, kind, *name, was, now))
            continue;

        json_push(changes, json_pack("{s:s, s:s, s:s?, s:s?}", "kind", kinds[kind].name, "name", *name, "old",
                                     was, "new", now));
    }
}

static void compare_facts(json_t *difference, const json_t *before, const json_t *after)
{
    struct map was[KIND_COUNT] = {0};
    struct map now[KIND_COUNT] = {0};
    read_facts(before, was);
    read_facts(after, now);

    /* An image with no device code may run on any GPU, and release 1.1.0 lists no packages. */
    bool both_name_gpus = was[GPU].count && now[GPU].count;
    bool both_list_packages = json_object_get(before, "packages") && json_object_get(after, "packages");

    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if ((kind != GPU || both_name_gpus) && (kind != PACKAGE || both_list_packages))
            compare_kind(json_object_get(difference, kinds[kind].list), kind, &was[kind], &now[kind]);
}

/* Findings. */

/* "PyTorch needs CUDA" for "PyTorch 2.6.0 needs CUDA 12.4". */
static const char *without_numbers(const char *text)
{
    string_vec words = text_words(text, " ");
    vec_each (word, &words)
        if (isdigit((unsigned char)**word))
            *word = "";
    return text_join(&words, " ");
}

/* The summary tells two missing libraries apart, but it is reworded between releases. */
static const char *finding_key(const json_t *finding, bool is_one_release)
{
    const char *subject = json_get_text(finding, "target");
    if (!subject && is_one_release)
        subject = without_numbers(json_get_text(finding, "summary"));

    return text_format("%s %s %s", text_or(json_get_text(finding, "severity"), ""),
                       text_or(json_get_text(finding, "id"), ""), text_or(subject, ""));
}

static json_t *findings_only_in(const json_t *report, const json_t *other)
{
    bool is_one_release = text_equal(json_get_text(report, "cudagate"), json_get_text(other, "cudagate"));
    struct map in_other = {0};
    json_each (finding, json_object_get(other, "findings"))
        map_put(&in_other, finding_key(finding, is_one_release), finding);

    json_t *found = json_array();
    json_each (finding, json_object_get(report, "findings"))
        if (!map_get(&in_other, finding_key(finding, is_one_release)))
            json_push(found, json_incref(finding));
    return found;
}

/* Verdicts. A node is known by its name, so that it may have another driver or GPU in the new report. */

/* Of the nodes, or of the targets that stand for none. */
struct losses {
    size_t total;
    size_t lost;            /* They fail now, and did not before. */
    size_t gained;          /* the reverse */
    size_t new_and_failing; /* The old report does not list them. */
};

static json_t *targets_without_nodes(const json_t *report)
{
    json_t *by_name = json_object();
    json_each (target, json_object_get(report, "targets"))
        if (!json_array_size(json_object_get(target, "nodes")))
            json_put(by_name, json_get_text(target, "name"), json_incref(target));
    return by_name;
}

/* The nodes of one target whose verdict changed in the same way share an entry. Either target may be NULL. */
static json_t *verdict_change_for(json_t *changes, const json_t *before, const json_t *after)
{
    const char *target = text_or(json_get_text(after ? after : before, "name"), "");
    const char *was = json_get_text(before, "verdict");
    const char *now = json_get_text(after, "verdict");

    json_each (known, changes)
        if (text_equal(json_get_text(known, "target"), target) &&
            text_equal(json_get_text(known, "old"), was) && text_equal(json_get_text(known, "new"), now))
            return known;

    json_t *added = json_pack("{s:s, s:s?, s:s?, s:s?, s:[]}", "target", target, "old", was, "new", now,
                              "reason", json_get_text(after, "reason"), "nodes");
    json_push(changes, added);
    return added;
}

/* BY_NAME gives each node's or target's entry in a report. */
static struct losses compare_verdicts(json_t *difference, const json_t *old_report, const json_t *new_report,
                                      json_t *(*by_name)(const json_t *report))
{
    json_auto_t *old_targets = by_name(old_report);
    json_auto_t *new_targets = by_name(new_report);
    json_auto_t *names = json_copy(new_targets);
    (void)json_object_update_missing(names, old_targets);
    struct losses losses = {.total = json_object_size(new_targets)};

    const char *name;
    json_t *either;
    json_object_foreach (names, name, either) {
        const json_t *before = json_object_get(old_targets, name);
        const json_t *after = json_object_get(new_targets, name);
        if (text_equal(json_get_text(before, "verdict"), json_get_text(after, "verdict")))
            continue;

        losses.lost += before && has_verdict(after, "fail");
        losses.new_and_failing += !before && has_verdict(after, "fail");
        losses.gained += after && has_verdict(before, "fail");

        json_t *change = verdict_change_for(json_object_get(difference, "verdicts"), before, after);
        if (json_array_size(json_object_get(either, "nodes")))
            json_push(json_object_get(change, "nodes"), json_string(name));
    }
    return losses;
}

/* The consequence, in one sentence. */

static void add_share(string_vec *outcomes, size_t count, const char *total, const char *state)
{
    if (count)
        vec_push(outcomes, text_format("%zu of %s %s %s", count, total, count == 1 ? "is" : "are", state));
}

static void add_losses(string_vec *outcomes, struct losses losses, const char *noun)
{
    const char *total = text_count(losses.total, noun);

    add_share(outcomes, losses.lost, total, "lost");
    add_share(outcomes, losses.gained, total, "gained");
    add_share(outcomes, losses.new_and_failing, total, "new and failing");
}

/* The compute capabilities that the report on this SIDE, "old" or "new", lacks. */
static const char *gpus_absent_from(const json_t *difference, const char *side)
{
    string_vec names = {0};
    json_each (change, json_object_get(difference, "gpus"))
        if (!json_get_text(change, side))
            vec_push(&names, json_get_text(change, "name"));
    return text_join(&names, ", ");
}

static string_vec clauses_on_hosts(const json_t *difference)
{
    string_vec clauses = {0};
    json_each (change, json_object_get(difference, "drivers")) {
        const char *was = json_get_text(change, "old");
        const char *now = json_get_text(change, "new");
        const char *way = version_below(version_of(was), version_of(now)) ? "up" : "down";
        if (text_equal(json_get_text(change, "name"), "lowest_driver"))
            vec_push(&clauses, text_format("needs driver %s, %s from %s", now, way, was));
    }

    const char *lost = gpus_absent_from(difference, "new");
    const char *gained = gpus_absent_from(difference, "old");
    if (*lost)
        vec_push(&clauses, text_format("drops compute capability %s", lost));
    if (*gained && !clauses.count)
        vec_push(&clauses, text_format("adds compute capability %s", gained));
    return clauses;
}

static bool verdict_has_changed(const json_t *before, const json_t *after)
{
    return !has_verdict(after, json_get_text(before, "verdict")) ||
           json_get_int(before, "exit_code") != json_get_int(after, "exit_code");
}

/* "needs driver 580.65.06, up from 525.60.13: 120 of 500 nodes are lost" */
static const char *consequence(const json_t *difference, const string_vec *outcomes)
{
    const json_t *after = json_object_get(difference, "new");
    string_vec clauses = clauses_on_hosts(difference);
    bool is_explained = clauses.count && outcomes->count;

    if (verdict_has_changed(json_object_get(difference, "old"), after) && !is_explained) {
        if (has_verdict(after, "fail"))
            vec_push(&clauses, text_format("now fails with exit code %d", json_get_int(after, "exit_code")));
        else
            vec_push(&clauses, has_verdict(after, "warn") ? "now passes with warnings" : "now passes");
    }
    if (!clauses.count)
        vec_push(&clauses, has_verdict(after, "fail") ? "still fails" : "still passes");

    if (!outcomes->count)
        return text_join(&clauses, "; ");
    return text_format("%s: %s", text_join(&clauses, "; "), text_join(outcomes, ", and "));
}

/* The document. */

static json_t *identity_of(const json_t *report)
{
    return json_pack("{s:s?, s:s, s:i}", "image", report_image_name(report), "verdict",
                     json_get_text(report, "verdict"), "exit_code", json_get_int(report, "exit_code"));
}

/* Whether the checks got as far as the image's files. If not, its facts are unknown, and not gone. */
static bool was_judged(const json_t *report)
{
    return json_array_size(json_object_get(report, "workloads")) > 0;
}

/* Returns the consequence. */
static const char *compare_judged(json_t *difference, const json_t *before, const json_t *after)
{
    compare_facts(difference, before, after);

    struct losses nodes = compare_verdicts(difference, before, after, report_targets_by_node);
    json_put_integer(difference, "nodes_lost", (json_int_t)nodes.lost);
    json_put_integer(difference, "nodes_gained", (json_int_t)nodes.gained);

    string_vec outcomes = {0};
    add_losses(&outcomes, nodes, "node");
    add_losses(&outcomes, compare_verdicts(difference, before, after, targets_without_nodes), "target");
    return consequence(difference, &outcomes);
}

json_t *reports_compare(const json_t *before, const json_t *after)
{
    static const char *const lists[] = {"verdicts", "findings_came", "findings_went",
                                        "drivers",  "gpus",          "versions"};
    json_t *difference =
        json_pack("{s:n, s:n, s:o, s:o, s:i, s:i}", "summary", "changed", "old", identity_of(before), "new",
                  identity_of(after), "nodes_lost", 0, "nodes_gained", 0);
    array_each (list, lists)
        json_put(difference, *list, json_array());

    json_put(difference, "findings_came", findings_only_in(after, before));
    if (was_judged(after))
        json_put(difference, "findings_went", findings_only_in(before, after));

    bool is_comparable = was_judged(before) && was_judged(after);
    const char *predicate = text_format("was not judged in the %s report, so only findings are shown",
                                        was_judged(after) ? "old" : "new");
    if (is_comparable)
        predicate = compare_judged(difference, before, after);

    bool has_changed = verdict_has_changed(before, after);
    array_each (list, lists)
        has_changed |= json_array_size(json_object_get(difference, *list)) > 0;

    const char *summary = text_format("%s %s.", text_or(report_image_name(after), "The image"), predicate);
    json_put_text(difference, "summary", has_changed || !is_comparable ? summary : "Nothing changed.");
    json_put(difference, "changed", json_boolean(has_changed));
    return difference;
}
