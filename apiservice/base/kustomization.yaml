# queuelens beside Kueue. It registers only queuelens.dev, so existing clients see no change.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - server-rbac.yaml
  - kueue-rbac.yaml
  - viewer-roles.yaml
  - certificate.yaml
  - history.yaml
  - deployment.yaml
  - service.yaml
  - apiservice.yaml
images:
  # Set this to where you pushed the image.
  - name: queuelens
    newName: queuelens
