/* The command line and the CUDAGATE_* variables. An option beats its variable. */
#pragma once

#include "host/launcher.h"
#include "verdict/spec.h"

enum verb {
    VERB_RUN,
    VERB_CHECK,
    VERB_IMAGE,
    VERB_INSPECT,
    VERB_INIT,
    VERB_EXPLAIN,
    VERB_COPY,
    VERB_HELP,
    VERB_VERSION
};
enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_JUNIT };

struct options {
    enum verb verb;
    const char *manifest, *report_file, *root, *config;
    string_vec settings;
    target_vec targets;
    enum format format;
    bool has_mode;
    enum mode mode;
    double timeout; /* 0 if not given */
    bool is_verbose, is_strict, supervises, as_markdown, copies_probe;
    struct job_layout layout;
    char **command; /* ends with NULL, as execvp takes it */
    /* The first mistake. Parsing goes on past it, so that `warn` can still start the job. */
    const char *mistake;
};

struct options options_parse(char **arguments, const struct environment *environment);
const char *options_help(void);
