apiVersion: v1
kind: Namespace
metadata:
  name: thaw-eval
  labels:
    pod-security.kubernetes.io/enforce: restricted
