/* Findings about NCCL, and the job's other nodes. verdict/catalogue.h explains the columns. */
#pragma once

// clang-format off
#define NCCL_FINDINGS(X) \
    X(NCCL_SHM_FULL, "nccl-shm-full", EXIT_HOST_UNFIT, ERROR, \
      "NCCL could not create its shared memory in /dev/shm.", \
      "`unhandled system error`, `Error while creating shared memory segment`.", \
      "Docker: --shm-size=1g. Kubernetes: mount an emptyDir with medium: Memory at /dev/shm.") \
    X(NCCL_NO_INTERFACE, "nccl-no-interface", EXIT_HOST_UNFIT, ERROR, \
      "NCCL found no network interface: NCCL_SOCKET_IFNAME matches none, or all are down.", \
      "`internal error`, `Bootstrap : no socket interface found`.", \
      "Set NCCL_SOCKET_IFNAME to an interface of the container, often eth0, or unset it.") \
    X(NCCL_MEMLOCK, "nccl-memlock", EXIT_HOST_UNFIT, ERROR, \
      "NCCL could not lock memory for RDMA.", \
      "`unhandled system error`, `Call to ibv_reg_mr failed`.", \
      "Docker: --ulimit memlock=-1. Kubernetes: add IPC_LOCK to securityContext.capabilities.") \
    X(NCCL_SOCKETS, "nccl-sockets", EXIT_HOST_UNFIT, WARNING, \
      "NCCL uses TCP sockets although the host has RDMA devices.", \
      "A job that runs several times slower than it should.", \
      "Install libibverbs and its providers, give the container /dev/infiniband, and check NCCL_IB_DISABLE and NCCL_IB_HCA.") \
    X(NCCL_SHARED_NODE, "nccl-shared-node", EXIT_HOST_UNFIT, WARNING, \
      "Several copies of cudagate run on this node, each with one GPU, so none can test NCCL alone.", \
      "Nothing, unless a link is bad.", \
      "Set smoke.nccl.scope to job, so that each copy is one rank.") \
    X(NODE_ABSENT, "node-absent", EXIT_NODE_ABSENT, ERROR, \
      "Another node of the job did not come to the NCCL test within `join_timeout`.", \
      "A rendezvous that hangs, and then times out on every node.", \
      "Read the absent node's log: it may be unscheduled, or stopped by its own check. Make sure that it can reach node 0's port.") \
    X(NCCL_TEST_FAILED, "nccl-test-failed", EXIT_NCCL_FAILED, ERROR, \
      "A collective failed, crashed, stalled for 15 s or gave wrong values.", \
      "`unhandled system error`, or a job that hangs at its first step with every GPU at 100%.", \
      "Try another node, and run with NCCL_DEBUG=INFO on this one.") \
    X(NCCL_P2P_BROKEN, "nccl-p2p-broken", EXIT_NCCL_FAILED, ERROR, \
      "The NCCL test fails, and passes without peer-to-peer transfers. The IOMMU or PCIe ACS usually blocks them.", \
      "A job that hangs at its first step with every GPU at 100%.", \
      "On the host, turn off ACS on the PCIe switches or boot with iommu=pt. Until then, set NCCL_P2P_DISABLE=1.") \
    X(NCCL_BAD_PAIR, "nccl-bad-pair", EXIT_NCCL_FAILED, ERROR, \
      "The NCCL test fails between two particular GPUs, and passes between others.", \
      "A hang, or wrong gradients, on this node only.", \
      "Take the node out of service, and check the link with `nvidia-smi topo -m` and `nvidia-smi nvlink -e`.") \
    X(NCCL_SLOW, "nccl-slow", EXIT_NCCL_FAILED, ERROR, \
      "The bus bandwidth of a 256 MiB all-reduce is below the manifest's `min_bus_bandwidth`.", \
      "A job that runs slower on this node than on its peers.", \
      "Check the transport in the report, and the links with `nvidia-smi topo -m` and `nvidia-smi nvlink -s`.")
// clang-format on
