/* One simple command: its assignments, and the declaration, function, builtin or program that it names. */
#include "job/command/programs/programs.h"

/* Assignments. */

/* One whose right side has been expanded. Without a right side, its value is neither text nor an array. */
struct assignment {
    const char *name;
    struct variable value;
};

typedef VEC(struct assignment) assignment_vec;

static struct assignment assignment_of(struct shell *shell, const struct word *word)
{
    const char *name = word->variable;
    if (word->value) {
        const char *text = expand_assigned(shell, word->value);
        const char *before = word->appends ? text_or(shell_get(shell, name), "") : "";
        return (struct assignment){name, {.text = text_format("%s%s", before, text)}};
    }

    /* Arrays with holes or keys are not worked out. */
    string_vec elements = expand_words(shell, word->elements);
    string_vec all = words_concat(word->appends ? shell_elements(shell, name) : (string_vec){0}, elements);
    vec_each (element, &elements)
        if (**element == '[')
            all = words_of(UNKNOWN_WORDS);
    return (struct assignment){name, {.is_array = true, .elements = all}};
}

static void assign(struct shell *shell, struct assignment assignment)
{
    if (assignment.value.is_array)
        shell_put(shell, assignment.name, assignment.value);
    else if (assignment.value.text)
        shell_set(shell, assignment.name, assignment.value.text);
}

/* export, local, readonly, declare and typeset. */

/* Collects the assignments, and the letters of the options. False if a name is not known. */
static bool read_arguments(struct shell *shell, word_vec arguments, assignment_vec *assignments,
                           struct buffer *letters)
{
    vec_each (argument, &arguments) {
        if ((*argument)->variable) {
            vec_push(assignments, assignment_of(shell, *argument));
            if (has_braces(shell, *argument))
                assignments->items[assignments->count - 1].value.text = UNKNOWN;
            continue;
        }

        string_vec words = expand_words(shell, (word_vec){.items = argument, .count = 1});
        vec_each (word, &words) {
            struct assignment assignment = {text_until(*word, "="), {.text = text_after(*word, "=")}};
            if (**word == '-' || **word == '+')
                buffer_format(letters, "%s", *word);
            else if (is_name(assignment.name) && words_are_counted(words, words.count))
                vec_push(assignments, assignment);
            else
                return false;
        }
    }
    return true;
}

static void declare(struct shell *shell, struct assignment assignment, const char *letters)
{
    const char *name = strchr(letters, 'f') ? function_variable(assignment.name) : assignment.name;

    /* These change what later assignments do, as `declare -i` does. An unknown array absorbs them. */
    if (strpbrk(letters, "Ailu"))
        assignment.value = (struct variable){.is_array = true, .elements = words_of(UNKNOWN_WORDS)};
    assign(shell, assignment);

    struct variable variable = variables_get(&shell->variables, name);
    if (strchr(letters, 'x')) {
        variable.is_exported = truth_of(!strchr(letters, 'n'));
        variable.place = text_or(variable.place, shell->place);
        variable.step = shell->reading->steps;
    }
    variable.is_readonly |= strchr(letters, 'r') != NULL;
    variables_put(&shell->variables, name, variable);
}

static enum truth run_declaration(struct shell *shell, const char *command, word_vec arguments)
{
    bool is_export = text_equal(command, "export");
    struct buffer options = {0};
    buffer_format(&options, "%s%s", is_export ? "x" : "", text_equal(command, "readonly") ? "r" : "");

    assignment_vec assignments = {0};
    if (!read_arguments(shell, arguments, &assignments, &options))
        return shell_lose_track(shell, "the variables that `%s` is given are computed", command);

    const char *letters = buffer_text(&options);
    if (text_is_one_of(command, "declare typeset") || strpbrk(letters, "naA"))
        shell_need_bash(shell, command);
    if (!assignments.count || strpbrk(letters, strchr(letters, 'x') ? "p" : "pfF"))
        return shell_print_unknown(shell);

    int depth = shell->around.function_depth;
    bool is_local = depth && text_is_one_of(command, "local declare typeset") && !strpbrk(letters, "fg");
    const char *understood = strchr(letters, 'x') ? "-afgrx" : "-aAgilru";
    if (!text_consists_of(letters, is_export ? "-fnx" : understood) ||
        (text_equal(command, "local") && !is_local))
        return shell_lose_track(shell, "this use of `%s` is not followed", command);

    vec_each (assignment, &assignments) {
        /* In dash, a variable that is made local keeps its value. */
        enum truth is_exported = variables_get(&shell->variables, assignment->name).is_exported;
        if (is_local && variables_make_local(&shell->variables, assignment->name, depth) && shell->is_bash)
            shell_put(shell, assignment->name, (struct variable){.is_exported = is_exported});
        declare(shell, *assignment, letters);
    }
    return YES;
}

/* Other commands. */

static enum truth call_function(struct shell *shell, const struct node *body, string_vec words)
{
    struct surroundings around = shell->around;
    string_vec arguments = shell->arguments;

    shell->arguments = words_from(words, 1);
    shell->around.function_depth++;
    shell->around.loop = NULL;
    shell->around.returned = shell_meeting_point(shell);
    evaluate(shell, body);
    shell_join(shell, shell->around.returned);
    variables_restore(&shell->variables, shell->around.function_depth);

    shell->around = around;
    shell->arguments = arguments;
    return shell->result.status;
}

static enum truth run_words(struct shell *shell, string_vec words)
{
    const char *name = words.items[0];
    struct variable variable = variables_get(&shell->variables, function_variable(name));
    if (!shell->is_reachable)
        return NO;

    if (variable.function)
        return call_function(shell, variable.function, words);
    if (variable.text)
        return script_run_unknown(shell,
                                  text_format("`%s` is an alias, or a function that is not known", name));
    if (text_equal(name, CONDA_FUNCTION) && words.count > 1)
        return conda_run_function(shell, words_from(words, 1));
    return builtin_or_program_run(shell, words);
}

/* As in `A=1 command`. If the command changes A itself, the shells disagree about what it is afterwards. */
static enum truth run_with_assignments(struct shell *shell, word_vec assignments, string_vec words)
{
    struct map before = {0};
    vec_each (word, &assignments) {
        struct assignment assignment = assignment_of(shell, *word);
        struct variable old = variables_get(&shell->variables, assignment.name);
        (void)map_add(&before, assignment.name, arena_copy(&old, sizeof old));
        shell_export(shell, assignment.name, text_or(assignment.value.text, UNKNOWN));
    }

    struct variables lent = variables_copy(&shell->variables);
    enum truth status = run_words(shell, words);

    map_each (old, &before) {
        struct variable variable = *(const struct variable *)old->value;
        if (variables_get(&shell->variables, old->key).step != variables_get(&lent, old->key).step)
            variable = (struct variable){.text = UNKNOWN, .is_exported = MAYBE, .place = shell->place};
        variables_put(&shell->variables, old->key, variable);
    }
    return status;
}

enum truth simple_command_run(struct shell *shell, const struct node *node)
{
    word_vec assignments = {.items = node->words.items};
    word_vec command = node->words;
    for (; command.count && command.items[0]->variable; command.items++, command.count--)
        assignments.count++;

    const char *name = command.count && !assignments.count ? command.items[0]->literal : NULL;
    if (text_is_one_of(name, "export local readonly declare typeset"))
        return run_declaration(shell, name,
                               (word_vec){.items = command.items + 1, .count = command.count - 1});

    shell->substitution_status = YES;
    string_vec words = expand_words(shell, command);
    if (!shell->is_reachable || !shell_spend(shell, 0))
        return MAYBE;

    /* POSIX keeps the assignments before these, and bash does not. */
    bool is_special =
        text_is_one_of(word_at(words, 0), ": . eval set shift unset trap break continue return");
    if (assignments.count && words.count && (shell->is_bash || !is_special))
        return run_with_assignments(shell, assignments, words);

    vec_each (word, &assignments)
        assign(shell, assignment_of(shell, *word));
    return words.count ? run_words(shell, words) : shell->substitution_status;
}
