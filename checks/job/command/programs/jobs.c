#include "job/command/programs/programs.h"

#include "base/path.h"
#include "known/libraries.h"

bool program_links_cuda(const struct shell *shell, const char *path)
{
    const struct binary *binary = image_binary(shell->reading->image, path);
    if (!binary)
        return false;

    vec_each (needed, &binary->elf->needed)
        if (nvidia_library_of(*needed) || nvidia_also_ships(*needed) || library_comes_from_host(*needed))
            return true;
    return false;
}

string_vec python_files(const struct shell *shell, const char *python, const char *pattern)
{
    const char *prefix = path_directory(path_directory(python));
    const char *in_site = text_format("lib/python3*/*-packages/%s", pattern);

    return words_concat(file_glob(shell_root(shell), prefix, in_site),
                        file_glob(shell_root(shell), path_join(prefix, "local"), in_site));
}

/* What the script has written is not what the image holds. */
static void forget_written_files(const struct shell *shell, struct job *job)
{
    const char *program = text_or(job->python, job->program);
    const char *writer = program ? shell_where_written(shell, program) : NULL;
    if (writer)
        signs_add(&job->signs, SIGN_STRONG, writer, text_format("the script writes %s", program));

    struct python_code *codes[] = {&job->python_runs, &job->python_launches};
    array_each (code, codes) {
        bool is_script = (*code)->kind == PYTHON_CODE_SCRIPT;
        if (!is_known((*code)->text) || (is_script && shell_where_written(shell, (*code)->text)))
            **code = (struct python_code){.flags = (*code)->flags};
    }
}

static enum precedence precedence_in_place(const struct shell *shell, const struct job *job)
{
    const struct job *earlier = shell->result.job;
    bool is_chosen = job->precedence == PRECEDENCE_CHOSEN || shell->around.is_chosen;
    bool only_waits = (job->precedence < PRECEDENCE_PROGRAM && !is_chosen) || job->is_everyday;

    /* As in `serve & exec sleep infinity`. */
    if (only_waits && earlier && earlier->precedence >= PRECEDENCE_PROGRAM &&
        earlier->process->around.is_in_background)
        return PRECEDENCE_EVERYDAY;
    if (is_chosen)
        return PRECEDENCE_CHOSEN;
    if (shell->around.is_after_exec)
        return PRECEDENCE_PROGRAM;
    if (shell->around.is_condition && job->precedence == PRECEDENCE_PROGRAM)
        return PRECEDENCE_HELPER;
    return job->precedence;
}

/* In `A=1 python train.py; python notify.py`, either may be the job, so it may have A. */
static void allow_for_earlier_job(struct shell *process, const struct job *earlier)
{
    string_vec names = variables_changed_names(&earlier->process->variables);

    vec_each (name, &names) {
        struct variable before = variables_get(&earlier->process->variables, *name);
        const char *now = shell_get(process, *name);
        bool matters = text_ends_with(*name, "_PATH") || text_equal(*name, "PYTHONPATH") ||
                       text_starts_with(*name, "NCCL_");
        if (matters && before.text && !strstr(text_or(now, ""), before.text)) {
            before.text = now ? text_format("%s:" UNKNOWN, now) : UNKNOWN;
            variables_put(&process->variables, *name, before);
        }
    }
}

void job_offer(struct shell *shell, struct job job)
{
    const struct job *earlier = shell->result.job;
    job.precedence = precedence_in_place(shell, &job);
    if (earlier && earlier->precedence > job.precedence)
        return;

    job.process = shell_copy(shell);
    job.history = shell->reading->history;
    job.replaced = shell->around.is_fallback ? NULL : earlier;
    variables_keep_exported(&job.process->variables);
    forget_written_files(shell, &job);

    if (earlier && earlier->precedence == PRECEDENCE_PROGRAM && job.precedence == PRECEDENCE_PROGRAM &&
        !shell->around.is_after_exec)
        allow_for_earlier_job(job.process, earlier);
    if (shell->around.path_is_unsure)
        signs_add(&job.signs, SIGN_STRONG, variables_get(&shell->variables, "PATH").place,
                  "PATH is computed, or differs between branches");
    if (shell->around.is_condition && job.precedence == PRECEDENCE_HELPER)
        signs_add(&job.signs, SIGN_STRONG, shell->place, "the script tests whether this program fails");
    shell->result.job = arena_copy(&job, sizeof job);
}

void job_offer_unknown(struct shell *shell, enum precedence precedence, const char *reason)
{
    struct job job = {.precedence = precedence};
    signs_add(&job.signs, SIGN_STRONG, shell->place, reason);
    job.unknown_program = job.signs.items;
    job_offer(shell, job);
}

/* Joining. */

/* Whether EARLIER ran first on the way to JOB, or is too plain to be the job beside it. */
static bool yields_to(const struct job *earlier, const struct job *job)
{
    if (!earlier ||
        (job && earlier->precedence < PRECEDENCE_PROGRAM && earlier->precedence < job->precedence))
        return true;

    while (job && job != earlier)
        job = job->replaced;
    return job;
}

/* python and python3 in one directory are one program. */
static bool is_same_program(const struct job *a, const struct job *b)
{
    if (a->python && b->python)
        return text_equal(path_directory(a->python), path_directory(b->python)) &&
               text_equal(file_real_path(shell_root(a->process), a->python),
                          file_real_path(shell_root(b->process), b->python));
    return a->python == b->python && text_equal(a->program, b->program);
}

static struct python_code own_code_of(const struct job *job)
{
    return job->python_launches.text ? job->python_launches : job->python_runs;
}

static void join_code(struct job *job, const struct job *other)
{
    if (!text_equal(job->python_runs.flags, other->python_runs.flags))
        job->python_runs.flags = NULL;
    if (text_equal(job->python_runs.text, other->python_runs.text) &&
        text_equal(job->python_launches.text, other->python_launches.text))
        return;

    struct python_code own = own_code_of(job);
    bool is_same = text_equal(own.text, own_code_of(other).text);
    job->python_runs = is_same ? own : (struct python_code){.flags = own.flags};
    job->python_launches = (struct python_code){0};
}

static void join_processes(struct shell *process, const struct shell *other)
{
    variables_join(&process->variables, &other->variables);
    process->has_unseen_variables |= other->has_unseen_variables;
    process->directory = values_join(process->directory, other->directory);
    process->user = values_join(process->user, other->user);
    if (!process->node_settings.count)
        process->node_settings = other->node_settings;

    struct demand *demand = &process->demand;
    if (demand->kind != other->demand.kind || demand->count != other->demand.count)
        demand->kind = DEMAND_UNKNOWN;
    if (!text_equal(demand->gpu_memory_source, other->demand.gpu_memory_source))
        demand->gpu_memory_share = 0;
    demand->uses_nccl &= other->demand.uses_nccl;
    demand->is_upper_bound |= other->demand.is_upper_bound;
}

const struct job *jobs_join(const struct shell *shell, const struct job *a, const struct job *b)
{
    if (yields_to(b, a))
        return a;
    if (yields_to(a, b))
        return b;

    /* The one that says more of the stack is kept. */
    bool keeps_a = !a->is_everyday && !a->unknown_program;
    const struct job *other = keeps_a ? b : a;
    struct job *job = arena_copy(keeps_a ? a : b, sizeof *a);

    job->process = shell_copy(job->process);
    job->history = shell->reading->history;
    job->words = words_join(a->words, b->words);
    job->replaced = a->replaced ? a->replaced : b->replaced;
    job->precedence = a->precedence < b->precedence ? a->precedence : b->precedence;
    join_processes(job->process, other->process);

    vec_each (sign, &other->signs)
        signs_add(&job->signs, sign->strength, sign->place, sign->reason);

    if (is_same_program(a, b))
        join_code(job, other);
    else if (!job->is_everyday)
        signs_add(&job->signs, SIGN_STRONG, other->process->place,
                  "the job's program differs between branches");
    return job;
}
