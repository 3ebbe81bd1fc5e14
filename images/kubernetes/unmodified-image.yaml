# Gates an image that does not hold cudagate: the binary copies itself into a shared volume.
apiVersion: v1
kind: Pod
metadata:
  name: train
spec:
  restartPolicy: Never
  initContainers:
    - name: install-cudagate
      image: cudagate
      command: [/cudagate, copy, /gate]
      volumeMounts:
        - name: gate
          mountPath: /gate
  containers:
    - name: trainer
      image: unmodified-trainer
      # `command:` replaces an ENTRYPOINT, so cudagate must stand in it.
      command: [/gate/cudagate, --, python, train.py]
      env:
        - name: CUDAGATE_SET
          value: cuda=12; cudnn=9
      resources:
        limits:
          nvidia.com/gpu: 1
      volumeMounts:
        - name: gate
          mountPath: /gate
          readOnly: true
  volumes:
    - name: gate
      emptyDir: {}
