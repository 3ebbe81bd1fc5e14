# Completes the copy of the job's container. Naming both containers keeps them in this order.
apiVersion: batch/v1
kind: Job
metadata:
  name: any
spec:
  template:
    spec:
      initContainers:
        - name: install-cudagate
        - name: cudagate
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          volumeMounts:
            - name: cudagate
              mountPath: /cudagate
              readOnly: true
          # An init container may have none of these.
          lifecycle: null
          livenessProbe: null
          readinessProbe: null
          startupProbe: null
