# kubectl apply -k images/kustomize/example
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [jobs.yaml]
components: [../component]
