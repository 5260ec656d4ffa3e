# The base, and Kueue's visibility group as well. Apply it once the base is running.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - rbac.yaml
  - apiservices.yaml
