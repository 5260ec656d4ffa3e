# The base, and webhooks that replace Trainer's two for TrainJobs. docs/trainjob.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
components:
  - component
