#include "commands/explain.h"

#include "base/suggest.h"
#include "verdict/catalogue.h"

static const char *severity_name(const struct catalogue_entry *entry)
{
    return entry->severity == SEVERITY_ERROR ? "error" : "warning";
}

static void print_paragraph(struct buffer *out, const char *label, const char *text)
{
    enum { INDENT = 12, WIDTH = 100 };
    string_vec words = text_words(text, " ");
    size_t column = INDENT;
    buffer_format(out, "  %-*s", INDENT - 3, label);
    vec_each (word, &words) {
        if (column > INDENT && column + strlen(*word) > WIDTH) {
            buffer_format(out, "\n%*s", INDENT - 1, "");
            column = INDENT;
        }
        buffer_format(out, " %s", *word);
        column += strlen(*word) + 1;
    }
    buffer_format(out, "\n");
}

static void print_entry(struct buffer *out, const struct catalogue_entry *entry)
{
    buffer_format(out, "%s (%s, exit code %d)\n", entry->id, severity_name(entry), entry->exit_code);
    print_paragraph(out, "cause:", entry->cause);
    print_paragraph(out, "seen as:", entry->symptoms);
    print_paragraph(out, "remedy:", entry->remedy);
}

static void print_code(struct buffer *out, const struct exit_code_entry *code, bool in_full)
{
    buffer_format(out, "%-3d  %s\n", code->code, code->meaning);
    array_each (entry, catalogue) {
        if (entry->exit_code == code->code && in_full) {
            buffer_format(out, "\n");
            print_entry(out, entry);
        } else if (entry->exit_code == code->code) {
            buffer_format(out, "       %s\n", entry->id);
        }
    }
}

static const char *explain_topic(const char *topic, struct error *error)
{
    struct buffer out = {0};
    size_t count;
    const struct exit_code_entry *codes = exit_codes(&count);
    for (size_t i = 0; i < count; i++)
        if (!topic || text_to_int(topic, -1) == codes[i].code)
            print_code(&out, &codes[i], topic);
    string_vec ids = {0};
    array_each (entry, catalogue) {
        vec_push(&ids, entry->id);
        if (topic && text_equal(entry->id, text_lower(topic)))
            print_entry(&out, entry);
    }
    int number = text_to_int(topic, 0);
    if (number > 128 && number <= 128 + 64)
        buffer_format(&out, "%d  Signal %d (%s) ended the gate or the job%s\n", number, number - 128,
                      strsignal(number - 128),
                      number == 137 ? ". That is often the out-of-memory killer: see oom-killed" : "");
    if (!out.length)
        error->message = text_format("`%s` is neither a finding nor an exit code of cudagate%s", topic,
                                     topic ? suggest_hint(topic, &ids) : "");
    return out.data;
}

static const char *explain_as_markdown(void)
{
    struct buffer out = {0};
    size_t count;
    const struct exit_code_entry *codes = exit_codes(&count);
    buffer_format(
        &out, "# Exit codes and findings\n\n"
              "<!-- Made by `make docs` from checks/verdict/findings/. -->\n\n"
              "The tens say who must act. 8x: fix the image, which fails on any host. 9x: the image, the "
              "container's\n"
              "settings and this host do not fit, and another host or setting may. 10x: this node failed a "
              "live test.\n"
              "With several errors the lowest code wins, except that 103 beats any 9x. Warnings leave the "
              "code 0 unless\n"
              "`--strict` is given. [What blocks a job](checks.md#what-blocks-a-job) says when an error is "
              "only a warning.\n"
              "`cudagate explain ID` prints the same text as this page.\n\n| Code | Meaning |\n|---|---|\n");
    for (size_t i = 0; i < count; i++)
        buffer_format(&out, "| %d | %s |\n", codes[i].code, codes[i].meaning);
    for (size_t i = 0; i < count; i++)
        array_each (entry, catalogue)
            if (entry->exit_code == codes[i].code)
                buffer_format(&out,
                              "\n## %s\n\nExit code %d, %s. %s\n\n- Otherwise seen as: %s\n- Remedy: %s\n",
                              entry->id, entry->exit_code, severity_name(entry), entry->cause,
                              entry->symptoms, entry->remedy);
    return buffer_text(&out);
}

const char *explain_command(const struct options *options, struct error *error)
{
    const char *topic = options->command[0];
    if (topic && options->command[1]) {
        error->message = "`explain` takes one argument, a finding or an exit code";
        return NULL;
    }

    if (options->as_markdown)
        return explain_as_markdown();
    return explain_topic(topic, error);
}
