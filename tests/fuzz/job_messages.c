#include "fuzz.h"

#include "rules/node/cluster_rules.h"

#include <stdlib.h>

/* The input is one line from another node. Whatever is accepted must be fit to pass on, and to judge. */
static void fuzz(const char *data, size_t size)
{
    struct message message;
    if (!message_decode(data, size, &message))
        return;

    const char *line = message_encode(&message);
    if (!message_decode(line, strlen(line), &message))
        abort();

    struct spec spec = spec_defaults();
    struct report report = {.spec = &spec};
    struct cluster_layout layout = {.node_count = 2, .address = "head"};
    judge_decision(&report, &(struct local_node){.layout = &layout}, &message.decision);
}
