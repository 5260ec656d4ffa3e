# The server sets caBundle. The priority stays below the 1000 of CRDs, so that no short name of
# Kueue's resolves here.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.queuelens.dev
  labels:
    queuelens.dev/registration: "true"
spec:
  group: queuelens.dev
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: queuelens
    namespace: queuelens-system
    port: 443
