# The binary copies itself into a shared volume.
apiVersion: batch/v1
kind: Job
metadata:
  name: any
spec:
  template:
    spec:
      initContainers:
        - name: install-cudagate
          image: cudagate
          command: [/cudagate, copy, /gate]
          volumeMounts:
            - name: cudagate
              mountPath: /gate
      volumes:
        - name: cudagate
          emptyDir: {}
