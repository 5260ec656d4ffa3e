# Kueue's Configuration and feature gates change the order of its queues.
# If Kueue runs in another namespace, change it in both objects and pass --kueue-namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: queuelens-kueue-settings
  namespace: kueue-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: queuelens-kueue-settings
  namespace: kueue-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: queuelens-kueue-settings
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: queuelens-system
