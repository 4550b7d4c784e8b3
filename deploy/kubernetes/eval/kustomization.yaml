# Runs thaw eval as a Job, on pods in a namespace of its own. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: thaw-eval
resources: [namespace.yaml, rbac.yaml, results.yaml, job.yaml]

# Name the image that you built from the Dockerfile here.
images:
  - {name: thaw-job, newName: thaw-job, newTag: latest}

# Choose the experiment here. If you pushed the functions' image, add --kube-image=IMAGE.
patches:
  - target: {kind: Job}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args
        value: [sequential, --policy=openfaas-rps, --policy=thaw]
