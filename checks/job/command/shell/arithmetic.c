/* The arithmetic of $((...)), ((...)) and `let` is not worked out. A lone number or variable is known, as in
 * ${1:0:1} and (( $# )). Anything else is unknown, and if it assigns, so is each variable that it names. */
#include "job/command/shell/shell.h"

static bool may_assign(const char *expression)
{
    for (const char *sign = strchr(expression, '='); sign; sign = strchr(sign + 1, '='))
        if (sign[1] != '=' && (sign == expression || !strchr("=!<>", sign[-1])))
            return true;
    return strstr(expression, "++") || strstr(expression, "--") || strstr(expression, "<<") ||
           strstr(expression, ">>");
}

const char *arithmetic_value(struct shell *shell, const char *expression)
{
    if (may_assign(expression)) {
        string_vec names = text_words(expression, "+-*/%<>=!&|^~?:;,()[] \t\n");
        vec_each (name, &names)
            if (is_name(*name) && shell_spend(shell, 1) &&
                !variables_get(&shell->variables, *name).is_readonly)
                shell_set(shell, *name, UNKNOWN);
        return UNKNOWN;
    }

    const char *text = text_trim(expression);
    if (is_name(text))
        text = text_or(shell_value(shell, text), "0");

    bool is_octal = text[0] == '0' && text[1];
    return !is_octal && text_to_int(text, -1) >= 0 ? text : UNKNOWN;
}

enum truth arithmetic_status(struct shell *shell, const char *expression)
{
    return truth_not(values_equal(arithmetic_value(shell, expression), "0"));
}
