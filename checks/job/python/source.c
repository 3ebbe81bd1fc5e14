#include "job/python/source.h"

#include "job/python/tokens.h"

#include <sys/param.h>

enum {
    MAX_BLOCK_DEPTH = 100, /* as in CPython */
    MAX_NAME_LENGTH = 256,
};

struct block {
    size_t indent;
    size_t first_event;
    struct guard guard;
    bool never_runs; /* `if TYPE_CHECKING`, and `if __name__ == "__main__"` in a module */
    bool is_handler; /* `except` */
    bool is_try;
};

struct scanner {
    struct source source;
    enum source_role role;
    struct map origins; /* For each name that an import binds, its full name: np gives numpy. */
    VEC(struct block) blocks;

    const struct statement *statement;
    bool statement_starts_process;
    struct block block; /* that holds the statement */
    struct block ended; /* the outermost that has just ended, if any */
};

/* A name such as np.random.seed, in a statement. */
struct reference {
    char name[MAX_NAME_LENGTH]; /* in full, as in numpy.random.seed */
    bool is_imported;
    size_t next; /* the index of the token after it */
};

struct guard guard_within(struct guard outer, struct guard inner)
{
    return (struct guard){
        .may_not_run = outer.may_not_run || inner.may_not_run,
        .is_caught = outer.is_caught || inner.is_caught,
        .is_fallback = outer.is_fallback || inner.is_fallback,
    };
}

bool guard_is_surer(struct guard a, struct guard b)
{
    if (a.is_caught != b.is_caught)
        return b.is_caught;
    return !a.may_not_run && b.may_not_run;
}

bool guard_is_surest_yet(struct map *guards, const char *key, struct guard guard)
{
    const struct guard *earlier = map_get(guards, key);
    if (earlier && !guard_is_surer(guard, *earlier))
        return false;

    map_put(guards, key, arena_copy(&guard, sizeof guard));
    return true;
}

static bool has(const struct scanner *scanner, size_t index, const char *text)
{
    return statement_has(scanner->statement, index, text);
}

static bool is_word(const struct scanner *scanner, size_t index)
{
    return statement_token(scanner->statement, index).kind == TOKEN_WORD;
}

static const char *text_at(const struct scanner *scanner, size_t index)
{
    return token_text(statement_token(scanner->statement, index));
}

/* The string at INDEX, if it is the whole of an argument, a subscript or a value. Otherwise NULL. */
static const char *literal_at(const struct scanner *scanner, size_t index)
{
    bool ends_there = statement_token(scanner->statement, index + 1).kind == TOKEN_END ||
                      has(scanner, index + 1, ",") || has(scanner, index + 1, ")") ||
                      has(scanner, index + 1, "]");

    if (statement_token(scanner->statement, index).kind != TOKEN_TEXT || !ends_there)
        return NULL;
    return text_at(scanner, index);
}

static void emit(struct scanner *scanner, struct event event)
{
    event.line = scanner->statement->line;
    event.guard = scanner->block.guard;
    vec_push(&scanner->source.events, event);
}

/* Imports. */

/* Reads a module's name, with any dots before it, and moves INDEX past it. */
static const char *read_module(const struct scanner *scanner, size_t *index)
{
    struct buffer name = {0};

    for (bool wants_word = true;; ++*index) {
        bool is_dot = has(scanner, *index, ".");
        if (!is_dot && !(wants_word && is_word(scanner, *index) && !has(scanner, *index, "import")))
            return buffer_text(&name);

        struct token token = statement_token(scanner->statement, *index);
        buffer_append(&name, token.start, token.length);
        wants_word = is_dot;
    }
}

/* Reads `as NAME`, or gives NULL if that is not what follows. */
static const char *read_alias(const struct scanner *scanner, size_t *index)
{
    if (!has(scanner, *index, "as"))
        return NULL;

    *index += 2;
    return text_at(scanner, *index - 1);
}

static void bind(struct scanner *scanner, const char *name, const char *origin)
{
    if (strlen(origin) < MAX_NAME_LENGTH)
        map_put(&scanner->origins, name, (void *)origin);
}

static void scan_import(struct scanner *scanner)
{
    for (size_t index = 1; is_word(scanner, index); index++) {
        const char *module = read_module(scanner, &index);
        const char *package = text_until(module, ".");
        const char *alias = read_alias(scanner, &index);

        if (alias)
            bind(scanner, alias, module);
        else
            bind(scanner, package, package);
        if (*module)
            emit(scanner, (struct event){.kind = EVENT_IMPORT, .name = module});
    }
}

static void scan_from_import(struct scanner *scanner)
{
    size_t index = 1;
    struct event event = {.kind = EVENT_IMPORT, .name = read_module(scanner, &index)};
    if (!*event.name || strlen(event.name) >= MAX_NAME_LENGTH || !has(scanner, index, "import"))
        return;

    index++;
    if (has(scanner, index, "("))
        index++;

    for (; is_word(scanner, index) || has(scanner, index, "*"); index++) {
        const char *member = text_at(scanner, index++);
        const char *alias = text_or(read_alias(scanner, &index), member);

        bind(scanner, alias, text_format("%s.%s", event.name, member));
        vec_push(&event.members, member);
    }
    emit(scanner, event);
}

/* Other statements. */

static void append_token(char name[MAX_NAME_LENGTH], struct token token)
{
    size_t length = strlen(name);
    size_t added = MIN(token.length, MAX_NAME_LENGTH - 1 - length);

    memcpy(name + length, token.start, added);
    name[length + added] = '\0';
}

static void read_reference(const struct scanner *scanner, size_t index, struct reference *reference)
{
    reference->name[0] = '\0';
    append_token(reference->name, statement_token(scanner->statement, index));

    const char *origin = map_get(&scanner->origins, reference->name);
    reference->is_imported = origin != NULL;
    if (origin)
        memcpy(reference->name, origin, strlen(origin) + 1);

    for (index++; has(scanner, index, ".") && is_word(scanner, index + 1); index += 2) {
        append_token(reference->name, statement_token(scanner->statement, index));
        append_token(reference->name, statement_token(scanner->statement, index + 1));
    }
    reference->next = index;
}

static void scan_trait(struct scanner *scanner, const char *name)
{
    enum code_trait trait = trait_of_name(name);
    if (trait == TRAIT_NONE)
        return;

    if (trait == TRAIT_STARTS_PROCESS)
        scanner->statement_starts_process = true;
    emit(scanner, (struct event){.kind = EVENT_TRAIT, .trait = trait});
}

/* TARGET is a name in the module `os`. Returns whether a variable is given a value there. */
static bool scan_environ(struct scanner *scanner, const struct reference *target)
{
    enum { OPENING, NAME, AFTER_NAME, SIGN_OR_DEFAULT, VALUE };
    size_t at = target->next;
    struct event setting = {.kind = EVENT_SETTING, .name = literal_at(scanner, at + NAME)};
    if (!setting.name)
        return false;

    if (text_equal(target->name, "os.environ") && has(scanner, at + SIGN_OR_DEFAULT, "=")) {
        setting.value = literal_at(scanner, at + VALUE);
    } else if (text_equal(target->name, "os.environ.setdefault")) {
        setting.value = literal_at(scanner, at + SIGN_OR_DEFAULT);
        setting.is_default = true;
    } else if (!text_is_one_of(target->name, "os.putenv os.unsetenv os.environ.pop") &&
               !has(scanner, 0, "del")) {
        return false;
    }

    emit(scanner, setting);
    return true;
}

/* Whether the statement's strings are shown to a person. */
static bool is_message(const struct scanner *scanner)
{
    static const char speakers[] =
        "raise assert print exit warn warning error info debug critical exception write echo add_argument";

    vec_each (token, &scanner->statement->tokens) {
        if (token->kind == TOKEN_TEXT || token->kind == TOKEN_STRING || text_equal(token_text(*token), "="))
            break;
        if (token->kind == TOKEN_WORD && text_is_one_of(token_text(*token), speakers))
            return true;
    }
    return false;
}

static bool is_capitalised(struct token token)
{
    return *token.start >= 'A' && *token.start <= 'Z';
}

/* Any other way to give a variable a value, as in env["NAME"] = x, {"NAME": x} and dict(NAME=x). */
static void scan_key(struct scanner *scanner, size_t index)
{
    struct token key = statement_token(scanner->statement, index);
    if (index == 0 || !is_capitalised(key))
        return;

    bool starts_item =
        has(scanner, index - 1, ",") || has(scanner, index - 1, "(") || has(scanner, index - 1, "{");
    bool is_assigned = has(scanner, index + 2, "=") || has(scanner, index + 2, "+=");
    bool is_given = starts_item && has(scanner, index + 1, key.kind == TOKEN_WORD ? "=" : ":");

    if ((is_given && !is_message(scanner)) ||
        (key.kind == TOKEN_TEXT && has(scanner, index + 1, "]") && is_assigned))
        emit(scanner, (struct event){.kind = EVENT_SETTING, .name = token_text(key)});
}

/* Returns the index of the last token that it has dealt with. */
static size_t scan_reference(struct scanner *scanner, size_t index)
{
    struct reference reference;
    read_reference(scanner, index, &reference);

    if (text_is_one_of(reference.name, "importlib.import_module __import__"))
        emit(scanner,
             (struct event){.kind = EVENT_IMPORT_BY_CALL, .name = literal_at(scanner, reference.next + 1)});
    else if (text_starts_with(reference.name, "os.") && scan_environ(scanner, &reference))
        return reference.next + 1;
    else if (reference.is_imported)
        scan_trait(scanner, reference.name);
    return reference.next - 1;
}

static void scan_strings(struct scanner *scanner)
{
    bool starts_process = scanner->statement_starts_process;
    string_vec libraries = libraries_named_in(scanner->statement);
    vec_each (library, &libraries)
        emit(scanner, (struct event){.kind = EVENT_LIBRARY_NAME, .name = *library});

    if (spells_installer(scanner->statement, starts_process) && (starts_process || !is_message(scanner)))
        emit(scanner, (struct event){.kind = EVENT_TRAIT, .trait = TRAIT_SPELLS_INSTALLER});
}

static bool may_be_path(struct token token)
{
    static const char suffix[] = ".py";
    size_t length = strlen(suffix);

    return (token.kind == TOKEN_TEXT || token.kind == TOKEN_STRING) && token.length > length &&
           (*token.start == '/' || strncmp(token.start + token.length - length, suffix, length) == 0);
}

static void scan_expressions(struct scanner *scanner)
{
    const struct statement *statement = scanner->statement;
    bool is_docstring = statement->tokens.count == 1;
    if (is_docstring)
        return;

    scanner->statement_starts_process = false;
    for (size_t index = 0; index < statement->tokens.count; index++) {
        struct token token = statement_token(statement, index);
        bool is_attribute = index > 0 && has(scanner, index - 1, ".");

        scan_key(scanner, index);
        if (token.kind == TOKEN_WORD && !is_attribute)
            index = scan_reference(scanner, index);
        else if (token.kind == TOKEN_TEXT && is_capitalised(token))
            scan_trait(scanner, token_text(token));

        if (may_be_path(token))
            emit(scanner, (struct event){.kind = EVENT_PATH, .name = token_text(token)});
    }
    scan_strings(scanner);
}

/* Blocks. */

static bool is_main_test(const struct scanner *scanner)
{
    enum { LEFT = 1, SIGN, RIGHT, LENGTH };

    if (scanner->statement->tokens.count != LENGTH || !has(scanner, SIGN, "=="))
        return false;
    if (has(scanner, LEFT, "__name__"))
        return text_equal(literal_at(scanner, RIGHT), "__main__");
    return has(scanner, RIGHT, "__name__") && text_equal(text_at(scanner, LEFT), "__main__");
}

static bool is_never_true(const struct scanner *scanner)
{
    if (is_main_test(scanner))
        return scanner->role != SOURCE_IS_MAIN;

    struct reference condition;
    read_reference(scanner, 1, &condition);
    return condition.next == scanner->statement->tokens.count &&
           text_ends_with(condition.name, "TYPE_CHECKING");
}

static bool mentions(const struct scanner *scanner, const char *word)
{
    for (size_t index = 0; index < scanner->statement->tokens.count; index++)
        if (has(scanner, index, word))
            return true;
    return false;
}

static struct guard guard_of_header(const struct scanner *scanner)
{
    bool is_main_block = has(scanner, 0, "if") && is_main_test(scanner);

    if (has(scanner, 0, "class") || has(scanner, 0, "try") || is_main_block)
        return (struct guard){0};
    if (has(scanner, 0, "except"))
        return (struct guard){.may_not_run = true, .is_fallback = true};
    if (has(scanner, 0, "with"))
        return (struct guard){.is_caught = mentions(scanner, "suppress")};

    /* The `else` of a `try` runs only if the imports in that went well. */
    bool follows_success = has(scanner, 0, "else") && scanner->ended.is_handler;
    bool tests_presence =
        (has(scanner, 0, "if") || has(scanner, 0, "elif")) && mentions(scanner, "find_spec");
    return (struct guard){.may_not_run = true, .is_caught = follows_success || tests_presence};
}

static void leave_ended_blocks(struct scanner *scanner)
{
    const struct statement *statement = scanner->statement;

    scanner->block = (struct block){0};
    scanner->ended = (struct block){0};
    for (; scanner->blocks.count; scanner->blocks.count--) {
        const struct block *block = &scanner->blocks.items[scanner->blocks.count - 1];
        if (!statement->starts_line || statement->indent > block->indent) {
            scanner->block = *block;
            return;
        }
        scanner->ended = *block;
    }
}

static void enter_block(struct scanner *scanner)
{
    struct block block = {
        .indent = scanner->statement->indent,
        .first_event = scanner->source.events.count,
        .guard = guard_within(scanner->block.guard, guard_of_header(scanner)),
        .never_runs = scanner->block.never_runs || (has(scanner, 0, "if") && is_never_true(scanner)),
        .is_handler = has(scanner, 0, "except"),
        .is_try = has(scanner, 0, "try"),
    };

    /* Only an `except` shows that a `try` catches anything. */
    if (block.is_handler && scanner->ended.is_try)
        for (size_t i = scanner->ended.first_event; i < block.first_event; i++)
            scanner->source.events.items[i].guard.is_caught = true;

    vec_push(&scanner->blocks, block);
    if (scanner->blocks.count > MAX_BLOCK_DEPTH)
        scanner->source.error = "its blocks are nested too deeply";
}

static void scan_statement(struct scanner *scanner)
{
    if (has(scanner, 0, "import"))
        scan_import(scanner);
    else if (has(scanner, 0, "from"))
        scan_from_import(scanner);
    else
        scan_expressions(scanner);
}

struct source source_read(const char *text, enum source_role role)
{
    struct lexer lexer = lexer_start(text);
    struct scanner scanner = {.role = role};

    while (!scanner.source.error && (scanner.statement = lexer_next(&lexer))) {
        leave_ended_blocks(&scanner);
        if (!scanner.block.never_runs)
            scan_statement(&scanner);
        if (scanner.statement->opens_block)
            enter_block(&scanner);
    }

    if (lexer.error)
        scanner.source.error = lexer.error;
    return scanner.source;
}
