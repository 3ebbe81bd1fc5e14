#include "tools/explain/log_search.h"

#include "verdict/catalogue.h"

#include <assert.h>
#include <ctype.h>
#include <regex.h>

enum { MAX_SHOWN = 300, SHOWN_BEFORE_PHRASE = 150 };

struct watch {
    struct log_message message;
    regex_t pattern;
    bool was_seen;
};

struct log_search {
    VEC(struct watch) watches; /* in the table's order */
    regex_t harmless;
    lead_vec leads;

    char lower_case[LOG_MAX_LINE_LENGTH + 1];
};

static void compile(regex_t *compiled, const char *pattern)
{
    int status = regcomp(compiled, pattern, REG_EXTENDED | REG_NOSUB);
    assert(status == 0);
    (void)status;
}

static bool matches(const regex_t *pattern, const char *line)
{
    return regexec(pattern, line, 0, NULL, 0) == 0;
}

struct log_search *log_search_new(void)
{
    struct log_search *search = arena_new(struct log_search);
    compile(&search->harmless, log_harmless_pattern);

    array_each (entry, catalogue) {
        const char *heading = text_format("error[%s]", entry->id);
        struct log_message verdict = {.rank = LOG_VERDICT, .phrase = heading, .causes = entry->id};
        vec_push(&search->watches, (struct watch){.message = verdict});
    }
    for (size_t i = 0; i < log_message_count; i++)
        vec_push(&search->watches, (struct watch){.message = log_messages[i]});

    vec_each (watch, &search->watches)
        if (watch->message.pattern)
            compile(&watch->pattern, watch->message.pattern);
    return search;
}

static const char *excerpt_around(const char *line, size_t offset)
{
    const char *start = line;
    if (strlen(line) > MAX_SHOWN && offset > SHOWN_BEFORE_PHRASE)
        start += offset - SHOWN_BEFORE_PHRASE;

    const char *before = start > line ? "..." : "";
    const char *after = strlen(start) > MAX_SHOWN ? "..." : "";
    return text_trim(text_format("%s%.*s%s", before, MAX_SHOWN, start, after));
}

/* The first row that the line matches, or NULL. */
static struct watch *find_row(const struct log_search *search)
{
    const char *line = search->lower_case;

    vec_each (watch, &search->watches)
        if (strstr(line, watch->message.phrase) &&
            (!watch->message.pattern || matches(&watch->pattern, line)))
            return watch;
    return NULL;
}

static bool is_harmless(const struct log_search *search, const struct log_message *message)
{
    if (message->rank == LOG_GENERAL && strstr(search->lower_case, "warning"))
        return true;
    return matches(&search->harmless, search->lower_case);
}

void log_search_line(void *context, const char *line, size_t number)
{
    struct log_search *search = context;
    size_t length = strlen(line);
    assert(length <= LOG_MAX_LINE_LENGTH);

    for (size_t i = 0; i <= length; i++)
        search->lower_case[i] = (char)tolower((unsigned char)line[i]);

    struct watch *row = find_row(search);
    if (!row || row->was_seen || is_harmless(search, &row->message))
        return;

    size_t offset = (size_t)(strstr(search->lower_case, row->message.phrase) - search->lower_case);
    vec_push(&search->leads, (struct lead){&row->message, number, excerpt_around(line, offset)});
    row->was_seen = true;
}

lead_vec log_search_end(struct log_search *search)
{
    regfree(&search->harmless);
    vec_each (watch, &search->watches)
        if (watch->message.pattern)
            regfree(&watch->pattern);

    lead_vec ranked = {0};
    for (enum log_rank rank = LOG_VERDICT; rank <= LOG_AFTERMATH; rank++) {
        if (rank == LOG_AFTERMATH && ranked.count)
            break;
        vec_each (lead, &search->leads)
            if (lead->message->rank == rank)
                vec_push(&ranked, *lead);
    }
    return ranked;
}
