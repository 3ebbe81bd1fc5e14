/* The report for CI servers: one test case for each check, and one for each target. */
#include "output/output.h"

#include "base/escape.h"

struct suite {
    const struct report *report;
    struct buffer cases;
    int count, failures, skipped;
};

struct test_case {
    const char *class, *name, *why_skipped;
    double seconds;
    const struct finding *failure;
    struct buffer log;
};

static void log_finding(struct test_case *test, const struct finding *finding)
{
    string_vec lines = finding_lines(finding);
    vec_each (line, &lines)
        buffer_format(&test->log, "%s\n", escape_xml(*line));
    if (!test->failure && finding_fails(finding))
        test->failure = finding;
}

static void add_case(struct suite *suite, struct test_case *test)
{
    struct buffer *out = &suite->cases;
    suite->count++;
    buffer_format(out, "    <testcase classname=\"cudagate.%s\" name=\"%s\" time=\"%.3f\">\n", test->class,
                  escape_xml(test->name), test->seconds);
    if (test->failure) {
        suite->failures++;
        buffer_format(out, "      <failure type=\"%s\" message=\"%s\">%s</failure>\n",
                      catalogue[test->failure->id].id, escape_xml(finding_summary(test->failure)),
                      buffer_text(&test->log));
    } else if (test->why_skipped) {
        suite->skipped++;
        buffer_format(out, "      <skipped message=\"%s\"/>\n", escape_xml(test->why_skipped));
    }
    if (!test->failure && test->log.length)
        buffer_format(out, "      <system-out>%s</system-out>\n", test->log.data);
    buffer_format(out, "    </testcase>\n");
}

static void add_check(struct suite *suite, enum check check)
{
    const struct check_result *result = &suite->report->checks[check];
    struct test_case test = {.class = "checks", .name = check_name(check), .seconds = result->seconds};
    if (check_status(suite->report, check) == STATUS_SKIPPED)
        test.why_skipped = result->reason ? result->reason : "it was not reached";
    vec_each (finding, &suite->report->findings) {
        if ((*finding)->scope.check == check && (*finding)->scope.target)
            test.why_skipped = "it is judged for each target";
        else if ((*finding)->scope.check == check)
            log_finding(&test, *finding);
    }
    add_case(suite, &test);
}

static void add_target(struct suite *suite, const struct target *target)
{
    struct test_case test = {
        .class = "targets", .name = target->name, .failure = report_cause(suite->report, target->name)};
    vec_each (finding, &suite->report->findings)
        if (text_equal((*finding)->scope.target, target->name) || *finding == test.failure)
            log_finding(&test, *finding);
    add_case(suite, &test);
}

const char *render_junit(const struct result *result)
{
    struct suite suite = {.report = result->report};
    for (enum check check = 0; check < CHECK_COUNT; check++)
        add_check(&suite, check);
    for (size_t i = 0; result->gate && i < result->gate->targets.count; i++)
        add_target(&suite, result->gate->targets.items[i].target);
    return text_format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                       "  <testsuite name=\"cudagate\" tests=\"%d\" failures=\"%d\" errors=\"0\" "
                       "skipped=\"%d\" time=\"%.3f\">\n%s"
                       "  </testsuite>\n</testsuites>\n",
                       suite.count, suite.failures, suite.skipped, result->seconds,
                       buffer_text(&suite.cases));
}
