# Runs agentd beside an OpenFaaS that its Helm chart installed. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# The namespace of the gateway, and so of its secret basic-auth.
namespace: openfaas
resources: [agentd.yaml]

# Name the image that you built from deploy/agentd/Dockerfile here.
images:
  - {name: thaw-agentd, newName: thaw-agentd, newTag: latest}
