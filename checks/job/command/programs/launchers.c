/* What a launcher's options ask of this node. known/launchers.c names the sources. */
#include "job/command/programs/programs.h"

#include "base/path.h"
#include "base/version.h"
#include "known/variables.h"

#include <stdlib.h>

enum { NOT_KNOWN = -1, MAX_COUNT = 1 << 20 };

static int count_in(const char *value, int if_absent)
{
    if (!value)
        return if_absent;

    int count = text_to_int(value, NOT_KNOWN);
    return count >= 1 && count <= MAX_COUNT ? count : NOT_KNOWN;
}

/* A count that is not known is taken for several, since nobody computes a count of one. */
static void ask_for(struct shell *shell, enum demand_kind kind, int count, const char *source)
{
    struct demand *demand = &shell->demand;
    bool uses_nccl = demand->uses_nccl || count != 1;

    if (shell->runs_on_other_nodes || (count == NOT_KNOWN && kind != DEMAND_EVERY_GPU))
        *demand = (struct demand){.kind = DEMAND_UNKNOWN};
    else
        *demand = (struct demand){.kind = kind, .count = count, .source = source};
    demand->uses_nccl = uses_nccl;
}

static void ask_for_several(struct shell *shell)
{
    ask_for(shell, DEMAND_UNKNOWN, NOT_KNOWN, NULL);
}

/* Launchers of a script. */

static void read_torchrun(struct shell *shell, const struct arguments *arguments)
{
    const char *processes = text_or(arguments_get(arguments, "--nproc-per-node --nproc"),
                                    shell_value(shell, "PET_NPROC_PER_NODE"));
    const char *nodes =
        text_or(arguments_get(arguments, "--nnodes --nnode"), shell_value(shell, "PET_NNODES"));
    int count = arguments->obstacle ? NOT_KNOWN : count_in(processes, 1);

    if (text_equal(processes, "cpu"))
        shell->demand.kind = DEMAND_UNKNOWN;
    else if (text_is_one_of(processes, "gpu auto"))
        ask_for(shell, DEMAND_EVERY_GPU, 0, text_format("torchrun --nproc-per-node %s", processes));
    else
        ask_for(shell, DEMAND_PROCESSES, count, text_format("torchrun --nproc-per-node %d", count));

    /* MIN:MAX may be a job of one node. */
    if (nodes && count_in(text_until(nodes, ":"), 1) != 1)
        shell->demand.uses_nccl = true;
}

static const char *accelerate_config(const struct shell *shell, const struct arguments *arguments)
{
    const char *given = arguments_get(arguments, "--config-file --config");
    if (given)
        return shell_read_file(shell, given);

    const char *cache =
        text_or(shell_value(shell, "XDG_CACHE_HOME"), text_format("%s/.cache", shell_home(shell)));
    const char *folder = text_or(shell_value(shell, "HF_HOME"), text_format("%s/huggingface", cache));
    const char *path = text_format("%s/accelerate/default_config.yaml", folder);
    if (is_known(path) ? shell_file_exists(shell, path) == NO : !shell_get(shell, "HOME"))
        return NULL;
    return shell_read_file(shell, path);
}

static void read_accelerate(struct shell *shell, const struct arguments *arguments)
{
    const char *config = accelerate_config(shell, arguments);
    if (arguments_get(arguments, "--cpu --tpu") || text_equal(yaml_setting(config, "use_cpu"), "true"))
        return;

    /* --num_processes counts for the whole job. */
    const char *processes =
        text_or(arguments_get(arguments, "--num-processes"), yaml_setting(config, "num_processes"));
    const char *machines =
        text_or(arguments_get(arguments, "--num-machines"), yaml_setting(config, "num_machines"));
    const char *gpu_ids = text_or(arguments_get(arguments, "--gpu-ids"), yaml_setting(config, "gpu_ids"));
    int count = count_in(processes, NOT_KNOWN);

    if (count == 1)
        ask_for(shell, DEMAND_PROCESSES, 1, "accelerate launch --num_processes 1");
    else if (arguments->obstacle || count_in(machines, 1) != 1 || !text_equal(text_or(gpu_ids, "all"), "all"))
        ask_for_several(shell);
    else if (processes)
        ask_for(shell, DEMAND_PROCESSES, count, text_format("accelerate launch --num_processes %d", count));
    else
        ask_for(shell, DEMAND_EVERY_GPU, 0, "accelerate launch");
}

static void read_deepspeed(struct shell *shell, const struct arguments *arguments)
{
    const char *hostfile = text_or(arguments_get(arguments, "-H --hostfile"), "/job/hostfile");
    const char *slots = text_after(arguments_get(arguments, "-i --include"), "localhost:");
    const char *gpus = arguments_get(arguments, "--num-gpus --num-accelerators");
    bool is_local = !arguments_get(arguments, "-H --hostfile") && !file_exists(shell_root(shell), hostfile) &&
                    count_in(arguments_get(arguments, "--num-nodes"), 1) == 1;

    /* Where its options choose the GPUs, it overwrites CUDA_VISIBLE_DEVICES. */
    if (arguments->obstacle || !is_local) {
        ask_for_several(shell);
    } else if (slots && text_consists_of(slots, "0123456789,")) {
        shell_export(shell, "CUDA_VISIBLE_DEVICES", slots);
        ask_for(shell, DEMAND_GPUS, (int)text_words(slots, ",").count,
                text_format("deepspeed --include localhost:%s", slots));
    } else if (arguments_get(arguments, "-i --include -e --exclude")) {
        shell_export(shell, "CUDA_VISIBLE_DEVICES", UNKNOWN);
        ask_for_several(shell);
    } else if (gpus) {
        int count = count_in(gpus, NOT_KNOWN);
        if (shell_get(shell, "CUDA_VISIBLE_DEVICES"))
            shell_export(shell, "CUDA_VISIBLE_DEVICES", NULL);
        ask_for(shell, DEMAND_GPUS, count, text_format("deepspeed --num_gpus %d", count));
    } else {
        ask_for(shell, DEMAND_EVERY_GPU, 0, "deepspeed");
    }
}

/* mpirun and horovodrun count for the whole job, which is this node only if no other is named. */
void launcher_read_mpirun(struct shell *shell, const struct arguments *arguments, const char *program)
{
    const char *hosts = arguments_get(arguments, "-H --host --hosts");
    if (hosts && (strchr(hosts, ',') || !text_is_one_of(text_until(hosts, ":"), "localhost 127.0.0.1")))
        shell->runs_on_other_nodes = true;
    if (arguments_get(
            arguments,
            "--hostfile --machinefile -f --rf --rankfile --default-hostfile --dvm --host-discovery-script"))
        shell->runs_on_other_nodes = true;

    array_each (variable, node_list_variables)
        if (shell_value(shell, *variable))
            shell->runs_on_other_nodes = true;

    const char *ranks = arguments_get(arguments, "-n --n --np -c --num-proc");
    if (!ranks && !shell->runs_on_other_nodes)
        ranks = arguments_get(arguments, "-N --npernode --ppn");

    int count = arguments->obstacle ? NOT_KNOWN : count_in(ranks, NOT_KNOWN);
    ask_for(shell, DEMAND_PROCESSES, count, text_format("%s -np %d", program, count));
}

/* Servers. */

/* A cluster that was started before the gate has left its address in a file. */
static bool may_reach_ray(const struct shell *shell)
{
    if (shell->reading->history.has_started_ray || shell_value(shell, "RAY_ADDRESS"))
        return true;

    const char *folder = text_or(shell_value(shell, "TMPDIR"), "/tmp");
    folder = text_or(shell_value(shell, "RAY_TMPDIR"), folder);
    const char *address_file = text_format("%s/ray/ray_current_cluster", folder);
    return !is_known(address_file) || shell_file_exists(shell, address_file) == YES;
}

/* Whether any of these options is given with a value that changes something. */
static bool has_unusual(const struct server *server, const struct arguments *arguments, const char *names)
{
    vec_each (option, &arguments->options)
        if (is_listed(option->name, names) &&
            !is_listed(text_format("%s=%s", option->name, option->value), server->usual_settings))
            return true;
    return false;
}

/* Multiplies COUNT by an option's value, and adds the option to SOURCE. NAMES start with its usual one. */
static int multiply(int count, const struct arguments *arguments, const char *names, const char **source)
{
    const char *value = arguments_get(arguments, names);
    int factor = count_in(value, 1);

    if (value)
        *source = text_format("%s %s %d", *source, text_until(names, " "), factor);
    return count == NOT_KNOWN || factor == NOT_KNOWN || count > MAX_COUNT / factor ? NOT_KNOWN
                                                                                   : count * factor;
}

static void read_server(struct shell *shell, const struct launcher *launcher,
                        const struct arguments *arguments)
{
    const struct server *server = &launcher->server;
    const char *source = text_until(launcher->names, " ");
    int count = multiply(1, arguments, server->tensor_size, &source);
    count = multiply(count, arguments, server->pipeline_size, &source);

    /* The GPUs of one replica talk over NCCL. Replicas need not. */
    bool uses_nccl = shell->demand.uses_nccl || count != 1;
    if (!has_unusual(server, arguments, server->sharing_options))
        count = multiply(count, arguments, server->replicas, &source);
    if (arguments->obstacle || has_unusual(server, arguments, server->hiding_options) ||
        (server->may_turn_to_ray && may_reach_ray(shell)))
        count = NOT_KNOWN;

    ask_for(shell, DEMAND_GPUS, count, source);
    shell->demand.uses_nccl = uses_nccl;
}

static void read_ray(struct shell *shell, const struct arguments *arguments)
{
    bool uses_nccl = shell->demand.uses_nccl;
    int count = count_in(arguments_get(arguments, "--num-gpus"), NOT_KNOWN);
    ask_for(shell, DEMAND_GPUS, count, text_format("ray start --num-gpus %d", count));
    shell->demand.uses_nccl = uses_nccl;

    /* Ray checks the count against this variable, and never against the GPUs themselves. */
    shell->demand.is_upper_bound = !shell_get(shell, "CUDA_VISIBLE_DEVICES");
    shell->reading->history.has_started_ray = true;
}

/* The columns of a launcher's row. */

static void make_settings(struct shell *shell, const struct launcher *launcher,
                          const struct arguments *arguments)
{
    array_each (setting, launcher->settings) {
        if (arguments_get(arguments, setting->enabling_options))
            shell_export(shell, setting->name, "1");
        else if (!setting->name || shell_get(shell, setting->name))
            continue;
        else if (setting->gpu_name)
            vec_push(&shell->node_settings, setting);
        else
            shell_export(shell, setting->name, setting->value);
    }
}

static bool release_refuses(const struct shell *shell, const struct memory_option *option, const char *python)
{
    string_vec records = python_files(shell, python, text_format("%s-*.dist-info", option->package));
    vec_each (record, &records)
        if (version_below(version_of(text_after(path_name(*record), "-")), version_of(option->first_release)))
            return false;

    string_vec files = python_files(shell, python, option->file);
    vec_each (file, &files)
        if (text_after(file_text(shell_root(shell), *file), option->text))
            return false;
    return true;
}

static void ask_for_memory(struct shell *shell, const struct launcher *launcher,
                           const struct arguments *arguments, const char *python)
{
    const struct memory_option *option = &launcher->memory;
    const char *value = arguments_get(arguments, option->name);
    if (!value || !text_consists_of(value, "0123456789.") || arguments->obstacle)
        return;

    if (python && !release_refuses(shell, option, python))
        return;

    double share = strtod(value, NULL);
    shell->demand.gpu_memory_share = share <= 1 ? share : 0;
    shell->demand.gpu_memory_source = text_format("%s %s %s", option->package, option->name, value);
}

static void read_demand(struct shell *shell, const struct launcher *launcher,
                        const struct arguments *arguments)
{
    switch (launcher->model) {
    case LAUNCHER_TORCHRUN:
        read_torchrun(shell, arguments);
        break;
    case LAUNCHER_ACCELERATE:
        read_accelerate(shell, arguments);
        break;
    case LAUNCHER_DEEPSPEED:
        read_deepspeed(shell, arguments);
        break;
    case LAUNCHER_HOROVOD:
        launcher_read_mpirun(shell, arguments, "horovodrun");
        break;
    case LAUNCHER_SERVER:
        read_server(shell, launcher, arguments);
        break;
    case LAUNCHER_RAY:
        read_ray(shell, arguments);
        break;
    }
}

string_vec launcher_read(struct shell *shell, const struct launcher *launcher, string_vec words,
                         struct job *job)
{
    bool has_verb = launcher->verb && is_listed(path_name(words.items[0]), launcher->names);
    bool is_server = !launcher->syntax.flags;
    words = words_from(words, has_verb ? 2 : 1);

    struct arguments arguments = is_server ? arguments_scan(words) : arguments_read(words, &launcher->syntax);
    read_demand(shell, launcher, &arguments);
    arguments_may_install(shell, &arguments, launcher->installing_options);
    make_settings(shell, launcher, &arguments);
    ask_for_memory(shell, launcher, &arguments, job->python);

    const char *first = word_at(arguments.rest, 0);
    if (arguments.obstacle || !first)
        return (string_vec){0};
    if (launcher->model == LAUNCHER_HOROVOD || arguments_get(&arguments, "--no-python"))
        return arguments.rest;

    job->python_launches = (struct python_code){.kind = PYTHON_CODE_SCRIPT, .text = shell_path(shell, first)};
    if (arguments_get(&arguments, "-m --module"))
        job->python_launches = (struct python_code){.kind = PYTHON_CODE_MODULE, .text = first};
    return (string_vec){0};
}
