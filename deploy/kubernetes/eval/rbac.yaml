apiVersion: v1
kind: ServiceAccount
metadata:
  name: thaw-eval
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: thaw-eval
rules:
  # A function is a Deployment. A resize patches it and its ReplicaSet.
  - {apiGroups: [apps], resources: [deployments], verbs: [create, patch, delete]}
  - {apiGroups: [apps], resources: [deployments/scale], verbs: [patch]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [list, watch, patch]}
  # One pod is made to try each image. A patch marks a pod that has been drained.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
  # Events say why a pod is stuck.
  - {apiGroups: [""], resources: [events], verbs: [list]}
  # Only for a stack whose functions have secrets.
  - {apiGroups: [""], resources: [secrets], verbs: [create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: thaw-eval
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: thaw-eval}
subjects:
  - {kind: ServiceAccount, name: thaw-eval}
