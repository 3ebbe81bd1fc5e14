/* What NCCL says at its INFO level: how it connects the ranks, and why a plugin did not load. */
#pragma once

#include "base/text.h"

/* A connection that NCCL made between two ranks. */
struct nccl_connection {
    int sender;
    int receiver;
    const char *transport; /* such as P2P, SHM, NET/IB or NET/Socket */
    bool uses_gpudirect;
};

struct nccl_log {
    VEC(struct nccl_connection) connections;
    string_vec plugin_lines;
};

/* Takes one line of a worker's output. Returns false if it is not one of NCCL's routine lines. */
bool nccl_log_take(struct nccl_log *log, const char *line);
