# The evaluation Job, allowed to read its pods' CPU and memory use.
# That right reaches every pod of the cluster: read docs/kubernetes.md first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../eval, rbac.yaml]
