/* The environment variables that bear on the checks of a node. */
#pragma once

/* A process that sets one of these is a client of MPS. Source: NVIDIA's Multi-Process Service guide. */
static const char *const mps_variables[] = {"CUDA_MPS_PIPE_DIRECTORY", "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT"};

/* Besides LD_PRELOAD, these put a library into every process that starts the driver. Sources: ld.so(8), and
 * CUPTI's guide. */
static const char *const injection_variables[] = {"LD_AUDIT", "CUDA_INJECTION64_PATH"};

/* A worker has these in place of the job's values. Only at INFO does NCCL name its transports. It fills unset
 * variables from nccl.conf, so the log file is set empty rather than dropped. Source: NCCL's user guide. */
static const struct {
    const char *name;
    const char *value;
} worker_settings[] = {
    {"NCCL_DEBUG", "INFO"},
    {"NCCL_DEBUG_SUBSYS", "INIT,P2P,SHM,NET"},
    {"NCCL_DEBUG_FILE", ""},
    {"NCCL_RAS_ENABLE", "0"},
};

/* These would make a worker join the job, or write the job's files. */
#define WITHHELD_FROM_WORKERS "NCCL_COMM_ID NCCL_*_DUMP_FILE"

/* With any of these set, mpirun may start its processes on other nodes. Sources: the manuals of Open MPI and
 * of MPICH's Hydra. */
static const char *const node_list_variables[] = {
    "SLURM_JOB_ID",
    "PBS_NODEFILE",
    "LSB_HOSTS",
    "PE_HOSTFILE",
    "HYDRA_HOST_FILE",
    "I_MPI_HYDRA_HOST_FILE",
    "OMPI_MCA_orte_default_hostfile",
    "PRTE_MCA_prte_default_hostfile",
};

/* Source: Python's getpass.getuser. */
static const char *const user_name_variables[] = {"LOGNAME", "USER", "LNAME", "USERNAME"};

/* Sources: the manuals of Hugging Face, PyTorch, Triton, vLLM, CuPy and Numba, and the XDG base directories.
 */
static const char *const cache_variables[] = {
    "XDG_CACHE_HOME",       "HF_HOME",
    "HF_HUB_CACHE",         "HUGGINGFACE_HUB_CACHE",
    "TRANSFORMERS_CACHE",   "TORCH_HOME",
    "TRITON_HOME",          "TRITON_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR", "TORCHINDUCTOR_CACHE_DIR",
    "VLLM_CACHE_ROOT",      "CUPY_CACHE_DIR",
    "NUMBA_CACHE_DIR",
};
