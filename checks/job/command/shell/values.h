/* Text of which parts are known only when the script runs. A mark stands for each such part, so that
 * `--host=$(hostname)` is still seen to be an option. A real byte like a mark merely reads as unknown. */
#pragma once

#include "base/text.h"

/* Any text. A variable that holds nothing else may also be unset. */
#define UNKNOWN "\x01"
/* In a list of words: the same, outside quotes, so that it may be any number of words. */
#define UNKNOWN_WORDS "\x02"
#define UNKNOWN_MARKS UNKNOWN UNKNOWN_WORDS

enum truth { NO, YES, MAYBE };

enum truth truth_of(bool fact);
enum truth truth_not(enum truth truth);
enum truth truth_and(enum truth a, enum truth b);
enum truth truth_or(enum truth a, enum truth b);
enum truth truths_join(enum truth a, enum truth b);

/* NULL, which is an unset value, is known. */
bool is_known(const char *value);
enum truth value_is_empty(const char *value);
enum truth values_equal(const char *a, const char *b);
/* PATTERN is a shell pattern, in which a backslash quotes. */
enum truth value_matches(const char *value, const char *pattern);
/* What is known of a value that is either A or B. */
const char *values_join(const char *a, const char *b);
/* The same for two lists of directories: /a:/b and /a:/c:/b give /a:?:/b. */
const char *search_paths_join(const char *a, const char *b);
/* With "?" for what is unknown. */
const char *value_shown(const char *value);

/* Whether it is known how many words the first COUNT stand for. */
bool words_are_counted(string_vec words, size_t count);
bool words_equal(string_vec a, string_vec b);
string_vec words_join(string_vec a, string_vec b);
