# Points the visibility group back at Kueue. docs/install.md has the step that follows.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - apiservices.yaml
