#include "request/options.h"

#include "base/quantity.h"
#include "base/suggest.h"
#include "request/values.h"

enum {
    RUN = 1 << VERB_RUN,
    ON_HOST = RUN | 1 << VERB_CHECK,
    JUDGING = ON_HOST | 1 << VERB_IMAGE,
    OFF_HOST = 1 << VERB_IMAGE | 1 << VERB_INSPECT | 1 << VERB_INIT,
    READING = ON_HOST | OFF_HOST,
};

static const char *const verb_names[] = {"run",     "check", "image", "inspect", "init",
                                         "explain", "copy",  "help",  "version"};

struct option_row;
typedef bool option_reader(struct options *options, const struct option_row *row, const char *value,
                           struct error *error);

struct option_row {
    const char *name, *variable;
    unsigned verbs;
    option_reader *read;
    size_t field;
};

static void *field_of(struct options *options, const struct option_row *row)
{
    return (char *)options + row->field;
}

static bool read_flag(struct options *options, const struct option_row *row, const char *value,
                      struct error *error)
{
    return boolean_parse(value, field_of(options, row), error);
}

static bool read_text(struct options *options, const struct option_row *row, const char *value,
                      struct error *error)
{
    *(const char **)field_of(options, row) = value;
    return *value || error_set(error, "it is empty");
}

static bool read_number(struct options *options, const struct option_row *row, const char *value,
                        struct error *error)
{
    int *number = field_of(options, row);
    *number = text_to_int(value, -1);
    return (*number >= 0 && *number < MAX_MEMBERS) ||
           error_set(error, "`%s` is not a whole number below %d", value, MAX_MEMBERS);
}

static bool read_setting(struct options *options, const struct option_row *row, const char *value,
                         struct error *error)
{
    vec_push((string_vec *)field_of(options, row), value);
    return strchr(value, '=') || error_set(error, "`%s` is not KEY=VALUE", value);
}

static bool read_format(struct options *options, const struct option_row *row, const char *value,
                        struct error *error)
{
    int choice;
    if (!choice_parse(value, "text json junit", &choice, error))
        return false;
    *(enum format *)field_of(options, row) = (enum format)choice;
    return true;
}

static bool read_mode(struct options *options, const struct option_row *row, const char *value,
                      struct error *error)
{
    options->has_mode = mode_parse(value, field_of(options, row), error);
    return options->has_mode;
}

static bool read_timeout(struct options *options, const struct option_row *row, const char *value,
                         struct error *error)
{
    return duration_parse(value, field_of(options, row), error);
}

static bool read_target(struct options *options, const struct option_row *row, const char *value,
                        struct error *error)
{
    struct target target = {0};
    string_vec pairs = text_words(value, ",");
    vec_each (pair, &pairs) {
        if (!strchr(*pair, '='))
            return error_set(error, "`%s` is not of the form driver=V,gpu=G", value);
        if (!target_set(&target, text_trim(text_until(*pair, "=")), text_trim(text_after(*pair, "=")), error))
            return false;
    }
    return targets_add(field_of(options, row), target, error);
}

#define FIELD(name) offsetof(struct options, name)

static const struct option_row rows[] = {
    {"--manifest", "CUDAGATE_MANIFEST", READING, read_text, FIELD(manifest)},
    {"--set", "CUDAGATE_SET", READING, read_setting, FIELD(settings)},
    {"--format", "CUDAGATE_FORMAT", READING, read_format, FIELD(format)},
    {"--report", "CUDAGATE_REPORT", READING, read_text, FIELD(report_file)},
    {"--mode", "CUDAGATE_MODE", JUDGING, read_mode, FIELD(mode)},
    {"--timeout", "CUDAGATE_TIMEOUT", READING, read_timeout, FIELD(timeout)},
    {"--strict", NULL, JUDGING, read_flag, FIELD(is_strict)},
    {"--verbose", NULL, READING, read_flag, FIELD(is_verbose)},
    {"--target", NULL, 1 << VERB_IMAGE, read_target, FIELD(targets)},
    {"--root", NULL, OFF_HOST, read_text, FIELD(root)},
    {"--config", NULL, OFF_HOST, read_text, FIELD(config)},
    {"--supervise", "CUDAGATE_SUPERVISE", RUN, read_flag, FIELD(supervises)},
    {"--nodes", "CUDAGATE_NODES", ON_HOST, read_number, FIELD(layout.members)},
    {"--node-rank", "CUDAGATE_NODE_RANK", ON_HOST, read_number, FIELD(layout.member)},
    {"--join-address", "CUDAGATE_JOIN_ADDRESS", ON_HOST, read_text, FIELD(layout.address)},
    {"--join-port", "CUDAGATE_JOIN_PORT", ON_HOST, read_number, FIELD(layout.port)},
    {"--markdown", NULL, 1 << VERB_EXPLAIN, read_flag, FIELD(as_markdown)},
    {"--probe", NULL, 1 << VERB_COPY, read_flag, FIELD(copies_probe)},
};

static void note_mistake(struct options *options, const char *mistake)
{
    if (!options->mistake)
        options->mistake = mistake;
}

static void apply(struct options *options, const struct option_row *row, const char *source,
                  const char *value)
{
    struct error error;
    if (!row->read(options, row, value, &error))
        note_mistake(options, text_format("%s: %s", source, error.message));
}

static char **read_verb(struct options *options, char **arguments)
{
    if (!*arguments)
        note_mistake(options, "no command was given; see `cudagate --help`");
    if (!*arguments || **arguments == '-')
        return arguments;
    string_vec names = {0};
    array_each (name, verb_names) {
        if (text_equal(*name, *arguments)) {
            options->verb = (enum verb)(name - verb_names);
            return arguments + 1;
        }
        vec_push(&names, *name);
    }
    const char *hint = suggest_hint(*arguments, &names);
    note_mistake(options, text_format("unknown command `%s`%s", *arguments,
                                      *hint ? hint : "; to start a job, put -- before it"));
    for (char **word = arguments; *word; word++)
        if (text_equal(*word, "--"))
            return word;
    return arguments;
}

/* Returns how many arguments it took. */
static int read_option(struct options *options, char **arguments, bool *was_given)
{
    const char *name = text_until(*arguments, "="), *value = text_after(*arguments, "=");
    string_vec names = {0};
    array_each (row, rows) {
        vec_push(&names, row->name);
        if (!text_equal(row->name, name))
            continue;
        bool takes_next = !value && row->read != read_flag && arguments[1] && !text_equal(arguments[1], "--");
        value = takes_next ? arguments[1] : !value && row->read == read_flag ? "true" : value;
        was_given[row - rows] = true;
        if (!(row->verbs & 1U << options->verb))
            note_mistake(options, text_format("%s does not apply to `%s`", name, verb_names[options->verb]));
        else if (!value)
            note_mistake(options, text_format("%s needs a value", name));
        else
            apply(options, row, name, value);
        return 1 + takes_next;
    }
    note_mistake(options, text_format("unknown option %s%s", name, suggest_hint(name, &names)));
    return 1;
}

static void read_variables(struct options *options, const struct environment *environment,
                           const bool *was_given)
{
    string_vec from_options = options->settings;
    options->settings = (string_vec){0};
    array_each (row, rows) {
        const char *value = row->variable ? environment_value(environment, row->variable) : NULL;
        /* A gradual roll-out sets CUDAGATE_MODE in the image, and must not disarm the image's build. */
        if (!value || !(row->verbs & 1U << options->verb) ||
            (row->read == read_mode && options->verb == VERB_IMAGE))
            continue;
        string_vec values = text_words(value, row->read == read_setting ? ";" : "");
        vec_each (each, &values)
            if ((row->read == read_setting || !was_given[row - rows]) && *text_trim(*each))
                apply(options, row, row->variable, text_trim(*each));
    }
    vec_each (setting, &from_options)
        vec_push(&options->settings, *setting);
}

static bool has_separator(char **arguments)
{
    while (*arguments && !text_equal(*arguments, "--"))
        arguments++;
    return *arguments;
}

struct options options_parse(char **arguments, const struct environment *environment)
{
    struct options options = {.layout = {.member = -1, .members = -1}};
    bool was_given[array_count(rows)] = {0};
    arguments = read_verb(&options, arguments);
    /* After a mistake, a stray word may be the value of an unknown option. */
    while (*arguments && !text_equal(*arguments, "--") &&
           (**arguments == '-' || (options.mistake && has_separator(arguments)))) {
        if (text_is_one_of(*arguments, "--help -h --version -V"))
            return (struct options){.verb =
                                        text_is_one_of(*arguments, "--help -h") ? VERB_HELP : VERB_VERSION,
                                    .command = arguments};
        arguments += read_option(&options, arguments, was_given);
    }
    options.command = arguments + text_equal(*arguments, "--");
    read_variables(&options, environment, was_given);
    if (options.verb == VERB_RUN && !*options.command)
        note_mistake(
            &options,
            "there is no command to run after --; to check without starting one, use `cudagate check`");
    if (options.config && !options.root)
        note_mistake(&options, "--config describes an unpacked image, so it needs --root");
    return options;
}

const char *options_help(void)
{
    return "cudagate checks a container's CUDA, cuDNN and NCCL against a manifest and the host, then starts "
           "the job.\n"
           "\n"
           "Usage:\n"
           "  cudagate run     [OPTIONS] -- COMMAND [ARG...]  check, then exec; the same as cudagate -- "
           "COMMAND\n"
           "  cudagate check   [OPTIONS] [-- COMMAND...]      check, then exit\n"
           "  cudagate image   [OPTIONS] [-- COMMAND...]      check the image alone; needs no GPU or driver\n"
           "  cudagate inspect [OPTIONS] [-- COMMAND...]      show what will load, and from where\n"
           "  cudagate init    [OPTIONS] [-- COMMAND...]      print a manifest that pins what is there\n"
           "  cudagate explain [--markdown] [ID | EXIT-CODE]  the cause and remedy of a finding\n"
           "  cudagate copy    [--probe] DESTINATION          copy this binary, or its probe\n"
           "\n"
           "Outside run, COMMAND is not started: it only says which program's libraries to judge.\n"
           "\n"
           "Options:\n"
           "  --manifest FILE           default /etc/cudagate.yaml, if it exists     CUDAGATE_MANIFEST\n"
           "  --set KEY=VALUE           override one manifest key; repeatable        CUDAGATE_SET, with ; "
           "between\n"
           "  --format text|json|junit  to stdout, or in run to stderr               CUDAGATE_FORMAT\n"
           "  --report FILE             also write JSON; %h is the host, %p the PID  CUDAGATE_REPORT\n"
           "  --mode enforce|warn|off   warn reports and goes on; off does nothing   CUDAGATE_MODE, except "
           "in image\n"
           "  --timeout DURATION        one deadline for all checks; default 120s    CUDAGATE_TIMEOUT\n"
           "  --strict                  make warnings fail\n"
           "  --supervise               run: stay, and explain an out-of-memory kill CUDAGATE_SUPERVISE\n"
           "  --target driver=V,gpu=G   image: a host to judge against; repeatable\n"
           "  --root DIR                image, inspect, init: an unpacked image\n"
           "  --config FILE             with --root: its OCI config or docker inspect output\n"
           "  --verbose                 say on stderr what was followed, chosen and tried\n"
           "  --help, --version\n"
           "\n"
           "For an NCCL test across nodes, where the launcher's variables do not say:\n"
           "  --nodes N                 how many copies of cudagate take part        CUDAGATE_NODES\n"
           "  --node-rank N             which of them this is, from 0                CUDAGATE_NODE_RANK\n"
           "  --join-address HOST       node 0                                       CUDAGATE_JOIN_ADDRESS\n"
           "  --join-port PORT          default 29417                                CUDAGATE_JOIN_PORT\n"
           "\n"
           "Exit codes: 0 passed; 8x fix the image; 9x the image, its settings and this host do not fit;\n"
           "10x suspect this node; 110 a required check could not run; 126 and 127 COMMAND cannot start.\n";
}
