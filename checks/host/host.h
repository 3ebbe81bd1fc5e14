/* The facts of the machine that need no NVIDIA library. */
#pragma once

#include "host/memory.h"

struct kernel_driver {
    const char *version;    /* of the module; NULL if none is loaded */
    bool is_wsl, is_jetson; /* These have neither the module nor its device nodes. */
    size_t gpu_nodes;
    bool has_uvm_node, has_uvm_module;
    const char *denied_node; /* one that this user may not open */
};

struct host {
    struct kernel_driver kernel;
    struct memory memory;
    bool has_shm;
    uint64_t shm_size, shm_free;
    uint64_t memlock;
    string_vec rdma_devices;
};

struct host host_collect(void);
/* The version in the text of /proc/driver/nvidia/version, or NULL. */
const char *kernel_module_version(const char *text);
