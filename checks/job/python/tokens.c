#include "job/python/tokens.h"

#include <ctype.h>

enum {
    MAX_TOKENS = 16384,
    FIRST_NON_ASCII = 0x80,
};

struct quoting {
    char quote;
    size_t width; /* 1, or 3 for triple quotes */
    bool has_fields;
};

struct lexer lexer_start(const char *text)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";

    if (text_starts_with(text, byte_order_mark))
        text += strlen(byte_order_mark);
    return (struct lexer){.at = text, .line = 1};
}

static bool is_word_character(char character)
{
    unsigned char byte = (unsigned char)character;
    return isalnum(byte) || byte == '_' || byte >= FIRST_NON_ASCII;
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

static bool is_line_end(char character)
{
    return character == '\n' || character == '\r';
}

/* Moves past one character. CR LF counts as one. */
static void step(struct lexer *lexer)
{
    if (!*lexer->at)
        return;

    if (lexer->at[0] == '\r' && lexer->at[1] == '\n')
        lexer->at++;
    if (is_line_end(*lexer->at))
        lexer->line++;
    lexer->at++;
}

static void skip_comment(struct lexer *lexer)
{
    lexer->at += strcspn(lexer->at, "\r\n");
}

static bool is_at_closing_quote(const struct lexer *lexer, struct quoting quoting)
{
    for (size_t i = 0; i < quoting.width; i++)
        if (lexer->at[i] != quoting.quote)
            return false;
    return true;
}

/* Moves to the closing quote. Returns whether the string has neither an escape nor a field. */
static bool skip_string_body(struct lexer *lexer, struct quoting quoting)
{
    bool is_plain = true;

    for (; !is_at_closing_quote(lexer, quoting); step(lexer)) {
        char character = *lexer->at;
        bool may_span_lines = quoting.width > 1 || quoting.has_fields;
        if (!character || (is_line_end(character) && !may_span_lines)) {
            lexer->error = "a string is never closed";
            break;
        }

        if (character == '\\' || (character == '{' && quoting.has_fields))
            is_plain = false;
        if (character == '\\')
            step(lexer);
    }
    return is_plain;
}

static struct token read_word_or_string(struct lexer *lexer)
{
    const char *word = lexer->at;
    while (is_word_character(*lexer->at))
        lexer->at++;

    size_t length = (size_t)(lexer->at - word);
    if (!is_quote(*lexer->at) || length > 2 || strspn(word, "bfrtuBFRTU") < length)
        return (struct token){.kind = TOKEN_WORD, .start = word, .length = length};

    struct quoting quoting = {.quote = *lexer->at, .width = 3, .has_fields = strspn(word, "bruBRU") < length};
    if (!is_at_closing_quote(lexer, quoting))
        quoting.width = 1;
    lexer->at += quoting.width;

    struct token token = {.kind = TOKEN_STRING, .start = lexer->at};
    if (skip_string_body(lexer, quoting))
        token.kind = TOKEN_TEXT;
    token.length = (size_t)(lexer->at - token.start);

    if (!lexer->error)
        lexer->at += quoting.width;
    return token;
}

static struct token read_token(struct lexer *lexer)
{
    if (is_word_character(*lexer->at) || is_quote(*lexer->at))
        return read_word_or_string(lexer);

    struct token token = {.kind = TOKEN_OPERATOR, .start = lexer->at, .length = 1};
    if (lexer->at[1] == '=' && strchr("=!<>:+-*/%&|^@", *lexer->at))
        token.length = 2;
    lexer->at += token.length;
    return token;
}

/* Python refuses a file whose meaning depends on the width of a tab. A form feed starts the count again. */
static size_t read_indent(struct lexer *lexer)
{
    size_t indent = 0;

    for (; *lexer->at && strchr(" \t\f", *lexer->at); lexer->at++)
        indent = *lexer->at == '\f' ? 0 : indent + 1;
    return indent;
}

/* Skips what only parts tokens. Within brackets, DEPTH is above 0, and a line's end is such a thing too. */
static void skip_space(struct lexer *lexer, int depth)
{
    for (;;) {
        char character = *lexer->at;
        if (character == '#') {
            skip_comment(lexer);
        } else if (character == '\\' && is_line_end(lexer->at[1])) {
            step(lexer);
            step(lexer);
        } else if (character == ' ' || character == '\t' || character == '\f' ||
                   (depth > 0 && is_line_end(character))) {
            step(lexer);
        } else {
            return;
        }
    }
}

/* Whether a colon at this point ends a header, and is not that of an annotation or a lambda. */
static bool colon_opens_block(const struct statement *statement)
{
    static const char *const keywords[] = {"if",     "elif",    "else", "for", "while", "try",
                                           "except", "finally", "with", "def", "class", "async"};

    array_each (keyword, keywords)
        if (statement_has(statement, 0, *keyword))
            return true;

    /* These two are also ordinary names. */
    bool is_soft_keyword = statement_has(statement, 0, "match") || statement_has(statement, 0, "case");
    return is_soft_keyword && statement->tokens.count > 1 && !statement_has(statement, 1, "=") &&
           !statement_has(statement, 1, ".");
}

static void read_statement(struct lexer *lexer)
{
    struct statement *statement = &lexer->statement;
    int depth = 0;

    for (skip_space(lexer, depth); *lexer->at && !lexer->error; skip_space(lexer, depth)) {
        char character = *lexer->at;
        if (!statement->tokens.count)
            statement->line = lexer->line;

        bool is_colon = character == ':' && lexer->at[1] != '=';
        statement->opens_block = depth == 0 && is_colon && colon_opens_block(statement);
        if (statement->opens_block || character == ';' || is_line_end(character)) {
            lexer->is_within_line = !is_line_end(character);
            step(lexer);
            return;
        }

        if (character == '(' || character == '[' || character == '{')
            depth++;
        if (character == ')' || character == ']' || character == '}')
            depth--;
        if (depth < 0)
            break;

        struct token token = read_token(lexer);
        if (statement->tokens.count < MAX_TOKENS)
            vec_push(&statement->tokens, token);
    }

    if (depth != 0 && !lexer->error)
        lexer->error = "its brackets do not match";
}

const struct statement *lexer_next(struct lexer *lexer)
{
    struct statement *statement = &lexer->statement;
    statement->tokens.count = 0;

    while (!statement->tokens.count && *lexer->at && !lexer->error) {
        statement->starts_line = !lexer->is_within_line;
        if (statement->starts_line)
            statement->indent = read_indent(lexer);
        read_statement(lexer);
    }

    if (lexer->error || !statement->tokens.count)
        return NULL;
    return statement;
}

struct token statement_token(const struct statement *statement, size_t index)
{
    if (index >= statement->tokens.count)
        return (struct token){.kind = TOKEN_END, .start = ""};
    return statement->tokens.items[index];
}

bool statement_has(const struct statement *statement, size_t index, const char *text)
{
    struct token token = statement_token(statement, index);
    if (token.kind != TOKEN_WORD && token.kind != TOKEN_OPERATOR)
        return false;
    return *token.start == *text && strncmp(token.start, text, token.length) == 0 && !text[token.length];
}

char *token_text(struct token token)
{
    return text_slice(token.start, token.length);
}
