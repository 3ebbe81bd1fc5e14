/* `test` and [[ ... ]]. A condition is split at its weakest operator, until single tests are left. */
#include "job/command/shell/shell.h"

#include <errno.h>
#include <stdlib.h>

#define FILE_OPERATORS "-e -f -d -s -x -r -w -b -c -p -S -g -u -k -O -G -N"
#define NUMBER_OPERATORS "-eq -ne -lt -le -gt -ge"

/* `test` gets its words expanded. Those of [[ are expanded only when they are reached. */
struct condition {
    string_vec tokens;         /* For [[, those that are plain text, and "" for the others. */
    const struct word **words; /* NULL for `test` */
};

static struct condition part_of(struct condition condition, size_t first, size_t end)
{
    return (struct condition){{condition.tokens.items + first, end - first, 0},
                              condition.words ? condition.words + first : NULL};
}

static const char *operand_at(struct shell *shell, struct condition condition, size_t index)
{
    return condition.words ? expand_text(shell, condition.words[index]) : condition.tokens.items[index];
}

static enum truth test_file(const struct shell *shell, char letter, const char *given)
{
    const char *path = shell_path(shell, given);
    enum truth exists = shell_file_exists(shell, given);
    struct stat status;
    if (exists != YES || letter == 'e' || !file_stat(shell_root(shell), path, &status))
        return exists;

    if (letter == 'f')
        return truth_of(S_ISREG(status.st_mode));
    if (letter == 'd')
        return truth_of(S_ISDIR(status.st_mode));
    if (letter == 's' && S_ISREG(status.st_mode))
        return truth_of(status.st_size > 0);
    if (letter == 'x' && !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return shell_may_have_made(shell, path) ? MAYBE : NO;
    if ((letter == 'x' && status.st_mode & S_IXOTH) || (letter == 'r' && status.st_mode & S_IROTH))
        return YES;
    return MAYBE;
}

static enum truth test_unary(const struct shell *shell, const char *operation, const char *operand)
{
    if (text_equal(operation, "-z"))
        return value_is_empty(operand);
    if (text_equal(operation, "-n"))
        return truth_not(value_is_empty(operand));
    if (text_equal(operation, "-v") && shell->is_bash && is_name(operand))
        return parameter_is_set((struct parameter){.text = shell_get(shell, operand)});
    return text_is_one_of(operation, FILE_OPERATORS) ? test_file(shell, operation[1], operand) : MAYBE;
}

static enum truth compare_numbers(struct shell *shell, struct condition condition)
{
    long numbers[2];
    bool are_known = true;
    for (size_t i = 0; i < 2; i++) {
        const char *text = operand_at(shell, condition, 2 * i);
        if (condition.words)
            text = arithmetic_value(shell, *text ? text : "0");

        char *end;
        errno = 0;
        numbers[i] = strtol(text, &end, 10);
        are_known &= end != text && !*end && !errno;
    }
    if (!are_known)
        return MAYBE;

    const char *operation = condition.tokens.items[1];
    if (numbers[0] == numbers[1])
        return truth_of(text_is_one_of(operation, "-eq -le -ge"));
    return truth_of(text_is_one_of(operation, numbers[0] < numbers[1] ? "-ne -lt -le" : "-ne -gt -ge"));
}

static enum truth compare_texts(struct shell *shell, struct condition condition)
{
    const char *left = operand_at(shell, condition, 0);
    if (condition.words)
        return value_matches(left, expand_pattern(shell, condition.words[2]));
    return values_equal(left, condition.tokens.items[2]);
}

/* Where the operator stands between two operands and outside parentheses, or 0. */
static size_t find_operator(string_vec tokens, const char *operation)
{
    int depth = 0;

    for (size_t i = 0; i + 1 < tokens.count; i++) {
        depth += text_equal(tokens.items[i], "(") - text_equal(tokens.items[i], ")");
        if (i && !depth && text_equal(tokens.items[i], operation))
            return i;
    }
    return 0;
}

static enum truth decide(struct shell *shell, struct condition condition)
{
    enum { MAX_TOKENS = 200 };
    size_t count = condition.tokens.count;
    const char **tokens = condition.tokens.items;
    if (!count || count > MAX_TOKENS)
        return MAYBE;

    if (count == 1)
        return truth_not(value_is_empty(operand_at(shell, condition, 0)));
    if (count == 3 && text_is_one_of(tokens[1], NUMBER_OPERATORS))
        return compare_numbers(shell, condition);
    if (count == 3 && text_is_one_of(tokens[1], shell->is_bash ? "= ==" : "="))
        return compare_texts(shell, condition);
    if (count == 3 && text_equal(tokens[1], "!="))
        return truth_not(compare_texts(shell, condition));

    size_t or_at = find_operator(condition.tokens, condition.words ? "||" : "-o");
    size_t at = or_at ? or_at : find_operator(condition.tokens, condition.words ? "&&" : "-a");
    if (at) {
        enum truth left = decide(shell, part_of(condition, 0, at));
        if (condition.words && left == truth_of(or_at))
            return left;

        /* For `test`, what is not known may be an error, which fails the whole. So may [ -n $UNSET -o a ]. */
        enum truth right = decide(shell, part_of(condition, at + 1, count));
        if (!condition.words && (left == MAYBE || right == MAYBE || *tokens[at - 1] == '-'))
            return MAYBE;
        return or_at ? truth_or(left, right) : truth_and(left, right);
    }

    if (text_equal(tokens[0], "!"))
        return truth_not(decide(shell, part_of(condition, 1, count)));
    if (text_equal(tokens[0], "(") && text_equal(tokens[count - 1], ")"))
        return decide(shell, part_of(condition, 1, count - 1));
    if (count == 2)
        return test_unary(shell, tokens[0], operand_at(shell, condition, 1));

    /* The operands of =~ and the like may still run commands. */
    for (size_t i = 0; i < count; i++)
        (void)operand_at(shell, condition, i);
    return MAYBE;
}

enum truth condition_test(struct shell *shell, string_vec operands)
{
    if (!words_are_counted(operands, operands.count))
        return MAYBE;

    /* Scripts count on the errors of [ "$UNSET" -eq 1 ] and [ $UNSET = 1 ]. */
    bool lacks_number = operands.count == 3 && text_is_one_of(operands.items[1], NUMBER_OPERATORS) &&
                        strings_contain(&operands, "");
    bool lacks_operand =
        operands.count == 2 && text_is_one_of(operands.items[0], "= == != " NUMBER_OPERATORS);
    if (!operands.count || lacks_number || lacks_operand)
        return NO;
    return decide(shell, (struct condition){.tokens = operands});
}

enum truth condition_of_bash(struct shell *shell, word_vec words)
{
    struct condition condition = {.words = words.items};
    vec_each (word, &words)
        vec_push(&condition.tokens, text_or((*word)->literal, ""));

    shell_need_bash(shell, "[[");
    return decide(shell, condition);
}
