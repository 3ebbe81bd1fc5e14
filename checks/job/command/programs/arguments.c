#include "job/command/programs/programs.h"

#include "base/yaml_tree.h"

static const char *option_name(const char *word)
{
    char *name = text_until(word, "=");
    for (char *underscore = strchr(name, '_'); underscore; underscore = strchr(underscore, '_'))
        *underscore = '-';
    return name;
}

static const char *take_word(struct arguments *arguments)
{
    const char *word = word_at(arguments->rest, 0);
    arguments->rest = words_from(arguments->rest, 1);
    return text_or(word, "");
}

/* Letters that share one dash, as in -sg and -n5. */
static bool read_letters(struct arguments *arguments, const char *word, const struct option_syntax *syntax)
{
    for (const char *letter = word + 1; *letter; letter++) {
        struct given_option option = {.name = text_format("-%c", *letter), .value = ""};
        if (is_listed(option.name, syntax->flags)) {
            vec_push(&arguments->options, option);
            continue;
        }
        if (!syntax->others_take_a_value && !is_listed(option.name, syntax->with_value))
            return false;

        option.value = letter[1] ? letter + 1 : take_word(arguments);
        vec_push(&arguments->options, option);
        break;
    }
    return true;
}

static bool read_option(struct arguments *arguments, const struct option_syntax *syntax)
{
    const char *word = take_word(arguments);
    struct given_option option = {.name = option_name(word), .value = text_after(word, "=")};
    if (syntax->has_words_after_one_dash && word[1] != '-' && !text_consists_of(word + 2, "0123456789"))
        option.name = text_format("-%s", option.name);
    bool is_long = option.name[1] == '-';
    if (!is_known(option.name))
        return false;

    if (is_listed(option.name, syntax->flags)) {
        option.value = text_or(option.value, "");
    } else if (is_listed(option.name, syntax->with_two_values)) {
        option.value = take_word(arguments);
        if (!strchr(option.value, '='))
            option.second_value = take_word(arguments);
    } else if (is_listed(option.name, syntax->with_value) ||
               (is_long && (option.value || syntax->others_take_a_value))) {
        if (!option.value)
            option.value = take_word(arguments);
    } else {
        return !is_long && read_letters(arguments, word, syntax);
    }

    vec_push(&arguments->options, option);
    return true;
}

struct arguments arguments_read(string_vec words, const struct option_syntax *syntax)
{
    struct arguments arguments = {.rest = words};

    while (arguments.rest.count) {
        string_vec before = arguments.rest;
        const char *word = before.items[0];
        if (text_equal(word, "--")) {
            (void)take_word(&arguments);
            break;
        }

        bool is_computed = text_consists_of(word, UNKNOWN_MARKS) && *word;
        if (!is_computed && (word[0] != '-' || !word[1]))
            break;
        if (is_computed || !read_option(&arguments, syntax)) {
            arguments.obstacle = text_until(word, "=");
            arguments.rest = before;
            break;
        }
    }
    return arguments;
}

struct arguments arguments_scan(string_vec words)
{
    struct arguments arguments = {0};

    for (size_t i = 0; i < words.count && !text_equal(words.items[i], "--"); i++) {
        const char *word = words.items[i];
        const char *before = i ? words.items[i - 1] : "";
        bool is_value = *before == '-' && !strchr(before, '=');
        if (!is_value && strspn(word, UNKNOWN_WORDS))
            arguments.obstacle = word;
        if (*word != '-')
            continue;

        const char *value = text_or(text_after(word, "="), text_or(word_at(words, i + 1), ""));
        vec_push(&arguments.options, (struct given_option){.name = option_name(word), .value = value});
    }
    return arguments;
}

void arguments_may_install(struct shell *shell, const struct arguments *arguments, const char *names)
{
    vec_each (option, &arguments->options)
        if (is_listed(option->name, names))
            shell_add_sign(shell, SIGN_STRONG,
                           text_format("the option %s may change the environment", option->name));
}

const char *arguments_get(const struct arguments *arguments, const char *names)
{
    const char *value = NULL;

    vec_each (option, &arguments->options)
        if (is_listed(option->name, names))
            value = option->value;
    return value;
}

const char *yaml_setting(const char *config, const char *key)
{
    if (!config)
        return NULL;
    struct yaml_document document = yaml_parse(config, strlen(config));
    if (document.mistake)
        return UNKNOWN;

    yaml_node_vec pairs = document.root ? document.root->children : (yaml_node_vec){0};
    for (size_t i = 0; i + 1 < pairs.count; i += 2)
        if (text_equal(pairs.items[i]->text, key))
            return *pairs.items[i + 1]->text ? pairs.items[i + 1]->text : UNKNOWN;
    return NULL;
}
