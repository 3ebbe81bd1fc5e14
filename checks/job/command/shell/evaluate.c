/* Compound commands: lists, branches, loops, subshells and redirections. */
#include "job/command/programs/programs.h"

#include "base/path.h"

#include <unistd.h>

enum { MAX_DEPTH = 200 };
/* After so many rounds of a loop, whatever still changes from one round to the next becomes unknown. */
enum { MAX_EXACT_ROUNDS = 100, MAX_ROUNDS_IN_DOUBT = 2 };

/* False if NODE is not to be evaluated. Otherwise the caller lowers the reading's depth afterwards. */
static bool descend(struct shell *shell, const struct node *node)
{
    if (!shell->is_reachable)
        return false;

    shell->place = node->place;
    if (shell->reading->depth >= MAX_DEPTH)
        shell_reach_limit(shell, text_format("commands are nested more than %d deep", MAX_DEPTH));
    if (!shell_spend(shell, 1))
        return false;

    shell->reading->depth++;
    return true;
}

/* Branches. */

static struct shell *test(struct shell *shell, const struct node *node);

/* Success and failure stay apart through &&, || and !, so that in `a && X=1 && b`, b is sure of X. */
static struct shell *test_parts(struct shell *shell, const struct node *node)
{
    if (node->kind == NODE_AND) {
        struct shell *failed = test(shell, node->condition);
        shell_join(failed, test(shell, node->body));
        return failed;
    }
    if (node->kind == NODE_OR) {
        struct shell *fallback = test(shell, node->condition);
        fallback->around.is_fallback = true;
        struct shell *failed = test(fallback, node->body);
        shell_join(shell, fallback);
        return failed;
    }
    if (node->kind == NODE_NOT) {
        struct shell *succeeded = test(shell, node->body);
        struct shell *failed = shell_meeting_point(shell);
        shell_jump(shell, failed);
        shell_join(shell, succeeded);
        return failed;
    }
    if (node->kind == NODE_LIST && node->children.count == 1 && !node->redirections.count)
        return test(shell, node->children.items[0]);

    evaluate(shell, node);
    return shell_fork(shell, shell->result.status);
}

/* Returns the state in which NODE has failed, and leaves SHELL as that in which it has succeeded. */
static struct shell *test(struct shell *shell, const struct node *node)
{
    if (!descend(shell, node))
        return shell_fork(shell, MAYBE);

    struct surroundings around = shell->around;
    shell->around.status_is_tested = true;
    struct shell *failed = test_parts(shell, node);
    shell->reading->depth--;

    shell->around = around;
    shell->result.status = YES;
    failed->around = around;
    failed->result.status = NO;
    return failed;
}

/* The same, for the condition of an `if` or a loop. */
static struct shell *test_condition(struct shell *shell, const struct node *node)
{
    bool was_condition = shell->around.is_condition;
    shell->around.is_condition = true;

    struct shell *failed = test(shell, node);
    shell->around.is_condition = was_condition;
    failed->around.is_condition = was_condition;
    return failed;
}

static void run_and_or(struct shell *shell, const struct node *node)
{
    struct shell *failed = test(shell, node->condition);

    failed->around.is_fallback = true;
    evaluate(node->kind == NODE_AND ? shell : failed, node->body);
    shell_join(shell, failed);
}

static void run_if(struct shell *shell, const struct node *node)
{
    struct shell *failed = test_condition(shell, node->condition);

    evaluate(shell, node->body);
    if (node->otherwise)
        evaluate(failed, node->otherwise);
    else
        failed->result.status = YES;
    shell_join(shell, failed);
}

static void run_case(struct shell *shell, const struct node *node)
{
    const char *subject = expand_text(shell, node->words.items[0]);
    struct shell *after = shell_meeting_point(shell);

    vec_each (item, &node->children) {
        if (!shell->is_reachable || !shell_spend(shell, 1))
            break;

        enum truth matches = NO;
        vec_each (pattern, &(*item)->words)
            if (matches != YES)
                matches = truth_or(matches, value_matches(subject, expand_pattern(shell, *pattern)));

        struct shell *matched = shell_fork(shell, truth_not(matches));
        evaluate(matched, *item);
        shell_join(after, matched);
    }

    shell->result.status = YES;
    shell_join(shell, after);
}

/* Loops. */

static void run_body(struct shell *shell, const struct node *node)
{
    evaluate(shell, node->body);
    shell_jump(shell->around.loop->continued, shell);
}

static size_t count_file_changes(const struct history *history)
{
    return history->written_paths.count + history->made_paths.count + history->files_may_appear;
}

/* A `while`, or a `for` whose words cannot be counted. It is followed until another round would change
 * nothing that is known. */
static void repeat(struct shell *shell, const struct node *node)
{
    const struct history *history = &shell->reading->history;
    struct shell *left = shell->around.loop->left;
    int rounds_in_doubt = 0;

    for (int round = 0; shell->is_reachable && shell_spend(shell, 1); round++) {
        struct shell *before = shell_copy(shell);
        size_t file_changes = count_file_changes(history);

        struct shell *done =
            node->condition ? test_condition(shell, node->condition) : shell_fork(shell, MAYBE);
        done->result.status = truths_join(before->result.status, YES);
        shell_join(left, done);
        if (!node->condition)
            shell_set(shell, node->name, UNKNOWN);
        run_body(shell, node);

        rounds_in_doubt += left->is_reachable;
        if (shell->is_reachable && (round >= MAX_EXACT_ROUNDS || rounds_in_doubt >= MAX_ROUNDS_IN_DOUBT))
            shell_join(shell, before);
        if (shells_equal(shell, before) && file_changes == count_file_changes(history))
            break;
    }

    /* A loop that never ends has started all that its shell ever will. */
    if (!left->is_reachable) {
        shell->result.status = MAYBE;
        shell_exit(shell);
    }
    shell->is_reachable = false;
}

static void run_loop(struct shell *shell, const struct node *node)
{
    string_vec words = expand_words(shell, node->words);
    struct loop loop = {shell_meeting_point(shell), shell_meeting_point(shell), shell->around.loop};
    shell->around.loop = arena_copy(&loop, sizeof loop);

    if (node->condition || !words_are_counted(words, words.count)) {
        repeat(shell, node);
    } else if (!words.count) {
        shell->result.status = YES;
    } else {
        for (size_t i = 0; i < words.count && shell->is_reachable && shell_spend(shell, 1); i++) {
            shell_set(shell, node->name, words.items[i]);
            run_body(shell, node);
        }
    }

    shell->around.loop = loop.outer;
    shell_join(shell, loop.left);
}

/* Subshells. */

struct result evaluate_subshell(struct shell *child, const struct node *node)
{
    child->around.endings = arena_new(struct endings);
    child->around.loop = NULL;
    if (child->around.returned)
        child->around.returned = shell_meeting_point(child);

    evaluate(child, node);
    if (child->around.returned)
        shell_join(child, child->around.returned);
    return shell_finish(child);
}

static void run_in_background(struct shell *shell, const struct node *node)
{
    shell_print(shell, UNKNOWN);

    struct shell *child = shell_copy(shell);
    child->around.is_in_background = true;
    shell->result = evaluate_subshell(child, node->body);
    shell->result.status = YES;
}

/* What flows through a pipe is not followed. */
static void run_pipeline(struct shell *shell, const struct node *node)
{
    struct shell *writer = shell_copy(shell);
    writer->around.output_is_kept = false;
    shell->result = evaluate_subshell(writer, node->condition);
    shell->result.status = MAYBE;

    struct shell *reader = shell_copy(shell);
    reader->around.input = UNKNOWN;
    shell->result = evaluate_subshell(reader, node->body);
    if (shell->options & OPTION_PIPEFAIL)
        shell->result.status = truth_and(shell->result.status, MAYBE);
}

/* One command. */

static void define_function(struct shell *shell, const struct node *node)
{
    bool is_exported = shell->is_bash && shell->options & OPTION_ALLEXPORT;

    shell_put(
        shell, function_variable(node->name),
        (struct variable){.text = UNKNOWN, .function = node->body, .is_exported = truth_of(is_exported)});
    shell->result.status = YES;
}

static void run_by_kind(struct shell *shell, const struct node *node)
{
    switch (node->kind) {
    case NODE_SIMPLE:
        shell->result.status = simple_command_run(shell, node);
        break;
    case NODE_LIST:
        if (!node->children.count)
            shell->result.status = YES;
        vec_each (child, &node->children)
            evaluate(shell, *child);
        break;
    case NODE_AND:
    case NODE_OR:
        run_and_or(shell, node);
        break;
    case NODE_NOT:
        shell_join(shell, test(shell, node));
        break;
    case NODE_IF:
        run_if(shell, node);
        break;
    case NODE_CASE:
        run_case(shell, node);
        break;
    case NODE_LOOP:
        run_loop(shell, node);
        break;
    case NODE_PIPELINE:
        run_pipeline(shell, node);
        break;
    case NODE_BACKGROUND:
        run_in_background(shell, node);
        break;
    case NODE_SUBSHELL:
        shell->result = evaluate_subshell(shell_copy(shell), node->body);
        break;
    case NODE_CONDITION:
        shell->result.status = condition_of_bash(shell, node->words);
        break;
    case NODE_ARITHMETIC:
        shell->result.status = arithmetic_status(shell, expand_text(shell, node->words.items[0]));
        break;
    case NODE_FUNCTION:
        define_function(shell, node);
        break;
    }
}

/* Redirections. */

/* Whether a file can be written depends on the user and the mounts, and /dev/tcp on the network. */
static enum truth can_open(const struct shell *shell, enum redirection_kind kind, const char *target)
{
    if (kind == REDIRECT_TEXT || text_is_one_of(target, "/dev/null /dev/stdout /dev/stderr"))
        return YES;
    if (kind == REDIRECT_DUPLICATE)
        return text_is_one_of(target, "0 1 2 -") ? YES : MAYBE;

    const char *needed = kind == REDIRECT_READ ? target : path_directory(target);
    return truth_and(shell_file_exists(shell, needed), MAYBE);
}

/* Returns whether it succeeds. */
static enum truth redirect(struct shell *shell, const struct node *node,
                           const struct redirection *redirection)
{
    const char *target = expand_text(shell, redirection->target);
    enum truth succeeds = can_open(shell, redirection->kind, target);

    if (redirection->is_of_both_streams)
        shell_need_bash(shell, "&>");
    if (redirection->kind == REDIRECT_WRITE &&
        !file_is_directory(shell_root(shell), shell_path(shell, target))) {
        shell_note_written(shell, target);
        shell_note_library_names(shell, words_of(target));
    }

    /* Among several commands, it is not known which reads what. */
    if (redirection->descriptor == STDIN_FILENO)
        shell->around.input =
            redirection->kind == REDIRECT_TEXT && node->kind == NODE_SIMPLE ? target : UNKNOWN;
    if (redirection->descriptor == STDOUT_FILENO && !text_equal(target, "1"))
        shell->around.output_is_kept = false;
    else if (redirection->kind == REDIRECT_DUPLICATE && text_equal(target, "1"))
        shell_print(shell, UNKNOWN);
    return succeeds;
}

static void run_redirected(struct shell *shell, const struct node *node)
{
    struct surroundings around = shell->around;

    /* $(<file) prints the file, and after `exec >file` nothing is printed where we think. */
    if (node->kind == NODE_SIMPLE &&
        (!node->words.count || text_equal(node->words.items[0]->literal, "exec")))
        shell_print(shell, UNKNOWN);

    enum truth succeeds = YES;
    vec_each (redirection, &node->redirections)
        succeeds = truth_and(succeeds, redirect(shell, node, *redirection));

    /* A script that does not test for the failure counts on its command having run. */
    struct shell *failed = shell_fork(shell, succeeds == MAYBE && !around.status_is_tested ? YES : succeeds);
    failed->result.status = NO;
    if (shell->is_reachable)
        run_by_kind(shell, node);
    shell->result.status = truth_and(shell->result.status, succeeds);

    shell->around = around;
    shell_join(shell, failed);
}

/* Failure. */

/* Its variables are joined into the script's. That it may end the script is left out. */
static void run_error_trap(struct shell *shell, struct variable trap)
{
    struct shell *trapped = shell_copy(shell);
    trapped->around.endings = arena_new(struct endings);
    variables_put(&trapped->variables, ERROR_TRAP, (struct variable){0});
    (void)script_run_text(trapped, trap.text);

    const struct job *job = trapped->around.endings->normal.result.job;
    if (job && job != shell->result.job && job->process->around.is_after_exec && !job->is_everyday)
        shell_add_sign(shell, SIGN_STRONG, "if this fails, a trap starts another job");

    variables_put(&trapped->variables, ERROR_TRAP, trap);
    trapped->result = shell->result;
    shell_join(shell, trapped);
}

static void handle_failure(struct shell *shell, const struct node *node)
{
    bool counts = node->kind == NODE_SIMPLE || node->kind == NODE_PIPELINE || node->kind == NODE_SUBSHELL ||
                  node->kind == NODE_CONDITION || node->kind == NODE_ARITHMETIC;
    if (!counts || !shell->is_reachable || shell->around.status_is_tested || shell->result.status == YES)
        return;

    struct variable trap = variables_get(&shell->variables, ERROR_TRAP);
    if (shell->options & OPTION_ERREXIT) {
        shell->place = node->place;
        shell_exit_failing(shell);
        shell->is_reachable = shell->result.status == MAYBE;
        shell->result.status = YES;
    } else if (trap.text) {
        run_error_trap(shell, trap);
    }
}

void evaluate(struct shell *shell, const struct node *node)
{
    if (!descend(shell, node))
        return;

    if (node->redirections.count)
        run_redirected(shell, node);
    else
        run_by_kind(shell, node);
    handle_failure(shell, node);
    shell->reading->depth--;
}
