# Created here, because the right to create a Lease cannot be limited to one name.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: dcm-scheduler
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: queuelens-scheduler
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [dcm-scheduler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: queuelens-scheduler
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: queuelens-scheduler
subjects:
  - kind: ServiceAccount
    name: queuelens-scheduler
    namespace: queuelens-scheduler
