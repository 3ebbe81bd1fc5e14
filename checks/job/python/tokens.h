/* Python source, cut into statements and their tokens. It follows the Language Reference, "Lexical analysis",
 * for Python 3.6 to 3.14, as far as is needed to tell code from strings and comments. The fields of an
 * f-string are only text, so f"{row["id"]}" reads as a string, a word and a string. */
#pragma once

#include "base/text.h"

enum token_kind {
    TOKEN_END,      /* what lies past a statement's last token */
    TOKEN_WORD,     /* a name, a keyword or a number */
    TOKEN_TEXT,     /* a string that means just what stands between its quotes */
    TOKEN_STRING,   /* any other string */
    TOKEN_OPERATOR, /* one character, or two that end in = */
};

struct token {
    enum token_kind kind;
    const char *start; /* for TOKEN_TEXT, after the opening quote */
    size_t length;
};

/* A simple statement, or the header of a block without its colon. */
struct statement {
    VEC(struct token) tokens; /* Those of a very long statement, which is data, are cut off. */
    int line;
    bool starts_line; /* It does not follow a `;` or a header on the same line. */
    size_t indent;    /* of its line */
    bool opens_block;
};

struct lexer {
    const char *at; /* The text ends with a NUL. */
    int line;
    bool is_within_line;
    const char *error; /* why Python would refuse the text */
    struct statement statement;
};

struct lexer lexer_start(const char *text);
/* The next statement, which is valid until the next call. NULL at the end, or after an error. */
const struct statement *lexer_next(struct lexer *lexer);

struct token statement_token(const struct statement *statement, size_t index);
/* Whether the token at INDEX is this word or operator. */
bool statement_has(const struct statement *statement, size_t index, const char *text);
char *token_text(struct token token);

/* What the strings of one Python statement hold. */

/* The words that may be the file name of a library. */
string_vec libraries_named_in(const struct statement *statement);
/* Whether they spell an installer's command, in one string or in a list of them. */
bool spells_installer(const struct statement *statement, bool starts_process);
