# Adds cudagate to every Job, as its last init container. The job's image need not hold cudagate.
# The gate gets the image, command, variables, GPUs and volumes of the Job's first container.
#
# If that container has no `command`, label the Job `cudagate-command: none`. The gate then looks for the
# image's framework by itself, because Kubernetes cannot tell it the image's ENTRYPOINT.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - target: {kind: Job}
    path: install.yaml
  - target: {kind: Job}
    path: copy-container.yaml
  - target: {kind: Job}
    path: mount.yaml

  - target: {kind: Job, labelSelector: cudagate-command!=none}
    patch: |
      - {op: add, path: /spec/template/spec/initContainers/1/command/0, value: "--"}
      - {op: add, path: /spec/template/spec/initContainers/1/command/0, value: check}
      - {op: add, path: /spec/template/spec/initContainers/1/command/0, value: /cudagate/cudagate}
  - target: {kind: Job, labelSelector: cudagate-command=none}
    patch: |
      - {op: add, path: /spec/template/spec/initContainers/1/command, value: [/cudagate/cudagate]}
      - {op: add, path: /spec/template/spec/initContainers/1/args, value: [check]}

  # The Job's own init containers may prepare what the job loads.
  - target: {kind: Job}
    patch: |
      - {op: move, from: /spec/template/spec/initContainers/1, path: /spec/template/spec/initContainers/-}
