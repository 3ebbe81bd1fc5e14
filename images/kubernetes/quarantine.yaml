# Keeps a retry off the node that failed. Kubernetes has no setting for that, so this small controller cordons the
# node of each pod whose gate exited with 100 to 109. A Job waits ten seconds before its first retry, which is time
# enough. After the repair, run `kubectl uncordon`.
#
# Whoever can start a pod in this namespace can get its node cordoned, so install it only where you trust them.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cudagate-quarantine
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cudagate-quarantine
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cudagate-quarantine
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cudagate-quarantine
subjects:
  - kind: ServiceAccount
    name: cudagate-quarantine
    namespace: default
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cudagate-quarantine
spec:
  selector:
    matchLabels:
      app: cudagate-quarantine
  template:
    metadata:
      labels:
        app: cudagate-quarantine
    spec:
      serviceAccountName: cudagate-quarantine
      restartPolicy: Always
      containers:
        - name: quarantine
          image: kubectl # any image that has sh and kubectl
          command: [sh, -c]
          args:
            # The termination message tells the gate's exit codes from the job's own. A pod is labelled once it
            # has been dealt with, so that it does not cordon a repaired node again.
            - |
              pods='{{range $pod := .items}}
                {{range .status.initContainerStatuses}}{{template "ending" .}}{{$pod.metadata.name}} {{$pod.spec.nodeName}}{{end}}
                {{range .status.containerStatuses}}{{template "ending" .}}{{$pod.metadata.name}} {{$pod.spec.nodeName}}{{end}}
              {{end}}
              {{define "ending"}}
                {{with .state.terminated}}{{with .message}}{{printf "%.18q" .}}{{end}}{{end}} {{end}}'

              while sleep 2; do
                kubectl get pods --field-selector=status.phase=Failed --selector='!cudagate-seen' -o go-template="$pods" |
                  grep '^ *"cudagate: exit 10[0-9]" ' |
                  while read -r _ _ _ pod node; do
                    kubectl cordon "$node" && kubectl label pod "$pod" cudagate-seen=true
                  done
              done
