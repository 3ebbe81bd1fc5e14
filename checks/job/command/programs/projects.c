/* `uv run`, `pixi run` and the other managers that keep an environment for each project. Their files are
 * found, and never read. */
#include "job/command/programs/programs.h"

#include "base/path.h"

static const char *find_above(const struct shell *shell, const char *directory, const char *name)
{
    return find_upwards(shell_root(shell), shell_path(shell, text_or(directory, ".")), name);
}

static bool enter_environment(struct shell *shell, const char *prefix)
{
    if (!prefix || !file_is_directory(shell_root(shell), path_join(prefix, "bin")))
        return false;

    shell_export(shell, "VIRTUAL_ENV", prefix);
    shell_export(shell, "PATH", text_format("%s/bin:%s", prefix, text_or(shell_get(shell, "PATH"), "")));
    return true;
}

static void enter_uv_project(struct shell *shell, const struct arguments *arguments)
{
    const char *directory = text_or(arguments_get(arguments, "--project"), shell_value(shell, "UV_PROJECT"));
    const char *project = find_above(shell, directory, "pyproject.toml");
    const char *active = shell_value(shell, "VIRTUAL_ENV");
    if (!project || arguments_get(arguments, "--no-project")) {
        if (!enter_environment(shell, active))
            (void)enter_environment(shell, find_above(shell, directory, ".venv"));
        return;
    }

    /* The members of a workspace share the environment beside its lock file. */
    const char *folder = path_directory(text_or(find_above(shell, directory, "uv.lock"), project));
    const char *prefix = path_join(folder, text_or(shell_value(shell, "UV_PROJECT_ENVIRONMENT"), ".venv"));
    if (active && arguments_get(arguments, "--active"))
        prefix = active;

    const char *no_sync = text_lower(text_or(shell_get(shell, "UV_NO_SYNC"), "no"));
    if (!enter_environment(shell, prefix))
        shell_add_sign(shell, SIGN_STRONG, text_format("`uv run` will make the environment %s", prefix));
    else if (!arguments_get(arguments, "--no-sync") && !text_is_one_of(no_sync, "1 true yes on"))
        shell_add_sign(shell, SIGN_SYNC, "`uv run` may first change the packages, as it has no --no-sync");
}

void uv_enter(struct shell *shell, struct arguments *arguments)
{
    enter_uv_project(shell, arguments);

    const char *first = text_or(word_at(arguments->rest, 0), "");
    if (arguments_get(arguments, "-m --module")) {
        arguments->rest = words_concat(text_words("python -m", " "), arguments->rest);
    } else if (text_ends_with(first, ".py") || arguments_get(arguments, "-s --script")) {
        if (strstr(shell_read_file(shell, first), "# /// script"))
            shell_add_sign(shell, SIGN_STRONG,
                           text_format("`uv run` installs the needs that %s lists", first));
        arguments->rest = words_concat(words_of("python"), arguments->rest);
    }
}

void pixi_enter(struct shell *shell, struct arguments *arguments)
{
    const char *given = text_or(arguments_get(arguments, "-m --manifest-path"), ".");
    const char *manifest = shell_path(shell, given);
    if (!text_ends_with(manifest, ".toml"))
        manifest = text_or(find_above(shell, given, "pixi.toml"), find_above(shell, given, "pyproject.toml"));

    const char *folder = manifest ? path_directory(manifest) : shell->directory;
    const char *name = text_or(arguments_get(arguments, "-e --environment"), "default");
    const char *prefix = text_format("%s/.pixi/envs/%s", folder, name);
    if (!file_is_directory(shell_root(shell), prefix))
        shell_add_sign(shell, SIGN_STRONG, text_format("`pixi run` will make the environment %s", prefix));
    else if (!arguments_get(arguments, "--as-is --no-install"))
        shell_add_sign(shell, SIGN_SYNC, "`pixi run` may first change the packages, as it has no --as-is");

    shell_add_sign(shell, SIGN_WEAK, "`pixi run` may set variables of the project's own");
    conda_enter_environment(shell, prefix, prefix);

    /* A task starts what the project says, in this environment. */
    if (arguments->rest.count && !shell_find_program(shell, arguments->rest.items[0]).path) {
        job_offer(shell, (struct job){.precedence = PRECEDENCE_PROGRAM, .words = arguments->rest});
        arguments->rest = (string_vec){0};
    }
}

/* Poetry, PDM, Pipenv and Hatch. Where else they keep an environment depends on a hash of the project. */
void poetry_enter(struct shell *shell, struct arguments *arguments)
{
    const char *directory = arguments_get(arguments, "-C --directory -P -p --project");
    bool uses_system = text_is_one_of(shell_get(shell, "POETRY_VIRTUALENVS_CREATE"), "false 0");

    if (!enter_environment(shell, shell_value(shell, "VIRTUAL_ENV")) &&
        !enter_environment(shell, find_above(shell, directory, ".venv")) && !uses_system)
        shell_add_sign(shell, SIGN_STRONG, "the project's environment is not in .venv");
    shell_add_sign(shell, SIGN_SYNC, "the project's settings may choose other packages");

    /* Poetry's releases differ in whether the command runs in that directory. */
    if (arguments_get(arguments, "-C --directory"))
        shell->directory = UNKNOWN;
}
