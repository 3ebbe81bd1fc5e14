#include "stack/command/shell.h"

#include <ctype.h>

enum { LONGEST_WORD = 1 << 16 };

struct scanner {
    const char *at;
    const struct environment *environment;
};

/* $NAME and ${NAME}. Whatever else starts with a dollar is kept as it is. */
static void expand_variable(struct scanner *scanner, struct buffer *word)
{
    const char *start = scanner->at + 1;
    bool braced = *start == '{';
    start += braced;
    size_t length = 0;
    while (isalnum((unsigned char)start[length]) || start[length] == '_')
        length++;
    if (!length || (braced && start[length] != '}') || word->length > LONGEST_WORD) {
        buffer_append(word, scanner->at++, 1);
        return;
    }
    const char *value = environment_get(scanner->environment, text_slice(start, length));
    buffer_format(word, "%s", value ? value : "");
    scanner->at = start + length + braced;
}

static const char *read_word(struct scanner *scanner)
{
    struct buffer word = {0};
    for (char quote = 0; *scanner->at && (quote || !strchr(" \t\r\n;&|()", *scanner->at));) {
        char c = *scanner->at;
        if (c == quote || (!quote && (c == '\'' || c == '"'))) {
            quote = (char)(quote ? 0 : c);
            scanner->at++;
        } else if (c == '$' && quote != '\'') {
            expand_variable(scanner, &word);
        } else {
            scanner->at += c == '\\' && quote != '\'' && scanner->at[1];
            buffer_append(&word, scanner->at++, 1);
        }
    }
    return buffer_text(&word);
}

/* Keywords and assignments stand before the command's own words. */
static bool take_prefix(const char *word, struct environment *environment)
{
    const char *value = text_after(word, "="), *name = text_until(word, "=");
    if (value && !strpbrk(value, "$`") && strlen(value) < LONGEST_WORD &&
        text_is_one_of(name, "PATH LD_LIBRARY_PATH PYTHONPATH"))
        *environment = environment_with(environment, name, value);
    return (value && !strchr(name, '/')) ||
           text_is_one_of(word, "exec export if then else elif do while ! { command");
}

bool shell_next_command(const char **text, struct environment *environment, const string_vec *arguments,
                        string_vec *words)
{
    struct scanner scanner = {*text, environment};
    *words = (string_vec){0};
    while (*scanner.at) {
        if (strchr(" \t\r", *scanner.at) || text_starts_with(scanner.at, "\\\n")) {
            scanner.at += *scanner.at == '\\' ? 2 : 1;
        } else if (*scanner.at == '#') {
            scanner.at += strcspn(scanner.at, "\n");
        } else if (strchr("\n;&|()", *scanner.at)) {
            scanner.at++;
            if (words->count)
                break;
        } else {
            const char *word = read_word(&scanner);
            if (text_is_one_of(word, "$@ ${@} $*")) {
                vec_each (argument, arguments)
                    vec_push(words, *argument);
            } else if (words->count || !take_prefix(word, environment)) {
                vec_push(words, word);
            }
        }
    }
    *text = scanner.at;
    return words->count;
}
