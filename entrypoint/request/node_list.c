#include "request/node_list.h"

#include "base/user_file.h"

#include <errno.h>

bool node_list_read(const char *path, target_vec *targets, struct error *error)
{
    FILE *file = user_text_open(path);
    if (!file)
        return error_set(error, "%s", strerror(errno));

    struct node_list list = {.file = file, .line = 1, .targets = targets};
    int first = node_list_peek_past(&list, " \r\n");
    bool is_json = first == '{' || first == '[';
    bool is_valid = is_json ? kubernetes_nodes_read(&list, error) : smi_csv_read(&list, error);

    if (ferror(file))
        is_valid = error_set(error, "%s", strerror(errno));
    else if (first == EOF)
        is_valid = error_set(error, "it is empty");
    else if (is_valid && !list.says_anything)
        is_valid =
            error_set(error, "it gives the GPU or the driver of no node. Kubernetes nodes need the labels of "
                             "NVIDIA's GPU feature discovery, or of GKE");

    (void)fclose(file);
    return is_valid;
}
