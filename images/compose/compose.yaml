# The image pins its libraries, and the job adds its needs through CUDAGATE_SET.
services:
  trainer:
    build: ../pytorch
    image: trainer
    environment:
      CUDAGATE_SET: gpus.count=2; host.memory=32g; host.shm=1g
    mem_limit: 32g
    shm_size: 1g
    ulimits:
      memlock: -1
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 2
              capabilities: [gpu]
