#include "request/target_list.h"

#include "base/map.h"
#include "base/quantity.h"
#include "base/user_file.h"
#include "request/kubernetes_nodes.h"
#include "request/smi_csv.h"

enum { MAX_JSON_SIZE = 256 * MIB, MAX_CSV_SIZE = 16 * MIB, MAX_TARGETS = 500 };

struct grouping {
    target_vec *targets;
    struct map index_by_description; /* what the list says of a node, to the index of its target */
    struct map members;
};

/* The capability is the driver's own word, so it beats our table of names. */
static void identify_gpu(const struct listed_node *node, struct target *target)
{
    bool is_known = node->gpu && gpu_model_named(node->gpu, &target->model);
    if (is_known && (!node->capability || node->capability == target->model.capability)) {
        target->gpu = target->model.name;
        return;
    }

    target->model = (struct gpu_model){.capability = node->capability};
    if (node->capability)
        target->gpu = text_format("%s (%s)", text_or(node->gpu, "GPU"), capability_text(node->capability));
    else if (node->gpu)
        target->why_gpu_is_unknown = text_format("the GPU `%s` is unknown to cudagate", node->gpu);
    else
        target->why_gpu_is_unknown = "the list does not name the GPU of these nodes";
}

static struct target target_of(const struct listed_node *node)
{
    struct target target = {.driver = node->driver};
    identify_gpu(node, &target);

    target.name = text_or(target.gpu, text_or(node->gpu, "unnamed GPU"));
    if (target.driver)
        target.name = text_format("%s on %s", target.name, target.driver);
    return target;
}

static bool find_or_add(target_vec *targets, struct target target, size_t *index, struct error *error)
{
    for (*index = 0; *index < targets->count; ++*index) {
        const struct target *known = &targets->items[*index];
        if (!text_equal(known->name, target.name))
            continue;
        if (!text_equal(known->driver, target.driver) || !text_equal(known->gpu, target.gpu))
            return error_set(error, "two targets are named `%s`", target.name);
        return true;
    }

    if (targets->count >= MAX_TARGETS)
        return error_set(error, "it has more than the limit of %d different kinds of node", MAX_TARGETS);
    vec_push(targets, target);
    return true;
}

static bool add_node(struct grouping *grouping, const struct listed_node *node, struct error *error)
{
    const char *description =
        text_format("%d %s %s", node->capability, text_or(node->driver, ""), text_or(node->gpu, ""));
    size_t *index = map_get(&grouping->index_by_description, description);
    if (!index) {
        index = arena_new(size_t);
        if (!find_or_add(grouping->targets, target_of(node), index, error))
            return false;
        map_put(&grouping->index_by_description, description, index);
    }

    /* nvidia-smi gives a node one row for each of its GPUs. */
    const char *membership = text_format("%zu %s", *index, node->name);
    if (!map_get(&grouping->members, membership)) {
        map_put(&grouping->members, membership, index);
        vec_push(&grouping->targets->items[*index].nodes, node->name);
    }
    return true;
}

static bool parse_nodes(const char *text, listed_node_vec *nodes, struct error *error)
{
    const char *start = text + strspn(text, " \t\r\n");
    if (!*start)
        return error_set(error, "it is empty");
    if (text_starts_with(start, "apiVersion:") || text_starts_with(start, "NAME  "))
        return error_set(error,
                         "it is kubectl's YAML or table; give it the output of `kubectl get nodes -o json`");
    if (*start == '{' || *start == '[')
        return kubernetes_nodes_parse(text, nodes, error);

    if (strlen(text) > MAX_CSV_SIZE)
        return error_set(error, "it is larger than the limit of %s", size_text(MAX_CSV_SIZE));
    return smi_csv_parse(text_with_plain_spaces(text), nodes, error);
}

static bool says_anything(const listed_node_vec *nodes)
{
    vec_each (node, nodes)
        if (node->gpu || node->capability || node->driver)
            return true;
    return false;
}

bool target_list_parse(const char *text, target_vec *targets, struct error *error)
{
    listed_node_vec nodes = {0};
    if (!parse_nodes(text, &nodes, error))
        return false;
    if (!says_anything(&nodes))
        return error_set(error,
                         "it gives the GPU or the driver of no node. Kubernetes nodes need the labels of "
                         "NVIDIA's GPU feature discovery, or of GKE");

    struct grouping grouping = {.targets = targets};
    vec_each (node, &nodes)
        if (!add_node(&grouping, node, error))
            return false;
    return true;
}

bool target_list_read(const char *path, target_vec *targets, struct error *error)
{
    const char *text = user_file_text(path, MAX_JSON_SIZE, error);
    if (!text || !target_list_parse(text, targets, error))
        return error_set(error, "--targets %s: %s", path, error->message);
    return true;
}
