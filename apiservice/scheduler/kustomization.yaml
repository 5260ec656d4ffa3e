# `queuelens schedule`, which binds the pods whose schedulerName is dcm-scheduler. It needs nothing
# from the other folders, and shares no rights with the server. See docs/placement.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: queuelens
      app.kubernetes.io/component: scheduler
resources:
  - namespace.yaml
  - rbac.yaml
  - lease.yaml
  - deployment.yaml
images:
  # Set this to where you pushed the image.
  - name: queuelens
    newName: queuelens
    newTag: 0.2.0
