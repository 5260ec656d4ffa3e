# The server keeps its forecast history here. This names no key, so applying it again removes none.
# It is made here because the right to create ConfigMaps cannot be limited to one name.
apiVersion: v1
kind: ConfigMap
metadata:
  name: queuelens-history
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: queuelens-history
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [queuelens-history]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: queuelens-history
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: queuelens
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: queuelens-history
subjects:
  - kind: ServiceAccount
    name: queuelens
    namespace: {{ .Release.Namespace | quote }}
