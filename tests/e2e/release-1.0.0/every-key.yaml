version: 1
cuda: 12.4                    # the runtime, by major and minor only: 12.4.1 means 12.4
cudnn: ">=9.1, <10"
nccl: 2.21
libraries:
  cublas: ">=12.4"
driver: ">=535"               # the host's
python: /opt/venv/bin/python  # default: found from the command
workload: [torch, flash_attn] # import names, or ELF files by absolute path; default: discovered
gpus:
  count: 8                    # default ">=1"; with ">=0", a host with no GPU gets the image checks only
  compute_capability: ">=8.0"
  memory: 80GB                # at least, each
  free_memory: 70GiB          # measured from inside the test's own context
host:                         # at least
  memory: 64Gi                # the smaller of the cgroup limit and the machine's RAM
  shm: 1Gi
  memlock: unlimited
smoke:                        # each is auto (the default), true (required) or false
  cuda: auto
  cudnn: auto                 # auto: it runs if the workload loads the library
  cublas: auto
  nccl:                       # auto: it also needs two GPUs. A setting implies true
    min_bus_bandwidth: 100GB/s
    scope: node               # or job
    join_timeout: 10m
timeout: 120s
mode: enforce
ignore: [shm-small]           # still listed, no longer counted, and later checks run
targets:                      # hosts that `cudagate image` judges against
  - {name: a100-pool, driver: 535.183.01, gpu: A100}
