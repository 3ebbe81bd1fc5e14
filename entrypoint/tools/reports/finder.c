/* A report may reach us wrapped in three ways, which are undone in this order:
 *
 *   as a string in a log's record    {"log":"  \"schema\": 1,\n","stream":"stdout","time":"..."}
 *   on many lines, behind a prefix   [pod/a/gate] 12:00:01   "schema": 1,
 *   within other text or JSON        {"pod": "a", "report": {"schema": 1, "cudagate": "1.1.0", ...}}
 *
 * Lines of other containers may stand in between, so unfinished text is kept apart by its source. It lies
 * outside the arena, which is released after each line. */
#include "tools/reports/reports.h"

#include "base/line_reader.h"
#include "base/quantity.h"
#include "output/output.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* A report is known by this key, wherever a log collector has sorted it to. */
#define OUR_KEY "\"cudagate\":"
#define OUR_KEY_IN_A_STRING "\\\"cudagate\\\":"

enum { MAX_REPORT_SIZE = 8 * MIB, MAX_SOURCE = 256, MAX_MISSES = 64 };
enum { MAX_UNFINISHED = 1024, MAX_UNFINISHED_SIZE = 32 * MIB };

/* A report whose closing brace has not come yet, or a line that a log has cut into several records. */
struct unfinished {
    char source[MAX_SOURCE]; /* what each of its lines starts with */
    size_t prefix_length;    /* of each of its lines */
    size_t first_line;
    bool is_one_line;
    char *text;
    size_t size;
};

struct search {
    struct report_finder *finder;
    const char *path;
    struct unfinished texts[MAX_UNFINISHED];
    size_t count;
    size_t total_size;
};

/* Reports within text. */

static void note_unreadable(const struct search *search, size_t line)
{
    struct report_finder *finder = search->finder;
    if (!finder->unreadable_count) {
        finder->unreadable_path = search->path;
        finder->unreadable_line = line;
    }
    finder->unreadable_count++;
}

static bool is_readable(const json_t *report)
{
    return json_get_int(report, "schema") == REPORT_SCHEMA && json_get_text(report, "verdict") &&
           json_is_array(json_object_get(report, "findings"));
}

/* Returns the length of the report, whole or damaged, that TEXT begins with, or 0 if it begins with none. */
static size_t take_report_at(const struct search *search, const char *text, size_t line)
{
    json_error_t syntax;
    json_auto_t *object = json_loads(text, JSON_DISABLE_EOF_CHECK, &syntax);
    size_t length = strnlen(text, (size_t)MAX(syntax.position, 0));

    bool is_ours = json_get_text(object, "cudagate") && json_object_get(object, "schema");
    if (!object)
        is_ours = memmem(text, length, OUR_KEY, strlen(OUR_KEY)) != NULL;
    if (!is_ours)
        return 0;

    if (is_readable(object)) {
        struct arena_mark scratch = arena_mark();
        search->finder->found_count++;
        search->finder->take_report(search->finder->context, object,
                                    text_format("%s:%zu", search->path, line));
        arena_release_to(scratch);
    } else {
        note_unreadable(search, line);
    }
    return length;
}

/* Each miss may have read all of TEXT, so only so many may follow each other. */
static void take_reports_in(const struct search *search, const char *text, size_t line)
{
    for (size_t misses = 0; strstr(text, OUR_KEY) && strchr(text, '{') && misses < MAX_MISSES;) {
        text = strchr(text, '{');
        size_t length = take_report_at(search, text, line);
        misses = length ? 0 : misses + 1;
        text += MAX(length, 1);
    }
}

/* Unfinished text. */

static void take_plain_line(struct search *search, const char *line, size_t number);

static struct unfinished *continued_by(struct search *search, const char *line, bool is_one_line)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->texts[i].is_one_line == is_one_line && text_starts_with(line, search->texts[i].source))
            return &search->texts[i];
    return NULL;
}

/* Returns false if that has passed a limit. */
static bool append(struct search *search, struct unfinished *unfinished, const char *text)
{
    size_t length = strlen(text);
    char *longer = realloc(unfinished->text, unfinished->size + length + 1);
    if (!longer)
        abort(); /* out of memory, as in the arena */

    memcpy(longer + unfinished->size, text, length + 1);
    unfinished->text = longer;
    unfinished->size += length;
    search->total_size += length;
    return unfinished->size <= MAX_REPORT_SIZE && search->total_size <= MAX_UNFINISHED_SIZE;
}

static void finish(struct search *search, struct unfinished *place)
{
    struct unfinished finished = *place;
    search->total_size -= finished.size;
    search->count--;
    *place = search->texts[search->count];

    if (finished.is_one_line)
        take_plain_line(search, text_trim(finished.text), finished.first_line);
    else
        take_reports_in(search, finished.text, finished.first_line);
    free(finished.text);
}

static void begin(struct search *search, struct unfinished unfinished, const char *source, const char *text)
{
    while (search->count == MAX_UNFINISHED)
        finish(search, &search->texts[0]);

    (void)snprintf(unfinished.source, sizeof unfinished.source, "%s", source);
    bool has_room = append(search, &unfinished, text);
    search->texts[search->count++] = unfinished;
    if (!has_room)
        finish(search, &search->texts[search->count - 1]);
}

/* Returns false if LINE is no part of an unfinished report, whose inner lines are indented. */
static bool continue_report(struct search *search, const char *line)
{
    struct unfinished *report = continued_by(search, line, false);
    if (!report)
        return false;

    const char *text = line + strnlen(line, report->prefix_length);
    bool is_last = *text == '}';
    bool is_a_part = is_last || *text == ' ' || *text == '\t';

    if (!is_a_part || !append(search, report, text) || is_last)
        finish(search, report);
    return is_a_part;
}

/* Lines. */

/* The prefix up to its time of day or date, which differs from line to line. */
static const char *source_of(const char *prefix, size_t length)
{
    for (size_t i = 0; i + 2 < length; i++) {
        bool begins_word = i == 0 || prefix[i - 1] == ' ' || prefix[i - 1] == '[';
        size_t digits = begins_word ? strspn(prefix + i, "0123456789") : 0;
        if (digits && strchr(":-/.", prefix[i + digits]) && isdigit((unsigned char)prefix[i + digits + 1]))
            return text_slice(prefix, i);
    }
    return text_slice(prefix, length);
}

static void take_plain_line(struct search *search, const char *line, size_t number)
{
    /* It is in a record of a kind that we do not know. */
    if (strstr(line, OUR_KEY_IN_A_STRING))
        note_unreadable(search, number);
    if (continue_report(search, line))
        return;

    take_reports_in(search, line, number);
    if (text_ends_with(line, "{")) {
        struct unfinished report = {.prefix_length = strlen(line) - strlen("{"), .first_line = number};
        begin(search, report, source_of(line, report.prefix_length), "{");
    }
}

/* Log records: Docker's json-file driver, and `journalctl -o json`. Both cut a long line into pieces. */

static bool is_cut(const json_t *record, const char *message)
{
    if (json_object_get(record, "log") && json_object_get(record, "stream"))
        return !text_ends_with(message, "\n");

    return text_equal(json_get_text(record, "_LINE_BREAK"), "line-max") ||
           json_object_get(record, "CONTAINER_PARTIAL_MESSAGE");
}

/* The message goes on as a line whose prefix names its source. */
static void take_message(struct search *search, const json_t *record, const char *message, size_t number)
{
    const char *writer = text_or(json_get_text(record, "CONTAINER_ID"), json_get_text(record, "_PID"));
    const char *source = text_format("record/%s/%s/%s|", text_or(json_get_text(record, "_HOSTNAME"), ""),
                                     text_or(writer, ""), text_or(json_get_text(record, "stream"), ""));
    const char *line = text_format("%s%s", source, message);
    struct unfinished *pieces = continued_by(search, line, true);
    bool is_last = !is_cut(record, message);

    if (!pieces && is_last)
        take_plain_line(search, text_trim(line), number);
    else if (!pieces)
        begin(search, (struct unfinished){.first_line = number, .is_one_line = true}, source, line);
    else if (!append(search, pieces, message) || is_last)
        finish(search, pieces);
}

static void take_line(void *search, const char *line, size_t number)
{
    struct arena_mark scratch = arena_mark();
    json_auto_t *record = NULL;
    if (strchr(line, '{') && (strstr(line, "\"log\"") || strstr(line, "\"MESSAGE\"")))
        record = json_loads(strchr(line, '{'), 0, NULL);

    const char *message = text_or(json_get_text(record, "log"), json_get_text(record, "MESSAGE"));
    /* Without --all, journalctl gives null for a message of over 4 KiB, which may have been a report. */
    bool is_left_out = json_is_null(json_object_get(record, "MESSAGE"));

    if (message && !strstr(line, OUR_KEY))
        take_message(search, record, message, number);
    else if (is_left_out)
        note_unreadable(search, number);
    else
        take_plain_line(search, line, number);
    arena_release_to(scratch);
}

bool report_finder_read(struct report_finder *finder, const char *path, struct error *error)
{
    struct arena_mark scratch = arena_mark();
    struct search *search = arena_new(struct search);
    search->finder = finder;
    search->path = path;

    struct line_reader reader = {.max_length = MAX_REPORT_SIZE, .take_line = take_line, .context = search};
    bool was_read = line_reader_read(&reader, path, error);
    while (search->count)
        finish(search, &search->texts[0]);

    if (was_read)
        arena_release_to(scratch);
    return was_read;
}

bool report_finder_explain_none(const struct report_finder *finder, const char *input, struct error *error)
{
    if (finder->unreadable_count)
        return error_set(error, "the report at %s:%zu is cut short, damaged, or of another schema than %d",
                         finder->unreadable_path, finder->unreadable_line, REPORT_SCHEMA);
    return error_set(error, "%s holds no JSON report. cudagate writes one with --format json or --report",
                     input);
}
