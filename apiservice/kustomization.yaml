# The default install. docs/install.md has the safe order of steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
