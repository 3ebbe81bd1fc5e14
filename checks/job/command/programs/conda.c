/* conda, mamba and micromamba. Their own shell code only asks the program what to do, so it is not read. */
#include "job/command/programs/programs.h"

#include "base/escape.h"
#include "base/path.h"

#include <jansson.h>

static bool is_directory(const struct shell *shell, const char *path)
{
    return is_known(path) && file_is_directory(shell_root(shell), path);
}

/* Finding an environment. */

static const char *root_of(const struct shell *shell, const char *program)
{
    const char *named = shell_value(shell, "MAMBA_ROOT_PREFIX");
    if (named && !text_equal(path_name(program), "conda"))
        return named;

    const char *real_path = text_or(file_real_path(shell_root(shell), program), program);
    const char *installation = path_directory(path_directory(real_path));
    if (!text_equal(path_name(program), "micromamba") &&
        is_directory(shell, path_join(installation, "conda-meta")))
        return installation;

    const char *home = shell_home(shell);
    const char *usual_places[] = {path_join(home, "micromamba"), path_join(home, ".local/share/mamba"),
                                  "/opt/conda"};
    array_each (place, usual_places)
        if (is_directory(shell, *place))
            return *place;
    return installation;
}

/* NULL if there is none of that name. */
static const char *find_environment(const struct shell *shell, const char *root, const char *name)
{
    if (strchr(name, '/')) {
        const char *prefix = shell_clean_path(shell, name);
        return is_directory(shell, prefix) ? prefix : NULL;
    }
    if (text_is_one_of(name, "base root"))
        return is_directory(shell, root) ? root : NULL;

    string_vec folders = words_concat(text_words(shell_get(shell, "CONDA_ENVS_PATH"), ":"),
                                      text_words(shell_get(shell, "CONDA_ENVS_DIRS"), ":"));
    vec_push(&folders, path_join(root, "envs"));
    vec_push(&folders, path_join(shell_home(shell), ".conda/envs"));
    vec_each (folder, &folders)
        if (is_directory(shell, path_join(*folder, name)))
            return path_join(*folder, name);
    return NULL;
}

/* Activation. */

static string_vec files_in(const struct shell *shell, const char *prefix, const char *pattern)
{
    return file_glob(shell_root(shell), path_join(prefix, "etc/conda"), pattern);
}

/* KEY names the object that holds the variables, or is NULL for the whole file. */
static void export_from_json(struct shell *shell, const char *path, const char *key)
{
    const char *text = shell_read_file(shell, path);
    json_t *document = json_loads(text, 0, NULL);
    if (!document && *text)
        (void)shell_lose_track(shell, "%s cannot be read", path);

    const char *place = shell->place;
    const char *name;
    json_t *value;
    shell->place = path;
    json_object_foreach (key ? json_object_get(document, key) : document, name, value) {
        const char *setting = json_string_value(value);
        if (setting && !text_equal(setting, "***unset***"))
            shell_export(shell, text_format("%s", name), text_format("%s", setting));
    }
    shell->place = place;
    json_decref(document);
}

static void export_settings(struct shell *shell, const char *prefix)
{
    string_vec files = files_in(shell, prefix, "env_vars.d/*");
    vec_each (file, &files)
        export_from_json(shell, *file, NULL);

    const char *state = path_join(prefix, "conda-meta/state");
    if (file_exists(shell_root(shell), state))
        export_from_json(shell, state, "env_vars");
}

/* The new environment takes the place of the old one on PATH, and otherwise comes first. */
static void switch_path(struct shell *shell, const char *old_prefix, const char *new_prefix)
{
    string_vec directories = text_split(shell_get(shell, "PATH"), ":");
    const char *programs = path_join(new_prefix, "bin");

    for (size_t i = 0; old_prefix && i < directories.count; i++) {
        if (text_equal(directories.items[i], path_join(old_prefix, "bin"))) {
            directories.items[i] = programs;
            shell_export(shell, "PATH", text_join(&directories, ":"));
            return;
        }
    }

    directories = words_concat(words_of(programs), directories);
    shell_export(shell, "PATH", text_join(&directories, ":"));
}

static enum truth activate(struct shell *shell, const char *root, const char *name)
{
    const char *prefix = find_environment(shell, root, name);
    if (!prefix)
        return shell_lose_track(shell, "the conda environment %s is not found", name);

    const char *old_prefix = NULL;
    if (text_to_int(shell_get(shell, "CONDA_SHLVL"), 0) > 0)
        old_prefix = shell_value(shell, "CONDA_PREFIX");

    shell_trace(shell, "activates %s", prefix);
    if (old_prefix)
        script_source_all(shell, files_in(shell, old_prefix, "deactivate.d/*.sh"));

    switch_path(shell, old_prefix, prefix);
    shell_export(shell, "CONDA_PREFIX", prefix);
    shell_export(shell, "CONDA_SHLVL", "1");
    shell_export(shell, "CONDA_DEFAULT_ENV", strstr(prefix, "/envs/") ? path_name(prefix) : "base");
    export_settings(shell, prefix);
    script_source_all(shell, files_in(shell, prefix, "activate.d/*.sh"));
    return YES;
}

static const struct option_syntax activate_syntax = {.flags = "--stack --no-stack -q --quiet",
                                                     .with_value =
                                                         "-n --name -p --prefix -r --root-prefix -s --shell"};

static enum truth run_activate(struct shell *shell, const char *program, string_vec words)
{
    struct arguments arguments = arguments_read(words, &activate_syntax);
    const char *name =
        text_or(word_at(arguments.rest, 0), arguments_get(&arguments, "-n --name -p --prefix"));
    const char *root = text_or(arguments_get(&arguments, "-r --root-prefix"), root_of(shell, program));
    return activate(shell, root, value_is_empty(name) == YES ? "base" : name);
}

enum truth conda_run_function(struct shell *shell, string_vec words)
{
    const char *verb = word_at(words, 1);

    if (text_equal(verb, "activate"))
        return run_activate(shell, words.items[0], words_from(words, 2));
    if (text_equal(verb, "deactivate") && shell_value(shell, "CONDA_PREFIX"))
        return shell_lose_track(shell, "`%s deactivate` is not followed", path_name(words.items[0]));
    if (text_equal(verb, "deactivate"))
        return YES;
    return builtin_or_program_run(shell, words);
}

/* Shell code. */

static const char *function_for(const struct shell *shell, const char *program)
{
    const char *name = path_name(program);
    const char *root = escape_shell(root_of(shell, program));
    const char *function =
        text_format("%s() { " CONDA_FUNCTION " %s \"$@\"; }\n", name, escape_shell(program));

    if (!text_equal(name, "conda"))
        return text_format("%sexport MAMBA_EXE=%s MAMBA_ROOT_PREFIX=%s\n", function, escape_shell(program),
                           root);
    return text_format("%sexport CONDA_EXE=%s\n[ -n \"${CONDA_SHLVL+x}\" ] || export CONDA_SHLVL=0 "
                       "PATH=%s/condabin\"${PATH:+:$PATH}\"\n",
                       function, escape_shell(program), root);
}

static bool activates_base(const struct shell *shell, const char *program)
{
    const char *folders[] = {root_of(shell, program), shell_home(shell)};

    array_each (folder, folders) {
        const char *config = shell_read_file(shell, path_join(*folder, ".condarc"));
        const char *setting =
            text_or(yaml_setting(config, "auto_activate"), yaml_setting(config, "auto_activate_base"));
        if (setting && text_is_one_of(text_lower(setting), "false no off"))
            return false;
    }
    return text_equal(path_name(program), "conda");
}

/* `conda shell.bash hook`, `micromamba shell activate NAME` and the like print code for `eval`. */
static enum truth print_shell_code(struct shell *shell, const char *program, string_vec words)
{
    const char *activation = text_format(CONDA_FUNCTION " %s activate", escape_shell(program));
    struct arguments arguments = arguments_read(words, &activate_syntax);
    const char *verb = word_at(arguments.rest, 0);

    if (text_equal(verb, "hook")) {
        struct arguments later = arguments_scan(words);
        const char *root = arguments_get(&later, "-r --root-prefix");
        if (root)
            shell_export(shell, "MAMBA_ROOT_PREFIX", root);

        shell_print(shell, function_for(shell, program));
        if (activates_base(shell, program))
            shell_print(shell, activation);
    } else if (text_equal(verb, "activate")) {
        shell_print(shell, activation);
        for (size_t i = 1; i < arguments.rest.count; i++)
            shell_print(shell, text_format(" %s", escape_shell(arguments.rest.items[i])));
    } else {
        return tool_run(shell, tool_named("conda"), words_of(program));
    }
    return YES;
}

enum truth conda_or_script_source(struct shell *shell, const char *name)
{
    const char *path = shell_clean_path(shell, name);
    const char *real_path = file_real_path(shell_root(shell), path);
    const char *program = text_until(path_name(path), ".");

    if (real_path && text_is_one_of(path_name(path), "conda.sh mamba.sh micromamba.sh") &&
        text_ends_with(path_directory(path), "/profile.d")) {
        const char *root = path_directory(path_directory(path_directory(real_path)));
        const char *found = text_format("%s/bin/%s", root, program);
        if (!file_exists(shell_root(shell), found))
            found = text_or(shell_find_program(shell, program).path, found);
        return script_run_text(shell, function_for(shell, found));
    }

    /* An environment that conda-pack has made has a script of its own, and no conda. */
    const char *conda = path_join(path_directory(path), "conda");
    if (real_path && text_ends_with(path, "/bin/activate") && file_exists(shell_root(shell), conda) &&
        is_directory(shell, path_join(path_directory(path_directory(path)), "conda-meta")))
        return script_run_text(shell, text_format("%sconda activate \"$@\"", function_for(shell, conda)));
    return script_source(shell, name);
}

/* The program. */

/* `run` activates the environment in a shell of its own, which then becomes the command. */
void conda_enter_environment(struct shell *shell, const char *root, const char *name)
{
    struct surroundings around = shell->around;

    startup_reset(shell, "bash");
    (void)activate(shell, root, name);
    variables_keep_exported(&shell->variables);
    shell->around = around;
}

void conda_enter(struct shell *shell, struct arguments *arguments)
{
    const char *root =
        text_or(arguments_get(arguments, "-r --root-prefix"), root_of(shell, arguments->program));
    const char *name = text_or(arguments_get(arguments, "-n --name"), shell_value(shell, "CONDA_PREFIX"));
    const char *prefix = arguments_get(arguments, "-p --prefix");

    conda_enter_environment(shell, root, prefix ? shell_path(shell, prefix) : text_or(name, "base"));
}

enum truth conda_run_program(struct shell *shell, const char *path, string_vec words)
{
    /* micromamba takes its options before the verb as well. */
    string_vec from_verb = arguments_read(words_from(words, 1), &wrapper_named("conda")->syntax).rest;
    const char *verb = word_at(from_verb, 0);
    string_vec after = words_from(from_verb, 1);

    if (text_is_one_of(verb, "shell shell.bash shell.posix shell.zsh"))
        return print_shell_code(shell, path, after);

    /* Only the shell function can activate. */
    if (text_is_one_of(verb, "activate deactivate"))
        return NO;

    if (text_equal(verb, "info") && text_equal(word_at(after, 0), "--base")) {
        shell_print(shell, text_format("%s\n", root_of(shell, path)));
        return YES;
    }
    return tool_run(shell, tool_named("conda"), words);
}
