# Add this to the base or to any overlay of it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
labels:
  - pairs:
      app.kubernetes.io/name: queuelens
resources:
  - rbac.yaml
  - webhooks.yaml
patches:
  - target: {kind: Deployment, name: queuelens}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --tls-webhook-configurations=defaulter.queuelens.dev
