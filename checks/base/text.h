/* Strings. Every result lives in the arena. */
#pragma once

#include "base/vec.h"

#include <stdarg.h>
#include <stdint.h>

#define NO_BREAK_SPACE "\xc2\xa0" /* as in text that was copied from a web page */

#define PRINTF_LIKE(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);
char *text_vformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* In a function whose last parameters are FORMAT and `...`. */
#define FORMAT_INTO(destination, format)                 \
    do {                                                 \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        (destination) = text_vformat(format, arguments); \
        va_end(arguments);                               \
    } while (0)

char *text_slice(const char *text, size_t length);
char *text_trim(const char *text);
char *text_lower(const char *text);
const char *text_replace(const char *text, const char *old, const char *replacement);
/* "1 node", "2 nodes" */
const char *text_count(size_t count, const char *noun);
/* TEXT, or FALLBACK if TEXT is NULL. */
const char *text_or(const char *text, const char *fallback);

/* NULL equals only NULL, and neither starts nor ends with anything. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Whether TEXT has no character besides those in CHARACTERS. */
bool text_consists_of(const char *text, const char *characters);

/* What follows the first MARKER in TEXT, or NULL. TEXT may be NULL. */
const char *text_after(const char *text, const char *marker);
/* TEXT up to the first of the characters in STOPS. */
char *text_until(const char *text, const char *stops);
/* Whether WORD is one of the space-separated words of LIST. */
bool text_is_one_of(const char *word, const char *list);
/* The same, for a list of patterns. */
bool text_matches(const char *word, const char *globs);
/* TEXT must be decimal digits alone. It may be NULL. */
bool text_to_number(const char *text, uint64_t *number);
/* The same, for a small number, or FALLBACK. */
int text_to_int(const char *text, int fallback);

/* Splits at every separator and keeps the empty pieces. NULL has no pieces. */
string_vec text_split(const char *text, const char *separators);
/* The same without the empty pieces. */
string_vec text_words(const char *text, const char *separators);
char *text_join(const string_vec *pieces, const char *separator);

/* This shares the items of WORDS, and a push to the result copies them first. */
string_vec words_from(string_vec words, size_t first);
string_vec words_of(const char *word);
string_vec words_concat(string_vec first, string_vec second);
/* NULL past the end. */
const char *word_at(string_vec words, size_t index);

bool strings_contain(const string_vec *strings, const char *text);
void strings_add_once(string_vec *strings, const char *text);
/* In version order, in which lib9 comes before lib10. */
void strings_sort(string_vec *strings);

/* A string under construction. A zeroed one is empty. */
struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

void buffer_append(struct buffer *buffer, const char *data, size_t length);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
char *buffer_text(struct buffer *buffer);
