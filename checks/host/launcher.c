#include "host/launcher.h"

static const struct {
    const char *member, *members;
} rank_variables[] = {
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

static const struct {
    const char *rank, *size;
} local_variables[] = {
    {"LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
};

static int number(const struct environment *environment, const char *name, int fallback)
{
    return text_to_int(environment_get(environment, name), fallback);
}

const char *slurm_first_host(const char *node_list)
{
    struct buffer host = {0};
    while (*node_list && *node_list != ',') {
        bool is_range = *node_list == '[';
        node_list += is_range;
        size_t length = strcspn(node_list, is_range ? ",-]" : ",[");
        buffer_append(&host, node_list, length);
        node_list += is_range ? strcspn(node_list, "]") : length;
        node_list += is_range && *node_list;
    }
    return buffer_text(&host);
}

/* sbatch gives its one script the task count of the whole job, so only a step's variables show several
 * copies. */
static bool slurm_shares_node(const struct environment *environment)
{
    bool in_step =
        environment_get(environment, "SLURM_STEP_ID") || environment_get(environment, "SLURM_STEP_NUM_NODES");
    int tasks =
        number(environment, "SLURM_STEP_NUM_TASKS", in_step ? number(environment, "SLURM_NTASKS", 1) : 1);
    int nodes = number(environment, "SLURM_STEP_NUM_NODES", number(environment, "SLURM_NNODES", 1));
    return number(environment, "SLURM_LOCALID", 0) > 0 || tasks > nodes;
}

static void find_local_rank(const struct environment *environment, struct job_layout *layout)
{
    array_each (variables, local_variables) {
        if (number(environment, variables->size, 1) > 1) {
            layout->shares_node = true;
            layout->local_rank = number(environment, variables->rank, 0);
            return;
        }
    }
    layout->shares_node = slurm_shares_node(environment);
    layout->local_rank = number(environment, "SLURM_LOCALID", 0);
}

struct job_layout launcher_layout(const struct environment *environment, struct job_layout given)
{
    struct job_layout layout = given;
    array_each (variables, rank_variables) {
        int member = given.member >= 0 ? given.member : number(environment, variables->member, -1);
        int members = given.members >= 0 ? given.members : number(environment, variables->members, -1);
        if (member >= 0 && members >= 0 && (layout.member < 0 || layout.members < 0)) {
            layout.member = member;
            layout.members = members;
        }
    }
    static const char *const address_variables[] = {"MASTER_ADDR", "PET_MASTER_ADDR", "SLURM_STEP_NODELIST",
                                                    "SLURM_JOB_NODELIST"};
    array_each (name, address_variables) {
        const char *value = environment_value(environment, *name);
        if (value && !layout.address)
            layout.address = text_starts_with(*name, "SLURM") ? slurm_first_host(value) : value;
    }
    layout.port = given.port > 0 ? given.port : DEFAULT_JOIN_PORT;
    find_local_rank(environment, &layout);
    return layout;
}
