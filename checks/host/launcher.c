#include "host/launcher.h"

#include <assert.h>

enum { UNKNOWN = -1, MAX_PORT = 65535 };

struct rank_variables {
    const char *rank;
    const char *size;
};

/* The first pair that is set counts. */
static const struct rank_variables cluster_variables[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"PET_NODE_RANK", "PET_NNODES"},
    {"RANK", "WORLD_SIZE"},
    {"NODE_RANK", "NNODES"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
    {"JOB_COMPLETION_INDEX", "PET_NNODES"},
    {"JOB_COMPLETION_INDEX", "NNODES"},
};

static const struct rank_variables local_variables[] = {
    {"LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
};

/* Each has one value on all the nodes of a job. Slurm's step is not among them, since a script may start
 * each node in a step of its own. */
static const char *const identity_variables[] = {
    "SLURM_JOB_ID", "PBS_JOBID",   "LSB_JOBID",       "TORCHELASTIC_RUN_ID",
    "PET_RDZV_ID",  "MASTER_PORT", "PET_MASTER_PORT",
};

static int number(const struct environment *environment, const char *name, int fallback)
{
    return text_to_int(environment_get(environment, name), fallback);
}

/* Fills in the rank and the size that LAYOUT lacks, but only if VARIABLES make both known. */
static bool take_rank(const struct environment *environment, struct rank_variables variables,
                      struct cluster_layout *layout)
{
    int node = layout->node >= 0 ? layout->node : number(environment, variables.rank, UNKNOWN);
    int node_count =
        layout->node_count >= 0 ? layout->node_count : number(environment, variables.size, UNKNOWN);
    if (node < 0 || node_count < 0)
        return false;

    layout->node = node;
    layout->node_count = node_count;
    return true;
}

static void find_rank(const struct environment *environment, struct cluster_layout *layout)
{
    /* torchrun's workers inherit the variables of whatever started torchrun, which count nodes. */
    bool is_torchrun_worker = environment_value(environment, "LOCAL_RANK") != NULL;
    if (is_torchrun_worker && take_rank(environment, (struct rank_variables){"RANK", "WORLD_SIZE"}, layout))
        return;

    array_each (variables, cluster_variables)
        if (take_rank(environment, *variables, layout))
            return;
}

static const char *find_identity(const struct environment *environment)
{
    string_vec parts = {0};
    array_each (name, identity_variables) {
        const char *value = environment_value(environment, *name);
        if (value)
            vec_push(&parts, text_format("%s=%s", *name, value));
    }
    return text_join(&parts, " ");
}

const char *slurm_first_host(const char *node_list)
{
    struct buffer host = {0};

    for (const char *rest = node_list; rest; rest = text_after(rest, "]")) {
        size_t length = strcspn(rest, ",[");
        buffer_append(&host, rest, length);
        if (rest[length] != '[')
            break;

        rest += length + 1;
        buffer_append(&host, rest, strcspn(rest, ",-]"));
    }
    return buffer_text(&host);
}

struct endpoint {
    const char *host;
    int port; /* 0 if there is none */
};

/* Reads HOST, HOST:PORT, IPV6, [IPV6] and [IPV6]:PORT. Anything else is kept whole, and will not resolve. */
static struct endpoint split_endpoint(const char *text)
{
    if (text[0] == '[' && strchr(text, ']'))
        return (struct endpoint){text_until(text + 1, "]"), text_to_int(text_after(text, "]:"), 0)};

    int port = text_to_int(text_after(text, ":"), 0);
    if (port > 0)
        return (struct endpoint){text_until(text, ":"), port};
    return (struct endpoint){text, 0};
}

/* A port in these variables is the job's own, and is left to it. */
static const char *launcher_address(const struct environment *environment)
{
    static const char *const host_variables[] = {"MASTER_ADDR", "PET_MASTER_ADDR"};
    static const char *const list_variables[] = {"SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST"};

    array_each (name, host_variables) {
        const char *value = environment_value(environment, *name);
        if (value)
            return split_endpoint(text_trim(value)).host;
    }

    array_each (name, list_variables) {
        const char *value = environment_value(environment, *name);
        if (value)
            return slurm_first_host(value);
    }
    return NULL;
}

static void find_address(const struct environment *environment, struct cluster_layout *layout)
{
    if (layout->address) {
        struct endpoint given = split_endpoint(text_trim(layout->address));
        layout->address = given.host;
        if (layout->port <= 0 && given.port <= MAX_PORT)
            layout->port = given.port;
    } else {
        layout->address = launcher_address(environment);
    }

    layout->port_was_given = layout->port > 0;
    if (!layout->port_was_given)
        layout->port = DEFAULT_JOIN_PORT;
}

/* sbatch gives its one script the task count of the whole job, so only a step's variables show several
 * copies. */
static bool slurm_shares_node(const struct environment *environment)
{
    if (number(environment, "SLURM_LOCALID", 0) > 0)
        return true;

    int tasks = 1;
    if (environment_get(environment, "SLURM_STEP_ID") || environment_get(environment, "SLURM_STEP_NUM_NODES"))
        tasks = number(environment, "SLURM_NTASKS", tasks);
    tasks = number(environment, "SLURM_STEP_NUM_TASKS", tasks);

    int nodes = number(environment, "SLURM_NNODES", 1);
    nodes = number(environment, "SLURM_STEP_NUM_NODES", nodes);
    return tasks > nodes;
}

/* The list "2(x3),1" means two tasks on each of the first three nodes, and one on the fourth. */
static int slurm_local_size(const struct environment *environment)
{
    string_vec runs = text_words(environment_get(environment, "SLURM_STEP_TASKS_PER_NODE"), ",");
    int nodes_before = number(environment, "SLURM_NODEID", 0);

    vec_each (run, &runs) {
        string_vec numbers = text_words(*run, "(x)");
        int nodes = 1;
        if (numbers.count > 1)
            nodes = text_to_int(numbers.items[1], 1);

        if (numbers.count && nodes_before < nodes)
            return text_to_int(numbers.items[0], 0);
        nodes_before -= nodes;
    }

    /* With no list, the tasks may still divide evenly. */
    int tasks = number(environment, "SLURM_STEP_NUM_TASKS", 0);
    int nodes = number(environment, "SLURM_STEP_NUM_NODES", 0);
    if (nodes > 0 && tasks % nodes == 0)
        return tasks / nodes;
    return 0;
}

/* The value is "4", or with a type "a100:4". */
static int slurm_gpus_per_task(const struct environment *environment)
{
    string_vec parts = text_words(environment_get(environment, "SLURM_GPUS_PER_TASK"), ":");
    if (!parts.count)
        return 0;
    return text_to_int(parts.items[parts.count - 1], 0);
}

static void find_local_rank(const struct environment *environment, struct cluster_layout *layout)
{
    array_each (variables, local_variables) {
        int size = number(environment, variables->size, 1);
        if (size > 1) {
            layout->shares_node = true;
            layout->local_rank = number(environment, variables->rank, 0);
            layout->local_size = size;
            return;
        }
    }

    layout->shares_node = slurm_shares_node(environment);
    layout->local_rank = number(environment, "SLURM_LOCALID", 0);
    layout->local_size = slurm_local_size(environment);
    layout->gpus_per_task = slurm_gpus_per_task(environment);
}

struct cluster_layout launcher_layout(const struct environment *environment, struct cluster_layout given)
{
    struct cluster_layout layout = given;

    find_rank(environment, &layout);
    find_address(environment, &layout);
    find_local_rank(environment, &layout);
    if (!layout.identity)
        layout.identity = find_identity(environment);
    return layout;
}

bool layout_owns_gpu(const struct cluster_layout *layout, int index, int count)
{
    assert(index >= 0 && index < count);

    if (!layout->shares_node || count <= layout->gpus_per_task)
        return true;
    if (layout->local_rank < layout->local_size && layout->local_size <= count)
        return index % layout->local_size == layout->local_rank;
    return index == layout->local_rank % count;
}
