# The base, and a queue preview for each new TrainJob, beside Trainer's own webhooks.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
components:
  - component
