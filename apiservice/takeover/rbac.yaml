apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuelens-takeover
rules:
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames:
      - v1beta2.visibility.kueue.x-k8s.io
      - v1beta1.visibility.kueue.x-k8s.io
      - v1alpha1.visibility.kueue.x-k8s.io
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuelens-takeover
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuelens-takeover
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: queuelens-system
