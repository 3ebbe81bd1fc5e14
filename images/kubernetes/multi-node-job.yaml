# Two nodes check one all-reduce over all 16 GPUs, and then start torchrun.
apiVersion: v1
kind: Service
metadata:
  name: train
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: train
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  # A Job replaces pods one by one, and a pod that restarts alone finds no one to meet. So the first failure
  # ends them all. To restart them together, use ../jobset/train.yaml.
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      subdomain: train
      containers:
        - name: trainer
          image: trainer
          # `command:` replaces the image's ENTRYPOINT, so cudagate must stand in it.
          command: [cudagate, --, torchrun, --nproc-per-node=8, train.py]
          env:
            - name: CUDAGATE_SET
              value: gpus.count=8; smoke.nccl.scope=job
            # The reports then name the machine, and not only the pod.
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            # torchrun and cudagate both read these.
            - name: PET_NNODES
              value: "2"
            - name: PET_MASTER_ADDR
              value: train-0.train
            - name: PET_NODE_RANK
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            limits:
              nvidia.com/gpu: 8
          volumeMounts:
            - name: shm
              mountPath: /dev/shm
      volumes:
        - name: shm
          emptyDir:
            medium: Memory
