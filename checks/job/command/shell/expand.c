/* Expands a word, and splits it into fields as it goes. Where a character came from decides what may still
 * happen to it. With X="a b", the word $X"c d" expands to `a bc d`, of which only the first blank came from
 * an expansion. So the fields are `a` and `bc d`. */
#include "job/command/shell/shell.h"

#define WHITE_SPACE " \t\n"

enum { MAX_WORD_LENGTH = 1 << 20, CHARACTERS_IN_A_STEP = 256 };

enum origin {
    FROM_QUOTES,
    FROM_SCRIPT,    /* It may be part of a pattern. */
    FROM_EXPANSION, /* It may also separate fields. */
};

struct field {
    bool exists; /* Quotes make one, even if it is empty. */
    struct buffer text;
    struct buffer pattern; /* with a backslash before each special character that was quoted */
};

struct expander {
    struct shell *shell;
    bool is_assigned;   /* `~` is also expanded after a colon. */
    string_vec *fields; /* NULL if the word stays one value */
    struct field field;
    bool follows_white_space; /* which ended a field, and forms one separator with what comes next */
};

static void add_word(struct expander *expander, const struct word *word, enum origin of_plain_text);

/* Fields. */

static void end_field(struct expander *expander)
{
    struct shell *shell = expander->shell;
    const char *text = buffer_text(&expander->field.text);
    const char *pattern = buffer_text(&expander->field.pattern);
    bool is_pattern = !(shell->options & OPTION_NOGLOB) && has_wildcard(pattern);
    expander->field = (struct field){0};

    string_vec paths = {0};
    if (is_pattern)
        paths = is_known(text) ? shell_glob(shell, pattern) : words_of(text_format("%s" UNKNOWN_WORDS, text));
    vec_append(expander->fields, &paths);
    if (!paths.count && !(is_pattern && shell->options & OPTION_NULLGLOB))
        vec_push(expander->fields, text);
}

static void separate(struct expander *expander, bool is_white_space)
{
    bool has_field = expander->field.exists;

    if (has_field || (!is_white_space && !expander->follows_white_space))
        end_field(expander);
    expander->follows_white_space = is_white_space && (has_field || expander->follows_white_space);
}

static void add_character(struct expander *expander, char character, enum origin origin)
{
    if (strchr(UNKNOWN_MARKS, character))
        character = *(expander->fields && origin != FROM_QUOTES ? UNKNOWN_WORDS : UNKNOWN);
    if (origin == FROM_QUOTES && strchr("*?[]()|\\!^", character))
        buffer_append(&expander->field.pattern, "\\", 1);

    buffer_append(&expander->field.pattern, &character, 1);
    buffer_append(&expander->field.text, &character, 1);
    expander->field.exists = true;
}

static void add(struct expander *expander, const char *text, enum origin origin)
{
    struct shell *shell = expander->shell;
    if (expander->field.text.length + strlen(text) > MAX_WORD_LENGTH)
        shell_reach_limit(shell, "a word grows to more than 1 MiB");

    const char *separators = "";
    if (expander->fields && origin == FROM_EXPANSION)
        separators = text_or(shell_get(shell, "IFS"), WHITE_SPACE);
    if (!is_known(separators) && *text) {
        text = UNKNOWN;
        separators = "";
    }

    expander->field.exists |= origin == FROM_QUOTES;
    for (size_t i = 0; text[i] && shell_spend(shell, (i + 1) % CHARACTERS_IN_A_STEP == 0); i++) {
        if (strchr(separators, text[i]))
            separate(expander, strchr(WHITE_SPACE, text[i]));
        else
            add_character(expander, text[i], origin);
    }
}

/* Substitutions. */

static enum origin origin_of(const struct part *part)
{
    return part->is_quoted ? FROM_QUOTES : FROM_EXPANSION;
}

/* What the commands print, less the final newlines. They start no job, and leave their status behind. */
static const char *substitute(struct shell *shell, const struct node *commands)
{
    struct shell *child = shell_copy(shell);
    child->result.output = "";
    child->around.output_is_kept = true;
    child->around.status_is_tested = false;
    if (shell->is_bash)
        child->options &= ~(unsigned)OPTION_ERREXIT;

    struct result result = evaluate_subshell(child, commands);
    shell->substitution_status = result.status;
    if (shell->is_bash)
        shell->result.status = result.status;

    char *output = text_format("%s", text_or(result.output, UNKNOWN));
    for (size_t length = strlen(output); length && output[length - 1] == '\n'; length--)
        output[length - 1] = '\0';
    return output;
}

static void add_value(struct expander *expander, const struct part *part, struct parameter parameter)
{
    if (!parameter.is_list || !expander->fields || (parameter.is_joined && part->is_quoted)) {
        add(expander, text_or(parameter_text(expander->shell, parameter), ""), origin_of(part));
        return;
    }

    /* The shells disagree about a list outside quotes, if other characters than blanks separate. */
    bool only_blanks_separate = text_consists_of(text_or(shell_get(expander->shell, "IFS"), ""), WHITE_SPACE);
    if (!part->is_quoted && !only_blanks_separate && parameter.words.count > 1)
        parameter.words = words_of(UNKNOWN_WORDS);

    vec_each (word, &parameter.words) {
        if (word != parameter.words.items)
            separate(expander, true);
        add(expander, *word, strstr(*word, UNKNOWN_WORDS) ? FROM_SCRIPT : origin_of(part));
    }
}

/* ${name-word}, ${name=word}, ${name+word} and ${name?word} */
static void add_with_fallback(struct expander *expander, const struct part *part, struct parameter parameter)
{
    struct shell *shell = expander->shell;
    char operation = *part->operation;
    enum truth is_missing = truth_not(parameter_is_set(parameter));
    if (part->counts_empty_as_unset)
        is_missing = value_is_empty(parameter_text(shell, parameter));

    if (is_missing == MAYBE && operation != '?') {
        /* The operand may or may not be expanded, so whatever it would assign becomes unknown. */
        struct shell *other = shell_copy(shell);
        (void)expand_text(other, part->operand);
        if (operation == '=' && is_name(part->name))
            shell_set(other, part->name, UNKNOWN); /* `set -a` exports it. */
        shell_join(shell, other);
        add(expander, UNKNOWN, FROM_EXPANSION);
    } else if (operation == '+' || (operation == '-' && is_missing == YES)) {
        add(expander, "", origin_of(part));
        if (operation == '-' || is_missing == NO)
            add_word(expander, part->operand, origin_of(part));
    } else if (is_missing != YES) {
        add_value(expander, part, parameter);
    } else if (operation == '=' && is_name(part->name)) {
        const char *text = expand_text(shell, part->operand);
        shell_set(shell, part->name, text);
        add(expander, text, origin_of(part));
    } else {
        shell_exit_failing(shell);
    }
}

static void add_parameter(struct expander *expander, const struct part *part)
{
    struct parameter parameter = parameter_get(expander->shell, part);

    if (text_is_one_of(part->operation, "- = + ?"))
        add_with_fallback(expander, part, parameter);
    else
        add_value(expander, part, parameter_edit(expander->shell, part, parameter));
}

/* Words. */

static void add_plain_text(struct expander *expander, const struct word *word, const struct part *part,
                           enum origin origin)
{
    const char *home = text_or(shell_get(expander->shell, "HOME"), UNKNOWN);
    bool is_last = part == &word->parts.items[word->parts.count - 1];
    const char *ends = expander->is_assigned ? "/:" : "/";
    bool may_be_home = part == word->parts.items;

    for (const char *text = part->text.data; *text; may_be_home = true) {
        if (may_be_home && *text == '~' && (is_last || strpbrk(text, ends))) {
            add(expander, strcspn(text, ends) == 1 ? home : UNKNOWN, FROM_QUOTES);
            text += strcspn(text, ends);
        }

        const char *next_home = expander->is_assigned ? strstr(text, ":~") : NULL;
        size_t length = next_home ? (size_t)(next_home - text) + 1 : strlen(text);
        add(expander, text_slice(text, length), origin);
        text += length;
    }
}

static void add_word(struct expander *expander, const struct word *word, enum origin of_plain_text)
{
    struct shell *shell = expander->shell;

    vec_each (part, &word->parts) {
        if (!shell->is_reachable)
            return;

        switch (part->kind) {
        case PART_TEXT:
            if (part->is_quoted)
                add(expander, part->text.data, FROM_QUOTES);
            else
                add_plain_text(expander, word, part, of_plain_text);
            break;
        case PART_PARAMETER:
            add_parameter(expander, part);
            break;
        case PART_COMMAND:
            add(expander, substitute(shell, part->command), origin_of(part));
            break;
        case PART_ARITHMETIC:
            add(expander, arithmetic_value(shell, expand_text(shell, part->operand)), origin_of(part));
            break;
        case PART_OPAQUE:
            if (part->command)
                (void)substitute(shell, part->command);
            add(expander, UNKNOWN, origin_of(part));
            break;
        }
    }
}

/* bash also finds `~` in an argument that looks like an assignment, as in `env PYTHONPATH=~/lib`. */
static void add_argument(struct expander *expander, const struct word *word)
{
    expander->is_assigned = expander->shell->is_bash && word->value;
    if (expander->is_assigned)
        add(expander, text_format("%s%s", word->variable, word->appends ? "+=" : "="), FROM_SCRIPT);
    add_word(expander, expander->is_assigned ? word->value : word, FROM_SCRIPT);
}

bool has_braces(const struct shell *shell, const struct word *word)
{
    const char *inside = NULL;
    bool is_list = false;

    vec_each (part, &word->parts) {
        const char *plain = part->is_quoted ? "" : text_or(part->text.data, "");
        inside = inside ? plain : text_after(plain, "{");
        is_list |= text_after(inside, ",") || text_after(inside, "..");
    }
    return shell->is_bash && is_list;
}

string_vec expand_words(struct shell *shell, word_vec words)
{
    string_vec fields = {0};

    vec_each (word, &words) {
        struct expander expander = {.shell = shell, .fields = &fields};
        if (has_braces(shell, *word))
            vec_push(&fields, text_format("%s" UNKNOWN_WORDS, text_until(expand_text(shell, *word), "{")));
        else if ((*word)->literal && !strpbrk((*word)->literal, "*?[(~"))
            vec_push(&fields, (*word)->literal);
        else
            add_argument(&expander, *word);

        if (expander.field.exists)
            end_field(&expander);
    }
    return fields;
}

static struct field *expand_whole(struct shell *shell, const struct word *word, bool is_assigned)
{
    struct expander expander = {.shell = shell, .is_assigned = is_assigned};
    add_word(&expander, word, FROM_SCRIPT);
    return arena_copy(&expander.field, sizeof expander.field);
}

const char *expand_text(struct shell *shell, const struct word *word)
{
    return buffer_text(&expand_whole(shell, word, false)->text);
}

const char *expand_assigned(struct shell *shell, const struct word *word)
{
    return buffer_text(&expand_whole(shell, word, true)->text);
}

const char *expand_pattern(struct shell *shell, const struct word *word)
{
    return buffer_text(&expand_whole(shell, word, false)->pattern);
}
