# The scheduler creates its own Lease, because Argo CD applies none.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: queuelens-scheduler
  namespace: queuelens-scheduler
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: queuelens-scheduler
  namespace: queuelens-scheduler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: queuelens-scheduler
subjects:
  - kind: ServiceAccount
    name: queuelens-scheduler
    namespace: queuelens-scheduler
