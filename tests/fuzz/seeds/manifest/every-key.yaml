version: 1
cuda: 12.4
cudnn: ">=9.1, <10"
libraries: {cublas: v12.x}
driver: ">=535"
python: /opt/venv/bin/python
workload: [torch, /app/a.so]
gpus: {count: 8, compute_capability: ">=8.0", memory: 80GB, free_memory: 70GiB}
host: {memory: 64Gi, shm: 1g, memlock: unlimited}
smoke: {cuda: auto, cudnn: no, nccl: {min_bus_bandwidth: 100GB/s, scope: job, join_timeout: 1m30s}}
timeout: 120s
mode: warn
ignore: [shm-small]
targets:
  - &a {name: a, driver: 535.183.01, gpu: NVIDIA A100-SXM4-80GB}
  - {<<: *a, name: b}
