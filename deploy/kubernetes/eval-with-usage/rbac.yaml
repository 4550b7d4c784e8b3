apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: thaw-eval-usage
rules:
  - {apiGroups: [""], resources: [nodes/proxy], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: thaw-eval-usage
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: thaw-eval-usage}
subjects:
  - {kind: ServiceAccount, name: thaw-eval, namespace: thaw-eval}
